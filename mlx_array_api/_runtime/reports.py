"""Floating-point errors. Lazy work reports none; under `errstate`, NumPy's kernels do."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .._base import dtypes as dt
from .._base.config import current
from .._base.errors import warn
from .._ir.node import TRACED, Node
from .evaluate import quietly, read

T = TypeVar("T")


class _Log:
    """NumPy's own warning would name our line, and so be shown once for the whole program."""

    def write(self, text: str) -> None:
        warn(text.removeprefix("Warning: ").rstrip(), RuntimeWarning)


def reporting(function: Callable[..., T], *args: Any) -> T:
    """Call NumPy's function, which reports errors only if `errstate` has asked for that."""
    if not current().raises:
        return quietly(function, *args)
    actions = np.geterr()
    if {"call", "log"} & {*actions.values()}:  # NumPy has room for one handler
        return function(*args)
    logged: Any = {kind: "log" for kind, action in actions.items() if action == "warn"}
    with np.errstate(call=_Log(), **logged):
        return function(*args)


def rehearse(function: Callable[..., Any], *nodes: Node) -> None:
    """If errors are wanted, call NumPy's form of an operation whose own steps cannot tell."""
    if current().raises and all([x.route is not TRACED and x.dtype != dt.bfloat16 for x in nodes]):
        reporting(function, *map(read, nodes))
