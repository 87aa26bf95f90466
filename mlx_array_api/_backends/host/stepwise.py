"""A program by NumPy's kernels, one step at a time, to the bits that its plan would give.

A plan takes about half a millisecond to make, which a loop over slices that grow never earns back.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from math import prod
from typing import Any

import numpy as np

from ..._base import layouts
from ..._base.dtypes import DType
from ..._base.shapes import Shape
from ..._compiler.decompose import decompose
from ..._compiler.targets import CpuTarget
from ..._ir.program import Program
from ..._primitives.base import Primitive, Value
from ..._primitives.elementwise import POW, Elementwise
from ..._primitives.matmul import MATMUL
from ..._primitives.movement import VIEW
from ..._primitives.reduction import Reduction
from .tiles import scratch_tiles
from .tiling import Tiling, lengths_of, reduced_room, tile_shape, width_of
from .windows import Memory, Window


def only_moves(op: Primitive) -> bool:
    """Whether there is no arithmetic, so that NumPy's copies are as quick as any loop."""
    return not (isinstance(op, (Elementwise, Reduction)) or op is MATMUL)


def ufunc_of(op: Primitive, kind: str) -> np.ufunc | None:
    """The host's kernel for operands of this kind, if it is a plain ufunc."""
    kernel = type(op) is Elementwise and op.host_for(kind)
    return kernel if isinstance(kernel, np.ufunc) else None


def _is_row_major_like(shape: Shape, strides: Shape | None) -> bool:
    steps = [step for n, step in zip(shape, strides or (), strict=False) if n > 1 and step]
    return steps == sorted(map(abs, steps), reverse=True)


def _cut(shape: Shape, axes: Shape, dtype: DType, target: CpuTarget) -> tuple[Shape, Shape, Shape]:
    """The arguments of a reduction's `Tiling`, which leaves out axes of length 1."""
    long = [axis for axis, length in enumerate(shape) if length > 1]
    shape = tuple([shape[axis] for axis in long])
    axes = tuple([k for k, axis in enumerate(long) if axis in axes])
    return (
        shape,
        axes,
        tile_shape(shape, axes, reduced_room(prod(shape), width_of([dtype]), target)),
    )


def _has_dense_tiles(shape: Shape, axes: Shape, extents: Shape) -> bool:
    """Whether a tile of a stored array lies as one in scratch memory would."""
    first = next((axis for axis, length in enumerate(extents) if length > 1), len(shape))
    return bool(axes) and extents[first + 1 :] == shape[first + 1 :]


def reduce(op: Reduction, x: Value, axes: Shape, dtype: DType, target: CpuTarget) -> Value:
    """What a kernel gives for a row-major array."""
    shape, axes, extents = _cut(x.shape, axes, dtype, target)
    tiling, strides = Tiling(shape, axes, extents), layouts.contiguous(shape)[1]
    partials = np.empty(tiling.partials, dtype._numpy)
    memory = Memory([x, partials, *scratch_tiles(1, target.tile_bytes)])
    for k, tile in enumerate(tiling.tiles):
        offset = layouts.dot([span.start for span in tile], strides)
        operand = Window(0, x.dtype, lengths_of(tile), offset, strides)
        tiling.reduce(op, k, tiling.reducing(op, k, operand, 1, 2), memory, partials)
    return tiling.joined(op, partials)


def keeps_bits(program: Program, target: CpuTarget) -> bool:
    """That includes how results lie in memory, which decides the order of a later sum."""
    steps, first = program.steps, len(program.inputs)
    if all([only_moves(x.op) for x in steps]):
        return True
    shapes = [shape for _, shape, _ in program.inputs] + [x.shape for x in steps]
    given = [x[1:] for x in program.inputs] + [x.params[0][:2] for x in steps if x.op is VIEW]
    widths = {x.dtype.itemsize for x in steps if type(x.op) is Reduction}  # they share their tiles
    for op, operands, params, _, dtype in steps:
        # NumPy's `power` has ways of its own for an exponent that a broadcast makes look constant.
        if op is MATMUL or (op is POW and shapes[operands[1]]):
            return False
        if type(op) is Reduction:
            k = operands[0]
            if k < first:
                is_dense = given[k][1] == layouts.contiguous(shapes[k])[1]
            else:
                is_dense = ufunc_of(steps[k - first].op, steps[k - first].dtype.kind) is not None
            if not (is_dense and _has_dense_tiles(*_cut(shapes[k], params[0], dtype, target))):
                return False
    if len(widths) > 1 or not all([_is_row_major_like(*layout) for layout in given]):
        return False
    has_axes = any([type(x.op) is Reduction and prod(x.shape) > 1 for x in steps])
    return not has_axes or decompose(program, target).steps == steps


def run(program: Program, inputs: Iterable[Value], target: CpuTarget) -> list[Value]:
    """The outputs. A ufunc overwrites the result of another, if it is its only reader."""
    values = list(inputs)
    kept = [len(values) + k for k in program.outputs]
    uses = Counter([k for step in program.steps for k in step.operands] + kept)
    spare: dict[int, Any] = {}
    for op, operands, params, shape, dtype in program.steps:
        given = [values[k] for k in operands]
        if type(op) is Reduction:
            values.append(reduce(op, given[0], params[0], dtype, target).reshape(shape))
        elif shape and operands and (ufunc := ufunc_of(op, given[0].dtype.kind)):
            out = next((values[k] for k in operands if spare.get(k) == (shape, dtype)), None)
            if uses[len(values)] == 1 and len(values) not in kept:
                spare[len(values)] = shape, dtype
            values.append(ufunc(*given, out=out))
        else:
            values.append(op.host(*given, *params))
        for k in operands:
            uses[k] -= 1
            values[k] = values[k] if uses[k] else None
    return [values[k] for k in kept]
