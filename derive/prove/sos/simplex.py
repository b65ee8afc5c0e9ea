"""Exact linear programming on sparse columns. Its answers are vertices, so certificates are short."""

from collections import defaultdict
from collections.abc import Sequence

from flint import fmpq

from derive.prove.sos.monomials import Sparse, add_multiple

_TIE_BREAK = -1


def cancellable(columns: Sequence[Sparse], free: set[int]) -> list[int]:
    """The columns left when those with an entry that no other can cancel are dropped, repeatedly."""
    above: dict[int, set[int]] = defaultdict(set)
    below: dict[int, set[int]] = defaultdict(set)
    for index, column in enumerate(columns):
        for row, value in column.items():
            (above if value.p > 0 else below)[row].add(index)
        for row in column if index in free else ():
            above[row].add(index)
            below[row].add(index)
    alive = set(range(len(columns)))
    pending = above.keys() | below.keys()
    while pending:
        row = pending.pop()
        positive, negative = above[row] & alive, below[row] & alive
        if not positive or not negative or len(positive | negative) == 1:
            for index in positive | negative:
                alive.remove(index)
                pending.update(columns[index])
    return sorted(alive)


def vanishing_combination(
    columns: Sequence[Sparse], free: set[int], preferences: Sequence[set[int]], effort: int
) -> Sparse | None:
    """Weights, nonnegative except on `free`, that cancel the columns.

    They add up to 1 on the first of the preferred sets for which that is possible. The search gives up after
    about `effort` multiplications: dense problems are better left to floating point.
    """
    alive = cancellable(columns, free)
    objectives = [{index: fmpq(1) for index in alive if index in wanted} for wanted in preferences]
    if not any(objectives):
        return None
    by_monomial: dict[int, Sparse] = defaultdict(dict)
    for index in alive:
        for monomial, value in columns[index].items():
            by_monomial[monomial][index] = value
    return _Tableau(sorted(by_monomial.values(), key=len), objectives, free).solve(effort)


class _Tableau:
    """A cone `rows = 0` and some objectives. A ray on which one of them grows is an answer."""

    def __init__(self, rows: list[Sparse], objectives: list[Sparse], free: set[int]) -> None:
        self.rows = rows
        self.objectives = objectives
        self.free = free
        self.work = 0
        self.basic: dict[int, int] = {}

    def pivot(self, position: int, column: int) -> None:
        scale = 1 / self.rows[position][column]
        row = self.rows[position] = {key: value * scale for key, value in self.rows[position].items()}
        for other in (*self.rows, *self.objectives):
            if other is not row and column in other:
                add_multiple(other, -other[column], row)
                # Long numbers cost more, and would make an unreadable certificate.
                self.work += len(row) * (1 + scale.height_bits() // 8)
        self.basic[position] = column

    def solve(self, effort: int) -> Sparse | None:
        for position in range(len(self.rows)):
            if self.work > effort:
                return None
            if row := self.rows[position]:
                self.pivot(position, max(row, key=lambda column: (column in self.free, column)))
        bounded = [position for position, column in self.basic.items() if column not in self.free]
        # Every vertex of a cone is degenerate; unequal right-hand sides keep the pivots from cycling.
        for position in bounded:
            self.rows[position][_TIE_BREAK] = fmpq(1009 + position * 7919 % 997)
        return next(filter(None, (self.maximise(goal, bounded, effort) for goal in self.objectives)), None)

    def maximise(self, objective: Sparse, bounded: list[int], effort: int) -> Sparse | None:
        while self.work <= effort:
            gains = [(value, -column) for column, value in objective.items() if column >= 0 and value > 0]
            if not gains:
                return None
            entering = -max(gains)[1]
            limits = [
                (self.rows[position].get(_TIE_BREAK, 0) / self.rows[position][entering], position)
                for position in bounded
                if self.rows[position].get(entering, 0) > 0
            ]
            if not limits:
                return self.ray(entering, 1 / objective[entering])
            self.pivot(min(limits)[1], entering)
        return None

    def ray(self, entering: int, step: fmpq) -> Sparse:
        weights = {entering: step}
        for position, column in self.basic.items():
            if entering in self.rows[position]:
                weights[column] = -self.rows[position][entering] * step
        return weights
