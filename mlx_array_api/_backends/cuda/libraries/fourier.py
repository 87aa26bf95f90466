"""Fourier transforms by cuFFT.

MLX's own have no doubles, fail along a long leading axis, and abort after 256 different shapes.
Up to three axes make one stage: at most one kernel of ours, and one call of cuFFT.
"""

from __future__ import annotations

import struct
from ctypes import addressof, c_int, c_longlong, c_size_t
from functools import cache, lru_cache
from math import prod
from typing import NamedTuple

from ...._base import dtypes as dt
from ...._base import layouts
from ...._base.shapes import Shape
from ...._ir.node import Node
from ...._primitives.base import Primitive
from ...._primitives.fft import FFT, IFFT, IRFFT, RFFT
from ..context import THREADS, Allocation, Context, allocation
from ..strided import Strided
from .calls import at, libraries, workspace
from .values import typed

MAX_PLANS = 64
_MAX_RANK = 3
_MOST_INTERLEAVED = 2**13  # points; cuFFT is faster on longer signals once they are transposed
_FORWARD, _INVERSE = -1, 1
#: By the dtypes of input and result: the name of the transform, and its `cufftType`.
_KINDS = {
    (dt.complex64, dt.complex64): ("C2C", 0x29),
    (dt.float32, dt.complex64): ("R2C", 0x2A),
    (dt.complex64, dt.float32): ("C2R", 0x2C),
    (dt.complex128, dt.complex128): ("Z2Z", 0x69),
    (dt.float64, dt.complex128): ("D2Z", 0x6A),
    (dt.complex128, dt.float64): ("Z2D", 0x6C),
}
_ALIGNMENT = 16  # bytes; real input must be aligned like complex

# It cuts, pads, transposes and scales. All loads come before the stores, so that they overlap.
_PREPARE = f"""
extern "C" __global__ void kernel(const T* __restrict__ in, T* __restrict__ out, int start,
    unsigned size, unsigned low, unsigned high, unsigned last PARAMETERS) {{
  const R factor = xp::from_words<double>(low, high);
  const unsigned first = blockIdx.x * {4 * THREADS} + threadIdx.x;
  T values[4];
#pragma unroll
  for (unsigned j = 0; j < 4; ++j) {{
    const unsigned i = min(first + j * {THREADS}, size - 1);
    unsigned rest = i, k;
    int at = start;
    bool inside = true;
    WALK
    T x = T(0);
    if (inside) x = in[at];
    FINISH
    values[j] = x;
  }}
#pragma unroll
  for (unsigned j = 0; j < 4; ++j)
    if (first + j * {THREADS} < size) out[first + j * {THREADS}] = values[j];
}}"""
# For a spectrum that is not Hermitian cuFFT's real result is undefined. Only the first column, and
# the `last` of an even length, can break that, and their Hermitian parts give NumPy's result.
_SYMMETRISE = """
    if (i % length0 == 0 || i % length0 == last) {
      bool is_own = true;
      rest = i, at = start, inside = true;
      WALK
      T y = T(0);
      if (inside) y = in[at];
      const R half = factor / 2;
      x = is_own ? T(x.re, 0) : T(given.re * half + y.re * half, given.im * half - y.im * half);
    }
"""


@cache
def _preparer(dtype: dt.DType, rank: int, mirrored: int | None) -> str:
    """Axes count from the last. `mirrored` is how many a real result has besides that one."""
    parameters = walk = mirror = ""
    for n in range(rank):
        parameters += f", unsigned length{n}, unsigned kept{n}, int stride{n}"
        split = "k = rest;" if n == rank - 1 else f"k = rest % length{n}, rest /= length{n};"
        flip = f" is_own &= k == 0 || 2 * k == length{n}, k = k ? length{n} - k : 0;"
        step = f" inside &= k < kept{n}, at += k * stride{n};\n"
        walk += split + step
        mirror += split + flip * (0 < n <= (mirrored or 0)) + step
    finish = "x *= factor;"
    if dtype.kind == "c":
        finish = "const T given = x; x = T(given.re * factor, given.im * factor);"
    if mirrored is not None:
        finish += _SYMMETRISE.replace("WALK", mirror)
    text = _PREPARE.replace("PARAMETERS", parameters).replace("WALK", walk)
    return typed(text.replace("FINISH", finish), dtype)


def _plan(
    context: Context, kind: int, lengths: Shape, batch: int, interleaved: bool
) -> tuple[int, int]:
    """A plan, and the bytes of its workspace. That comes from MLX, so idle plans hold little."""
    plans: dict[object, tuple[int, int]] = context.resources.setdefault(_plan, {})
    key, call = (kind, lengths, batch, interleaved), libraries(context).call
    if key in plans:
        plans[key] = plans.pop(key)
        return plans[key]
    if len(plans) >= MAX_PLANS:
        context.wait()
        call("cufftDestroy", plans.pop(next(iter(plans)))[0])
    plan, nbytes, sizes = c_int(), c_size_t(), (c_longlong * len(lengths))(*lengths)
    layout = (addressof(sizes), batch, 1) if interleaved else (None, 1, 1)
    call("cufftCreate", addressof(plan))
    try:
        call("cufftSetAutoAllocation", plan.value, 0)
        shape = len(lengths), addressof(sizes), *layout, *layout
        call("cufftMakePlanMany64", plan.value, *shape, kind, batch, addressof(nbytes))
    except BaseException:
        call("cufftDestroy", plan.value)
        raise
    plans[key] = plan.value, nbytes.value
    return plans[key]


