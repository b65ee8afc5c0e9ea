"""Safe step sizes, found and proved exact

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


def V(w, u):
    """The value of V.

    V = sum((w[i] - u[i])^2, i)

    Shapes: w (n,), u (n,).
    """
    w, u = _inputs("w[n] u[n]", w, u)
    w_minus_u = w - u
    return w_minus_u @ w_minus_u


Learn = namedtuple("Learn", "w")


def learn(w, u, x, mu):
    """One step of learn: the new values. The arguments are not changed.

    w[i]: w[i] + mu*sum((u[j] - w[j])*x[j], j)*x[i]

    Shapes: w (n,), u (n,), x (n,).
    """
    w, u, x, mu = _inputs("w[n] u[n] x[n] mu", w, u, x, mu)
    return Learn(w + mu * ((u - w) @ x) * x)


class LearnLoop(namedtuple("LearnLoop", "w")):
    converged = False


def learn_loop(w, u, x, mu, epochs=_ONCE, until_fixed=False):
    """The state after a step of learn for each row of the samples, `epochs` times over.

    Shapes: w (n,), u (n,), x (rows, n).
    """
    w, u, x, mu = _inputs("w[n] u[n] x[*,n] mu", w, u, x, mu)
    epochs = _epochs(epochs, until_fixed)
    x_rows = x
    w = w.copy()
    fixed = False
    for _ in range(epochs):
        fixed = bool(until_fixed)
        start = fixed and _copies(w)
        for x in x_rows:
            w_step = mu * ((u - w) @ x) * x
            w += w_step
            fixed = fixed and _unchanged(start, w)
        if fixed:
            break
    result = LearnLoop(w)
    result.converged = fixed
    return result


LearnSigns = namedtuple("LearnSigns", "w")


def learn_signs(w, u, s, mu):
    """One step of learn_signs: the new values. The arguments are not changed.

    w[i]: w[i] + mu*sum((u[j] - w[j])*s[j], j)*s[i]

    Shapes: w (n,), u (n,), s (n,).
    """
    w, u, s, mu = _inputs("w[n] u[n] s[n] mu", w, u, s, mu)
    return LearnSigns(w + mu * ((u - w) @ s) * s)


class LearnSignsLoop(namedtuple("LearnSignsLoop", "w")):
    converged = False


def learn_signs_loop(w, u, s, mu, epochs=_ONCE, until_fixed=False):
    """The state after a step of learn_signs for each row of the samples, `epochs` times over.

    Shapes: w (n,), u (n,), s (rows, n).
    """
    w, u, s, mu = _inputs("w[n] u[n] s[*,n] mu", w, u, s, mu)
    epochs = _epochs(epochs, until_fixed)
    s_rows = s
    w = w.copy()
    fixed = False
    for _ in range(epochs):
        fixed = bool(until_fixed)
        start = fixed and _copies(w)
        for s in s_rows:
            w_step = mu * ((u - w) @ s) * s
            w += w_step
            fixed = fixed and _unchanged(start, w)
        if fixed:
            break
    result = LearnSignsLoop(w)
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
