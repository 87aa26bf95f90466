"""NumPy's modules that serve as they are. `testing` converts what it compares."""

from numpy import exceptions, testing, typing

__all__ = ["exceptions", "testing", "typing"]
