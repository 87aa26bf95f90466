"""Turn what callers pass into nodes."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, islice
from typing import Any

import mlx.core as mx
import numpy as np

from .._base import dtypes as dt
from .._base.config import choose_device, current, default_dtype, double_floats
from .._base.devices import CPU, GPU, Device
from .._base.shapes import MAX_RANK
from .._graph import movement
from .._graph.arithmetic import Operand, common_dtype
from .._graph.convert import cast, from_mlx, from_numpy, numpy_dtype, to_numpy, transfer
from .._ir.node import Node, computed, held
from .._ir.signature import SIGNATURES
from . import literals
from .handle import Handle, load

#: Python's own scalars adapt to the other operand's precision. NumPy's scalars do not.
WEAK = frozenset({bool, int, float, complex})
#: What an operator takes. Anything else gets its own chance, through NotImplemented.
OPERAND_TYPES = (Handle, np.ndarray, np.generic, int, float, complex, list, tuple, range, mx.array)

#: In NumPy's error for a class written with our import, whose `__array__` gives one of ours.
_GIVES_OURS = "not producing an array"
_ENDLESS = f"the list contains itself, or nests more than {MAX_RANK} deep"
_ARRAYS = Handle, mx.array
_DOUBLES = dt.float64, dt.complex128
_WIDE = *_DOUBLES, dt.int64, dt.int32, dt.uint64, dt.uint32
_SCANNED = 1024  # items at each depth; arrays beyond them are converted through NumPy


def is_array_like(x: Any) -> bool:
    """Whether NumPy's operators would make an array of what is none of the `OPERAND_TYPES`."""
    kind = type(x)
    if getattr(kind, "__array_ufunc__", True) is None or getattr(x, "__array_priority__", 0) > 0:
        return False  # it asks for its own operator
    if isinstance(x, Sequence):
        return not isinstance(x, str | bytes)
    return hasattr(kind, "__array__") or hasattr(kind, "__array_interface__")


def _arrays_in(name: str, items: Any) -> list[Any]:
    """Our arrays and MLX's at the first depth of a nested list that has more than lists."""
    level = items[:_SCANNED]
    for _ in range(MAX_RANK):
        kinds = set(map(type, level))
        if kinds <= WEAK:
            return []
        if not all([issubclass(kind, literals.LISTS) for kind in kinds]):
            return [item for item in level if isinstance(item, _ARRAYS)]
        level = list(islice(chain.from_iterable(level), _SCANNED))
    raise ValueError(f"{name}: {_ENDLESS}")


def _stack(
    name: str, items: Any, arrays: list[Any], dtype: dt.DType | None, device: Device | None
) -> Node:
    """A list with arrays in it, without evaluating them."""
    if (most := current().direct) and (small := literals.converted(items, most, dtype, device)):
        value, dtype, device = small
        return computed(value, SIGNATURES[device.name][dtype._index][value.shape])
    homes = {(x._node or x._link).device for x in arrays if isinstance(x, Handle)}
    if device is None and homes:
        device = GPU if GPU in homes else CPU
    try:
        with floats_beside(*arrays):
            parts = [to_node(name, item, dtype, device) for item in items]
    except RecursionError:
        raise ValueError(f"{name}: {_ENDLESS}") from None
    shapes = list(dict.fromkeys(part.shape for part in parts))
    if len(shapes) > 1:
        raise ValueError(
            f"{name}: setting an array element with a sequence: the items have the "
            f"inhomogeneous shapes {shapes[0]} and {shapes[1]}"
        )
    dtype = common_dtype(*parts)
    rows = [movement.reshape(cast(part, dtype), (1, *shapes[0])) for part in parts]
    return transfer(movement.concat(rows, 0), device or choose_device(name, None))


