"""Tell the open profiles what evaluation does, and for which line of the user's."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable
from functools import lru_cache
from threading import get_ident
from time import perf_counter
from types import FrameType
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from .._base.devices import GPU, Device
from .node import Node

T = TypeVar("T")

_PACKAGE = __name__.partition(".")[0]
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep

SMALL_WORK = "The host is done before a GPU has started"

#: The `Profile` of each open ``with xp.profile()`` block.
active: list[Any] = []
#: The threads that are inside `timed`.
timing: set[int] = set()
#: The nodes of GPU arrays that will be computed elsewhere: which line recorded each, and why.
_off_device: WeakKeyDictionary[Node, tuple[str, str]] = WeakKeyDictionary()


def _outside(frame: FrameType | None) -> FrameType | None:
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == _PACKAGE:
        frame = frame.f_back
    return frame


def _name(frame: FrameType | None) -> str:
    return f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else "unknown"


def callers_line() -> str:
    """The innermost line outside this package."""
    return _name(_outside(sys._getframe()))


@lru_cache(maxsize=1024)
def _is_library(path: str) -> bool:
    installed = "site-packages" in path or "dist-packages" in path
    return installed or path.startswith((_STANDARD_LIBRARY, "<frozen", "<decorator"))


def users_line(frame: FrameType | None) -> str:
    """The innermost line outside installed libraries, or failing that, outside this package."""
    frame = first = _outside(frame)
    while frame and _is_library(frame.f_code.co_filename):
        frame = _outside(frame.f_back)
    return _name(frame or first)


def _lines(site: str | None = None) -> list[Any]:
    site = site or users_line(sys._getframe())
    return [each.line(site) for each in active]


def should_time() -> bool:
    return get_ident() not in timing


def timed(function: Callable[..., T], *args: Any) -> T:
    """Call a function that computes, moves or waits, and charge its time to the user's line."""
    thread, lines = get_ident(), _lines()
    start = perf_counter()
    try:
        timing.add(thread)
        return function(*args)
    finally:
        timing.discard(thread)
        seconds = perf_counter() - start
        for line in lines:
            line.waiting += seconds
            line.seconds += seconds


def leaves_device(node: Node, why: str) -> None:
    _off_device[node] = users_line(sys._getframe()), why


def ran(nodes: Iterable[Node], place: str) -> None:
    nodes = list(nodes)
    for each in active:
        each.operations["host" if place == "host" else "mlx"] += len(nodes)
        each.fused_runs += len(nodes) > 1
    for node in nodes if place != "gpu" else ():
        if node.device.name == "gpu":
            site, why = _off_device.pop(node, (None, node.route.why))
            for each, line in zip(active, _lines(site), strict=False):
                each.off_device[f"{node.op.name}: {why}" if why else node.op.name] += 1
                line.off_device += 1


def ran_at_once(name: str, device: Device) -> None:
    """Small work was done on the host, with no node."""
    for each in active:
        each.operations["host"] += 1
    for each, line in zip(active, _lines(), strict=False) if device is GPU else ():
        each.off_device[f"{name}: {SMALL_WORK}"] += 1
        line.off_device += 1


def evaluated() -> None:
    for each, line in zip(active, _lines(), strict=False):
        each.evaluations += 1
        each.reads[callers_line()] += 1
        line.reads += 1


def exported() -> None:
    for each, line in zip(active, _lines(), strict=False):
        each.exports[callers_line()] += 1
        line.exports += 1


def transferred(nbytes: int) -> None:
    """Bytes have gone to a GPU's own memory, or come from it."""
    for line in _lines():
        line.transfers += 1
        line.bytes_transferred += nbytes


def copied(nbytes: int) -> None:
    for each in active:
        each.bytes_copied += nbytes
