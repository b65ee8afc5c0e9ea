"""Interval arithmetic whose ends are exact Arb numbers, or infinite. Arb's own balls are loose when wide."""

from collections.abc import Callable, Mapping
from functools import reduce

from flint import arb, fmpq

from derive.model import expr as e
from derive.model.functions import FUNCTIONS

type Interval = tuple[arb, arb]

INFINITY, NOUGHT = arb.pos_inf(), arb(0)
LINE: Interval = (-INFINITY, INFINITY)
_INCREASING = ("exp", "atan", "sinh", "tanh", "sigmoid", "softplus")


def outward(low: arb, high: arb) -> Interval:
    return low.lower() if low.is_finite() else LINE[0], high.upper() if high.is_finite() else INFINITY


def hull(a: Interval, b: Interval) -> Interval:
    return min(a[0], b[0]), max(a[1], b[1])


def meet(a: Interval, b: Interval) -> Interval:
    return max(a[0], b[0]), min(a[1], b[1])


def plus(a: Interval, b: Interval) -> Interval:
    return outward(a[0] + b[0], a[1] + b[1])


def minus(a: Interval, b: Interval) -> Interval:
    return outward(a[0] - b[1], a[1] - b[0])


def _product(x: arb, y: arb) -> arb:
    """An infinite end is never reached, so 0 times it is 0."""
    return NOUGHT if x.is_zero() or y.is_zero() else x * y


def times(a: Interval, b: Interval) -> Interval:
    (p, q), (r, s) = a, b
    if p >= NOUGHT:
        return outward(_product(p if r >= NOUGHT else q, r), _product(q if s >= NOUGHT else p, s))
    if q <= NOUGHT:
        return outward(_product(p if s >= NOUGHT else q, s), _product(q if r >= NOUGHT else p, r))
    return hull(outward(_product(p, s), _product(q, s)), outward(_product(q, r), _product(p, r)))


def _rising(function: Callable[[arb], arb], a: Interval) -> Interval:
    return outward(function(a[0]), function(a[1]))


def _size(a: Interval) -> Interval:
    return outward(max(a[0], -a[1], NOUGHT), max(-a[0], a[1]))


def raised(a: Interval, exponent: int) -> Interval:
    """With 1/0 read as 0."""
    if exponent >= 0:
        return _rising(lambda x: x**exponent, a if exponent % 2 else _size(a))
    low, high = raised(a, -exponent)
    if low > 0 or high < 0:
        return outward(1 / high, 1 / low)
    return NOUGHT if low >= 0 else LINE[0], NOUGHT if high <= 0 else INFINITY


class Enclosure:
    """Values over one box. `is_smooth` holds until one meets a kink, a pole or the edge of a domain."""

    def __init__(self, box: Mapping[e.Expr, Interval]) -> None:
        self.known, self.is_smooth = dict(box), True

    def __call__(self, expr: e.Expr) -> Interval:
        if (found := self.known.get(expr)) is None:
            found = self.known[expr] = self._of(expr)
        return found

    def _of(self, expr: e.Expr) -> Interval:
        match expr:
            case e.Mul(factors):
                return reduce(times, map(self, factors))
            case e.Add(terms):
                return reduce(plus, map(self, terms))
            case e.Num(value):
                return outward(*[arb(fmpq(value.numerator, value.denominator))] * 2)
            case e.Pow(base, e.Num(exponent)):
                a, degree = self(base), exponent.denominator
                self.is_smooth &= a[0] > 0 or (degree == 1 and (exponent >= 0 or a[1] < 0))
                if degree > 1:
                    a = _rising(lambda x: x.root(degree) if x > 0 else NOUGHT, a)
                return raised(a, exponent.numerator)
            case e.Pow(base, exponent) if self(base)[0] > 0:
                return self(e.call("exp", exponent * e.call("log", base)))
            case e.Call(name, args):
                return self._call(name, args)
            case e.Where(e.Cmp(op, left, right), then, otherwise):
                low, high = minus(self(left), self(right))
                if low > 0 or high < 0:
                    return self(then if (1 if low > 0 else -1) in e.SIGNS[op] else otherwise)
                self.is_smooth = False
                return hull(self(then), self(otherwise))
        self.is_smooth = False
        return LINE

    def _call(self, name: str, args: tuple[e.Expr, ...]) -> Interval:
        row, a = FUNCTIONS[name], self(args[0]) if args else LINE
        if row.pieces:
            found = self(row.pieces(*args))
            return _size(a) if name == "abs" else meet(found, (NOUGHT, INFINITY)) if name == "relu" else found
        assert row.enclose
        if name in _INCREASING or name == "cosh" or (name == "log" and a[0] > 0):
            found = _rising(row.enclose, _size(a) if name == "cosh" else a)
        elif name == "log":
            found, self.is_smooth = (LINE[0], max(a[1], NOUGHT)), False
        else:
            value = row.enclose(a[0].union(a[1])) if args else row.enclose()
            found = outward(value, value)
            self.is_smooth &= name != "tan" or value.is_finite()
        for op, bound in row.bounds:
            found = meet(found, (arb(bound), INFINITY) if ">" in op else (LINE[0], arb(bound)))
        return found
