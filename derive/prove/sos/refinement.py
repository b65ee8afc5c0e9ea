"""More digits for a nearly singular solution, by solving again in coordinates where it is the identity."""

import numpy as np
from scipy import linalg, sparse

from derive.prove.sos.conic import Conic, fold, unfold
from derive.prove.sos.solver import Estimate, solve_conic

_MAGNIFICATION = 1e7
_MAX_UNKNOWNS = 400


def refined(estimate: Estimate, deadline: float) -> Estimate | None:
    """None if the problem is too large for this, or turns out to have no solution."""
    if not 0 < len(estimate.values) <= _MAX_UNKNOWNS:
        return None
    problem = Conic.of(estimate.system)
    spectra = [np.linalg.eigh(matrix) for matrix in estimate.matrices()]
    floor = max(values.max(initial=1.0) for values, _ in spectra) / _MAGNIFICATION
    frames = [vectors * np.sqrt(np.maximum(values, floor)) for values, vectors in spectra]
    change = linalg.block_diag(np.eye(problem.free_count), *(_congruence(f) for f in frames if f.size))
    left, singular, right = np.linalg.svd(problem.matrix.toarray(), full_matrices=False)
    rank = int((singular > 1e-11 * singular[0]).sum())
    rows, triangular = np.linalg.qr((right[:rank] @ change).T)
    known = np.linalg.lstsq(triangular.T, left.T[:rank] @ problem.known / singular[:rank], rcond=1e-15)[0]
    magnified = Conic(sparse.csr_array(rows.T), known, problem.free_count, problem.sizes)
    found = solve_conic(magnified, False, deadline)
    if found is None or found[1] < -1e-6:
        return None
    return Estimate(estimate.system, change @ found[0], found[1] * floor, 1e-8 * floor)


def _congruence(frame: np.ndarray) -> np.ndarray:
    """The map from X to `frame @ X @ frame.T`, on triangles."""
    size = len(frame)
    units = np.eye(size * (size + 1) // 2)
    return np.column_stack([fold(np.zeros(0), [frame @ unfold(unit, size) @ frame.T]) for unit in units])
