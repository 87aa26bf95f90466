"""Derivatives of their own for functions that are composed from primitives.

Without one, a transform differentiates the approximation, the scaling and the special cases that
the function happens to be written with. Decorate the core that takes checked, promoted arrays by
position and everything else by keyword. Outside a transform this costs one look at each array.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from .._array.array import Array, wrap
from .._array.handle import load
from .._ir.node import TRACED
from .._runtime.record import frozen
from .chain_rule import chain
from .nodes import fitted, is_inexact
from .opaque import Changes, Nodes, Opaque
from .rules import Partial

F = TypeVar("F", bound=Callable[..., Array])


def with_derivative(
    rule: Callable[..., Array | None], elementwise: bool = False
) -> Callable[[F], F]:
    """Differentiate a function by ``rule(out, inputs, changes, **keywords)``, in both modes.

    The rule gives the change in the result; among changes None is zero. It must be linear in them,
    as any rule in `derivatives`. It may call the decorated function, for derivatives of any order.
    """

    def decorate(function: F) -> F:
        name = function.__name__.lstrip("_")

        @wraps(function)
        def call(*arrays: Array, **keywords: Any) -> Array:
            for x in arrays:
                if (x._node or load(x)).route is TRACED:
                    break
            else:
                return function(*arrays, **keywords)

            def body(inputs: Nodes) -> Nodes:
                return [load(function(*map(wrap, inputs), **keywords))]

            def jvp(inputs: Nodes, tangents: Changes, results: Nodes) -> Changes:
                (out,) = results
                if not is_inexact(out):
                    return [None]
                changes = [tangent and wrap(tangent) for tangent in tangents]
                found = rule(wrap(out), [wrap(x) for x in inputs], changes, **keywords)
                return [None if found is None else fitted(load(found), out)]

            opaque = Opaque(name, body, jvp, transposable=True, is_elementwise=elementwise)
            return wrap(opaque([frozen(load(x)) for x in arrays])[0])

        return cast(F, call)

    return decorate


def with_partials(*partials: Partial) -> Callable[[F], F]:
    """Differentiate an elementwise function by a ``partial(out, *inputs, **keywords)`` each."""
    return with_derivative(
        lambda out, inputs, changes, **keywords: chain(partials, out, inputs, changes, **keywords),
        elementwise=True,
    )


@with_derivative(lambda out, inputs, changes: changes[0], elementwise=True)
def corrected(x: Array, better: Array) -> Array:
    """The values `better`, which differ from `x` by rounding errors, with the derivative of `x`."""
    return better
