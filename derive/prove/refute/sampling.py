"""The exact search: random simple values, mended a few unknowns at a time."""

from collections.abc import Iterator
from random import Random

from flint import arb, fmpq

from derive.prove.refute.equations import Solver
from derive.prove.refute.exact import Exact, Reading, midpoint
from derive.prove.refute.problem import Problem
from derive.prove.refute.rounding import rounded
from derive.prove.refute.tape import members
from derive.prove.refute.unknowns import drawn

_VARIETIES = (0, 1, 0, 2, 1, 3, 2, 1, 3)
_MAX_MENDS = 12


def sampled_points(problem: Problem, work: int, seed: int) -> Iterator[list[Exact]]:
    """Points that meet the problem, from about `work` operations."""
    sampler, count = _Sampler(problem, work, Random(seed)), len(problem.unknowns)
    for attempt in range(1 + 12 * count**2 + work // 200 if count else 1):
        if (point := sampler.attempt(attempt)) is not None:
            yield point
        if sampler.solver.work > work:
            return


class _Sampler:
    def __init__(self, problem: Problem, work: int, random: Random) -> None:
        self.problem, self.work, self.random, self.solver = problem, work, random, Solver(problem)

    def attempt(self, number: int) -> list[Exact] | None:
        problem, variety = self.problem, _VARIETIES[number % len(_VARIETIES)]
        point = self._start(variety) if number else [simple[0] for simple in problem.simple]
        branch = problem.branches[number % len(problem.branches)]
        equations, closed = problem.sides(branch, "=="), problem.sides(branch, "<=", ">=")
        if closed and number % 4 == 3:
            equations += (self.random.choice(closed),)
        best = None
        for _ in range(min(1 + 2 * len(problem.parts), _MAX_MENDS)):
            self.solver.work += problem.cost
            if equations and problem.admits(moved := self.solver.solved(point, equations, number % 5)):
                point = moved
            reading = problem.read(point)
            if not (failed := [part for part in problem.parts if not reading[part]]):
                return point if reading.is_sure or problem.is_met(point) else None
            if number and self.solver.work > self.work:
                break
            if best is None or len(failed) <= len(best[2]):
                best = point, reading, failed
            point = self._mended(best[0], best[1], self.random.choice(best[2]), variety)
        return None

    def _draw(self, n: int, variety: int) -> fmpq:
        problem = self.problem
        return drawn(problem.unknowns[n], problem.simple[n], variety, problem.landmarks, self.random)

    def _start(self, variety: int) -> list[Exact]:
        """Now and then the entries of each array are all equal. The length of a block has any scale."""
        unknowns, has_blocks = self.problem.unknowns, bool(self.problem.layout.plan.blocks)
        point = [self._draw(n, 3 if has_blocks and u.integer else variety) for n, u in enumerate(unknowns)]
        if self.random.random() < 0.2:
            shared = {u.owner: value for u, value in zip(unknowns, point, strict=True) if u.owner}
            for n, unknown in enumerate(unknowns):
                if unknown.owner and unknown.admits(shared[unknown.owner]):
                    point[n] = shared[unknown.owner]
        return point

    def _mended(self, point: list[Exact], reading: Reading, failed: int, variety: int) -> list[Exact]:
        """New values for a few unknowns of a failed formula: at random, or along a secant."""
        tape, random, point = self.problem.tape, self.random, list(point)
        option = random.choice(tape.parts("any", failed))
        if not (involved := members(tape.support[option])):
            return point
        chosen = random.sample(involved, min(len(involved), random.choice((1, 1, 2, 3))))
        sides = self.problem.sides([option], "<", "<=", ">", ">=")
        for n in chosen if sides and reading[sides[0]] != 0 and random.random() < 0.5 else ():
            if (value := self._across(point, n, sides[0], reading[sides[0]])) is not None:
                point[n] = value
                return point
        for n in chosen:
            point[n] = self._draw(n, variety)
        return point

    def _across(self, point: list[Exact], n: int, side: int, here: Exact) -> fmpq | None:
        unknown = self.problem.unknowns[n]
        if unknown.choices or not isinstance(point[n], fmpq):
            return None
        self.solver.work += self.problem.cost
        shifted = [*point[:n], point[n] + 1, *point[n + 1 :]]
        slope = Reading(self.problem.tape.program(side), shifted)[side] - here
        if not (slope != 0 and 1e-9 < abs(arb(ratio := here / slope)) < 1e9):
            return None
        distance = ratio if isinstance(ratio, fmpq) else midpoint(ratio)
        value = rounded(unknown, point[n] - 2 * distance, abs(distance) / 2)
        return value if unknown.admits(value) and value != point[n] else None
