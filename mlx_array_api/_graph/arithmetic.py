"""Elementwise operations with promotion. An operand is a node or a Python scalar."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import inf, prod
from typing import Any, TypeAlias

import numpy as np

from .._base import dtypes as dt
from .._base.config import current, default_device, default_dtype
from .._base.devices import CPU
from .._base.shapes import broadcast
from .._ir import counters
from .._ir.node import Node, computed
from .._primitives import elementwise as ew
from .._primitives.base import Kernel
from .._runtime.record import make, make_map, record
from .._runtime.reports import reporting
from .convert import cast, constant, transfer
from .ranges import require_non_negative

Operand: TypeAlias = Node | dt.Scalar


def promote_all(dtypes: Sequence[dt.DType], scalars: Sequence[type]) -> dt.DType:
    """The result of promoting dtypes and the types of Python scalars, in whatever order."""
    if not dtypes:
        kind = max([dt.SCALAR_DEFAULTS[scalar].kind for scalar in scalars], key="bifc".index)
        return default_dtype(kind)
    result = dtypes[0]
    if len(dtypes) > 2:
        # Start from a float if there is one: float32 holds int16 and uint16, but not their int32.
        result = next((dtype for dtype in dtypes if dtype.kind in "fc"), result)
    for dtype in dtypes:
        if dtype is not result:
            result = dt.promote(result, dtype)
    for scalar in scalars:
        result = dt.promote_scalar(result, scalar)
    return result


def common_dtype(*operands: Operand) -> dt.DType:
    dtypes, scalars = [], []
    for x in operands:
        if isinstance(x, Node):
            dtypes.append(x.dtype)
        else:
            scalars.append(type(x))
    return promote_all(dtypes, scalars)


def as_dtype(name: str, x: Operand, dtype: dt.DType) -> Node:
    return cast(x, dtype, name) if isinstance(x, Node) else constant(name, x, dtype)


def _working_dtype(op: ew.Elementwise, kinds: Sequence[dt.DType | type]) -> dt.DType:
    """Given the dtypes of the operands that are nodes, and the types of the others."""
    dtypes = [kind for kind in kinds if not isinstance(kind, type)]
    dtype = promote_all(dtypes, [kind for kind in kinds if isinstance(kind, type)])
    if dtype.kind in op.kinds:
        return dtype
    if op.lift == "bool":
        return dt.bool
    if op.lift == "double" and dtype.kind in "biu":
        return dt.float64
    if op.lift == "float" and dtype.kind in "biu":
        return promote_all([dt.float16, *([x for x in dtypes if x.kind != "b"] or [dtype])], ())
    if op.lift == "int8" and dtype is dt.bool:
        return dt.int8
    given = " and ".join(kind.__name__ if isinstance(kind, type) else kind.name for kind in kinds)
    raise TypeError(f"{op.name}: not supported for {given}")


@dataclass(frozen=True, slots=True)
class Form:
    """All that an operation's checks and promotion find, which is remembered."""

    dtype: dt.DType
    #: None if there is more to do than convert the operands and record one node.
    result: dt.DType | None
    #: NumPy's function, if that takes the operands as they are, and promotes as we do.
    function: Kernel | None
    #: The same for an operator of NumPy's scalars, which alone reports that an integer wraps.
    of_scalars: Kernel | None


def form_of(op: ew.Elementwise, key: tuple[int | type, ...]) -> Form:
    """The form for operands that are each a dtype's index, or a type of Python's."""
    kinds = [kind if isinstance(kind, type) else dt.ALL[kind] for kind in key]
    dtype = _working_dtype(op, kinds)
    result, function, of_scalars = op.results[dtype._index], None, None
    host = op.host if dtype.kind == "c" else op.real_ufunc
    ufunc = op.scalar_ufuncs.get(dtype.kind, host)
    if result is not None and isinstance(ufunc, np.ufunc) and dt.bfloat16._index not in key:
        given = [
            np.dtype(k) if k is bool else k if isinstance(k, type) else k._numpy for k in kinds
        ]
        with suppress(TypeError):
            if ufunc.resolve_dtypes((*given, None)) == (*[dtype._numpy] * len(key), result._numpy):
                # Python's operator is sooner done with scalars, but misses some complex cases.
                of_scalars = ew.OPERATORS.get(ufunc, ufunc) if dtype.kind != "c" else ufunc
                if dtype.kind != "f" or ufunc is host:
                    function = of_scalars if dtype.kind == "f" else ufunc
    return op.forms.setdefault(key, Form(dtype, result, function, of_scalars))


def _apply(op: ew.Elementwise, operands: tuple[Operand, ...]) -> Node:
    dtype = _working_dtype(op, [x.dtype if type(x) is Node else type(x) for x in operands])
    inputs = [as_dtype(op.name, x, dtype) for x in operands]
    if not any(isinstance(x, Node) for x in operands):
        inputs[0] = transfer(inputs[0], default_device())
    if op is ew.POW and dtype.kind == "i":
        inputs[1] = require_non_negative(inputs[1], negative_power)
    if op.results[dtype._index] is not None:
        return record(op, tuple(inputs))
    result = record(op, tuple([cast(x, dt.float32) for x in inputs]))  # half precision
    return cast(result, dtype) if result.dtype is dt.float32 else result


