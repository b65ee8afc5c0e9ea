"""The policy gradient of a softmax bandit, and its baseline

Generated from a model file: change the model, not this code.
"""

from collections import namedtuple
from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numpy as np


def p(h):
    """The value of p.

    p[a] = exp(h[a])/sum(exp(h[b]), b)

    Shapes: h (n,).
    """
    (h,) = _inputs("h[n]", h)
    exp_h = np.exp(h - h.max())
    return exp_h / exp_h.sum()


def J(h, q):
    """The value of J.

    J = sum(p[a]*q[a], a)

    Shapes: h (n,), q (n,).
    """
    h, q = _inputs("h[n] q[n]", h, q)
    exp_h = np.exp(h - h.max())
    p = exp_h / exp_h.sum()
    return p @ q


def score(h):
    """The value of score.

    score[a,i] = grad(log(p[a]), h[i])

    Shapes: h (n,).
    """
    (h,) = _inputs("h[n]", h)
    n = h.shape[0]
    real = h.dtype.type
    exp_h = np.exp(h - h.max())
    p = exp_h / exp_h.sum()
    return np.eye(n, n, dtype=bool).astype(real) - p


Ascend = namedtuple("Ascend", "h")


@np.errstate(all="ignore")
def ascend(h, q):
    """The time derivatives of the flow ascend.

    h[i]: grad(J, h[i])

    Shapes: h (n,), q (n,).
    """
    h, q = _inputs("h[n] q[n]", h, q)
    max_h = h.max()
    exp_h = np.exp(h - max_h)
    total_h = exp_h.sum()
    p = exp_h / total_h
    condition = q != 0
    max_q = np.where(condition, h, -(-h).max()).max()
    return Ascend(
        q * p - np.where(condition, q * np.exp(h - max_q), 0).sum() / total_h / total_h * np.exp(-2 * max_h + h + max_q),
    )


AscendRk4 = namedtuple("AscendRk4", "h")


@np.errstate(all="ignore")
def ascend_rk4(h, q, dt, steps):
    """The state after `steps` classical Runge-Kutta steps of length `dt` along ascend.

    Shapes: h (n,), q (n,).
    """
    h, q, dt = _inputs("h[n] q[n] dt", h, q, dt)
    steps = _count("steps", steps)
    condition = q != 0
    h = h.copy()

    def rates(h):
        max_h = h.max()
        exp_h = np.exp(h - max_h)
        total_h = exp_h.sum()
        p = exp_h / total_h
        max_q = np.where(condition, h, -(-h).max()).max()
        return q * p - np.where(condition, q * np.exp(h - max_q), 0).sum() / total_h / total_h * np.exp(-2 * max_h + h + max_q)

    half, sixth = dt / 2, dt / 6
    for _ in range(steps):
        h_1 = rates(h)
        h_2 = rates(h + half * h_1)
        h_3 = rates(h + half * h_2)
        h_4 = rates(h + dt * h_3)
        h += sixth * (h_1 + 2 * (h_2 + h_3) + h_4)
    return AscendRk4(h)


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
