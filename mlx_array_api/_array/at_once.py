"""Arithmetic that NumPy does at once, from array to array, on small values that the host holds.

Loops over elements and rows spend their time here. Operands need no nodes, and results get none.
Whatever is unusual, and every error, is left to `_graph`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from sys import maxsize
from typing import Any, TypeVar

import numpy as np
from numpy import ndarray

from .._backends.host.expressions import Operation
from .._backends.registry import remember, ways
from .._base import dtypes as dt
from .._base.config import Settings, current
from .._base.devices import CPU, GPU, Device
from .._base.shapes import Axes, Shape, as_axes, broadcast, reduced
from .._compiler.render.cpu import can_render
from .._graph.arithmetic import call_of, form_of
from .._graph.convert import constant
from .._graph.products import LONG_DOT
from .._ir import counters
from .._ir.node import held
from .._ir.ownership import is_temporary
from .._ir.signature import NUMBERS, SIGNATURES, Signature
from .._primitives.base import LONG_ROW, Kernel, Value
from .._primitives.elementwise import Elementwise
from .._primitives.matmul import MATMUL
from .._primitives.reduction import SUM, Reduction
from .._runtime.record import add
from .._runtime.reports import ERRORS, report, watching, watching_rows
from .._runtime.routing import PARTIAL, UNFUSED
from .expressions import Expression, defer
from .handle import Handle, load

A = TypeVar("A", bound=Handle)

#: For each type of scalar, what stands for it in the key of a `Form`.
SCALARS: dict[type, Any] = {kind: kind for kind in (bool, int, float, complex)}
SCALARS |= {theirs.type: ours._index for theirs, ours in dt.FROM_NUMPY.items()}

#: NumPy's function, or None if the work is recorded; what gives it a context, unless it can meet no
#: error; the signature of its result; what it is in an expression, if it can be in one; whether
#: it starts one; and the way to record it, if that takes the operands as they are.
Shortcut = tuple[Any, Any, Any, Any, bool, Any]
_RECORDED: Shortcut = None, None, None, None, False, None
_WEAK = bool, int, float, complex
_BY_BLAS = dt.float32._bit | dt.float64._bit | dt.complex64._bit | dt.complex128._bit
_COPIED_SOON = 2**10
_MAX_WAYS = 1024
_ROW_COST = 16  # in elements: what NumPy spends on each axis, to start a row of a broadcast

_new = object.__new__


def holding(cls: type[A], value: Value, dtype: dt.DType, device: Device) -> A:
    """A new array for a result of NumPy's, which nobody else holds."""
    array = _new(cls)
    array._node, array._value = None, value
    if type(value) is not ndarray:
        array._link = NUMBERS[device.name][dtype._index]
    elif shape := value.shape:
        array._link = SIGNATURES[device.name][dtype._index][shape]
    else:
        array._node = held(value, SIGNATURES[device.name][dtype._index][()])
        array._value = None
    return array


def _by_kernel(kernel: Kernel, dtype: Any, *operands: Value) -> Value:
    """Where NumPy's own function will not do, as for powers. Ours take only arrays of one dtype."""
    return kernel(*[np.asarray(x, dtype) for x in operands])


@lru_cache(maxsize=_MAX_WAYS)
def _kind_of_way(
    op: Elementwise, by_scalars: bool, is_array: bool, *key: int | type
) -> tuple[Any, ...]:
    """A way's function, context and operation, its dtype, and whether no operand is converted."""
    form = op.forms.get(key) or form_of(op, key)
    function = form.of_scalars if by_scalars else form.function
    is_unconverted = all([k == form.dtype._index or isinstance(k, type) for k in key])
    # A Python float can overflow as it is converted to any other precision.
    is_quiet = not op.signals and (form.dtype.kind in "biu" or form.dtype is dt.float64)
    watch = None if is_quiet and len(key) == 2 else watching
    ufunc: Any = op.host if form.dtype.kind == "c" else op.real_ufunc
    operation = None
    is_plain = function and isinstance(ufunc, np.ufunc) and dt.float16._index not in key
    if is_plain and form.result and can_render(op, form.dtype, form.result):
        operation = Operation(op, ufunc, len(key), form.dtype, form.result, not is_unconverted)
    if not function and is_unconverted and is_array and op.signals and not dt.is_half(form.dtype):
        function = partial(_by_kernel, op.host, form.dtype._numpy)
    return form.result and function, watch, operation, form.result, is_unconverted


