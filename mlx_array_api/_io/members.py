"""Arrays in a file, described before they are read."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import IO, Any, NamedTuple

import numpy as np

from .._base.shapes import Shape
from .._primitives.base import Value

#: NumPy has no bfloat16. MLX and ml_dtypes write its bits as this opaque dtype, and so do we.
BFLOAT16_BITS = np.dtype("V2")
_OBJECTS = "holds Python objects, which are never unpickled"


class Member(NamedTuple):
    shape: Shape
    dtype: np.dtype[Any]
    #: Gives a new array, for as long as the file is open.
    read: Callable[[], Value]


def is_bfloat16(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "V" and dtype.itemsize == 2 and dtype.names is None


def read_npy(file: IO[bytes]) -> Value:
    try:
        return np.lib.format.read_array(file, allow_pickle=False)
    except ValueError as error:
        if "Object arrays" not in str(error):  # NumPy blames allow_pickle, which would not help
            raise
        raise ValueError(f"it {_OBJECTS}; use numpy.load") from None


def _read_zipped(archive: Any, name: str) -> Value:
    with archive.open(name) as member:
        return read_npy(member)


def _describe(archive: Any, name: str, file: IO[bytes]) -> Member | Exception:
    formats = np.lib.format
    start = file.read(formats.MAGIC_LEN)
    if not start.startswith(formats.MAGIC_PREFIX):
        return ValueError("is not an array")
    is_first = start[len(formats.MAGIC_PREFIX)] == 1
    read_header = formats.read_array_header_1_0 if is_first else formats.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        return ValueError(_OBJECTS)
    return Member(shape, dtype, partial(_read_zipped, archive, name))


def index_npz(file: IO[bytes]) -> dict[str, Member | Exception]:
    """Each array of an archive, or what is wrong with it."""
    import zipfile

    archive, members = zipfile.ZipFile(file), {}
    for name in archive.namelist():
        with archive.open(name) as member:
            members[name.removesuffix(".npy")] = _describe(archive, name, member)
    return members
