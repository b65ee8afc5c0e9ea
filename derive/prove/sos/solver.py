"""Floating-point solutions of a program, from Clarabel."""

import math
import time
from dataclasses import dataclass

import clarabel
import numpy as np
from flint import fmpq
from scipy import sparse

from derive.prove.sos import monomials
from derive.prove.sos.monomials import Poly, Sparse
from derive.prove.sos.program import Form, Program
from derive.prove.sos.system import KNOWN, System, assemble, triangle

_USABLE = ("Solved", "AlmostSolved", "InsufficientProgress", "NumericalError", "MaxIterations")


@dataclass(frozen=True)
class Estimate:
    """Approximate values of the unknowns. `margin` is the least eigenvalue of the Gram matrices."""

    system: System
    values: np.ndarray
    margin: float

    def matrices(self) -> list[np.ndarray]:
        found = []
        for basis, offset in zip(self.system.bases, self.system.offsets, strict=False):
            matrix = np.zeros((len(basis), len(basis)))
            lower = np.tril_indices(len(basis))
            matrix[lower] = matrix.T[lower] = self.values[offset : offset + len(lower[0])]
            found.append(matrix)
        return found

    def value(self, form: Form, denominator: int = 10**6) -> Poly:
        """The form at this estimate, each unknown rounded to a multiple of `1 / denominator`."""
        rounded = [fmpq(round(value * denominator), denominator) for value in self.values.tolist()]
        return evaluate(self.system, rounded, form)


def evaluate(system: System, values: list[fmpq], form: Form) -> Poly:
    total, offsets = form.known, system.offsets
    for unknown, part in form.parts.items():
        if not unknown.is_squares:
            total = total + values[unknown.index] * part
            continue
        basis = system.bases[unknown.index]
        terms: Sparse = {}
        for label, (i, j) in enumerate(triangle(len(basis)), offsets[unknown.index]):
            monomials.add_multiple(
                terms, values[label] * (1 + (i != j)), monomials.multiply(basis[i], basis[j])
            )
        total = total + monomials.unpack(terms, part.context()) * part
    return total


def solve(program: Program, deadline: float, maximise: Form | None = None) -> Estimate | None:
    """Maximise a linear function of the free numbers, or else the margin. None if there is no solution."""
    objective = None
    if maximise is not None:
        if any(unknown.is_squares or not part.is_constant() for unknown, part in maximise.parts.items()):
            raise ValueError("the objective must be a combination of free numbers with constant coefficients")
        objective = {u.index: float(part.leading_coefficient()) for u, part in maximise.parts.items() if part}
    estimate = solve_system(assemble(program, program.bases), deadline, objective)
    return estimate if estimate and estimate.margin > -1e-6 else None


def equations(system: System) -> tuple[sparse.csr_array, np.ndarray]:
    """`A` and `b` of `A x = b`, each row scaled to a largest entry of 1."""
    positions, labels, entries = [], [], []
    known = np.zeros(len(system.rows))
    for position, row in enumerate(system.rows):
        largest = max((abs(value) for label, value in row.items() if label != KNOWN), default=1)
        for label, value in row.items():
            if label == KNOWN:
                known[position] = -float(value / largest)
            else:
                positions.append(position)
                labels.append(label)
                entries.append(float(value / largest))
    shape = (len(system.rows), system.offsets[-1])
    return sparse.csr_array((entries, (positions, labels)), shape=shape), known


def solve_system(
    system: System, deadline: float, objective: dict[int, float] | None = None
) -> Estimate | None:
    """Without an objective, the margin is maximised: the problem then has an interior even when it is tight."""
    if time.monotonic() > deadline:
        return None
    matrix, known = equations(system)
    count, free = matrix.shape[1], system.free_count
    diagonal = np.array(
        [False] * free + [i == j for basis in system.bases for i, j in triangle(len(basis))], bool
    )
    if system.normalised:
        offsets, trace = system.offsets, np.zeros(count)
        for block in system.normalised:
            trace[offsets[block] : offsets[block + 1]] = diagonal[offsets[block] : offsets[block + 1]]
        if not trace.any():
            return None
        matrix, known = sparse.vstack([matrix, trace[None, :]]), np.append(known, trace.sum())
    # The unknown matrices are X = Q - margin * I, and the margin is one more unknown, the last.
    shift = matrix @ diagonal.astype(float) * (objective is None)
    cone = sparse.diags_array(np.where(diagonal, -1, -math.sqrt(2)), format="csr")[free:] if count else None
    constraints = sparse.block_array(
        [[matrix, shift[:, None]], [None, np.ones((1, 1))], [cone, None]], format="csc"
    )
    cones = [clarabel.ZeroConeT(len(known)), clarabel.NonnegativeConeT(1)]
    for size in filter(None, map(len, system.bases)):
        cones.append(clarabel.PSDTriangleConeT(size) if size > 1 else clarabel.NonnegativeConeT(1))
    costs = np.zeros(count + 1)
    for label, gain in ({count: 1.0} | (objective or {})).items():
        costs[label] = -gain
    bounds = np.concatenate([known, [1.0], np.zeros(count - free)])
    quadratic = sparse.csc_array((count + 1, count + 1))
    result = clarabel.DefaultSolver(quadratic, costs, constraints, bounds, cones, _settings(deadline)).solve()
    values = np.array(result.x)
    if str(result.status) not in _USABLE or not np.isfinite(values).all() or result.r_prim > 1e-4:
        return None
    margin = float(values[-1]) if objective is None else 0.0
    return Estimate(system, values[:-1] + margin * diagonal, margin)


def _settings(deadline: float) -> clarabel.DefaultSettings:
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.max_threads = 1
    settings.max_iter = 60
    settings.time_limit = max(deadline - time.monotonic(), 0.0)
    settings.chordal_decomposition_enable = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-11
    return settings
