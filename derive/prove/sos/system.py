"""A program as exact linear equations in the entries of its Gram matrices."""

from collections import defaultdict
from dataclasses import dataclass

from flint import fmpq

from derive.prove.sos import monomials
from derive.prove.sos.monomials import Sparse
from derive.prove.sos.program import Program

KNOWN = -1


@dataclass(frozen=True)
class System:
    """Rows that each add up to zero, with the known part under the label KNOWN.

    The unknowns are the free numbers and then each block's upper triangle, column by column.
    """

    rows: list[Sparse]
    free_count: int
    bases: list[list[Sparse]]
    normalised: set[int]

    @property
    def offsets(self) -> list[int]:
        """Where each block starts, and lastly the number of unknowns."""
        offsets = [self.free_count]
        for basis in self.bases:
            offsets.append(offsets[-1] + len(basis) * (len(basis) + 1) // 2)
        return offsets

    @property
    def cost(self) -> float:
        """Roughly the arithmetic in one step of an interior-point method."""
        return min(self._costs())

    @property
    def prefers_schur(self) -> bool:
        by_entries, by_equations = self._costs()
        return by_equations < by_entries

    def _costs(self) -> tuple[float, float]:
        sizes, count = [len(basis) for basis in self.bases if basis], len(self.rows)
        shared = (count + self.free_count) ** 3 / 3 + 2000 * sum(map(len, self.rows))
        entries = [size * (size + 1) // 2 for size in sizes]
        by_entries = sum(number * (number + min(count, 4 * number)) ** 2 for number in entries)
        return shared + by_entries, shared + sum(2e7 + 4e5 * min(count, 4 * number) for number in entries)


def triangle(size: int) -> list[tuple[int, int]]:
    return [(i, j) for j in range(size) for i in range(j + 1)]


def assemble(program: Program, bases: list[list[Sparse]]) -> System:
    """The equations of the program over these bases, without the members that signs alone force to zero."""
    rows: dict[tuple[int, int], Sparse] = defaultdict(dict)
    entries = [(-1, 0, 0)] * program.free_count
    offsets = []
    for block, basis in enumerate(bases):
        offsets.append(len(entries))
        entries += [(block, i, j) for i, j in triangle(len(basis))]
    for number, form in enumerate(program.identities):
        for monomial, value in monomials.pack(form.known).items():
            rows[number, monomial][KNOWN] = value
        for unknown, part in form.parts.items():
            factor = monomials.pack(part)
            if not unknown.is_squares:
                for monomial, value in factor.items():
                    rows[number, monomial][unknown.index] = value
                continue
            basis, label = bases[unknown.index], offsets[unknown.index]
            for j, right in enumerate(basis):
                once = monomials.multiply(right, factor)
                twice = monomials.multiply({0: fmpq(2)}, once)
                for i in range(j + 1):
                    for monomial, value in monomials.multiply(basis[i], once if i == j else twice).items():
                        rows[number, monomial][label] = value
                    label += 1
    dropped = _drop_forced(list(rows.values()), entries)
    labels = {KNOWN: KNOWN}
    for label, (block, i, j) in enumerate(entries):
        if (block, i) not in dropped and (block, j) not in dropped:
            labels[label] = len(labels) - 1
    return System(
        [{labels[label]: value for label, value in row.items()} for row in rows.values() if row],
        program.free_count,
        [[m for i, m in enumerate(basis) if (block, i) not in dropped] for block, basis in enumerate(bases)],
        program.normalised,
    )


def _drop_forced(rows: list[Sparse], entries: list[tuple[int, int, int]]) -> set[tuple[int, int]]:
    """Diagonal entries of one sign that add up to zero all vanish, and their matrix rows with them.

    Repeated, this cuts a basis down to the Newton polytope and below. The equations are changed in place.
    """
    occurs: dict[int, list[int]] = defaultdict(list)
    for position, row in enumerate(rows):
        for label in row:
            occurs[label].append(position)
    touching: dict[tuple[int, int], list[int]] = defaultdict(list)
    for label, (block, i, j) in enumerate(entries):
        touching[block, i].append(label)
        touching[block, j].append(label)
    diagonal = {label for label, (block, i, j) in enumerate(entries) if block >= 0 and i == j}
    dropped: set[tuple[int, int]] = set()
    pending = set(range(len(rows)))
    while pending:
        row = rows[pending.pop()]
        if not row:
            continue
        if len(row) == 1 and KNOWN not in row and row.keys().isdisjoint(diagonal):
            (lone,) = row
            # A lone free number is zero. Its own row stays, to say so.
            vanishing = [lone] if entries[lone][0] < 0 else []
            kept = row
        elif row.keys() <= diagonal and len({value > 0 for value in row.values()}) == 1:
            members = {entries[label][:2] for label in row}
            dropped |= members
            vanishing, kept = [label for member in members for label in touching[member]], None
        else:
            continue
        for label in vanishing:
            for position in occurs.pop(label, ()):
                if rows[position] is not kept:
                    del rows[position][label]
                    pending.add(position)
    return dropped
