"""Who else can see a node or a buffer. This is the only module that reads reference counts.

An object is always reached by a subscript or an attribute, which gives `getrefcount` exactly one
reference of its own. A local variable would give one or none, depending on the version of Python.
An extra reference, such as a debugger's, costs a copy and is never unsafe.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from sys import getrefcount
from typing import Any

import numpy as np

from .node import LENT, WRITTEN, Node

#: Without the GIL, a count is read in two parts while other threads change it, and may come out too
#: low. There, no buffer counts as owned, so none is ever overwritten.
COUNTS_ARE_EXACT = "t" not in getattr(sys, "abiflags", "")


def others(items: Sequence[Any], index: int) -> int:
    """How many references an item has besides this one in its list or tuple."""
    return getrefcount(items[index]) - 2


def others_of_each(items: Sequence[Any]) -> list[int]:
    return [count - 2 for count in map(getrefcount, items)]


def seen_beyond(items: Sequence[Any], uses: Sequence[int]) -> tuple[int, ...]:
    """The places of the items that have more references, besides their list's, than `uses` says."""
    return tuple([k for k, count in enumerate(map(getrefcount, items)) if count - 2 > uses[k]])


def is_temporary(x: Any, holders: int) -> bool:
    """Whether no name has it beyond so many of our frames. This guess decides only speed."""
    return getrefcount(x) <= holders + 2


def holds_alone(holder: Any, attribute: str) -> bool:
    """Whether an attribute is the only reference to its value."""
    return COUNTS_ARE_EXACT and getrefcount(getattr(holder, attribute)) == 2


def may_overwrite(holder: Any) -> bool:
    """Whether only this holder sees its `_node`, and only that node its host buffer."""
    return (
        getrefcount(holder._node) == 2
        and COUNTS_ARE_EXACT
        and getrefcount(holder._node.host) == 2
        and (holder._node.host.base is None or owns_buffer(holder._node))
    )


def claimed(holder: Any) -> Any:
    """The host buffer of its `_node`, if a write has claimed it and `may_overwrite` still holds."""
    if getrefcount(holder._node) != 2 or (node := holder._node).route is not WRITTEN:
        return None
    if getrefcount(node.host) != 2 or node.stored is not None or node.__weakref__ is not None:
        return None
    is_owned = COUNTS_ARE_EXACT and (node.host.base is None or owns_buffer(node))
    return node.host if is_owned else None


def owns_buffer(node: Node, views: int = 0) -> bool:
    """Whether the node's host buffer is contiguous, and nothing else sees it but so many views."""
    if type(node.host) is not np.ndarray or node.route is LENT or not COUNTS_ARE_EXACT:
        return False
    flags = node.host.flags
    is_usable, is_owner = flags.forc and flags.writeable, flags.owndata
    del flags  # which refers to the array in some versions of NumPy
    if not is_usable or getrefcount(node.host) > 2 + views * is_owner:
        return False
    return is_owner or (
        type(node.host.base) is np.ndarray
        and getrefcount(node.host.base) == 2 + views
        and node.host.base.flags.owndata
    )
