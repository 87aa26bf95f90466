"""From a user's arguments to an entry of the catalog."""

from __future__ import annotations

from typing import Any

from .._array.array import Array, wrap
from .._array.handle import Handle, load
from .._array.operands import operand_of
from .._base import dtypes as dt
from .._graph.convert import cast
from .._ir.node import Node
from .._primitives.special.catalog import COUNTS, ENTRIES
from .._runtime.record import make
from . import _complex, _partials  # noqa: F401  (they define rules)
from ._calls import COMPLEX_BY_SCIPY, call, primitive
from ._common import argument, arguments

__all__ = ["apply", "call"]

_TAKE_COMPLEX = COMPLEX_BY_SCIPY | {"erf", "erfc", "erfcx", "log_ndtr", "ndtr", "xlog1py", "xlogy"}
_PLAIN = (dt.float32._index, dt.float64._index)
_STRAIGHT = frozenset(name for name, entry in ENTRIES.items() if not entry.loops)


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
            return wrap(make(primitive(name), (node,), (), node.shape, node.size, node.dtype))
        if len(given) == 2 and isinstance(given[1], Handle):
            other = load(given[1])
            if other.dtype is node.dtype and other.shape == node.shape:
                pair = node, other
                return wrap(make(primitive(name), pair, (), node.shape, node.size, node.dtype))
    kinds = "fc" if name in _TAKE_COMPLEX else "f"
    if len(given) == 1:
        return call(name, argument(name, given[0], kinds))
    if name in COUNTS:
        given = tuple([_count(name, x) if k in COUNTS[name] else x for k, x in enumerate(given)])
    return call(name, *arguments(name, *given, kinds=kinds))
