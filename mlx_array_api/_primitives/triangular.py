"""The LU factorisation and substitution, which NumPy does not offer, as recursions on halves.

Nearly all of their arithmetic is then in matrix products. Neither fails on any input: a zero
pivot stays in U, and dividing by one gives infinity or NaN.
"""

from __future__ import annotations

import mlx.core as mx
import numpy as np

from .._base.errors import LinAlgError
from .base import Value, is_complex
from .elementwise import DIVIDE

#: LAPACK's general solver is quicker than halving further, up to this order.
_BLOCK = 32


def _by_halves(a: Value, lower: bool) -> tuple[slice, slice]:
    """The rows that can be solved for alone, and those that depend on them."""
    half = a.shape[-1] // 2
    top, bottom = slice(half), slice(half, None)
    return (top, bottom) if lower else (bottom, top)


def mlx_substitute(a: Value, b: Value, lower: bool, unit_diagonal: bool) -> Value:
    """MLX's own inverts the triangle, which loses digits, and fails inside `mx.eval`."""
    if a.shape[-1] == 1:
        if unit_diagonal:
            return b
        return DIVIDE.mlx(b, a) if is_complex(a) else b / a
    first, rest = _by_halves(a, lower)
    x = mlx_substitute(a[..., first, first], b[..., first, :], lower, unit_diagonal)
    b = b[..., rest, :] - a[..., rest, first] @ x
    y = mlx_substitute(a[..., rest, rest], b, lower, unit_diagonal)
    return mx.concatenate([x, y] if lower else [y, x], -2)


def _solve_block(a: Value, b: Value, lower: bool, unit_diagonal: bool) -> Value | None:
    """LAPACK exchanges no rows of an upper triangle, so its general solver just substitutes."""
    step = -1 if lower else 1
    a = np.triu(a[..., ::step, ::step])
    if unit_diagonal:
        np.einsum("...ii->...i", a)[...] = 1
    if not np.isfinite(a).all():  # it would spread to the rows that do not depend on it
        return None
    try:
        return np.linalg.solve(a, b[..., ::step, :])[..., ::step, :]
    except LinAlgError:
        return None


def _substitute_in_place(a: Value, b: Value, lower: bool, unit_diagonal: bool) -> None:
    order = a.shape[-1]
    if order == 1:
        if not unit_diagonal:
            b /= a
        return
    # With many right-hand sides or matrices, the calls of NumPy cost little beside the work.
    if order <= _BLOCK and b.size <= order * 2 * _BLOCK:
        solution = _solve_block(a, b, lower, unit_diagonal)
        if solution is not None:
            b[...] = solution
            return
    first, rest = _by_halves(a, lower)
    _substitute_in_place(a[..., first, first], b[..., first, :], lower, unit_diagonal)
    b[..., rest, :] -= _product(a[..., rest, first], b[..., first, :])
    _substitute_in_place(a[..., rest, rest], b[..., rest, :], lower, unit_diagonal)


def _product(a: Value, b: Value) -> Value:
    return a * b if a.shape[-1] == 1 else a @ b


def host_substitute(a: Value, b: Value, lower: bool, unit_diagonal: bool) -> Value:
    x = np.array(b, order="C")
    _substitute_in_place(a, x, lower, unit_diagonal)
    return x


def _eliminate(x: Value, order: Value, start: int, stop: int) -> None:
    """Factorise these columns of a 3-D stack in place, exchanging whole rows."""
    if stop - start > 1:
        half = (start + stop) // 2
        _eliminate(x, order, start, half)
        _update(x, start, half, stop)
        _eliminate(x, order, half, stop)
        return
    column = x[:, start:, start]
    size = abs(column.real) + abs(column.imag) if x.dtype.kind == "c" else abs(column)  # as LAPACK
    each, best = np.arange(len(x)), start + size.argmax(-1)
    for rows in (x, order):
        rows[each, best], rows[:, start] = rows[:, start].copy(), rows[each, best]
    pivot = column[:, :1]
    column[:, 1:] /= np.where(pivot == 0, 1, pivot)


def _update(x: Value, start: int, half: int, stop: int) -> None:
    """Apply the elimination of the columns before `half` to those after it."""
    done, later = slice(start, half), slice(half, stop)
    _substitute_in_place(x[:, done, done], x[:, done, later], True, True)
    x[:, half:, later] -= _product(x[:, half:, done], x[:, done, later])


def host_lu(x: Value) -> list[Value]:
    *batch, rows, columns = x.shape
    packed = np.array(x, order="C").reshape(-1, rows, columns)
    order = np.tile(np.arange(rows, dtype=np.int64), (len(packed), 1))
    _eliminate(packed, order, 0, min(rows, columns))
    if columns > rows:
        _update(packed, 0, rows, columns)
    return [packed.reshape(x.shape), order.reshape(*batch, rows)]


def _padded(x: Value, rows: int, columns: int) -> Value:
    extra = [(0, rows - x.shape[-2]), (0, columns - x.shape[-1])]
    return mx.pad(x, [(0, 0)] * (x.ndim - 2) + extra)


def mlx_lu(x: Value) -> list[Value]:
    rows, columns = x.shape[-2:]
    # MLX's LU of a 1 x 1 matrix overruns a buffer. Zeros at the end are never chosen as pivots.
    shape = max(rows, 2), max(columns, 2)
    places, lower, upper = mx.linalg.lu(_padded(x, *shape))
    below = mx.tri(*shape, -1, mx.bool_)
    packed = mx.where(below, _padded(lower, *shape), _padded(upper, *shape))
    return [packed[..., :rows, :columns], mx.argsort(places, -1)[..., :rows].astype(mx.int64)]
