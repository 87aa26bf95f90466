"""What the special functions share."""

from __future__ import annotations

from typing import Any

from .._array.array import Array, wrap
from .._array.handle import load
from .._array.operands import node_of, operand_of
from .._base import dtypes as dt
from .._base.shapes import broadcast
from .._graph.arithmetic import as_dtype, common_dtype
from .._ir.node import Node
from .._primitives.polynomial import POLYNOMIAL
from .._runtime.record import record


def _loop_dtype(name: str, dtype: dt.DType, kinds: str) -> dt.DType:
    """The first of SciPy's dtypes that holds `dtype`. It has none below float32."""
    result = dt.promote(dtype, dt.float32)
    if result.kind not in kinds:
        raise TypeError(f"{name}: not supported for {dtype}")
    return result


def argument(name: str, x: Any, kinds: str = "f") -> Array:
    node = node_of(name, x)
    return wrap(as_dtype(name, node, _loop_dtype(name, node.dtype, kinds)))


def arguments(name: str, *given: Any, kinds: str = "f") -> list[Array]:
    operands = [operand_of(name, x) for x in given]
    shapes = [x.shape for x in operands if isinstance(x, Node)]
    dtype = _loop_dtype(name, common_dtype(*operands), kinds)
    if shapes:
        broadcast(name, *shapes)
    else:
        operands[0] = node_of(name, operands[0])  # on the default device
    return [wrap(as_dtype(name, x, dtype)) for x in operands]


def polynomial(x: Array, coefficients: tuple[float, ...]) -> Array:
    return wrap(record(POLYNOMIAL, (load(x),), coefficients))
