"""What the special functions share."""

from __future__ import annotations

from typing import Any

from .. import _dtypes as dt
from .._array.array import Array, wrap
from .._array.handle import load
from .._array.operands import node_of, operand_of
from .._graph.arithmetic import as_dtype, common_dtype
from .._ir.node import Node
from .._primitives.polynomial import POLYNOMIAL
from .._runtime.record import record
from .._shapes import broadcast


def _loop_dtype(name: str, dtype: dt.DType, kinds: str) -> dt.DType:
    """The first of SciPy's dtypes that holds `dtype`. It has none below float32."""
    result = dt.promote(dtype, dt.float32)
    if result.kind not in kinds:
        raise TypeError(f"{name}: not supported for {dtype}")
    return result


def argument(name: str, x: Any, kinds: str = "f") -> Array:
    node = node_of(name, x)
    return wrap(as_dtype(name, node, _loop_dtype(name, node.dtype, kinds)))


def arguments(name: str, x: Any, y: Any, kinds: str = "f") -> tuple[Array, Array]:
    x, y = operand_of(name, x), operand_of(name, y)
    if isinstance(x, Node) and isinstance(y, Node):
        broadcast(name, x.shape, y.shape)
    dtype = _loop_dtype(name, common_dtype(x, y), kinds)
    if not isinstance(x, Node) and not isinstance(y, Node):
        x = node_of(name, x)  # on the default device
    return wrap(as_dtype(name, x, dtype)), wrap(as_dtype(name, y, dtype))


def polynomial(x: Array, coefficients: tuple[float, ...]) -> Array:
    return wrap(record(POLYNOMIAL, (load(x),), coefficients))
