"""Weights for V from its signs at sample points, by linear programming, for any dynamics."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import solve_continuous_lyapunov, solve_discrete_lyapunov
from scipy.optimize import linprog

from derive.prove.budget import Budget
from derive.prove.stability.cloud import Cloud
from derive.prove.stability.rounding import Family
from derive.prove.stability.system import System

_BATCH = 150
_ROUNDS = 12


def linearised(system: System, jacobian: np.ndarray) -> np.ndarray | None:
    """The weights of the quadratic monomials in the V whose linearised rate is -|x|², if that is stable."""
    unit = np.eye(len(jacobian))
    if not np.isfinite(jacobian).all() or growth(system, jacobian) > -1e-8:
        return None
    if system.is_flow:
        matrix = solve_continuous_lyapunov(jacobian.T, -unit)
    else:
        matrix = solve_discrete_lyapunov((jacobian + unit).T, unit)
    return (matrix * (2 - unit))[np.triu_indices(len(unit))]


def growth(system: System, jacobian: np.ndarray) -> float:
    roots = np.linalg.eigvals(jacobian)
    return float(roots.real.max() if system.is_flow else abs(roots + 1).max() - 1)


def fitted(family: Family, cloud: Cloud, budget: Budget, sign: int = -1) -> Iterator[np.ndarray]:
    """Weights that make V positive and its rate of this sign: strictly and with room to spare if possible.

    Few and small terms in V and in its rate are preferred, since they make the proof short.
    """
    system, rate_of, count = family.system, family.matrix, len(family.terms)
    values = np.stack([cloud.value(term) for term in family.terms], axis=1)
    parts = np.array([cloud.monomial(m) for m in family.monomials]).reshape(-1, cloud.count).T
    parts = parts / cloud.value(family.denominator.expr)[:, None]
    radius = sum(cloud.value(u) ** 2 for u in system.offsets)
    is_finite = np.isfinite(values).all(axis=1) & np.isfinite(parts).all(axis=1)
    if not is_finite.any():
        return
    values, parts, radius = values[is_finite], parts[is_finite], np.asarray(radius)[is_finite]
    near = np.minimum(1, radius / min(1, radius.max())) ** 3 * min(1, radius.max())
    is_definite = (parts >= 0).all(axis=0) | (parts <= 0).all(axis=0)
    # Unknowns: the positive and negative parts of the weights, and the sizes of the rate's coefficients.
    costs = np.concatenate([np.tile(1 + np.arange(count) / count, 2), np.where(is_definite, 0.01, 10)])
    unit = np.eye(len(rate_of))
    sizes = np.block([[rate_of, -rate_of, -unit], [-rate_of, rate_of, -unit]])
    rates = -sign * parts @ rate_of

    def solve(room: float, strict: bool) -> np.ndarray | None:
        slack = room * abs(values)
        rows = np.block([[slack - values, slack + values, 0 * parts], [rates, -rates, room * abs(parts)]])
        limits = -np.concatenate([near * np.log(2 + radius), strict * 0.1 * near / (1 + radius) ** 2])
        scale = np.maximum(abs(rows).max(axis=1), 1e-300)
        rows, limits = rows / scale[:, None], limits / scale
        active = np.arange(len(rows)) % len(values) < _BATCH
        for _ in range(_ROUNDS):
            budget.check()
            bounds = np.concatenate([limits[active], np.zeros(len(sizes))])
            result = linprog(
                costs, np.vstack([rows[active], sizes]), bounds, options={"time_limit": max(budget.left, 0)}
            )
            if result.status:
                return None
            excess = np.where(
                active, 0, (rows @ result.x - limits) / (abs(rows) @ result.x - limits + 1e-300)
            )
            if excess.max() < 1e-7:
                break
            active[np.argsort(-excess)[: min(_BATCH // 3, (excess >= 1e-7).sum())]] = True
        return result.x[:count] - result.x[count : 2 * count]

    if (loosest := solve(0, False)) is None:
        return

    def length(weights: np.ndarray) -> int:
        return int((abs(weights) > 1e-8 * abs(weights).max()).sum())

    for room, strict in ((0.1, True), (0.005, True), (0.02, False), (0, True)):
        if (weights := solve(room, strict)) is not None:
            if 2 * length(loosest) <= length(weights):
                yield loosest
            yield weights
            if strict and room:
                return
    yield loosest
