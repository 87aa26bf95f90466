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
from ..._base.shapes import Shape
from ..._compiler.targets import CpuTarget
from ..._ir.program import Program
from ..._primitives.base import Primitive, Value
from ..._primitives.elementwise import POW, Elementwise
from ..._primitives.matmul import MATMUL
from ..._primitives.movement import VIEW
from ..._primitives.reduction import Reduction
from .tiles import reduce_all


def only_moves(op: Primitive) -> bool:
    """Whether there is no arithmetic, so that NumPy's copies are as quick as any loop."""
    return not (isinstance(op, (Elementwise, Reduction)) or op is MATMUL)


def ufunc_of(op: Primitive, kind: str) -> np.ufunc | None:
    """The host's kernel for operands of this kind, if it is a plain ufunc."""
    kernel = type(op) is Elementwise and (op.host if kind == "c" else op.real_ufunc)
    return kernel if isinstance(kernel, np.ufunc) else None


def _is_row_major_like(shape: Shape, strides: Shape | None) -> bool:
    steps = [step for n, step in zip(shape, strides or (), strict=False) if n > 1 and step]
    return steps == sorted(map(abs, steps), reverse=True)


def keeps_bits(program: Program) -> bool:
    """That includes how results lie in memory, which decides the order of a later sum."""
    steps, first = program.steps, len(program.inputs)
    if all([only_moves(x.op) for x in steps]):
        return True
    shapes = [shape for _, shape, _ in program.inputs] + [x.shape for x in steps]
    given = [x[1:] for x in program.inputs] + [x.params[0][:2] for x in steps if x.op is VIEW]
    widths = {x.dtype.itemsize for x in steps if type(x.op) is Reduction}  # they share their tiles
    for op, operands, _, shape, _ in steps:
        # NumPy's `power` has ways of its own for an exponent that a broadcast makes look constant.
        if op is MATMUL or (op is POW and shapes[operands[1]]):
            return False
        if type(op) is Reduction:
            k = operands[0]
            if k < first:
                is_dense = given[k][1] == layouts.contiguous(shapes[k])[1]
            else:
                is_dense = ufunc_of(steps[k - first].op, steps[k - first].dtype.kind) is not None
            if not is_dense or prod(shape) > 1 or len(widths) > 1:
                return False
    return all([_is_row_major_like(*layout) for layout in given])


def run(program: Program, inputs: Iterable[Value], target: CpuTarget) -> list[Value]:
    """The outputs. A ufunc overwrites the result of another, if it is its only reader."""
    values = list(inputs)
    kept = [len(values) + k for k in program.outputs]
    uses = Counter([k for step in program.steps for k in step.operands] + kept)
    spare: dict[int, Any] = {}
    for op, operands, params, shape, dtype in program.steps:
        given = [values[k] for k in operands]
        if type(op) is Reduction:
            values.append(reduce_all(op, given[0], dtype, target).reshape(shape))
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
