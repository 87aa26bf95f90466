"""What a rule for a derivative is given, and the pieces that several rules share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .._api.creation import ones_like, zeros_like
from .._api.manipulation import concat, flip
from .._api.statistics import cumulative_prod
from .._array.array import Array, wrap
from .._array.handle import load
from .._ir.node import Node
from .._primitives.base import along
from .nodes import scaled
from .rules import Partial


@dataclass(slots=True)
class Application:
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


def scale(change: Array, partial: Array | float) -> Array:
    """A product in which zero wins over infinity and NaN."""
    return wrap(scaled(load(change), load(partial) if isinstance(partial, Array) else partial))


def total(*terms: Array | None) -> Array | None:
    """The sum of changes, among which None is zero."""
    present = [term for term in terms if term is not None]
    return sum(present[1:], present[0]) if present else None


def chain(
    partials: Sequence[Partial],
    out: Array,
    inputs: Sequence[Any],
    changes: Sequence[Array | None],
    /,
    **keywords: Any,
) -> Array | None:
    """The change in an elementwise result, by the chain rule."""
    return total(
        *[
            scale(change, partial(out, *inputs, **keywords) if callable(partial) else partial)
            for partial, change in zip(partials, changes, strict=True)
            if partial is not None and change is not None
        ]
    )
