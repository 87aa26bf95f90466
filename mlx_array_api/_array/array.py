"""The Array class."""

from __future__ import annotations

import sys
from abc import ABC
from collections.abc import Callable, Iterator
from functools import cache
from math import prod
from types import FunctionType, GenericAlias, ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy import ndarray

from .._base import dtypes as dt
from .._base.config import double_floats
from .._base.devices import CPU, Device, DeviceLike, as_device
from .._base.shapes import Shape, as_shape
from .._graph.arithmetic import binary, unary
from .._graph.convert import cast, full, transfer
from .._graph.products import matmul
from .._ir.locking import lock
from .._ir.node import LENT, Node
from .._primitives import elementwise as ew
from .._runtime.record import frozen
from . import at_once, direct, foreign, host_writes, interop, literals, slices, views
from .at import At
from .handle import View, finish_write, is_number, load, store
from .memory import Memory
from .methods import Methods
from .numbers import Numbers, repeats
from .operands import OPERAND_TYPES, WEAK, is_array_like, operand_of, to_node
from .protocols import Protocols
from .values import Values

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
_PACKAGE = __name__.partition(".")[0]
_new = object.__new__

Operator: TypeAlias = "Callable[[Array, Any], Array]"


def wrap(node: Node) -> Array:
    """A new array that holds a node."""
    array = _new(Array)
    if node.shape or (value := node.host) is None:
        array._node, array._value = frozen(node) if node.route is LENT else node, None
    else:
        array._node, array._value = None, value[()] if type(value) is ndarray else value
        array._link = node.signature.number
    return array


def wrap_mutable(node: Node) -> Array:
    """As `wrap`, for the functions whose 0-d result is an array in NumPy, and not a scalar."""
    array = _new(Array)
    array._node = frozen(node) if node.route is LENT else node
    array._value, array._mutable = None, True
    return array


def wrap_like(x: Array, node: Node) -> Array:
    """As `wrap`, for a copy or a conversion of `x`: a number only if `x` is one."""
    return wrap(node) if node.shape or is_number(x) else wrap_mutable(node)


def wrap_any(value: Node | View) -> Array:
    if type(value) is Node:
        return wrap(value)
    array = _new(Array)
    array._node, array._value, array._link = None, None, value  # type: ignore[assignment]
    return array


def as_array(name: str, x: Any) -> Array:
    """An array argument as a handle, for functions that return views."""
    if type(x) is Array:
        return x
    if type(x) in literals.LISTS and (small := literals.from_list(Array, x)) is not None:
        return small
    return wrap(to_node(name, x))


@cache
def _operator(op: ew.Elementwise, reflected: bool = False) -> Operator:
    return at_once.binary(op, _operate, is_operator=True, holders=2, reflected=reflected)


def _operate(op: ew.Elementwise, x: Array, other: Any, reflected: bool) -> Array:
    """An operator in general."""
    if type(other) is Array:
        other = other._node or load(other)
    elif type(other) not in WEAK:
        if op is ew.MULTIPLY and repeats(x, other):
            return NotImplemented
        if (small := literals.as_operand(Array, other)) is not None:
            return _operator(op, reflected)(x, small)
        if foreign.takes_over(type(other)):
            return foreign.operate(op.name, x, other, reflected)
        if not (isinstance(other, OPERAND_TYPES) or is_array_like(other)):
            return _with_no_operand(op, x, other, reflected)
        other = operand_of(op.name, other)
    node = x._node or load(x)
    return wrap(binary(op, other, node) if reflected else binary(op, node, other))


def _unary(op: ew.Elementwise, holders: int = 2) -> Callable[[Array], Array]:
    return at_once.unary(op, lambda op, x: wrap(unary(op, load(x))), True, holders)


_any_power, _square = _operator(ew.POW), _unary(ew.SQUARE, holders=3)


def _power(x: Array, other: Any, /) -> Array:
    if type(other) is int and other == 2 and (x._node or x._link).dtype is not dt.bool:
        return _square(x)
    return _any_power(x, other)


