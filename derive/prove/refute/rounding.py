"""From floating point to exact points."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from flint import fmpq, fmpz

from derive.prove.refute.equations import Solver
from derive.prove.refute.exact import Exact
from derive.prove.refute.problem import Problem
from derive.prove.refute.unknowns import Unknown, nearest_integer

_PATIENCE = 6  # irrational points passed over in the hope of a rational one
_TOLERANCES = (0.3, 0.03, 3e-3, 3e-4, 3e-5, 1e-6, 1e-7, 1e-9, 1e-12, 1e-15)


def fraction(value: float) -> fmpq:
    return fmpq(*value.as_integer_ratio())


def simplest_near(value: fmpq, tolerance: fmpq) -> fmpq:
    """The first convergent of the continued fraction that is within the tolerance."""
    if value < 0:
        return -simplest_near(-value, tolerance)
    if abs(nearest_integer(value) - value) <= tolerance:
        return nearest_integer(value)
    (p, q), (earlier_p, earlier_q), rest = (value.floor(), fmpz(1)), (fmpz(1), fmpz(0)), value
    while abs(fmpq(p, q) - value) > tolerance:
        rest = 1 / (rest - rest.floor())
        p, q, earlier_p, earlier_q = rest.floor() * p + earlier_p, rest.floor() * q + earlier_q, p, q
    return fmpq(p, q)


def rounded(unknown: Unknown, value: fmpq, tolerance: fmpq) -> fmpq:
    """The simplest admitted number nearby, if there is one."""
    for share in (1, 10, 1000, 10**6, 10**12):
        if unknown.admits(near := simplest_near(value, tolerance / share)):
            return near
    ends = [end for end in (*unknown.choices, unknown.low, unknown.high) if end is not None]
    return min(ends, key=lambda end: abs(end - value), default=value)


def rounded_point(solver: Solver, branch: Sequence[int], near: Sequence[float]) -> list[Exact] | None:
    """The coarsest rounding that meets the problem, once moved onto its equations and bounds."""
    found = islice(_points_met(solver, branch, near), _PATIENCE)
    first = next(found, None)
    is_rational = (point for point in chain([first] if first else [], found) if _is_rational(point))
    return next(is_rational, first)


def _is_rational(point: Sequence[Exact]) -> bool:
    return all(isinstance(value, fmpq) for value in point)


def _points_met(solver: Solver, branch: Sequence[int], near: Sequence[float]) -> Iterator[list[Exact]]:
    problem = solver.problem
    equations = problem.sides(branch, "==")
    for point in _roundings(problem, near):
        for variant in (0, 1, 2) if equations else (0,):
            moved = solver.solved(point, equations, variant)
            if not problem.admits(moved):
                continue
            reading = problem.read(moved)
            if all(reading[part] for part in problem.parts):
                yield from [moved] if problem.is_met(moved) else []
                break
            failed = [part for part in branch if not reading[part]]
            if len(missed := problem.sides(failed, "<=", ">=")) == len(failed):
                moved = solver.solved(point, equations + missed, variant)
                if _is_rational(moved) and problem.is_met(moved):
                    yield moved
            break


def _roundings(problem: Problem, near: Sequence[float]) -> Iterator[list[fmpq]]:
    values, seen = [fraction(float(x)) for x in near], []
    largest = max(
        (abs(x) for x, u in zip(values, problem.unknowns, strict=True) if u.is_continuous), default=1
    )
    for tolerance in map(fraction, _TOLERANCES):
        for scales in ([1] * len(values), [largest] * len(values), map(abs, values)):
            point = [
                rounded(u, x, tolerance * s) for u, x, s in zip(problem.unknowns, values, scales, strict=True)
            ]
            if point not in seen:
                seen.append(point)
                yield point
