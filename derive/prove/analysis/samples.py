"""Floating-point values at scattered points. They only tell the search what is worth trying."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from derive.model import expr as e
from derive.model.functions import FUNCTIONS
from derive.prove.analysis.terms import gap_of, leaves

Floats = Any  # an array with one entry for each point, or a number

_DRAWN, _KEPT = 4000, 700
_ROUNDOFF = 4e-16
_NEWTON_STEPS, _NUDGE = 12, 1e-6
_NUMPY: dict[str, Callable[[Floats], Floats]] = {
    "atan": np.arctan,
    "sigmoid": lambda u: 1 / (1 + np.exp(-u)),
    "softplus": lambda u: np.logaddexp(0, u),
}


class Samples:
    def __init__(self, columns: Mapping[e.Expr, Floats]) -> None:
        self.columns = dict(columns)
        self._known = {leaf: (column, _ROUNDOFF * abs(column)) for leaf, column in columns.items()}

    @staticmethod
    @lru_cache(maxsize=8)
    def meeting(variables: tuple[e.Expr, ...], facts: tuple[e.Cmp, ...]) -> Samples:
        """Points at which the facts hold."""
        random, limits = np.random.default_rng(0), _limits(facts)
        scale, columns = 10 ** random.uniform(-1.5, 1.7, _DRAWN), {}
        for leaf in dict.fromkeys([*variables, *(leaf for fact in facts for leaf in leaves(fact))]):
            low, high = limits.get(leaf, (-np.inf, np.inf))
            free = random.normal(size=_DRAWN) * np.where(
                random.random(_DRAWN) < 0.7, scale, random.permutation(scale)
            )
            is_kept = (low < free) & (free < high)
            if np.isfinite(high - low):
                is_kept &= random.random(_DRAWN) < 0.4
                inside = low + (high - low) * random.beta(0.6, 0.6, _DRAWN)
            else:
                inside = low + abs(free) if np.isfinite(low) else high - abs(free)
            columns[leaf] = np.where(is_kept, free, inside)
        if equations := [gap_of(fact) for fact in facts if fact.op == "=="]:
            columns = _projected({leaf: column[: 2 * _KEPT] for leaf, column in columns.items()}, equations)
        drawn = Samples(columns)
        met = np.ones(len(drawn), bool)
        for fact in facts:
            if fact.op == "==":
                met &= drawn.has_sign(gap_of(fact), e.SIGNS["=="])
            elif fact.op != "!=":
                met &= drawn(gap_of(fact)) >= 0
        return Samples({leaf: column[met][:_KEPT] for leaf, column in columns.items()})

    def __len__(self) -> int:
        return min(map(len, self.columns.values()), default=1)

    def __call__(self, expr: e.Expr) -> Floats:
        with np.errstate(all="ignore"):
            return self._estimate(expr)[0]

    def signs(self, expr: e.Expr) -> Floats:
        """1 or -1 where rounding leaves no doubt, and 0 elsewhere."""
        with np.errstate(all="ignore"):
            value, error = self._estimate(expr)
            return np.where(abs(value) > 8 * error + 1e-250, np.sign(value), 0) * np.ones(len(self))

    def seen(self, expr: e.Expr) -> set[int]:
        """The signs, other than 0, that an expression is seen to take."""
        return {int(sign) for sign in np.unique(self.signs(expr)) if sign}

    def has_sign(self, expr: e.Expr, allowed: frozenset[int]) -> Floats:
        return np.isin(self.signs(expr), list(allowed)) & np.isfinite(self(expr))

    def disturbed(self, calls: Sequence[e.Call]) -> Samples:
        """More points, with each function taken at a wrong argument, which keeps its range and identities."""
        random, count = np.random.default_rng(2), 4 * len(self)
        found = Samples({leaf: np.tile(column, 4) for leaf, column in self.columns.items()})
        scale, factors = 10 ** random.uniform(-2.5, 0.7, count), {}
        for call in sorted(calls, key=lambda call: len(list(call.walk()))):
            (u,) = call.args
            if u not in factors:
                factors[u] = np.exp(random.normal(size=count) * scale * (random.random(count) < 0.7))
            wrong = Samples({u: found(u) * factors[u]})(call)
            found = Samples({**found.columns, call: wrong})
        return found

    def is_defined(self, expr: e.Expr) -> bool:
        """At most points: a few overflow."""
        return bool(np.mean(np.isfinite(self(expr))) > 0.6)

    def moved(self, leaf: e.Expr, toward: e.Expr) -> Samples:
        """With one leaf a random part of the way to another value."""
        part = np.random.default_rng(1).beta(0.5, 0.5, len(self))
        return Samples({**self.columns, leaf: part * self(leaf) + (1 - part) * self(toward)})

    def placed(self, leaf: e.Expr, value: e.Expr) -> Samples:
        found = Samples(self.columns)
        with np.errstate(all="ignore"):
            found._known[leaf] = self._estimate(value)
        found.columns[leaf] = found._known[leaf][0] * np.ones(len(self))
        return found

    def _estimate(self, expr: e.Expr) -> tuple[Floats, Floats]:
        """A value, and roughly its rounding error."""
        if expr not in self._known:
            value, error = self._computed(expr)
            self._known[expr] = value, error + _ROUNDOFF * abs(value)
        return self._known[expr]

    def _computed(self, expr: e.Expr) -> tuple[Floats, Floats]:
        match expr:
            case e.Num(value):
                return np.float64(value if abs(value) < 1e300 else np.nan), 0.0
            case e.Add(terms):
                return reduce(lambda a, b: (a[0] + b[0], a[1] + b[1]), map(self._estimate, terms))
            case e.Mul(factors):
                return reduce(_product, map(self._estimate, factors))
            case e.Pow(base, exponent):
                power = self._estimate(exponent)[0]
                return self._through(lambda u: u**power, base)
            case e.Call("pi"):
                return np.float64(np.pi), 0.0
            case e.Call(name, args) if pieces := FUNCTIONS[name].pieces:
                return self._estimate(pieces(*args))
            case e.Call(name, (u,)):
                return self._through(_NUMPY.get(name) or getattr(np, name), u)
            case e.Where(e.Cmp(op, left, right), then, otherwise):
                holds = np.isin(np.sign(self._estimate(left - right)[0]), list(e.SIGNS[op]))
                (a, a_error), (b, b_error) = self._estimate(then), self._estimate(otherwise)
                return np.where(holds, a, b), np.where(holds, a_error, b_error)
            case e.Integral(integrand, lower, upper):
                start, width = self(lower), self(upper - lower) * np.ones(len(self))
                places, weights = np.polynomial.legendre.leggauss(40)
                inside = Samples({**self.columns, integrand.vars[0]: start + np.outer(places + 1, width / 2)})
                heights = inside(integrand.body)
                return weights @ heights * width / 2, 1e-4 * (weights @ abs(heights)) * width**2
        return np.float64(np.nan), 0.0

    def _through(self, function: Callable[[Floats], Floats], argument: e.Expr) -> tuple[Floats, Floats]:
        u, error = self._estimate(argument)
        value = function(u)
        return value, np.fmax(abs(function(u + error) - value), abs(function(u - error) - value))


def _product(a: tuple[Floats, Floats], b: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    return a[0] * b[0], (abs(a[0]) + a[1]) * b[1] + a[1] * abs(b[0])


def _limits(facts: Sequence[e.Cmp]) -> dict[e.Expr, tuple[float, float]]:
    """From the facts that compare one leaf with a constant."""
    found: dict[e.Expr, tuple[float, float]] = {}
    for fact in facts:
        for leaf, op, end in ((fact.left, fact.op, fact.right), (fact.right, e.MIRRORED[fact.op], fact.left)):
            if leaves(leaf) == (leaf,) and not leaves(end):
                (low, high), value = found.get(leaf, (-np.inf, np.inf)), float(Samples({})(end))
                found[leaf] = max(low, value) if ">" in op else low, min(high, value) if "<" in op else high
    return found


def _projected(columns: dict[e.Expr, Floats], equations: Sequence[e.Expr]) -> dict[e.Expr, Floats]:
    """Newton's steps toward each equation in turn."""
    for equation in list(equations) * _NEWTON_STEPS:
        value = Samples(columns)(equation)
        with np.errstate(all="ignore"):
            nudged = {x: Samples({**columns, x: columns[x] + _NUDGE})(equation) for x in leaves(equation)}
            slopes = {x: (moved - value) / _NUDGE for x, moved in nudged.items()}
            length = np.nan_to_num(value / sum(slope**2 for slope in slopes.values()))
            columns = columns | {x: columns[x] - length * slope for x, slope in slopes.items()}
    return columns
