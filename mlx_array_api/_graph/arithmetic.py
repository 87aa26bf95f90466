"""Elementwise operations with promotion. An operand is a node or a Python scalar."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._backends.registry import remember, ways
from .._base import dtypes as dt
from .._base.config import current, default_device, default_dtype
from .._base.devices import CPU
from .._base.shapes import broadcast
from .._ir import counters
from .._ir.node import Node, computed
from .._ir.signature import SIGNATURES, Signature
from .._primitives import elementwise as ew
from .._primitives.base import Kernel
from .._runtime.record import add, make, record
from .._runtime.reports import reporting
from .._runtime.routing import Way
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


_COMPLEX_OPERATORS = np.add, np.subtract, np.multiply, np.negative, np.abs


def form_of(op: ew.Elementwise, key: tuple[int | type, ...]) -> Form:
    """The form for operands that are each a dtype's index, or a type of Python's."""
    kinds = [kind if isinstance(kind, type) else dt.ALL[kind] for kind in key]
    dtype = _working_dtype(op, kinds)
    result, function, of_scalars = op.results[dtype._index], None, None
    host = op.host_for(dtype.kind)
    ufunc = op.scalar_ufuncs.get(dtype.kind, host)
    if result is not None and isinstance(ufunc, np.ufunc) and dt.bfloat16._index not in key:
        given = [
            np.dtype(k) if k is bool else k if isinstance(k, type) else k._numpy for k in kinds
        ]
        with suppress(TypeError):
            if ufunc.resolve_dtypes((*given, None)) == (*[dtype._numpy] * len(key), result._numpy):
                # Python's operator is sooner done with scalars. But it orders complex NaNs
                # otherwise, and Python's complex takes NumPy's float64 for a float.
                is_same = ufunc in _COMPLEX_OPERATORS and (
                    key[0] is not complex or dtype._index in key
                )
                is_same |= dtype.kind != "c"
                of_scalars = ew.OPERATORS.get(ufunc, ufunc) if is_same else ufunc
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


class Call(NamedTuple):
    """What is remembered of an operation, by the signatures or types of its operands."""

    form: Form
    result: Signature
    #: NumPy's function, if the work is so small that it is done at once where the host has them.
    function: Kernel | None
    #: How it is recorded, if that takes no conversion of a node, and no look at a value.
    way: Way | None


def call_of(key: tuple[Any, ...]) -> Call:
    """For an operation, the settings, and the operands' signatures or types."""
    op, settings, *operands = key
    kinds = tuple([x if isinstance(x, type) else x.dtype._index for x in operands])
    form = op.forms.get(kinds) or form_of(op, kinds)
    arrays = [x for x in operands if not isinstance(x, type)]
    first, last = arrays[0], arrays[-1]
    shape = first.shape or last.shape
    if last.shape and last.shape != shape:
        shape = broadcast(op.name, shape, last.shape)
    device = first.device if last.device is CPU else last.device
    result = SIGNATURES[device.name][(form.result or form.dtype)._index][shape]
    is_small = form.result and result.size * op.weight <= settings.at_once
    is_plain = form.result and first.dtype is last.dtype is form.dtype and result.size
    if op is ew.POW or (op in ew.COMPARISONS and form.dtype.kind in "biu" and int in kinds):
        is_plain = False
    way = Way(op, result, arrays, result.size) if is_plain else None
    return remember(key, Call(form, result, form.function if is_small else None, way))


def unary(op: ew.Elementwise, x: Node) -> Node:
    form, result, function, way = ways.get(key := (op, current(), x.signature)) or call_of(key)
    if function and x.host is not None:
        if counters.active:
            counters.ran_at_once(op.name, x.device)
        return computed(reporting(function, x.host), result)
    if way:
        return add(way, (x,), ())
    if form.result is None:
        return _apply(op, (x,))
    return make(op, (cast(x, form.dtype),), (), x.shape, x.size, form.result)


def binary(op: ew.Elementwise, x: Any, y: Any) -> Node:
    if type(x) is Node:
        key = op, current(), x.signature, y.signature if type(y) is Node else type(y)
    elif type(y) is Node:
        key = op, current(), type(x), y.signature  # type: ignore[assignment]
    else:
        return _apply(op, (x, y))
    form, result, function, way = ways.get(key) or call_of(key)
    if function and (done := _at_once(op, function, x, y, result)):
        return done
    if way is None:
        return _converted(op, x, y, form, result)
    if type(y) is not Node:
        y = constant(op.name, y, x.dtype)
    elif type(x) is not Node:
        x = constant(op.name, x, y.dtype)
    return add(way, (x, y), ())


def _at_once(
    op: ew.Elementwise, function: Kernel, x: Any, y: Any, result: Signature
) -> Node | None:
    a, b = x.host if type(x) is Node else x, y.host if type(y) is Node else y
    if a is None or b is None:
        return None
    try:
        value = reporting(function, a, b)
    except OverflowError:  # the usual way names the operation
        return None
    if counters.active:
        counters.ran_at_once(op.name, result.device)
    return computed(value, result)


def _converted(op: ew.Elementwise, x: Any, y: Any, form: Form, result: Signature) -> Node:
    """Record an operation whose operands must be converted or looked at."""
    dtype = form.dtype
    if form.result is None:
        return _apply(op, (x, y))
    if op is ew.POW and type(x) is Node and x.signature is result and (power := _spelt_out(x, y)):
        return power
    is_mixed = type(x) is not type(y) or x.dtype is not y.dtype
    if op in ew.COMPARISONS and is_mixed and _is_whole(x, y):
        x, y = _comparable(x, y)
        y, x = _comparable(y, x)
        return _apply(op, (x, y))
    x, y = as_dtype(op.name, x, dtype), as_dtype(op.name, y, dtype)
    if op is ew.POW and dtype.kind == "i":
        y = require_non_negative(y, negative_power)
    return make(op, (x, y), (), result.shape, result.size, result.dtype)


def _spelt_out(x: Node, exponent: Any) -> Node | None:
    """A common power as arithmetic, which joins a compiled loop where `pow` would end it."""
    is_large = x.dtype in (dt.float32, dt.float64) and 0 < current().at_once < x.size
    if type(exponent) is Node:
        if not is_large or exponent.shape or exponent.depth or exponent.host is None:
            return None
        exponent = exponent.host.item()
    if exponent == 2:
        return unary(ew.SQUARE, x)
    if not is_large:
        return None
    if exponent == 3:
        return binary(ew.MULTIPLY, unary(ew.SQUARE, x), x)
    if exponent == 4:
        return unary(ew.SQUARE, unary(ew.SQUARE, x))
    if exponent == 0.5:  # unlike the root, this is positive at -0 and -inf
        return unary(ew.SQRT, where(binary(ew.EQUAL, x, -inf), inf, binary(ew.ADD, x, 0)))
    return None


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
