"""MLX's reader and writer of safetensors, made safe and taught float64.

MLX lacks the format's F64, so such arrays pass through it as U64, with the header relabelled.
"""

from __future__ import annotations

import io
import os
from contextlib import ExitStack
from typing import IO, Any

import mlx.core as mx

from .._backends import memory
from .._backends.mlx.streams import stream
from .._ir.locking import lock
from .._primitives.base import Value
from .._shapes import as_shape

METADATA = "__metadata__"
#: The bytes that give the length of the JSON header.
PREFIX = 8

#: The process in which MLX started its reading threads. A forked child would wait for ever.
_reader_process: int | None = None


def _take_header(file: IO[bytes]) -> tuple[dict[str, Any], int]:
    """The header, and how many bytes of data follow it. The file is left at their start."""
    import json

    length = int.from_bytes(file.read(PREFIX), "little")
    start = file.tell()
    rest = file.seek(0, os.SEEK_END) - start
    if length > rest:
        raise ValueError(f"the header needs {length} bytes, but only {rest} are there")
    file.seek(start)
    return json.loads(file.read(length)), rest - length


def _copy_relabelled(
    header: dict[str, Any], labels: dict[str, str], data: IO[bytes], target: IO[bytes]
) -> None:
    import json
    import shutil

    relabelled = header | {key: header[key] | {"dtype": label} for key, label in labels.items()}
    text = json.dumps(relabelled).encode()
    text += b" " * (-len(text) % 8)  # keeps the data aligned
    target.write(len(text).to_bytes(PREFIX, "little") + text)
    shutil.copyfileobj(data, target)


def write(file: IO[bytes], arrays: dict[str, Value], metadata: dict[str, str]) -> None:
    doubles = [key for key, x in arrays.items() if x.dtype == mx.float64]
    target = io.BytesIO() if doubles else file
    with lock, mx.stream(stream("cpu")):
        disguised = {key: mx.view(arrays[key], mx.uint64) for key in doubles}
        mx.save_safetensors(target, arrays | disguised, metadata)  # type: ignore[arg-type]
    if doubles:
        target.seek(0)
        _copy_relabelled(_take_header(target)[0], dict.fromkeys(doubles, "F64"), target, file)


def _check_entry(key: str, entry: dict[str, Any], available: int) -> None:
    """Catch what MLX would misread, or find out only inside `mx.eval`."""
    as_shape(repr(key), entry["shape"])
    start, stop = entry["data_offsets"]
    if not 0 <= start <= stop <= available:
        raise ValueError(f"{key!r} lies at bytes {start} to {stop}, but the data has {available}")
    if entry["dtype"].startswith("F8"):  # MLX would pass the bits off as uint8
        raise ValueError(f"{key!r} has the unsupported dtype {entry['dtype']}")


def read(file: IO[bytes], path: str | None) -> tuple[dict[str, Value], dict[str, str]]:
    """The evaluated arrays and the metadata. `path` names the file, if it has a name."""
    import tempfile

    global _reader_process
    header, available = _take_header(file)
    entries = {key: entry for key, entry in header.items() if key != METADATA}
    for key, entry in entries.items():
        _check_entry(key, entry, available)
    memory.check_available("load", available, (available,))
    doubles = [key for key, entry in entries.items() if entry["dtype"] == "F64"]
    with ExitStack() as stack:
        # MLX would call a Python file from its own threads, where nothing may fail.
        if doubles or path is None:
            copy = stack.enter_context(tempfile.NamedTemporaryFile())
            _copy_relabelled(header, dict.fromkeys(doubles, "U64"), file, copy)
            copy.flush()
            path = copy.name
        if _reader_process not in (None, os.getpid()):
            raise OSError(
                "load: MLX cannot read safetensors in a process forked from one that has; "
                "start processes with the 'spawn' method"
            )
        with lock, mx.stream(stream("cpu")):
            loaded: Any = mx.load(path, format="safetensors", return_metadata=True)
            arrays, metadata = loaded
            arrays |= {key: mx.view(arrays[key], mx.float64) for key in doubles}
            # MLX would count a byte of 2 as two.
            arrays |= {k: x.view(mx.uint8) != 0 for k, x in arrays.items() if x.dtype == mx.bool_}
            _reader_process = os.getpid()
            mx.eval(arrays)
    return {key: arrays[key] for key in entries}, metadata
