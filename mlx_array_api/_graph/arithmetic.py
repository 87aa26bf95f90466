"""Elementwise operations with promotion. An operand is a node or a Python scalar."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf, prod
from typing import Any, TypeAlias

from .._backends.base import TINY_SIZE
from .._base import dtypes as dt
from .._base.config import default_device
from .._base.devices import CPU, default_dtype
from .._base.shapes import broadcast
from .._ir.node import Node
from .._primitives import elementwise as ew
from .._primitives.movement import FULL
from .._runtime.record import make, record
from .._runtime.scalars import apply, combine
from .convert import cast, constant, transfer
from .ranges import require_non_negative

Operand: TypeAlias = Node | dt.Scalar


def promote_all(dtypes: Sequence[dt.DType], scalars: Sequence[type]) -> dt.DType:
    """The result of promoting dtypes and the types of Python scalars, in whatever order."""
    if not dtypes:
        kind = max([dt.SCALAR_DEFAULTS[scalar].kind for scalar in scalars], key="bifc".index)
        return default_dtype(default_device(), kind)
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


def _working_dtype(op: ew.Elementwise, operands: tuple[Operand, ...]) -> dt.DType:
    dtype = common_dtype(*operands)
    if dtype.kind in op.kinds:
        return dtype
    if op.lift == "bool":
        return dt.bool
    if op.lift == "double" and dtype.kind in "biu":
        return dt.float64
    if op.lift == "float" and dtype.kind in "biu":
        nodes = [x.dtype for x in operands if isinstance(x, Node) and x.dtype.kind != "b"]
        return promote_all([dt.float16, *(nodes or [dtype])], ())
    if op.lift == "int8" and dtype is dt.bool:
        return dt.int8
    given = " and ".join(
        x.dtype.name if isinstance(x, Node) else type(x).__name__ for x in operands
    )
    raise TypeError(f"{op.name}: not supported for {given}")


def _apply(op: ew.Elementwise, operands: tuple[Operand, ...]) -> Node:
    dtype = _working_dtype(op, operands)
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
    dtype = op.results[x.dtype._index]
    if dtype is None:
        return _apply(op, (x,))
    if not x.shape and (node := apply(op, x, dtype)):
        return node
    return make(op, (x,), (), x.shape, x.size, dtype)


def binary(op: ew.Elementwise, x: Any, y: Any) -> Node:
    # The usual cases first: one dtype that the primitive takes as it is.
    if type(x) is Node:
        if not x.shape and (node := combine(op, x, y, False)):
            return node
        dtype = x.dtype
        result = op.results[dtype._index]
        if result is not None:
            if type(y) is Node:
                if y.dtype is dtype and (op is not ew.POW or dtype.kind != "i"):
                    if x.shape == y.shape or not y.shape:
                        return make(op, (x, y), (), x.shape, x.size, result)
                    shape = broadcast(op.name, x.shape, y.shape)
                    return make(op, (x, y), (), shape, prod(shape), result)
            elif (dtype.kind == "f" and type(y) is not complex) or (
                type(y) is int
                and dtype.kind in "iu"
                and 0 <= y < (2**63 if dtype is dt.int64 else 128)  # it surely fits
            ):
                if op is ew.POW and y == 2:
                    return make(ew.SQUARE, (x,), (), x.shape, x.size, result)
                return make(op, (x, constant(op.name, y, dtype)), (), x.shape, x.size, result)
    elif type(y) is Node:
        if not y.shape and (node := combine(op, y, x, True)):
            return node
        result = op.results[y.dtype._index]
        if result is not None and y.dtype.kind == "f" and type(x) is not complex:
            return make(op, (constant(op.name, x, y.dtype), y), (), y.shape, y.size, result)
    if op in ew.COMPARISONS:
        x, y = _comparable(x, y)
        y, x = _comparable(y, x)
    return _apply(op, (x, y))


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


def _unfilled(x: Operand, mask: Node) -> Operand:
    """The one value of a `full` that is still pending, if the mask has its shape and device."""
    if type(x) is Node and x.op is FULL and (inputs := x.inputs):
        return inputs[0] if x.shape == mask.shape and x.device is mask.device else x
    return x


def where(mask: Node, x: Operand, y: Operand) -> Node:
    if mask.size > TINY_SIZE and mask.device is CPU:  # which would fill an array to read it
        x, y = _unfilled(x, mask), _unfilled(y, mask)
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
