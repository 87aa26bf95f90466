"""Arrays from and to text, raw files and iterators. NumPy does the parsing and the formatting."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..._array.array import Array, as_array
from ..._base import dtypes as dt
from ._common import as_type


def _ours(name: str, found: Any) -> Any:
    """The masked arrays that `usemask` asks for stay NumPy's."""
    if isinstance(found, np.ma.MaskedArray):
        return found
    if found.dtype.kind not in "biufc":
        advice = "give unpack=True, or use" if found.dtype.names else "use"
        raise TypeError(
            f"{name}: read {found.dtype}, but only booleans and numbers can be stored; {advice} "
            f"numpy.{name}"
        )
    return as_array(name, found)


def _read(read: Callable[..., Any], source: Any, dtype: Any, *args: Any, **options: Any) -> Any:
    ours = isinstance(dtype, dt.DType)
    found = read(source, dtype._numpy if ours else dtype, *args, **options)
    if isinstance(found, list):  # the unpacked fields of a structured dtype
        return [_ours(read.__name__, column) for column in found]
    result = _ours(read.__name__, found)
    return as_type(result, dtype) if ours and type(result) is Array else result


def loadtxt(fname: Any, dtype: dt.DTypeLike = float, *args: Any, **options: Any) -> Any:
    """A table of numbers from a text file. The arguments are those of `numpy.loadtxt`.

    A structured dtype needs ``unpack=True``, and gives a list of columns, each in its own dtype.
    """
    return _read(np.loadtxt, fname, dtype, *args, **options)


def genfromtxt(fname: Any, dtype: dt.DTypeLike = float, *args: Any, **options: Any) -> Any:
    """A table of numbers with gaps from a text file. The arguments are `numpy.genfromtxt`'s."""
    return _read(np.genfromtxt, fname, dtype, *args, **options)


def _as_numpy(x: Any) -> Any:
    """Beside text, NumPy would take our numbers for sequences."""
    if isinstance(x, list | tuple):
        return [_as_numpy(item) for item in x]
    return np.array(x)[()] if type(x) is Array else x


def savetxt(fname: Any, X: Any, *args: Any, **options: Any) -> None:
    """Write a vector or a matrix as text. The arguments are those of `numpy.savetxt`."""
    np.savetxt(fname, np.array(_as_numpy(X)), *args, **options)


def fromfile(
    file: Any, dtype: dt.DTypeLike = float, count: int = -1, sep: str = "", offset: int = 0
) -> Array:
    """A vector from a file of raw bytes, or of text if there is a separator."""
    if dtype is dt.bfloat16 and not sep:
        return _read(np.fromfile, file, dt.uint16, count, sep, offset).view(dtype)
    return _read(np.fromfile, file, dtype, count, sep, offset)


def fromstring(
    string: Any, dtype: dt.DTypeLike = float, count: int = -1, *, sep: str = ""
) -> Array:
    """A vector from the numbers in a string, between which stands `sep`."""
    if not sep:
        raise ValueError("fromstring: sep is needed for text; for bytes use frombuffer")
    return _read(np.fromstring, string, dtype, count, sep=sep)


def fromiter(iter: Iterable[Any], dtype: dt.DTypeLike, count: int = -1) -> Array:
    """A vector from the numbers that an iterable gives, or from the first `count` of them."""
    return _read(np.fromiter, iter, dtype, count)
