"""An interior-point method for large Gram matrices, through the Schur complement.

Clarabel factorises a matrix with a row for each Gram entry, 4,186 of them for a quartic in 12 variables, and
takes seconds for a step. The matrix here has a row for each equation. The direction is that of Helmberg,
Kojima and Monteiro, with Mehrotra's corrector.
"""

import time
from itertools import pairwise

import numpy as np
from scipy import linalg, sparse

from derive.prove.sos.conic import Conic, fold, unfold

_MAX_STEPS = 50


class _Block:
    """One semidefinite unknown X, its dual Z, and the equations that it takes part in."""

    def __init__(self, rows: sparse.csr_array, cost: np.ndarray, start: float) -> None:
        self.size = len(cost)
        self.active = np.flatnonzero(np.diff(rows.indptr))
        self.rows, self.own = rows, rows[self.active]
        self.columns = rows.T.tocsr()
        self.cost = cost
        self.x, self.z = start * np.eye(self.size), np.eye(self.size)

    def adjoint(self, y: np.ndarray) -> np.ndarray:
        return (self.columns @ y).reshape(self.size, self.size)

    def prepare(self, y: np.ndarray, schur: np.ndarray) -> None:
        self.inverse = np.linalg.inv(self.z)
        self.residual = self.cost - self.adjoint(y) - self.z
        left, right = np.divmod(self.own.indices, self.size)
        part = np.empty((len(self.active), len(self.active)))
        for position, (start, end) in enumerate(pairwise(self.own.indptr.tolist())):
            scaled = self.x[left[start:end]].T * self.own.data[start:end]
            part[position] = self.own @ (scaled @ self.inverse[right[start:end]]).ravel()
        schur[np.ix_(self.active, self.active)] += part

    def direction(self, aim: np.ndarray, dy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        dz = self.residual - self.adjoint(dy)
        dx = (aim - self.x @ dz) @ self.inverse - self.x
        return (dx + dx.T) / 2, dz


def _step_length(matrices: list[np.ndarray], directions: list[np.ndarray]) -> float:
    pairs = zip(directions, matrices, strict=True)
    least = min(linalg.eigh(d, m, eigvals_only=True, check_finite=False)[0] for d, m in pairs)
    return min(1.0, 0.95 / max(-least, 1e-9))


class _Iterate:
    def __init__(self, problem: Conic, costs: np.ndarray) -> None:
        self.known, self.free_costs = problem.known, costs[: problem.free_count]
        self.free_columns = problem.matrix[:, : problem.free_count].toarray()
        self.free, self.y = np.zeros(problem.free_count), np.zeros(len(problem.known))
        start, offset = 10 * max(1.0, float(abs(problem.known).max())), problem.free_count
        self.blocks = []
        for size, rows in zip(problem.sizes, problem.block_rows(), strict=True):
            count = size * (size + 1) // 2
            if size:
                self.blocks.append(_Block(rows, unfold(costs[offset : offset + count], size), start))
            offset += count

    def gap(self) -> float:
        return sum(np.vdot(b.x, b.z) for b in self.blocks) / sum(b.size for b in self.blocks)

    def shortfall(self, changes: list[np.ndarray], change: np.ndarray) -> np.ndarray:
        reached = sum(b.rows @ (b.x + dx).ravel() for b, dx in zip(self.blocks, changes, strict=True))
        return self.known - reached - self.free_columns @ (self.free + change)

    def infeasibility(self) -> float:
        return float(abs(self.shortfall([0 * b.x for b in self.blocks], 0 * self.free)).max())

    def step(self) -> None:
        count = len(self.y)
        schur = np.zeros((count + len(self.free),) * 2)
        for block in self.blocks:
            block.prepare(self.y, schur)
        schur[:count, count:], schur[count:, :count] = self.free_columns, self.free_columns.T
        # Equations and free numbers may be linearly dependent.
        schur[np.diag_indices(len(schur))] *= 1 + 1e-14
        schur[np.diag_indices(len(schur))] += np.where(np.arange(len(schur)) < count, 1e-13, -1e-13)
        factors = linalg.lu_factor(schur.T, overwrite_a=True, check_finite=False)
        aims = [0 * block.x for block in self.blocks]
        for corrected in (False, True):
            dy, du = 0 * self.y, 0 * self.free
            for _ in range(3):
                dxs = [block.direction(aim, dy)[0] for block, aim in zip(self.blocks, aims, strict=True)]
                dual = self.free_costs - self.free_columns.T @ (self.y + dy)
                change = linalg.lu_solve(
                    factors, np.append(self.shortfall(dxs, du), dual), check_finite=False
                )
                dy, du = dy + change[:count], du + change[count:]
            moves = [(block, *block.direction(aim, dy)) for block, aim in zip(self.blocks, aims, strict=True)]
            primal = _step_length([b.x for b in self.blocks], [dx for _, dx, _ in moves])
            length = _step_length([b.z for b in self.blocks], [dz for _, _, dz in moves])
            if not corrected:
                centre = self.gap() * max((1 - min(primal, length)) ** 2, 0.01)
                aims = [centre * np.eye(b.size) - dx @ dz for b, dx, dz in moves]
        for block, dx, dz in moves:
            block.x, block.z = block.x + primal * dx, block.z + length * dz
        self.free, self.y = self.free + primal * du, self.y + length * dy


def minimise(problem: Conic, costs: np.ndarray, enough: float, deadline: float) -> np.ndarray | None:
    """The best iterate, or the first feasible one that costs less than `enough`. Costs are diagonal."""
    iterate = _Iterate(problem, costs)
    scale = max(1.0, float(abs(problem.known).max()))
    best, least, stalls = None, np.inf, 0
    for _ in range(_MAX_STEPS):
        if time.monotonic() > deadline or least < 1e-11 or stalls > 2:
            break
        try:
            iterate.step()
        except np.linalg.LinAlgError, ValueError:
            break
        values = fold(iterate.free, [block.x for block in iterate.blocks])
        infeasibility = iterate.infeasibility() / scale
        error = max(infeasibility, iterate.gap())
        if infeasibility < 1e-9 and costs @ values < enough:
            return values
        stalls = stalls + 1 if error > 0.7 * least and least < 1e-5 else 0
        if error < least:
            best, least = values, error
    return best if least < 1e-4 else None
