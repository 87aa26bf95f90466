"""Functions that make arrays."""

from .conversion import asarray, from_dlpack
from .filled import empty, empty_like, full, full_like, ones, ones_like, resolve, zeros, zeros_like
from .grids import arange, linspace, logspace, meshgrid
from .matrices import diag, eye, tril, triu

__all__ = [
    "arange",
    "asarray",
    "diag",
    "empty",
    "empty_like",
    "eye",
    "from_dlpack",
    "full",
    "full_like",
    "linspace",
    "logspace",
    "meshgrid",
    "ones",
    "ones_like",
    "resolve",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]
