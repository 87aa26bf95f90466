"""Pieces that the functions of `linalg` and their derivatives share."""

from __future__ import annotations

from .._api.creation import arange, eye, tril, triu
from .._api.data_types import finfo
from .._api.elementwise import floor, isfinite, log2
from .._api.indexing import take_along_axis
from .._api.manipulation import concat
from .._api.searching import where
from .._array.array import Array, wrap
from .._array.handle import load
from .._base import dtypes as dt
from .._ir.node import TRACED
from .._primitives import linalg as la
from .._runtime.record import frozen, record, record_many
from .._runtime.tracing import Trace
from .functions import stop_gradient
from .nodes import layers
from .opaque import Changes, Nodes, Opaque


def traces(x: Array) -> list[Trace]:
    """The transforms that are following `x`."""
    return [node.tracer.trace for node in layers(load(x)) if node.route is TRACED]


def differentiations(x: Array) -> int:
    """The order of the derivative that is being taken through `x`."""
    return sum([trace.differentiates for trace in traces(x)]) if load(x).route is TRACED else 0


def greatest(x: Array) -> int:
    """Read the greatest of some counts, if need be over all the examples of a `vmap`."""
    *_, node = layers(load(x))
    return int(wrap(node).max()) if node.size else 0


def adjoint(x: Array) -> Array:
    return x.mT.conj()


def on_diagonal(x: Array) -> Array:
    return eye(x.shape[-1], dtype=dt.bool, device=x.device)


def from_lower(x: Array) -> Array:
    """The Hermitian matrices that have these lower triangles."""
    below = tril(x, k=-1)
    return where(on_diagonal(x), x.real, below + adjoint(below))


def power_of_two(size: Array) -> Array:
    """A constant near each magnitude. Dividing by it is exact, and so is its reciprocal."""
    size, least = stop_gradient(size), finfo(size.dtype).smallest_normal
    size = where(isfinite(size) & (size > 0), size, 1).clip(least, 0.5 / least)
    return 2.0 ** floor(log2(size))


def unit_of(x: Array) -> Array:
    """For each matrix, a power of two near its greatest element."""
    return power_of_two(abs(stop_gradient(x)).max((-2, -1), keepdims=True))


def substitute(a: Array, b: Array, lower: bool, unit_diagonal: bool = False) -> Array:
    return wrap(record(la.SOLVE_TRIANGULAR, (load(a), load(b)), lower, unit_diagonal))


def over_upper(x: Array, upper: Array) -> Array:
    """``x @ inv(upper)``."""
    return substitute(upper.mT, x.mT, True).mT


def change_in_lu(packed: Array, order: Array, change: Array) -> Array:
    change = take_along_axis(change, order[..., None], axis=-2)
    rank = min(packed.shape[-2:])
    square = packed[..., :rank, :rank]
    reduced = substitute(square, change[..., :rank, :], True, True)
    # The last pivot divides nothing that is kept, and is zero for most singular matrices.
    last = on_diagonal(square) & (arange(rank, device=packed.device) == rank - 1)
    below = tril(over_upper(reduced[..., :rank], where(last, 1, square)), k=-1)
    upper = triu(reduced - below @ triu(packed[..., :rank, :]))
    lower = below + tril(square, k=-1) @ below
    top = concat([lower + upper[..., :rank], upper[..., rank:]], axis=-1)
    if packed.shape[-2] == rank:
        return top
    rest = over_upper(change[..., rank:, :] - packed[..., rank:, :] @ upper, square)
    return concat([top, rest], axis=-2)


def _lu_tangents(inputs: Nodes, tangents: Changes, results: Nodes) -> Changes:
    (change,), (packed, order) = tangents, results
    return [change and load(change_in_lu(wrap(packed), wrap(order), wrap(change))), None]


# Of a primitive's results, all or none must have tangents, and the permutation has none.
_LU = Opaque("lu", lambda x: record_many(la.LU_FACTOR, tuple(x)), _lu_tangents, transposable=True)


def lu_factor(x: Array) -> tuple[Array, Array]:
    packed, order = _LU([frozen(load(x))])
    return wrap(packed), wrap(order)


def unchecked_inverse(x: Array) -> Array:
    """Lazy, and not finite for a singular matrix, where `inv` would fail for the whole stack."""
    packed, order = lu_factor(x)
    exchange = (order[..., None] == arange(x.shape[-1], device=x.device)).astype(x.dtype)
    return substitute(packed, substitute(packed, exchange, True, True), False)
