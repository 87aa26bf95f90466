"""QR and SVD of tall real matrices from products alone, which is several times faster than LAPACK.

A pass factorises the small matrix ``x.T @ x`` on the host, and multiplies `x` by the inverse of
that factor. The product of the two stays within rounding of `x`. Only orthogonality suffers, by the
square of the condition number, so passes are repeated until that is near one. The factor is
Cholesky's if that is well conditioned (Yamamoto et al., 2015), and otherwise comes from the
eigenvectors (Stathopoulos and Wu, 2002).

A back end supplies the few operations that touch the tall matrix, as a subclass of `Tall`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .base import Value
from .matmul import MATMUL

_MAX_PASSES = 7  # a matrix without full rank needs three or four
#: How far the inverse factor may multiply squared errors: in the last pass, and as Cholesky's.
_LAST_GROWTH, _CHOLESKY_GROWTH = 4, 64
_UNSURE = 1e-9
_LEAST_SIZE, _LEAST_ASPECT = 2**16, 16  # on the host


class _Factors(NamedTuple):
    """The matrix is ``basis @ mix @ r``, and the product of the first two is orthonormal."""

    basis: Any
    mix: Value
    r: Value


def _cholesky(gram: Value) -> tuple[Value, Value, float]:
    """The upper factor, its inverse, and by how much that multiplies the errors of `gram`."""
    try:
        factor = np.linalg.cholesky(gram).mT
        inverse = np.linalg.inv(factor)
    except np.linalg.LinAlgError:
        return None, None, np.inf
    return factor, inverse, (inverse * inverse).sum(-2).max()


def _signs(top: Value, eps: float, least_pivot: float) -> Value | None:
    """The signs that LAPACK would give the columns of Q, from its top square.

    They depend on nothing else (Ballard et al., 2014), so any short Q with that top has them too.
    """
    slack = 1024 * eps
    try:
        rest = np.linalg.cholesky((1 + slack) * np.eye(top.shape[-1]) - top.mT @ top).mT
    except np.linalg.LinAlgError:
        return None
    packed, taus = np.linalg.qr(np.concatenate([top, rest], -2), "raw")
    # Near one, rounding decides. Near two, LAPACK may find nothing to reflect.
    if not 1 + least_pivot <= taus.min() <= taus.max() < 2 - _UNSURE - 8 * slack:
        return None
    return np.sign(packed.diagonal(0, -2, -1))


class Tall(ABC):
    """Factorisations of a back end's stacks `x`. All small matrices are NumPy's doubles.

    Each gives None if the matrix needs reflections after all, as it does if a value is not finite.

    Args:
        dtype: the precision that is wanted.
        working: that of the products.
    """

    #: Whether to spend passes on a matrix without full rank, or whose squares leave the range.
    is_thorough = True

    def __init__(self, dtype: Any, working: Any = None) -> None:
        self.eps, self.working = float(np.finfo(dtype).eps), np.finfo(working or dtype)

    @abstractmethod
    def gram(self, x: Any) -> Value:
        """``x.mT @ x``, without the errors of a long sum."""

    @abstractmethod
    def times(self, x: Any, small: Value, top: Value = None) -> Any:
        """``x @ small``, with `top` in place of its first rows if that is given."""

    @abstractmethod
    def top(self, x: Any) -> Value:
        """As many rows as there are columns."""

    @abstractmethod
    def peaks(self, x: Any) -> Value:
        """The greatest magnitude in each column."""

    @np.errstate(all="ignore")
    def _factors(self, x: Any) -> _Factors | None:
        r, eps, limit = None, float(self.working.eps), float(self.working.max) ** 0.7
        for turn in range(_MAX_PASSES):
            gram = self.gram(x)
            squares = gram.diagonal(0, -2, -1)
            empty = squares < 1 / limit
            if empty.any() or not squares.max() < limit:
                peaks = self.peaks(x)
                if not (self.is_thorough and np.isfinite(peaks).all()):
                    return None
                if peaks[empty].any() or not squares.max() < limit:  # so this pass only scales
                    most = self.working.maxexp - 2
                    scales = np.ldexp(1.0, np.frexp(peaks)[1].clip(-most, most))[..., None]
                    x = self.times(x, np.eye(gram.shape[-1]) / scales)
                    r = scales * (np.eye(gram.shape[-1]) if r is None else r)
                    continue
            lengths = np.sqrt(squares + empty)[..., None, :]
            gram = gram / lengths / lengths.mT
            factor, inverse, growth = _cholesky(gram)
            is_singular = False
            if not growth * eps <= _CHOLESKY_GROWTH * self.eps:
                values, vectors = np.linalg.eigh(gram)
                vectors -= vectors @ (vectors.mT @ vectors - np.eye(gram.shape[-1])) / 2  # polish
                floor = 4 * eps * np.maximum(values[..., -1:], 1)
                is_singular = (values < floor).any()
                roots = np.sqrt(np.maximum(values, floor))[..., None, :]
                factor, inverse = (vectors * roots).mT, vectors / roots
            factor, mix = factor * lengths * ~empty[..., None, :], inverse / lengths.mT
            r = factor if r is None else factor @ r
            if growth * eps <= _LAST_GROWTH * self.eps:
                return _Factors(x, mix, r) if np.isfinite(r).all() else None
            if is_singular and not self.is_thorough:
                return None
            top = None
            if is_singular:  # later passes grow this rounding error into the columns that Q lacks
                noise = np.random.default_rng(turn).uniform(-eps, eps, gram.shape[-2:])
                top = (self.top(x) + noise * lengths / len(noise) ** 0.5) @ mix
            x = self.times(x, mix, top)
        return None

    def _triangular(self, x: Any, with_signs: bool) -> _Factors | None:
        """With LAPACK's signs, if they are asked for."""
        if (found := self._factors(x)) is None:
            return None
        basis, mix, r = found
        if np.tril(r, -1).any():
            turn, r = np.linalg.qr(r)
            mix = mix @ turn
        if with_signs:
            least_pivot = -1 if self.is_thorough else _UNSURE
            if (signs := _signs(self.top(basis) @ mix, self.eps, least_pivot)) is None:
                return None
            mix, r = mix * signs[..., None, :], r * signs[..., None] + 0
        return _Factors(basis, mix, r)

    def qr(self, x: Any, with_signs: bool = True) -> tuple[Any, Value] | None:
        """The reduced Q as the back end's own array, and R."""
        found = self._triangular(x, with_signs)
        return found and (self.times(found.basis, found.mix), found.r)

    def svd(self, x: Any, with_signs: bool = False, is_transposed: bool = False) -> Any:
        """The reduced U as the back end's own array, the values, and Vh.

        With the signs, these are NumPy's vectors: for `x`, or for its transpose.
        """
        if (found := self._triangular(x, True) if with_signs else self._factors(x)) is None:
            return None
        u, s, vh = np.linalg.svd(found.r.mT if is_transposed else found.r)
        u, vh = (vh.mT, u.mT) if is_transposed else (u, vh)
        return self.times(found.basis, found.mix @ u), s, vh

    def svdvals(self, x: Any) -> Value:
        found = self._factors(x)
        return found and np.linalg.svdvals(found.r)


