"""Discrete Hopfield network

Generated from a model file: change the model, not this code.
"""

from collections import namedtuple
from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numpy as np


class _Default(int):
    """A number that the caller did not give."""


_ONCE = _Default(1)


def h(w, theta, v):
    """The value of h.

    h[i] = sum(w[i,j]*v[j], j) - theta[i]

    Shapes: w (n, n), theta (n,), v (n,).
    """
    w, theta, v = _inputs("w[n,n] theta[n] v[n]", w, theta, v)
    return w @ v - theta


def E(w, theta, v):
    """The value of E.

    E = -sum(w[i,j]*v[i]*v[j], i, j)/2 + sum(theta[i]*v[i], i)

    Shapes: w (n, n), theta (n,), v (n,).
    """
    w, theta, v = _inputs("w[n,n] theta[n] v[n]", w, theta, v)
    return -(v @ w @ v) / 2 + theta @ v


Update = namedtuple("Update", "v")


def update(w, theta, v, k):
    """One step of update: the new values. The arguments are not changed.

    v[k]: where(h[k] > 0, 1, where(h[k] < 0, 0, v[k]))

    Shapes: w (n, n), theta (n,), v (n,).
    """
    w, theta, v, k = _inputs("w[n,n] theta[n] v[n] k<n", w, theta, v, k)
    h_k = w[k] @ v - theta[k]
    v_new = v.copy()
    v_new[k] = 1 if h_k > 0 else 0 if h_k < 0 else v[k]
    return Update(v_new)


class UpdateLoop(namedtuple("UpdateLoop", "v")):
    converged = False


def update_loop(w, theta, v, k, epochs=_ONCE, until_fixed=False):
    """The state after a step of update for each row of the samples, `epochs` times over.

    Shapes: w (n, n), theta (n,), v (n,), k (rows,).
    """
    w, theta, v, k = _inputs("w[n,n] theta[n] v[n] k[*]<n", w, theta, v, k)
    epochs = _epochs(epochs, until_fixed)
    k_rows = k.tolist()
    v = v.copy()
    fixed = False
    for _ in range(epochs):
        fixed = bool(until_fixed)
        start = fixed and _copies(v)
        for k in k_rows:
            h_k = w[k] @ v - theta[k]
            v[k] = 1 if h_k > 0 else 0 if h_k < 0 else v[k]
            fixed = fixed and _unchanged(start, v)
        if fixed:
            break
    result = UpdateLoop(v)
    result.converged = fixed
    return result


Together = namedtuple("Together", "v")


def together(w, theta, v):
    """One step of together: the new values. The arguments are not changed.

    v[i]: where(h[i] > 0, 1, where(h[i] < 0, 0, v[i]))

    Shapes: w (n, n), theta (n,), v (n,).
    """
    w, theta, v = _inputs("w[n,n] theta[n] v[n]", w, theta, v)
    h = w @ v - theta
    return Together(np.where(h > 0, 1, np.where(h < 0, 0, v)))


class TogetherLoop(namedtuple("TogetherLoop", "v")):
    converged = False


def together_loop(w, theta, v, epochs=_ONCE, until_fixed=False):
    """The state after a step of together for each row of the samples, `epochs` times over.

    Shapes: w (n, n), theta (n,), v (n,).
    """
    w, theta, v = _inputs("w[n,n] theta[n] v[n]", w, theta, v)
    epochs = _epochs(epochs, until_fixed)
    v = v.copy()
    fixed = False
    for _ in range(epochs):
        fixed = bool(until_fixed)
        start = fixed and _copies(v)
        h = w @ v - theta
        v = np.where(h > 0, 1, np.where(h < 0, 0, v))
        fixed = fixed and _unchanged(start, v)
        if fixed:
            break
    result = TogetherLoop(v)
    result.converged = fixed
    return result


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
