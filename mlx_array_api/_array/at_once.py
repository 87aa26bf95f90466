"""Arithmetic that NumPy does at once, from array to array, on small values that the host holds.

Loops over elements and rows spend their time here. Operands need no nodes, and results get none.
Whatever is unusual, and every error, is left to `_graph`.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from sys import maxsize
from typing import Any, TypeVar

import numpy as np
from numpy import ndarray

from .._backends.host.expressions import Operation, for_any_result
from .._backends.registry import new_tree, remember_in
from .._base import dtypes as dt
from .._base.config import Settings, current
from .._base.devices import CPU, GPU, Device
from .._base.shapes import Axes, Shape, as_axes, broadcast, reduced
from .._compiler.render.cpu import can_render
from .._graph.arithmetic import call_of, form_of
from .._graph.convert import constant
from .._ir import counters
from .._ir.node import Node, held
from .._ir.ownership import is_temporary
from .._ir.signature import SIGNATURES, Signature
from .._primitives.base import LONG_ROW, Kernel, Value
from .._primitives.elementwise import Elementwise
from .._primitives.matmul import LONG_DOT, MATMUL
from .._primitives.reduction import SUM, Reduction
from .._runtime.evaluate import quietly
from .._runtime.record import add
from .._runtime.reports import (
    ERRORS,
    REFUSALS,
    attempt,
    attempt_rows,
    attempt_strictly,
    report,
    reporting,
    watching,
    watching_rows,
)
from .._runtime.routing import PARTIAL, UNFUSED, Way, most_light
from .expressions import Expression, defer
from .handle import Handle, load

A = TypeVar("A", bound=Handle)

#: For each type of scalar, what stands for it in the key of a `Form`.
SCALARS: dict[type, Any] = {kind: kind for kind in (bool, int, float, complex)}
SCALARS |= {theirs.type: ours._index for theirs, ours in dt.FROM_NUMPY.items()}

_WHOLE = Node, Signature
_WEAK = bool, int, float, complex
_BY_BLAS = dt.float32._bit | dt.float64._bit | dt.complex64._bit | dt.complex128._bit
_COPIED_SOON = 2**10
_MAX_WAYS = 1024
_ROW_COST = 16  # in elements: what NumPy spends on each axis, to start a row of a broadcast

_new = object.__new__


@dataclass(eq=False, slots=True)
class Shortcut:
    """What is remembered of an operation on arrays of some signatures, or scalars of some types."""

    #: NumPy's function, or None if the work is recorded.
    function: Any = None
    #: What calls it: `attempt` or its kin.
    run: Any = None
    result: Any = None
    #: What it is in an expression, if it can be in one; and whether it starts one.
    operation: Any = None
    starts: bool = False
    #: Whether whole arrays are recorded all the same. Results of slices, as in a stencil, are
    #: mostly assigned at once, but others get names, and only nodes are fused across those.
    prefers_nodes: bool = False
    #: The way to record it, if that takes the operands as they are.
    way: Way | None = None


def holding(cls: type[A], value: Value, dtype: dt.DType, device: Device) -> A:
    """A new array for a result of NumPy's, which nobody else holds."""
    array, like = _new(cls), SIGNATURES[device.name][dtype._index]
    array._node, array._value = None, value
    if type(value) is not ndarray:
        array._link = like.number
    elif shape := value.shape:
        array._link = like[shape]
    else:
        array._node, array._value = held(value, like[()]), None
    return array


def _by_kernel(kernel: Kernel, dtype: Any, x: Value, y: Value = None) -> Value:
    """Where NumPy's own function will not do, as for powers. Ours take only arrays of one dtype."""
    x = np.asarray(x, dtype)
    result = kernel(x) if y is None else kernel(x, np.asarray(y, dtype))
    return result if result.shape else result[()]


