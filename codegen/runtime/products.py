"""Helpers of generated numba code: matrices times vectors, and such products kept up to date."""

from typing import Any

import numpy as np

from codegen.runtime.kernels import _inline, _kernel, _max, _rooms, _update
from codegen.runtime.lanes import (
    _LANES,
    _WIDE,
    _abs,
    _any,
    _fetch,
    _first,
    _like,
    _prefetch,
    _read,
    _store,
    _total,
    _totals,
    _transposed,
)


@_inline
def _vector(x: Any, j: int) -> Any:
    """Lanes of a vector, without a mask if possible: a masked load of what was just stored can stall."""
    if x is not None and j + _LANES <= len(x):
        return _fetch(x, (j,))
    return _read(x, (j,))


@_inline
def _piece(matrix: Any, i: int, j: int, width: int, left: Any, right: Any, at: int) -> Any:
    """Lanes of the matrix after `left[at] * right` is added to them, and whether that changed any."""
    if left is None:
        return _fetch(matrix, (i, j)), False
    lanes = _fetch(matrix, (i, j)) + left[np.uintp(at)] * right
    return lanes, _update(matrix, (i, j), width, lanes)


@_inline
def _vector_matrix(x: Any, matrix: Any, shape: Any, j: int, left: Any, right: Any) -> Any:
    """Lanes j of `x @ matrix`, and whether adding `outer(left, right)` on the way changed anything."""
    a = b = c = d = _like(matrix, 0.0)
    moved, part = False, _vector(right, j)
    for i in range(0, shape[0] - 3, 4):
        p, p_moved = _piece(matrix, i, j, shape[1], left, part, i)
        q, q_moved = _piece(matrix, i + 1, j, shape[1], left, part, i + 1)
        r, r_moved = _piece(matrix, i + 2, j, shape[1], left, part, i + 2)
        s, s_moved = _piece(matrix, i + 3, j, shape[1], left, part, i + 3)
        a, b = a + x[np.uintp(i)] * p, b + x[np.uintp(i + 1)] * q
        if _WIDE or left is None:
            c, d = c + x[np.uintp(i + 2)] * r, d + x[np.uintp(i + 3)] * s
        else:  # two sums keep up with the stores, and four would not fit in the registers
            a, b = a + x[np.uintp(i + 2)] * r, b + x[np.uintp(i + 3)] * s
        moved |= p_moved | q_moved | r_moved | s_moved
    a = (a + b) + (c + d)
    for i in range(shape[0] & -4, shape[0]):
        p, p_moved = _piece(matrix, i, j, shape[1], left, part, i)
        a, moved = a + x[np.uintp(i)] * p, moved | p_moved
    return a, moved


