"""From an estimate inside the cone to an exact solution with small denominators."""

import time
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from flint import fmpq, fmpq_mat
from scipy import linalg

from derive.prove.sos import gram
from derive.prove.sos.monomials import Poly, Sparse
from derive.prove.sos.program import Form
from derive.prove.sos.solver import Estimate, evaluate
from derive.prove.sos.system import KNOWN, System, triangle

_LARGE = 20
_DENOMINATORS = (1, 2, 4, 12, 20, 100, *(10**digits for digits in (3, 4, 5, 6, 8, 10, 12, 14, 16)))


@dataclass(frozen=True)
class Solution:
    """Rational values that meet every identity exactly, and each Gram matrix as a sum of `w v v^T`."""

    system: System
    values: list[fmpq]
    parts: list[gram.Parts]

    def value(self, form: Form) -> Poly:
        return evaluate(self.system, self.values, form)


def rounded(estimate: Estimate, deadline: float) -> Solution | None:
    """Round most unknowns, as coarsely as keeps the matrices definite, and solve for the rest."""
    system = estimate.system
    repair = _Repair(system.rows)
    is_large = max(map(len, system.bases), default=0) > _LARGE and estimate.margin > 1e-9
    for by_factors in (True, False)[not is_large :]:
        for denominator in _DENOMINATORS:
            if time.monotonic() > deadline:
                return None
            is_coarse = denominator * estimate.margin < (10 if by_factors else 1e-2)
            if is_coarse and (by_factors or 100 < denominator < _DENOMINATORS[-1]):
                continue
            if solution := (_by_factors if by_factors else _by_entries)(estimate, denominator, repair):
                return solution
    return None


def _on_grid(numbers: np.ndarray, denominator: int) -> list[fmpq]:
    return [fmpq(round(number * denominator), denominator) for number in numbers.ravel().tolist()]


def _matrices(system: System, values: list[fmpq]) -> list[gram.Gram]:
    found = []
    for basis, offset in zip(system.bases, system.offsets, strict=False):
        matrix: gram.Gram = {index: {} for index in range(len(basis))}
        for label, (i, j) in enumerate(triangle(len(basis)), offset):
            if values[label]:
                matrix[i][j] = matrix[j][i] = values[label]
        found.append(matrix)
    return found


def _by_entries(estimate: Estimate, denominator: int, repair: _Repair) -> Solution | None:
    system, values = estimate.system, _on_grid(estimate.values, denominator)
    if not repair.apply(values):
        return None
    floats = Estimate(system, np.array([float(value) for value in values]), 0.0).matrices()
    if any(_least_eigenvalue(matrix) < -1e-11 for matrix in floats):
        return None
    parts = [gram.factorise(matrix) or [] for matrix in _matrices(system, values)]
    is_definite = list(map(len, parts)) == list(map(len, system.bases))
    return Solution(system, values, parts) if is_definite else None


def _by_factors(estimate: Estimate, denominator: int, repair: _Repair) -> Solution | None:
    """Round Cholesky factors, keeping back a multiple of the identity to absorb the errors.

    The exact factors of a large rounded matrix would have thousands of digits.
    """
    system, reserve = estimate.system, fmpq(round(estimate.margin * denominator / 2), denominator)
    known, values = [fmpq(0)] * system.free_count, _on_grid(estimate.values[: system.free_count], denominator)
    parts: list[gram.Parts] = []
    for matrix in estimate.matrices():
        size = len(matrix)
        try:
            lower = np.linalg.cholesky(matrix - float(reserve) * np.eye(size)) if size > 1 else 0 * matrix
        except np.linalg.LinAlgError:
            return None
        factor = fmpq_mat(size, size, _on_grid(lower, denominator))
        columns = ({i: v for i, v in enumerate(column) if v} for column in factor.transpose().tolist())
        parts.append([(fmpq(1), column) for column in columns if column])
        square = factor * factor.transpose()
        known += [square[i, j] for i, j in triangle(size)]
        extra = _on_grid(matrix, denominator)[0] if size == 1 else reserve
        values += [square[i, j] + extra * (i == j) for i, j in triangle(size)]
    if not repair.apply(values):
        return None
    remainders = _matrices(system, [value - part for value, part in zip(values, known, strict=True)])
    for own, remainder in zip(parts, remainders, strict=True):
        if (binomials := gram.binomial_parts(remainder)) is None:
            return None
        own += binomials
    return Solution(system, values, parts)


