"""Helpers of generated numba code: products of two matrices, and updates delayed to become such."""

from typing import Any

import numpy as np

from codegen.runtime.kernels import _inline, _routine
from codegen.runtime.lanes import _LANES, _WIDE, _fetch, _like, _load, _store
from codegen.runtime.products import _turned_square, _vector_matrix


@_inline
def _pack(panel: Any, b: Any, turned: bool, start: int, depth: int, j: int, columns: int) -> None:
    """Copies two lanes' width of the right factor to the panel, where it stays in the nearest cache."""
    for half in range(0, min(2 * _LANES, columns - j), _LANES):
        if not turned:
            for k in range(depth):
                _store(panel, (k, half), _load(b, (start + k, j + half)))
            continue
        for k in range(start, start + depth, _LANES):
            square = _turned_square(b, j + half, k, columns)
            for row in range(_LANES):
                _store(panel, (k - start + row, half), square[row])


@_inline
def _put(out: Any, i: int, j: int, lanes: Any, adds: bool) -> None:
    for row in range(4):
        _store(out, (i + row, j), _fetch(out, (i + row, j)) + lanes[row] if adds else lanes[row])


@_inline
def _tile(a: Any, rows: int, i: int, start: int, depth: int, panel: Any) -> Any:
    """Four rows of `a` times each half of the panel. A half that the caller drops is never computed."""
    p, q = np.uintp(i), np.uintp(min(i + 1, rows - 1))
    r, s = np.uintp(min(i + 2, rows - 1)), np.uintp(min(i + 3, rows - 1))
    p0 = p1 = q0 = q1 = r0 = r1 = s0 = s1 = _like(panel, 0.0)
    for k in range(depth):
        left, right, at = _fetch(panel, (k, 0)), _fetch(panel, (k, _LANES)), np.uintp(start + k)
        p0, p1 = p0 + a[p, at] * left, p1 + a[p, at] * right
        q0, q1 = q0 + a[q, at] * left, q1 + a[q, at] * right
        r0, r1 = r0 + a[r, at] * left, r1 + a[r, at] * right
        s0, s1 = s0 + a[s, at] * left, s1 + a[s, at] * right
    return (p0, q0, r0, s0), (p1, q1, r1, s1)


@_routine
def _gemm(panel: Any, out: Any, a: Any, b: Any, turned: bool, sizes: Any, adds: bool) -> None:
    """Sets `out` to `a @ b`, or `a @ b.T` if turned, or adds to it. Sizes: rows, inner, columns."""
    rows, inner, columns = sizes
    for start in range(0, inner, len(panel)):
        depth = min(len(panel), inner - start)
        for j in range(0, columns, 2 * _LANES):
            _pack(panel, b, turned, start, depth, j, columns)
            for i in range(0, rows, 4):
                if _WIDE:
                    left, right = _tile(a, rows, i, start, depth, panel)
                else:
                    left = right = _tile(a, rows, i, start, depth, panel)[0]
                _put(out, i, j, left, adds or start > 0)
                if j + _LANES < columns:
                    if not _WIDE:
                        right = _tile(a, rows, i, start, depth, panel)[1]
                    _put(out, i, j + _LANES, right, adds or start > 0)


@_inline
def _repays_delay(inputs: int, outputs: int, rows: int) -> bool:
    """Whether a layer is wide enough for matrix products to beat a sweep for each sample."""
    return inputs >= 96 and outputs >= 32 and inputs * outputs >= 8192 and rows >= 16


@_inline
def _look_ahead(
    panel: Any, rows: Any, row: int, matrix: Any, width: int, turned: bool, ahead: Any, gram: Any
) -> None:
    """At the start of a block of rows: their products with the matrix, and with each other."""
    if row % len(gram) == 0:
        block = rows[row : row + len(gram)]
        _gemm(panel, ahead, block, matrix, turned, (len(block), rows.shape[1], width), False)
        _gemm(panel, gram, block, block, True, (len(block), rows.shape[1], len(block)), False)


@_inline
def _as_updated(row: int, width: int, j: int, ahead: Any, gram: Any, late: Any) -> Any:
    """Lanes j of the row's product with the matrix, as if the updates before it had been made."""
    slot = row % len(gram)
    return _fetch(ahead, (slot, j)) + _vector_matrix(gram[slot], late, (slot, width), j, None, None)[0]


@_inline
def _catch_up(
    panel: Any, rows: Any, row: int, matrix: Any, width: int, turned: bool, late: Any, factor: Any
) -> None:
    """Puts the row's update aside, and at the end of a block makes all that wait."""
    slot = row % len(late)
    for j in range(0, width, _LANES):
        _store(late, (slot, j), _fetch(factor, (j,)))
        _store(factor, (j,), 0.0)
    if slot == len(late) - 1 or row == len(rows) - 1:
        block = rows[row - slot : row + 1]
        if turned:
            _gemm(panel, matrix, late.T, block, False, (width, len(block), rows.shape[1]), True)
        else:
            _gemm(panel, matrix, block.T, late, False, (rows.shape[1], len(block), width), True)
