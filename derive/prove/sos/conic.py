"""A system in floating point, as the numerical methods take it."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from derive.prove.sos.system import KNOWN, System, triangle


@dataclass(frozen=True)
class Conic:
    """`matrix @ x == known`, where x holds free numbers and then upper triangles of semidefinite matrices."""

    matrix: sparse.csr_array
    known: np.ndarray
    free_count: int
    sizes: list[int]

    @classmethod
    def of(cls, system: System) -> Conic:
        """Each row is scaled to a largest entry of 1, and a last one fixes the trace if that is asked."""
        positions, labels, entries = [], [], []
        known = np.zeros(len(system.rows) + bool(system.normalised))
        for position, row in enumerate(system.rows):
            largest = max((abs(value) for label, value in row.items() if label != KNOWN), default=1)
            for label, value in row.items():
                if label == KNOWN:
                    known[position] = -float(value / largest)
                else:
                    positions.append(position)
                    labels.append(label)
                    entries.append(float(value / largest))
        offsets, sizes = system.offsets, [len(basis) for basis in system.bases]
        for block in system.normalised:
            for index in range(sizes[block]):
                positions.append(len(system.rows))
                labels.append(offsets[block] + index * (index + 3) // 2)
                entries.append(1.0)
                known[-1] += 1
        matrix = sparse.csr_array((entries, (positions, labels)), shape=(len(known), offsets[-1]))
        return cls(matrix, known, system.free_count, sizes)

    @property
    def diagonal(self) -> np.ndarray:
        """Which unknowns lie on the diagonal of a matrix."""
        inside = [i == j for size in self.sizes for i, j in triangle(size)]
        return np.array([False] * self.free_count + inside, bool)

    def block_rows(self) -> list[sparse.csr_array]:
        """For each block, the symmetric matrix that each equation pairs it with, flattened to a row."""
        found, offset, columns = [], self.free_count, self.matrix.tocsc()
        for size in self.sizes:
            count = size * (size + 1) // 2
            labels = unfold(np.arange(offset, offset + count), size).ravel()
            halves = (0.5 + 0.5 * np.eye(size)).ravel()
            found.append(sparse.csr_array(columns[:, labels] * halves))
            offset += count
        return found


@cache
def _lower(size: int) -> tuple[np.ndarray, np.ndarray]:
    return np.tril_indices(size)


def unfold(entries: np.ndarray, size: int) -> np.ndarray:
    matrix = np.zeros((size, size), entries.dtype)
    lower = _lower(size)
    matrix[lower] = matrix.T[lower] = entries
    return matrix


def fold(free: np.ndarray, matrices: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([free, *(matrix[_lower(len(matrix))] for matrix in matrices)])
