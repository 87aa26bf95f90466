"""Give an elementwise function the arguments and the methods of a NumPy ufunc.

The result is a bound method. That is as quick to call as a function, which an object with
`__call__` is not, and like NumPy's ufuncs it binds no `self` as an attribute of a class.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial, update_wrapper
from importlib import import_module
from types import MethodType
from typing import Any, Protocol

import numpy as np

from .._array import host_writes
from .._array.array import Array, wrap
from .._array.operands import WEAK, operand_of, to_node
from .._array.output import check_cast, deliver, target_of
from .._base import dtypes as dt
from .._base.dtypes import DTypeLike
from .._base.shapes import broadcast
from .._graph import arithmetic
from .._ir.locking import lock
from .._ir.node import Node
from .._runtime.record import frozen
from .dispatch import PLAIN, as_ufunc, ufunc_attributes
from .scripts import scripted
from .ufunc_methods import UPDATES, UfuncMethods

_PACKAGE = __name__.partition(".")[0]
_DEFAULTS = {"out": None, "where": True, "dtype": None, "casting": "same_kind", "signature": None}


class Unary(Protocol):
    __name__: str

    def __call__(
        self,
        x: Any,
        /,
        out: Any = None,
        *,
        where: Any = True,
        dtype: DTypeLike = None,
        casting: str = "same_kind",
        order: str = "K",
        subok: bool = True,
        signature: Any = None,
    ) -> Array: ...

    def at(self, a: Any, indices: Any, /) -> None: ...


class Binary(Protocol):
    __name__: str
    reduce: Callable[..., Array]
    accumulate: Callable[..., Array]
    reduceat: Callable[..., Array]
    outer: Callable[..., Array]

    def __call__(
        self,
        x1: Any,
        x2: Any,
        /,
        out: Any = None,
        *,
        where: Any = True,
        dtype: DTypeLike = None,
        casting: str = "same_kind",
        order: str = "K",
        subok: bool = True,
        signature: Any = None,
    ) -> Array: ...

    def at(self, a: Any, indices: Any, b: Any, /) -> None: ...


def _converted(name: str, x: Any, dtype: dt.DType, casting: str) -> Any:
    """An operand in the dtype of the result, unless the result is of a lower kind by nature."""
    operand = operand_of(name, x)
    source = arithmetic.common_dtype(operand)
    if dtype is dt.bool:
        return x
    if name == "abs" and source.kind == "c":
        return wrap(arithmetic.as_dtype(name, operand, dt.promote(source, dtype)))
    check_cast(
        name, dt.promote_scalar(dtype, type(x)) if type(x) in WEAK else source, dtype, casting
    )
    return wrap(arithmetic.as_dtype(name, operand, dtype))


def _where_kept(name: str, mask: Node, x: Any) -> Any:
    """An operand with ones for the elements that are dropped, which so can raise no error, and
    put no NaN into a derivative."""
    if type(x) in WEAK:
        return x
    node = operand_of(name, x)
    broadcast(name, mask.shape, node.shape)  # type: ignore[union-attr]
    return wrap(arithmetic.where(mask, node, True))


def _with_options(
    plain: Callable[..., Array],
    *operands: Any,
    out: Any = None,
    where: Any = True,
    dtype: DTypeLike = None,
    casting: str = "same_kind",
) -> Array:
    name = plain.__name__
    given, out, mask = out, target_of(name, out), None
    if where is not True:
        mask = frozen(to_node(name, where, None if hasattr(where, "dtype") else dt.bool))
        check_cast(name, mask.dtype, dt.bool, "safe")
        operands = tuple([_where_kept(name, mask, x) for x in operands])
    if dtype is None:
        result = plain(*operands)
    else:
        dtype = dt.as_dtype(name, dtype)
        count = 1 if name == "ldexp" else 2  # an exponent stays an integer
        result = plain(
            *[_converted(name, x, dtype, casting) for x in operands[:count]], *operands[count:]
        )
        if result.dtype.kind != dtype.kind:
            raise TypeError(f"{name}: gives {result.dtype}, and cannot give {dtype}")
        result = result.astype(dtype, copy=False)
    if mask is None:
        return deliver(name, result, given, casting, broadcasts=True)
    if out is not None:
        check_cast(name, result.dtype, dt.as_dtype(name, out.dtype), casting)
        result = result.astype(out.dtype, copy=False)
    broadcast(name, mask.shape, result.shape, () if out is None else out.shape)
    with lock:  # all of `out` is read and written, while other threads may write to parts of it
        chosen = [operand_of(name, x) for x in (result, False if out is None else out)]
        return deliver(name, wrap(arithmetic.where(mask, *chosen)), out, casting, broadcasts=True)


def _with_signature(plain: Any, *operands: Any, signature: Any, **options: Any) -> Array:
    """A call in the dtypes of NumPy's loop that fits a signature, such as "ii->i"."""
    name, casting = plain.__name__, options.get("casting", "same_kind")
    if "dtype" in options:
        raise TypeError(f"{name}: cannot specify both signature and dtype")
    kinds = [type(x) if type(x) in WEAK else operand_of(name, x).dtype for x in operands]  # type: ignore[union-attr]
    *loop, _ = _resolved(name, (*kinds, None), signature=signature, casting=casting)
    pairs = zip(operands, loop, strict=True)
    cast = [wrap(arithmetic.as_dtype(name, operand_of(name, x), dtype)) for x, dtype in pairs]
    return _with_options(plain, *cast, **options)


