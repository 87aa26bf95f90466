"""Read arrays from files and from bytes."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from typing import IO, Any, Literal, Self

import numpy as np

from .._array.array import Array, wrap, wrap_mutable
from .._array.interop import share
from .._base import dtypes as dt
from .._base.config import choose_device
from .._base.devices import CPU, Device, DeviceLike
from .._base.shapes import as_int, check_limits
from .._graph.convert import bitcast, from_numpy, numpy_dtype
from .._ir.node import HOST_DATA
from .._primitives.base import REGISTRY, Primitive, Value, like_first
from .._runtime.record import make
from . import safetensors
from .files import PATHS, File, Snapshot, reading
from .members import BFLOAT16_BITS, Member, index_npz, is_bfloat16, read_npy

#: Of an archive of more bytes, members of `_LATE_MEMBER` bytes or more are read when first needed.
_LARGE_ARCHIVE, _LATE_MEMBER = 2**25, 2**16


class _Attributes:
    def __init__(self, arrays: dict[str, Array]) -> None:
        vars(self).update(arrays)

    def __dir__(self) -> list[str]:
        return list(vars(self))


class Archive(dict[str, Array]):
    """Arrays by name. It is a dict that can also be used as NumPy's ``NpzFile`` is."""

    #: For each member that cannot be an array, the error that asking for it raises.
    refused: dict[str, Exception] = {}  # noqa: RUF012

    #: As in an ``NpzFile`` that is closed: no file stays open.
    fid = zip = None
    #: What to call the file, if it was one of NumPy's.
    label = ""

    def __repr__(self) -> str:
        if not self.label:
            return super().__repr__()
        names = ", ".join(self.files[:5]) + "..." * (len(self) > 5)
        return f"NpzFile {self.label} with keys: {names}"

    def __missing__(self, key: str) -> Array:
        if isinstance(key, str) and key.endswith(".npy") and key[:-4] in self:
            return self[key[:-4]]
        raise self.refused.get(key) or KeyError(key)

    @property
    def files(self) -> list[str]:
        """The names of the arrays."""
        return list(self)

    @property
    def f(self) -> Any:
        """The arrays as attributes."""
        return _Attributes(self)

    def close(self) -> None:
        """Do nothing: the file was closed when it had been loaded."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _held_as(name: str, stored: np.dtype[Any]) -> dt.DType:
    return dt.uint16 if is_bfloat16(stored) else numpy_dtype(name, np.empty(0, stored))


def _plain(array: Value) -> Value:
    """Stored values as numbers that mean the same to every back end."""
    if is_bfloat16(array.dtype):
        return array.view(np.uint16)
    # MLX would count a byte of 2 as two.
    return np.asarray(array.view(np.uint8) != 0) if array.dtype == bool else array


def _adopt(name: str, array: Value, device: Device | None, *, fresh: bool = True) -> Array:
    dtype = _held_as(name, array.dtype)
    node = from_numpy(name, _plain(array), dtype, choose_device(name, device), fresh=fresh)
    return wrap_mutable(bitcast(node, dt.bfloat16) if is_bfloat16(array.dtype) else node)


@contextmanager
def _reporting_damage(label: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, OSError):
        raise
    except Exception as error:  # the readers report damage by a dozen different types
        raise ValueError(
            f"load: {label} is truncated, damaged or unsupported as .{kind}: {error}"
        ) from error


def _read_late(member: Member, dtype: dt.DType, label: str, kind: str) -> Value:
    with _reporting_damage(label, kind):
        return _plain(member.read()).astype(dtype._numpy, copy=False)


# Neither transforms nor back ends need to know of a node that has no inputs and a fixed route.
_READ = Primitive("load", like_first, _read_late, _read_late)
del REGISTRY[_READ.name]


def _member_array(member: Member, label: str, kind: str, device: Device, late: bool) -> Array:
    dtype = _held_as("load", member.dtype)
    if not late or prod(member.shape) * dtype.itemsize < _LATE_MEMBER:
        with _reporting_damage(label, kind):
            array = member.read()
        return _adopt("load", array, device)
    shape = check_limits("load", member.shape)
    node = make(_READ, (), (member, dtype, label, kind), shape, prod(shape), dtype, device)
    node.route = HOST_DATA
    return wrap(bitcast(node, dt.bfloat16) if is_bfloat16(member.dtype) else node)


def _snapshot_if_large(file: IO[bytes]) -> IO[bytes] | None:
    start = file.tell()
    size = file.seek(0, os.SEEK_END) - start
    file.seek(start)
    try:
        return io.BufferedReader(Snapshot(file)) if size > _LARGE_ARCHIVE else None
    except OSError:  # there is no room for it, so all is read at once
        file.seek(start)
        return None


def _load_archive(file: IO[bytes], label: str, kind: str, device: Device) -> tuple[Archive, Any]:
    snapshot = _snapshot_if_large(file)
    with _reporting_damage(label, kind):
        source = snapshot or file
        members, metadata = (index_npz(source), {}) if kind == "npz" else safetensors.index(source)
    archive = Archive()
    archive.refused, archive.label = {}, label if kind == "npz" else ""
    for key, member in members.items():
        if isinstance(member, Member):
            if is_bfloat16(member.dtype) or member.dtype.newbyteorder("=") in dt.FROM_NUMPY:
                archive[key] = _member_array(member, label, kind, device, snapshot is not None)
                continue
            member = TypeError(f"has the unsupported dtype {member.dtype}")
        archive.refused[key] = type(member)(f"load: the member {key!r} of {label} {member}")
    if archive.refused and not archive:
        raise next(iter(archive.refused.values()))
    return archive, metadata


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


def _can_share(array: Value, device: Any) -> bool:
    is_plain = array.dtype in dt.FROM_NUMPY and array.dtype != bool
    return is_plain and array.flags.aligned and device in (None, CPU)


def _mapped(file: File, label: str, mode: Any, device: Device | None) -> Array:
    """An array over the pages of a ``.npy`` file, which are read when they are used."""
    if not isinstance(file, PATHS):
        raise ValueError("load: mmap_mode needs a path, not an open file")
    with _reporting_damage(label, "npy"):
        for each in ("r", mode):  # "r+" alone would pad a truncated file with zeros
            array = np.asarray(np.load(os.fsdecode(file), each))
    if _can_share(array, device):
        return share("load", array, Array)
    if mode == "r+":
        raise ValueError(
            f"load: writes cannot reach {label}, since its {array.dtype} data must be copied to "
            f"be used on {device or CPU}"
        )
    return _adopt("load", array, device, fresh=False)


def load(
    file: File,
    mmap_mode: Literal["r", "r+", "c"] | None = None,
    allow_pickle: bool = False,
    fix_imports: bool = True,
    encoding: str = "ASCII",
    *,
    device: DeviceLike | None = None,
    return_metadata: bool = False,
) -> Any:
    """Read a path or a binary file: an array from ``.npy``, a dict from ``.npz`` or safetensors.

    The content tells the format. Arrays keep their dtypes, the file may change afterwards, and
    nothing is ever unpickled, whatever `allow_pickle` and its two options say. With `mmap_mode` a
    ``.npy`` file is mapped into the CPU's memory, as in NumPy. With `return_metadata` the result is
    a pair, whose second item is the text that a safetensors file holds.
    """
    if mmap_mode not in (None, "r", "r+", "c"):
        raise ValueError(f"load: mmap_mode must be 'r', 'r+', 'c' or None, not {mmap_mode!r}")
    target = choose_device("load", device)
    label = repr(os.fsdecode(file)) if isinstance(file, PATHS) else "the file"
    result: Array | Archive
    metadata: dict[str, str]
    with reading("load", file) as opened:
        kind = _format_of(opened, label)
        if kind == "npy" and mmap_mode:
            asked = None if device is None else target
            result, metadata = _mapped(file, label, mmap_mode, asked), {}
        elif kind == "npy":
            with _reporting_damage(label, kind):
                array = read_npy(opened)
            result, metadata = _adopt("load", array, target), {}
        else:
            result, metadata = _load_archive(opened, label, kind, target)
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
    """A 1-D array from raw bytes: the inverse of `Array.tobytes`. A writable buffer is shared.

    If its items are unaligned, byte-swapped or booleans, the result is a read-only copy instead.
    It has `count` elements, or all that there are, from `offset` bytes in. The byte order is the
    machine's, unless `dtype` is one of NumPy's that names another.
    """
    ours = dt.as_dtype("frombuffer", dt.native(dtype))
    stored = BFLOAT16_BITS if ours is dt.bfloat16 else ours._numpy
    if isinstance(dtype, np.dtype | str) and ours is not dt.bfloat16:
        stored = np.dtype(dtype)
    count, offset = as_int("frombuffer", "count", count), as_int("frombuffer", "offset", offset)
    try:
        array = np.frombuffer(buffer, stored, count, offset)
    except (TypeError, ValueError, BufferError) as error:
        raise type(error)(f"frombuffer: {error} (dtype {ours})") from None
    if array.flags.writeable and _can_share(array, device and choose_device("frombuffer", device)):
        return share("frombuffer", array, Array)
    result = _adopt("frombuffer", array, device, fresh=False)
    if array.flags.writeable and device is None and ours is not dt.bfloat16:
        result.setflags(write=False)  # a write would not reach the buffer, as it does in NumPy
    return result