def _shortcut(op: Elementwise, is_operator: bool, settings: Settings, *operands: Any) -> Shortcut:
    """How NumPy computes an operation on arrays of these signatures, and scalars of these types."""
    shape: Shape = ()
    key, device = [], CPU
    for x in operands:
        if type(x) is not Signature:
            if x not in SCALARS:
                return _RECORDED
            key.append(SCALARS[x])
            continue
        key.append(x.dtype._index)
        if x.device is GPU:
            device = GPU
        if x.shape:
            shape = broadcast(op.name, shape, x.shape) if shape and x.shape != shape else x.shape
        elif x is not NUMBERS[x.device.name][x.dtype._index]:
            is_operator = False
    kind = _kind_of_way(op, is_operator and not shape, bool(shape), *key)
    function, watch, operation, dtype, is_unconverted = kind
    if function is None:
        return _RECORDED
    if not shape:
        if (1 if is_operator else op.weight) > settings.at_once:
            return _RECORDED
        return function, watch, NUMBERS[device.name][dtype._index], None, False, None
    result = SIGNATURES[device.name][dtype._index][shape]
    cost = result.size * op.weight
    if device is CPU and is_unconverted:
        cost //= dtype._per_double
    if not 0 < (-(-result.size // UNFUSED) if device is CPU else cost) <= settings.deferred:
        operation = None
    if operation and any([type(x) is Signature and () != x.shape != shape for x in operands]):
        cost += _ROW_COST * len(shape) * result.size // shape[-1]
    if not operation and (cost or 1) > settings.at_once:
        return _RECORDED
    is_by_rows = is_unconverted and len(shape) > 1 and shape[-1] >= LONG_ROW
    starts = bool(operation) and cost > settings.unfused
    return function, watching_rows if is_by_rows else watch, result, operation, starts, None


def _learn(key: tuple[Any, ...], op: Elementwise, is_operator: bool, reflected: bool) -> Shortcut:
    """For a key of an operator's own token, the settings, and the operands as it is given them."""
    settings, operands = key[1], key[:1:-1] if reflected else key[2:]
    shortcut = _shortcut(op, is_operator, settings, *operands)
    result = shortcut[2]
    # What is smaller than this seldom stays away from the host for long.
    is_large = not result or PARTIAL * result.size > settings.at_once
    if is_large and all([type(x) is Signature or x in _WEAK for x in operands]):
        way = call_of((op, settings, *operands)).way
        shortcut = (*shortcut[:-1], way if way and way.signature.shape else None)
    return remember(key, shortcut)


def unary(
    op: Elementwise, otherwise: Callable[..., A], is_operator: bool, holders: int
) -> Callable[[A], A]:
    """The operation on an array. What is unusual goes to ``otherwise(op, x)``.

    So many frames hold an operand that has no name. One that has is computed, to be used again.
    """
    token = object()

    def operate(x: Any, /) -> Any:
        own, array = x._node or x._link, _new(type(x))
        key = token, current(), own.signature
        found = ways.get(key) or _learn(key, op, is_operator, False)
        function, watch, link, operation, defers, way = found
        if function and (a := x._value) is None:
            if type(own) is Expression and operation and is_temporary(x, holders):
                a, defers = own, True
            elif (a := own.peek(x, maxsize)) is None:
                function = None
        if function is None:
            if way is None:
                return otherwise(op, x)
            array._node, array._value = add(way, (x._node or load(x),), ()), None
            return array
        if defers:
            return defer(array, operation, link, key[2], a, None, None)
        array._node, array._link, array._value = None, link, (context := watch()).run(function, a)
        if ERRORS in context:
            report(context)
        if counters.active:
            counters.ran_at_once(op.name, link.device)
        return array

    return operate


def binary(
    op: Elementwise, otherwise: Callable[..., A], is_operator: bool, holders: int, reflected: bool
) -> Callable[[A, Any], A]:
    """The same for an array and any object. `otherwise` is also told whether it is reflected."""
    token = object()

    def operate(x: Any, y: Any, /) -> Any:
        own, array = x._node or x._link, _new(cls := type(x))
        if type(y) is cls:
            other, b = y._node or y._link, y._value
            key = token, current(), own.signature, other.signature
        else:
            key, b = (token, current(), own.signature, type(y)), y
        found = ways.get(key) or _learn(key, op, is_operator, reflected)
        function, watch, link, operation, defers, way = found
        if function and (a := x._value) is None:
            if type(own) is Expression and operation and is_temporary(x, holders):
                a, defers = own, True
            elif (a := own.peek(x, maxsize)) is None:
                function = None
        if function and b is None:
            if type(other) is Expression and operation and is_temporary(y, holders):
                b, defers = other, True
            elif (b := other.peek(y, maxsize)) is None:
                function = None
        if function is None:
            if way is None:
                return otherwise(op, x, y, reflected)
            a = x._node or load(x)
            b = y._node or load(y) if type(y) is cls else constant(op.name, y, a.dtype)
            array._node, array._value = add(way, (b, a) if reflected else (a, b), ()), None
            return array
        try:
            if defers:
                if reflected:
                    return defer(array, operation, link, key[3], b, key[2], a)
                return defer(array, operation, link, key[2], a, key[3], b)
            if reflected:
                a, b = b, a
            if watch is None:
                array._value = function(a, b)
            else:
                array._value = (context := watch()).run(function, a, b)
                if ERRORS in context:
                    report(context)
        except (OverflowError, ValueError):  # of a Python integer, or of a negative power
            return otherwise(op, x, y, reflected)
        array._node = None
        array._link = link
        if counters.active:
            counters.ran_at_once(op.name, link.device)
        return array

    return operate


def update(
    op: Elementwise, target: Value, dtype: dt.DType, device: Device, y: Any, cls: type[Handle]
) -> bool:
    """``target += y`` and its kin, where the target is NumPy's window on an array of ours."""
    right: Any
    if type(y) is cls:
        if type(spec := y._node or y._link) is Expression and spec.shape == target.shape:
            operation = _kind_of_way(op, False, True, dtype._index, spec.dtype._index)[2]
            if operation and operation.result is dtype:
                spec.update(target, operation)
                return True
        b, right = spec.peek(y, target.size), spec.dtype._index
    else:
        b, right = y, SCALARS.get(type(y))
    if b is None or right is None:
        return False
    key = dtype._index, right
    form = op.forms.get(key) or form_of(op, key)
    if form.function is None or form.result is not dtype or op.weight > 1 or not op.real_ufunc:
        return False
    try:
        is_by_rows = target.ndim > 1 and target.shape[-1] >= LONG_ROW and right == dtype._index
        context = watching_rows() if is_by_rows else watching()
        context.run(op.real_ufunc, target, b, target)
    except (OverflowError, ValueError):  # which come before any write
        return False
    if ERRORS in context:
        report(context)
    if counters.active:
        counters.ran_at_once(op.name, device)
    return True


def product(x: A, y: A) -> A | None:
    """``x @ y``, of vectors and matrices that BLAS takes."""
    most = current().at_once
    first, second = x._node or x._link, y._node or y._link
    if (dtype := first.dtype) is not second.dtype or not dtype._bit & _BY_BLAS:
        return None
    if first.device is second.device is CPU and len(first.shape) + len(second.shape) == 3:
        most *= UNFUSED
    if (a := first.peek(x, most)) is None or (b := second.peek(y, most)) is None:
        return None
    if not (0 < a.ndim < 3 and 0 < b.ndim < 3 and a.shape[-1] == len(b) <= LONG_DOT):
        return None
    if a.ndim == b.ndim == 2 and len(a) * b.shape[1] > most:
        return None
    # `dot` starts sooner, but copies a matrix that is a part of another.
    kernel = ndarray.dot if a.size + b.size <= _COPIED_SOON else np.matmul
    value = (context := watching()).run(kernel, a, b)
    if ERRORS in context:
        report(context)
    device = second.device if first.device is CPU else first.device
    if counters.active:
        counters.ran_at_once(MATMUL.name, device)
    return holding(type(x), value, dtype, device)


@lru_cache(maxsize=_MAX_WAYS)
def _reduced(op: Reduction, x: Signature, axes: Shape, keepdims: bool) -> Signature | None:
    """The result's signature, if a reduction is just its kernel, with no change of dtype."""
    kinds = "b" if op.join.kinds == "b" else "fc" if op.identity is not None else "biuf"
    if x.dtype.kind not in kinds or dt.is_half(x.dtype) or not (x.size and axes):
        return None
    shape, name, index = reduced(x.shape, axes, keepdims), x.device.name, x.dtype._index
    return SIGNATURES[name][index][shape] if shape else NUMBERS[name][index]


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
