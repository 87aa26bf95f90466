"""The public transforms, with MLX's signatures."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

from .._array.array import Array
from .._base.config import override
from .._graph import movement
from .._graph.convert import constant
from . import trees
from .arguments import Chosen, batch_axis, changes, function_name, results_of, variables
from .differentiation import Forward, linearize, recomputing
from .mapping import at_once, in_turn, shared
from .nodes import move_axis, zeros_like
from .opaque import Changes, Nodes, Opaque

P = ParamSpec("P")
R = TypeVar("R")

_STOP_GRADIENT = Opaque(
    "stop_gradient",
    list,
    lambda inputs, tangents, results: [None] * len(results),
    transposable=True,
)


def _like(transform: str, fun: Callable[..., Any]) -> Callable[[Any], Any]:
    """Give a wrapper the function's name, but not its attributes: a module has many."""
    function_name(transform, fun)
    return wraps(fun, updated=())


def _reverse(
    name: str,
    fun: Callable[[Any], Any],
    primals: Any,
    seed: Callable[[Any, Nodes, trees.Structure], Changes],
) -> tuple[Any, Any]:
    """The result of `fun(primals)`, and the cotangents that `seed` gives it, pulled back."""
    inputs, structure = variables(name, primals)
    run = linearize(name, lambda nodes: fun(structure.arrays(nodes)), inputs)
    cotangents = run.pull_back(seed(run.result, run.values, run.structure))
    return run.structure.arrays(run.values), structure.arrays(cotangents)


def _value_and_grad(
    name: str, fun: Callable[..., Any], argnums: Any, argnames: str | Sequence[str]
) -> Callable[..., tuple[Any, Any]]:
    chosen = Chosen(name, argnums, argnames)

    def seed(result: Any, values: Nodes, _: trees.Structure) -> Changes:
        has_extras = name != "grad" and isinstance(result, (tuple, list)) and len(result) > 0
        loss = result[0] if has_extras else result
        if not isinstance(loss, Array) or loss.shape:
            got = f"shape {loss.shape}" if isinstance(loss, Array) else type(loss).__name__
            hint = "; value_and_grad takes further results" if isinstance(loss, tuple) else ""
            raise ValueError(f"{name}: the function must return a scalar array, got {got}{hint}")
        if loss.dtype.kind != "f":
            raise TypeError(f"{name}: the function must return a real float, got {loss.dtype}")
        return [constant(name, 1, loss.dtype), *[None] * (len(values) - 1)]

    def run(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        value, gradients = _reverse(name, *chosen.bind(fun, args, kwargs), seed)
        return value, chosen.gradient(gradients)

    return run


def value_and_grad(
    fun: Callable[P, R],
    argnums: int | Sequence[int] | None = None,
    argnames: str | Sequence[str] = (),
) -> Callable[P, tuple[R, Any]]:
    """A function that returns what `fun` returns, and its gradient as `grad` would.

    `fun` returns a real scalar, or a tuple that starts with one and may go on with anything.
    """
    return _like("value_and_grad", fun)(_value_and_grad("value_and_grad", fun, argnums, argnames))


def grad(
    fun: Callable[P, Any],
    argnums: int | Sequence[int] | None = None,
    argnames: str | Sequence[str] = (),
) -> Callable[P, Any]:
    """A function that returns the gradient of `fun`, which must return a real scalar.

    Args:
        fun: a function of arrays, or of nested lists, tuples and dicts of them.
        argnums: the positions of the arguments to differentiate along; the first by default.
            Several give a tuple of gradients, in the order of the arguments.
        argnames: keyword arguments to differentiate along. The result is then a pair: the
            gradients for `argnums` or None, and a dict.
    """
    both = _value_and_grad("grad", fun, argnums, argnames)
    return _like("grad", fun)(lambda *args, **kwargs: both(*args, **kwargs)[1])


def _listed(name: str, what: str, items: Any) -> list[Any]:
    if not isinstance(items, list | tuple):
        raise TypeError(f"{name}: {what} must be a list or a tuple, not {type(items).__name__}")
    return list(items)


def _as_list(result: Any) -> list[Any]:
    return list(result) if isinstance(result, list | tuple) else [result]


def vjp(
    fun: Callable[..., Any], primals: Sequence[Any], cotangents: Sequence[Any]
) -> tuple[list[Any], list[Any]]:
    """The results of ``fun(*primals)``, and the product of `cotangents` with its Jacobian.

    There is one cotangent for each result, and one product for each primal. Both are lists.
    """
    function_name("vjp", fun)
    given = _listed("vjp", "cotangents", cotangents)

    def seed(result: Any, values: Nodes, shape: trees.Structure) -> Changes:
        return changes("vjp: cotangents", shape.match("vjp: cotangents", given), values)

    arguments = _listed("vjp", "primals", primals)
    return _reverse("vjp", lambda args: _as_list(fun(*args)), arguments, seed)


def jvp(
    fun: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any]
) -> tuple[list[Any], list[Any]]:
    """The results of ``fun(*primals)``, and the product of its Jacobian with `tangents`.

    There is one tangent for each primal, and one product for each result. Both are lists.
    """
    function_name("jvp", fun)
    inputs, structure = variables("jvp", _listed("jvp", "primals", primals))
    given = structure.match("jvp: tangents", _listed("jvp", "tangents", tangents))
    with Forward("jvp") as trace:
        traced = map(trace.pair, inputs, changes("jvp: tangents", given, inputs))
        outputs, shape = results_of("jvp", _as_list(fun(*structure.arrays(traced))))
        values, found = trace.split(outputs)
    products = [change or zeros_like(x) for change, x in zip(found, values, strict=True)]
    return shape.arrays(values), shape.arrays(products)