@lru_cache(maxsize=_MAX_WAYS)
def _kind_of_way(op: Elementwise, by_scalars: bool, *key: int | type) -> tuple[Any, ...]:
    """A shortcut's function, run and operation, its dtype, and whether no operand is converted."""
    form = op.forms.get(key) or form_of(op, key)
    function = form.of_scalars if by_scalars else form.function
    is_unconverted = all([k == form.dtype._index or isinstance(k, type) for k in key])
    # A Python float can overflow as it is converted to any other precision.
    is_quiet = not op.signals and (form.dtype.kind in "biu" or form.dtype is dt.float64)
    run = operator.call if is_quiet and len(key) == 2 else attempt
    ufunc: Any = op.host_for(form.dtype.kind)
    operation = None
    is_plain = function and isinstance(ufunc, np.ufunc) and dt.float16._index not in key
    if is_plain and form.result and can_render(op, form.dtype, form.result):
        kernel = for_any_result(ufunc)
        operation = Operation(op, kernel, len(key), form.dtype, form.result, not is_unconverted)
    has_kernel = (op.signals or op.real_ufunc is None) and not dt.is_half(form.dtype)
    if not function and has_kernel and (form.dtype.kind == "c" or is_unconverted):
        function = partial(_by_kernel, op.host, form.dtype._numpy)
        run = run if op.signals else quietly
    return form.result and function, run, operation, form.result, is_unconverted


