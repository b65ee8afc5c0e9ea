"""Helpers of generated numpy code. Each is copied with the imports and other helpers that it names."""

from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numpy as np


class _Default(int):
    """A number that the caller did not give."""


_ONCE = _Default(1)

_FORM = attrgetter("shape", "dtype")


def _inputs(signature: str, *values: Any) -> list[Any]:
    """The values, checked against the signature: float32 if the given arrays are, and float64 otherwise."""
    try:
        arrays = list(map(np.asarray, values))
    except ValueError:
        for entry, value in zip(signature.split(), values, strict=True):
            _as_array(entry.split("[")[0], value)
        raise
    for place, convert in _conversions(signature, *map(_FORM, arrays)):
        arrays[place] = convert(arrays[place])
    return arrays


def _as_array(name: str, value: Any) -> Any:
    try:
        return np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} must be an array whose rows have equal lengths") from None


@lru_cache(maxsize=256)
def _conversions(signature: str, *forms: Any) -> list[Any]:
    """Checks shapes and types once for each combination. An entry is `x[n,m]`, or `k<n` for an index."""
    floats = [(bool(shape), dtype.itemsize) for shape, dtype in forms if dtype.kind == "f"]
    widest = max([size for is_array, size in floats if is_array] or [min(floats, default=(0, 8))[1]])
    real = np.float32 if widest == 4 else np.float64
    sizes: dict[str, tuple[int, str]] = {}
    indices, conversions = [], []
    for place, (entry, (shape, dtype)) in enumerate(zip(signature.split(), forms, strict=True)):
        entry, _, limit = entry.partition("<")
        name, _, inside = entry.rstrip("]").partition("[")
        axes = inside.split(",") if inside else []
        wanted = f"have shape ({', '.join(axes)}{',' * (len(axes) == 1)})" if axes else "be a single number"
        problem = f"{name} must {wanted.replace('*', 'rows')}, but has shape {shape}"
        if len(shape) != len(axes):
            raise ValueError(problem)
        for axis, size in zip(axes, shape, strict=True):
            known, source = sizes.setdefault(axis, (int(axis) if axis.isdecimal() else size, name))
            if size != known:
                reason = "" if axis.isdecimal() else f"; {axis.replace('*', 'rows')} is {known} in {source}"
                raise ValueError(problem + reason)
            if size == 0 and axis != "*":
                raise ValueError(f"{problem}; {axis} must be at least 1")
        if dtype.kind not in "biufO":
            raise TypeError(f"{name} must hold real numbers, not {dtype.name}")
        if limit:
            indices.append((place, name, limit))
        elif dtype != real or not shape:
            conversions.append((place, _to_reals(name, real, dtype, shape)))
    for place, name, limit in indices:
        size = int(limit) if limit.isdecimal() else sizes[limit][0] if limit in sizes else 2**63
        conversions.append((place, _to_index(name, size)))
    return conversions


def _to_reals(name: str, real: Any, dtype: Any, shape: Any) -> Callable[[Any], Any]:
    def from_objects(array: Any) -> Any:
        try:
            return np.array([float(entry) for entry in array.flat], real).reshape(shape)[()]
        except (TypeError, ValueError):
            raise TypeError(f"{name} must hold real numbers") from None

    return from_objects if dtype.kind == "O" else (lambda array: array[()]) if dtype == real else real


def _to_index(name: str, size: int) -> Callable[[Any], Any]:
    def convert(array: Any) -> Any:
        if array.dtype.kind in "iu" or (
            array.dtype.kind == "f" and np.all((array == np.floor(array)) & (abs(array) < size))
        ):
            # Read as unsigned, a negative number is too large.
            positions = array.astype(np.intp, copy=False)
            if positions.view(np.uintp).max(initial=0) < size if array.ndim else 0 <= int(array) < size:
                return positions if array.ndim else int(array)
        raise ValueError(f"{name} is an index: it must be a whole number from 0 to {size - 1}")

    return convert


def _count(name: str, value: Any, least: int = 0) -> int:
    if not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def _epochs(epochs: Any, until_fixed: bool) -> int:
    if until_fixed and epochs is _ONCE:
        raise ValueError("until_fixed needs a cap: give epochs as well")
    return _count("epochs", epochs)


def _copies(*values: Any) -> list[Any]:
    return [np.array(value) for value in values]


def _unchanged(copies: Any, *values: Any) -> bool:
    return all((old == new).all() for old, new in zip(copies, values, strict=True))


def _flattened(*values: Any) -> list[Any]:
    """The common shape of the values, then each as a vector."""
    arrays = np.broadcast_arrays(*values)
    return [arrays[0].shape, *[array.ravel() for array in arrays]]


def _entrywise(function: Any, real: Any) -> Any:
    """The caller's function, made to return the shape and type of its argument even if it is constant."""

    def call(z: Any) -> Any:
        value = np.asarray(function(z), real)
        return (value if value.shape == np.shape(z) else np.full(np.shape(z), value))[()]

    return call


def _shaped(name: str, function: Any, shape: tuple[int, ...], real: Any) -> Any:
    """The caller's function, with the shape of its result checked. A single number stands for every entry."""

    def call(*arguments: Any) -> Any:
        value = np.asarray(function(*arguments), real)
        if value.shape not in (shape, ()):
            raise ValueError(f"{name} must return shape {shape}, but returned shape {value.shape}")
        return np.full(shape, value)[()]

    return call


def _solve_or_nan(matrix: Any, vector: Any) -> Any:
    """For a branch that may not be taken: a singular system gives nan, not an exception."""
    singular = np.linalg.slogdet(np.nan_to_num(matrix)).sign[..., None, None] == 0
    identity = np.eye(matrix.shape[-1], dtype=matrix.dtype)
    return np.linalg.solve(np.where(singular, identity * np.nan, matrix), vector)


def _invertible(matrix: Any) -> Any:
    """The numerical rank is taken after scaling, so that the units of rows and columns do not count."""
    for axis in (-1, -2):
        largest = np.abs(matrix).max(axis, keepdims=True)
        matrix = matrix / np.where(largest == 0, 1, largest)
    return np.linalg.matrix_rank(matrix) == matrix.shape[-1]


def _landmarks(start: Any, width: Any) -> Any:
    """Where to cut [0, 1] so that a wide interval is sampled at every scale around 0 and around its ends."""
    marks = [np.zeros(0)]
    for low, span in np.broadcast(start, width):
        if 10 < abs(span) < np.inf:
            steps = 4.0 ** np.arange(np.log2(abs(span)) / 2) / abs(span)
            marks += [centre + np.concatenate([-steps, [0], steps]) for centre in (0, 1, -low / span)]
    points = np.unique(np.concatenate(marks))
    return points[(points > 0) & (points < 1)]


def _integral(integrand: Any, start: Any, width: Any, real: Any) -> Any:
    """The integral over [0, 1], which stands for `width` from `start`; nan for entries that are undefined."""
    from scipy.integrate import quad_vec

    undefined = np.zeros(np.shape(integrand(real(0.5))), bool)

    def finite(point: float) -> Any:
        value = integrand(real(point))
        undefined[...] |= ~np.isfinite(value)
        return np.where(np.isfinite(value), value, 0.0)

    points, tolerance = _landmarks(start, width), 100 * np.finfo(real).eps
    total, _ = quad_vec(finite, 0, 1, epsrel=tolerance, norm="max", limit=2000 + len(points), points=points)
    shape = np.broadcast(total, start, width).shape
    return np.full(shape, np.where(undefined, np.nan, total), real)[()]
