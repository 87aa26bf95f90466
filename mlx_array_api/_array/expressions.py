"""Mid-sized arithmetic on the host waits for the rest of its statement, and is then one loop.

A node for each step would cost more than NumPy's loops do. So such an array has only a flat key,
which grows with each operator, and its operands as NumPy holds them. Since it refers to those, they
count as shared, and nothing overwrites them. Whatever else looks at it has it computed.
"""

from __future__ import annotations

from operator import attrgetter
from typing import Any, TypeVar
from weakref import ref

import numpy as np
from numpy import ndarray

from .._backends.base import SLACK
from .._backends.host.expressions import Operation
from .._backends.registry import backends
from .._base.shapes import Axes, as_axes
from .._ir import counters
from .._ir.locking import lock
from .._ir.node import Node, allocated
from .._ir.signature import Signature
from .._primitives.base import Value
from .._primitives.host_reductions import runs_of
from .._runtime import deferred
from .._runtime.deferred import waiting
from .._runtime.evaluate import read, review
from .handle import Handle, load

A = TypeVar("A", bound=Handle)

_LONGEST = 96
_MOST_NOTED = 24

_new = object.__new__
_backends: Any = backends


class Expression(Signature):
    """The link of such an array, until its value is there."""

    __slots__ = ("code", "longest", "operands", "owner")
    code: tuple[Any, ...]
    #: It is computed, and not taken into another, if its code has this many items.
    longest: int
    #: None once it has been computed.
    operands: Any
    owner: ref[Any]

    shape: Any = property(attrgetter("signature.shape"))
    size: Any = property(attrgetter("signature.size"))
    dtype: Any = property(attrgetter("signature.dtype"))
    device: Any = property(attrgetter("signature.device"))

    def value(self) -> Value:
        with lock:
            owner: Any = self.owner()
            if self.operands is not None:
                value = _backends["host"].expressions.compute(self.code, self.operands, None)
                if self.operands is not None:  # or a signal handler has come first
                    owner._link, owner._value, self.operands = self.signature, value, None
                    return value
            return read(load(owner)) if owner._value is None else owner._value

    def peek(self, owner: Handle, most: int) -> Value | None:
        return self.value() if self.signature.size <= most else None

    def read(self, owner: Handle) -> Node:
        self.value()
        return load(owner)

    def assign(self, target: Value) -> None:
        """Compute it into a window that none of its operands overlaps. Hold the lock."""
        _backends["host"].expressions.compute(self.code, self.operands, target)

    def update(self, target: Value, operation: Operation) -> None:
        """The same for ``target += self`` and its kin."""
        code = target.dtype, *self.code, operation
        _backends["host"].expressions.compute(code, (target, *self.operands), target)
        if counters.active:
            counters.ran_at_once(operation.op.name, self.device)

    def total(self, axis: Axes, keepdims: bool) -> Value | None:
        """Its sum, if that adds up few rows of floats."""
        shape = self.signature.shape
        if self.dtype.kind != "f" or not runs_of(shape, axes := as_axes("sum", axis, len(shape))):
            return None
        with lock:
            if self.operands is None:
                return None
            total = _backends["host"].expressions.total(self.code, self.operands, axes)
        if counters.active:
            counters.ran_at_once("sum", self.device)
        return total if keepdims else total.squeeze(axes)


def is_expression(x: Any) -> bool:
    return type(getattr(x, "_link", None)) is Expression


def _side(kind: Any, x: Any, operation: Operation, link: Signature) -> tuple[Any, Any]:
    """The code and the operands that a scalar or an expression brings along."""
    if type(x) is not Expression:
        return (kind,), (np.array(x, operation.dtype._numpy),)
    # One that is broadcast would be computed again for each copy.
    if (operands := x.operands) and kind.shape == link.shape and len(x.code) < x.longest:
        x.longest = 0  # Python 3.14 hides a local name, which shows at its second use
        return x.code, operands
    return (kind,), (x.value(),)


def defer(
    array: A, operation: Operation, link: Signature, first: Any, a: Any, second: Any, b: Any
) -> A:
    """Make a new array an operation on values or expressions, of these signatures or types.

    Raises OverflowError for a Python integer that does not fit.
    """
    if allocated.nbytes > SLACK:
        review()
    elif len(waiting) > _MOST_NOTED:
        with lock:
            deferred.prune()
    # The usual cases are spelt out, since a call would cost a tenth of the time.
    code: tuple[Any, ...]
    operands: tuple[Value, ...]
    if type(a) is ndarray:
        code, operands = (first,), (a,)
    else:
        code, operands = _side(first, a, operation, link)
    if type(b) is ndarray:
        code, operands = code + (second, operation), operands + (b,)
    else:
        more, others = _side(second, b, operation, link) if second else ((), ())
        code, operands = code + more + (operation,), operands + others
    array._node = array._value = None
    array._link = new = _new(Expression)
    new.code, new.operands, new.signature = code, operands, link
    new.owner, new.longest = ref(array), _LONGEST
    waiting.append(new.owner)
    if counters.active:
        counters.ran_at_once(operation.op.name, link.device)
    return array
