"""The adjoints of the linear primitives, which carry a cotangent from a result to an input.

A rule takes the node, the position of the input, the cotangent and the parameters. It may leave
its answer broadcast, wider or complex. Adjoints conjugate, as MLX's do, so that the gradient of
a real function of complex numbers points uphill. The tape itself undoes sums and concatenations.
"""

from __future__ import annotations

from math import prod
from typing import Any

from .._base import dtypes as dt
from .._base.layouts import Layout, contiguous, narrow
from .._base.shapes import Shape
from .._graph import movement
from .._graph.arithmetic import binary, conj, unary, where
from .._graph.convert import bitcast, constant
from .._graph.products import matmul
from .._ir.node import Node
from .._primitives import elementwise as ew
from .._primitives import indexing as ix
from .._primitives import movement as mv
from .._primitives import reduction as rd
from .._primitives.fft import FFT, IFFT, IRFFT, RFFT
from .._primitives.matmul import MATMUL
from .._runtime.record import record
from .nodes import sum_to, zeros_like
from .rules import ADJOINTS, define_rules
from .view_adjoints import spread

_OPPOSITE_NORM = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


def input_of(node: Node, position: int) -> Node:
    assert node.inputs is not None
    return node.inputs[position]


def _zero(like: Node) -> Node:
    return constant("zeros", 0, like.dtype)


def _same(node: Node, position: int, back: Node, *params: Any) -> Node:
    return back


def _product(node: Node, position: int, back: Node) -> Node:
    assert isinstance(node.op, ew.Elementwise)
    return binary(node.op, back, conj(input_of(node, 1 - position)))


def _where(node: Node, position: int, back: Node) -> Node:
    mask = input_of(node, 0)
    return where(mask, back, 0) if position == 1 else where(mask, 0, back)


def _update(node: Node, position: int, back: Node, layout: Layout) -> Node:
    return (
        movement.view(back, layout) if position else record(mv.UPDATE, (back, _zero(back)), layout)
    )


def _cumulative_sum(node: Node, position: int, back: Node, axis: int) -> Node:
    return movement.flip(record(node.op, (movement.flip(back, axis),), axis), axis)


def _gather(node: Node, position: int, back: Node, axis: int) -> Node:
    source, *indices = node.inputs or ()
    return record(ix.ACCUMULATE, (zeros_like(source), back, *indices), axis, "add")


def _accumulate(node: Node, position: int, back: Node, axis: int, mode: str) -> Node:
    return record(ix.GATHER, (back, *(node.inputs or ())[2:]), axis) if position else back


def _scatter(node: Node, position: int, back: Node, axis: int, mode: str) -> Node:
    indices = (node.inputs or ())[2:]
    if not position:
        return record(ix.SCATTER, (back, _zero(back), *indices), axis, mode)
    picked = record(ix.GATHER, (back, *indices), axis)
    # Of several writes to one element only the last counts. Repeat them with serial numbers.
    serial = movement.reshape(movement.iota(picked.size, back.device), picked.shape)
    last = record(ix.SCATTER, (zeros_like(serial, back.shape), serial, *indices), axis, mode)
    return where(binary(ew.EQUAL, record(ix.GATHER, (last, *indices), axis), serial), picked, 0)


def _matmul(node: Node, position: int, back: Node) -> Node:
    a, b = input_of(node, 0), input_of(node, 1)
    if len(b.shape) == 1:
        b, back = movement.reshape(b, (b.size, 1)), movement.reshape(back, (*back.shape, 1))
    if len(a.shape) == 1:
        a = movement.reshape(a, (1, a.size))
        back = movement.reshape(back, (*back.shape[:-1], 1, back.shape[-1]))
    if position == 0:
        result = sum_to(matmul(back, conj(movement.transpose(b))), a.shape)
    else:
        if len(b.shape) == 2:  # one product in place of a stack that would only be added up
            rows = prod(a.shape[:-1])
            a, back = (movement.reshape(x, (rows, x.shape[-1])) for x in (a, back))
        result = sum_to(matmul(conj(movement.transpose(a)), back), b.shape)
    return movement.reshape(result, input_of(node, position).shape)


def _resized(x: Node, shape: Shape) -> Node:
    """Cut off, or padded with zeros, at the end of each axis."""
    window = contiguous(shape)
    for axis, length in enumerate(shape):
        if x.shape[axis] > length:
            x = movement.narrow(x, axis, 0, length)
        window = narrow(window, axis, 0, x.shape[axis])
    return x if x.shape == shape else record(mv.UPDATE, (zeros_like(x, shape), x), window)


def _fft(
    node: Node, position: int, back: Node, lengths: Shape, axes: tuple[int, ...], norm: str
) -> Node:
    op = {FFT: IFFT, RFFT: IFFT, IFFT: FFT, IRFFT: RFFT}[node.op]
    result = record(op, (back,), lengths, axes, _OPPOSITE_NORM[norm])
    if op is RFFT:  # every frequency but zero and Nyquist's also stands for its mirror image
        count, after = result.shape[axes[-1]], len(result.shape) - 1 - axes[-1]
        twice = binary(ew.MULTIPLY, movement.iota(count, back.device), 2)
        alone = binary(ew.EQUAL, binary(ew.REMAINDER, twice, lengths[-1]), 0)
        alone = movement.reshape(alone, (count, *[1] * after))
        result = where(alone, result, binary(ew.ADD, result, result))
    return _resized(result, input_of(node, 0).shape)


def _bitcast(node: Node, position: int, back: Node, dtype: dt.DType) -> Node:
    return bitcast(back, input_of(node, 0).dtype)


define_rules(ew.ADD, ew.CAST, ew.REAL, mv.FULL, mv.TRANSFER, adjoint=_same)
define_rules(FFT, IFFT, RFFT, IRFFT, adjoint=_fft)
ADJOINTS.update(
    {
        ew.SUBTRACT: lambda node, position, back: unary(ew.NEGATIVE, back) if position else back,
        ew.NEGATIVE: lambda node, position, back: unary(ew.NEGATIVE, back),
        ew.MULTIPLY: _product,
        ew.SCALE: _product,
        ew.DIVIDE: lambda node, position, back: binary(ew.DIVIDE, back, conj(input_of(node, 1))),
        ew.CONJ: lambda node, position, back: conj(back),
        ew.IMAG: lambda node, position, back: binary(ew.COMPLEX, _zero(back), back),
        ew.COMPLEX: lambda node, position, back: unary(ew.IMAG if position else ew.REAL, back),
        ew.WHERE: _where,
        mv.VIEW: lambda node, position, back, layout: spread(input_of(node, 0), layout, back),
        mv.UPDATE: _update,
        mv.BITCAST: _bitcast,
        rd.CUMSUM: _cumulative_sum,
        ix.GATHER: _gather,
        ix.ACCUMULATE: _accumulate,
        ix.SCATTER: _scatter,
        MATMUL: _matmul,
    }
)
