"""Model-reference adaptive control of a first-order plant

Generated from a model file: change the model, not this code.
"""

from collections import namedtuple
from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numpy as np


def V(e, theta, guess, gamma):
    """The value of V.

    V = e^2/2 + sum((guess[i] - theta[i])^2, i)/(2*gamma)

    Shapes: theta (n,), guess (n,).
    """
    e, theta, guess, gamma = _inputs("e theta[n] guess[n] gamma", e, theta, guess, gamma)
    guess_minus_theta = guess - theta
    return e ** 2 / 2 + (guess_minus_theta @ guess_minus_theta) / (2 * gamma)


Adapt = namedtuple("Adapt", "e guess")


def adapt(e, theta, guess, phi, a, gamma):
    """The time derivatives of the flow adapt.

    e: -a*e + sum((theta[i] - guess[i])*phi[i], i)
    guess[i]: gamma*e*phi[i]

    Shapes: theta (n,), guess (n,), phi (n,).
    """
    e, theta, guess, phi, a, gamma = _inputs(
        "e theta[n] guess[n] phi[n] a gamma", e, theta, guess, phi, a, gamma
    )
    return Adapt(-a * e + (theta - guess) @ phi, gamma * e * phi)


AdaptRk4 = namedtuple("AdaptRk4", "e guess")


def adapt_rk4(e, theta, guess, phi, a, gamma, dt, steps):
    """The state after `steps` classical Runge-Kutta steps of length `dt` along adapt.

    Shapes: theta (n,), guess (n,), phi (n,).
    """
    e, theta, guess, phi, a, gamma, dt = _inputs(
        "e theta[n] guess[n] phi[n] a gamma dt", e, theta, guess, phi, a, gamma, dt
    )
    steps = _count("steps", steps)
    guess = guess.copy()

    def rates(e, guess):
        return -a * e + (theta - guess) @ phi, gamma * e * phi

    half, sixth = dt / 2, dt / 6
    for _ in range(steps):
        e_1, guess_1 = rates(e, guess)
        e_2, guess_2 = rates(e + half * e_1, guess + half * guess_1)
        e_3, guess_3 = rates(e + half * e_2, guess + half * guess_2)
        e_4, guess_4 = rates(e + dt * e_3, guess + dt * guess_3)
        e += sixth * (e_1 + 2 * (e_2 + e_3) + e_4)
        guess += sixth * (guess_1 + 2 * (guess_2 + guess_3) + guess_4)
    return AdaptRk4(e, guess)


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
