"""Single numbers on the host, which are computed at once: a pending node would cost more.

Loops over elements spend all their time here, so these functions repeat themselves to save calls.
"""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from .._base import dtypes as dt
from .._base.config import current
from .._base.devices import CPU
from .._ir import counters
from .._ir.node import DATA, NUMBER, Node
from .._primitives import elementwise as ew
from .._primitives.base import Value
from .evaluate import quiet

_DTYPES = {np.dtype(code).type: dt.FROM_NUMPY[np.dtype(code)] for code in "?bBhHiIlLqQfd"}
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
    node.route = NUMBER
    node.number = value
    node.inputs = node.host = node.mlx = None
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


def element(x: Node, key: Any) -> Node | None:
    """``x[key]``, if that is a plain integer for each of one or two axes, and `x` is at hand."""
    if type(key) is int:
        if len(x.shape) != 1:
            return None
    elif not (
        type(key) is tuple and len(key) == 2 == len(x.shape) and type(key[0]) is int is type(key[1])
    ):
        return None
    if x.depth or x.host is None or x.device is not CPU or x.dtype is dt.bfloat16:
        return None
    if current().engine != "auto":
        return None
    node = Node()
    try:
        node.number = x.host[key]
    except (IndexError, OverflowError):  # the usual path names the operation
        return None
    node.op = DATA
    node.params = node.shape = ()
    node.size = 1
    node.dtype = x.dtype
    node.device = CPU
    node.route = NUMBER
    node.inputs = node.host = node.mlx = None
    node.depth = 0
    if counters.active:
        counters.ran((node,), "host")
    return node


def known(node: Node) -> Value:
    """A real 0-d node's value as a NumPy scalar, if it is on the CPU and ready; or else None."""
    if node.route is NUMBER:
        return node.number
    if node.depth or node.shape or node.host is None or node.device is not CPU:
        return None
    return None if node.dtype is dt.bfloat16 else node.host[()]


def apply(op: ew.Elementwise, x: Node, dtype: dt.DType) -> Node | None:
    """A function of a 0-d node that gives this dtype, if it is simple."""
    value = x.number if x.route is NUMBER else known(x)
    if value is None or op.real_ufunc is None or x.dtype.kind == "c" or current().engine != "auto":
        return None
    return number(quiet().run(op.real_ufunc, value), dtype)


def combine(op: ew.Elementwise, x: Node, y: Any, reflected: bool) -> Node | None:
    """An operation of a 0-d node and another or a Python number, if it is simple."""
    a = x.number if x.route is NUMBER else known(x)
    if a is None or current().engine != "auto":
        return None
    dtype, kind = x.dtype, type(y)
    # Between the two default dtypes, NumPy's scalars promote just as we do.
    is_default = dtype is dt.float64 or dtype is dt.int64
    if kind is Node:
        other = y.dtype
        if other is not dtype and not (is_default and (other is dt.float64 or other is dt.int64)):
            return None
        if (y := y.number if y.route is NUMBER else known(y)) is None:
            return None
    elif kind is not int and (kind is not float or not (is_default or dtype is dt.float32)):
        return None
    if not is_default and (dtype.kind not in "fiu" or op.results[dtype._index] is None):
        return None
    function: Any = _OPERATORS.get(op)
    if function is None:
        if op is ew.POW and not reflected and kind is int and y == 2:
            function, y = operator.mul, a
        elif op is ew.MAXIMUM or op is ew.MINIMUM:
            function = op.real_ufunc
        else:
            return None
    try:
        value = quiet().run(function, y, a) if reflected else quiet().run(function, a, y)
    except OverflowError:  # the usual path names the operation
        return None
    node = Node()
    node.op = DATA
    node.params = node.shape = ()
    node.size = 1
    node.dtype = _DTYPES[type(value)]
    node.device = CPU
    node.route = NUMBER
    node.number = value
    node.inputs = node.host = node.mlx = None
    node.depth = 0
    if counters.active:
        counters.ran((node,), "host")
    return node
