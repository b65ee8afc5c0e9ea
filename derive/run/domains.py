"""Arrays of floats and their symbols' domains: checking given values, and drawing others."""

import math
import operator
from typing import Any
from zlib import crc32

import numpy as np

from derive.model.model import Symbol

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "!=": operator.ne}
SLACK = 1e-9  # a matrix that was computed, as by an earlier run, is symmetric only up to rounding


def rows_outside(symbol: Symbol, rows: Any, positions: int | None) -> Any:
    """Which of these values break the domain. An index counts from 0, and has `positions` to choose from."""
    domain = symbol.domain
    fits = np.ones(rows.shape, bool)
    for op, bound in domain.bounds:
        fits &= COMPARISONS[op](rows, float(bound))
    if domain.values:
        fits &= np.isin(rows, [float(value) for value in domain.values])
    if domain.integer or domain.index is not None:
        fits &= rows == np.floor(rows)
    if domain.index is not None:
        fits &= (rows >= 0) & (rows < (positions or np.inf))
    if domain.zero_diagonal:
        fits &= (rows == 0) | ~np.eye(rows.shape[-1], dtype=bool)
    if domain.symmetric:
        slack = SLACK * np.abs(rows).max(axis=(1, 2), keepdims=True)
        fits &= np.abs(rows - rows.swapaxes(1, 2)) <= slack
        if domain.semidefinite:
            least = np.linalg.eigvalsh(rows)[:, :1, None]
            fits &= least > 0 if domain.definite else least >= -slack
    return np.flatnonzero(~fits.reshape(len(rows), -1).all(axis=1))


def drawn(symbol: Symbol, shape: tuple[int, ...], seed: int, law: tuple[str, float, float] | None) -> Any:
    """By default from [-1, 1], or as near to that as the domain allows.

    Each symbol has a stream of its own, so that giving one a value changes none of the others.
    """
    generator, domain = np.random.default_rng([seed, crc32(symbol.name.encode())]), symbol.domain
    if law:
        array = getattr(generator, law[0])(law[1], law[2], shape)
    elif domain.values:
        array = generator.choice([float(value) for value in domain.values], shape)
    else:
        lower = [float(bound) for op, bound in domain.bounds if op[0] == ">"]
        upper = [float(bound) for op, bound in domain.bounds if op[0] == "<"]
        low = max([*lower, min([1, *upper]) - 2])
        array = generator.uniform(low, min([*upper, max(1, low + 1)]), shape)
        if domain.integer:
            near = range(math.floor(low) - 1, math.ceil(low) + 3)
            inside = [n for n in near if all(COMPARISONS[op](n, bound) for op, bound in domain.bounds)]
            array = generator.choice(sorted(inside, key=abs)[:3], shape)
    if domain.semidefinite:
        array = array @ array.T / shape[0] + np.eye(shape[0]) * domain.definite
    if domain.symmetric:
        array = np.triu(array) + np.triu(array, 1).T
    return np.asarray(array * (1 - np.eye(shape[0])) if domain.zero_diagonal else array, float)
