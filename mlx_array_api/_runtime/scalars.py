"""Single numbers on the host, which are computed at once: a pending node would cost more.

Loops over elements spend all their time here, so these functions repeat themselves to save calls.
"""

from __future__ import annotations

import operator
from typing import Any

from numpy import asarray

from .. import _dtypes as dt
from .._config import current
from .._devices import CPU
from .._ir import counters
from .._ir.node import DATA, HOST_DATA, Node
from .._primitives import elementwise as ew
from .._primitives.base import Value
from .evaluate import quiet

#: For real numbers, NumPy's scalars give the same bits by these as its arrays do.
_OPERATORS = {
    ew.ADD: operator.add,
    ew.SUBTRACT: operator.sub,
    ew.MULTIPLY: operator.mul,
    ew.DIVIDE: operator.truediv,
    ew.REMAINDER: operator.mod,
    ew.EQUAL: operator.eq,
    ew.NOT_EQUAL: operator.ne,
    ew.LESS: operator.lt,
    ew.LESS_EQUAL: operator.le,
    ew.GREATER: operator.gt,
    ew.GREATER_EQUAL: operator.ge,
}


def number(value: Value, dtype: dt.DType) -> Node:
    """A leaf for a NumPy scalar that an operation gave."""
    node = Node()
    node.op = DATA
    node.params = node.shape = ()
    node.size = 1
    node.dtype = dtype
    node.device = CPU
    node.route = HOST_DATA
    node.host = asarray(value)
    node.inputs = node.mlx = None
    node.depth = 0
    if counters.active:
        counters.ran((node,), "host")
    return node


def is_at_hand(node: Node) -> bool:
    """Whether the node's elements may be read on the host, right now."""
    return (
        not node.depth
        and node.host is not None
        and node.device is CPU
        and node.dtype is not dt.bfloat16
        and current().engine == "auto"
    )


def combine(op: ew.Elementwise, x: Node, y: Any, reflected: bool) -> Node | None:
    """An operation of an evaluated 0-d node and a like one or a Python number, if it is simple."""
    dtype, value = x.dtype, x.host
    result = op.results[dtype._index]
    if result is None or value is None or x.device is not CPU or current().engine != "auto":
        return None
    kind = type(y)
    if kind is Node:
        if y.dtype is not dtype or y.shape or y.depth or y.host is None or y.device is not CPU:
            return None
        y = y.host[()]
    elif kind is not int and (kind is not float or dtype.kind != "f"):
        return None
    value = value[()]
    function = _OPERATORS.get(op)
    if function is None:
        if op is not ew.POW or reflected or kind is Node or y != 2:
            return None
        function, y = operator.mul, value
    if dtype.kind not in "fiu":
        return None
    try:
        value = quiet().run(function, y, value) if reflected else quiet().run(function, value, y)
    except OverflowError:  # the usual path names the operation
        return None
    return number(value, result)
