"""NumPy's chains of products, and its systems with more than two axes."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from .._api.manipulation import moveaxis
from .._array.array import Array, as_array
from .._array.output import deliver
from .._base.errors import LinAlgError, reported_as
from .._base.shapes import as_axes, as_int
from ._factorizations import inv, solve


def _cheapest_product(factors: list[Array]) -> Array:
    """Bracket a chain so that it takes the fewest multiplications."""
    sides = [x.shape[0] for x in factors] + [factors[-1].shape[1]]
    #: For the factors from `start` up to `stop`: the cost, and where to split them.
    best = {(start, start + 1): (0, start) for start in range(len(factors))}
    for length in range(2, len(factors) + 1):
        for start in range(len(factors) - length + 1):
            stop = start + length
            ends = sides[start] * sides[stop]
            best[start, stop] = min(
                (best[start, split][0] + best[split, stop][0] + ends * sides[split], split)
                for split in range(start + 1, stop)
            )

    def product(start: int, stop: int) -> Array:
        split = best[start, stop][1]
        return factors[start] if split == start else product(start, split) @ product(split, stop)

    return product(0, len(factors))


def multi_dot(arrays: Sequence[Array], *, out: Array | None = None) -> Array:
    """The product of matrices, in the cheapest order. The first and the last may be vectors."""
    factors = [as_array("multi_dot", x) for x in arrays]
    if len(factors) < 2:
        raise ValueError(f"multi_dot: needs at least two arrays, got {len(factors)}")
    first, *middle, last = factors
    factors = [first[None] if first.ndim == 1 else first, *middle]
    factors.append(last[:, None] if last.ndim == 1 else last)
    for x in factors:
        if x.ndim != 2:
            raise LinAlgError(f"multi_dot: Array must be two-dimensional, got shape {x.shape}")
    with reported_as("multi_dot"):
        result = _cheapest_product(factors).reshape(first.shape[:-1] + last.shape[1:])
    return deliver("multi_dot", result if result.ndim else result[()], out)


def tensorsolve(a: Array, b: Array, axes: Sequence[int] | None = None) -> Array:
    """The `x` for which ``tensordot(a, x, axes=x.ndim) == b``, once `axes` of `a` are last."""
    a, b = as_array("tensorsolve", a), as_array("tensorsolve", b)
    if axes is not None:
        moved = as_axes("tensorsolve", axes, a.ndim)
        a = moveaxis(a, moved, tuple(range(-len(moved), 0)))
    shape = a.shape[b.ndim - a.ndim :]
    size = prod(shape)
    if a.size != size * size:
        raise LinAlgError(
            f"tensorsolve: needs as many equations as unknowns, got shapes {a.shape} and {b.shape}"
        )
    with reported_as("tensorsolve"):
        return solve(a.reshape(size, size), b.reshape(b.size)).reshape(shape)


def tensorinv(a: Array, ind: int = 2) -> Array:
    """The inverse for `tensordot` over the first `ind` axes of `a`, which become its last."""
    a, ind = as_array("tensorinv", a), as_int("tensorinv", "ind", ind)
    if ind < 1:
        raise ValueError(f"tensorinv: ind must be positive, got {ind}")
    front, back = a.shape[:ind], a.shape[ind:]
    with reported_as("tensorinv"):
        return inv(a.reshape(prod(front), prod(back))).reshape(back + front)
