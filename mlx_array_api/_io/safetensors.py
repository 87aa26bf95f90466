"""The safetensors format: the length of a JSON header, the header, then each tensor's bytes.

MLX's reader lacks float64 and trusts the header, and the format's own library gives NumPy neither
bfloat16 nor float8. What is left to do without them is this short.
"""

from __future__ import annotations

import os
from functools import cache, partial
from math import prod
from typing import IO, Any

import numpy as np

from .._base.shapes import Shape, as_shape
from .._primitives.base import Value
from .members import BFLOAT16_BITS, Member

METADATA = "__metadata__"
#: The bytes that give the length of the JSON header.
PREFIX = 8

_DTYPES = {
    "BOOL": np.dtype(bool),
    "BF16": BFLOAT16_BITS,
    "C64": np.dtype("<c8"),
    **{f"{kind.upper()}{8 * n}": np.dtype(f"<{kind}{n}") for kind in "iu" for n in (1, 2, 4, 8)},
    **{f"F{8 * n}": np.dtype(f"<f{n}") for n in (2, 4, 8)},
}
_LABELS = {dtype: label for label, dtype in _DTYPES.items()}
_FLOAT8 = ("F8_E4M3", "F8_E5M2")


def write(file: IO[bytes], arrays: dict[str, Value], metadata: dict[str, str]) -> None:
    import json

    header: dict[str, Any] = {METADATA: metadata} if metadata else {}
    order, start = sorted(arrays, key=lambda key: -arrays[key].itemsize), 0  # keeps all aligned
    header |= dict.fromkeys(arrays)
    for key in order:
        x = arrays[key]
        offsets = start, (start := start + x.nbytes)
        header[key] = {"dtype": _LABELS[x.dtype], "shape": x.shape, "data_offsets": offsets}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    file.write(len(text).to_bytes(PREFIX, "little") + text)
    for key in order:
        file.write(arrays[key].ravel().view(np.uint8).data)


@cache
def _float8_values(label: str) -> Value:
    """What each byte means. float16 holds every value of both kinds exactly."""
    codes = np.arange(256, dtype=np.uint16)
    if label == "F8_E5M2":
        return (codes << 8).view(np.float16)
    values = ((codes & 0x80) << 8 | (codes & 0x7F) << 7).view(np.float16) * np.float16(256)
    return np.where(codes & 0x7F == 0x7F, np.float16("nan"), values)


def _read(label: str, shape: Shape, start: int, file: IO[bytes]) -> Value:
    array = np.empty(shape, _DTYPES.get(label, np.uint8))
    file.seek(start)
    if file.readinto(array.reshape(-1).view(np.uint8).data) != array.nbytes:  # type: ignore[attr-defined]
        raise ValueError("the data ends too soon")
    return _float8_values(label)[array.reshape(-1)].reshape(shape) if label in _FLOAT8 else array


def _member(key: str, entry: dict[str, Any], file: IO[bytes], data: int) -> Member | Exception:
    label, shape = entry["dtype"], as_shape(repr(key), entry["shape"])
    if not isinstance(label, str):
        raise ValueError(f"{key!r} has no dtype")
    if label not in _DTYPES and label not in _FLOAT8:
        return TypeError(f"has the unsupported dtype {label}")
    start, stop = entry["data_offsets"]
    if stop - start != prod(shape) * (1 if label in _FLOAT8 else _DTYPES[label].itemsize):
        raise ValueError(f"{key!r} has {stop - start} bytes for {label} of shape {shape}")
    dtype = _DTYPES.get(label, np.dtype(np.float16))
    return Member(shape, dtype, partial(_read, label, shape, data + start, file))


def index(file: IO[bytes]) -> tuple[dict[str, Member | Exception], dict[str, str]]:
    """The tensors and the metadata of a file that is checked to be whole."""
    import json

    length = int.from_bytes(file.read(PREFIX), "little")
    start = file.tell()
    rest = file.seek(0, os.SEEK_END) - start
    if length > rest:
        raise ValueError(f"the header needs {length} bytes, but only {rest} are there")
    file.seek(start)
    header = json.loads(file.read(length))
    metadata = header.pop(METADATA, None) or {}
    end = 0
    for (first, stop), key in sorted([(x["data_offsets"], key) for key, x in header.items()]):
        if first != end or stop < first:
            raise ValueError(f"{key!r} lies at bytes {first} to {stop}, but must start at {end}")
        end = stop
    if end != rest - length:
        raise ValueError(f"the tensors have {end} bytes, but the data has {rest - length}")
    return {
        key: _member(key, entry, file, start + length) for key, entry in header.items()
    }, metadata
