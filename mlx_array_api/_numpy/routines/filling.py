"""Arrays that are made by a rule."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._api.creation import asarray, diag, eye, linspace, ones, ones_like, tril
from ..._api.elementwise import log10, sign
from ..._api.manipulation import broadcast_arrays, moveaxis, stack
from ..._array.array import Array
from ..._array.operands import WEAK
from ..._base import dtypes as dt
from ..._base.devices import CPU
from ..._base.shapes import as_shape
from ._common import array, as_type, flat, known, promoted, routine
from .index_helpers import indices


@routine
def identity(n: int, dtype: dt.DTypeLike = None) -> Array:
    """The identity matrix with `n` rows."""
    return eye(n, dtype=dtype)


@routine
def tri(N: int, M: int | None = None, k: int = 0, dtype: dt.DTypeLike = None) -> Array:
    """An `N` by `M` matrix with ones on and below diagonal `k`, and zeros above."""
    return tril(ones((N, N if M is None else M), dtype=dtype), k=k)


@routine
def diagflat(v: Any, k: int = 0) -> Array:
    """The square matrix with the elements of `v` on diagonal `k`."""
    return diag(flat(array(v)), k)


@routine
def vander(x: Any, N: int | None = None, increasing: bool = False) -> Array:
    """The first `N` powers of a vector as columns, the highest first unless `increasing`."""
    base = array(x)
    if base.ndim != 1:
        raise ValueError(f"vander: x must be one-dimensional, got shape {base.shape}")
    (count,) = as_shape("vander", base.size if N is None else N)
    if base.dtype.kind not in "fc":
        base = as_type(base, dt.promote(base.dtype, dt.int64))
    powers = [ones_like(base)]
    for _ in range(count - 1):
        powers.append(powers[-1] * base)
    return stack(powers if increasing else powers[::-1])[:count].T.copy()


@routine
def geomspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    dtype: dt.DTypeLike = None,
    axis: int = 0,
) -> Array:
    """`num` values with a constant ratio from `start` to `stop`, which must not be zero."""
    ends = promoted(start, stop)
    inferred = dt.floating(ends[0].dtype)
    if type(start) in WEAK and type(stop) in WEAK:
        inferred = array(start * 1.0 + stop).dtype
        ends = [asarray(x, device=CPU).to_device(ends[0].device) for x in (start, stop)]
    dtype = inferred if dtype is None else dt.as_dtype("geomspace", dtype)
    wide = dt.promote(dt.promote(inferred, dtype), dt.float64)
    first, last = broadcast_arrays(*[as_type(x, wide) for x in ends])
    if known(((first == 0) | (last == 0)).any()):
        raise ValueError("geomspace: a geometric sequence cannot include zero")
    turn = sign(first)
    result = turn * 10.0 ** linspace(
        log10(first / turn), log10(last / turn), num, endpoint=endpoint
    )
    result[:1] = first
    if endpoint and num > 1:
        result[-1] = last
    return as_type(moveaxis(result, 0, axis), dtype)


def fromfunction(
    function: Callable[..., Any], shape: Any, *, dtype: dt.DTypeLike = None, **kwargs: Any
) -> Any:
    """What `function` gives for the coordinates of a grid, one array an axis, floats by default."""
    return function(*indices(shape, array(0.0).dtype if dtype is None else dtype), **kwargs)
