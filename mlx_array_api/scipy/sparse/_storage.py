"""How a sparse array is held, and its twin of SciPy's class.

Ours have the attributes of SciPy's, with our arrays in place of NumPy's. So one becomes the other
by converting the attributes, in any format.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

import mlx_array_api as xp

from ..._array.array import Array, wrap
from ..._array.handle import load
from ..._base import dtypes as dt
from ..._base.config import choose_device
from ..._base.devices import GPU, Device
from ..._graph.convert import from_numpy
from ..._numpy.routines._common import gather, is_traced
from ..._runtime.evaluate import read
from .._arguments import operand
from .._delegation import Handover, Unsupported, from_scipy, original, to_scipy

#: One of our sparse arrays. Its methods come from SciPy's classes, which have no types.
Sparse: TypeAlias = Any

#: Our class of each format.
CLASSES: dict[str, Any] = {}
COMPRESSED = ("csr", "csc")
issparse = original("scipy.sparse.issparse")


class Held:
    """The base of our sparse arrays."""

    #: What a product has prepared, and the nodes that it was prepared from.
    __slots__ = ("_prepared",)


def is_ours(x: Any) -> bool:
    return isinstance(x, Held)


def scipy_class(format: str) -> Any:
    return original(f"scipy.sparse.{format}_array")


def converted(value: Any, kind: Any, convert: Callable[[Any], Any]) -> Any:
    """An attribute, with its arrays of one kind converted."""
    if type(value) is tuple:
        return tuple([converted(item, kind, convert) for item in value])
    return convert(value) if isinstance(value, kind) else value


def made(cls: Any, attributes: dict[str, Any]) -> Any:
    result = object.__new__(cls)
    vars(result).update(attributes)
    return result


def _mapped(source: Any, kind: Any, convert: Callable[[Any], Any], **given: Any) -> dict[str, Any]:
    rest = {name: value for name, value in vars(source).items() if name not in given}
    return {name: converted(value, kind, convert) for name, value in rest.items()} | given


def with_values(a: Sparse, values: Array) -> Sparse:
    """An array of the same pattern. Our copies cost nothing until one is written to."""
    if dt.is_half(values.dtype):
        raise Unsupported(f"dtype {values.dtype}")
    result = made(CLASSES[a.format], _mapped(a, Array, Array.copy, data=values))
    if hasattr(a, "_prepared"):
        result._prepared = a._prepared
    return result


def seen(x: Array) -> Any:
    """The present values as a read-only array of NumPy's."""
    view = read(load(x)).view()
    view.flags.writeable = False
    return view


def twin(a: Sparse, **given: Any) -> Any:
    """SciPy's array over our memory, which it cannot write to."""
    return made(scipy_class(a.format), _mapped(a, Array, seen, **given))


def pattern(a: Sparse) -> Any:
    """A twin for questions about the indices, which needs no values."""
    return twin(a, data=np.broadcast_to(np.True_, a.data.shape))


def taken(x: Any, device: Device | None) -> Any:
    return xp.asarray(x, device=device) if x.dtype in dt.FROM_NUMPY else x


def _kept(x: Any, device: Device | None) -> Any:
    """As `taken`, but a new array, which nothing else refers to, is not copied."""
    if x.dtype not in dt.FROM_NUMPY or not x.flags.writeable:
        return taken(x, device)
    device = device or choose_device("sparse", None)
    return wrap(from_numpy("sparse", x, dt.FROM_NUMPY[x.dtype], device, fresh=True))


def _is_adoptable(value: Any) -> bool:
    return issparse(value) and value.format in CLASSES and type(value) is scipy_class(value.format)


def adopted(value: Any, device: Device | None = None, **given: Any) -> Any:
    """Ours for one of SciPy's sparse arrays. Its other classes stay as they are."""
    if not _is_adoptable(value):
        return value
    attributes = _mapped(value, np.ndarray, lambda x: taken(x, device), **given)
    return made(CLASSES[value.format], attributes)


