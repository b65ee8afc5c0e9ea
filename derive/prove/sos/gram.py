"""Exact Gram matrices: from a matrix to weighted squares, and from squares to a matrix."""

from collections.abc import Iterable, Mapping

from flint import fmpq

from derive.prove.sos import monomials
from derive.prove.sos.certificate import Combination, Fact, Square, Term, product
from derive.prove.sos.monomials import Ring, Sparse, add_multiple

Parts = list[tuple[fmpq, Sparse]]
Gram = dict[int, Sparse]
"""A symmetric matrix by rows, with zeros left out."""


def factorise(matrix: Gram) -> Parts | None:
    """Weights and vectors with `matrix = sum(w v v^T)`, or None if it is not positive semidefinite."""
    rows = {key: dict(row) for key, row in matrix.items() if row}
    parts = []
    while rows:
        if any(row.get(key, 0) <= 0 for key, row in rows.items()):
            return None
        # Label 0 is the constant monomial. Taken last, it leaves a bare positive number.
        key = min(rows, key=lambda k: (k == 0, len(rows[k]), rows[k][k].height_bits(), k))
        pivot = rows.pop(key)
        vector = {other: value / pivot[key] for other, value in pivot.items()}
        for other, value in pivot.items():
            if other != key:
                add_multiple(rows[other], -value, vector)
                if not rows[other]:
                    del rows[other]
        parts.append((pivot[key], vector))
    return parts


def binomial_parts(matrix: Gram) -> Parts | None:
    """As `factorise`, for a diagonally dominant matrix. The numbers do not grow."""
    parts, one = [], fmpq(1)
    for key, row in matrix.items():
        spare = row.get(key, fmpq(0)) - sum(abs(value) for other, value in row.items() if other != key)
        if spare <= 0:
            return None
        parts.append((spare, {key: one}))
        parts += [(abs(v), {key: one, other: v / abs(v)}) for other, v in row.items() if other > key]
    return parts


def squares_of(matrix: Gram, ring: Ring) -> tuple[Square, ...] | None:
    """The form of a matrix whose labels are monomials, as weighted squares."""
    parts = factorise(matrix)
    return None if parts is None else written(parts, ring, None)


def written(parts: Parts, ring: Ring, basis: Mapping[int, Sparse] | None) -> tuple[Square, ...]:
    """Without a basis, the labels of the vectors are monomials."""
    squares = []
    for weight, vector in parts:
        base = vector
        if basis is not None:
            base = {}
            for label, value in vector.items():
                add_multiple(base, value, basis[label])
        scale = monomials.content(base.values())
        polynomial = monomials.unpack(base, ring) / scale
        squares.append(
            (weight * scale**2, polynomial if polynomial.leading_coefficient() > 0 else -polynomial)
        )
    return tuple(squares)


def matrix_of(squares: Iterable[Square]) -> Gram:
    matrix: Gram = {}
    for weight, base in squares:
        vector = monomials.pack(base)
        for monomial, value in vector.items():
            add_multiple(matrix.setdefault(monomial, {}), weight * value, vector)
    return matrix


def evident_identity(target: Fact) -> Combination | None:
    """Write minus the target as squares when its own terms dictate the Gram matrix, as for any quadratic."""
    ring = target.ring
    parity = monomials.odd_bits(ring.nvars())
    matrix: Gram = {
        m >> 1: {m >> 1: -value} for m, value in target.terms.items() if not m & parity and value < 0
    }
    for monomial, value in target.terms.items():
        if monomial & parity or value > 0:
            left = next((root for root in matrix if monomial - root in matrix), None)
            if left is None:
                return None
            matrix[left][monomial - left] = matrix[monomial - left][left] = -value / 2
    squares = squares_of(matrix, ring)
    return Combination((product(ring, target), Term(squares))) if squares else None
