"""The exact search: random simple values, mended a few unknowns at a time."""

from collections.abc import Iterator
from random import Random

from flint import fmpq

from derive.prove.refute.equations import Solver
from derive.prove.refute.exact import Exact
from derive.prove.refute.problem import Problem
from derive.prove.refute.tape import members
from derive.prove.refute.unknowns import drawn

_VARIETIES = (0, 1, 0, 2, 1, 3, 2, 1, 3)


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
            if equations and problem.admits(moved := solver.solved(point, equations, attempt % 5)):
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
