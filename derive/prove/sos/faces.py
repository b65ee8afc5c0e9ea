"""Facial reduction: when every solution is singular, find the rational subspace that holds them.

A tight inequality has no positive definite Gram matrix, so rounding alone would leave the cone. The range
of an exact solution is spanned by integer vectors orthogonal to the numerical kernel, and lattice reduction
finds them. Irrational zeros need no special care: such vectors miss their conjugates too.
"""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from flint import fmpq, fmpz_mat

from derive.prove.sos import monomials
from derive.prove.sos.lowrank import Factors
from derive.prove.sos.monomials import Sparse, add_multiple
from derive.prove.sos.solver import Estimate


def smaller_bases(estimate: Estimate, deadline: float) -> Iterator[list[list[Sparse]]]:
    """Guesses at bases for the face, the most likely first."""
    seen = []
    for guess, rank, weights in _guesses(estimate, deadline):
        spectra = [np.linalg.eigh(matrix) for matrix in guess.matrices()]
        least = np.sort(np.append(_eigenvalues(guess), np.inf))[-rank - 1]
        for weight in weights:
            vectors = [
                _range(directions[:, values < 0.9 * least], basis, weight)
                for (values, directions), basis in zip(spectra, estimate.system.bases, strict=True)
            ]
            if vectors not in seen and sum(map(len, vectors)) < sum(map(len, estimate.system.bases)):
                seen.append(vectors)
                yield [
                    [_combine(vector, basis) for vector in block]
                    for block, basis in zip(vectors, estimate.system.bases, strict=True)
                ]


def _guesses(estimate: Estimate, deadline: float) -> Iterator[tuple[Estimate, int, list[float]]]:
    """An estimate, its supposed rank, and guesses at the reciprocal of the error in its kernel."""
    gaps = _gaps(_eigenvalues(estimate), abs(estimate.margin))
    for rank, ratio in gaps[:1]:
        yield estimate, rank, [max(ratio**-0.5, 30.0)]
    factors = Factors(estimate, deadline)
    sizes = [len(basis) for basis in estimate.system.bases]
    is_plain = sum(map(bool, sizes)) <= 5 and all(sizes[b] <= 1 for b in estimate.system.normalised)
    if gaps and is_plain:
        for sparse in factors.sparse_solutions(estimate, min(max(rank for rank, _ in gaps), 14)):
            values = _eigenvalues(sparse)
            yield sparse, int((values > 1e-9 * values.max()).sum()), [1e6, 1e11]
    for rank, ratio in gaps:
        if rank and (polished := factors.polish(estimate, rank, 30)):
            yield polished, rank, [1e6, 1e11]
        yield estimate, rank, [max(ratio**power, 30.0) for power in (-0.5, -0.75, -0.3)]


def _eigenvalues(estimate: Estimate) -> np.ndarray:
    return np.concatenate([np.linalg.eigvalsh(matrix) for matrix in estimate.matrices()])


def _gaps(eigenvalues: np.ndarray, noise: float) -> list[tuple[int, float]]:
    """The likely ranks, each with the ratio of the eigenvalues on either side of it."""
    top = max(float(eigenvalues.max()), 1.0)
    ordered = np.append(np.sort(np.maximum(eigenvalues, max(noise, 1e-13 * top))), top)
    ratios = ordered[:-1] / ordered[1:]
    return [
        (len(ratios) - 1 - int(index), float(ratios[index]))
        for index in np.argsort(ratios, kind="stable")[:2]
        if ratios[index] < 0.02 and ordered[index] < 1e-4 * top
    ]


def _range(kernel: np.ndarray, basis: list[Sparse], weight: float) -> list[list[int]]:
    if kernel.shape[1] == 1 and (values := _values_at_zero(kernel[:, 0], basis)):
        unit = monomials.content(values)
        lattice = [
            [int(i == j) for j in range(len(basis))] + [int((v / unit).p) << 40] for i, v in enumerate(values)
        ]
        return _tidy(
            [[int(entry) for entry in row[:-1]] for row in fmpz_mat(lattice).lll().tolist() if not row[-1]]
        )
    return _integer_range(kernel, weight)


def _values_at_zero(direction: np.ndarray, basis: list[Sparse]) -> list[fmpq] | None:
    """The values of a monomial basis at a rational point, if that is the direction.

    One condition on many entries has short accidental solutions, which lattice reduction would prefer.
    """
    if any(list(member.values()) != [1] for member in basis):
        return None
    entries = {min(member): entry for member, entry in zip(basis, direction.tolist(), strict=True)}
    units = {index: monomials.variable(index) for index in monomials.variables(entries)}
    if not entries.keys() >= {0, *units.values()} or abs(entries[0]) < 1e-9:
        return None
    point = {}
    for index, unit in units.items():
        ratio = Fraction(entries[unit] / entries[0])
        guesses = (ratio.limit_denominator(limit) for limit in (10, 100, 1000))
        guess = next((g for g in guesses if abs(g - ratio) * g.denominator**2 < 1e-3), None)
        if guess is None:
            return None
        point[index] = fmpq(guess.numerator, guess.denominator)
    values = [math.prod((point[i] ** k for i, k in monomials.powers(m)), start=fmpq(1)) for m in entries]
    errors = np.array([float(value) for value in values]) * entries[0] - direction
    return values if abs(errors).max() < 1e-3 else None


def _tidy(vectors: list[list[int]]) -> list[list[int]]:
    return sorted((max(vector, [-entry for entry in vector]) for vector in vectors), reverse=True)


def _integer_range(kernel: np.ndarray, weight: float) -> list[list[int]]:
    """Short integer vectors that are orthogonal to the kernel, up to an error of about `1 / weight`."""
    size, nullity = kernel.shape
    if nullity in (0, size):
        return np.eye(size, dtype=int)[: size - nullity].tolist()
    unit = 256
    lattice = np.hstack([unit * np.eye(size), np.rint(unit * weight * kernel)]).astype(np.int64)
    reduced = np.array(fmpz_mat(lattice.tolist()).lll().tolist(), dtype=np.int64)
    # True relations are much shorter than the accidental ones that fill up the lattice.
    lengths = np.log(abs(np.linalg.qr(reduced.T.astype(float)).R.diagonal()) / unit + 1e-300)
    rank = size - nullity
    jumps = [lengths[count:].min() - lengths[:count].max(initial=0.0) for count in range(rank + 1)]
    count = rank if jumps[rank] > 1.0 else int(np.argmax(jumps))
    return _tidy((reduced[:count, :size] // unit).tolist())


def _combine(vector: list[int], basis: list[Sparse]) -> Sparse:
    total: Sparse = {}
    for entry, member in zip(vector, basis, strict=True):
        if entry:
            add_multiple(total, fmpq(entry), member)
    return total