def _with_no_operand(op: ew.Elementwise, x: Array, other: Any, reflected: bool) -> Array:
    """As in NumPy, `==` and `!=` compare each element with any object, such as None."""
    if op not in (ew.EQUAL, ew.NOT_EQUAL):
        return foreign.with_quantity(op.name, x, other, reflected)
    if (equal := foreign.is_equal(x, other)) is None:
        return NotImplemented
    return wrap(full(op.name, x.shape, equal is (op is ew.EQUAL), dt.bool, x.device))


def _assign_result(name: str, x: Array, result: Array) -> Array:
    if result is NotImplemented:
        return result
    node, spec = result._node or load(result), x._node or x._link
    if node.shape != spec.shape:
        raise ValueError(
            f"{name}: non-broadcastable output operand with shape {spec.shape} doesn't match "
            f"the broadcast shape {node.shape}"
        )
    if node.dtype is not spec.dtype and not dt.same_kind(node.dtype, spec.dtype):
        raise TypeError(
            f"{name}: Cannot cast ufunc {name!r} output from {node.dtype} to {spec.dtype} in place"
        )
    if isinstance(spec, View):
        spec.write(x, cast(node, spec.dtype))
    else:
        store(x, cast(node, spec.dtype))
    return x


def _in_place(op: ew.Elementwise) -> Operator:
    operate, at_host = _operator(op), host_writes.updating(op)

    def update(x: Array, other: Any, /) -> Array:
        if not (x._node or x._link).signature.shape and (x._value is not None or is_number(x)):
            return operate(x, other)  # a number is replaced, as NumPy's scalars are
        if at_host(x, other):
            return x
        if type(other) is not Array and type(other) not in WEAK and foreign.takes_over(type(other)):
            return foreign.operate_in_place(op.name, x, other)
        with lock:
            finish_write(x)
            result = _assign_result(op.name, x, operate(x, other))
            # In ``x[key] += a * b`` the product would have to be stored now, as the caller holds
            # it. The assignment that ends the statement finishes the write.
            if not (type(other) is Array and other._node and other._node.inputs):
                finish_write(x)
            return result

    return update


def _product(a: Any, b: Any) -> Array:
    if type(a) is Array is type(b):
        if (result := at_once.product(a, b)) is not None:
            return result
        return wrap(matmul(a._node or load(a), b._node or load(b)))
    if (small := literals.as_operand(Array, b if type(a) is Array else a)) is not None:
        return _product(a, small) if type(a) is Array else _product(small, b)
    if foreign.takes_over(type(a)):
        return foreign.operate("matmul", b, a, True)
    if foreign.takes_over(type(b)):
        return foreign.operate("matmul", a, b, False)
    if not all([isinstance(x, OPERAND_TYPES) or is_array_like(x) for x in (a, b)]):
        return NotImplemented
    with double_floats():  # as for other operators
        left, right = [
            load(x) if type(x) is Array else to_node("matmul", x, None, CPU) for x in (a, b)
        ]
    return wrap(matmul(left, right))


