"""The routing table: every reason for which a node runs anywhere but on MLX, on its own device."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from math import prod

from .. import _backend
from .. import _dtypes as dt
from .._config import Fusion, Settings
from .._devices import GPU
from .._primitives import householder
from .._primitives.base import CUDA_TRANSPOSE_LIMIT, Primitive
from .._primitives.elementwise import Elementwise
from .node import ON_CPU, ON_GPU, Node, Place, Route

#: With no more elements than this in any operand, NumPy is done before MLX has started.
TINY_SIZE = 2**16
_METAL_FFT_LIMIT = 2**23
_HIGH_RANK = 8  # MLX's limit on CUDA is 10, and lowerings add up to two axes


@dataclass(eq=False)
class Row:
    """Sends the named primitives elsewhere; all primitives, if none is named."""

    reason: str
    primitives: str
    when: str
    why: str
    #: The row applies only if an operand or the result has this dtype,
    dtype: dt.DType | None = None
    #: and only if this holds for the node.
    test: Callable[[Node], bool] | None = None
    place: Place = "host"
    #: It applies only if an operand or the result has more than `_HIGH_RANK` dimensions.
    high_rank: bool = False
    route: Route = field(init=False)

    def __post_init__(self) -> None:
        self.route = Route(self.place, self.reason, self.why)

    def covers(self, op: Primitive) -> bool:
        return not self.primitives or op.name in self.primitives.split()


#: MLX's Linux build is about as fast as the host at these, or faster, wherever the data is;
#: except that the host is faster to add up or search for integers.
_WORTH_A_COPY = (
    "cumulative_sum",
    "searchsorted",
    "fftn",
    "ifftn",
    "rfftn",
    "irfftn",
    "random_bits",
)


def _is_thin_complex(node: Node) -> bool:
    assert node.inputs
    rows, columns = node.inputs[0].shape[-2:]
    return rows != columns and not node.params[0]


def _is_beyond_gpu_fft(node: Node) -> bool:
    lengths, axes, _ = node.params
    if _backend.HAS_METAL:
        return max(lengths) > _METAL_FFT_LIMIT
    leading = [n for n, axis in zip(lengths, axes, strict=True) if axis < len(node.shape) - 1]
    return prod(leading) > CUDA_TRANSPOSE_LIMIT


def _is_worth_a_copy(node: Node) -> bool:
    if node.op.name not in _WORTH_A_COPY:
        return False
    return node.op.name == "random_bits" or (node.inputs or (node,))[0].dtype.kind in "fc"


def _has_host_operand(node: Node) -> bool:
    if _is_worth_a_copy(node):
        return False
    in_mlx = False
    for source in node.inputs or ():
        if source.size > TINY_SIZE:
            # Work that is on the host anyway goes back there, which costs no copy.
            if source.route.place == "host" or source.op.name in _WORTH_A_COPY:
                return True
            in_mlx = True
    return not in_mlx


#: What MLX cannot compute, or cannot be trusted with. These hold under both engines.
NECESSARY = (
    Row("missing", "", "complex128", "MLX has no complex128", dt.complex128),
    Row(
        "missing",
        "solve cholesky det slogdet qr",
        "complex64",
        "MLX has no complex LU, Cholesky or QR factorisation",
        dt.complex64,
    ),
    Row(
        "unsafe",
        "svd",
        "complex64, reduced, not square",
        "MLX always builds a square U, which may not fit in memory, and has no complex QR to "
        "shrink the matrix first",
        dt.complex64,
        _is_thin_complex,
    ),
    Row(
        "unsafe",
        "eig eigvals",
        "always",
        "MLX conjugates complex eigenvectors and narrows float64 to complex64",
    ),
)

_COMPLEX_FUNCTIONS = (
    "acos acosh argmax argmin asin asinh atan atanh cos cosh expm1 log log1p log2 log10 "
    "pow sign sin sinh sqrt tan tanh"
)

#: What a GPU cannot do. The node then follows the rules for the CPU.
GPU_GAPS = (
    Row("gpu", "", "float64", "MLX's GPUs have no float64", dt.float64, place="cpu"),
    Row(
        "gpu",
        "solve cholesky det slogdet svd svdvals eigh eigvalsh",
        "always",
        "MLX factorises only on the CPU",
        place="cpu",
    ),
    Row(
        "gpu",
        "qr",
        "unless reduced, with 4,096 rows or more and at most 256 columns",
        "MLX factorises only on the CPU, and composing QR from products pays only if it is tall",
        test=lambda node: node.params[0] or not householder.suits(node.shape),
        place="cpu",
    ),
    Row(
        "gpu",
        "accumulate accumulate_in_turn",
        "8-byte dtypes",
        "MLX's GPUs have no atomic update of 8 bytes",
        test=lambda node: node.dtype.itemsize == 8,
        place="cpu",
    ),
    Row(
        "gpu",
        "fftn ifftn rfftn irfftn",
        "very long",
        "MLX fails on Metal beyond 2**23 points, and on CUDA beyond 2**21 along a leading axis",
        test=_is_beyond_gpu_fft,
        place="cpu",
    ),
    Row(
        "gpu",
        "",
        "more than 8 dimensions, on CUDA",
        "MLX's CUDA kernels hold a fixed number of strides",
        test=lambda node: _backend.HAS_CUDA,
        place="cpu",
        high_rank=True,
    ),
    Row(
        "gpu",
        "exp",
        "complex64, on Metal",
        "MLX's Metal kernel uses the textbook formula, which overflows",
        dt.complex64,
        lambda node: _backend.HAS_METAL,
        "cpu",
    ),
    Row(
        "gpu",
        _COMPLEX_FUNCTIONS,
        "complex64",
        "MLX's GPUs lack these, or lose digits that only float64 can restore",
        dt.complex64,
        place="cpu",
    ),
)

TINY_ROW = Row(
    "tiny",
    "",
    f"no operand or result over {TINY_SIZE:,} elements",
    "MLX's round trip costs more than the work",
)
TINY = TINY_ROW.route

#: Measured on MLX's Linux x86-64 CPU build by `python -m benchmarks routing`.
SLOW = (
    Row("slow", "matmul", "always", "MLX's Linux build bundles the reference BLAS"),
    Row(
        "slow",
        "solve cholesky det slogdet qr svd svdvals eigh eigvalsh",
        "always",
        "MLX's Linux build bundles the reference LAPACK",
    ),
    Row("slow", "sort argsort", "always", "MLX's CPU sort is not vectorised"),
    Row(
        "slow",
        "sum prod max min all any count_nonzero argmax argmin nonzero gather scatter accumulate "
        "accumulate_in_turn",
        "always",
        "MLX's Linux build runs these on one core, without vector instructions",
    ),
    Row(
        "slow",
        "",
        "elementwise functions beyond IEEE arithmetic",
        "MLX's Linux build calls the scalar maths library for each element",
        test=lambda node: isinstance(node.op, Elementwise) and not node.op.exact,
    ),
    Row(
        "slow",
        "",
        "an operand is in the host's memory; not an FFT, or `cumulative_sum` or `searchsorted` of "
        "floats",
        "MLX's Linux build would copy the host's memory first, and use one core",
        test=_has_host_operand,
    ),
)

TABLE = (*NECESSARY, *GPU_GAPS, TINY_ROW, *SLOW)


@lru_cache(maxsize=4096)
def _candidates(
    op: Primitive, dtypes: int, on_gpu: bool, high_rank: bool
) -> tuple[tuple[Row, ...], ...]:
    """The rows that may apply, binding ones and then slow ones, given a bit for each dtype."""

    def matching(rows: tuple[Row, ...]) -> tuple[Row, ...]:
        return tuple(
            row
            for row in rows
            if row.covers(op)
            and (row.dtype is None or dtypes >> row.dtype._index & 1)
            and (high_rank or not row.high_rank)
        )

    return matching(NECESSARY + GPU_GAPS if on_gpu else NECESSARY), matching(SLOW)


def _route(node: Node, may_use_host: bool, largest: int) -> Route:
    dtypes = 1 << node.dtype._index
    high_rank = len(node.shape) > _HIGH_RANK
    for source in node.inputs or ():
        dtypes |= 1 << source.dtype._index
        high_rank |= len(source.shape) > _HIGH_RANK
    binding, slow = _candidates(node.op, dtypes, node.device is GPU, high_rank)
    route = ON_GPU if node.device is GPU else ON_CPU
    for row in binding:
        if row.test is None or row.test(node):
            route = row.route
            break
    if route.place == "cpu" and may_use_host:
        if largest <= TINY_SIZE:
            return TINY
        for row in slow if _backend.IS_LINUX else ():
            if row.test is None or row.test(node):
                return row.route
    return route


@cache
def _with_fusion(route: Route, fusion: Fusion) -> Route:
    return route if route is TINY else replace(route, fusion=fusion)


def necessary_route(node: Node) -> Route:
    """The route under ``engine="mlx"``."""
    return _route(node, False, 0)


def choose(node: Node, settings: Settings, largest: int) -> Route:
    """The route of a new node, whose largest operand or result has `largest` elements."""
    # NumPy has no bfloat16, so no host kernel can round to it.
    has_kernel = node.op.host is not None and node.dtype is not dt.bfloat16
    route = _route(node, has_kernel and settings.engine == "auto", largest)
    return route if settings.fusion == "auto" else _with_fusion(route, settings.fusion)