def _least_eigenvalue(matrix: np.ndarray) -> float:
    """Of the matrix scaled to a unit diagonal."""
    if not matrix.size:
        return 1.0
    if (diagonal := matrix.diagonal()).min() <= 0:
        return -1.0
    return float(np.linalg.eigvalsh(matrix / np.sqrt(np.outer(diagonal, diagonal)))[0])


class _Repair:
    """One unknown for each independent equation, chosen so that solving for it magnifies errors little."""

    def __init__(self, rows: list[Sparse]) -> None:
        occurs: dict[int, set[int]] = defaultdict(set)
        for position, row in enumerate(rows):
            for label in row:
                occurs[label].add(position)
        occurs.pop(KNOWN, None)
        # An unknown that occurs in one equation mends it alone; with monomial bases that is all of them.
        self.peeled: list[tuple[Sparse, int]] = []
        remaining = dict(enumerate(rows))
        while lone := [label for label, positions in occurs.items() if len(positions) == 1]:
            before = len(remaining)
            for position in sorted({min(occurs[label]) for label in lone}):
                row = remaining[position]
                sizes = {label: abs(value) for label, value in row.items() if label != KNOWN}
                label = max((k for k in sizes if len(occurs[k]) == 1), key=sizes.__getitem__)
                if 100 * sizes[label] >= max(sizes.values()):
                    self.peeled.append((remaining.pop(position), label))
                    for other in sizes:
                        occurs[other].discard(position)
            if len(remaining) == before:
                break
        self.core = list(remaining.values())
        self.independent, self.pivots = _square_part(self.core)
        self.matrix = fmpq_mat([[row.get(label, 0) for label in self.pivots] for row in self.independent])

    def apply(self, values: list[fmpq]) -> bool:
        if self.pivots:
            errors = fmpq_mat([[_error(row, values)] for row in self.independent])
            try:
                steps = self.matrix.solve(errors).entries()
            except ZeroDivisionError:
                return False
            for label, step in zip(self.pivots, steps, strict=True):
                values[label] -= step
        if any(_error(row, values) for row in self.core):
            return False
        for row, label in reversed(self.peeled):
            values[label] -= _error(row, values) / row[label]
        return True


def _error(row: Sparse, values: list[fmpq]) -> fmpq:
    return sum((value if label == KNOWN else value * values[label] for label, value in row.items()), fmpq(0))


def _square_part(rows: list[Sparse]) -> tuple[list[Sparse], list[int]]:
    """Rows and columns of a well-conditioned square submatrix of full rank."""
    labels = sorted({label for row in rows for label in row} - {KNOWN})
    if not labels:
        return [], []
    columns = {label: index for index, label in enumerate(labels)}
    dense = np.zeros((len(rows), len(labels)))
    for position, row in enumerate(rows):
        for label in row.keys() - {KNOWN}:
            dense[position, columns[label]] = float(row[label])
    dense /= np.maximum(abs(dense).max(axis=1, keepdims=True), 1e-300)
    upper, column_order = linalg.qr(dense, mode="r", pivoting=True)
    rank = int((abs(upper.diagonal()) > 1e-12).sum())
    _, row_order = linalg.qr(dense[:, column_order[:rank]].T, mode="r", pivoting=True)
    return [rows[position] for position in row_order[:rank]], [labels[index] for index in column_order[:rank]]
