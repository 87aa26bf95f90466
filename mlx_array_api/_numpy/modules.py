"""NumPy's modules: those that serve as they are, and ours in place of the others."""

from numpy import dtypes, exceptions, ma, polynomial, typing

from . import emath, testing

__all__ = ["dtypes", "emath", "exceptions", "ma", "polynomial", "testing", "typing"]
