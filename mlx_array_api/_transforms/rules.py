"""The tables of rules, keyed by the primitive, and the way to add to them.

The head of `derivatives`, `adjoints` and `batch_rules` says what a rule of each kind is.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from .._array.array import Array
from .._ir.node import Node
from .._primitives import elementwise as ew
from .._primitives.base import Primitive

#: The partial derivative along one input, from the result, all the inputs and the parameters.
#: A constant one may be given as a number, and None stands for zero.
Partial = Callable[..., Array | float] | float | None

PARTIALS: dict[Primitive, tuple[Partial, ...]] = {}
DERIVATIVES: dict[Primitive, Callable[..., Any]] = {}
ADJOINTS: dict[Primitive, Callable[..., Node]] = {}
BATCH_RULES: dict[Primitive, Callable[..., list[Node]]] = {}
#: Those with a partial that is infinite at some point, and not just by overflow.
POLES: set[Primitive] = {ew.DIVIDE, ew.SQRT, ew.POW, ew.LOG, ew.LOG1P, ew.LOG2, ew.LOG10}
POLES |= {ew.ASIN, ew.ACOS, ew.ACOSH, ew.ATANH}
#: Roots that change sign at zero. Any other is least there, so 0 may stand for its derivative.
ODD_ROOTS: set[Primitive] = set()

#: Set while `abs` or `hypot` is differentiated more than once. A derivative of 0 at the kink would
#: then hide the curvature of whatever is computed from the result.
higher_order: ContextVar[bool] = ContextVar("higher_order", default=False)


def define_partials(op: ew.Elementwise, *partials: Partial) -> None:
    """Give an elementwise primitive all that the transforms need: a derivative for each input."""
    PARTIALS[op] = partials


def define_rules(
    *ops: Primitive,
    derivative: Callable[..., Any] | None = None,
    adjoint: Callable[..., Node] | None = None,
    batch: Callable[..., list[Node]] | None = None,
) -> None:
    """Give primitives their rules. One needs an adjoint if a derivative applies it to changes."""
    for op in ops:
        if derivative is not None:
            DERIVATIVES[op] = derivative
        if adjoint is not None:
            ADJOINTS[op] = adjoint
        if batch is not None:
            BATCH_RULES[op] = batch
