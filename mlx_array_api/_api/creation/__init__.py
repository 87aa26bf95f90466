"""Functions that make arrays."""

from .conversion import asarray, from_dlpack
from .filled import empty, empty_like, full, full_like, ones, ones_like, resolve, zeros, zeros_like
from .grids import arange, linspace, meshgrid
from .matrices import eye, tril, triu

__all__ = [
    "arange",
    "asarray",
    "empty",
    "empty_like",
    "eye",
    "from_dlpack",
    "full",
    "full_like",
    "linspace",
    "meshgrid",
    "ones",
    "ones_like",
    "resolve",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]