def _batches(args: tuple[Any, ...], in_axes: Any) -> tuple[Nodes, list[bool], trees.Structure]:
    """The arrays among the arguments, with the mapped axis first in those that have one."""
    if len(args) == 1 and not (isinstance(in_axes, list | tuple) and len(in_axes) == 1):
        in_axes = (in_axes,)  # as in MLX, the axes of a lone argument need no tuple round them
    nodes, structure = trees.flatten("vmap", args)
    given = structure.match("vmap: in_axes", in_axes, prefix=True)
    for i, node in enumerate(nodes):
        if (axis := batch_axis("vmap: in_axes", given[i], len(node.shape))) is not None:
            nodes[i] = move_axis(node, axis, 0)
    return nodes, [axis is not None for axis in given], structure


def vmap(
    fun: Callable[P, R], in_axes: Any = 0, out_axes: Any = 0, *, sequential: bool = False
) -> Callable[P, R]:
    """A function that applies `fun` to each slice along an axis, in one pass over the batch.

    Args:
        fun: a function of arrays, or of nested lists, tuples and dicts of them.
        in_axes: the axis to map over, or None for an array that all examples share. A tuple
            gives one for each positional argument, and may nest as the arguments do. Keyword
            arguments are shared.
        out_axes: where the batch goes in the results, in the same form.
        sequential: call `fun` once for each example, and stack the results. That is slower, but
            `fun` may read values, as SciPy does to check its input.
    """

    def run(*args: Any, **kwargs: Any) -> Any:
        nodes, mapped, structure = _batches(args, in_axes)
        sizes = list({x.shape[0]: None for x, own in zip(nodes, mapped, strict=True) if own})
        if not sizes:
            raise ValueError(f"vmap: in_axes={in_axes} maps over no array")
        if len(sizes) > 1:
            raise ValueError(f"vmap: the mapped axes have the different lengths {sizes}")
        way = in_turn if sequential else at_once
        result, outputs, batched, shape = way(
            lambda examples: fun(*structure.arrays(examples), **kwargs), nodes, mapped, sizes[0]
        )
        lone = isinstance(result, Array) and isinstance(out_axes, tuple) and len(out_axes) == 1
        axes = shape.match("vmap: out_axes", out_axes[0] if lone else out_axes, prefix=True)
        for i, node in enumerate(outputs):
            if (
                axis := batch_axis("vmap: out_axes", axes[i], len(node.shape) + (not batched[i]))
            ) is not None:
                whole = node if batched[i] else movement.broadcast_to(node, (sizes[0], *node.shape))
                outputs[i] = move_axis(whole, 0, axis)
            elif batched[i]:
                outputs[i] = shared(node, sequential)
        return shape.arrays(outputs)

    return _like("vmap", fun)(run)


def stop_gradient(tree: R, /) -> R:
    """The same values, as constants to every derivative. Takes an array, or a tree of them."""
    nodes, structure = trees.flatten("stop_gradient", tree)
    return cast(R, structure.arrays(_STOP_GRADIENT(nodes)))


def checkpoint(fun: Callable[P, R]) -> Callable[P, R]:
    """`fun`, but a gradient computes its intermediate values again instead of keeping them.

    This trades time for memory. `fun` itself is still called only once.
    """

    def run(*args: Any, **kwargs: Any) -> Any:
        with recomputing():
            return fun(*args, **kwargs)

    return _like("checkpoint", fun)(run)


def compile(
    fun: Callable[P, R], inputs: Any = None, outputs: Any = None, shapeless: bool = False
) -> Callable[P, R]:
    """`fun`, but its kernels are compiled on first use, not once they have grown hot.

    `fun` runs at every call and only the kernels are cached, so it may branch on values, and
    the arrays that it captures are never stale. `inputs`, `outputs` and `shapeless` are accepted
    as in MLX, but there is nothing left for them to do.
    """

    def run(*args: Any, **kwargs: Any) -> Any:
        with override(fusion="now"):
            return fun(*args, **kwargs)

    return _like("compile", fun)(run)
