"""The protocols by which NumPy, MLX, DLPack, pickle and compiled code take an array."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import buffers, interop
from .handle import Handle

# With these, `ndarray + x` stays in MLX. Any other ufunc converts to NumPy, as its caller asked.
_REFLECTED = {
    np.add: "__radd__",
    np.subtract: "__rsub__",
    np.multiply: "__rmul__",
    np.divide: "__rtruediv__",
    np.floor_divide: "__rfloordiv__",
    np.remainder: "__rmod__",
    np.divmod: "__rdivmod__",
    np.power: "__rpow__",
    np.matmul: "__rmatmul__",
    np.bitwise_and: "__rand__",
    np.bitwise_or: "__ror__",
    np.bitwise_xor: "__rxor__",
    np.left_shift: "__rlshift__",
    np.right_shift: "__rrshift__",
    np.less: "__gt__",
    np.less_equal: "__ge__",
    np.greater: "__lt__",
    np.greater_equal: "__le__",
    np.equal: "__eq__",
    np.not_equal: "__ne__",
}
_SCALARS = np.number, np.bool


def _by_numpy(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    def convert(x: Any, copy: bool | None = None) -> Any:
        return interop.to_numpy(ufunc.__name__, x, None, copy) if isinstance(x, Handle) else x

    if "out" in kwargs:
        kwargs["out"] = tuple(convert(x, copy=False) for x in kwargs["out"])
    if "where" in kwargs:
        kwargs["where"] = convert(kwargs["where"])
    if method == "at":
        inputs = (convert(inputs[0], copy=False), *inputs[1:])
    return getattr(ufunc, method)(*map(convert, inputs), **kwargs)


class Protocols(Handle):
    __slots__ = ()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return interop.to_numpy("__array__", self, dtype, copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if method == "__call__" and not kwargs and ufunc in _REFLECTED:
            if issubclass(type(first := inputs[0]), _SCALARS) and type(first) is not np.timedelta64:
                return getattr(self, _REFLECTED[ufunc])(first)
            if type(first) is np.ndarray and first.dtype.kind in "biufc":
                return getattr(self, _REFLECTED[ufunc])(first if first.shape else first[()])
        return _by_numpy(ufunc, method, inputs, kwargs)

    __buffer__ = buffers.export
    __array_interface__ = property(buffers.interface)

    def to_numpy(self, dtype: Any = None, copy: bool = True) -> np.ndarray[Any, Any]:
        """A copy in NumPy, under the name by which Matplotlib and pandas ask.

        pandas keeps what it gets here, and takes it for its own.
        """
        return interop.to_numpy("to_numpy", self, dtype, copy or None)

    @property
    def __numpy_dtype__(self: Any) -> np.dtype[Any]:
        """This is what makes ``numpy.result_type(x)`` work."""
        return self.dtype.__numpy_dtype__

    # pandas knows arrays by this mark alone. With it, it takes ours for a wrapper round NumPy's,
    # and so a mask for a mask, where it would look up True and False as labels.
    _typ = "npy_extension"

    def __mlx_array__(self) -> Any:
        return interop.to_mlx(self)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return interop.to_dlpack(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return interop.dlpack_device(self)

    def __getstate__(self) -> tuple[Any, ...]:
        return interop.get_state(self)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._node, self._value, self._mutable = interop.from_state(state), None, True
