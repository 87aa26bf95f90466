"""The sparse arrays. Each is a subclass of SciPy's, whose methods are ours or run on a twin."""

from __future__ import annotations

import inspect
from abc import ABCMeta
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._array.array import Array
from ..._base import dtypes as dt
from .._arguments import as_dtype
from .._delegation import Unsupported, call
from . import _arithmetic, _formats, _products
from ._assembly import Entries, assembled
from ._storage import (
    CLASSES,
    COMPRESSED,
    Held,
    Sparse,
    adopted,
    composes,
    converted,
    device_of,
    is_ours,
    merged,
    pattern,
    scipy_class,
    taken,
    twin,
)

_FORMS = "asformat astype copy diagonal toarray tocoo tocsc tocsr trace transpose"
_OPERATORS = "add radd sub rsub truediv imul itruediv neg"
_FUNCTIONS = (
    "arcsin arcsinh arctan arctanh ceil deg2rad expm1 floor log1p rad2deg rint sign sin sinh sqrt "
    "tan tanh trunc"
)
#: What we compute. Each raises `Unsupported` for the arguments that it leaves to SciPy.
_METHODS: dict[str, Callable[..., Any]] = {
    **{name: getattr(_formats, name) for name in _FORMS.split()},
    **{f"__{name}__": getattr(_arithmetic, name) for name in _OPERATORS.split()},
    **{name: _arithmetic.mapping(getattr(xp, name)) for name in _FUNCTIONS.split()},
    **dict.fromkeys(("multiply", "__mul__", "__rmul__"), _arithmetic.multiply),
    **dict.fromkeys(("conj", "conjugate"), _arithmetic.conjugate),
    **dict.fromkeys(("power", "__pow__"), _arithmetic.power),
    "__abs__": _arithmetic.mapping(xp.abs),
    "__getitem__": _formats.getitem,
    "__matmul__": _products.matmul,
    "__rmatmul__": _products.rmatmul,
    "_imag": _arithmetic.part("imag"),
    "_real": _arithmetic.part("real"),
    "dot": _products.dot,
    "mean": _arithmetic.mean,
    "sum": _arithmetic.total,
    "todense": _formats.toarray,
}
#: These need no values, or call only what we provide.
_INHERITED = ("__repr__", "__len__", "_get_index_dtype", "_getmaxprint")


