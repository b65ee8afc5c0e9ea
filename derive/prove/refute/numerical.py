"""The numerical search: descend on how far a point is from meeting a problem, then make it exact."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from random import Random

import numpy as np
from flint import fmpq

from derive.model.errors import TooLarge
from derive.prove.budget import Budget
from derive.prove.refute.descent import Chart, Floats, Function, descend, real
from derive.prove.refute.equations import Solver
from derive.prove.refute.exact import Exact
from derive.prove.refute.polish import polished_points
from derive.prove.refute.problem import Problem
from derive.prove.refute.rounding import fraction, rounded, rounded_point
from derive.prove.refute.tape import Tape, members
from derive.prove.refute.unknowns import drawn

_STARTS = 48
_MAX_UNKNOWNS = 120
_CLEAR = fmpq(1, 20)  # a margin that needs no improving
_NEAR = 1e-6  # a miss that may be a tie
_SCALES = (1, 1, 1, 1, 1, 3, 3, 0.3, 0.3, 10, 10, 0.03, 1e-3, 100, 1e3, 1e5)


def descended_points(problems: Sequence[Problem], budget: Budget) -> Iterator[tuple[Problem, list[Exact]]]:
    """Every problem gets its first branch before any gets its second."""
    budget.note("numerical descent")
    searches = [_Search(p, budget) for p in problems if any(u.is_continuous for u in p.unknowns)]
    pending = [
        (search.problem, search.turns())
        for search in searches
        if len(search.problem.unknowns) <= _MAX_UNKNOWNS
    ]
    while pending:
        problem, turns = pending.pop(0)
        budget.check()
        with np.errstate(all="ignore"), suppress(StopIteration, TooLarge):
            found = next(turns)
            pending.append((problem, turns))
            if found:
                yield problem, found


def _miss(tape: Tape, formula: int, relative: bool) -> int:
    """Negative where a formula holds with room. A relative miss does not fade with the terms."""
    kind, args, op = tape.operations[formula]
    if kind != "test":
        sign = 1 if kind == "all" else -1
        misses = [tape.combine([(sign, _miss(tape, arg, relative))]) for arg in args]
        return tape.combine([(sign, tape.node("max", misses))])
    gap, (terms, constant) = args[0], tape.linear(args[0])
    if relative and len(terms) + bool(constant) > 1:
        squares = tape.combine([(weight**2, tape.power(term, 2)) for weight, term in terms], constant**2)
        gap = tape.multiply(gap, tape.power(squares, fmpq(-1, 2)))
    if op in ("==", "!="):
        gap = tape.node("max", (gap, tape.combine([(-1, gap)])))
    return gap if op in ("<", "<=", "==") else tape.combine([(-1, gap)])


class _Search:
    def __init__(self, problem: Problem, budget: Budget) -> None:
        self.problem, self.tape, self.budget = problem, problem.tape, budget
        self.chart, self.solver = Chart(problem.unknowns), Solver(problem)
        self.random = Random(budget.effort)
        self.generator = np.random.default_rng(budget.effort)
        self.rounds = (90 + 6 * min(len(problem.unknowns), 20)) * budget.effort

    def turns(self) -> Iterator[list[Exact] | None]:
        """After each descent, the exact point that it gave, if any."""
        landmarks = None
        for turn in range(2 if self.budget.effort == 1 else 6):
            for branch in self.problem.branches:
                merit = Function(self.tape.program(self._merit(branch, turn % 2 == 1, 10 ** (1 + turn // 2))))
                yield self._from(self._starts(merit), merit, branch)
                if turn == 0:
                    landmarks = self._landmarks() if landmarks is None else landmarks
                    if landmarks.size:
                        yield self._from(landmarks, merit, branch)

    def _merit(self, branch: Sequence[int], relative: bool, penalty: int) -> int:
        tape, equations = self.tape, self.problem.sides(branch, "==")
        others = [part for part in branch if not self.problem.sides([part], "==")]
        worst = tape.node("max", [*(_miss(tape, part, relative) for part in others), tape.number(-_CLEAR)])
        distance = tape.power(tape.add(tape.power(equation, 2) for equation in equations), fmpq(1, 2))
        return tape.node("max", [tape.combine([(1, worst), (penalty, distance)]) if equations else worst])

    def _drawn(self, count: int) -> Floats:
        """Of many scales; some with equal entries, or with few distinct ones."""
        problem, generator = self.problem, self.generator
        shape = (len(problem.unknowns), count)
        free = generator.normal(size=shape)
        pattern = generator.integers(8, size=count)
        free = np.where(
            pattern == 0, free[:1] + 0.01 * free, np.where(pattern == 1, np.round(free) + 0.01 * free, free)
        )
        free *= np.where(
            pattern == 2, generator.choice(_SCALES, size=shape), generator.choice(_SCALES, size=count)
        )
        points = self.chart.points(np.where(self.chart.boxed, generator.uniform(0, np.pi / 2, shape), free))[
            0
        ]
        for n, unknown in enumerate(problem.unknowns):
            if not unknown.is_continuous:
                pool = [
                    drawn(unknown, problem.simple[n], k % 4, problem.landmarks, self.random)
                    for k in range(64)
                ]
                points[n] = generator.choice([real(value) for value in pool], size=count)
        return points

    def _starts(self, merit: Function) -> Floats:
        """The best of a large sample, and others taken as they come."""
        points = self._drawn(max(_STARTS, min(2000, 2_000_000 // self.problem.cost)))
        best = np.argsort(merit.forward(points)[merit.root], kind="stable")[: _STARTS // 3]
        return np.hstack([points[:, best], points[:, : _STARTS - len(best)]])

    def _landmarks(self) -> Floats:
        """Where a denominator, an exponent or a threshold is nearest 0: needles and kinks hide there."""
        tape, inner = self.tape, list[int]()
        for _, kind, args, data in self.problem.program:
            if (kind == "call" and args) or (kind == "power" and (data < 0 or data.q != 1)):
                inner.append(args[0])
            elif kind == "where":
                inner += self.problem.sides(tape.parts("all", args[0]), "<", "<=", ">", ">=", "==", "!=")
        shifted = [
            n for n in dict.fromkeys(inner) if tape.support[n] and tape.operations[n].kind != "unknown"
        ]
        shifted.sort(key=lambda node: -max(abs(weight) for weight, _ in tape.linear(node)[0]))
        found = [np.empty((len(self.problem.unknowns), 0))]
        for node in shifted[: 4 * self.budget.effort**2]:
            # The logarithm keeps a steep bowl within the reach of a line search.
            bowl = tape.node("call", [tape.combine([(1, tape.power(node, 2))], 1)], "log")
            for root, rounds in ((bowl, 40), (tape.power(node, 2), 40)):
                starts = self._drawn(6) if root == bowl else found.pop()
                found.append(
                    descend(Function(tape.program(root)), self.chart, starts, rounds, self.budget, -1)[0]
                )
        return np.hstack(found)

    def _from(self, starts: Floats, merit: Function, branch: Sequence[int]) -> list[Exact] | None:
        enough = -1e-9 if not self.problem.sides(branch, "==") else -0.999 * real(_CLEAR)
        points, values = descend(merit, self.chart, starts, self.rounds, self.budget.share(0.7), enough)
        close = self._distinct(points, values)
        for point in close:
            if found := rounded_point(self.solver, branch, point):
                return found
        can_tie = self.problem.sides(branch, "==", "<=", ">=")
        for point in close[: self.budget.effort] if can_tie else ():
            snapped, held = self._snapped(point, merit)
            if found := rounded_point(self.solver, branch, snapped):
                return found
            for near, fixed in ((snapped, held), (point, self._idle(merit)))[: 1 + (snapped != point)]:
                if polished := next(polished_points(self.problem, branch, near, fixed), None):
                    return polished
        return None

    def _distinct(self, points: Floats, values: Floats) -> list[list[float]]:
        """The best few points that nearly meet the problem, no two alike."""
        chosen: list[Floats] = []
        for lane in np.lexsort((np.abs(points).max(axis=0), values)):
            point = points[:, lane]
            is_new = not any(np.allclose(point, other, rtol=1e-2, atol=1e-4) for other in chosen)
            if values[lane] < _NEAR and np.abs(point).max() < 1e100 and is_new:
                chosen.append(point)
            if len(chosen) >= (3 if self.problem.cost > 1000 else 5) * self.budget.effort:
                break
        return [point.tolist() for point in chosen]

    def _idle(self, merit: Function) -> set[int]:
        """The unknowns that a descent does not move."""
        involved = members(self.tape.support[merit.root])
        return {n for n, u in enumerate(self.problem.unknowns) if not u.is_continuous or n not in involved}

    def _snapped(self, near: list[float], merit: Function) -> tuple[list[float], set[int]]:
        """Where ties form a surface: make unknowns simple for as long as the others can make up for it."""
        point, unknowns = np.array(near), self.problem.unknowns
        held = self._idle(merit)
        for _ in range(min(len(unknowns), 4 * self.budget.effort)):
            options = [
                (n, real(rounded(unknowns[n], fraction(float(point[n])), tolerance)))
                for tolerance in (fmpq(1, 2), fmpq(1, 10), fmpq(1, 100))
                for n in range(len(unknowns))
                if n not in held
            ][:_STARTS]
            if not options:
                break
            starts = np.repeat(point[:, None], len(options), axis=1)
            mask = np.zeros(starts.shape, dtype=bool)
            mask[sorted(held)] = True
            for lane, (n, value) in enumerate(options):
                starts[n, lane], mask[n, lane] = value, True
            points, values = descend(merit, self.chart, starts, 70, self.budget, -np.inf, mask)
            before = merit.forward(point[:, None])[merit.root][0]
            if not (good := np.flatnonzero(values <= max(before + 1e-13, before / 2))).size:
                break
            point = points[:, good[0]]
            held.add(options[good[0]][0])
        return point.tolist(), held
