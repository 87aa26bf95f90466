"""Functions of MLX arrays as lazy, transformable functions of ours."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any

import mlx.core as mx

from ._array import interop
from ._array.array import wrap
from ._array.handle import load
from ._backends.registry import mlx_backend
from ._base import dtypes as dt
from ._base.config import default_device
from ._base.devices import CPU, GPU
from ._base.shapes import check_limits
from ._graph.convert import from_mlx
from ._ir.locking import lock
from ._primitives.base import Primitive, Result, Value
from ._runtime.evaluate import evaluate
from ._runtime.record import record_many
from ._runtime.tracing import innermost
from ._transforms import trees
from ._transforms.arguments import function_name
from ._transforms.batching import is_mapping
from ._transforms.captures import modules_in_reach
from ._transforms.functions import stop_gradient
from ._transforms.module_state import ModuleState, Write, references, refuse_leaks
from ._transforms.nodes import is_inexact
from ._transforms.opaque import Changes, Nodes, Opaque

__all__ = ["lift"]

Flat = Callable[..., list[Value]]


@dataclass(frozen=True, eq=False, slots=True)
class _Call:
    """A function of MLX arrays, and what it gave for placeholders."""

    name: str
    function: Flat
    results: list[Result]


def _specs(name: str, values: list[Value]) -> list[Result]:
    return [(check_limits(name, tuple(x.shape)), dt.as_dtype(name, x.dtype)) for x in values]


def _lowering(*args: Any) -> list[Value]:
    *values, call = args
    results = call.function(*map(copy.copy, values))  # handles of its own, to assign to
    if _specs(call.name, results) != call.results:
        raise TypeError(
            f"{call.name}: a lifted function must give the same shapes and dtypes at every call "
            "with arguments of the same shapes and dtypes"
        )
    return results


LIFT = Primitive("lift", lambda *args: args[-1].results, _lowering, None)


def _record(name: str, function: Flat, inputs: Nodes) -> Nodes:
    """Learn the results from placeholders, which are never evaluated, and record one node."""
    dtypes = [x.dtype for x in inputs]
    if dt.complex128 in dtypes:
        raise TypeError(f"{name}: MLX has no complex128; convert with astype first")
    on_gpu = any(x.device is GPU for x in inputs) if inputs else default_device() is GPU
    with lock, mx.stream(mlx_backend(GPU if on_gpu and dt.float64 not in dtypes else CPU).stream):
        values = function(*[mx.zeros(x.shape, x.dtype._mlx) for x in inputs])
        if not inputs or not values:  # there is nothing to wait for
            return [from_mlx(name, value, GPU if on_gpu else CPU) for value in values]
    return record_many(LIFT, tuple(inputs), _Call(name, function, _specs(name, values)))


def _with_some(function: Flat, values: tuple[Value, ...], positions: list[int]) -> Flat:
    """The function of the arguments at some positions, to its inexact results."""

    def partial(*chosen: Value) -> list[Value]:
        given = dict(zip(positions, chosen, strict=True))
        results = function(*[given.get(i, value) for i, value in enumerate(values)])
        # MLX drops the cotangent of a result that is repeated, or ends in stop_gradient.
        return [x * 1 for x in results if mx.issubdtype(x.dtype, mx.inexact)]

    return partial


def _lifted(name: str, function: Flat) -> Opaque:
    """A function of nodes, whose rules are MLX's transforms of `function`, lifted in turn."""

    def derived(verb: str, transformed: Flat, inputs: Nodes) -> Nodes:
        try:
            return _lifted(name, transformed)(inputs)
        except (ValueError, RuntimeError) as error:
            raise TypeError(f"{name}: cannot be {verb} by MLX: {error}") from error

    def jvp(inputs: Nodes, tangents: Changes, results: Nodes) -> Changes:
        positions = [i for i, tangent in enumerate(tangents) if tangent is not None]
        count = len(inputs)

        def forward(*values: Value) -> list[Value]:
            partial = _with_some(function, values[:count], positions)
            return mx.jvp(partial, [values[i] for i in positions], list(values[count:]))[1]

        found = iter(derived("differentiated", forward, inputs + [t for t in tangents if t]))
        return [next(found) if is_inexact(x) else None for x in results]

    def vjp(inputs: Nodes, wanted: list[bool], cotangents: Nodes, results: Nodes) -> Changes:
        positions = [i for i, want in enumerate(wanted) if want]
        count = len(inputs)

        def backward(*values: Value) -> list[Value]:
            partial = _with_some(function, values[:count], positions)
            return mx.vjp(partial, [values[i] for i in positions], list(values[count:]))[1]

        found = derived("differentiated", backward, inputs + list(filter(is_inexact, cotangents)))
        by_position = dict(zip(positions, found, strict=True))
        return [by_position.get(i) for i in range(count)]

    def vmap(inputs: Nodes, mapped: list[bool], size: int) -> Nodes:
        axes = tuple(0 if own else None for own in mapped)
        return derived("batched", mx.vmap(function, axes), inputs)

    return Opaque(name, lambda inputs: _record(name, function, inputs), jvp, vjp, vmap)


