"""Run a fused run on MLX, as one kernel when that pays."""

from __future__ import annotations

import atexit
import os
from functools import cache, lru_cache
from typing import Any

import mlx.core as mx

from .._primitives.base import Value
from . import observe, staging
from .buffers import mlx_value
from .fuse import Run, Steps
from .streams import stream

#: On the CPU `mx.compile` waits 1-2 s for a C++ compiler: about what this many element
#: operations cost unfused. A run is compiled once it has spent as much.
_HOT = 2 * 10**9


class Program:
    """A run's operations and wiring. Scalars are inputs, so one program serves all values."""

    def __init__(self, steps: Steps, outputs: tuple[int, ...]) -> None:
        self.steps = steps
        self.outputs = outputs
        self.spent = 0
        self.peak: float | None = None  # bytes, when run unfused
        self.compiled: Any = None

    def __call__(self, *inputs: Value) -> list[Value]:
        values = list(inputs)
        for op, operands, params in self.steps:
            values.append(op.mlx(*[values[slot] for slot in operands], *params))
        return [values[len(inputs) + member] for member in self.outputs]


@lru_cache(maxsize=512)
def _program(steps: Steps, outputs: tuple[int, ...], signature: tuple[Any, ...]) -> Program:
    return Program(steps, outputs)


@cache
def _can_compile_for_cpu() -> bool:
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
        os.environ["MLX_CPU_CACHE_DIR"] = folder
        owner = os.getpid()
        atexit.register(lambda: os.getpid() == owner and shutil.rmtree(folder, ignore_errors=True))
    return True


def execute(run: Run) -> None:
    members, root = run.members, run.members[-1]
    place, size = root.route.place, root.size
    outputs = tuple(run.outputs())
    steps = run.steps()
    signature = (place, *[(x.dtype._index, x.shape) for x in run.inputs])
    program = _program(steps, outputs, signature)
    if program.compiled is None and len(steps) > 1:
        # MLX cuts a run of composed lowerings into many kernels, and compiles each.
        kernels = max(1, sum(node.op.scratch for node in members) / 8)
        hot = program.spent >= _HOT * kernels or root.route.fusion == "now"
        if place == "gpu" or (hot and _can_compile_for_cpu()):
            # Not shapeless, which adds a broadcast to every operand: MLX fuses only 11 levels.
            program.compiled = mx.compile(Program(steps, outputs))
    program.spent += size * len(steps)

    if program.peak is None:
        width = max(node.dtype.itemsize for node in (*members, *run.inputs))
        scratch = max(node.op.scratch for node in members) + len(outputs) + min(len(steps), 3) - 2
        program.peak = size * width * scratch
    staging.reserve(root, program.peak)
    values = [mlx_value(source) for source in run.inputs]
    with mx.stream(stream(place)):
        results = (program.compiled or program)(*values)
    if observe.active:
        observe.ran(members, place)
    for member, value in zip(outputs, results, strict=True):
        staging.stage(members[member], value)