class _Stage(NamedTuple):
    """All that is decided about one call of cuFFT."""

    #: Whether cuFFT cannot take the input as it lies. Then these launch the kernel before it.
    prepares: bool
    source: str
    prepared: list[Allocation]
    scalars: list[int]
    blocks: int
    #: The arguments of `_plan`. Without lengths there is nothing to transform.
    problem: tuple[int, Shape, int, bool]
    function: str
    direction: tuple[int, ...]
    result: Allocation
    layout: layouts.Layout
    dtype: dt.DType


def _stage(
    op: Primitive, sizes: dict[int, int], factor: float, given: layouts.Layout, dtype: dt.DType
) -> _Stage:
    """`sizes` has the length of the signal along each axis, the real one last."""
    (shape, strides, _), real = given, [*sizes][-1:] if op in (RFFT, IRFFT) else []
    wanted = [sizes.get(axis, length) for axis, length in enumerate(shape)]
    made = wanted.copy()
    for axis in real:
        (made if op is RFFT else wanted)[axis] = sizes[axis] // 2 + 1
    outermost = sorted(range(len(shape)), key=lambda axis: -abs(strides[axis]))
    axes = [axis for axis in outermost if sizes.get(axis, 1) > 1 and axis not in real] + real
    others = [axis for axis in outermost if axis not in axes]
    batch = prod([wanted[axis] for axis in others])
    long = [axis for axis in outermost if wanted[axis] > 1]
    interleaved = not real and batch > 1 and long[: len(axes)] == axes
    interleaved &= max(sizes.values()) <= _MOST_INTERLEAVED
    order = axes + others if interleaved else others + axes

    def laid_out(lengths: list[int]) -> layouts.Layout:
        frame = layouts.contiguous(tuple([lengths[axis] for axis in order]))
        return layouts.permute(frame, [order.index(axis) for axis in range(len(shape))])

    dense = laid_out(wanted)[1]
    fits = all([wanted[k] <= shape[k] and strides[k] == dense[k] for k in long])
    walked = [axis for axis in reversed(order) if axis in long or axis in real]
    last = sizes[real[0]] // 2 if real and sizes[real[0]] % 2 == 0 else 0
    scalars = [*struct.unpack("4i", struct.pack("=IdI", prod(wanted), factor, last))]
    scalars += [number for k in walked for number in (wanted[k], shape[k], strides[k])]
    result = dt.real_of(dtype) if op is IRFFT else dt.complex_of(dtype)
    name, kind = _KINDS[dtype, result]
    return _Stage(
        not fits or factor != 1 or op is IRFFT or not axes,  # cuFFT destroys a real result's input
        _preparer(dtype, len(walked), len(axes) - 1 if op is IRFFT else None),
        [allocation((prod(wanted),), dtype)],
        scalars,
        -(-prod(wanted) // (4 * THREADS)),
        (kind, tuple([sizes[axis] for axis in axes]), batch, interleaved),
        f"cufftExec{name}",
        () if real else (_INVERSE if op is IFFT else _FORWARD,),
        allocation(tuple([made[axis] for axis in order]), result),
        laid_out(made),
        result,
    )


@lru_cache(maxsize=1024)
def _stages(
    op: Primitive, params: tuple[Shape, Shape, str], shape: Shape, strides: Shape, dtype: dt.DType
) -> list[_Stage]:
    lengths, axes, norm = params
    inverse = op in (IFFT, IRFFT)
    power = 0.5 if norm == "ortho" else int(inverse == (norm == "backward"))
    factor = float(prod(lengths)) ** -power
    pairs = list(zip(axes, lengths, strict=True))
    parts: list[tuple[Primitive, dict[int, int], float]] = []
    while pairs:
        kind = op if not parts else IFFT if inverse else FFT
        count = 1 if kind is IRFFT and lengths[-1] <= 2 else _MAX_RANK  # then all is an edge
        parts.append((kind, dict(pairs[-count:]), 1 if parts else factor))
        del pairs[-count:]
    stages, layout = [], (shape, strides, 0)
    for part in reversed(parts) if op is IRFFT else parts:
        stages.append(_stage(*part, layout, dtype))
        layout, dtype = stages[-1].layout, stages[-1].dtype
    return stages


def _run(context: Context, stage: _Stage, x: Strided) -> Strided:
    array, given = x.block, at(x)
    if stage.prepares or given % _ALIGNMENT:
        binary, scalars = context.build(stage.source), [x.layout[2], *stage.scalars]
        (array,) = context.launch(binary, [array], stage.prepared, scalars, stage.blocks)
        given = array.address
    if stage.problem[1]:
        plan, nbytes = _plan(context, *stage.problem)
        result, work = context.memory.allocate(stage.result), workspace(context, nbytes)
        libraries(context).call("cufftSetWorkArea", plan, at(work))
        libraries(context).call(stage.function, plan, given, result.address, *stage.direction)
        array = result
    return Strided(context, array, stage.layout, stage.dtype)


def transform(context: Context, node: Node, x: Strided) -> Strided:
    for stage in _stages(node.op, node.params, x.layout[0], x.layout[1], x.dtype):
        x = _run(context, stage, x)
    return x
