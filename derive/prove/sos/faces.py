"""Facial reduction: when every solution is singular, find the rational subspace that holds them.

A tight inequality has no positive definite Gram matrix, so rounding alone would leave the cone. The range
of an exact solution is spanned by integer vectors orthogonal to the numerical kernel, and lattice reduction
finds them. Irrational zeros need no special care: such vectors miss their conjugates too.
"""

import math
from collections.abc import Iterator

import numpy as np
from flint import fmpq, fmpz_mat

from derive.prove.sos.monomials import Sparse, add_multiple
from derive.prove.sos.solver import Estimate


def smaller_bases(estimate: Estimate) -> Iterator[list[list[Sparse]]]:
    """Guesses at bases for the face, the most likely first."""
    spectra = [np.linalg.eigh(matrix) for matrix in estimate.matrices()]
    seen = []
    for threshold, accuracy in _gaps(np.concatenate([values for values, _ in spectra]), abs(estimate.margin)):
        for weight in (accuracy**-0.5, accuracy**-0.75, accuracy**-0.3):
            vectors = [
                _integer_range(directions[:, values < threshold], max(weight, 30.0))
                for values, directions in spectra
            ]
            if vectors not in seen:
                seen.append(vectors)
                yield [
                    [_combine(vector, basis) for vector in block]
                    for block, basis in zip(vectors, estimate.system.bases, strict=True)
                ]


def _gaps(eigenvalues: np.ndarray, noise: float) -> list[tuple[float, float]]:
    """Where the spectrum may divide into zero and nonzero, each with the ratio across the gap."""
    top = max(float(eigenvalues.max()), 1.0)
    ordered = np.append(np.sort(np.maximum(eigenvalues, max(noise, 1e-13 * top))), top)
    ratios = ordered[:-1] / ordered[1:]
    return [
        (math.sqrt(ordered[index] * ordered[index + 1]), float(ratios[index]))
        for index in np.argsort(ratios, kind="stable")[:2]
        if ratios[index] < 0.02 and ordered[index] < 1e-4 * top
    ]


def _integer_range(kernel: np.ndarray, weight: float) -> list[list[int]]:
    """Short integer vectors that are orthogonal to the kernel, up to an error of about `1 / weight`."""
    size, nullity = kernel.shape
    if nullity in (0, size):
        return np.eye(size, dtype=int)[: size - nullity].tolist()
    unit = 256
    lattice = np.hstack([unit * np.eye(size), np.rint(unit * weight * kernel)]).astype(np.int64)
    reduced = np.array(fmpz_mat(lattice.tolist()).lll().tolist(), dtype=np.int64)
    # True relations are much shorter than the accidental ones that fill up the lattice.
    lengths = np.log(abs(np.linalg.qr(reduced.T.astype(float), mode="r").diagonal()) / unit + 1e-300)
    rank = size - nullity
    jumps = [lengths[count:].min() - lengths[:count].max(initial=0.0) for count in range(rank + 1)]
    count = rank if jumps[rank] > 1.0 else int(np.argmax(jumps))
    vectors = (reduced[:count, :size] // unit).tolist()
    return sorted((max(vector, [-entry for entry in vector]) for vector in vectors), reverse=True)


def _combine(vector: list[int], basis: list[Sparse]) -> Sparse:
    total: Sparse = {}
    for entry, member in zip(vector, basis, strict=True):
        if entry:
            add_multiple(total, fmpq(entry), member)
    return total
