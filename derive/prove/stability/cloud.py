"""Many points at once, in floating point: a cheap way to discard a candidate before any proof is tried."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from derive.calculus.algebra import Algebra
from derive.calculus.poly import Monomial, Poly
from derive.model import expr as e
from derive.model.binding import at

NOISE = 1e-9  # relative to the terms of a sum

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "pi": lambda: np.pi,
    "exp": lambda u: np.where(u > -700, np.exp(u), np.nan),  # an underflow must not pass for 0
    "sigmoid": lambda u: np.where(u > -700, np.exp(-np.logaddexp(0, -u)), np.nan),
    "softplus": lambda u: np.logaddexp(0, u),
    "relu": lambda u: np.maximum(u, 0),
    "min": np.minimum,
    "max": np.maximum,
}


class Opaque(Exception):
    """An expression has no numerical value here, as an unspecified function has none."""


class Cloud:
    def __init__(self, columns: Mapping[e.Expr, np.ndarray]) -> None:
        self.columns = dict(columns)
        self.count = len(next(iter(columns.values())))
        self._known: dict[e.Expr, Any] = dict(columns)

    def __getitem__(self, chosen: Any) -> Cloud:
        return Cloud({name: column[chosen] for name, column in self.columns.items()})

    def __add__(self, other: Cloud) -> Cloud:
        return Cloud(
            {name: np.concatenate([mine, other.columns[name]]) for name, mine in self.columns.items()}
        )

    def value(self, expr: e.Expr) -> np.ndarray:
        """Of an expression without definitions or sums. NaN where it is undefined."""
        if expr not in self._known:
            self._known[expr] = np.broadcast_to(self._value(expr), self.count)
        return self._known[expr]

    def _value(self, expr: e.Expr) -> Any:
        match expr:
            case e.Num(value):
                return float(value)
            case e.Add(parts) | e.Mul(parts):
                return reduce(np.add if isinstance(expr, e.Add) else np.multiply, map(self.value, parts))
            case e.Pow(base, e.Num(k)) if k.denominator == 1 and 2 <= k <= 16:
                return self.value(base ** (k - 1)) * self.value(base)
            case e.Pow(base, exponent):
                return self.value(base) ** self.value(exponent)
            case e.Call(name, args):
                return (_FUNCTIONS.get(name) or getattr(np, name))(*map(self.value, args))
            case e.Where(e.Cmp(op, left, right), then, otherwise):
                holds = np.isin(np.sign(self.value(left - right)), list(e.SIGNS[op]))
                return np.where(holds, self.value(then), self.value(otherwise))
        raise Opaque

    def monomial(self, monomial: Monomial) -> np.ndarray:
        return reduce(
            np.multiply,
            (self.value(atom**k) for atom, k in sorted(monomial, key=_order)),
            np.ones(self.count),
        )

    def measured(self, poly: Poly) -> tuple[np.ndarray, np.ndarray]:
        """The value, and how much of it may be rounding error."""
        value, size = np.zeros(self.count), np.zeros(self.count)
        for monomial, coefficient in poly.ordered:
            term = float(coefficient) * self.monomial(monomial)
            value += term
            size += abs(term)
        return value, NOISE * size

    def likely(self, algebra: Algebra, formula: e.Expr) -> np.ndarray:
        """Where an exposed formula holds, if what is within rounding error of 0 is taken for 0."""
        return self.surely(algebra, formula, ties=True)

    def surely(self, algebra: Algebra, formula: e.Expr, ties: bool = False) -> np.ndarray:
        """Where an exposed formula holds beyond doubt."""
        match formula:
            case e.Cmp(op):
                value, noise = self.measured(algebra.difference(formula))
                is_clear = (abs(value) > noise) | (noise == 0)
                is_tie = (abs(value) <= noise) & np.isfinite(value) & (ties and 0 in e.SIGNS[op])
                return is_tie | is_clear & np.isin(np.sign(value), list(e.SIGNS[op]))
            case e.And(parts):
                return reduce(
                    np.logical_and, (self.surely(algebra, p, ties) for p in parts), np.ones(self.count, bool)
                )
            case e.Or(parts):
                return reduce(
                    np.logical_or, (self.surely(algebra, p, ties) for p in parts), np.zeros(self.count, bool)
                )
            case e.Forall() | e.Not(e.Forall()):
                general = formula.body if isinstance(formula, e.Not) else formula
                assert isinstance(general, e.Forall)
                first, *rest = general.vars
                if length := algebra.length(first.axis):
                    inner = e.Array((first,), e.for_all(rest, general.body))
                    every = e.all_of(*(at(inner, [e.lift(k + 1)]) for k in range(length)))
                    return self.surely(algebra, every if general is formula else e.negate(every), ties)
        return np.zeros(self.count, bool)


def has_functions(poly: Poly) -> bool:
    return any(isinstance(node, e.Call) for node in poly.expr.walk())


def closed_form(value: float, tolerance: float, most: int) -> e.Expr | None:
    """A fraction, a root, a multiple of pi or e, or a quadratic irrational. `most` bounds denominators."""

    def fraction(x: float, limit: int) -> Fraction | None:
        near = Fraction(x).limit_denominator(min(limit, most))
        return near if abs(near - x) < tolerance * max(1, abs(x)) else None

    if (plain := fraction(value, most)) is not None:
        return e.lift(plain)
    euler = e.call("exp", 1)
    for unit, size in ((e.PI, np.pi), (1 / e.PI, 1 / np.pi), (euler, np.e), (1 / euler, 1 / np.e)):
        if multiple := fraction(value / size, 12):
            return multiple * unit
    for degree in (2, 3, 4):
        if power := fraction(abs(value) ** degree, 500):
            return int(np.sign(value)) * e.Pow(e.lift(power), e.lift(Fraction(1, degree)))
    for bottom, top in product((1, 2, 4, 3, 6), sorted(range(-12, 13), key=abs)) if tolerance < 1e-6 else ():
        if square := fraction((rest := value - top / bottom) ** 2, 36):
            return Fraction(top, bottom) + int(np.sign(rest)) * e.Pow(e.lift(square), e.HALF)
    return None


def _order(factor: tuple[e.Expr, int]) -> str:
    return factor[0].key
