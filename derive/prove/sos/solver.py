"""Floating-point solutions of a program, from Clarabel unless its Gram matrices are large."""

import math
import time
from dataclasses import dataclass
from itertools import pairwise

import clarabel
import numpy as np
from flint import fmpq
from scipy import sparse

from derive.prove.sos import monomials, schur
from derive.prove.sos.conic import Conic, unfold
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
    noise: float = 1e-10  # a smaller margin may be an error

    def matrices(self) -> list[np.ndarray]:
        spans = zip(self.system.bases, pairwise(self.system.offsets), strict=True)
        return [unfold(self.values[start:end], len(basis)) for basis, (start, end) in spans]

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


def solve_system(
    system: System, deadline: float, objective: dict[int, float] | None = None
) -> Estimate | None:
    if time.monotonic() > deadline or (
        system.normalised and not any(system.bases[b] for b in system.normalised)
    ):
        return None
    if any(row.keys() == {KNOWN} for row in system.rows):
        return None
    found = solve_conic(Conic.of(system), system.prefers_schur, deadline, objective)
    return Estimate(system, *found) if found else None


def solve_conic(
    plain: Conic, by_schur: bool, deadline: float, objective: dict[int, float] | None = None
) -> tuple[np.ndarray, float] | None:
    """Values and their margin. Without an objective that is maximised, so a tight problem has an interior."""
    diagonal = plain.diagonal
    # The unknown matrices are Q - margin * I. The last unknown is 1 - margin, which is nonnegative.
    shift = plain.matrix @ diagonal.astype(float) * (objective is None)
    matrix = sparse.hstack([plain.matrix, -shift[:, None]], format="csr")
    problem = Conic(matrix, plain.known - shift, plain.free_count, [*plain.sizes, 1])
    costs = np.zeros(matrix.shape[1])
    costs[-1] = 1
    for label, gain in (objective or {}).items():
        costs[label] = -gain
    if by_schur:
        values = schur.minimise(problem, costs, 0.99 if objective is None else -math.inf, deadline)
    else:
        values = _clarabel(problem, costs, deadline)
    if values is None:
        return None
    margin = 1 - float(values[-1]) if objective is None else 0.0
    return values[:-1] + margin * diagonal, margin


def _clarabel(problem: Conic, costs: np.ndarray, deadline: float) -> np.ndarray | None:
    count, free = len(costs), problem.free_count
    cone = sparse.diags_array(np.where(problem.diagonal, -1, -math.sqrt(2)), format="csr")[free:]
    cones = [clarabel.ZeroConeT(len(problem.known))]
    for size in filter(None, problem.sizes):
        cones.append(clarabel.PSDTriangleConeT(size) if size > 1 else clarabel.NonnegativeConeT(1))
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.max_threads = 1
    settings.max_iter = 60
    settings.time_limit = max(deadline - time.monotonic(), 0.0)
    settings.chordal_decomposition_enable = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-11
    constraints = sparse.vstack([problem.matrix, cone]).tocsc()
    bounds = np.append(problem.known, np.zeros(count - free))
    solver = clarabel.DefaultSolver(
        sparse.csc_array((count, count)), costs, constraints, bounds, cones, settings
    )
    result = solver.solve()
    values = np.array(result.x)
    return (
        values
        if str(result.status) in _USABLE and np.isfinite(values).all() and result.r_prim < 1e-4
        else None
    )
