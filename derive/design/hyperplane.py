"""Linear separability, decided exactly: a separator, or a point that lies in the hulls of both classes.

Floating point suggests an answer, which is then made exact. Failing that, exact pivoting decides.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import gcd, lcm
from typing import Any

from flint import fmpq, fmpq_mat
lazy import numpy as np
lazy from scipy.optimize import linprog

from derive.evaluate.numbers import exact, to_fraction

Vector = tuple[Fraction, ...]

_PIVOTS_BEFORE_BLAND = 200


@dataclass(frozen=True)
class Unit:
    """A threshold unit: +1 where weights . x >= threshold, and -1 elsewhere."""

    weights: Vector
    threshold: Fraction

    @staticmethod
    def in_whole_numbers(weights: Sequence[Fraction], threshold: Fraction) -> Unit:
        numbers = [*weights, threshold]
        scale = Fraction(lcm(*(x.denominator for x in numbers)), gcd(*(x.numerator for x in numbers)) or 1)
        return Unit(tuple(x * scale for x in weights), threshold * scale)


@dataclass(frozen=True)
class Overlap:
    """Shares, by position, that add up to 1 in each class and mix both classes to the same point."""

    shares: dict[int, Fraction]
    point: Vector


def matrix(rows: Sequence[Sequence[Fraction | int]]) -> fmpq_mat:
    return fmpq_mat([[exact(x) for x in row] for row in rows])


def net_inputs(units: Sequence[Unit], points: Sequence[Sequence[Fraction | int]]) -> list[list[fmpq]]:
    """A row for each point."""
    columns = matrix([(*unit.weights, -unit.threshold) for unit in units]).transpose()
    return (matrix([(*point, 1) for point in points]) * columns).tolist()


def separates(unit: Unit, points: Sequence[Vector], signs: Sequence[int]) -> bool:
    """Strictly: no point lies on the hyperplane."""
    return all(sign * net > 0 for sign, (net,) in zip(signs, net_inputs([unit], points), strict=True))


def overlap_of(shares: dict[int, Fraction], points: Sequence[Vector], signs: Sequence[int]) -> Overlap | None:
    """The certificate, if the shares make one."""
    mixes = []
    for side in (1, -1):
        own = {n: share for n, share in shares.items() if signs[n] == side}
        if sum(own.values()) != 1 or min(own.values()) < 0:
            return None
        span = range(len(points[0]))
        mixes.append(
            tuple(sum((share * points[n][i] for n, share in own.items()), Fraction(0)) for i in span)
        )
    return Overlap(dict(sorted(shares.items())), mixes[0]) if mixes[0] == mixes[1] else None


def decide(points: Sequence[Vector], signs: Sequence[int]) -> Unit | Overlap:
    """Both signs must occur. Either answer has been checked on the points."""
    # The classes overlap exactly when these columns have a nonnegative combination (0, ..., 0, 2).
    columns: list[tuple[Fraction | int, ...]] = [
        (*(sign * x for x in point), sign, 1) for point, sign in zip(points, signs, strict=True)
    ]
    for candidate in _candidates(columns):
        if isinstance(candidate, dict):
            if overlap := overlap_of(candidate, points, signs):
                return overlap
        elif unit := _simplest_unit(candidate, points, signs):
            return unit
    raise AssertionError("the exact simplex method gave neither answer")


def _candidates(columns: Sequence[Sequence[Fraction | int]]) -> Iterator[dict[int, Fraction] | Vector]:
    """Shares, or the direction of a separator."""
    direction, support = _estimate(columns)
    yield direction
    if support:
        rows = matrix([*(columns[n] for n in support), [0] * (len(columns[0]) - 1) + [2]]).transpose()
        reduced, rank = rows.rref()
        pivots = {next(k for k, x in enumerate(row) if x): row[-1] for row in reduced.tolist()[:rank]}
        yield {support[k]: to_fraction(share) for k, share in pivots.items() if k < len(support) and share}
    yield exact_simplex(columns)


def _estimate(columns: Sequence[Sequence[Fraction | int]]) -> tuple[Vector, list[int]]:
    """The direction with the widest margin in a box, and the points that hold the margin there."""
    scales = [Fraction(max(map(abs, entries)) or 1) for entries in zip(*columns, strict=True)][:-1]
    rows = np.array(
        [[float(x / scale) for x, scale in zip(column, scales, strict=False)] for column in columns]
    )
    free: list[Any] = [(None, None)] * 2
    result = linprog(
        [0] * len(scales) + [-1],
        A_ub=np.hstack([-rows, np.ones((len(rows), 1))]),
        b_ub=np.zeros(len(rows)),
        bounds=[(-1, 1)] * (len(scales) - 1) + free,
    )
    if not result.success:
        return (Fraction(0),) * (len(scales) - 1), []
    direction = tuple(Fraction(x) / scale for x, scale in zip(result.x, scales[:-1], strict=False))
    return direction, np.flatnonzero(result.ineqlin.marginals < -1e-12).tolist()


def _simplest_unit(direction: Vector, points: Sequence[Vector], signs: Sequence[int]) -> Unit | None:
    """The coarsest rounding of a direction that leaves a gap between the classes, cut in its middle."""
    if not (largest := max(map(abs, direction))):
        return None
    inputs = matrix(points)

    def cut(weights: Sequence[Fraction]) -> Unit | None:
        heights = list(zip((inputs * matrix([weights]).transpose()).entries(), signs, strict=True))
        low = to_fraction(max(height for height, sign in heights if sign < 0))
        high = to_fraction(min(height for height, sign in heights if sign > 0))
        if low >= high:
            return None
        middle, grain = (low + high) / 2, 1
        while abs(Fraction(round(middle * grain), grain) - middle) > (high - low) / 4:
            grain = 2 if grain == 1 else 10 if grain == 2 else 10 * grain
        unit = Unit.in_whole_numbers(weights, Fraction(round(middle * grain), grain))
        return unit if separates(unit, points, signs) else None

    if finest := cut(direction):
        for scale in (1, 2, 3, 4, 5, 7, *(10**digits for digits in range(1, 30))):
            if unit := cut([Fraction(round(x / largest * scale)) for x in direction]):
                return unit
    return finest


def exact_simplex(columns: Sequence[Sequence[Fraction | int]]) -> dict[int, Fraction] | Vector:
    """Phase one of the revised simplex method. If it ends above 0, its prices separate the classes."""
    height, count = len(columns[0]), len(columns)
    table, identity = matrix(columns), [[int(i == j) for j in range(height)] for i in range(height)]
    inverse = matrix(identity)
    basis = list(range(count, count + height))  # artificial columns come after the real ones
    pivots = 0
    while True:
        levels = [2 * inverse[row, height - 1] for row in range(height)]
        if not any(level for level, column in zip(levels, basis, strict=True) if column >= count):
            return {n: to_fraction(level) for n, level in zip(basis, levels, strict=True) if level}
        prices = (matrix([[int(column >= count) for column in basis]]) * inverse).transpose()
        gains = (table * prices).entries()
        if not (improving := [n for n, gain in enumerate(gains) if gain > 0]):
            return tuple(-to_fraction(price) for price in prices.entries()[:-2])
        # The steepest column is quick, but only Bland's rule is sure to end.
        entering = max(improving, key=gains.__getitem__) if pivots < _PIVOTS_BEFORE_BLAND else improving[0]
        change = (inverse * matrix([columns[entering]]).transpose()).entries()
        _, _, row = min((levels[r] / change[r], basis[r], r) for r in range(height) if change[r] > 0)
        pivot_row = fmpq_mat([[inverse[row, k] / change[row] for k in range(height)]])
        inverse -= fmpq_mat([[x - (r == row)] for r, x in enumerate(change)]) * pivot_row
        basis[row], pivots = entering, pivots + 1
