"""Call cuBLAS, cuSOLVER and cuFFT on the card's buffers.

MLX links cuSOLVER and cuFFT, and cuSOLVER links cuBLAS, so the driver's handle finds all three.
They work on the default stream. Their matrices are column-major, and so our rows are their columns.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import addressof, c_byte, c_int, c_longlong, c_size_t, c_void_p
from typing import Any

import numpy as np

from ...._base import dtypes as dt
from ...._base.errors import warn
from ...._base.shapes import Shape
from ...._primitives.base import Value
from ..context import Context, allocation
from ..strided import Strided

LOWER, UPPER = 0, 1
LEFT, RIGHT = 0, 1
AS_IS, TRANSPOSED = 0, 1
#: The values of `cudaDataType`.
DATA_TYPES = {dt.float32: 0, dt.float64: 1, dt.complex64: 4, dt.complex128: 5}

_TYPES = {"p": c_void_p, "i": c_int, "l": c_longlong, "z": c_size_t, "c": c_byte}
_LETTERS = {dt.float32: "S", dt.float64: "D", dt.complex64: "C", dt.complex128: "Z"}
_COMPLEX_NAMES = {"orgqr": "ungqr", "syevd": "heevd"}

#: Each function's parameters, as keys of `_TYPES`. A "?" stands for the letter of a dtype.
_SIGNATURES = {
    "cuBLAS": {
        "cublasCreate_v2": "p",
        "cublas?gemm_v2": "p ii iii p pi pi p pi",
        "cublas?gemmStridedBatched": "p ii iii p pil pil p pil i",
        "cublas?trsm_v2": "p iiii ii p pi pi",
    },
    "cuSOLVER": {
        "cusolverDnCreate": "p",
        "cusolverDnCreateParams": "p",
        "cusolverDn?getrf_bufferSize": "p ii pi p",
        "cusolverDn?getrf": "p ii pi p p p",
        "cusolverDn?getrs": "p i ii pi p pi p",
        "cusolverDn?potrf_bufferSize": "p i i pi p",
        "cusolverDn?potrf": "p i i pi pi p",
        "cusolverDn?geqrf_bufferSize": "p ii pi p",
        "cusolverDn?geqrf": "p ii pi p pi p",
        "cusolverDn?orgqr_bufferSize": "p iii pi p p",
        "cusolverDn?orgqr": "p iii pi p pi p",
        "cusolverDn?syevd_bufferSize": "p ii i pi p p",
        "cusolverDn?syevd": "p ii i pi p pi p",
        "cusolverDn?gesvd_bufferSize": "p ii p",
        "cusolverDn?gesvd": "p cc ii pi p pi pi pi p p",
        "cusolverDnXgesvdp_bufferSize": "pp ii ll ipl ip ipl ipl i pp",
        "cusolverDnXgesvdp": "pp ii ll ipl ip ipl ipl i pz pz p p",
    },
    "cuSOLVER's geev": {
        "cusolverDnXgeev_bufferSize": "pp ii l ipl ip ipl ipl i pp",
        "cusolverDnXgeev": "pp ii l ipl ip ipl ipl i pz pz p",
    },
    "cuFFT": {
        "cufftCreate": "p",
        "cufftDestroy": "i",
        "cufftSetAutoAllocation": "i i",
        "cufftMakePlanMany64": "i i p pll pll i l p",
        "cufftSetWorkArea": "i p",
        "cufftExecC2C": "i pp i",
        "cufftExecZ2Z": "i pp i",
        "cufftExecR2C": "i pp",
        "cufftExecD2Z": "i pp",
        "cufftExecC2R": "i pp",
        "cufftExecZ2D": "i pp",
    },
}


def _symbol(name: str, dtype: dt.DType) -> str:
    if dtype.kind == "c":
        for real, other in _COMPLEX_NAMES.items():
            name = name.replace(real, other)
    return name.replace("?", _LETTERS[dtype])


class Libraries:
    """The functions and handles for one card."""

    def __init__(self, context: Context) -> None:
        self._functions: dict[tuple[str, dt.DType], Any] = {}
        self._handles: dict[str, int] = {}
        self._missing: set[str] = set()
        self._reported: set[str] = set()
        for library, signatures in _SIGNATURES.items():
            try:
                for name, codes in signatures.items():
                    for dtype in _LETTERS:
                        function = getattr(context.driver.libraries, _symbol(name, dtype))
                        function.argtypes = [_TYPES[code] for code in codes.replace(" ", "")]
                        self._functions[name, dtype] = function
            except AttributeError:
                self._missing.add(library)

    def lacks(self, library: str) -> bool:
        if library in self._missing and library not in self._reported:
            self._reported.add(library)
            warn(f"{library} is missing or too old, so its work goes to the CPU", RuntimeWarning)
        return library in self._missing

    def call(self, name: str, *arguments: Any, dtype: dt.DType = dt.float32) -> None:
        """Call a function, with addresses for its pointers."""
        status = self._functions[name, dtype](*arguments)
        if status:
            out_of_memory = status == (3 if name.startswith("cublas") else 2)
            kind = MemoryError if out_of_memory else RuntimeError
            raise kind(f"{_symbol(name, dtype)} failed, with status {status}")

    def handle(self, creator: str) -> int:
        if creator not in self._handles:
            handle = c_void_p()
            self.call(creator, addressof(handle))
            self._handles[creator] = handle.value or 0
        return self._handles[creator]

    def blas(self, name: str, dtype: dt.DType, *arguments: Any) -> None:
        self.call(f"cublas?{name}", self.handle("cublasCreate_v2"), *arguments, dtype=dtype)

    def solver(self, name: str, dtype: dt.DType, *arguments: Any) -> None:
        self.call(f"cusolverDn?{name}", self.handle("cusolverDnCreate"), *arguments, dtype=dtype)

    def work_size(self, name: str, dtype: dt.DType, *arguments: Any) -> int:
        """How many elements of workspace a function of cuSOLVER's needs."""
        size = c_int()
        self.solver(f"{name}_bufferSize", dtype, *arguments, addressof(size))
        return max(size.value, 1)

    def generic(self, name: str, *arguments: Any) -> None:
        """Call one of cuSOLVER's functions that take their dtypes as arguments."""
        handles = self.handle("cusolverDnCreate"), self.handle("cusolverDnCreateParams")
        self.call(f"cusolverDnX{name}", *handles, *arguments)

    def generic_work(self, name: str, *arguments: Any) -> tuple[int, Value]:
        """How many bytes of workspace such a function needs on the card, and that for the host."""
        context, host = c_size_t(), c_size_t()
        self.generic(f"{name}_bufferSize", *arguments, addressof(context), addressof(host))
        return context.value, np.empty(host.value, np.uint8)


