"""What the kernels that are written by hand share: their frame, and work across a warp."""

from __future__ import annotations

from ..._base import dtypes as dt
from ..._compiler.render.prelude import complete
from .context import THREADS
from .strided import Strided

#: About as many blocks as a large GPU runs at once.
RESIDENT_BLOCKS = 1024


def kernel(head: str, parameters: str, body: str, bounds: object = THREADS) -> str:
    """A whole source. The body knows its thread as `t`, which is `lane` of `warp`."""
    return complete(
        f'{head}\nextern "C" __global__ void __launch_bounds__({bounds}) kernel({parameters}) {{\n'
        f"const unsigned t = threadIdx.x, lane = t % 32, warp = t / 32;\n{body}}}\n"
    )


def unsigned(names: str) -> str:
    """The declarations of scalar parameters."""
    return ", ".join(f"unsigned {name}" for name in names.split())


def bits_of(dtype: dt.DType) -> str:
    """A C++ type that can carry the dtype's values, so that dtypes of one size share a kernel."""
    return "complex128" if dtype.itemsize == 16 else f"uint{8 * dtype.itemsize}"


def as_int64(value: int) -> int:
    """Arguments are passed as signed, and kernels wrap them around."""
    return (value + 2**63) % 2**64 - 2**63


def parts_of(count: int, each: int) -> int:
    return -(-count // each)


def swap_with_last(x: Strided, axis: int) -> Strided:
    axes = list(range(len(x.shape)))
    axes[axis], axes[-1] = axes[-1], axes[axis]
    return x if axes[-1] == len(axes) - 1 else x.permute(tuple(axes))
