"""Read arrays from files and from bytes."""

from __future__ import annotations

import os
from typing import IO, Any, Self

import numpy as np

from .. import _dtypes as dt
from .._array.array import Array, wrap
from .._array.operands import to_node
from .._config import choose_device
from .._devices import Device, DeviceLike, as_device
from .._graph.convert import bitcast, from_numpy, numpy_dtype
from .._primitives.base import Value
from .._shapes import as_int
from . import safetensors
from .files import PATHS, File, reading
from .saving import BFLOAT16_BITS


class Archive(dict[str, Array]):
    """Arrays by name. It is a dict that can also be used as NumPy's ``NpzFile`` is."""

    @property
    def files(self) -> list[str]:
        """The names of the arrays."""
        return list(self)

    def close(self) -> None:
        """Do nothing: the file was closed when it had been read."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _adopt(name: str, array: Value, device: Device | None, *, fresh: bool = True) -> Array:
    is_bfloat16 = array.dtype == BFLOAT16_BITS
    if is_bfloat16:
        array = array.view(np.uint16)
    elif array.dtype == bool:  # MLX would count a byte of 2 as two
        array, fresh = np.asarray(array.view(np.uint8) != 0), True
    dtype = numpy_dtype(name, array)
    node = from_numpy(name, array, dtype, choose_device(name, device), fresh=fresh)
    return wrap(bitcast(node, dt.bfloat16) if is_bfloat16 else node)


def _read_npy(file: IO[bytes]) -> Value:
    return np.lib.format.read_array(file, allow_pickle=False)


def _read_npz(file: IO[bytes]) -> dict[str, Value]:
    with np.load(file, allow_pickle=False) as archive:
        arrays = dict(archive)
    if others := [key for key, x in arrays.items() if not isinstance(x, np.ndarray)]:
        raise ValueError(f"its member {others[0]!r} is not an array")
    return arrays


def _format_of(file: IO[bytes], label: str) -> str:
    position = file.tell()
    start = file.read(safetensors.PREFIX + 1)
    file.seek(position)
    if not start:
        raise EOFError(f"load: No data left in {label}")
    if start.startswith(np.lib.format.MAGIC_PREFIX):
        return "npy"
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "npz"
    if start[safetensors.PREFIX :] == b"{":
        return "safetensors"
    raise ValueError(f"load: {label} is truncated, or is not a .npy, .npz or .safetensors file")


def load(file: File, /, *, device: DeviceLike | None = None, return_metadata: bool = False) -> Any:
    """Read a path or a binary file: an array from ``.npy``, a dict from ``.npz`` or safetensors.

    The content tells the format. All of it is read at once, in the dtypes that it has, and nothing
    is ever unpickled. With `return_metadata` the result is a pair, whose second item is the text
    that a safetensors file holds.
    """
    target = None if device is None else as_device("load", device)
    path = os.fsdecode(file) if isinstance(file, PATHS) else None
    label = "the file" if path is None else repr(path)
    metadata: dict[str, str] = {}
    with reading("load", file) as opened:
        kind = _format_of(opened, label)
        try:
            if kind == "safetensors":
                content, metadata = safetensors.read(opened, path)
            else:
                content = _read_npy(opened) if kind == "npy" else _read_npz(opened)
        except (MemoryError, OSError):
            raise
        except Exception as error:  # the readers report damage by a dozen different types
            raise ValueError(
                f"load: {label} is truncated, damaged or unsupported as .{kind}: {error}"
            ) from error
    result: Array | Archive
    if kind == "npy":
        result = _adopt("load", content, target)
    elif kind == "npz":
        result = Archive({key: _adopt("load", x, target) for key, x in content.items()})
    else:
        result = Archive({k: wrap(to_node("load", x, None, target)) for k, x in content.items()})
    return (result, metadata) if return_metadata else result


def frombuffer(
    buffer: Any,
    /,
    dtype: dt.DTypeLike = dt.float64,
    count: int = -1,
    offset: int = 0,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """A 1-D array copied from raw bytes: the inverse of `Array.tobytes`.

    It has `count` elements, or all that there are, from `offset` bytes in. The byte order is the
    machine's, unless `dtype` is one of NumPy's that names another.
    """
    ours = dt.as_dtype("frombuffer", dtype)
    stored = BFLOAT16_BITS if ours is dt.bfloat16 else ours._numpy
    if isinstance(dtype, np.dtype | str) and ours is not dt.bfloat16:
        stored = np.dtype(dtype)
    count, offset = as_int("frombuffer", "count", count), as_int("frombuffer", "offset", offset)
    try:
        array = np.frombuffer(buffer, stored, count, offset)
    except (TypeError, ValueError, BufferError) as error:
        raise type(error)(f"frombuffer: {error} (dtype {ours})") from None
    return _adopt("frombuffer", array, device, fresh=False)
