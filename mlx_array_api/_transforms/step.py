"""What a rule for a derivative is given, and the pieces that several rules share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from .._api.creation import ones_like, zeros_like
from .._api.manipulation import concat, flip
from .._api.statistics import cumulative_prod
from .._array.array import Array
from .._ir.node import Node
from .._primitives.base import along


@dataclass(slots=True)
class Step:
    """One use of a primitive, with the change in each input: None where there is none."""

    node: Node
    results: list[Array]
    inputs: list[Array]
    changes: list[Array | None]

    @property
    def out(self) -> Array:
        return self.results[0]

    def change(self, position: int) -> Array:
        change = self.changes[position]
        return zeros_like(self.inputs[position]) if change is None else change


def not_differentiable(name: str, why: str) -> TypeError:
    return TypeError(f"{name}: cannot be differentiated, because {why}")


def shifted(x: Array, axis: int, count: int, fill: Callable[[Array], Array]) -> Array:
    """`x` moved forward along an axis, with new elements at the start."""
    start, rest = x[along(axis, slice(count))], x[along(axis, slice(-count))]
    return concat([fill(start), rest], axis=axis)


def products_of_others(x: Array) -> Array:
    """For each element, the product of the rest of the last axis. Dividing would fail at zero."""

    def before(y: Array) -> Array:
        return shifted(cumulative_prod(y, axis=-1), y.ndim - 1, 1, ones_like)

    return before(x) * flip(before(flip(x, axis=-1)), axis=-1)
