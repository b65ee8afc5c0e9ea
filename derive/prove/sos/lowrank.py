"""Solutions of a chosen rank, to nearly full precision, by Levenberg-Marquardt steps on factors Q = L L^T."""

import time
from collections.abc import Iterator

import numpy as np
from scipy import linalg

from derive.prove.sos.conic import Conic, fold
from derive.prove.sos.solver import Estimate

_MAX_WORK = 4e9
_RESTART_SIZE = 150


class Factors:
    """The equations of one estimate, as functions of the factors of its Gram matrices."""

    def __init__(self, estimate: Estimate, deadline: float) -> None:
        self.system, self.deadline = estimate.system, deadline
        self.problem = Conic.of(estimate.system)
        self.free_columns = self.problem.matrix[:, : self.problem.free_count].toarray()
        count = len(self.problem.known)
        pairs = zip(self.problem.block_rows(), self.problem.sizes, strict=True)
        self.stacks = [rows.reshape((count * size, size)).tocsr() if size else None for rows, size in pairs]

    def polish(self, estimate: Estimate, rank: int, steps: int) -> Estimate | None:
        """Keep the `rank` largest eigenvalues of all blocks together, and restore the equations."""
        spectra = [np.linalg.eigh(matrix) for matrix in estimate.matrices()]
        # The block that multiplies the goal stays, however small it is.
        priorities = [values.copy() for values, _ in spectra]
        for block in self.system.normalised:
            priorities[block][-1:] *= 1e9
        least = max(np.sort(np.concatenate(priorities))[-rank], 1e-300)
        factors = [
            vectors[:, priority >= least] * np.sqrt(values[priority >= least])
            for (values, vectors), priority in zip(spectra, priorities, strict=True)
        ]
        free = estimate.values[: self.problem.free_count]
        shape = (len(self.problem.known), len(free) + sum(factor.size for factor in factors))
        if min(shape) ** 2 * max(shape) > _MAX_WORK:
            return None
        scale = np.linalg.norm(estimate.values)
        error, damping, history = self._error(free, factors), 1.0, []
        for _ in range(steps):
            size = np.linalg.norm(error)
            history.append(size)
            stalled = len(history) > 8 and size > 0.98 * history[-8]
            if size < 1e-15 * scale or stalled or time.monotonic() > self.deadline:
                break
            try:
                change = _damped_step(self._jacobian(factors), error, damping * size + 1e-14 * scale)
            except np.linalg.LinAlgError:
                break
            head, *parts = np.split(change, np.cumsum([len(free), *(factor.size for factor in factors[:-1])]))
            moved = [factor - part.reshape(factor.shape) for factor, part in zip(factors, parts, strict=True)]
            trial = self._error(free - head, moved)
            if np.linalg.norm(trial) < size:
                free, factors, error, damping = free - head, moved, trial, damping / 3
            else:
                damping *= 6
        if np.linalg.norm(error) > 1e-11 * scale:
            return None
        return Estimate(self.system, fold(free, [factor @ factor.T for factor in factors]), 0.0)

    def sparse_solutions(self, estimate: Estimate, highest: int) -> Iterator[Estimate]:
        """Solutions of the lowest ranks. Such a solution tends to be isolated, and then rational."""
        starts = [estimate]
        if len(estimate.values) < _RESTART_SIZE:
            source = np.random.default_rng(0)
            starts += [self._stirred(estimate, source) for _ in range(4)]
        for rank in range(2, highest + 1):
            if time.monotonic() > self.deadline:
                return
            if found := next(filter(None, (self.polish(start, rank, 80) for start in starts)), None):
                while rank > 2 and (lower := self.polish(found, rank - 1, 80)):
                    found, rank = lower, rank - 1
                yield found
                return

    def _stirred(self, estimate: Estimate, source: np.random.Generator) -> Estimate:
        """Another start with the same range, since a factorisation can stall in a local minimum."""
        matrices = []
        for matrix in estimate.matrices():
            values, vectors = np.linalg.eigh(matrix)
            mixing = source.normal(size=matrix.shape) / max(len(matrix), 1) ** 0.5 if len(matrix) > 1 else 1
            factor = np.dot(vectors * np.sqrt(abs(values)), mixing)
            matrices.append(factor @ factor.T)
        return Estimate(self.system, fold(estimate.values[: self.problem.free_count], matrices), 0.0)

    def _error(self, free: np.ndarray, factors: list[np.ndarray]) -> np.ndarray:
        return (
            self.problem.matrix @ fold(free, [factor @ factor.T for factor in factors]) - self.problem.known
        )

    def _jacobian(self, factors: list[np.ndarray]) -> np.ndarray:
        count = len(self.problem.known)
        pairs = zip(self.stacks, factors, strict=True)
        return np.hstack([self.free_columns, *(2 * (s @ f).reshape(count, -1) for s, f in pairs if f.size)])


def _damped_step(jacobian: np.ndarray, error: np.ndarray, damping: float) -> np.ndarray:
    tall = jacobian.shape[0] > jacobian.shape[1]
    normal = jacobian.T @ jacobian if tall else jacobian @ jacobian.T
    normal[np.diag_indices(len(normal))] += damping
    factor = linalg.cho_factor(normal, overwrite_a=True, check_finite=False)
    return (
        linalg.cho_solve(factor, jacobian.T @ error) if tall else jacobian.T @ linalg.cho_solve(factor, error)
    )
