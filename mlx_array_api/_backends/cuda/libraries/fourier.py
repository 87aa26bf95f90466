"""Fourier transforms by cuFFT.

MLX's own have no doubles, fail along a long leading axis, and abort after 256 different shapes.
"""

from __future__ import annotations

import struct
from ctypes import addressof, c_int, c_longlong, c_size_t
from math import prod

from .... import _dtypes as dt
from ...._ir.node import Node
from ...._primitives.fft import IFFT, IRFFT, RFFT
from ...._shapes import Shape, with_length
from ..card import THREADS, Card, allocation
from ..strided import Strided
from .calls import libraries, located, workspace
from .values import cut, padded, typed

MAX_PLANS = 64
_MAX_RANK = 3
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

# In rows of `length` parts, it also clears the first imaginary part, and the one at `last`.
_SCALE = f"""
extern "C" __global__ void kernel(const R* in, R* out, unsigned size, unsigned low, unsigned high,
    unsigned length, unsigned last) {{
  const R factor = xp::from_words<double>(low, high);
  for (int j = 0; j < 4; ++j) {{
    const uint64 i = (blockIdx.x * 4ull + j) * {THREADS} + threadIdx.x;
    if (i >= size) return;
    const unsigned place = length ? (unsigned)i % length : 0;
    out[i] = place == 1 || place == last ? 0 : in[i] * factor;
  }}
}}"""


def _scaled(x: Strided, factor: float, real_length: int = 0) -> Strided:
    """A new value. With `real_length`, each row becomes the spectrum of a real signal."""
    card, x = x.card, x.dense()
    parts = x.size * (2 if x.dtype.kind == "c" else 1)
    last = real_length + 1 if real_length % 2 == 0 else 1
    sizes = struct.pack("=IdII", parts, factor, 2 * x.shape[-1] if real_length else 0, last)
    (array,) = card.launch(
        card.build(typed(_SCALE, dt.real_of(x.dtype))),
        [x.array],
        [allocation(x.shape, x.dtype)],
        struct.unpack("5i", sizes),
        -(-parts // (4 * THREADS)),
    )
    return Strided.over(card, array, x.shape, x.dtype)


def _plan(card: Card, kind: int, lengths: Shape, batch: int, interleaved: bool) -> tuple[int, int]:
    """A plan, and the bytes of its workspace. That comes from MLX, so idle plans hold little."""
    plans: dict[object, tuple[int, int]] = card.resources.setdefault(_plan, {})
    key, call = (kind, lengths, batch, interleaved), libraries(card).call
    if key in plans:
        plans[key] = plans.pop(key)
        return plans[key]
    if len(plans) >= MAX_PLANS:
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


def _execute(
    x: Strided,
    lengths: Shape,
    shape: Shape,
    dtype: dt.DType,
    *direction: int,
    interleaved: bool = False,
) -> Strided:
    """Transform the last axes of a dense value, or if `interleaved` its first."""
    card, (name, kind) = x.card, _KINDS[x.dtype, dtype]
    batch = prod(shape[len(lengths) :] if interleaved else shape[: -len(lengths)])
    plan, nbytes = _plan(card, kind, lengths, batch, interleaved)
    with located(card, x, (shape, dtype), workspace(nbytes)) as (given, result, work):
        # Real input must be aligned like complex, and a slice of one of MLX's arrays may not be.
        if not x.buffer.private and given.address % 8:
            return _execute(x.copy(), lengths, shape, dtype, *direction, interleaved=interleaved)
        call = libraries(card).call
        call("cufftSetWorkArea", plan, work.address)
        call(f"cufftExec{name}", plan, given.address, result.address, *direction)
    return result.value


def _with_last(x: Strided, axes: Shape) -> tuple[Strided, Shape]:
    """A view with these axes last, and the permutation that undoes that."""
    others = [axis for axis in range(len(x.shape)) if axis not in axes]
    order = (*sorted(others, key=lambda axis: -abs(x.layout[1][axis])), *axes)
    return x.permute(order), tuple([order.index(axis) for axis in range(len(order))])


def _complex(x: Strided, axes: Shape, direction: int) -> Strided:
    axes = tuple([axis for axis in axes if x.shape[axis] > 1])
    while axes:
        axes = tuple(sorted(axes, key=lambda axis: -abs(x.layout[1][axis])))
        axes, now = axes[:-_MAX_RANK], axes[-_MAX_RANK:]
        lengths = tuple([x.shape[axis] for axis in now])
        view, back = _with_last(x, now)
        if not view.is_dense and x.is_dense and now == tuple(range(len(now))):
            x = _execute(x, lengths, x.shape, x.dtype, direction, interleaved=True)
        else:
            x = _execute(view.dense(), lengths, view.shape, x.dtype, direction).permute(back)
    return x


def _from_real(x: Strided, axes: Shape) -> Strided:
    now = axes[-_MAX_RANK:]
    view, back = _with_last(x, now)
    shape = with_length(view.shape, len(back) - 1, view.shape[-1] // 2 + 1)
    half = _execute(view.dense(), view.shape[-len(now) :], shape, dt.complex_of(x.dtype))
    return _complex(half.permute(back), axes[:-_MAX_RANK], _FORWARD)


def _to_real(x: Strided, axes: Shape, length: int, factor: float) -> Strided:
    # For input that is not Hermitian cuFFT's result is undefined, so this axis goes alone.
    view, back = _with_last(_complex(x, axes[:-1], _INVERSE), axes[-1:])
    spare = _scaled(view, factor, length)  # which cuFFT destroys
    shape = (*view.shape[:-1], length)
    return _execute(spare, (length,), shape, dt.real_of(x.dtype)).permute(back)


def transform(card: Card, node: Node, x: Strided) -> Strided:
    lengths, axes, norm = node.params
    inverse = node.op in (IFFT, IRFFT)
    power = 0.5 if norm == "ortho" else int(inverse == (norm == "backward"))
    factor = float(prod(lengths)) ** -power
    wanted = x.shape
    for axis, length in zip(axes, lengths, strict=True):
        length = length // 2 + 1 if node.op is IRFFT and axis == axes[-1] else length
        x, wanted = cut(x, axis, min(length, x.shape[axis])), with_length(wanted, axis, length)
    x = x if x.shape == wanted else padded(x, wanted)
    if node.op is IRFFT:
        return _to_real(x, axes, lengths[-1], factor)
    direction = _INVERSE if inverse else _FORWARD
    x = _from_real(x, axes) if node.op is RFFT else _complex(x, axes, direction)
    if factor == 1:
        return x
    view, back = _with_last(x, ())
    return _scaled(view, factor).permute(back)
