"""The product of a sparse matrix, in compressed rows, with a dense one."""

from __future__ import annotations

from functools import cache

from ..._base import dtypes as dt
from ..._ir.node import Node
from .context import THREADS, Context, allocation
from .handwritten import kernel, parts_of, unsigned
from .strided import Strided

# LANES neighbouring threads share a row of the sparse matrix and a column of the dense one.
_PLACE = f"""
const uint64 id = ((uint64)blockIdx.x * {THREADS} + t) / LANES;
const bool is_inside = id < (uint64)rows * width;
const unsigned row = is_inside ? (unsigned)id / width : 0, column = (unsigned)id % width;
const unsigned begin = indptr[row] + t % LANES, end = is_inside ? indptr[row + 1] : 0;
"""

_GATHER = f"""{_PLACE}
T sum = T(0);
#pragma unroll 4
for (unsigned k = begin; k < end; k += LANES)
  sum = sum + data[k] * x[(unsigned)indices[k] * width + column];
#if LANES > 1
for (unsigned step = 1; step < LANES; step *= 2) sum = sum + xp::warp::earlier(sum, step);
#endif
if (is_inside && t % LANES == LANES - 1) out[id] = sum;
"""

_SCATTER = f"""{_PLACE}
for (unsigned k = begin; k < end; k += LANES) {{
  const T term = data[k] * x[id];
  Real* const target = (Real*)(out + (unsigned)indices[k] * width + column);
  for (unsigned part = 0; part < sizeof(T) / sizeof(Real); ++part)
    atomicAdd(target + part, ((const Real*)&term)[part]);
}}
"""

_CLEAR = f"if (blockIdx.x * {THREADS} + t < size) out[blockIdx.x * {THREADS} + t] = T(0);\n"


@cache
def _source(body: str, dtype: dt.DType, index: dt.DType, lanes: int) -> str:
    head = f"""typedef {dtype.name} T; typedef {dt.real_of(dtype).name} Real;
typedef {index.name} Index;
#define LANES {lanes}"""
    if body is _CLEAR:
        return kernel(head, "T* out, unsigned size", body)
    given = "T data", "Index indices", "Index indptr", "T x"
    arrays = ", ".join(["const " + each.replace(" ", "* __restrict__ ") for each in given])
    return kernel(head, f"{arrays}, T* out, {unsigned('rows width')}", body)


def product(context: Context, node: Node, *inputs: Strided) -> Strided:
    data, indices, indptr, _ = inputs
    length, transposed = node.params
    rows, width = indptr.size - 1, node.size // length
    # About four stored values a thread. Many columns give coalesced loads without that.
    lanes = 1 << min((data.size // (4 * rows * min(width, 32))).bit_length(), 5)
    arrays, result = [x.dense().block for x in inputs], [allocation(node.shape, node.dtype)]
    grid = [rows, width], parts_of(rows * width * lanes, THREADS)

    def built(body: str) -> bytes:
        return context.build(_source(body, node.dtype, indices.dtype, lanes))

    if transposed:
        (out,) = context.launch(
            built(_CLEAR), [], result, [node.size], parts_of(node.size, THREADS)
        )
        context.launch(built(_SCATTER), [*arrays, out], [], *grid)
    else:
        (out,) = context.launch(built(_GATHER), arrays, result, *grid)
    return Strided.over(context, out, node.shape, node.dtype)
