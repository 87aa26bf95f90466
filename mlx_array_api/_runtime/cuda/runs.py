"""Compute a run by generated kernels: one, and for a long reduction one or two more."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

from ... import _dtypes as dt
from ... import _layout
from ..._primitives.base import CUDA_TRANSPOSE_LIMIT, Value
from ..._primitives.elementwise import Elementwise
from ..._shapes import Shape, broadcast
from .. import compiled, observe, staging
from ..buffers import mlx_value
from ..fuse import Run, Steps
from ..streams import stream
from . import expressions, nvrtc, source, windows

#: For each input: its dtype's index, its shape, and its strides. These are None if it is passed by
#: value, and () if it is row-major.
Signature = tuple[tuple[int, Shape, Shape | None], ...]


class Launch(NamedTuple):
    binary: bytes
    shapes: list[Shape]
    dtypes: list[Any]
    numbers: list[int]
    blocks: int
    threads: int


class Plan(NamedTuple):
    """The first launch writes all outputs. The others each fold the last result further."""

    launches: list[Launch]
    #: If the outputs of the run's shape are not row-major: their layout, and the transposition
    #: that shows it.
    transposed: tuple[_layout.Layout, tuple[int, ...]] | None
    #: How much memory is read and written.
    nbytes: int


def _launch(kernel: source.Kernel, outputs: Sequence[tuple[Shape, dt.DType]]) -> Launch:
    shapes, dtypes = [shape for shape, _ in outputs], [dtype._mlx for _, dtype in outputs]
    binary = nvrtc.build(kernel.text)
    return Launch(binary, shapes, dtypes, kernel.numbers, kernel.blocks, kernel.threads)


def _operand(shape: Shape, dtype: int, own: Shape, strides: Shape | None) -> source.Operand:
    if strides is not None:
        strides = _layout.broadcast((own, strides or _layout.contiguous(own)[1], 0), shape)[1]
    return source.Operand(dt.ALL[dtype], strides)


def _storage_order(shape: Shape, order: tuple[int, ...]) -> tuple[int, ...]:
    """Results keep their operands' order, as in NumPy, unless MLX could not copy them."""
    long_axes = [axis for axis in order if shape[axis] > 1]
    if long_axes == sorted(long_axes) or prod(shape[order[-1] + 1 :]) > CUDA_TRANSPOSE_LIMIT:
        return tuple(range(len(shape)))
    return order


@lru_cache(maxsize=1024)
def _plan(
    steps: Steps,
    dtypes: tuple[int, ...],
    outputs: tuple[int, ...],
    signature: Signature,
    root: Shape,
) -> Plan | None:
    """None for a single operation that MLX does as well, with nothing to compile."""
    shape = broadcast("fuse", *[own for _, own, _ in signature])
    op, slots, params = steps[-1]
    maps = isinstance(op, Elementwise)
    plain = [not strides and (own == shape or prod(own) == 1) for _, own, strides in signature]
    if maps and len(steps) == 1 and all(plain):
        return None

    operands = [_operand(shape, *each) for each in signature]
    types = [x.dtype for x in operands] + [dt.ALL[dtype] for dtype in dtypes]
    lines = [
        (
            dtype,
            expressions.elementwise(op, params, types[slots[-1]]).format(*map("v{}".format, slots)),
        )
        for (op, slots, params), dtype in zip(steps, types[len(operands) :], strict=True)
        if isinstance(op, Elementwise)
    ]
    stored = [len(operands) + member for member in (outputs if maps else outputs[:-1])]
    order = windows.order_of(shape, [x.strides for x in operands if x.strides is not None])
    storage = _storage_order(shape, order)
    frame = tuple([shape[axis] for axis in storage])
    back = tuple(map(storage.index, range(len(shape))))
    layout = _layout.permute(_layout.contiguous(frame), back)
    body = source.Body(shape, operands, lines, stored, layout[1])
    results = [(frame, types[slot]) for slot in stored]
    transposed = None if back == tuple(range(len(shape))) else (layout, back)
    nbytes = sum([prod(own) * dt.ALL[dtype].itemsize for dtype, own, _ in signature])
    nbytes += sum([prod(shape) * types[slot].itemsize for slot in stored])
    if maps:
        return Plan([_launch(source.mapping(body, storage), results)], transposed, nbytes)

    fold = expressions.fold(op, types[slots[0]])
    assert fold is not None
    axes = params[0] if isinstance(params[0], tuple) else params[:1]
    kernel = source.reduction(body, order, axes, slots[0], fold, types[-1])
    launches = []
    while kernel.parts > 1:
        shape, strides, _ = _layout.contiguous((prod(root), kernel.parts))
        launches.append(_launch(kernel, [*results, (shape, fold.dtype)]))
        body, results = source.Body(shape, [source.Operand(fold.dtype, strides)], [], [], ()), []
        kernel = source.reduction(body, (0, 1), (1,), 0, fold._replace(lift="{0}"), types[-1])
    return Plan([*launches, _launch(kernel, [*results, (root, types[-1])])], transposed, nbytes)


def execute(run: Run) -> None:
    arrays: list[Value] = []
    scalars: list[float] = []
    signature = []
    strides: Shape | None
    for node in run.inputs:
        if node.size == 1 and node.host is not None:
            strides, value = None, node.host.item()
            if node.dtype.kind == "f":
                scalars.append(value)
            elif node.dtype.kind == "c":
                scalars += value.real, value.imag
            else:
                scalars.append(nvrtc.as_int32(value))
                if node.dtype.itemsize == 8:
                    scalars.append(nvrtc.as_int32(value >> 32))
        elif (window := getattr(node, "window", None)) is not None:
            array, (_, strides, offset) = window
            arrays.append(array)
            scalars.append(offset)
        else:
            strides = ()
            arrays.append(mlx_value(node))
            scalars.append(0)
        signature.append((node.dtype._index, node.shape, strides))
    members, outputs = run.members, tuple(run.outputs())
    dtypes = tuple([member.dtype._index for member in members])
    plan = _plan(run.steps(), dtypes, outputs, tuple(signature), members[-1].shape)
    if plan is None:
        compiled.execute(run)
        return

    staging.reserve(members[-1], plan.nbytes)
    gpu = stream("gpu")
    results: list[Value] = []
    for binary, shapes, types, numbers, blocks, threads in plan.launches:
        if results:
            arrays, scalars = [results.pop()], [0]
        results += nvrtc.launch(
            binary, arrays, shapes, types, scalars + numbers, blocks, threads, gpu
        )
    if observe.active:
        observe.ran(members, "gpu")
    for index, value in zip(outputs, results, strict=True):
        member = members[index]
        if plan.transposed and isinstance(member.op, Elementwise):
            member.window = value, plan.transposed[0]
            value = value.transpose(plan.transposed[1], stream=gpu)
        staging.stage(member, value)