def sparse_operand(x: Any, device: Device | None = None) -> Sparse:
    """One of our 2-D sparse arrays, for anything of SciPy's or a dense matrix."""
    if not isinstance(x, Held):
        is_ours = type(x) is Array
        x = CLASSES["coo"](x) if is_ours else adopted(_as_scipy_array(x), device)
    if x.ndim != 2:
        raise Unsupported("arrays that are not 2-D")
    operand(x.data)
    return x


def _as_scipy_array(x: Any) -> Any:
    return scipy_class(x.format if issparse(x) and x.format in CLASSES else "coo")(x)


def _values_of(operands: tuple[Any, ...]) -> list[Array]:
    items = [x for each in operands for x in (each if type(each) is tuple else [each])]
    values = [vars(x).get("data") if isinstance(x, Held) else x for x in items]
    return [x for x in values if type(x) is Array]


def device_of(*operands: Any) -> Device | None:
    devices = [x.device for x in _values_of(operands)]
    return GPU if GPU in devices else devices[0] if devices else None


def composes(*operands: Any) -> bool:
    """Whether our own functions, which sort, are to find a new pattern, and not `merged`."""
    if any(map(is_traced, _values_of(operands))):
        return True
    is_plain = all([x.format in (*COMPRESSED, "coo") for x in operands if issparse(x)])
    return is_plain and device_of(*operands) is GPU


def merged(function: Callable[..., Any], *operands: Any) -> Any:
    """A result with a new pattern, from SciPy's loops, which take linear time on the host.

    It must share no memory with operands that are not ours.
    """

    def shown(x: Any) -> Any:
        return twin(x) if isinstance(x, Held) else converted(x, Array, seen)

    result, keep = function(*map(shown, operands)), partial(_kept, device=device_of(*operands))
    if _is_adoptable(result):
        return made(CLASSES[result.format], _mapped(result, np.ndarray, keep))
    return keep(result) if type(result) is np.ndarray else result


def picked(values: Array, numbers: Any) -> Array:
    """The values by their numbers, from 1 in row-major order. Number 0 is a zero."""
    numbers, values = xp.asarray(numbers, dtype=xp.int64, device=values.device), values.reshape(-1)
    zero = xp.zeros(1, dtype=values.dtype, device=values.device)
    return gather(xp.concat([zero, values]), numbers)


def rearranged(function: Callable[[Any], Any], a: Sparse) -> Any:
    """The result of a function of SciPy's that only moves values: it is given their numbers."""
    values = operand(a.data)
    own = twin(a, data=np.arange(1, values.size + 1).reshape(values.shape)).copy()
    found = function(own)
    if not issparse(found):
        return picked(values, found)
    return adopted(found, values.device, data=picked(values, found.data))


@to_scipy.register(Held)
def _give(a: Sparse, handover: Handover) -> Any:
    if id(a) not in handover.pairs:
        given = made(scipy_class(a.format), _mapped(a, Array, handover.give))
        handover.pairs[id(a)] = handover.pairs[id(given)] = a, given
    return handover.pairs[id(a)][1]


@to_scipy.register(original("scipy.sparse.sparray"))
@to_scipy.register(original("scipy.sparse.spmatrix"))
def _give_theirs(a: Any, handover: Handover) -> Any:
    """One of SciPy's that was made from one of ours has kept our arrays."""
    if type(vars(a).get("data")) is Array:
        vars(a).update(_mapped(a, Array | np.ndarray, np.array))
    return a


@from_scipy.register(original("scipy.sparse.sparray"))
def _take(value: Any, handover: Handover) -> Any:
    """A twin gives its own array back, with whatever SciPy has changed."""
    if not _is_adoptable(value):
        return value
    attributes = _mapped(value, np.ndarray, lambda x: taken(handover.take(x), handover.device))
    if id(value) not in handover.pairs:
        return made(CLASSES[value.format], attributes)
    a = handover.pairs[id(value)][0]
    vars(a).clear()
    vars(a).update(attributes)
    return a
