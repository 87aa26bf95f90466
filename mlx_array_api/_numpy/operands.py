"""Promotion for the elementwise functions that are composed of several steps."""

from __future__ import annotations

from typing import Any

from .._array.array import Array, as_array, wrap
from .._array.operands import WEAK, operand_of
from .._base import dtypes as dt
from .._base.config import default_device
from .._base.shapes import broadcast
from .._graph.arithmetic import as_dtype, common_dtype, promote_all
from .._graph.convert import cast, transfer
from .._ir.node import Node

_AS_THEY_ARE = dt.float64, dt.float32


def promoted(name: str, kinds: str, *given: Any) -> tuple[list[Array], dt.DType]:
    """The operands in the dtype to work in, and the dtype to round the result to.

    That is their common dtype, or else the least of one of the `kinds` that holds it.
    """
    if type(given[0]) is Array and len(given) == 1 and given[0].dtype in _AS_THEY_ARE:
        if "f" in kinds:
            return [given[0]], given[0].dtype
    elif not any([isinstance(x, Array) for x in given]):
        first = given[0] if type(given[0]) in WEAK else as_array(name, given[0])
        given = (first, *given[1:])
    operands = [operand_of(name, x) for x in given]
    dtype = common_dtype(*operands)
    if dtype.kind not in kinds:
        if dtype is dt.bool and "i" in kinds:
            dtype = dt.int8
        elif dtype.kind in "biu" and "f" in kinds:
            whole = [x.dtype for x in operands if isinstance(x, Node) and x.dtype.kind != "b"]
            dtype = promote_all([dt.float16, *(whole or [dtype])], ())
        else:
            raise TypeError(f"{name}: not supported for {dtype}")
    nodes = [cast(as_dtype(name, x, dtype), dt.widened(dtype)) for x in operands]
    broadcast(name, *[node.shape for node in nodes])
    if not any([isinstance(x, Node) for x in operands]):
        nodes[0] = transfer(nodes[0], default_device())
    return [wrap(node) for node in nodes], dtype
