"""Functions of our arrays as functions of MLX's, which MLX can differentiate."""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import copy_context
from functools import cache, partial, wraps
from typing import Any, NoReturn

import mlx.core as mx
import numpy as np

from .._array import interop
from .._array.array import Array, wrap
from .._array.operands import to_node
from .._base import dtypes as dt
from .._ir.locking import lock
from .._ir.node import Node
from .._primitives.base import Value
from .._runtime.evaluate import evaluate
from .._runtime.tracing import is_mlx_tracer
from . import trees
from .arguments import function_name, results_of
from .differentiation import linearize
from .nodes import is_inexact
from .opaque import Nodes

#: From floating-point nodes to any.
Flat = Callable[[Nodes], Nodes]


def _evaluate(name: str, values: list[Value]) -> None:
    try:
        mx.eval(values)
    except ValueError as error:
        if "transformation" not in str(error):
            raise
        raise TypeError(
            f"{name}: needs values, which mx.compile and mx.vmap do not give. Call it outside "
            "them; this namespace has a compile and a vmap of its own"
        ) from None


def _untraced(name: str, x: Value) -> Callable[[], Node]:
    """Makes a node of a tracer's bytes. Anything that MLX made from it would be a tracer too."""
    dtype = dt.as_dtype(name, x.dtype)
    data = np.asarray(x.astype(mx.float32) if dtype is dt.bfloat16 else x)
    return partial(to_node, name, data, dtype)


@cache
def _worker(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, "mlx_function")


def _in_backward_pass(name: str, function: Flat, values: list[Value]) -> list[Value]:
    """Run a function on another thread: on this one, MLX now takes every array for a tracer."""
    _evaluate(name, values)
    makers = [_untraced(name, x) for x in values]

    def work() -> list[Value]:
        return _exported(function([make() for make in makers]))

    return _worker(os.getpid()).submit(copy_context().run, work).result()


def _exported(nodes: Nodes) -> list[Value]:
    evaluate(*nodes)
    return [interop.to_mlx(wrap(node)) for node in nodes]


def _listed(arrays: Any) -> list[Value]:
    return [arrays] if isinstance(arrays, mx.array) else list(arrays)


def _with_rules(
    name: str, function: Flat, inputs: list[Value], results: list[Value], pull_back: Flat | None
) -> list[Value]:
    """The results of a call that is over, as arrays that MLX knows to depend on `inputs`.

    `pull_back` serves the first gradient. Any other calls `function` again.
    """
    positions = [i for i, x in enumerate(results) if mx.issubdtype(x.dtype, mx.inexact)]
    if not positions:
        return results
    count, ready = len(inputs), [pull_back] if pull_back else []

    def inexact(nodes: Nodes) -> list[Array]:
        found = function(nodes)
        return [wrap(found[i]) for i in positions]

    def backward(nodes: Nodes) -> Nodes:
        return linearize(name, inexact, nodes[:count]).pull_back([*nodes[count:]])

    def vjp(primals: Any, cotangents: Any, outputs: Any) -> tuple[Value, ...]:
        seeds = _listed(cotangents)
        given = _listed(primals) + seeds
        found = _in_backward_pass(name, *((ready.pop(), seeds) if ready else (backward, given)))
        return tuple(_with_rules(name, backward, given, found, None))

    def jvp(*_: Any) -> NoReturn:
        # To read a tangent would cut MLX's graph, and a gradient further out would be wrong.
        raise TypeError(f"{name}: cannot be used in mx.jvp; use the jvp of this namespace")

    traced = tuple(results[i] for i in positions)
    custom: Any = mx.custom_function(lambda *_: traced)
    custom.vjp(vjp)
    custom.jvp(jvp)
    doubles = any(x.dtype == mx.float64 for x in (*inputs, *traced))
    with mx.stream(mx.cpu) if doubles else nullcontext():
        found = dict(zip(positions, custom(*inputs), strict=True))
    return [found.get(i, value) for i, value in enumerate(results)]


def mlx_function(f: Callable[..., Any], /) -> Callable[..., Any]:
    """Turn a function of our arrays into one of MLX arrays, for use inside ``mx.grad``.

    It is the inverse of `lift`, and also works in ``nn.value_and_grad`` and ``mx.vjp``. Arguments
    and results may be nested lists, tuples and dicts. `f` may read values, for it is evaluated at
    the call; that rules out ``mx.compile``, ``mx.vmap`` and ``mx.jvp``. A gradient calls `f` once,
    and each higher derivative calls it again.
    """
    name = function_name("mlx_function", f)

    @wraps(f, updated=())
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        values, inputs = trees.split((args, kwargs), (mx.array,))
        if lock._is_owned():  # type: ignore[attr-defined]
            raise TypeError(f"{name}: a lifted function cannot call it; call it outside lift")
        _evaluate(name, values)
        tracers = [is_mlx_tracer(x) for x in values]
        nodes = [
            _untraced(name, x)() if traced else to_node(name, x)
            for x, traced in zip(values, tracers, strict=True)
        ]
        positions = [i for i, node in enumerate(nodes) if tracers[i] and is_inexact(node)]

        def call(chosen: Nodes) -> Any:
            given = dict(zip(positions, chosen, strict=True))
            args, kwargs = inputs.arrays(given.get(i, node) for i, node in enumerate(nodes))
            return f(*args, **kwargs)

        if not positions:
            results, outputs = results_of(name, call([]))
            return outputs.fill(_exported(results))
        run = linearize(name, call, [nodes[i] for i in positions])

        def pull_back(cotangents: Nodes) -> Nodes:
            seeds = iter(cotangents)
            return run.pull_back([next(seeds) if is_inexact(x) else None for x in run.values])

        def again(chosen: Nodes) -> Nodes:
            return results_of(name, call(chosen))[0]

        traced = [values[i] for i in positions]
        return run.structure.fill(
            _with_rules(name, again, traced, _exported(run.values), pull_back)
        )

    return wrapped