def negative_power(value: int) -> Exception:
    return ValueError(f"pow: Integers to negative integer powers are not allowed, got {value}")


def unary(op: ew.Elementwise, x: Node) -> Node:
    key = (x.dtype._index,)
    form = op.forms.get(key) or form_of(op, key)
    dtype, result, function = form.dtype, form.result, form.function
    if result is None:
        return _apply(op, (x,))
    if function and x.host is not None and x.size * op.weight <= current().at_once:
        if counters.active:
            counters.ran_at_once(op.name, x.device)
        return computed(reporting(function, x.host), x.shape, x.size, result, x.device)
    x = x if x.dtype is dtype else cast(x, dtype)
    return make_map(op, (x,), x.shape, x.size, result, x.device, x.depth)


def binary(op: ew.Elementwise, x: Any, y: Any) -> Node:
    key: tuple[Any, Any]
    if type(x) is not Node:
        if type(y) is not Node:
            return _apply(op, (x, y))
        a, b, key = x, y.host, (type(x), y.dtype._index)
        shape, size, device = y.shape, y.size, y.device
    else:
        shape, size, device = x.shape, x.size, x.device
        if type(y) is not Node:
            a, b, key = x.host, y, (x.dtype._index, type(y))
        else:
            a, b, key = x.host, y.host, (x.dtype._index, y.dtype._index)
            if y.shape and y.shape != shape:
                shape = broadcast(op.name, shape, y.shape) if shape else y.shape
                size = prod(shape)
            if y.device is not CPU:
                device = y.device
    form = op.forms.get(key) or form_of(op, key)
    dtype, result, function = form.dtype, form.result, form.function
    if result is None:
        return _apply(op, (x, y))
    if function and a is not None and b is not None and size * op.weight <= current().at_once:
        try:
            value = reporting(function, a, b)
        except OverflowError:  # the usual way names the operation
            pass
        else:
            if counters.active:
                counters.ran_at_once(op.name, device)
            return computed(value, shape, size, result, device)
    if op is ew.POW and type(y) is not Node and y == 2 and dtype is x.dtype:
        return unary(ew.SQUARE, x)
    if result is dt.bool and key[0] != key[1] and op in ew.COMPARISONS and _is_whole(x, y):
        x, y = _comparable(x, y)
        y, x = _comparable(y, x)
        return _apply(op, (x, y))
    if type(x) is not Node:
        x = constant(op.name, x, dtype)
    elif x.dtype is not dtype:
        x = cast(x, dtype, op.name)
    if type(y) is not Node:
        y = constant(op.name, y, dtype)
    elif y.dtype is not dtype:
        y = cast(y, dtype, op.name)
    if op is ew.POW and dtype.kind == "i":
        y = require_non_negative(y, negative_power)
    depth = x.depth if x.depth > y.depth else y.depth
    return make_map(op, (x, y), shape, size, result, device, depth)


def _is_whole(x: Any, y: Any) -> bool:
    """Whether the first of the operands that is a node holds integers or booleans."""
    return (x if type(x) is Node else y).dtype.kind in "biu"


def _comparable(x: Operand, y: Operand) -> tuple[Operand, Operand]:
    """Operands that compare as the integers `x` and `y` do, where promotion would not."""
    if not isinstance(x, Node) or x.dtype.kind not in "biu":
        return x, y
    if type(y) is int:
        low, high = dt.integer_range(dt.promote_scalar(x.dtype, int))
        if not low <= y <= high:
            return cast(x, dt.float32), inf if y > high else -inf
    elif isinstance(y, Node) and x.dtype.kind == "i" and y.dtype is dt.uint64:
        negative = binary(ew.LESS, x, 0)
        return where(negative, 0, cast(x, dt.uint64)), where(negative, 1, y)
    return x, y


def where(mask: Node, x: Operand, y: Operand) -> Node:
    if not (type(x) is Node and type(y) is Node and x.dtype is y.dtype):
        dtype = common_dtype(x, y)
        x, y = as_dtype("where", x, dtype), as_dtype("where", y, dtype)
    shape, inputs = mask.shape, (cast(mask, dt.bool), x, y)
    if x.shape in (shape, ()) and y.shape in (shape, ()):
        return make(ew.WHERE, inputs, (), shape, mask.size, x.dtype)
    return record(ew.WHERE, inputs)


def real(x: Node) -> Node:
    return unary(ew.REAL, x) if x.dtype.kind == "c" else x


def conj(x: Node) -> Node:
    return unary(ew.CONJ, x) if x.dtype.kind == "c" else x


def squared_magnitude(x: Node) -> Node:
    if x.dtype.kind != "c":
        return unary(ew.SQUARE, x)
    parts = unary(ew.SQUARE, unary(ew.REAL, x)), unary(ew.SQUARE, unary(ew.IMAG, x))
    return binary(ew.ADD, *parts)
