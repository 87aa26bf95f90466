"""Call cuBLAS, cuSOLVER and cuFFT, which work on the same stream as our kernels.

MLX links cuSOLVER and cuFFT, and cuSOLVER links cuBLAS, so the driver's handle finds all three.
Their matrices are column-major, and so our rows are their columns.
"""

from __future__ import annotations

from ctypes import addressof, c_byte, c_int, c_longlong, c_size_t, c_void_p
from typing import Any

import numpy as np

from ...._base import dtypes as dt
from ...._primitives.base import Value
from ..context import Context
from ..strided import Strided
from .values import empty

LOWER, UPPER = 0, 1
RIGHT = 1
AS_IS, TRANSPOSED = 0, 1
#: The values of `cudaDataType`.
DATA_TYPES = {dt.float32: 0, dt.float64: 1, dt.complex64: 4, dt.complex128: 5}
DATA_TYPES |= {dt.float16: 2, dt.bfloat16: 14}

_TYPES = {"p": c_void_p, "i": c_int, "l": c_longlong, "z": c_size_t, "c": c_byte}
_LETTERS = {dt.float32: "S", dt.float64: "D", dt.complex64: "C", dt.complex128: "Z"}
_FULL_PRECISION_SUMS = 16
_STARVED = 2**28  # with fewer bytes free, libraries fail with all kinds of status

#: The parameters of cuSOLVER's functions that take dtypes as arguments, up to their workspace.
_GENERIC = {
    "potrf": "i l ipl",
    "geqrf": "ll ipl ip",
    "syevd": "ii l ipl ip",
    "gesvd": "cc ll ipl ip ipl ipl",
    "gesvdp": "ii ll ipl ip ipl ipl",
    "geev": "ii l ipl ip ipl ipl",
}
#: Each function's parameters, as keys of `_TYPES`. A "?" stands for the letter of a dtype.
_SIGNATURES = {
    "cublasCreate_v2": "p",
    "cublasSetMathMode": "p i",
    "cublasGemmStridedBatchedEx": "p ii iii p piil piil p piil i ii",
    "cublas?trsm_v2": "p iiii ii p pi pi",
    "cublas?trsv_v2": "p iii i pi pi",
    "cusolverDnCreate": "p",
    "cusolverDnCreateParams": "p",
    "cusolverDn?getrf_bufferSize": "p ii pi p",
    "cusolverDn?getrf": "p ii pi p p p",
    "cusolverDn?getrs": "p i ii pi p pi p",
    "cusolverDn?orgqr_bufferSize": "p iii pi p p",
    "cusolverDn?orgqr": "p iii pi p pi p",
    **{f"cusolverDnX{name}_bufferSize": f"pp {codes} i pp" for name, codes in _GENERIC.items()},
    **{f"cusolverDnX{name}": f"pp {codes} i pz pz p" for name, codes in _GENERIC.items()},
    "cufftCreate": "p",
    "cufftDestroy": "i",
    "cufftSetAutoAllocation": "i i",
    "cufftMakePlanMany64": "i i p pll pll i l p",
    "cufftSetWorkArea": "i p",
    **dict.fromkeys(["cufftExecC2C", "cufftExecZ2Z"], "i pp i"),
    **dict.fromkeys(["cufftExecR2C", "cufftExecD2Z", "cufftExecC2R", "cufftExecZ2D"], "i pp"),
}
_SIGNATURES["cusolverDnXgesvdp"] += "p"


def at(x: Strided, index: int = 0) -> int:
    """The address of an item along the first axis."""
    _, strides, offset = x.layout
    return x.context.memory.address(x.block) + (offset + index * strides[0]) * x.dtype.itemsize


