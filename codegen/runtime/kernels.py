"""Helpers of generated numba code: its memory, and activation functions on lanes."""

import sys
from functools import lru_cache
from types import ModuleType
from typing import Any
from zlib import crc32

import numpy as np
from numba import njit

from codegen.runtime.lanes import (
    _LANES,
    _abs,
    _any,
    _as_exponent,
    _double,
    _fetch,
    _like,
    _store,
    _where,
)


def _compiler(**options: Any) -> Any:
    """Fused multiply-add is the only liberty taken. Without numba's runtime, nothing can allocate."""

    options |= {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}

    def compiled(function: Any) -> Any:
        # The cache imports a function's module by name, and this file may be loaded under any name or none.
        code = function.__code__
        function.__module__ = (
            f"kernel_{crc32(code.co_code + ascii((code.co_names, code.co_consts)).encode())}"
        )
        sys.modules.setdefault(function.__module__, ModuleType(function.__module__))
        return njit(function, **options)

    return compiled


_kernel = _compiler(cache=True, nogil=True)

_routine = _compiler(no_cpython_wrapper=True, no_cfunc_wrapper=True)

_inline = _compiler(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)


def _rooms(real: Any, *shapes: tuple[int, ...]) -> list[Any]:
    """Zeroed arrays of at least these shapes, whose last two axes hold whole lanes, with aligned rows."""
    places, size = _floor_plan(shapes)
    memory = np.zeros(size + 16, real)
    start, width = -memory.__array_interface__["data"][0] % 64, memory.itemsize
    return [np.ndarray(shape, real, memory, start + width * place) for shape, place in places]


@lru_cache(maxsize=256)
def _floor_plan(shapes: Any) -> tuple[list[Any], int]:
    places, size = [], 0
    for shape in shapes:
        # An odd number of lanes to a row keeps the entries of a column in different cache sets.
        rows = [-(-count // _LANES) * _LANES for count in shape[-2:-1]]
        padded = (*shape[:-2], *rows, -(-shape[-1] // _LANES) * _LANES | _LANES)
        places.append((padded, size))
        size += int(np.prod(padded))
    return places, size


@_inline
def _set(array: Any, subscripts: Any, value: Any) -> bool:
    """Writes one entry, and says whether that changed it."""
    old = array[subscripts]
    array[subscripts] = value
    return array[subscripts] != old


@_inline
def _update(array: Any, subscripts: Any, size: int, value: Any) -> bool:
    """Writes lanes to a row of this size, and says whether that changed it."""
    old, new = _fetch(array, subscripts), _like(array, value)
    _store(array, subscripts, new)
    return _any(size - subscripts[-1], new != old)


@_inline
def _max(a: Any, b: Any) -> Any:
    return _where(a < b, b, a)


@_inline
def _min(a: Any, b: Any) -> Any:
    return _where(a > b, b, a)


@_inline
def _sign(x: Any) -> Any:
    return _where(x > 0.0, 1.0, _where(x < 0.0, -1.0, x))


@_inline
def _power(x: Any, exponent: int) -> Any:
    result = _like(x, x)
    for _ in range(exponent - 1):
        result = result * x
    return result


@_inline
def _softplus(x: float) -> float:
    return _max(x, 0.0) + np.log1p(np.exp(-_abs(x)))


@_inline
def _pade(t: Any) -> Any:
    """`even` and `odd` such that exp(t) = (even + t odd) / (even - t odd) to 1e-18, for |t| <= log(2) / 2."""
    u = t * t
    v = u * u
    return (1.0 + u * (5 / 44)) + v * (1 / 792 + u * (1 / 665280)), (0.5 + u * (1 / 66)) + v * (1 / 15840)


# Adding this rounds a double to a whole number k, and leaves the biased exponent of 2^k in the lowest bits.
_ROUND = 1.5 * 2**52 + 1023


@_inline
def _exp(x: Any) -> Any:
    y = _min(_max(_double(x), -746.0), 710.0)
    k = (y * 1.4426950408889634 + _ROUND) - _ROUND
    t = y - k * 0.6931471803691238 - k * 1.9082149292705877e-10
    even, odd = _pade(t)
    # In two halves, 2^k reaches both the subnormal numbers and the largest ones.
    half = k * 0.5 + _ROUND
    rest = (k - (half - _ROUND)) + _ROUND
    return _like(x, (even + t * odd) / (even - t * odd) * _as_exponent(half) * _as_exponent(rest))


@_inline
def _sigmoid(x: Any) -> Any:
    y = _min(_max(_double(x), -710.0), 700.0)
    rounded = _ROUND - y * 1.4426950408889634
    t = y + (rounded - _ROUND) * 0.6931471805599453
    even, odd = _pade(t)
    scale = _as_exponent(rounded)
    value = (even + t * odd) / ((1.0 + scale) * even + (t - t * scale) * odd)
    return _like(x, _where(y < -708.0, 0.0, value))


@_inline
def _tanh(x: Any) -> Any:
    y = _min(_max(_double(x), -20.0), 20.0)
    rounded = y * 2.8853900817779268 + _ROUND
    t = (y + y) - (rounded - _ROUND) * 0.6931471805599453
    even, odd = _pade(t)
    below, above = _as_exponent(rounded) - 1.0, _as_exponent(rounded) + 1.0
    value = (below * even + above * t * odd) / (above * even + below * t * odd)
    return _like(x, value)
