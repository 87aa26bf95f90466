"""Whole Jacobians and Hessians."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec

from .._api.creation import eye
from .._array.array import wrap
from .._array.handle import load
from .._base import dtypes as dt
from .._graph import movement
from .._graph.convert import cast, transfer
from .._ir.node import Node
from .arguments import Chosen, function_name, variables
from .batching import Batch
from .differentiation import Linearized, linearize
from .nodes import is_inexact, zeros_like
from .opaque import Changes, Nodes

P = ParamSpec("P")

#: A rule for vjp may give what its transpose cannot, as that of svd does at repeated values. So
#: up to this many rows are found one by one even where there are fewer columns.
_ROWS_BY_OWN_RULES = 1024


def _blocks(linear: Callable[[Changes], Nodes], inputs: Nodes) -> list[Nodes]:
    """A linear function of every unit vector: for each input and result, one row an element."""
    count = sum(x.size for x in inputs)
    identity = load(eye(count, dtype=inputs[0].dtype, device=inputs[0].device))
    spans, stop = [], 0
    for x in inputs:
        spans.append((stop, stop := stop + x.size))
    with Batch(count) as trace:
        units: Changes = []
        for x, span in zip(inputs, spans, strict=True):
            columns = movement.reshape(movement.narrow(identity, 1, *span), (count, *x.shape))
            units.append(trace.example(transfer(cast(columns, x.dtype), x.device), "a cotangent"))
        results = [trace.batch(result) for result in linear(units)]
    return [[movement.narrow(result, 0, *span) for result in results] for span in spans]


def _matrices(run: Linearized, inputs: Nodes) -> list[Nodes]:
    """For each value and input, their derivatives, with the value's elements first."""
    values, pull_back = run.values, run.pull_back
    most_rows = max(sum(x.size for x in inputs), _ROWS_BY_OWN_RULES if run.has_own_rules else 0)
    if sum(x.size for x in values) <= most_rows and all(x.dtype.kind == "f" for x in values):
        return _blocks(pull_back, values)

    def backward(cotangents: Nodes) -> Any:
        return [wrap(x) for x in pull_back(list(cotangents))]

    # The adjoint of the adjoint is forward mode, without a second call or rules for jvp.
    forward = linearize("jacobian", backward, [zeros_like(x) for x in values]).pull_back
    return [
        [movement.permute(x, (*range(1, len(x.shape)), 0)) for x in row]
        for row in zip(*_blocks(forward, inputs), strict=True)
    ]


def _jacobian(name: str, fun: Callable[..., Any], argnums: Any) -> Callable[..., Any]:
    chosen = Chosen(name, argnums, ())

    def run(*args: Any, **kwargs: Any) -> Any:
        partial, primals = chosen.bind(fun, args, kwargs)
        inputs, structure = variables(name, primals)
        if any(x.dtype.kind == "c" for x in inputs):
            raise TypeError(f"{name}: takes no complex argument; pass its two parts instead")
        found = linearize(name, lambda nodes: partial(structure.arrays(nodes)), inputs)
        values = found.values
        if not values or not all(map(is_inexact, values)):
            got = ", ".join(str(x.dtype) for x in values) or type(found.result).__name__
            raise TypeError(f"{name}: the function must return floating-point arrays, got {got}")
        rows = _matrices(found, inputs) if inputs else [[] for _ in values]
        return found.structure.fill(
            chosen.gradient(structure.arrays(_shaped(value, row, inputs)))
            for value, row in zip(values, rows, strict=True)
        )

    return run


def _shaped(value: Node, row: Nodes, inputs: Nodes) -> Nodes:
    """With the same dtype and device whichever way they were computed."""
    shaped = []
    for matrix, x in zip(row, inputs, strict=True):
        dtype = dt.complex_of(x.dtype) if value.dtype.kind == "c" else x.dtype
        matrix = movement.reshape(matrix, (*value.shape, *x.shape))
        shaped.append(transfer(cast(matrix, dtype), x.device))
    return shaped


def jacobian(fun: Callable[P, Any], argnums: int | Sequence[int] = 0) -> Callable[P, Any]:
    """A function that returns the derivative of each element of `fun`'s result along each input.

    Its shape is that of the result followed by that of the argument, which must be real. For
    trees, each array of the result becomes what `grad` would give with these `argnums`. `fun` is
    called once; the work grows with the smaller of the two numbers of elements.
    """
    function_name("jacobian", fun)
    return wraps(fun, updated=())(_jacobian("jacobian", fun, argnums))


def hessian(fun: Callable[P, Any], argnums: int | Sequence[int] = 0) -> Callable[P, Any]:
    """A function that returns the second derivatives of `fun`: the `jacobian` of its `jacobian`."""
    function_name("hessian", fun)
    return wraps(fun, updated=())(_jacobian("hessian", _jacobian("hessian", fun, argnums), argnums))
