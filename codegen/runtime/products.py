"""Helpers of generated numba code: matrices times vectors, and such products kept up to date."""

from typing import Any

import numpy as np

from codegen.runtime.kernels import _abs, _inline, _kernel, _max, _update
from codegen.runtime.lanes import _LANES, _fetch, _first, _like, _load, _store, _total, _totals, _transposed


@_inline
def _vector(x: Any, j: int) -> Any:
    """Lanes of a vector, without a mask if possible: a masked load of what was just stored can stall."""
    if x is not None and j + _LANES <= len(x):
        return _fetch(x, (j,))
    return _load(x, (j,))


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
        c, d = c + x[np.uintp(i + 2)] * r, d + x[np.uintp(i + 3)] * s
        moved |= p_moved | q_moved | r_moved | s_moved
    a = (a + b) + (c + d)
    for i in range(shape[0] & -4, shape[0]):
        p, p_moved = _piece(matrix, i, j, shape[1], left, part, i)
        a, moved = a + x[np.uintp(i)] * p, moved | p_moved
    return a, moved


@_inline
def _four_rows(x: Any, matrix: Any, shape: Any, i: int, left: Any, right: Any) -> Any:
    a = b = c = d = _like(matrix, 0.0)
    moved, (rows, width) = False, shape
    for j in range(0, width if i < rows else 0, _LANES):
        lanes, part = _vector(x, j), _vector(right, j)
        p, p_moved = _piece(matrix, i, j, width, left, part, i)
        q, q_moved = _piece(matrix, i + 1, j, width, left, part, min(i + 1, rows - 1))
        r, r_moved = _piece(matrix, i + 2, j, width, left, part, min(i + 2, rows - 1))
        s, s_moved = _piece(matrix, i + 3, j, width, left, part, min(i + 3, rows - 1))
        if width - j < _LANES:
            p, q, r, s = _first(width - j, p), _first(width - j, q), _first(width - j, r), _first(width - j, s)
            lanes = _first(width - j, lanes)
        a, b, c, d = a + p * lanes, b + q * lanes, c + r * lanes, d + s * lanes
        moved |= p_moved | q_moved & (i + 1 < rows) | r_moved & (i + 2 < rows) | s_moved & (i + 3 < rows)
    return (a, b, c, d), moved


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
    return _totals(upper + lower), upper_moved | lower_moved


@_inline
def _add_row(field: Any, row: Any, scale: float) -> float:
    """Adds `scale * row` to the field. Returns a bound on the size of what was added to any entry."""
    mass = _like(field, 0.0)
    for j in range(0, len(row), _LANES):
        lanes = _load(row, (j,))
        _store(field, (j,), _fetch(field, (j,)) + scale * lanes)
        mass = _max(mass, _abs(lanes))
    return _abs(scale) * _total(mass)


@_kernel
def _looks_symmetric(matrix: Any) -> bool:
    """Compares the first columns with the first rows: all of them, up to 128 by 128."""
    columns = max(8, 128 * 128 // len(matrix))
    same = True
    for i in range(len(matrix)):
        for j in range(min(i, columns)):
            same &= matrix[i, j] == matrix[j, i]
    return same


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
    for i in range(0, size, 4):
        own, last = i & -_LANES, size - 1
        a = b = c = d = _like(field, 0.0)
        for j in range(own, size, _LANES):
            p, q = _load(matrix, (i, j)), _load(matrix, (min(i + 1, last), j))
            r, s = _load(matrix, (min(i + 2, last), j)), _load(matrix, (min(i + 3, last), j))
            _store(field, (j,), _fetch(field, (j,)) + (v[i] * p + v[i + 1] * q + v[i + 2] * r + v[i + 3] * s))
            largest = _max(largest, _abs(p) + _abs(q) + _abs(r) + _abs(s))
            lanes = _first(_LANES if j > own else 0, _fetch(v, (j,)))
            a, b, c, d = a + p * lanes, b + q * lanes, c + r * lanes, d + s * lanes
        totals = _total(a), _total(b), _total(c), _total(d)
        for row in range(4):
            field[i + row] += totals[row]
            weight += _abs(v[i + row])
    return weight * _total(largest)


def _columns(matrix: Any, symmetric: bool, steps: int) -> tuple[Any, bool]:
    """The columns as contiguous rows, and whether they are the rows; none, for too few steps."""
    if steps >= len(matrix) and symmetric and _looks_symmetric(matrix):
        return matrix, True
    repaid = steps >= len(matrix) * (1 if matrix.T.flags.c_contiguous else 16)
    return np.ascontiguousarray(matrix.T if repaid else matrix.T[:0]), False