def _resolved(name: str, dtypes: tuple[Any, ...], /, **options: Any) -> tuple[dt.DType, ...]:
    """The dtypes that the inputs and the output have in the computation, as NumPy finds them."""

    def theirs(x: Any) -> Any:
        return x.__numpy_dtype__ if type(x) is dt.DType else np.dtype(x) if x is bool else x

    if not isinstance(ufunc := getattr(np, name, None), np.ufunc):
        raise TypeError(f"{name}: has no loops to choose from by dtype")
    if type(signature := options.get("signature")) is tuple:
        options["signature"] = tuple(map(theirs, signature))
    given = tuple(map(theirs, dtypes)) if type(dtypes) is tuple else dtypes
    return tuple([dt.as_dtype(name, x) for x in ufunc.resolve_dtypes(given, **options)])


@cache
def _scripted_with_options(plain: Any) -> Callable[..., Array]:
    return scripted(update_wrapper(partial(_with_options, plain), plain))


def _in_general(plain: Any, operands: tuple[Any, ...], *values: Any) -> Array:
    """A call with options. Only those that were given go on: pandas and pint refuse others."""
    given = zip(_DEFAULTS.items(), values, strict=True)
    options = {key: value for (key, default), value in given if value is not default}
    is_typed = "signature" in options
    ours = partial(_with_signature, plain) if is_typed else _scripted_with_options(plain)
    return as_ufunc(plain.__name__, ours, *operands, **options)


class _Namespace:
    """What every ufunc is a method of. A method is pickled as its owner and its name."""

    def __reduce__(self) -> Any:
        return import_module, (_PACKAGE,)

    def __deepcopy__(self, memo: Any) -> _Namespace:
        return self

    def __repr__(self) -> str:
        return _PACKAGE


_NAMESPACE = _Namespace()


def _method(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    call = partial(as_ufunc, name, method)
    call.__doc__, call.__wrapped__ = method.__doc__, method  # type: ignore[attr-defined]
    return call


def _dressed(call: Any, plain: Any, nin: int, members: tuple[str, ...], identity: Any = ...) -> Any:
    # Not `functools.wraps`, which would hide the further arguments from `inspect.signature`.
    for attribute in ("__module__", "__name__", "__qualname__", "__doc__"):
        setattr(call, attribute, getattr(plain, attribute))
    vars(call).update(ufunc_attributes(plain.__name__, nin))
    call.resolve_dtypes = partial(_resolved, plain.__name__)
    ufunc = MethodType(call, _NAMESPACE)
    methods = UfuncMethods(ufunc)
    if identity is not ...:
        methods.identity, methods.is_reorderable = identity, True
    for member in members:
        found = getattr(methods, member)
        name = f"{plain.__name__}.{member}"
        setattr(call, member, _method(name, found) if callable(found) else found)
    return ufunc


def unary_ufunc(plain: Callable[[Any], Array]) -> Unary:
    def call(
        _: _Namespace,
        x: Array,
        /,
        out: Array | None = None,
        *,
        where: Array | bool = True,
        dtype: DTypeLike = None,
        casting: str = "same_kind",
        order: str = "K",
        subok: bool = True,
        signature: Any = None,
    ) -> Array:
        if where is True and dtype is signature is None and type(x) in PLAIN:
            if out is None:
                return plain(x)
            if type(out) is Array:
                return deliver(plain.__name__, plain(x), out, casting, broadcasts=True)
        return _in_general(plain, (x,), out, where, dtype, casting, signature)

    return _dressed(call, plain, 1, ("at",))


def binary_ufunc(plain: Callable[[Any, Any], Array], identity: Any = ...) -> Binary:
    """`identity` is for a function that is not one of NumPy's, whose own are known.

    With any, even None, the order of a reduction does not matter.
    """
    in_place = (op := UPDATES.get(plain.__name__)) and host_writes.updating(op)

    def call(
        _: _Namespace,
        x1: Array | dt.Scalar,
        x2: Array | dt.Scalar,
        /,
        out: Array | None = None,
        *,
        where: Array | bool = True,
        dtype: DTypeLike = None,
        casting: str = "same_kind",
        order: str = "K",
        subok: bool = True,
        signature: Any = None,
    ) -> Array:
        if where is True and dtype is signature is None and type(x1) in PLAIN and type(x2) in PLAIN:
            if out is None:
                return plain(x1, x2)
            if type(out) is Array:
                if out is x1 and in_place and casting == "same_kind" and in_place(x1, x2):
                    return out
                return deliver(plain.__name__, plain(x1, x2), out, casting, broadcasts=True)
        return _in_general(plain, (x1, x2), out, where, dtype, casting, signature)

    members = ("accumulate", "at", "identity", "outer", "reduce", "reduceat")
    return _dressed(call, plain, 2, members, identity)
