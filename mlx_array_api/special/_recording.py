"""Record the special functions."""

from __future__ import annotations

from functools import cache
from typing import Any

from .._array.array import Array, wrap
from .._array.handle import Handle, load
from .._array.operands import operand_of
from .._base import dtypes as dt
from .._base.devices import CPU, GPU
from .._graph.convert import cast, transfer
from .._ir.node import TRACED, Node
from .._primitives.elementwise import Elementwise
from .._primitives.movement import TRANSFER
from .._primitives.special import kernels
from .._primitives.special.catalog import COUNTS, ENTRIES
from .._runtime.record import make, record
from .._transforms.rules import define_slopes
from ._common import argument, arguments

_COMPLEX_BY_SCIPY = frozenset({"exp1", "expi", "gamma", "psi", "rgamma", "riemann_zeta", "zeta"})
_TAKE_COMPLEX = _COMPLEX_BY_SCIPY | {"erf", "erfc", "erfcx", "log_ndtr", "ndtr", "xlog1py", "xlogy"}
_PLAIN = (dt.float32._index, dt.float64._index)
_STRAIGHT = frozenset(name for name, entry in ENTRIES.items() if not entry.loops)


@cache
def _primitive(name: str) -> Elementwise:
    from .._transforms.special_slopes import slopes_of  # which record through this module

    op = kernels.primitive(name)
    define_slopes(op, *slopes_of(name))
    return op


def _apart(node: Node) -> Node:
    """Keep a node out of runs that `mx.compile` sees. Our own kernels fuse across this."""
    return record(TRANSFER, (node,)) if node.inputs is not None or node.route is TRACED else node


def _of_complex(name: str, nodes: list[Node]) -> Node:
    from ._complex import COMPOSED  # whose slopes record through this module

    if name in COMPOSED:
        return load(COMPOSED[name](*map(wrap, nodes)))
    if name not in _COMPLEX_BY_SCIPY:
        raise TypeError(f"{name}: not supported for complex numbers, so it gives no derivative")
    if kernels.from_scipy(name) is None:
        raise TypeError(f"{name}: complex arguments need SciPy, which is not installed")
    on_host = tuple([cast(transfer(x, CPU), dt.complex128) for x in nodes])
    result = cast(record(_primitive(name), on_host), nodes[0].dtype)
    return transfer(result, GPU if any([x.device is GPU for x in nodes]) else CPU)


def call(name: str, *arrays: Array) -> Array:
    """An entry of the catalog, for arrays of one dtype."""
    nodes = [load(x) for x in arrays]
    if nodes[0].dtype.kind == "c":
        return wrap(_of_complex(name, nodes))
    op = _primitive(name)
    if ENTRIES[name].loops:  # its lowering reads values, to know when its loops are done
        return wrap(_apart(record(op, tuple(map(_apart, nodes)))))
    return wrap(record(op, tuple(nodes)))


def _count(name: str, x: Any) -> Any:
    """SciPy keeps the low 32 bits of an array of integers."""
    node = operand_of(name, x)
    return wrap(cast(node, dt.int32)) if isinstance(node, Node) and node.dtype is dt.int64 else x


def apply(name: str, *given: Any) -> Array:
    """An entry of the catalog, for a user's arguments."""
    x = given[0]
    # The usual cases first: a primitive without loops, and floats that need no conversion.
    if (
        isinstance(x, Handle)
        and name in _STRAIGHT
        and (node := x._node)
        and node.dtype._index in _PLAIN
    ):
        if len(given) == 1:
            return wrap(make(_primitive(name), (node,), (), node.shape, node.size, node.dtype))
        if len(given) == 2 and isinstance(given[1], Handle):
            other = load(given[1])
            if other.dtype is node.dtype and other.shape == node.shape:
                pair = node, other
                return wrap(make(_primitive(name), pair, (), node.shape, node.size, node.dtype))
    kinds = "fc" if name in _TAKE_COMPLEX else "f"
    if len(given) == 1:
        return call(name, argument(name, given[0], kinds))
    if name in COUNTS:
        given = tuple([_count(name, x) if k in COUNTS[name] else x for k, x in enumerate(given)])
    return call(name, *arguments(name, *given, kinds=kinds))