def libraries(context: Context) -> Libraries:
    if Libraries not in context.resources:
        context.resources[Libraries] = Libraries(context)
    found: Libraries = context.resources[Libraries]
    return found


_CONSTANTS = {dtype: np.array([0, 1], dtype._numpy) for dtype in _LETTERS}


def constant(value: int, dtype: dt.DType) -> int:
    """The address on the host of a zero or a one."""
    return int(_CONSTANTS[dtype].ctypes.data) + value * dtype.itemsize


class Located:
    """A value whose address is known."""

    __slots__ = ("address", "value")

    def __init__(self, value: Strided, buffer_address: int) -> None:
        self.value = value
        self.address = buffer_address + value.layout[2] * value.dtype.itemsize

    def __getitem__(self, index: int) -> int:
        """The address of an item along the first axis."""
        return self.address + index * self.value.layout[1][0] * self.value.dtype.itemsize

    def read(self) -> Value:
        """A dense value, such as a function's status codes, after the calls made so far."""
        result = np.empty(self.value.shape, self.value.dtype._numpy)
        self.value.context.driver.copy(result.ctypes.data, self.address, result.nbytes)
        return result


#: A value, or the shape and dtype of a new one.
Item = Strided | tuple[Shape, dt.DType]


def workspace(nbytes: int) -> tuple[Shape, dt.DType]:
    return (nbytes // 2**12 + 1, 2**9), dt.uint64


def _locate(context: Context, items: Sequence[Item]) -> list[Located]:
    values = [item for item in items if isinstance(item, Strided)]
    wanted = [item for item in items if not isinstance(item, Strided)]
    addresses, arrays = context.locate([x.array for x in values], [allocation(*x) for x in wanted])
    values += [Strided.over(context, array, *x) for array, x in zip(arrays, wanted, strict=False)]
    return list(map(Located, values, addresses))


@contextmanager
def located(context: Context, *items: Item) -> Iterator[Sequence[Located]]:
    """Wait for values, and allocate those that follow them as shapes and dtypes.

    Libraries may be called inside, and have finished afterwards.
    """
    found = _locate(context, items)
    try:
        yield found
    finally:
        context.driver.finish()


def lent(context: Context, *items: Item) -> Sequence[Located]:
    """Like `located`, for calls that use no other memory, and whose end the host need not see.

    Make them before the next launch. The card waits for them before it starts further work.
    """
    found = _locate(context, items)
    context.lent += [x.value.array for x in found]
    return found
