"""Programs of elementwise steps, as functions that `mx.compile` can fuse."""

from __future__ import annotations

import atexit
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from math import prod
from typing import Any

import mlx.core as mx

from ..._base import dtypes as dt
from ..._ir.program import Program
from ..._primitives import elementwise as ew
from ..._primitives.base import Kernel, Primitive, Value

# The rest of complex arithmetic is composed from parts, or differs once compiled.
_COMPILES_COMPLEX = frozenset(
    {ew.ADD, ew.SUBTRACT, ew.MULTIPLY, ew.NEGATIVE, ew.SQUARE, ew.CONJ, ew.REAL, ew.IMAG}
    | {ew.WHERE, ew.CAST, ew.ABS, ew.EQUAL, ew.NOT_EQUAL}
)
# A C++ compiler assumes that signed arithmetic never overflows, and MLX's own kernels wrap.
_COMPILES_SIGNED = frozenset(
    {ew.WHERE, ew.CAST, ew.MAXIMUM, ew.MINIMUM, ew.CLIP}
    | {ew.BITWISE_AND, ew.BITWISE_OR, ew.BITWISE_XOR, ew.BITWISE_INVERT}
)


@cache
def compiles(op: Primitive, operand: int, result: int) -> bool:
    """Whether a compiled kernel gives the same answer as MLX's own, for dtypes of these indices."""
    given, made = dt.ALL[operand], dt.ALL[result]
    if not isinstance(op, ew.Elementwise) or given is dt.complex128 or made is dt.complex128:
        return False
    if made.kind == "i" and op not in _COMPILES_SIGNED:
        return False
    return op in _COMPILES_COMPLEX or given.kind != "c"


class Prepared:
    """A program with its lowerings. Its inputs are described by dtype index and shape."""

    def __init__(self, program: Program, lowerings: Mapping[Primitive, Kernel]) -> None:
        self.program, self.lowerings = program, lowerings
        steps = program.steps
        self.size = prod(steps[-1].shape)
        self.scratch = [step.op.scratch for step in steps]
        dtypes = [step.dtype for step in steps] + [dt.ALL[dtype] for dtype, _ in program.inputs]
        arrays = max(self.scratch) + len(program.outputs) + min(len(steps), 3) - 2
        #: The most bytes that it needs when it is not fused.
        self.peak = self.size * max([dtype.itemsize for dtype in dtypes]) * arrays
        #: How many element operations it has done.
        self.spent = 0
        self.compiled: Any = None

    def lowering(self, op: Primitive) -> Kernel:
        return self.lowerings.get(op, op.mlx)

    def __call__(self, *inputs: Value) -> list[Value]:
        return self.program.interpret(self.lowering, inputs)


@cache
def can_compile_for_cpu() -> bool:
    import shutil  # these are slow to import, and seldom needed
    import tempfile

    if shutil.which("g++") is None:
        return False
    if "MLX_CPU_CACHE_DIR" not in os.environ:
        # MLX's default is a folder shared by all users, from which it would load their code.
        try:
            folder = tempfile.mkdtemp(prefix="mlx_array_api-")
        except OSError:
            return False
        owner, remove = os.getpid(), partial(shutil.rmtree, folder, ignore_errors=True)
        atexit.register(lambda: remove() if os.getpid() == owner else None)
        os.environ["MLX_CPU_CACHE_DIR"] = folder
        with suppress(RuntimeError), mx.stream(mx.cpu):
            mx.eval(mx.compile(lambda x: x * x + x)(mx.ones(2)))
        if os.listdir(folder):  # MLX has read the variable, which it does only once
            del os.environ["MLX_CPU_CACHE_DIR"]
    return True
