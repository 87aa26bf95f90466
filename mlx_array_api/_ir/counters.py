"""Tell the open profiles what evaluation does."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from types import FrameType
from typing import Any

from .node import Node

_PACKAGE = __name__.partition(".")[0]

#: The `Profile` of each open ``with xp.profile()`` block.
active: list[Any] = []


def _call_site() -> str:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == _PACKAGE:
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else "unknown"


def ran(nodes: Iterable[Node], place: str) -> None:
    count = sum(1 for _ in nodes)
    for each in active:
        each.operations["host" if place == "host" else "mlx"] += count
        each.fused_runs += count > 1


def evaluated() -> None:
    for each in active:
        each.evaluations += 1
        each.reads[_call_site()] += 1


def exported() -> None:
    for each in active:
        each.exports[_call_site()] += 1


def copied(nbytes: int) -> None:
    for each in active:
        each.bytes_copied += nbytes
