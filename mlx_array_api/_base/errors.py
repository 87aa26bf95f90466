"""Errors and warnings. The types are NumPy's own, so either library's handlers catch both."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from numpy.exceptions import AxisError, ComplexWarning
from numpy.linalg import LinAlgError

from .config import current

__all__ = ["AxisError", "ComplexWarning", "LinAlgError", "Unrepeatable", "reported_as", "warn"]


_PACKAGE = __name__.partition(".")[0]


class Unrepeatable(Exception):
    """A function that is being rehearsed must run at each call, since it reads values or warns."""


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the first line outside this package, however deep the call is."""
    if current().is_rehearsal:
        raise Unrepeatable
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == _PACKAGE:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def reported_as(name: str) -> Iterator[None]:
    """For a function composed of others: put its name, not theirs, at the head of an error."""
    try:
        yield
    except (TypeError, ValueError) as error:
        inner, _, complaint = str(error).partition(": ")
        if inner.isidentifier() and complaint and not isinstance(error, AxisError):
            error.args = (f"{name}: {complaint}",)
        raise
