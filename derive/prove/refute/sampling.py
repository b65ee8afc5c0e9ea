"""The exact search: random simple values, mended one unknown at a time; and making a point easy to read."""

from collections.abc import Iterator, Sequence
from random import Random

from flint import fmpq

from derive.prove.refute.equations import Solver
from derive.prove.refute.exact import Exact
from derive.prove.refute.problem import Problem
from derive.prove.refute.rounding import simplest_near
from derive.prove.refute.tape import members
from derive.prove.refute.unknowns import complexity, drawn

_VARIETIES = (0, 1, 0, 2, 1, 3, 2, 1, 3)
_SHRINKING_WORK = 60_000
_IRRATIONAL = 10**6  # the complexity of a value that is not a fraction


def sampled_points(problem: Problem, work: int, seed: int) -> Iterator[list[Exact]]:
    """Points that meet the problem, from about `work` operations."""
    random, solver, count = Random(seed), Solver(problem), len(problem.unknowns)

    def draw(n: int, variety: int) -> fmpq:
        return drawn(problem.unknowns[n], problem.simple[n], variety, problem.landmarks, random)

    def start(variety: int) -> list[Exact]:
        point = [draw(n, variety) for n in range(count)]
        if random.random() < 0.2:
            by_owner = {unknown.owner: value for unknown, value in zip(problem.unknowns, point, strict=True)}
            for n, unknown in enumerate(problem.unknowns):
                if unknown.admits(by_owner[unknown.owner]):
                    point[n] = by_owner[unknown.owner]
        return [
            draw(n, 3) if problem.layout.plan.blocks and u.integer else point[n]
            for n, u in enumerate(problem.unknowns)
        ]

    for attempt in range(1 + 12 * count**2 + work // 200 if count else 1):
        variety = _VARIETIES[attempt % len(_VARIETIES)]
        point = start(variety) if attempt else [simple[0] for simple in problem.simple]
        branch = problem.branches[attempt % len(problem.branches)]
        equations, closed = problem.sides(branch, "=="), problem.sides(branch, "<=", ">=")
        if closed and attempt % 4 == 3:
            equations += (random.choice(closed),)
        best, fewest = point, len(problem.parts) + 1
        for _ in range(min(2 * len(problem.parts), 12) or 1):
            if solver.work > work and attempt:
                return
            solver.work += problem.cost
            if equations and problem.admits(moved := solver.solved(point, equations, attempt % 3)):
                point = moved
            reading = problem.read(point)
            if not (failed := [part for part in problem.parts if not reading[part]]):
                yield point
                break
            if len(failed) <= fewest:
                best, fewest = point, len(failed)
            if not (involved := members(problem.tape.support[random.choice(failed)])):
                break
            point = list(best)
            for n in random.sample(involved, min(len(involved), random.choice((1, 1, 2, 3)))):
                point[n] = draw(n, variety)


def _complexity(point: Sequence[Exact]) -> int:
    return sum(complexity(value) if isinstance(value, fmpq) else _IRRATIONAL for value in point)


def _simpler(problem: Problem, n: int, value: Exact) -> list[fmpq]:
    found = problem.simple[n][:5]
    if not isinstance(value, fmpq):
        return found
    near = [simplest_near(value, abs(value) / 4**k) for k in (0, 1, 2, 4, 6, 9, 12)]
    if value.q == 1:
        near += [value - (int(value) >> k) for k in range(1, int(value).bit_length())]
    options = {
        x for x in (*found, *near) if complexity(x) < complexity(value) and problem.unknowns[n].admits(x)
    }
    return sorted(options, key=lambda x: (complexity(x), x))


def shrunk(problem: Problem, point: list[Exact]) -> list[Exact]:
    """A point that also meets the problem, in numbers that are as simple as a greedy search makes them."""
    solver, reading = Solver(problem), problem.read(point)
    branch = next((b for b in problem.branches if all(reading[part] for part in b)), problem.parts)
    equations, improved = problem.sides(branch, "=="), True
    while improved:
        improved = False
        for n in range(len(point)):
            for value in _simpler(problem, n, point[n]):
                if solver.work > _SHRINKING_WORK:
                    return point
                solver.work += problem.cost
                trial = solver.solved([*point[:n], value, *point[n + 1 :]], equations)
                # The lengths of blocks come first, and a shorter array is simpler whatever its entries.
                is_simpler = _complexity(trial) < _complexity(point) or (
                    problem.unknowns[n].integer and trial[n] == value
                )
                if is_simpler and problem.is_met(trial, reading.is_sure):
                    point, improved = trial, True
                    break
    return point
