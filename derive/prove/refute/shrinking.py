"""Making a point easy to read."""

from collections.abc import Iterator, Sequence

from flint import arb, fmpq

from derive.prove.refute.equations import Solver
from derive.prove.refute.exact import Exact, midpoint, numeric
from derive.prove.refute.problem import Problem
from derive.prove.refute.rounding import simplest_near
from derive.prove.refute.unknowns import complexity

_WORK = 50_000
_IRRATIONAL = 2_000  # the complexity of a value that is not a fraction


def awkwardness(point: Sequence[Exact]) -> int:
    return sum(complexity(value) if isinstance(value, fmpq) else _IRRATIONAL for value in point)


def _simpler_values(problem: Problem, n: int, value: Exact) -> list[fmpq]:
    value = value if isinstance(value, fmpq) else midpoint(arb(numeric(value)))
    near = [simplest_near(value, abs(value) / 4**k) for k in (0, 1, 2, 3, 4, 6, 9, 12)]
    if 0 < abs(value) < 1:
        parts = int(1 / abs(value))
        near += [
            fmpq(1 if value > 0 else -1, n) for n in (3, 4, 10, 100, 1000, (parts + 1) // 2) if n < parts
        ]
    if value.q == 1:
        near += [value - (int(value) >> k) for k in range(1, int(value).bit_length())]
    options = {x for x in (*problem.simple[n][:6], *near) if complexity(x) < complexity(value)}
    return sorted(filter(problem.unknowns[n].admits, options), key=lambda x: (complexity(x), x))


def _changes(problem: Problem, point: list[Exact], n: int) -> Iterator[list[Exact]]:
    """One unknown made simpler: by rescaling all that are as large, with those that equal it, or alone."""
    if all(isinstance(x, fmpq) for x in point) and (size := abs(point[n])) > 3:
        yield [
            x / size if u.is_continuous and 2 * abs(x) > size else x
            for u, x in zip(problem.unknowns, point, strict=True)
        ]
    twins = {k for k, x in enumerate(point) if x == point[n] and problem.unknowns[k] == problem.unknowns[n]}
    for value in _simpler_values(problem, n, point[n]):
        for changed in (twins, {n}) if len(twins) > 1 and n == min(twins) else ({n},):
            yield [value if k in changed else x for k, x in enumerate(point)]


def shrunk(problem: Problem, point: list[Exact]) -> list[Exact]:
    """A point that also meets the problem, in numbers as simple as a greedy search makes them."""
    solver, reading = Solver(problem), problem.read(point)
    branch = next((b for b in problem.branches if all(reading[part] for part in b)), problem.parts)
    equations, earlier = problem.sides(branch, "=="), None
    while point != earlier:
        earlier = point
        for n in range(len(point)):
            variants = range(3 if equations else 1)
            for trial in (
                solver.solved(p, equations, v) for p in _changes(problem, point, n) for v in variants
            ):
                if solver.work > _WORK:
                    return point
                solver.work += problem.cost
                if awkwardness(trial) < awkwardness(point) and problem.is_met(trial, reading.is_sure):
                    point = trial
                    break
    return point
