"""The host's QR and SVD, which for a tall matrix come from the Cholesky factor of ``x.T @ x``.

That takes only matrix products, which are several times faster than LAPACK's reflections. It
squares the condition number, so it is used only where that costs no digits: float32 is worked in
doubles, and doubles get a second pass (Yamamoto et al., 2015).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .base import Value
from .matmul import MATMUL

_LEAST_SIZE = 2**16
_LEAST_ASPECT = 16
#: By item size, with the columns scaled to one length.
_WORST_CONDITION = {4: 2**11, 8: 2**6}
_SAFE_SQUARE = 1e200
_UNSURE = 1e-9


class _Factors(NamedTuple):
    """Q is ``basis @ mix``. All are doubles."""

    basis: Value
    mix: Value
    r: Value

    def q_times(self, small: Value, dtype: Value) -> Value:
        return MATMUL.host(self.basis, self.mix @ small).astype(dtype, copy=False)


def _signs(top: Value) -> Value | None:
    """What reflections would give each column, from the top square of Q (Ballard et al., 2014)."""
    signs = np.empty(len(top))
    for j in range(len(top)):
        pivot = top.item(j, j)
        if not _UNSURE < abs(pivot) < 1 - _UNSURE:  # rounding decides, or LAPACK does not reflect
            return None
        signs[j] = sign = -1 if pivot > 0 else 1
        top[j + 1 :, j + 1 :] -= top[j + 1 :, j, None] * (top[j, j + 1 :] / (pivot - sign))
    return signs


def _factors(x: Value) -> _Factors | None:
    """None, unless `x` is one real matrix that is large, tall and well conditioned."""
    if x.ndim != 2 or x.size < _LEAST_SIZE or x.dtype.char not in "fd":
        return None
    if len(x) < _LEAST_ASPECT * x.shape[1]:
        return None
    basis = x.astype(np.float64, copy=not x.flags.forc)
    gram = MATMUL.host(basis.T, basis)
    squares = gram.diagonal()
    if not 1 / _SAFE_SQUARE < squares.min() <= squares.max() < _SAFE_SQUARE:
        return None
    lengths = np.sqrt(squares)
    gram = gram / lengths / lengths[:, None]
    spectrum = np.linalg.eigvalsh(gram)
    if not spectrum[0] * _WORST_CONDITION[x.itemsize] ** 2 > spectrum[-1]:
        return None
    r = np.linalg.cholesky(gram).T
    mix, r = np.linalg.inv(r) / lengths[:, None], r * lengths
    if (signs := _signs(basis[: len(r)] @ mix)) is None:
        return None
    if x.itemsize == 8:
        basis = MATMUL.host(basis, mix)
        again = np.linalg.cholesky(MATMUL.host(basis.T, basis)).T
        mix, r = np.linalg.inv(again), again @ r
    return _Factors(basis, mix * signs, np.triu(signs[:, None] * r))


def qr(x: Value, complete: bool) -> Value:
    if complete or (found := _factors(x)) is None:
        return np.linalg.qr(x, "complete" if complete else "reduced")
    return [found.q_times(np.eye(len(found.r)), x.dtype), found.r.astype(x.dtype)]


def svd(x: Value, full: bool) -> Value:
    is_wide = x.shape[-2] < x.shape[-1]
    if full or (found := _factors(x.mT if is_wide else x)) is None:
        return np.linalg.svd(x, full)
    u, s, vh = np.linalg.svd(found.r.T if is_wide else found.r)
    if is_wide:
        return [u.astype(x.dtype), s.astype(x.dtype), found.q_times(vh.T, x.dtype).T]
    return [found.q_times(u, x.dtype), s.astype(x.dtype), vh.astype(x.dtype)]


def svdvals(x: Value) -> Value:
    found = _factors(x.mT if x.shape[-2] < x.shape[-1] else x)
    return np.linalg.svdvals(x) if found is None else np.linalg.svdvals(found.r).astype(x.dtype)