def _from_python(name: str, obj: Any, dtype: dt.DType | None, device: Device | None) -> Node:
    device = device or choose_device(name, None)
    if dtype is None and type(obj) is float:
        dtype = default_dtype("f")
    try:
        array = to_numpy(name, obj, dtype)
    except ValueError as error:
        if _GIVES_OURS not in str(error):
            raise
        return _stack(name, obj, [], dtype, device)
    if dtype is None:
        if array.dtype == object and all(type(item) in WEAK for item in array.flat):
            if all(isinstance(item, int) for item in array.flat):
                raise OverflowError(f"{name}: Python integer too large for a 64-bit dtype")
            is_complex = any(type(item) is complex for item in array.flat)
            array = to_numpy(name, obj, dt.complex128 if is_complex else dt.float64)
        dtype = numpy_dtype(name, array)
        while isinstance(obj, (list, tuple)) and obj:
            obj = obj[0]
        # Python's floats have no precision of their own, but NumPy's in a list do.
        if dt.is_double(dtype) and not isinstance(obj, (np.ndarray, np.generic)):
            dtype = default_dtype(dtype.kind)
    return from_numpy(name, array, dtype, device, fresh=True)


def foreign_array(name: str, obj: Any) -> Any:
    """A NumPy array for a foreign object, over the same memory where possible."""
    if isinstance(obj, np.ma.MaskedArray) and np.ma.is_masked(obj):
        raise TypeError(f"{name}: a masked array would lose its mask; fill it first")
    try:
        if hasattr(obj, "__dlpack__") and not hasattr(obj, "__array__"):
            return np.from_dlpack(obj)
        array = np.asarray(memoryview(obj) if isinstance(obj, bytes) else obj)
    except (TypeError, ValueError) as error:
        if _GIVES_OURS in str(error) and isinstance(ours := obj.__array__(), Handle):
            return np.asarray(ours)
        raise type(error)(f"{name}: {error}") from None
    if array.dtype == object and not array.ndim:
        raise TypeError(f"{name}: cannot make an array from {type(obj).__name__}")
    return array


def to_node(
    name: str, obj: Any, dtype: dt.DType | None = None, device: Device | None = None
) -> Node:
    """Anything array-like as a node. Foreign memory is copied, except for MLX's."""
    if isinstance(obj, Handle):
        node = load(obj)
        node = node if dtype is None else cast(node, dtype, name)
        return node if device is None else transfer(node, device)
    if type(obj) in WEAK or isinstance(obj, (list, tuple, range)):
        if isinstance(obj, (list, tuple)) and (arrays := _arrays_in(name, obj)):
            return _stack(name, obj, arrays, dtype, device)
        return _from_python(name, obj, dtype, device)
    if obj is None and dtype is not None and dtype.kind in "fc":  # NaN, as in NumPy
        return _from_python(name, obj, dtype, device)
    if isinstance(obj, mx.array):
        device = device or choose_device(name, None)
        node = from_mlx(name, obj, device)
        return node if dtype is None else cast(node, dtype, name)
    array = obj if type(obj) is np.ndarray else foreign_array(name, obj)
    if array.dtype == object and dtype is not None:
        array = to_numpy(name, array, dtype)
    source = numpy_dtype(name, array) if dtype is None or array.dtype.kind not in "biufc" else dtype
    dtype = dtype or source
    return from_numpy(name, array, dtype, device or choose_device(name, None), fresh=False)


def node_of(name: str, x: Any) -> Node:
    """A function's array argument."""
    if isinstance(x, Handle):
        return x._node or load(x)
    return to_node(name, x)


def floats_beside(*others: Any, compared: bool = False) -> AbstractContextManager[None]:
    """Within this, Python's floats keep all their digits if any of these holds doubles.

    If they are to be `compared` with these, wide integers count too.
    """
    is_single = current().default_float is not dt.float64
    wide = _WIDE if compared else _DOUBLES
    if is_single and any([own == getattr(x, "dtype", False) for own in wide for x in others]):
        return double_floats()
    return nullcontext()


def node_beside(name: str, x: Any, *others: Any) -> Node:
    """As `node_of`, but our arrays among the others decide the device and a float's digits."""
    if isinstance(x, Handle) or not any([isinstance(y, Handle) for y in others]):
        return node_of(name, x)
    with floats_beside(*others):
        return to_node(name, x, None, CPU)


def operand_of(name: str, x: Any) -> Operand:
    """One of several operands. Foreign data leaves the choice of device to the others."""
    if isinstance(x, Handle):
        return x._node or load(x)
    if type(x) in WEAK:
        return x
    if isinstance(x, np.generic) and (dtype := dt.FROM_NUMPY.get(x.dtype)):
        return held(x, SIGNATURES[CPU.name][dtype._index][()])
    if isinstance(x, list | tuple):
        with double_floats():
            return to_node(name, x, None, CPU)
    return to_node(name, x, None, CPU)
