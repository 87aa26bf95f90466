"""Floating-point errors. Lazy work reports none, and work that is done at once warns as in NumPy.

Under `errstate`, all arithmetic is done at once, and NumPy handles errors as that says.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextvars import Context, ContextVar
from types import FrameType
from typing import Any, TypeVar

import numpy as np

from .._base import dtypes as dt
from .._base.config import current
from .._base.errors import warn
from .._ir.node import TRACED, Node
from .._ir.ownership import COUNTS_ARE_EXACT
from .._primitives.base import LONG_ROW
from .evaluate import read

T = TypeVar("T")

_PACKAGE = __name__.partition(".")[0]
#: These modules make the very steps that NumPy would. The functions composed above them compute
#: values that they then discard, such as both sides of a `where`, so their steps do not warn.
_AS_NUMPY: tuple[str, ...] = ("_runtime", "_graph", "_array", "_api", "_numpy.elementwise")
_AS_NUMPY += ("_numpy.arrays", "_numpy.routines._common", "_numpy.routines.assignment")
_KINDS = {"divide": "divide", "overflow": "over", "invalid": "invalid"}

#: What NumPy has logged in a context that `watching` gave.
ERRORS: ContextVar[tuple[str, ...]] = ContextVar("mlx_array_api.errors", default=())


def _message(logged: str) -> str:
    return logged.removeprefix("Warning: ").rstrip()


class _Note:
    def write(self, text: str) -> None:
        ERRORS.set((*ERRORS.get(), _message(text)))


class _Warn:
    """NumPy's own warning would name our line, and so be shown once for the whole program."""

    def write(self, text: str) -> None:
        warn(_message(text), RuntimeWarning)


_WATCHING = Context()
_WATCHING.run(np.seterrcall, _Note())
_WATCHING.run(np.seterr, all="log", under="ignore")
#: A context to run one of NumPy's kernels in. If `ERRORS` is in it afterwards, `report` it.
watching = _WATCHING.copy
#: The same for long rows.
_BY_ROWS = watching()
_BY_ROWS.run(np.setbufsize, LONG_ROW)
watching_rows = _BY_ROWS.copy


def _attempting(like: Context, under: Any = "ignore") -> Callable[..., Any]:
    (context := like.copy()).run(np.seterr, all="raise", under=under)
    # Without the GIL, two threads could enter one context.
    return context.run if COUNTS_ARE_EXACT else lambda *call: context.copy().run(*call)


#: These call a kernel that writes to no operand, and cost less than watching does. They raise one
#: of `REFUSALS` at a floating-point error, or if another call is under way. Then try `reporting`.
attempt, attempt_rows = _attempting(_WATCHING), _attempting(_BY_ROWS)
#: The same under `errstate`, which may ask for underflows too.
attempt_strictly = _attempting(_WATCHING, "raise")
REFUSALS = FloatingPointError, RuntimeError


def _is_inner_step() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame and (name := frame.f_globals.get("__name__", "").partition("."))[0] == _PACKAGE:
        if not name[2].startswith(_AS_NUMPY):
            return True
        frame = frame.f_back
    # scikit-learn divides by zero on purpose, and silences that only for NumPy's own arrays.
    return name[0] == "sklearn"


def report(context: Context) -> None:
    """Warn of the errors that a kernel has met, unless NumPy is set to do otherwise."""
    actions: Any = np.geterr()
    wanted = [text for text in context[ERRORS] if actions[_KINDS[text.split()[0]]] == "warn"]
    for text in dict.fromkeys(wanted) if wanted and not _is_inner_step() else ():
        warn(text, RuntimeWarning)


def reporting(function: Callable[..., T], *args: Any) -> T:
    """Call NumPy's function, and pass on the floating-point errors that it meets."""
    if not current().raises:
        result = (context := watching()).run(function, *args)
        if ERRORS in context:
            report(context)
        return result
    actions = np.geterr()
    if {"call", "log"} & {*actions.values()}:  # NumPy has room for one handler
        return function(*args)
    logged: Any = {kind: "log" for kind, action in actions.items() if action == "warn"}
    with np.errstate(call=_Warn(), **logged):
        return function(*args)


def rehearse(function: Callable[..., Any], *nodes: Node) -> None:
    """If errors are wanted, call NumPy's form of an operation whose own steps cannot tell."""
    if current().raises and all([x.route is not TRACED and x.dtype != dt.bfloat16 for x in nodes]):
        reporting(function, *map(read, nodes))
