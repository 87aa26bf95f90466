"""Give an elementwise function the arguments and the methods of a NumPy ufunc.

The result is still a plain function, since an object with `__call__` would slow every call.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from .._array.array import Array, as_array, wrap
from .._array.operands import WEAK, operand_of
from .._array.output import check_cast, deliver, target_of
from .._base import dtypes as dt
from .._base.dtypes import DTypeLike
from .._base.shapes import broadcast
from .._graph import arithmetic
from .ufunc_methods import UfuncMethods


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
    ) -> Array: ...

    def at(self, a: Any, indices: Any, b: Any, /) -> None: ...


def _converted(name: str, x: Any, dtype: dt.DType, casting: str) -> Any:
    """An operand in the dtype of the result, unless the result is of a lower kind by nature."""
    operand = operand_of(name, x)
    source = arithmetic.common_dtype(operand)
    if dtype is dt.bool or (name == "abs" and source.kind == "c"):
        return x
    check_cast(
        name, dt.promote_scalar(dtype, type(x)) if type(x) in WEAK else source, dtype, casting
    )
    return wrap(arithmetic.as_dtype(name, operand, dtype))


def _with_options(
    plain: Callable[..., Array],
    operands: tuple[Any, ...],
    out: Any,
    where: Any,
    dtype: DTypeLike,
    casting: str,
) -> Array:
    name = plain.__name__
    out = target_of(name, out)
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
    if where is not True:
        mask = as_array(name, where)
        check_cast(name, mask.dtype, dt.bool, "safe")
        if out is not None:
            check_cast(name, result.dtype, dt.as_dtype(name, out.dtype), casting)
            result = result.astype(out.dtype, copy=False)
        broadcast(name, mask.shape, result.shape, () if out is None else out.shape)
        chosen = [operand_of(name, x) for x in (result, False if out is None else out)]
        result = wrap(arithmetic.where(mask._node or mask._link.read(mask), *chosen))
    return deliver(name, result, out, casting, broadcasts=True)


def _dressed(
    call: Any, plain: Any, nin: int, members: tuple[str, ...], identity: Any = None
) -> Any:
    # Not `functools.wraps`, which would hide the further arguments from `inspect.signature`.
    for attribute in ("__module__", "__name__", "__qualname__", "__doc__"):
        setattr(call, attribute, getattr(plain, attribute))
    methods = UfuncMethods(call)
    call.nin, call.nout = nin, 1
    if identity is not None:
        methods.identity = identity
    for member in members:
        setattr(call, member, getattr(methods, member))
    return call


def unary_ufunc(plain: Callable[[Any], Array]) -> Unary:
    def call(
        x: Array,
        /,
        out: Array | None = None,
        *,
        where: Array | bool = True,
        dtype: DTypeLike = None,
        casting: str = "same_kind",
    ) -> Array:
        if out is None and where is True and dtype is None:
            return plain(x)
        return _with_options(plain, (x,), out, where, dtype, casting)

    return _dressed(call, plain, 1, ("at",))


def binary_ufunc(plain: Callable[[Any, Any], Array], identity: Any = None) -> Binary:
    """`identity` is for a function that is not one of NumPy's, whose own are known."""

    def call(
        x1: Array | dt.Scalar,
        x2: Array | dt.Scalar,
        /,
        out: Array | None = None,
        *,
        where: Array | bool = True,
        dtype: DTypeLike = None,
        casting: str = "same_kind",
    ) -> Array:
        if out is None and where is True and dtype is None:
            return plain(x1, x2)
        return _with_options(plain, (x1, x2), out, where, dtype, casting)

    members = ("accumulate", "at", "identity", "outer", "reduce", "reduceat")
    return _dressed(call, plain, 2, members, identity)
