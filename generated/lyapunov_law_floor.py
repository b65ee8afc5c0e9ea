"""The Lyapunov weight law when the least error is not 0

Generated from a model file: change the model, not this code.
"""

from collections import namedtuple
from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numpy as np


def J(w):
    """The value of J.

    J = (1 + w[1]^2)/2

    Shapes: w (1,).
    """
    (w,) = _inputs("w[1]", w)
    return (1 + w[0] ** 2) / 2


def g(w):
    """The value of g.

    g[i] = grad(J, w[i])

    Shapes: w (1,).
    """
    (w,) = _inputs("w[1]", w)
    real = w.dtype.type
    return np.where(1 + np.arange(1, dtype=real) == 1, w[0], 0)


def g2(w):
    """The value of g2.

    g2 = sum(g[i]^2, i)

    Shapes: w (1,).
    """
    (w,) = _inputs("w[1]", w)
    real = w.dtype.type
    g = np.where(1 + np.arange(1, dtype=real) == 1, w[0], 0)
    return g @ g


def A(u, v):
    """The value of A.

    A[i,j] = where(i == j, u, 0) + v*grad(g[i], w[j])
    """
    u, v = _inputs("u v", u, v)
    real = u.dtype.type
    condition = 1 + np.arange(1, dtype=real) == 1
    return np.where(np.eye(1, 1, dtype=bool), u, 0) + v * np.where(condition[:, None], condition.astype(real), 0)


def V(w, u, v):
    """The value of V.

    V = u*J + v*g2/2

    Shapes: w (1,).
    """
    w, u, v = _inputs("w[1] u v", w, u, v)
    real = w.dtype.type
    J = (1 + w[0] ** 2) / 2
    g = np.where(1 + np.arange(1, dtype=real) == 1, w[0], 0)
    g2 = g @ g
    return u * J + v * g2 / 2


def push(w, v, zeta, eta):
    """The value of push.

    push = u*grad(J, t) + v*sum(g[i]*grad(g[i], t), i) + zeta*g2 + eta*J^2

    Shapes: w (1,).
    """
    w, v, zeta, eta = _inputs("w[1] v zeta eta", w, v, zeta, eta)
    real = w.dtype.type
    J = (1 + w[0] ** 2) / 2
    g = np.where(1 + np.arange(1, dtype=real) == 1, w[0], 0)
    g2 = g @ g
    return 0 + zeta * g2 + eta * J ** 2


Learn = namedtuple("Learn", "w t")


@np.errstate(all="ignore")
def learn(w, t, u, v, zeta, eta):
    """The time derivatives of the flow learn.

    w[i]: where(g2 > 0, -solve(A, g)[i]*push/g2, 0)
    t: 1

    Shapes: w (1,).
    """
    w, t, u, v, zeta, eta = _inputs("w[1] t u v zeta eta", w, t, u, v, zeta, eta)
    real = w.dtype.type
    J = (1 + w[0] ** 2) / 2
    condition = 1 + np.arange(1, dtype=real) == 1
    g = np.where(condition, w[0], 0)
    g2 = g @ g
    push = 0 + zeta * g2 + eta * J ** 2
    return Learn(
        -np.where(g2 > 0, push / g2 * _solve_or_nan(np.where(np.eye(1, 1, dtype=bool), u, 0) + v * np.where(condition[:, None], condition.astype(real), 0), g), 0),
        real(1),
    )


LearnRk4 = namedtuple("LearnRk4", "w t")


@np.errstate(all="ignore")
def learn_rk4(w, t, u, v, zeta, eta, dt, steps):
    """The state after `steps` classical Runge-Kutta steps of length `dt` along learn.

    Shapes: w (1,).
    """
    w, t, u, v, zeta, eta, dt = _inputs("w[1] t u v zeta eta dt", w, t, u, v, zeta, eta, dt)
    real = w.dtype.type
    steps = _count("steps", steps)
    condition = 1 + np.arange(1, dtype=real) == 1
    w = w.copy()

    def rates(w, t):
        J = (1 + w[0] ** 2) / 2
        g = np.where(condition, w[0], 0)
        g2 = g @ g
        push = 0 + zeta * g2 + eta * J ** 2
        return -np.where(g2 > 0, push / g2 * _solve_or_nan(np.where(np.eye(1, 1, dtype=bool), u, 0) + v * np.where(condition[:, None], condition.astype(real), 0), g), 0), real(1)

    half, sixth = dt / 2, dt / 6
    for _ in range(steps):
        w_1, t_1 = rates(w, t)
        w_2, t_2 = rates(w + half * w_1, t + half * t_1)
        w_3, t_3 = rates(w + half * w_2, t + half * t_2)
        w_4, t_4 = rates(w + dt * w_3, t + dt * t_3)
        w += sixth * (w_1 + 2 * (w_2 + w_3) + w_4)
        t += sixth * (t_1 + 2 * (t_2 + t_3) + t_4)
    return LearnRk4(w, t)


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


def _solve_or_nan(matrix: Any, vector: Any) -> Any:
    """For a branch that may not be taken: a singular system gives nan, not an exception."""
    singular = np.linalg.slogdet(np.nan_to_num(matrix)).sign[..., None, None] == 0
    identity = np.eye(matrix.shape[-1], dtype=matrix.dtype)
    return np.linalg.solve(np.where(singular, identity * np.nan, matrix), vector)
