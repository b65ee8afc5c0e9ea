"""A network's error functional, in continuous and in discrete time

Generated from a model file: change the model, not this code.
"""

from collections import namedtuple
from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numpy as np


def total(t, tau, e):
    """The value of total.

    total = integral(e(s), s, t - tau, t)
    """
    t, tau = _inputs("t tau", t, tau)
    real = t.dtype.type
    e = _entrywise(e, real)
    t_minus_tau = t - tau
    term = t - t_minus_tau
    return term * _integral(lambda s: e(t - tau + term * s), t_minus_tau, term, real)


@np.errstate(all="ignore")
def J(t, tau, e):
    """The value of J.

    J = where(tau > 0, total/tau, e(t))
    """
    t, tau = _inputs("t tau", t, tau)
    real = t.dtype.type
    e = _entrywise(e, real)
    t_minus_tau = t - tau
    term = t - t_minus_tau
    total = term * _integral(lambda s: e(t - tau + term * s), t_minus_tau, term, real)
    return total / tau if tau > 0 else e(t)


def J_discrete(errors):
    """The value of J_discrete.

    J_discrete = sum(errors[k], k)/m

    Shapes: errors (m,).
    """
    (errors,) = _inputs("errors[m]", errors)
    m = errors.shape[0]
    return errors.sum() / m


Time = namedtuple("Time", "t")


def time(t):
    """The time derivatives of the flow time.

    t: 1
    """
    (t,) = _inputs("t", t)
    real = t.dtype.type
    return Time(real(1))


TimeRk4 = namedtuple("TimeRk4", "t")


def time_rk4(t, dt, steps):
    """The state after `steps` classical Runge-Kutta steps of length `dt` along time."""
    t, dt = _inputs("t dt", t, dt)
    real = t.dtype.type
    steps = _count("steps", steps)

    def rates(t):
        return real(1)

    half, sixth = dt / 2, dt / 6
    for _ in range(steps):
        t_1 = rates(t)
        t_2 = rates(t + half * t_1)
        t_3 = rates(t + half * t_2)
        t_4 = rates(t + dt * t_3)
        t += sixth * (t_1 + 2 * (t_2 + t_3) + t_4)
    return TimeRk4(t)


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


def _entrywise(function: Any, real: Any) -> Any:
    """The caller's function, made to return the shape and type of its argument even if it is constant."""

    def call(z: Any) -> Any:
        value = np.asarray(function(z), real)
        return (value if value.shape == np.shape(z) else np.full(np.shape(z), value))[()]

    return call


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
