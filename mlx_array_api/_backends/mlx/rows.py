"""The rows of the routing table that MLX's back ends have in common."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from ..._base import dtypes as dt
from ..._ir.node import Node
from ..._primitives.base import Primitive
from ..._primitives.components import COMPONENTS
from ..._primitives.cosine import COSINE
from ..._primitives.special.catalog import ENTRIES
from ..base import Row
from . import tall_qr

#: MLX's Linux build is about as fast as the host at these, or faster, wherever the data is;
#: except that the host is faster to add up integers.
_WORTH_A_COPY = frozenset({"cumulative_sum"})


@dataclass(eq=False)
class _KindRow(Row):
    """A row for a kind of primitive. Unlike a `test`, that is not asked anew for each node."""

    kind: Callable[[Primitive], bool] = field(kw_only=True)

    def covers(self, op: Primitive) -> bool:
        return self.kind(op)


def _is_thin_complex(node: Node) -> bool:
    assert node.inputs
    rows, columns = node.inputs[0].shape[-2:]
    return rows != columns and not node.params[0]


#: What MLX cannot compute, or cannot be trusted with. These hold under both engines.
NECESSARY = (
    Row("missing", "", "complex128", "MLX has no complex128", dt.complex128),
    Row(
        "missing",
        "solve lu_factor cholesky det slogdet qr",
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
    Row(
        "missing",
        "recurrence recurrence_from",
        "always",
        "MLX has no scan with feedback, and composing one takes several operations a sample",
    ),
    Row(
        "missing",
        COMPONENTS.name,
        "always",
        "MLX has no atomic exchange, so composing `ndimage.label` takes rounds of scatters, each "
        "with a read. The host kernel is SciPy's",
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
        "solve solve_triangular lu_factor cholesky det slogdet svd svdvals eigh eigvalsh",
        "always",
        "MLX factorises only on the CPU",
        place="cpu",
    ),
    Row(
        "gpu",
        "recurrence recurrence_from",
        "always",
        "MLX has no scan with feedback",
        place="cpu",
    ),
    Row(
        "gpu",
        "qr",
        "unless reduced, with 4,096 rows or more and at most 256 columns",
        "MLX factorises only on the CPU, and composing QR from products pays only if it is tall",
        test=lambda node: node.params[0] or not tall_qr.suits(node.shape),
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
        _COMPLEX_FUNCTIONS,
        "complex64",
        "MLX's GPUs lack these, or lose digits that only float64 can restore",
        dt.complex64,
        place="cpu",
    ),
)

#: This holds on any CPU.
SPECIAL = _KindRow(
    "slow",
    "",
    "the functions of `xp.special` that are primitives, such as `gammaln` and `betainc`",
    "MLX has none, and composing one takes a pass over memory for each term of each branch. The "
    "host kernel is SciPy's where that is installed, and else the same formula on NumPy. `cbrt` is "
    "NumPy's",
    kind=lambda op: op.name in ENTRIES,
)

_LAPACK = "solve solve_triangular lu_factor cholesky det slogdet qr svd svdvals eigh eigvalsh"
_LIBRARY_CALLS = frozenset({"matmul", *_LAPACK.split()})

#: These and the next are measured on MLX's Linux x86-64 build by `python -m benchmarks routing`.
#: Their cause is MLX's own code, which is the same on every platform.
SLOW_ANYWHERE = (
    SPECIAL,
    Row(
        "slow",
        "fftn ifftn rfftn irfftn",
        "always",
        "MLX's CPU transforms use one core. The host kernel is NumPy's, or SciPy's where that is "
        "installed and quicker",
    ),
    Row(
        "slow",
        COSINE.name,
        "a DCT or DST of `mlx_array_api.scipy.fft`, unless it is traced",
        "MLX has none, and composing one takes several passes and twice the memory. The host "
        "kernel is SciPy's",
    ),
    Row(
        "slow",
        "solve",
        "always",
        "MLX inverts its triangles, which loses digits, and substituting takes steps for each row",
    ),
    Row(
        "slow",
        "running_extreme",
        "`maximum.accumulate` and `minimum.accumulate` of real numbers, unless they are traced",
        "Composing them takes several passes over memory",
    ),
    Row(
        "slow",
        "partition",
        "`partition`, `argpartition`, medians and a few quantiles, unless they are traced",
        "Selecting takes a third of the time of the sort that serves elsewhere",
    ),
    Row(
        "slow",
        "sort argsort",
        "always. The `unique_*` functions count integers of a narrow range instead",
        "MLX's CPU sort is not vectorised",
    ),
    Row(
        "slow",
        "sum prod max min all any count_nonzero argmax argmin nonzero gather scatter accumulate "
        "accumulate_in_turn sparse_product",
        "always",
        "MLX runs these on one core. The host also merges several index arrays into one",
    ),
    Row(
        "slow",
        "matmul",
        "integers and booleans",
        "MLX has no such product, and composing one takes a pass for each term. The host uses BLAS "
        "where doubles hold every sum exactly",
        test=lambda node: node.dtype.kind not in "fc",
    ),
    Row(
        "slow",
        "searchsorted",
        "always",
        "MLX uses one core. The host searches for floats by integer keys, and merges sorted values",
    ),
    Row(
        "slow",
        "cumulative_sum",
        "integers and booleans",
        "MLX would copy the host's memory first, and is slower at these",
        test=lambda node: (node.inputs or (node,))[0].dtype.kind not in "fc",
    ),
    _KindRow(
        "slow",
        "",
        "all else but products, factorisations and `cumulative_sum`",
        "MLX uses one core, and fuses only chains of one shape. The host runs compiled loops, or "
        "NumPy's kernels in tiles, on all cores",
        kind=lambda op: op.name not in _LIBRARY_CALLS | _WORTH_A_COPY,
    ),
)

#: On a Mac MLX calls Accelerate for these.
SLOW_ON_LINUX = (
    Row("slow", "matmul", "on Linux", "MLX's Linux build bundles the reference BLAS"),
    Row(
        "slow",
        _LAPACK,
        "on Linux",
        "MLX's Linux build bundles the reference LAPACK",
    ),
)
SLOW = (*SLOW_ANYWHERE, *SLOW_ON_LINUX)
