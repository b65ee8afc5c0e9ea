"""Moving a point exactly onto equations: by elimination where they are linear, along a chord on a quadric."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, product
from random import Random
from typing import NamedTuple

from flint import fmpq, fmpq_mat

from derive.evaluate.numbers import exact, power
from derive.model import expr as e
from derive.prove.refute.exact import Exact, Reading, as_expr, written
from derive.prove.refute.problem import Problem
from derive.prove.refute.tape import ONE, ZERO, members

_CANDIDATES_PER_EQUATION = 10


class Stage(NamedTuple):
    """Equations, and the unknowns in which they are all linear; or one equation that is quadratic in them."""

    equations: tuple[int, ...]
    movable: list[int]
    is_linear: bool


class Solver:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.tape = problem, problem.tape
        self.work = 0
        self._stages: dict[tuple[tuple[int, ...], int], list[Stage]] = {}

    def solved(self, point: Sequence[Exact], equations: tuple[int, ...], variant: int = 0) -> list[Exact]:
        """A point nearby, on as many of the equations as can be solved. Variants move different unknowns."""
        if (equations, variant) not in self._stages:
            self._stages[equations, variant] = self._planned(equations, Random(variant) if variant else None)
        moved = list(point)
        for equation in equations if variant % 2 else ():
            moved = self._scaled(equation, moved)
        for stage in self._stages[equations, variant]:
            if any(value != 0 for value in self._read(stage.equations, moved)):
                moved = (self._eliminated if stage.is_linear else self._on_quadric)(stage, moved) or moved
        return moved

    def _planned(self, equations: tuple[int, ...], random: Random | None) -> list[Stage]:
        """In an order in which no stage moves an unknown of an earlier one, if there is such an order."""
        stages, left, support = [], equations, self.tape.support
        while left:
            if mask := self._movable(left, 1, random):
                taken = tuple(equation for equation in left if support[equation] & mask)
                stages.append(Stage(taken, self._ordered(mask, random), True))
            else:
                taken = left[-1:]
                linear = self._movable(taken, 1, random)
                mask = linear or self._movable(taken, 2, random)
                stages.append(Stage(taken, self._ordered(mask, random), bool(linear)))
            left = tuple(equation for equation in left if equation not in taken)
        return [stage for stage in reversed(stages) if stage.movable]

    def _ordered(self, mask: int, random: Random | None) -> list[int]:
        """Those with the most room first."""
        found, unknowns = members(mask)[::-1], self.problem.unknowns
        if random:
            random.shuffle(found)
            return sorted(found, key=lambda n: not unknowns[n].is_continuous)
        return sorted(found, key=lambda n: (not unknowns[n].is_continuous, unknowns[n].low is not None))

    def _movable(self, equations: tuple[int, ...], degree: int, random: Random | None) -> int:
        mask, unknowns = 0, self.problem.unknowns
        for equation in equations:
            self.problem.budget.check()
            others = self._ordered(self.tape.support[equation] & ~mask, random)
            free = [n for n in others if unknowns[n].is_continuous]
            added = 0
            for n in (free or [n for n in others if unknowns[n].integer][:1])[:_CANDIDATES_PER_EQUATION]:
                if (added < 2 or degree > 1) and self.tape.degree(equations, mask | 1 << n) <= degree:
                    mask, added = mask | 1 << n, added + 1
        return mask

    def _read(self, equations: tuple[int, ...], point: Sequence[Exact]) -> list[Exact]:
        program = self.tape.program(*equations)
        self.work += 2 * len(program) + 10
        reading = Reading(program, point)
        return [reading[equation] for equation in equations]

    def _scaled(self, equation: int, point: list[Exact]) -> list[Exact]:
        """All of an equation's unknowns by one positive factor, which keeps a point inside a simplex."""
        scaled = [n for n in members(self.tape.support[equation]) if self.problem.unknowns[n].is_continuous]
        if not all(isinstance(point[n], fmpq) for n in scaled):
            return point
        origin, ray = _with(point, dict.fromkeys(scaled, ZERO)), {n: point[n] for n in scaled}
        curve, slope, offset = self._along(Stage((equation,), scaled, True), origin, ray) or (ONE, ZERO, ZERO)
        return _moved(origin, ray, -offset / slope) if not curve and slope * offset < 0 else point

    def _eliminated(self, stage: Stage, point: list[Exact]) -> list[Exact] | None:
        movable = [n for n in stage.movable if isinstance(point[n], fmpq)]
        here = self._read(stage.equations, point)
        shifted = [self._read(stage.equations, _with(point, {n: point[n] + 1})) for n in movable]
        if not all(isinstance(value, fmpq) for column in (here, *shifted) for value in column):
            return self._isolated(stage, point)
        rows = [[*(column[row] - value for column in shifted), -value] for row, value in enumerate(here)]
        reduced, rank = fmpq_mat(rows).rref()
        moved = list(point)
        for row in reduced.tolist()[:rank]:
            if (pivot := next(column for column, value in enumerate(row) if value)) == len(movable):
                return None
            moved[movable[pivot]] += row[-1]
        return moved

    def _isolated(self, stage: Stage, point: list[Exact]) -> list[Exact]:
        """With irrational coefficients, as in y = exp(x): one unknown for each equation, as a formula."""
        unused = list(stage.movable)
        for equation in stage.equations:
            for n in unused:
                at_zero, at_one = (_with(point, {n: value}) for value in (ZERO, ONE))
                slope = self._read((equation,), at_one)[0] - self._read((equation,), at_zero)[0]
                if slope != 0:
                    offset, total = (written(self.tape.program(equation), p) for p in (at_zero, at_one))
                    before, after = Counter(e.terms_of(offset)), Counter(e.terms_of(total))
                    rise = e.add(*(after - before).elements()) - e.add(*(before - after).elements())
                    value = e.add(*(-term / rise for term in e.terms_of(offset)))
                    point = _with(point, {n: exact(value.value) if isinstance(value, e.Num) else value})
                    unused.remove(n)
                    break
        return point

    def _along(self, stage: Stage, start: list[Exact], direction: dict[int, fmpq]) -> list[fmpq] | None:
        """The coefficients of t^2, t and 1 on a line."""
        values = [self._read(stage.equations, _moved(start, direction, fmpq(t)))[0] for t in (-1, 0, 1)]
        if not all(isinstance(value, fmpq) for value in values):
            return None
        before, here, after = values
        return [(after + before) / 2 - here, (after - before) / 2, here]

    def _roots(self, stage: Stage, point: list[Exact], n: int) -> Iterator[Exact]:
        """The admitted values of one unknown that solve the equation, nearest first."""
        a, b, c = self._along(stage, _with(point, {n: ZERO}), {n: ONE}) or (ZERO, ZERO, ZERO)
        if not a:
            yield from [-c / b] if b else []
        elif (square := (b * b - 4 * a * c) / (4 * a * a)) >= 0:
            middle, root = -b / (2 * a), power(square, fmpq(1, 2))
            for sign in (1, -1) if point[n] >= middle else (-1, 1):
                if self.problem.unknowns[n].admits(value := middle + sign * root):
                    yield value if isinstance(root, fmpq) else as_expr(middle) + sign * surd(square)

    def _on_quadric(self, stage: Stage, point: list[Exact]) -> list[Exact] | None:
        if not all(isinstance(point[n], fmpq) for n in stage.movable):
            return None
        direct = [(n, root) for n in stage.movable[:3] for root in islice(self._roots(stage, point, n), 1)]
        if rational := [(n, root) for n, root in direct if isinstance(root, fmpq)]:
            return _with(point, dict([min(rational, key=lambda pair: abs(pair[1] - point[pair[0]]))]))
        # A line through one rational point of a quadric meets it again in a rational point.
        if bases := list(islice(self._rational_points(stage, point), 2)):
            base = max(bases, key=lambda other: sum((other[n] - point[n]) ** 2 for n in stage.movable))
            direction = {n: point[n] - base[n] for n in stage.movable}
            if (line := self._along(stage, base, direction)) and line[0]:
                return _moved(base, direction, -line[1] / line[0])
        return _with(point, dict(direct[:1]))

    def _rational_points(self, stage: Stage, point: list[Exact]) -> Iterator[list[Exact]]:
        for n in stage.movable[:2] if len(stage.movable) > 1 else ():
            others = [other for other in stage.movable if other != n]
            for values in islice(product((ZERO, ONE, fmpq(2)), repeat=len(others)), 6):
                start = _with(point, dict(zip(others, values, strict=True)))
                roots = self._roots(stage, start, n)
                yield from (_with(start, {n: root}) for root in roots if isinstance(root, fmpq))


def surd(square: fmpq) -> e.Expr:
    """The root of a fraction, with small square factors taken outside."""
    inside, outside = square.p * square.q, fmpq(1, square.q)
    for factor in range(2, 100):
        while inside % (factor * factor) == 0:
            inside, outside = inside // (factor * factor), outside * factor
    return as_expr(outside) * e.power(int(inside), e.HALF)


def _with(point: Sequence[Exact], changes: dict[int, Exact]) -> list[Exact]:
    return [changes.get(n, value) for n, value in enumerate(point)]


def _moved(point: Sequence[Exact], direction: dict[int, fmpq], distance: fmpq) -> list[Exact]:
    return _with(point, {n: point[n] + distance * step for n, step in direction.items()})
