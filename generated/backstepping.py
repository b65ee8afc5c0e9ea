"""Adaptive backstepping with tuning functions

Generated from a model file: change the model, not this code.
"""

from collections import namedtuple
from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numpy as np


def alpha(x1, guess, c1, phi):
    """The value of alpha.

    alpha = -c1*x1 - guess*phi(x1)
    """
    x1, guess, c1 = _inputs("x1 guess c1", x1, guess, c1)
    real = x1.dtype.type
    phi = _entrywise(phi, real)
    return -c1 * x1 - guess * phi(x1)


def z(x1, x2, guess, c1, phi):
    """The value of z.

    z = x2 - alpha
    """
    x1, x2, guess, c1 = _inputs("x1 x2 guess c1", x1, x2, guess, c1)
    real = x1.dtype.type
    phi = _entrywise(phi, real)
    alpha = -c1 * x1 - guess * phi(x1)
    return x2 - alpha


def tuning(x1, x2, guess, c1, gamma, phi, phi_prime):
    """The value of tuning.

    tuning = gamma*phi(x1)*(x1 - z*grad(alpha, x1))
    """
    x1, x2, guess, c1, gamma = _inputs("x1 x2 guess c1 gamma", x1, x2, guess, c1, gamma)
    real = x1.dtype.type
    phi = _entrywise(phi, real)
    phi_prime = _entrywise(phi_prime, real)
    phi_x1 = phi(x1)
    alpha = -c1 * x1 - guess * phi_x1
    z = x2 - alpha
    return gamma * phi_x1 * (x1 - z * (-c1 - guess * phi_prime(x1)))


def u(x1, x2, guess, c1, c2, gamma, phi, phi_prime):
    """The value of u.

    u = grad(alpha, x1)*(x2 + guess*phi(x1)) + grad(alpha, guess)*tuning - x1 - c2*z
    """
    x1, x2, guess, c1, c2, gamma = _inputs("x1 x2 guess c1 c2 gamma", x1, x2, guess, c1, c2, gamma)
    real = x1.dtype.type
    phi = _entrywise(phi, real)
    phi_prime = _entrywise(phi_prime, real)
    phi_x1 = phi(x1)
    guess_x1 = guess * phi_x1
    alpha = -c1 * x1 - guess_x1
    z = x2 - alpha
    term = -c1 - guess * phi_prime(x1)
    tuning = gamma * phi_x1 * (x1 - z * term)
    return term * (x2 + guess_x1) - phi_x1 * tuning - x1 - c2 * z


def V(x1, x2, theta, guess, c1, gamma, phi):
    """The value of V.

    V = (x1^2 + z^2 + (guess - theta)^2/gamma)/2
    """
    x1, x2, theta, guess, c1, gamma = _inputs(
        "x1 x2 theta guess c1 gamma", x1, x2, theta, guess, c1, gamma
    )
    real = x1.dtype.type
    phi = _entrywise(phi, real)
    alpha = -c1 * x1 - guess * phi(x1)
    z = x2 - alpha
    return (x1 ** 2 + z ** 2 + (guess - theta) ** 2 / gamma) / 2


Loop = namedtuple("Loop", "x1 x2 guess")


def loop(x1, x2, theta, guess, c1, c2, gamma, phi, phi_prime):
    """The time derivatives of the flow loop.

    x1: x2 + theta*phi(x1)
    x2: u
    guess: tuning
    """
    x1, x2, theta, guess, c1, c2, gamma = _inputs(
        "x1 x2 theta guess c1 c2 gamma", x1, x2, theta, guess, c1, c2, gamma
    )
    real = x1.dtype.type
    phi = _entrywise(phi, real)
    phi_prime = _entrywise(phi_prime, real)
    phi_x1 = phi(x1)
    guess_x1 = guess * phi_x1
    alpha = -c1 * x1 - guess_x1
    z = x2 - alpha
    term = -c1 - guess * phi_prime(x1)
    tuning = gamma * phi_x1 * (x1 - z * term)
    u = term * (x2 + guess_x1) - phi_x1 * tuning - x1 - c2 * z
    return Loop(x2 + theta * phi_x1, u, tuning)


LoopRk4 = namedtuple("LoopRk4", "x1 x2 guess")


def loop_rk4(x1, x2, theta, guess, c1, c2, gamma, phi, phi_prime, dt, steps):
    """The state after `steps` classical Runge-Kutta steps of length `dt` along loop."""
    x1, x2, theta, guess, c1, c2, gamma, dt = _inputs(
        "x1 x2 theta guess c1 c2 gamma dt", x1, x2, theta, guess, c1, c2, gamma, dt
    )
    real = x1.dtype.type
    steps = _count("steps", steps)
    phi = _entrywise(phi, real)
    phi_prime = _entrywise(phi_prime, real)

    def rates(x1, x2, guess):
        phi_x1 = phi(x1)
        guess_x1 = guess * phi_x1
        alpha = -c1 * x1 - guess_x1
        z = x2 - alpha
        term = -c1 - guess * phi_prime(x1)
        tuning = gamma * phi_x1 * (x1 - z * term)
        u = term * (x2 + guess_x1) - phi_x1 * tuning - x1 - c2 * z
        return x2 + theta * phi_x1, u, tuning

    half, sixth = dt / 2, dt / 6
    for _ in range(steps):
        x1_1, x2_1, guess_1 = rates(x1, x2, guess)
        x1_2, x2_2, guess_2 = rates(x1 + half * x1_1, x2 + half * x2_1, guess + half * guess_1)
        x1_3, x2_3, guess_3 = rates(x1 + half * x1_2, x2 + half * x2_2, guess + half * guess_2)
        x1_4, x2_4, guess_4 = rates(x1 + dt * x1_3, x2 + dt * x2_3, guess + dt * guess_3)
        x1 += sixth * (x1_1 + 2 * (x1_2 + x1_3) + x1_4)
        x2 += sixth * (x2_1 + 2 * (x2_2 + x2_3) + x2_4)
        guess += sixth * (guess_1 + 2 * (guess_2 + guess_3) + guess_4)
    return LoopRk4(x1, x2, guess)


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
