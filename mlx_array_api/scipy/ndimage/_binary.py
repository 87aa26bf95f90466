"""Morphology of true and false elements. A dilation is the erosion of the complement."""

from __future__ import annotations

import operator
from functools import reduce
from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._api.replay import replayed
from ..._array.array import Array
from ..._base import dtypes as dt
from ..._numpy.routines._common import gather
from .._arguments import constant, operand
from .._delegation import Unsupported, computed
from ._arguments import Output, chosen_axes, origins, over_all_axes, real_input, require_in_order
from ._components import components, cross, is_connectivity
from ._windows import extended, neighbour, sliding

#: Reading whether anything still changes costs about as much as this many steps.
_STEPS_PER_LOOK = 8


@replayed
def _all_under(x: Array, chosen: Any, centre: list[int], border: bool) -> Array:
    padded = extended(x, chosen.shape, centre, "constant", border)
    if chosen.all() and chosen.size > 9:
        for axis, length in enumerate(chosen.shape):
            padded = sliding(operator.and_, padded, axis, length)
        return padded
    views = [neighbour(padded, chosen.shape, tap) for tap in np.argwhere(chosen).tolist()]
    return reduce(operator.and_, views) if views else xp.ones_like(x)


class _Element:
    """A structuring element, placed on the axes of an array."""

    def __init__(self, name: str, x: Array, structure: Any, origin: Any, axes: Any) -> None:
        axes = chosen_axes(name, axes, x.ndim)
        chosen = np.asarray(cross(len(axes)) if structure is None else constant(structure), bool)
        if chosen.ndim != len(axes):
            raise RuntimeError(f"{name}: structure and input must have same dimensionality")
        if not chosen.size:
            raise RuntimeError(f"{name}: structure must not be empty")
        require_in_order(axes, x.ndim)
        self.chosen = over_all_axes(name, "structure", chosen, axes, x.ndim)
        placed = list(zip(self.chosen.shape, origins(name, origin, axes, x.ndim), strict=True))
        self.centre = [length // 2 + shift for length, shift in placed]
        if not all([0 <= length // 2 + shift < length for length, shift in placed]):
            raise Unsupported("an origin outside the structure")

    def flip(self) -> None:
        self.centre = [n - 1 - i for n, i in zip(self.chosen.shape, self.centre, strict=True)]
        self.chosen = np.asarray(np.flip(self.chosen))

    def erode(self, x: Array, border: bool) -> Array:
        return _all_under(x, self.chosen, self.centre, border)

    def connects(self) -> bool:
        """Whether endless erosion takes away just whole connected components."""
        middle = (1,) * self.chosen.ndim
        is_centred = bool(middle) and tuple(self.centre) == middle
        return is_centred and is_connectivity(self.chosen) and bool(self.chosen[middle])


def _eroded(
    x: Array, element: _Element, iterations: int, mask: Array | None, border: bool
) -> Array:
    def step(y: Array) -> Array:
        return (
            element.erode(y, border)
            if mask is None
            else xp.where(mask, element.erode(y, border), y)
        )

    if not x.size:
        return x
    if iterations < 1 and element.connects():
        free = x if mask is None else x & mask
        labels, count = components(free, element.chosen)
        labels = labels.astype(dt.int64)
        is_lost = xp.zeros(count + 1, dtype=dt.bool, device=x.device)
        is_lost[labels[free & ~element.erode(x, border)]] = True
        return x & ~gather(is_lost, labels)
    done, may_end_early = 0, not 0 < iterations <= 4 * _STEPS_PER_LOOK
    while iterations < 1 or done < iterations:
        x, before, done = step(x), x, done + 1
        if may_end_early and done % _STEPS_PER_LOOK == 0 and xp.all(x == before):
            break
    return x


def _truth(name: str, input: Any) -> Array:
    return real_input(name, input).astype(dt.bool, copy=False)


def _deliver(name: str, result: Array, output: Any) -> Any:
    array = output if isinstance(output, Array | np.ndarray) else None
    return Output.of(name, array, dt.bool, result.shape).deliver(result)


def _morph(
    name: str,
    steps: str,
    input: Any,
    structure: Any,
    iterations: Any,
    mask: Any,
    output: Any,
    border_value: Any,
    origin: Any,
    axes: Any,
) -> Any:
    """Apply `steps`, which are the words "erode" and "dilate"."""
    try:
        iterations = operator.index(iterations)
    except TypeError:
        raise TypeError(f"{name}: iterations parameter should be an integer") from None
    x = _truth(name, input)
    if mask is not None:
        mask = operand(mask, x).astype(dt.bool, copy=False)
        if mask.shape != x.shape:
            raise RuntimeError(f"{name}: mask and input must have equal sizes")
    for step in steps.split():
        element = _Element(name, x, structure, origin, axes)
        if step == "erode":
            x = _eroded(x, element, iterations, mask, bool(border_value))
        else:
            element.flip()
            x = ~_eroded(~x, element, iterations, mask, not border_value)
    return _deliver(name, x, output)


@computed("ndimage")
def binary_erosion(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Array:
    """Where all the neighbours are true. Under 1, `iterations` go on until nothing changes."""
    given = input, structure, iterations, mask, output, border_value, origin, axes
    return _morph("binary_erosion", "erode", *given)


@computed("ndimage")
def binary_dilation(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Array:
    """Where any neighbour is true. Under 1, `iterations` go on until nothing changes."""
    given = input, structure, iterations, mask, output, border_value, origin, axes
    return _morph("binary_dilation", "dilate", *given)


@computed("ndimage")
def binary_opening(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Array:
    """The dilation of the erosion, which removes small objects."""
    given = input, structure, iterations, mask, output, border_value, origin, axes
    return _morph("binary_opening", "erode dilate", *given)


@computed("ndimage")
def binary_closing(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Array:
    """The erosion of the dilation, which fills small holes."""
    given = input, structure, iterations, mask, output, border_value, origin, axes
    return _morph("binary_closing", "dilate erode", *given)


@computed("ndimage")
def binary_propagation(
    input: Any,
    structure: Any = None,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Dilate within a `mask` until nothing changes."""
    given = input, structure, 0, mask, output, border_value, origin, axes
    return _morph("binary_propagation", "dilate", *given)


@computed("ndimage")
def binary_fill_holes(
    input: Any, structure: Any = None, output: Any = None, origin: Any = 0, *, axes: Any = None
) -> Array:
    """Make true the false elements that are not connected with the border."""
    name = "binary_fill_holes"
    x = _truth(name, input)
    outside = _morph(name, "dilate", xp.zeros_like(x), structure, 0, ~x, None, 1, origin, axes)
    return _deliver(name, ~outside, output)


@computed("ndimage")
def binary_hit_or_miss(
    input: Any,
    structure1: Any = None,
    structure2: Any = None,
    output: Any = None,
    origin1: Any = 0,
    origin2: Any = None,
    *,
    axes: Any = None,
) -> Any:
    """Where all of `structure1` lies on true elements, and all of `structure2` on false ones."""
    name = "binary_hit_or_miss"
    x = _truth(name, input)
    if structure1 is None:
        structure1 = cross(len(chosen_axes(name, axes, x.ndim)))
    if structure2 is None:
        structure2 = np.logical_not(constant(structure1))
    hit = _Element(name, x, structure1, origin1, axes)
    miss = _Element(name, x, structure2, origin1 if origin2 is None else origin2, axes)
    result = _deliver(
        name, _eroded(x, hit, 1, None, False) & _eroded(~x, miss, 1, None, True), output
    )
    return None if result is output else result