class Array(Methods, Memory, Values, Protocols, Numbers):
    """An n-dimensional array whose operations wait until a value is read.

    Make one with `asarray` or another creation function. It has the members that the array API
    standard lists, and the everyday methods of a NumPy array.
    """

    __module__ = _PACKAGE  # pickles name the public path
    __slots__ = ()
    __hash__ = Numbers.__hash__  # defining `__eq__` would remove it

    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

    def __init__(
        self,
        shape: int | Shape,
        dtype: dt.DTypeLike = None,
        buffer: Any = None,
        offset: int = 0,
        strides: Any = None,
        order: str | None = None,
    ) -> None:
        """As NumPy's `ndarray`: `empty`, or an array that shares the memory of a buffer."""
        self._value = None
        if buffer is not None:
            held = dt.as_dtype("Array", float if dtype is None else dtype)
            memory = np.ndarray(shape, held, buffer, offset, strides, order)  # type: ignore[arg-type]
            self._node, self._link = None, interop.share("Array", memory, Array)._link
            return
        if offset or strides is not None:
            raise TypeError("Array: an offset or strides need a buffer")
        made = sys.modules[_PACKAGE].empty(as_shape("Array", shape), dtype, order or "C")
        self._node, self._mutable = made._node, True
        if made._node is None:
            self._link, self._value = made._link, made._value

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return (self._node or self._link).shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        self._reshape_in_place(shape)

    @property
    def dtype(self) -> dt.DType:
        """The type of the elements."""
        return (self._node or self._link).dtype

    @property
    def device(self) -> Device:
        """Where operations on this array run."""
        return (self._node or self._link).device

    @device.setter
    def device(self, _: Any) -> None:
        raise AttributeError(
            "device: attribute 'device' of 'ndarray' objects is not writable; use to_device"
        )

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len((self._node or self._link).shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return prod((self._node or self._link).shape)

    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes in all elements."""
        return self.size * self.dtype.itemsize

    @property
    def T(self) -> Array:
        """A view with the axes reversed."""
        turned = slices.transposed(self)
        return wrap_any(views.reverse_axes(self)) if turned is None else turned

    @property
    def mT(self) -> Array:
        """A view with the last two axes exchanged."""
        ndim = self.ndim
        if ndim < 2:
            raise ValueError(
                "matrix_transpose: a matrix transpose with ndim < 2 is undefined: the array must "
                f"be at least 2-dimensional, got shape {self.shape}"
            )
        return wrap_any(views.permute(self, (*range(ndim - 2), ndim - 1, ndim - 2)))

    @property
    def real(self) -> Array:
        """A view of the real part."""
        return wrap_any(views.part(self, ew.REAL)) if self.dtype.kind == "c" else self

    @real.setter
    def real(self, value: Any) -> None:
        self.real[...] = value

    @property
    def imag(self) -> Array:
        """A view of the imaginary part; zeros for a real array."""
        if self.dtype.kind == "c":
            return wrap_any(views.part(self, ew.IMAG))
        return wrap(full("imag", self.shape, 0, self.dtype, self.device))

    @imag.setter
    def imag(self, value: Any) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"imag: a {self.dtype} array has no imaginary part to set")
        self.imag[...] = value

    @property
    def at(self) -> At[Array]:
        """Updates that return a new array: ``x.at[index].set(v)``, ``.add(v)`` and so on."""
        return At(self, wrap)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(
                f"__array_namespace__: api_version must be one of {', '.join(API_VERSIONS)}, "
                f"not {api_version!r}"
            )
        return sys.modules[_PACKAGE]

    def to_device(self, device: DeviceLike, /, *, stream: Any = None) -> Array:
        """The array on another device, or itself if it is there already."""
        if stream is not None:
            raise ValueError("to_device: The stream argument in to_device() is not supported")
        target = as_device("to_device", device)
        return self if target is self.device else wrap_like(self, transfer(load(self), target))

    def copy(self, order: str = "C") -> Array:
        """An independent array with the same values. Memory is copied only if one is changed."""
        if order == "C" or not self.shape:
            return wrap_like(self, load(self))
        return self._call("copy", None, order)

    def __copy__(self) -> Array:
        return wrap_like(self, load(self))

    def __deepcopy__(self, memo: Any) -> Array:
        return wrap_like(self, load(self))

    def view(self, dtype: dt.DTypeLike = None, type: Any = None) -> Array:
        """A view of the same bytes, as another dtype if one is given."""
        if dtype is Array or dtype is ndarray:
            dtype = None
        if type not in (None, Array, np.ndarray):
            raise TypeError(f"view: an array cannot be viewed as {type!r}; it has no subclasses")
        target = self.dtype if dtype is None else dt.as_dtype("view", dtype)
        return wrap_any(views.reinterpret(self, target))

    __getitem__ = direct.get_item
    __setitem__ = direct.set_item

    def __delitem__(self, key: Any, /) -> None:
        raise ValueError("delitem: cannot delete array elements")

    def __len__(self) -> int:
        shape = (self._node or self._link).shape
        if not shape:
            raise TypeError("len() of unsized object")
        return shape[0]

    def __iter__(self) -> Iterator[Array]:
        if not self.shape:
            raise TypeError("iteration over a 0-d array")
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        equal = self.__eq__(value)
        return equal is not NotImplemented and bool(equal.any())

    def __pos__(self) -> Array:
        if self.dtype is dt.bool:
            raise TypeError("positive: not supported for bool")
        return wrap(load(self))

    def __matmul__(self, other: Any, /) -> Array:
        return _product(self, other)

    def __rmatmul__(self, other: Any, /) -> Array:
        return _product(other, self)

    def __imatmul__(self, other: Any, /) -> Array:
        if foreign.takes_over(type(other)):
            return foreign.operate_in_place("matmul", self, other)
        return _assign_result("matmul", self, _product(self, other))

    def __divmod__(self, other: Any, /) -> tuple[Array, Array]:
        return (self // other, self % other) if isinstance(other, OPERAND_TYPES) else NotImplemented

    def __rdivmod__(self, other: Any, /) -> tuple[Array, Array]:
        if not isinstance(other, OPERAND_TYPES):
            return NotImplemented
        return self.__rfloordiv__(other), self.__rmod__(other)

    __neg__ = _unary(ew.NEGATIVE)
    __abs__ = _unary(ew.ABS)
    __invert__ = _unary(ew.BITWISE_INVERT)
    __add__ = _operator(ew.ADD)
    __radd__ = _operator(ew.ADD, reflected=True)
    __iadd__ = _in_place(ew.ADD)
    __sub__ = _operator(ew.SUBTRACT)
    __rsub__ = _operator(ew.SUBTRACT, reflected=True)
    __isub__ = _in_place(ew.SUBTRACT)
    __mul__ = _operator(ew.MULTIPLY)
    __rmul__ = _operator(ew.MULTIPLY, reflected=True)
    __imul__ = _in_place(ew.MULTIPLY)
    __truediv__ = _operator(ew.DIVIDE)
    __rtruediv__ = _operator(ew.DIVIDE, reflected=True)
    __itruediv__ = _in_place(ew.DIVIDE)
    __floordiv__ = _operator(ew.FLOOR_DIVIDE)
    __rfloordiv__ = _operator(ew.FLOOR_DIVIDE, reflected=True)
    __ifloordiv__ = _in_place(ew.FLOOR_DIVIDE)
    __mod__ = _operator(ew.REMAINDER)
    __rmod__ = _operator(ew.REMAINDER, reflected=True)
    __imod__ = _in_place(ew.REMAINDER)
    __pow__ = _power
    __rpow__ = _operator(ew.POW, reflected=True)
    __ipow__ = _in_place(ew.POW)
    __and__ = _operator(ew.BITWISE_AND)
    __rand__ = _operator(ew.BITWISE_AND, reflected=True)
    __iand__ = _in_place(ew.BITWISE_AND)
    __or__ = _operator(ew.BITWISE_OR)
    __ror__ = _operator(ew.BITWISE_OR, reflected=True)
    __ior__ = _in_place(ew.BITWISE_OR)
    __xor__ = _operator(ew.BITWISE_XOR)
    __rxor__ = _operator(ew.BITWISE_XOR, reflected=True)
    __ixor__ = _in_place(ew.BITWISE_XOR)
    __lshift__ = _operator(ew.LEFT_SHIFT)
    __rlshift__ = _operator(ew.LEFT_SHIFT, reflected=True)
    __ilshift__ = _in_place(ew.LEFT_SHIFT)
    __rshift__ = _operator(ew.RIGHT_SHIFT)
    __rrshift__ = _operator(ew.RIGHT_SHIFT, reflected=True)
    __irshift__ = _in_place(ew.RIGHT_SHIFT)
    __lt__ = _operator(ew.LESS)
    __le__ = _operator(ew.LESS_EQUAL)
    __gt__ = _operator(ew.GREATER)
    __ge__ = _operator(ew.GREATER_EQUAL)
    __eq__ = _operator(ew.EQUAL)  # type: ignore[assignment]
    __ne__ = _operator(ew.NOT_EQUAL)  # type: ignore[assignment]


class _Matched(ABC):  # noqa: B024
    """Sequence patterns match its members. As with NumPy's arrays, they are no `Sequence`."""

    __abc_tpflags__ = 1 << 5  # Py_TPFLAGS_SEQUENCE


_Matched.register(Array)

for _name, _member in vars(Array).items():  # pickles and tracebacks go by a function's name
    if isinstance(_member, FunctionType) and not _member.__qualname__.startswith("Array."):
        _member.__name__, _member.__qualname__ = _name, f"Array.{_name}"
