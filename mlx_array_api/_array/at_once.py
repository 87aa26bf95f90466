"""Arithmetic that NumPy does at once, from array to array, on small values that the host holds.

Loops over elements and rows spend their time here. Operands need no nodes, and a single number
gets none. Whatever is unusual, and every error, is left to `_graph`, by giving None.
"""

from __future__ import annotations

from math import prod
from typing import Any, TypeVar

from numpy import ndarray

from .._base import dtypes as dt
from .._base.config import current
from .._base.devices import CPU, Device
from .._base.shapes import Shape, broadcast
from .._graph.arithmetic import form_of
from .._graph.products import LONG_DOT
from .._ir import counters
from .._ir.node import computed
from .._primitives.base import Value
from .._primitives.elementwise import Elementwise
from .._primitives.matmul import MATMUL
from .._runtime.reports import ERRORS, report, watching
from .handle import SIGNATURES, Handle, Signature

A = TypeVar("A", bound=Handle)

#: For each type of scalar, what stands for it in the key of a `Form`.
SCALARS: dict[type, Any] = {kind: kind for kind in (bool, int, float, complex)}
SCALARS |= {theirs.type: ours._index for theirs, ours in dt.FROM_NUMPY.items()}

_new = object.__new__


def holding(cls: type[A], value: Value, dtype: dt.DType, device: Device) -> A:
    """A new array for a result of NumPy's, which nobody else holds."""
    array = _new(cls)
    if type(value) is ndarray:
        array._node = computed(value, value.shape, value.size, dtype, device)
    else:
        array._node, array._value = None, value
        array._link = SIGNATURES[device.name][dtype._index]
    return array


def of_numbers(op: Elementwise, own: Signature, kind: Any, reflected: bool) -> Any:
    """NumPy's function for a number and another's signature or type, and the result's; or False."""
    is_ours = type(kind) is Signature
    key = own.dtype._index, kind.dtype._index if is_ours else SCALARS[kind]
    form = form_of(op, key[::-1] if reflected else key)
    device = kind.device if is_ours and own.device is CPU else own.device
    if form.of_scalars is None or form.result is None:
        return False
    return form.of_scalars, SIGNATURES[device.name][form.result._index]


def unary(op: Elementwise, x: A, is_operator: bool = False) -> A | None:
    spec, most = x._node or x._link, current().at_once
    if (a := spec.peek(x, most)) is None:
        return None
    key = (spec.dtype._index,)
    form: Any = op.forms.get(key) or form_of(op, key)
    function = form.of_scalars if is_operator and type(spec) is Signature else form.function
    if function is None or (op.weight > 1 and a.size * op.weight > most):
        return None
    value = (context := watching()).run(function, a)
    if ERRORS in context:
        report(context)
    if counters.active:
        counters.ran_at_once(op.name, spec.device)
    return holding(type(x), value, form.result, spec.device)


def binary(op: Elementwise, x: Any, y: Any, cls: type[A]) -> A | None:
    """Of two arrays of the class `cls`, or of one and any other object."""
    shape: Shape
    most = current().at_once
    if type(x) is not cls:
        a, left, shape, device = x, SCALARS.get(type(x)), (), CPU
        if left is None or type(y) is not cls:
            return None
    else:
        if (a := (spec := x._node or x._link).peek(x, most)) is None:
            return None
        left, shape, device = spec.dtype._index, spec.shape, spec.device
    if type(y) is not cls:
        if (right := SCALARS.get(type(b := y))) is None:
            return None
    else:
        if (b := (spec := y._node or y._link).peek(y, most)) is None:
            return None
        right, other = spec.dtype._index, spec.shape
        if other and other != shape:
            if shape and prod(other := broadcast(op.name, shape, other)) > most:
                return None
            shape = other
        if spec.device is not CPU:
            device = spec.device
    form: Any = op.forms.get((left, right)) or form_of(op, (left, right))
    if form.function is None or (op.weight > 1 and prod(shape) * op.weight > most):
        return None
    try:
        value = (context := watching()).run(form.function, a, b)
    except OverflowError:  # of a Python integer
        return None
    if ERRORS in context:
        report(context)
    if counters.active:
        counters.ran_at_once(op.name, device)
    return holding(cls, value, form.result, device)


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
        (context := watching()).run(op.real_ufunc, target, b, target)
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
    dtype, left, right = first.dtype, first.shape, second.shape
    if dtype is not second.dtype or dtype.kind not in "fc" or dtype.itemsize < 4:
        return None
    if not (0 < len(left) < 3 and 0 < len(right) < 3 and left[-1] == right[0] <= LONG_DOT):
        return None
    if len(left) == len(right) == 2 and left[0] * right[1] > most:
        return None
    if (a := first.peek(x, most)) is None or (b := second.peek(y, most)) is None:
        return None
    value = (context := watching()).run(a.dot, b)
    if ERRORS in context:
        report(context)
    device = second.device if first.device is CPU else first.device
    if counters.active:
        counters.ran_at_once(MATMUL.name, device)
    return holding(type(x), value, dtype, device)
