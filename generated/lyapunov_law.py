"""A weight law built from a Lyapunov function, for any error J(w, t)

Generated from a model file: change the model, not this code.
"""

from collections import namedtuple
from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numpy as np


def g(w, t, J_w):
    """The value of g.

    g[i] = grad(J, w[i])

    Shapes: w (l,).
    """
    w, t = _inputs("w[l] t", w, t)
    l = w.shape[0]
    real = w.dtype.type
    J_w = _shaped("J_w", J_w, (l,), real)
    return J_w(w, t)


def g2(w, t, J_w):
    """The value of g2.

    g2 = sum(g[i]^2, i)

    Shapes: w (l,).
    """
    w, t = _inputs("w[l] t", w, t)
    l = w.shape[0]
    real = w.dtype.type
    J_w = _shaped("J_w", J_w, (l,), real)
    g = J_w(w, t)
    return g @ g


def A(w, t, u, v, J_w_w):
    """The value of A.

    A[i,j] = where(i == j, u, 0) + v*grad(g[i], w[j])

    Shapes: w (l,).
    """
    w, t, u, v = _inputs("w[l] t u v", w, t, u, v)
    l = w.shape[0]
    real = w.dtype.type
    J_w_w = _shaped("J_w_w", J_w_w, (l, l), real)
    return np.where(np.eye(l, l, dtype=bool), u, 0) + v * J_w_w(w, t)


def V(w, t, u, v, J, J_w):
    """The value of V.

    V = u*J + v*g2/2

    Shapes: w (l,).
    """
    w, t, u, v = _inputs("w[l] t u v", w, t, u, v)
    l = w.shape[0]
    real = w.dtype.type
    J = _shaped("J", J, (), real)
    J_w = _shaped("J_w", J_w, (l,), real)
    g = J_w(w, t)
    g2 = g @ g
    return u * J(w, t) + v * g2 / 2


def push(w, t, u, v, zeta, eta, J, J_w, J_w_t, J_t):
    """The value of push.

    push = u*grad(J, t) + v*sum(g[i]*grad(g[i], t), i) + zeta*g2 + eta*J^2

    Shapes: w (l,).
    """
    w, t, u, v, zeta, eta = _inputs("w[l] t u v zeta eta", w, t, u, v, zeta, eta)
    l = w.shape[0]
    real = w.dtype.type
    J = _shaped("J", J, (), real)
    J_w = _shaped("J_w", J_w, (l,), real)
    J_w_t = _shaped("J_w_t", J_w_t, (l,), real)
    J_t = _shaped("J_t", J_t, (), real)
    g = J_w(w, t)
    g2 = g @ g
    return u * J_t(w, t) + v * (g @ J_w_t(w, t)) + zeta * g2 + eta * J(w, t) ** 2


Learn = namedtuple("Learn", "w t")


@np.errstate(all="ignore")
def learn(w, t, u, v, zeta, eta, J, J_w, J_w_w, J_w_t, J_t):
    """The time derivatives of the flow learn.

    w[i]: where(g2 > 0, -solve(A, g)[i]*push/g2, 0)
    t: 1

    Shapes: w (l,).
    """
    w, t, u, v, zeta, eta = _inputs("w[l] t u v zeta eta", w, t, u, v, zeta, eta)
    l = w.shape[0]
    real = w.dtype.type
    J = _shaped("J", J, (), real)
    J_w = _shaped("J_w", J_w, (l,), real)
    J_w_w = _shaped("J_w_w", J_w_w, (l, l), real)
    J_w_t = _shaped("J_w_t", J_w_t, (l,), real)
    J_t = _shaped("J_t", J_t, (), real)
    g = J_w(w, t)
    g2 = g @ g
    push = u * J_t(w, t) + v * (g @ J_w_t(w, t)) + zeta * g2 + eta * J(w, t) ** 2
    return Learn(
        -np.where(g2 > 0, push / g2 * _solve_or_nan(np.where(np.eye(l, l, dtype=bool), u, 0) + v * J_w_w(w, t), g), 0),
        real(1),
    )


LearnRk4 = namedtuple("LearnRk4", "w t")


@np.errstate(all="ignore")
def learn_rk4(w, t, u, v, zeta, eta, J, J_w, J_w_w, J_w_t, J_t, dt, steps):
    """The state after `steps` classical Runge-Kutta steps of length `dt` along learn.

    Shapes: w (l,).
    """
    w, t, u, v, zeta, eta, dt = _inputs("w[l] t u v zeta eta dt", w, t, u, v, zeta, eta, dt)
    l = w.shape[0]
    real = w.dtype.type
    steps = _count("steps", steps)
    J = _shaped("J", J, (), real)
    J_w = _shaped("J_w", J_w, (l,), real)
    J_w_w = _shaped("J_w_w", J_w_w, (l, l), real)
    J_w_t = _shaped("J_w_t", J_w_t, (l,), real)
    J_t = _shaped("J_t", J_t, (), real)
    choice_u = np.where(np.eye(l, l, dtype=bool), u, 0)
    w = w.copy()

    def rates(w, t):
        g = J_w(w, t)
        g2 = g @ g
        push = u * J_t(w, t) + v * (g @ J_w_t(w, t)) + zeta * g2 + eta * J(w, t) ** 2
        return -np.where(g2 > 0, push / g2 * _solve_or_nan(choice_u + v * J_w_w(w, t), g), 0), real(1)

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