def workspace(context: Context, nbytes: int) -> Strided:
    return empty(context, (nbytes // 2**12 + 1, 2**9), dt.uint64)


class Libraries:
    """The functions and handles for one GPU. A call only starts the work."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._functions: dict[tuple[str, dt.DType], Any] = {}
        self._handles: dict[str, int] = {}

    def _function(self, name: str, dtype: dt.DType) -> Any:
        symbol = name.replace("?", _LETTERS[dtype])
        symbol = symbol.replace("orgqr", "ungqr") if dtype.kind == "c" else symbol
        if (function := getattr(self._context.driver.libraries, symbol, None)) is None:
            raise RuntimeError(
                f"NVIDIA's libraries lack {symbol}; they must be of CUDA 12.6 or later"
            )
        function.argtypes = [_TYPES[code] for code in _SIGNATURES[name].replace(" ", "")]
        return self._functions.setdefault((name, dtype), function)

    def call(self, name: str, *arguments: Any, dtype: dt.DType = dt.float32) -> None:
        """Call a function, with addresses for its pointers."""
        function = self._functions.get((name, dtype)) or self._function(name, dtype)
        if status := function(*arguments):
            message = f"{function.__name__} failed, with status {status}"
            out_of_memory = status == (3 if name.startswith("cublas") else 2)
            if out_of_memory or self._context.driver.free_memory() < _STARVED:
                raise MemoryError(f"the GPU is out of memory: {message}")
            raise RuntimeError(message)

    def _handle(self, creator: str) -> int:
        if creator not in self._handles:
            handle = c_void_p()
            self.call(creator, addressof(handle))
            if creator.startswith("cublas"):
                self.call("cublasSetMathMode", handle.value, _FULL_PRECISION_SUMS)
            self._handles[creator] = handle.value or 0
        return self._handles[creator]

    def blas(self, name: str, dtype: dt.DType, *arguments: Any) -> None:
        self.call(f"cublas{name}", self._handle("cublasCreate_v2"), *arguments, dtype=dtype)

    def solver(self, name: str, dtype: dt.DType, *arguments: Any) -> None:
        self.call(f"cusolverDn?{name}", self._handle("cusolverDnCreate"), *arguments, dtype=dtype)

    def work(self, name: str, dtype: dt.DType, *arguments: Any) -> Strided:
        """The workspace for one of the functions that `solver` calls."""
        size = c_int()
        self.solver(f"{name}_bufferSize", dtype, *arguments, addressof(size))
        if size.value < 0:
            raise ValueError(f"cuSOLVER's {name} cannot count the workspace for so large a matrix")
        return empty(self._context, (size.value,), dtype)

    def each(self, name: str, *arguments: Any, extra: Value = None) -> Value:
        """Call a function of `_GENERIC` for each matrix of some stacks, and wait for the statuses.

        A stack stands for its dtype and its matrix. `extra` takes a further result on the host.
        """
        first = next(x for x in arguments if type(x) is Strided)
        head = [self._handle("cusolverDnCreate"), self._handle("cusolverDnCreateParams")]

        def problem(i: int) -> list[Any]:
            parts = [
                (DATA_TYPES[x.dtype], at(x, i)) if type(x) is Strided else (x,) for x in arguments
            ]
            return [*head, *[x for part in parts for x in part], DATA_TYPES[first.dtype]]

        nbytes, on_host = c_size_t(), c_size_t()
        self.call(
            f"cusolverDnX{name}_bufferSize", *problem(0), addressof(nbytes), addressof(on_host)
        )
        work, host = workspace(self._context, nbytes.value), np.empty(on_host.value, np.uint8)
        spaces = at(work), nbytes.value, host.ctypes.data, host.size
        status = empty(self._context, first.shape[:1], dt.int32)
        for i in range(status.size):
            more = [] if extra is None else [extra[i:].ctypes.data]
            self.call(f"cusolverDnX{name}", *problem(i), *spaces, at(status, i), *more)
        return status.download()


def libraries(context: Context) -> Libraries:
    if Libraries not in context.resources:
        context.resources[Libraries] = Libraries(context)
    found: Libraries = context.resources[Libraries]
    return found


_CONSTANTS = {dtype: np.array([0, 1], dtype._numpy) for dtype in _LETTERS}
#: The addresses on the host of a zero and a one.
ZERO = {dtype: int(pair.ctypes.data) for dtype, pair in _CONSTANTS.items()}
ONE = {dtype: address + dtype.itemsize for dtype, address in ZERO.items()}
