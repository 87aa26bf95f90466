"""Arithmetic that NumPy does at once, from array to array, on small values that the host holds.

Loops over elements and rows spend their time here. Operands need no nodes, and results get none.
Whatever is unusual, and every error, is left to `_graph`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from sys import maxsize
from typing import Any, TypeVar

import numpy as np
from numpy import ndarray

from .._base import dtypes as dt
from .._base.config import current
from .._base.devices import CPU, GPU, Device
from .._base.shapes import Axes, Shape, as_axes, broadcast, reduced
from .._graph.arithmetic import form_of
from .._graph.products import LONG_DOT
from .._ir import counters
from .._ir.node import computed
from .._primitives.base import LONG_ROW, Value
from .._primitives.elementwise import Elementwise
from .._primitives.matmul import MATMUL
from .._primitives.reduction import Reduction
from .._runtime.reports import ERRORS, report, watching, watching_rows
from .._runtime.routing import UNFUSED
from .handle import NUMBERS, SIGNATURES, Handle, Signature

A = TypeVar("A", bound=Handle)

#: For each type of scalar, what stands for it in the key of a `Form`.
SCALARS: dict[type, Any] = {kind: kind for kind in (bool, int, float, complex)}
SCALARS |= {theirs.type: ours._index for theirs, ours in dt.FROM_NUMPY.items()}

#: NumPy's function; what gives it a context, unless it can meet no error; the signature of its
#: result; and its cost in elements.
Way = tuple[Any, Any, Any, int]
_NO_WAY: Way = None, None, None, maxsize
_BY_BLAS = dt.float32._bit | dt.float64._bit | dt.complex64._bit | dt.complex128._bit
_COPIED_SOON = 2**10
_MAX_WAYS = 1024  # that one operator remembers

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
        array._node, array._value = computed(value, (), 1, dtype, device), None
    return array


@lru_cache(maxsize=_MAX_WAYS)
def _kind_of_way(op: Elementwise, by_scalars: bool, *key: int | type) -> tuple[Any, Any, Any, bool]:
    """A way's function and context, its result's dtype, and whether no operand is converted."""
    form = op.forms.get(key) or form_of(op, key)
    function = form.of_scalars if by_scalars else form.function
    is_unconverted = all([k == form.dtype._index or isinstance(k, type) for k in key])
    # A Python float can overflow as it is converted to any other precision.
    is_quiet = not op.signals and (form.dtype.kind in "biu" or form.dtype is dt.float64)
    watch = None if is_quiet and len(key) == 2 else watching
    return form.result and function, watch, form.result, is_unconverted


def _way(op: Elementwise, is_operator: bool, *operands: Any) -> Way:
    """How NumPy computes an operation on arrays of these signatures, and scalars of these types."""
    shape: Shape = ()
    key, device = [], CPU
    for x in operands:
        if type(x) is not Signature:
            if x not in SCALARS:
                return _NO_WAY
            key.append(SCALARS[x])
            continue
        key.append(x.dtype._index)
        if x.device is GPU:
            device = GPU
        if x.shape:
            shape = broadcast(op.name, shape, x.shape) if shape and x.shape != shape else x.shape
        elif x is not NUMBERS[x.device.name][x.dtype._index]:
            is_operator = False
    function, watch, dtype, is_unconverted = _kind_of_way(op, is_operator and not shape, *key)
    if function is None:
        return _NO_WAY
    if not shape:
        return function, watch, NUMBERS[device.name][dtype._index], 1 if is_operator else op.weight
    result = SIGNATURES[device.name][dtype._index][shape]
    cost = result.size * op.weight
    if device is CPU and is_unconverted:
        cost //= dtype._per_double
    is_by_rows = is_unconverted and len(shape) > 1 and shape[-1] >= LONG_ROW
    return function, watching_rows if is_by_rows else watch, result, cost or 1


def _remembered(ways: dict[Any, Way], key: Any, way: Way) -> Way:
    if len(ways) >= _MAX_WAYS:
        ways.clear()
    return ways.setdefault(key, way)


def unary(op: Elementwise, otherwise: Callable[..., A], is_operator: bool) -> Callable[[A], A]:
    """The operation on an array. What is not small goes to ``otherwise(op, x)``."""
    ways: dict[Any, Way] = {}

    def operate(x: Any, /) -> Any:
        most = current().at_once
        if (a := x._value) is not None:
            own = x._link
        elif (a := (own := x._node or x._link).peek(x, most * own.dtype._per_double)) is None:
            return otherwise(op, x)
        else:
            own = SIGNATURES[own.device.name][own.dtype._index][own.shape]
        way = ways.get(own) or _remembered(ways, own, _way(op, is_operator, own))
        function, watch, link, cost = way
        if cost > most:
            return otherwise(op, x)
        context, array = watch(), _new(type(x))
        array._node, array._link, array._value = None, link, context.run(function, a)
        if ERRORS in context:
            report(context)
        if counters.active:
            counters.ran_at_once(op.name, link.device)
        return array

    return operate


def binary(
    op: Elementwise, otherwise: Callable[..., A], is_operator: bool, reflected: bool
) -> Callable[[A, Any], A]:
    """The same for an array and any object. `otherwise` is also told whether it is reflected."""
    ways: dict[Any, Way] = {}

    def operate(x: Any, y: Any, /) -> Any:
        most = current().at_once
        if (a := x._value) is not None:
            own = x._link
        elif (a := (own := x._node or x._link).peek(x, most * own.dtype._per_double)) is None:
            return otherwise(op, x, y, reflected)
        else:
            own = SIGNATURES[own.device.name][own.dtype._index][own.shape]
        other: Any = type(y)
        if other is not (cls := type(x)):
            b = y
        elif (b := y._value) is not None:
            other = y._link
        elif (b := (other := y._node or y._link).peek(y, most * other.dtype._per_double)) is None:
            return otherwise(op, x, y, reflected)
        else:
            other = SIGNATURES[other.device.name][other.dtype._index][other.shape]
        if (way := ways.get((own, other))) is None:
            pair = (other, own) if reflected else (own, other)
            way = _remembered(ways, (own, other), _way(op, is_operator, *pair))
        function, watch, link, cost = way
        if cost > most:
            return otherwise(op, x, y, reflected)
        if reflected:
            a, b = b, a
        array = _new(cls)
        try:
            if watch is None:
                array._value = function(a, b)
            else:
                array._value = (context := watch()).run(function, a, b)
                if ERRORS in context:
                    report(context)
        except OverflowError:  # of a Python integer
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
        spec = y._node or y._link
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
    if (
        not own.shape
        or (a := own.peek(x, most if own.device is CPU else most // op.weight)) is None
    ):
        return None
    axes, keepdims = as_axes(op.name, axis, len(own.shape)), bool(keepdims)
    own = SIGNATURES[own.device.name][own.dtype._index][own.shape]
    if (link := _reduced(op, own, axes, keepdims)) is None:
        return None
    value, array = (context := watching()).run(op.host, a, axes, keepdims), _new(type(x))
    array._node, array._link = None, link
    array._value = value[()] if type(value) is ndarray and not link.shape else value
    if ERRORS in context and op.signals:
        report(context)
    if counters.active:
        counters.ran_at_once(op.name, link.device)
    return array
