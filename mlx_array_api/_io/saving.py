"""Write arrays to files. Every array is evaluated before the first byte is written."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._array.array import Array
from .._array.operands import to_node
from .._base import dtypes as dt
from .._base.devices import CPU
from .._graph.convert import bitcast
from .._ir.node import Node
from .._primitives.base import Value
from .._runtime.evaluate import read
from .._runtime.tracing import refuse_traced
from . import safetensors
from .files import File, writing
from .members import BFLOAT16_BITS


def _node(name: str, x: Any) -> Node:
    # On the CPU, Python's floats keep all their digits.
    node = to_node(name, x, None, None if isinstance(x, Array) else CPU)
    refuse_traced(name, node)
    return node


def _host_array(name: str, x: Any) -> Value:
    node = _node(name, x)
    if node.dtype is dt.bfloat16:
        return read(bitcast(node, dt.uint16)).view(BFLOAT16_BITS)
    return read(node)


def save(file: File, arr: Array, allow_pickle: bool = True) -> None:
    """Write an array in NumPy's ``.npy`` format, to a path or a binary file.

    A path gets the suffix if it lacks it. A failure leaves any old file at that path as it was.
    Nothing is ever pickled, whatever `allow_pickle` says.
    """
    if isinstance(arr, Mapping):
        raise TypeError("save: takes one array; use savez or save_safetensors for several")
    array = _host_array("save", arr)
    with writing("save", file, ".npy") as opened:
        np.lib.format.write_array(opened, array, allow_pickle=False)


def _save_archive(
    name: str, file: File, unnamed: tuple[Array, ...], named: dict[str, Any], compress: bool
) -> None:
    import zipfile

    if type(named.get("allow_pickle")) is bool:  # NumPy's option, and not an array's name
        del named["allow_pickle"]
    numbered = {f"arr_{i}": x for i, x in enumerate(unnamed)}
    if clashes := numbered.keys() & named.keys():
        raise ValueError(f"{name}: the keyword {min(clashes)} is taken by an unnamed array")
    arrays = {key: _host_array(name, x) for key, x in (numbered | named).items()}
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    # `np.savez` would mistake arrays called "file" or "allow_pickle" for its own arguments.
    with writing(name, file, ".npz") as opened, zipfile.ZipFile(opened, "w", method) as archive:
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def savez(file: File, /, *unnamed: Array, **named: Array) -> None:
    """Like `save`, for several arrays in one ``.npz``. Unnamed ones are ``arr_0``, ``arr_1``..."""
    _save_archive("savez", file, unnamed, named, compress=False)


def savez_compressed(file: File, /, *unnamed: Array, **named: Array) -> None:
    """Like `savez`, but compressed."""
    _save_archive("savez_compressed", file, unnamed, named, compress=True)


def save_safetensors(
    file: File, arrays: Mapping[str, Array], /, metadata: Mapping[str, str] | None = None
) -> None:
    """Like `save`, for named arrays and text in ``.safetensors``, which has no complex128."""
    name = "save_safetensors"
    if not isinstance(arrays, Mapping):
        raise TypeError(f"{name}: expected a dict of arrays, not {type(arrays).__name__}")
    metadata = dict(metadata or {})
    for text in (*arrays, *metadata, *metadata.values()):
        if not isinstance(text, str):
            raise TypeError(f"{name}: names and metadata must be strings, not {text!r}")
    if safetensors.METADATA in arrays:
        raise ValueError(f"{name}: the format reserves the name {safetensors.METADATA!r}")
    values = {}
    for key, x in arrays.items():
        values[key] = _host_array(name, x)
        if values[key].dtype == np.complex128:
            raise TypeError(f"{name}: the format has no complex128 for {key!r}; use savez")
    with writing(name, file, ".safetensors") as opened:
        safetensors.write(opened, values, metadata)