def _random_key() -> Value:
    return mx.random.state[0]  # type: ignore[index]


class _Repeatable:
    """A call of the user's function, made again on real values and for each derivative."""

    #: Known after the first call: what it returned, and what it wrote to modules.
    outputs: trees.Structure
    writes: list[Write]

    def __init__(
        self, name: str, function: Callable[..., Any], inputs: trees.Structure, modules: list[Any]
    ) -> None:
        self.name, self.function, self.inputs = name, function, inputs
        with lock:
            self.modules = ModuleState(modules)
        self.is_first = True
        #: MLX's global random key as the first call found it, if that call drew from it.
        self.key: Value = None

    @contextmanager
    def _same_random_numbers(self) -> Iterator[None]:
        handle = _random_key()
        found = copy.copy(handle)
        if self.key is not None:
            handle[...] = self.key
        try:
            yield
        finally:
            if self.key is not None:
                _random_key()[...] = found
                mx.eval(_random_key())
            elif self.is_first and _random_key() is not handle:
                self.key = found
                mx.eval(found, _random_key())
            self.is_first = False

    def __call__(self, *values: Value) -> list[Value]:
        """The arrays that the function returns, and then those that it writes to modules."""
        args, kwargs = self.inputs.fill(values)
        is_first, held = self.is_first, references(values)
        with self._same_random_numbers(), self.modules.restored(values) as writes:
            results, self.outputs = trees.split(self.function(*args, **kwargs), (mx.array,))
        if is_first:
            refuse_leaks(self.name, values, held, results)
        self.writes = writes
        return results + [x for write in writes for x in write.arrays]


def _update_modules(name: str, writes: list[Write], nodes: Nodes) -> None:
    """Make, for good, the changes that a function made to modules: BatchNorm's statistics, say."""
    constants = stop_gradient([wrap(node) for node in nodes])
    if innermost(name, map(load, constants)) is not None:
        raise TypeError(
            f"{name}: under vmap, every example would write its own {writes[0].key!r} to the "
            "module. Call its eval() first, or use vmap(..., sequential=True)"
        )
    evaluate(*map(load, constants))
    values = map(interop.to_mlx, constants)
    for write in writes:
        write.table[write.key] = write.structure.fill(values)


def lift(f: Callable[..., Any], /) -> Callable[..., Any]:
    """Turn a function of MLX arrays into a lazy function of ours, which transforms see through.

    Arguments and results may be nested lists, tuples and dicts; whatever in them is not an array
    is passed as it is. `f` is called at once on placeholders, to learn the shapes and dtypes of
    its results, and again when they are needed. So it must not read values, and whatever it
    captures must not change in between. Modules of ``mlx.nn`` may: they are used as they were at
    the call. Arguments that `f` puts into one do not stay there, but state that it computes does.
    """
    name = function_name("lift", f)

    @wraps(f, updated=())
    def lifted(*args: Any, **kwargs: Any) -> Any:
        nodes, inputs = trees.flatten(name, (args, kwargs))
        function = _Repeatable(name, f, inputs, modules_in_reach(f, args, kwargs))
        results = _lifted(name, function)(nodes)
        if function.key is not None and is_mapping():
            raise TypeError(
                f"{name}: MLX would draw the same random numbers for every example of vmap. "
                "Pass it a key for each, or use vmap(..., sequential=True)"
            )
        if writes := function.writes:
            count = sum(len(write.arrays) for write in writes)
            _update_modules(name, writes, results[len(results) - count :])
        return function.outputs.arrays(results)

    return lifted
