"""The derivative of a linear system's solution, by further solves and not through the iterations.

If `x` solves ``A @ x = b``, then ``x + solve(b - A @ x)`` has the same value, and the right
derivative even with `x` and the `A` inside `solve` held constant. Each repetition of that step
makes one more order of derivatives right. So memory does not grow with the iterations.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import mlx_array_api as xp

from ...._array.array import Array
from ...._array.handle import load
from ...._ir.node import TRACED, Node
from ...._runtime.tracing import Trace
from ._operators import LinearOperator


def derivatives_in(x: Array | Node) -> set[Trace]:
    """The transforms that differentiate through an array."""
    node = x if type(x) is Node else load(x)  # type: ignore[arg-type]
    if node.route is not TRACED:
        return set()
    found = {node.tracer.trace} if node.tracer.trace.differentiates else set()
    parts = [part for part in node.tracer.content or () if type(part) is Node]
    return found.union(*map(derivatives_in, parts))


@contextmanager
def _unrecorded(trace: Trace) -> Iterator[None]:
    """Let an operator use what it has captured, also in the backward pass, and keep no record."""
    entries = trace.tape.entries if hasattr(trace, "tape") else []
    count, was_running, trace.running = len(entries), trace.running, True
    try:
        yield
    finally:
        trace.running = was_running
        del entries[count:]


class Constant:
    """An operator's products, as constants to every derivative."""

    def __init__(self, operator: LinearOperator) -> None:
        self.operator = operator
        #: The transforms that its products have been seen to depend on.
        self.traces: set[Trace] = set()

    def _product(self, function: Callable[[Array], Array], x: Array) -> Array:
        with ExitStack() as stack:
            for trace in self.traces:
                stack.enter_context(_unrecorded(trace))
            result = function(x)
            if found := derivatives_in(result):
                self.traces |= found
                result = xp.stop_gradient(result)
        return result

    def __call__(self, x: Array) -> Array:
        return self._product(self.operator.matvec, x)

    def adjoint(self, x: Array) -> Array:
        try:
            return self._product(self.operator.rmatvec, x)
        except NotImplementedError:
            return self._product(self._by_reverse_mode, x)

    def _by_reverse_mode(self, x: Array) -> Array:
        return xp.vjp(self.operator.matvec, [xp.zeros_like(x)], [x])[1][0]


def one_by_one(function: Callable[..., Any]) -> Any:
    """A function that reads its arrays, with a rule by which `vmap` calls it for each example."""
    result = xp.custom_function(function)

    @result.vmap
    def _(inputs: Any, axes: Any) -> tuple[Any, int]:
        inputs, axes = (inputs, axes) if type(inputs) is tuple else ((inputs,), (axes,))
        pairs = list(zip(inputs, axes, strict=True))
        count = next(len(x) for x, axis in pairs if axis is not None)
        found = [result(*[x if axis is None else x[k] for x, axis in pairs]) for k in range(count)]
        if type(found[0]) is tuple:
            return tuple(map(xp.stack, zip(*found, strict=True))), 0
        return xp.stack(found), 0

    return result


def linear(solve: Callable[[Array], Array], solve_adjoint: Callable[[Array], Array]) -> Any:
    """A linear function with rules for all the transforms, from it and its adjoint."""
    pair = one_by_one(solve), one_by_one(solve_adjoint)
    for own, other in (pair, pair[::-1]):
        own.jvp(lambda primal, tangent, own=own: own(tangent))
        own.vjp(lambda primal, cotangent, output, other=other: other(cotangent))
    return pair[0]
