"""Monomial bases for sums of squares, and the structure that makes them small."""

from collections.abc import Collection, Iterable, Sequence
from itertools import combinations, combinations_with_replacement

from derive.prove.sos import monomials
from derive.prove.sos.monomials import Sparse


def up_to(indices: Sequence[int], degree: int, least: int = 0) -> list[int]:
    """All monomials in these variables with a degree from `least` to `degree`."""
    units = [monomials.variable(index) for index in indices]
    return [
        sum(pick) for size in range(least, degree + 1) for pick in combinations_with_replacement(units, size)
    ]


def within_bounds(support: Collection[int], count: int, limit: int) -> list[int] | None:
    """Monomials whose squares keep to the degree bounds of a support, in each variable, each pair and in all.

    These bounds enclose the Newton polytope. None if there are more than `limit`.
    """
    table = [monomial.to_bytes(count, "little") for monomial in support]
    total = max(map(sum, table)) // 2
    least = (min(map(sum, table)) + 1) // 2
    indices = sorted(monomials.variables(support))
    columns = {index: [row[index] for row in table] for index in indices}
    together = {
        (i, j): max(map(int.__add__, columns[i], columns[j], strict=True)) // 2
        for i, j in combinations(indices, 2)
    }
    found = [0]
    for index in indices:
        found = [
            monomial + exponent * monomials.variable(index)
            for monomial in found
            for exponent in range((min(columns[index]) + 1) // 2, max(columns[index]) // 2 + 1)
            if monomials.degree(monomial) + exponent <= total
            and all(exponent + power <= together[other, index] for other, power in monomials.powers(monomial))
        ]
        if len(found) > 4 * limit:
            return None
    found = sorted(
        (monomial for monomial in found if monomials.degree(monomial) >= least), key=monomials.graded
    )
    return found if len(found) <= limit else None


def reduced(basis: Iterable[int], equations: Sequence[Sparse], count: int) -> list[int]:
    """Leave out the monomials that an equation rewrites into others."""
    borrow = monomials.borrow_bits(count)
    leading = [max(equation, key=monomials.graded) for equation in equations]
    return [monomial for monomial in basis if all((monomial - lead) & borrow for lead in leading)]


class Symmetry:
    """The sign changes of variables that leave a problem as it is. They make Gram matrices block diagonal."""

    def __init__(self, invariant: Iterable[Iterable[int]], equations: Iterable[Sparse], count: int) -> None:
        self._parity = monomials.odd_bits(count)
        self._span: list[int] = []
        patterns = {m & self._parity for support in invariant for m in support}
        # An equation may change sign as a whole.
        patterns |= {(m ^ next(iter(terms))) & self._parity for terms in equations for m in terms}
        for pattern in sorted(patterns):
            if rest := self._class_of(pattern):
                self._span.append(rest)

    def _class_of(self, monomial: int) -> int:
        pattern = monomial & self._parity
        for member in self._span:
            pattern = min(pattern, pattern ^ member)
        return pattern

    def is_invariant(self, monomial: int) -> bool:
        return not self._class_of(monomial)

    def split(self, basis: Iterable[int]) -> list[list[int]]:
        groups: dict[int, list[int]] = {}
        for monomial in basis:
            groups.setdefault(self._class_of(monomial), []).append(monomial)
        return list(groups.values())


def cliques(basis: Sequence[int], factor: Collection[int], support: Collection[int]) -> list[list[int]]:
    """Term sparsity: link monomials whose product meets the support; cover the links by chordal cliques."""
    links: dict[int, set[int]] = {monomial: set() for monomial in basis}
    for a, b in combinations(basis, 2):
        if any(a + b + term in support for term in factor):
            links[a].add(b)
            links[b].add(a)
    found: list[set[int]] = []
    while links:
        monomial = min(links, key=lambda m: len(links[m]))
        neighbours = links.pop(monomial)
        if 3 * len(neighbours) > max(len(basis), 24):
            return [list(basis)]
        for other in neighbours:
            links[other] = (links[other] | neighbours) - {other, monomial}
        if not any(neighbours | {monomial} <= clique for clique in found):
            found.append(neighbours | {monomial})
    return [sorted(clique, key=monomials.graded) for clique in found]