class _Host(Tall):
    """It works in doubles, so singles need just one pass."""

    is_thorough = False

    def gram(self, x: Value) -> Value:
        return MATMUL.host(x.T, x)

    def times(self, x: Value, small: Value, top: Value = None) -> Value:
        return MATMUL.host(x, small)

    def top(self, x: Value) -> Value:
        return x[: x.shape[1]]

    def peaks(self, x: Value) -> Value:
        return np.abs(x).max(0)


def _on_host(method: Callable[..., Any], x: Value, *options: bool) -> Any:
    """None, unless `x` is one real matrix that is large and tall."""
    if x.ndim != 2 or x.size < _LEAST_SIZE or x.dtype.char not in "fd":
        return None
    if len(x) < _LEAST_ASPECT * x.shape[1]:
        return None
    return method(_Host(x.dtype, np.float64), x.astype(np.float64, copy=not x.flags.forc), *options)


def host_qr(x: Value, complete: bool) -> Value:
    if complete or (found := _on_host(Tall.qr, x)) is None:
        return np.linalg.qr(x, "complete" if complete else "reduced")
    return [part.astype(x.dtype, copy=False) for part in found]


def host_svd(x: Value, full: bool) -> Value:
    is_wide = x.shape[-2] < x.shape[-1]
    if full or (found := _on_host(Tall.svd, x.mT if is_wide else x, True, is_wide)) is None:
        return np.linalg.svd(x, full)
    u, s, vh = (part.astype(x.dtype, copy=False) for part in found)
    return [vh.T, s, u.T] if is_wide else [u, s, vh]


def host_svdvals(x: Value) -> Value:
    found = _on_host(Tall.svdvals, x.mT if x.shape[-2] < x.shape[-1] else x)
    return np.linalg.svdvals(x) if found is None else found.astype(x.dtype)
