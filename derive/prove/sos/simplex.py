"""Exact linear programming on sparse columns. Its answers are vertices, so certificates are short."""

from collections import defaultdict
from collections.abc import Sequence

from flint import fmpq

from derive.prove.sos.monomials import Sparse, add_multiple

_TIE_BREAK = -1


def cancellable(columns: Sequence[Sparse], free: set[int]) -> list[int]:
    """The columns left when those with an entry that no other can cancel are dropped, repeatedly."""
    sides: dict[tuple[int, bool], set[int]] = defaultdict(set)
    for index, column in enumerate(columns):
        for row, value in column.items():
            sides[row, value > 0].add(index)
            if index in free:
                sides[row, value < 0].add(index)
    alive = set(range(len(columns)))
    pending = {row for row, _ in sides}
    while pending:
        row = pending.pop()
        above, below = sides[row, True], sides[row, False]
        if above and below and len(above | below) > 1:
            continue
        for index in above | below:
            alive.discard(index)
            for other in columns[index]:
                sides[other, True].discard(index)
                sides[other, False].discard(index)
                pending.add(other)
    return sorted(alive)


def vanishing_combination(
    columns: Sequence[Sparse], free: set[int], wanted: set[int], effort: int
) -> Sparse | None:
    """Weights, nonnegative except on `free`, that cancel the columns and add up to 1 on `wanted`.

    Gives up after about `effort` multiplications: dense problems are better left to floating point.
    """
    alive = cancellable(columns, free)
    goal = {index: fmpq(1) for index in alive if index in wanted}
    if not goal:
        return None
    by_monomial: dict[int, Sparse] = defaultdict(dict)
    for index in alive:
        for monomial, value in columns[index].items():
            by_monomial[monomial][index] = value
    tableau = _Tableau(sorted(by_monomial.values(), key=len), goal, free)
    return tableau.maximise(effort)


class _Tableau:
    """A cone `rows = 0` and an objective. Any ray on which the objective grows is an answer."""

    def __init__(self, rows: list[Sparse], objective: Sparse, free: set[int]) -> None:
        self.rows = rows
        self.objective = objective
        self.free = free
        self.work = 0
        self.basic: dict[int, int] = {}

    def pivot(self, position: int, column: int) -> None:
        scale = 1 / self.rows[position][column]
        row = self.rows[position] = {key: value * scale for key, value in self.rows[position].items()}
        for other in (*self.rows, self.objective):
            if other is not row and column in other:
                add_multiple(other, -other[column], row)
                self.work += len(row)
        self.basic[position] = column

    def maximise(self, effort: int) -> Sparse | None:
        for position in range(len(self.rows)):
            if self.work > effort:
                return None
            if row := self.rows[position]:
                self.pivot(position, max(row, key=lambda column: (column in self.free, column)))
        bounded = [position for position, column in self.basic.items() if column not in self.free]
        # Every vertex of a cone is degenerate; unequal right-hand sides keep the pivots from cycling.
        for position in bounded:
            self.rows[position][_TIE_BREAK] = fmpq(1009 + position * 7919 % 997)
        while self.work <= effort:
            gains = [
                (value, -column) for column, value in self.objective.items() if column >= 0 and value > 0
            ]
            if not gains:
                return None
            entering = -max(gains)[1]
            limits = [
                (self.rows[position].get(_TIE_BREAK, 0) / self.rows[position][entering], position)
                for position in bounded
                if self.rows[position].get(entering, 0) > 0
            ]
            if not limits:
                return self.ray(entering)
            self.pivot(min(limits)[1], entering)
        return None

    def ray(self, entering: int) -> Sparse:
        step = 1 / self.objective[entering]
        weights = {entering: step}
        for position, column in self.basic.items():
            if entering in self.rows[position]:
                weights[column] = -self.rows[position][entering] * step
        return weights
