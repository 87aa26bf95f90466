"""The rules of the linear recurrence.

As sequences, a section satisfies ``a * y = b * x + zi`` with `*` for convolution, and the final
states are what is left of that equation after the last sample. Its derivative is a filter again.
"""

from __future__ import annotations

from .._api.creation import zeros
from .._api.manipulation import concat, stack
from .._array.array import Array, wrap
from .._array.handle import load
from .._graph import movement
from .._graph.arithmetic import conj
from .._ir.node import Node
from .._primitives.recurrence import RECURRENCE, RECURRENCE_FROM
from .._runtime.record import record, record_many
from .batch_rules import Batched, stacked
from .chain_rule import Application, total
from .nodes import move_axis, replay
from .rules import define_rules


def _stretch(x: Array, start: int, stop: int) -> Array:
    """``x[..., start:stop]``, where `x` goes on with zeros at both ends."""
    inside = x[..., max(start, 0) : max(stop, 0)]
    before = min(max(-start, 0), stop - start)
    after = stop - start - before - inside.shape[-1]
    ends = [zeros((*x.shape[:-1], n), dtype=x.dtype, device=x.device) for n in (before, after)]
    return concat([ends[0], inside, ends[1]], axis=-1)


def _convolved(
    taps: Array | None, x: Array | None, first: int, start: int, stop: int
) -> Array | None:
    """A stretch of ``taps * x``, without the taps before `first`. None stands for zero."""
    if taps is None or x is None:
        return None
    order = taps.shape[-1] - 1
    taps = taps.reshape(*taps.shape[:-2], *[1] * (x.ndim + 1 - taps.ndim), order + 1)
    x = _stretch(x, start - order, stop)
    shifted = [x[..., order - k : order - k + stop - start] for k in range(order + 1)]
    return total(*[shifted[k] * taps[..., k : k + 1] for k in range(first, order + 1)])


def _filtered(x: Array | None, b: Array, a: Array) -> Array | None:
    return None if x is None else wrap(record(RECURRENCE, (load(x), load(b), load(a))))


def _section(
    values: list[Array], changes: list[Array | None], y: Array
) -> tuple[Array | None, Array | None]:
    """The changes in the outputs and in the final states of one section."""
    (x, b, a, *states), (dx, db, da, *more) = values, changes
    length, order = x.shape[-1], b.shape[-1] - 1
    dz = None if not more or more[0] is None else more[0][..., 0, :]

    def forcing(start: int, stop: int) -> Array | None:
        return total(
            _convolved(db, x, 0, start, stop),
            _convolved(None if da is None else -da, y, 1, start, stop),
            None if dz is None else _stretch(dz, start, stop),
        )

    unit = zeros(b.shape, dtype=b.dtype, device=b.device).at[..., 0].set(1)
    dy = total(_filtered(dx, b, a), _filtered(forcing(0, length), unit, a))
    if not states:
        return dy, None
    end = length, length + order
    return dy, total(forcing(*end), _convolved(b, dx, 1, *end), _convolved(-a, dy, 1, *end))


def _derivative(step: Application) -> Array | list[Array | None] | None:
    x, dx = step.inputs[0], step.changes[0]
    if len(step.results) == 1 and all([change is None for change in step.changes[1:]]):
        return _filtered(dx, *step.inputs[1:])
    sections, finals = step.inputs[1].shape[-2], []
    for s in range(sections):
        own = ..., slice(s, s + 1), slice(None)
        values = [x, *[value[own] for value in step.inputs[1:]]]
        changes = [dx, *[None if change is None else change[own] for change in step.changes[1:]]]
        if s == sections - 1:
            x = step.out
        elif len(values) == 3:
            x = wrap(record(RECURRENCE, tuple(map(load, values))))
        else:
            x = wrap(record_many(RECURRENCE_FROM, tuple(map(load, values)))[0])
        dx, final = _section(values, changes, x)
        if final is not None:
            finals.append(final)
    return [dx, stack(finals, axis=-2)] if finals else dx


def _adjoint(node: Node, position: int, back: Node) -> Node:
    """The conjugate filter, backwards in time."""
    _, b, a = node.inputs or ()
    last = len(back.shape) - 1
    return movement.flip(record(RECURRENCE, (movement.flip(back, last), conj(b), conj(a))), last)


def _batch(call: Batched) -> list[Node]:
    if call.mapped[1] or call.mapped[2]:
        return stacked(call)
    groups = len(call.shape(1)) - 2  # with one filter for all, the batch is an axis of rows
    inputs = [
        x if k in (1, 2) else move_axis(call.full(k), 0, groups) for k, x in enumerate(call.inputs)
    ]
    return [move_axis(result, groups, 0) for result in replay(call.node, inputs)]


define_rules(RECURRENCE, derivative=_derivative, adjoint=_adjoint, batch=_batch)
define_rules(RECURRENCE_FROM, derivative=_derivative, batch=_batch)