def _shortcut(op: Elementwise, is_operator: bool, settings: Settings, *operands: Any) -> Shortcut:
    """How NumPy computes an operation on arrays of these signatures, and scalars of these types."""
    shape: Shape = ()
    key, device, is_broadcast = [], CPU, False
    for x in operands:
        if type(x) is not Signature:
            if x not in SCALARS:
                return Shortcut()
            key.append(SCALARS[x])
            continue
        key.append(x.dtype._index)
        if x.device is GPU:
            device = GPU
        if x.shape:
            is_broadcast = () != shape != x.shape
            shape = broadcast(op.name, shape, x.shape) if is_broadcast else x.shape
        elif x is not x.number:
            is_operator = False
    kind = _kind_of_way(op, is_operator and not shape, *key)
    function, run, operation, dtype, is_unconverted = kind
    if function is None:
        return Shortcut()
    if settings.raises and run is attempt:
        run = attempt_strictly
    if not shape:
        if (1 if is_operator else op.weight) > settings.direct:
            return Shortcut()
        return Shortcut(function, run, SIGNATURES[device.name][dtype._index].number)
    result = SIGNATURES[device.name][dtype._index][shape]
    cost = result.size * op.weight
    if device is CPU and is_unconverted:
        cost //= dtype._per_double
    if not 0 < (-(-result.size // UNFUSED) if device is CPU else cost) <= settings.deferred:
        operation = None
    if operation and is_broadcast:
        cost += _ROW_COST * len(shape) * result.size // shape[-1]
    if not operation and (cost or 1) > settings.direct:
        return Shortcut()
    is_by_rows = is_unconverted and len(shape) > 1 and shape[-1] >= LONG_ROW and not settings.raises
    starts = bool(operation) and cost > settings.unfused
    return Shortcut(function, attempt_rows if is_by_rows else run, result, operation, starts)


def _as_weak(kind: Any, operands: tuple[Any, ...]) -> Any:
    """Beside doubles, NumPy's float64 acts as Python's float does."""
    is_same = any([type(x) is Signature and x.dtype is dt.float64 for x in operands])
    return float if kind is np.float64 and is_same else kind


def _learn(op: Elementwise, is_operator: bool, *operands: Any) -> Shortcut:
    shortcut = _shortcut(op, is_operator, settings := current(), *operands)
    # What is smaller than this seldom stays away from the host for long.
    if shortcut.result and PARTIAL * shortcut.result.size <= settings.at_once:
        return shortcut
    kinds = [_as_weak(x, operands) for x in operands]
    if all([type(x) is Signature or x in _WEAK for x in kinds]):
        way = call_of((op, settings, *kinds)).way
        shortcut.way = way if way and way.signature.shape else None
    if (way := shortcut.way) and shortcut.starts:
        shortcut.prefers_nodes = way.touched > most_light(way.dtypes, settings)
    return shortcut


def unary(
    op: Elementwise, otherwise: Callable[..., A], is_operator: bool, holders: int
) -> Callable[[A], A]:
    """The operation on an array. What is unusual goes to ``otherwise(op, x)``.

    So many frames hold an operand that has no name. One that has is computed, to be used again.
    """
    tree = new_tree()

    def operate(x: Any, /) -> Any:
        own, a, array = x._node or x._link, x._value, _new(type(x))
        try:
            known = tree[current()][own.signature][None]
        except KeyError:
            known = None
        if known is None:
            known = remember_in(tree, own.signature, None, _learn(op, is_operator, own.signature))
        defers = known.starts
        if a is None and known.function is not None:
            if type(own) is Expression and known.operation and is_temporary(x, holders):
                a, defers = own, True
            else:
                a = own.peek(x, maxsize)
        if a is None or known.function is None or (known.prefers_nodes and type(own) in _WHOLE):
            if known.way is None:
                return otherwise(op, x)
            array._node, array._value = add(known.way, (x._node or load(x),), ()), None
            return array
        if defers:
            return defer(array, known.operation, known.result, own.signature, a, None, None)
        try:
            value = known.run(known.function, a)
        except REFUSALS:
            value = None
        array._value = reporting(known.function, a) if value is None else value
        array._node, array._link = None, known.result
        if counters.active:
            counters.ran_at_once(op.name, known.result.device)
        return array

    return operate


def binary(
    op: Elementwise, otherwise: Callable[..., A], is_operator: bool, holders: int, reflected: bool
) -> Callable[[A, Any], A]:
    """The same for an array and any object. `otherwise` is also told whether it is reflected."""
    tree = new_tree()

    def learn(*operands: Any) -> Shortcut:
        known = _learn(op, is_operator, *(operands[::-1] if reflected else operands))
        return remember_in(tree, operands[0], operands[1], known)

    def operate(x: Any, y: Any, /) -> Any:
        own, a, array = x._node or x._link, x._value, _new(type(x))
        if type(y) is type(x):
            other, b = y._node or y._link, y._value
            kind = other.signature
        else:
            kind, b = type(y), y
        try:
            known = tree[current()][own.signature][kind]
        except KeyError:
            known = None
        if known is None:
            known = learn(own.signature, kind)
        function, defers = known.function, known.starts
        if defers and known.prefers_nodes and type(own) in _WHOLE:
            function = None if b is y or type(other) in _WHOLE else function
        if a is None and function is not None:
            if type(own) is Expression and known.operation and is_temporary(x, holders):
                a, defers = own, True
            elif (a := own.peek(x, maxsize)) is None:
                function = None
        if b is None and function is not None:
            if type(other) is Expression and known.operation and is_temporary(y, holders):
                b, defers = other, True
            elif (b := other.peek(y, maxsize)) is None:
                function = None
        if function is None:
            if known.way is None:
                return otherwise(op, x, y, reflected)
            a = x._node or load(x)
            b = y._node or load(y) if type(y) is type(x) else constant(op.name, y, a.dtype)
            array._node, array._value = add(known.way, (b, a) if reflected else (a, b), ()), None
            return array
        try:
            if defers:
                if reflected:
                    return defer(array, known.operation, known.result, kind, b, own.signature, a)
                return defer(array, known.operation, known.result, own.signature, a, kind, b)
            if reflected:
                a, b = b, a
            try:
                value = known.run(function, a, b)
            except REFUSALS:
                value = None
            array._value = reporting(function, a, b) if value is None else value
        except (OverflowError, ValueError):  # of a Python integer, or of a negative power
            return otherwise(op, x, y, reflected)
        array._node = None
        array._link = known.result
        if counters.active:
            counters.ran_at_once(op.name, known.result.device)
        return array

    return operate


def in_place(op: Elementwise, target: Signature, kind: Any) -> Shortcut:
    """How NumPy does ``target += y`` and its kin, for a `y` of this signature or type.

    Such a kernel cannot be attempted twice, so `run` gives a context that watches it.
    """
    most = current().at_once
    right, size = (
        (kind.dtype._index, kind.size) if type(kind) is Signature else (SCALARS.get(kind), 0)
    )
    if (
        right is None
        or not most
        or target.size > (UNFUSED * most if target.device is CPU else most)
    ):
        return Shortcut()
    key = target.dtype._index, right
    form, known = op.forms.get(key) or form_of(op, key), Shortcut()
    if form.result is not target.dtype:
        return known
    if form.function is not None and op.weight <= 1 and size <= target.size:
        is_by_rows = len(target.shape) > 1 and target.shape[-1] >= LONG_ROW and right == key[0]
        known.function, known.run = op.real_ufunc, watching_rows if is_by_rows else watching
    if type(kind) is Signature and kind.shape == target.shape:
        known.operation = _kind_of_way(op, False, *key)[2]
    return known


def _of_product(first: Signature, second: Signature) -> Shortcut:
    a, b, most = first.shape, second.shape, current().direct
    if first.dtype is not second.dtype or not first.dtype._bit & _BY_BLAS:
        return Shortcut()
    if not (0 < len(a) < 3 and 0 < len(b) < 3 and a[-1] == b[0]):
        return Shortcut()
    is_long_dot = b[0] > LONG_DOT and len(a) + len(b) == 2 and first.dtype.kind == "f"
    is_cpus = first.device is second.device is CPU
    if b[0] > LONG_DOT and not ((is_long_dot and is_cpus) or dt.is_double(first.dtype)):
        return Shortcut()
    like = second if first.device is CPU else first
    result = like.like[shape] if (shape := a[:-1] + b[1:]) else like.number
    # On the CPU, nothing would be fused with a stored matrix that multiplies a vector.
    is_unfused = is_cpus and (len(a) + len(b) == 3 or is_long_dot)
    if (
        not most
        or (result.size if is_unfused else max(first.size, second.size, result.size)) > most
    ):
        return Shortcut()
    # `dot` starts sooner, but copies a matrix that is a part of another.
    kernel: Kernel = ndarray.dot if first.size + second.size <= _COPIED_SOON else np.matmul
    kernel = MATMUL.host if is_long_dot else kernel
    return Shortcut(kernel, attempt_strictly if current().raises else attempt, result)


_products = new_tree()


def product(x: A, y: A) -> A | None:
    """``x @ y``, of vectors and matrices that BLAS takes."""
    own, other = x._node or x._link, y._node or y._link
    first, second = own.signature, other.signature
    try:
        known = _products[current()][first][second]
    except KeyError:
        known = remember_in(_products, first, second, _of_product(first, second))
    if known.function is None or (a := own.peek(x, maxsize)) is None:
        return None
    if (b := other.peek(y, maxsize)) is None:
        return None
    try:
        value = known.run(known.function, a, b)
    except REFUSALS:
        value = None
    array = _new(type(x))
    array._value = reporting(known.function, a, b) if value is None else value
    array._node, array._link = None, known.result
    if counters.active:
        counters.ran_at_once(MATMUL.name, known.result.device)
    return array


@lru_cache(maxsize=_MAX_WAYS)
def _reduced(op: Reduction, x: Signature, axes: Shape, keepdims: bool) -> Signature | None:
    """The result's signature, if a reduction is just its kernel, with no change of dtype."""
    kinds = "b" if op.join.kinds == "b" else "fc" if op.identity is not None else "biuf"
    if x.dtype.kind not in kinds or dt.is_half(x.dtype) or not (x.size and axes):
        return None
    return x.like[shape] if (shape := reduced(x.shape, axes, keepdims)) else x.number


def reduction(op: Reduction, x: A, axis: Axes, keepdims: bool) -> A | None:
    own, most = x._node or x._link, current().at_once
    if op is SUM and type(own) is Expression and (total := own.total(axis, keepdims)) is not None:
        return holding(type(x), total, own.dtype, own.device)
    if (
        not own.shape
        or (a := own.peek(x, most if own.device is CPU else most // op.weight)) is None
    ):
        return None
    axes, keepdims = as_axes(op.name, axis, len(own.shape)), bool(keepdims)
    if (link := _reduced(op, own.signature, axes, keepdims)) is None:
        return None
    value, array = (context := watching()).run(op.host, a, axes, keepdims), _new(type(x))
    array._node, array._link = None, link
    array._value = value[()] if type(value) is ndarray and not link.shape else value
    if ERRORS in context and op.signals:
        report(context)
    if counters.active:
        counters.ran_at_once(op.name, link.device)
    return array


def mean(x: Any, axis: Axes, keepdims: bool) -> Any:
    own = x._node or x._link
    if own.dtype.kind != "f" or (total := reduction(SUM, x, axis, keepdims)) is None:
        return None
    return total / (own.size // total.size)