def _method(format: str, name: str, theirs: Callable[..., Any]) -> Callable[..., Any]:
    ours, label = _METHODS.get(name), f"scipy.sparse.{format}_array.{name}"
    # Only SciPy calls these, as `spsolve` does before it hands the arrays to compiled code.
    is_private = ours is None and name.startswith("_") and not name.endswith("__")

    def on_twin(given: Any, /, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
        """The twin comes back too, since even a question may sort it in place."""
        result = theirs(given, *args, **kwargs)
        return given, (lambda: result) if is_private else result

    @wraps(theirs)
    def method(self: Sparse, /, *args: Any, **kwargs: Any) -> Any:
        why = None
        if ours is not None:
            try:
                return ours(self, *args, **kwargs)
            except Unsupported as reason:
                why = str(reason)
        result = call(label, on_twin, (self, *args), kwargs, why)[1]
        if kwargs.get("out") is not None:  # the result may be a view of it, which we would copy
            return kwargs["out"]
        return result() if is_private else result

    return method


def _flag(name: str) -> property:
    """A property of the indices, which SciPy finds out and remembers."""

    def on_pattern(a: Sparse, *value: bool) -> Any:
        shown = pattern(a)
        if value:
            setattr(shown, name, *value)
        result = getattr(shown, name)
        a.__dict__.update({key: x for key, x in vars(shown).items() if key.startswith("_has_")})
        return result

    def get(a: Sparse) -> bool:
        return vars(a)[f"_{name}"] if f"_{name}" in vars(a) else on_pattern(a)

    return property(get, on_pattern)


class _Kind(ABCMeta):
    def __instancecheck__(cls, instance: Any) -> bool:
        """SciPy's own count too, since its functions go on making them."""
        if cls in CLASSES.values():
            return isinstance(instance, cls.__bases__[1])
        return super().__instancecheck__(instance)


def _check_dtype(dtype: Any) -> None:
    if dtype is not None and dtype in (dt.float16, dt.bfloat16):
        raise ValueError(f"sparse: scipy.sparse does not support dtype {dtype}")


def _from_values(format: str, given: tuple[Any, ...], shape: Any, dtype: Any) -> Sparse:
    """SciPy checks the indices, while the values stay where they are."""
    values, *indices = given
    values = values if dtype is None else values.astype(as_dtype(dtype), copy=False)
    _check_dtype(values.dtype)
    held_as = "coo" if len(indices) == 1 and format != "dia" else format
    blank = np.broadcast_to(np.True_, values.shape)
    found = scipy_class(held_as)((blank, *converted(tuple(indices), Array, np.array)), shape=shape)
    if found.data.shape != values.shape:
        values = xp.atleast_2d(values) if format == "dia" else values[: len(found.data)]
    return adopted(found, values.device, data=values).asformat(format)


def _from_dense(x: Array) -> Sparse:
    rows, columns = xp.nonzero(x)
    return assembled(Entries(rows, columns, x[rows, columns]), x.shape, "coo")


def _built(format: str, arg1: Any, shape: Any, dtype: Any, options: dict[str, Any]) -> Sparse:
    _check_dtype(dtype)
    is_listed = isinstance(arg1, tuple) and len(arg1) > 1 and type(arg1[0]) is list
    if is_listed and arg1[0] and Array in map(type, arg1[0]):
        arg1 = xp.asarray(arg1[0]), *arg1[1:]
    if not options:
        if isinstance(arg1, tuple) and len(arg1) > 1 and type(arg1[0]) is Array and arg1[0].ndim:
            return _from_values(format, arg1, shape, dtype)
        if type(arg1) is Array and arg1.ndim == 2 and composes(arg1):
            arg1 = _from_dense(arg1)
        if is_ours(arg1) and shape in (None, arg1.shape):
            result = arg1.asformat(format)
            return result if dtype is None else result.astype(dtype, copy=False)
    if isinstance(arg1, Held | Array) and composes(arg1):
        build = scipy_class(format)
        return call(f"scipy.sparse.{format}_array", build, (arg1, shape, dtype), options, "options")
    # A copy, because SciPy may sort its input in place.
    return merged(lambda x: scipy_class(format)(x, shape, dtype, True, **options), arg1)


class SparseArray(Held, metaclass=_Kind):
    """What the formats share."""

    __slots__ = ()
    format: str

    def __init__(
        self, arg1: Any, shape: Any = None, dtype: Any = None, copy: bool = False, **options: Any
    ) -> None:
        maxprint = options.pop("maxprint", None)
        options = {name: value for name, value in options.items() if value is not None}
        result = _built(self.format, arg1, shape, dtype, options)
        vars(self).update(vars(result.copy() if copy else result))
        if self.format == "coo" and is_ours(arg1) and not copy:  # whose arrays may yet change
            self.has_canonical_format = False
        if maxprint is not None:
            self.maxprint = maxprint

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "_prepared":
            value = converted(value, np.ndarray, lambda x: taken(x, device_of(self)))
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def __iter__(self) -> Iterator[Any]:
        return (adopted(row, device_of(self)) for row in self.to_scipy())

    def _getnnz(self, axis: int | None = None) -> Any:
        return pattern(self)._getnnz(axis)

    def to_scipy(self) -> Any:
        """A copy in SciPy's own class, whose arrays are NumPy's."""
        return twin(self, data=np.array(self.data)).copy()  # type: ignore[attr-defined]


def _class(format: str, summary: str) -> Any:
    theirs = scipy_class(format)
    members: dict[str, Any] = {"__doc__": summary, "__module__": __package__}
    for name in set(dir(theirs)) - {*vars(SparseArray), *_INHERITED}:
        if inspect.isfunction(member := inspect.getattr_static(theirs, name)):
            members[name] = _method(format, name, member)
    if format in (*COMPRESSED, "bsr"):
        members |= {name: _flag(name) for name in ("has_canonical_format", "has_sorted_indices")}
    CLASSES[format] = _Kind(theirs.__name__, (SparseArray, theirs), members)
    return CLASSES[format]


csr_array = _class("csr", "A sparse array in compressed rows: `data`, `indices` and `indptr`.")
csc_array = _class("csc", "A sparse array in compressed columns: `data`, `indices` and `indptr`.")
coo_array = _class("coo", "A sparse array of values, `data`, with their `coords`.")
dia_array = _class("dia", "A sparse array of diagonals: `data`, and their `offsets`.")
bsr_array = _class("bsr", "A sparse array of dense blocks, in compressed rows.")