def _strips(matrix: Any, real: Any) -> Any:
    """A constant matrix in strips of one lanes' width, so that a product reads it straight through."""
    rows, width = matrix.shape
    (strips,) = _rooms(real, (-(-width // _LANES), rows, _LANES))
    for j in range(0, width, _LANES):
        strips[j // _LANES, :rows, : width - j] = matrix[:, j : j + _LANES]
    return strips


@_inline
def _by_strip(x: Any, strips: Any, rows: int, j: int) -> Any:
    """Lanes j of `x @ matrix`."""
    return _vector_matrix(x, strips[j // _LANES], (rows, _LANES), 0, None, None)[0]


@_inline
def _four_products(x: Any, matrix: Any, shape: Any, i: int, j: int, left: Any, right: Any) -> Any:
    lanes, part, (rows, width) = _vector(x, j), _vector(right, j), shape
    p, p_moved = _piece(matrix, i, j, width, left, part, i)
    q, q_moved = _piece(matrix, i + 1, j, width, left, part, min(i + 1, rows - 1))
    r, r_moved = _piece(matrix, i + 2, j, width, left, part, min(i + 2, rows - 1))
    s, s_moved = _piece(matrix, i + 3, j, width, left, part, min(i + 3, rows - 1))
    moved = p_moved | q_moved & (i + 1 < rows) | r_moved & (i + 2 < rows) | s_moved & (i + 3 < rows)
    return p * lanes, q * lanes, r * lanes, s * lanes, moved


@_inline
def _four_rows(x: Any, matrix: Any, shape: Any, i: int, left: Any, right: Any) -> Any:
    """The last lanes of the rows are taken apart, so that the loop over the others needs no mask."""
    a = b = c = d = _like(matrix, 0.0)
    if i >= shape[0]:
        return a, False
    moved, last = False, (shape[1] - 1) & -_LANES
    for j in range(0, last, _LANES):
        p, q, r, s, changed = _four_products(x, matrix, shape, i, j, left, right)
        a, b, c, d, moved = a + p, b + q, c + r, d + s, moved | changed
    p, q, r, s, changed = _four_products(x, matrix, shape, i, last, left, right)
    count = shape[1] - last
    sums = a + _first(count, p), b + _first(count, q), c + _first(count, r), d + _first(count, s)
    return _totals(sums), moved | changed


@_inline
def _matrix_vector(x: Any, matrix: Any, shape: Any, i: int, left: Any, right: Any) -> Any:
    """Lanes i of `matrix @ x`, and whether adding `outer(left, right)` on the way changed anything."""
    if left is None and shape[1] == 1:
        # With one output the column can be gathered before x is known, and nothing is left to add up.
        first = _fetch(matrix, (i, 0)), _fetch(matrix, (i + 1, 0)), _fetch(matrix, (i + 2, 0))
        middle = _fetch(matrix, (i + 3, 0)), _fetch(matrix, (i + 4, 0)), _fetch(matrix, (i + 5, 0))
        last = _fetch(matrix, (i + 6, 0)), _fetch(matrix, (i + 7, 0))
        return x[0] * _transposed(first + middle + last)[0], False
    upper, upper_moved = _four_rows(x, matrix, shape, i, left, right)
    lower, lower_moved = _four_rows(x, matrix, shape, i + 4, left, right)
    return _totals((upper, lower)), upper_moved | lower_moved


@_inline
def _add_row(field: Any, row: Any, scale: float) -> float:
    """Adds `scale * row` to the field. Returns a bound on the size of what was added to any entry."""
    mass = _like(field, 0.0)
    for j in range(0, len(row), _LANES):
        _prefetch(row, (min(j + 32 * _LANES, len(row) - 1),))
        lanes = _read(row, (j,))
        _store(field, (j,), _fetch(field, (j,)) + scale * lanes)
        mass = _max(mass, _abs(lanes))
    return _abs(scale) * _total(mass)


@_inline
def _turned_square(matrix: Any, i: int, j: int, rows: int) -> Any:
    """The columns of the square that starts at (i, j). The last of `rows` stands in for any beyond it."""
    last = rows - 1
    upper = _read(matrix, (i, j)), _read(matrix, (min(i + 1, last), j))
    upper_2 = _read(matrix, (min(i + 2, last), j)), _read(matrix, (min(i + 3, last), j))
    lower = _read(matrix, (min(i + 4, last), j)), _read(matrix, (min(i + 5, last), j))
    lower_2 = _read(matrix, (min(i + 6, last), j)), _read(matrix, (min(i + 7, last), j))
    return _transposed(upper + upper_2 + lower + lower_2)


@_kernel
def _looks_symmetric(matrix: Any) -> bool:
    """Compares the first columns with the first rows: all of them, up to 128 by 128."""
    # numba renews its cache only when this file changes, so call no `_inline` function of another file.
    size, differs = len(matrix), False
    for i in range(0, min(size, max(_LANES, 128 * 128 // size)), _LANES):
        for j in range(i, size, _LANES):
            columns = _turned_square(matrix, j, i, size)
            for row in range(min(_LANES, size - i)):
                differs |= _any(size - j, columns[row] != _read(matrix, (i + row, j)))
    return not differs


@_inline
def _start_field(field: Any, columns: Any, mirrored: bool, v: Any) -> float:
    """Sets the field to `v @ columns`. Returns a bound on the sum of the sizes of any entry's terms."""
    if mirrored:
        return _start_mirrored(field, columns, v)
    mass = 0.0
    for i in range(len(columns)):
        if v[i] != 0.0:
            mass += _add_row(field, columns[i], v[i])
    return mass


@_inline
def _start_mirrored(field: Any, matrix: Any, v: Any) -> float:
    """Reads only the upper half of a symmetric matrix. The padding of `v` must still be 0."""
    size, weight, largest = len(matrix), 0.0, _like(field, 0.0)
    for i in range(0, size, 2):
        own, below, first, second = i & -_LANES, min(i + 1, size - 1), v[i], v[i + 1]
        a = b = _like(field, 0.0)
        for j in range(own, size, _LANES):
            _prefetch(matrix, (i + 2, j))
            _prefetch(matrix, (i + 3, j))
            p, q = _read(matrix, (i, j)), _read(matrix, (below, j))
            _store(field, (j,), _fetch(field, (j,)) + first * p + second * q)
            largest = _max(largest, _abs(p) + _abs(q))
            if j > own:
                a, b = a + p * _fetch(v, (j,)), b + q * _fetch(v, (j,))
        field[i] += _total(a)
        field[i + 1] += _total(b)
        weight += _abs(first) + _abs(second)
    return weight * _total(largest)


def _columns(matrix: Any, symmetric: bool, steps: int) -> tuple[Any, bool]:
    """The columns as contiguous rows, and whether they are the rows; none, for too few steps."""
    if steps >= len(matrix) and symmetric and _looks_symmetric(matrix):
        return matrix, True
    repaid = steps >= len(matrix) * (1 if matrix.T.flags.c_contiguous else 16)
    return np.ascontiguousarray(matrix.T if repaid else matrix.T[:0]), False
