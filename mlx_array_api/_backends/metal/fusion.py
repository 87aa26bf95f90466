"""Cut a program into parts that `mx.compile` can safely turn into Metal kernels.

MLX chooses by itself where a kernel ends, and heeds neither of the limits here. So each part is
traced, and halved until all of its kernels keep them.
"""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Sequence

import mlx.core as mx

from ..._primitives.base import Kernel, Value
from ..mlx.compiled import Prepared

#: A kernel has 31 buffers, and needs three for strides, shape and rank.
_MOST_ARRAYS = 28
#: In a kernel that is compiled at run time, these call the fast-math `log`, `pow` and `fmod`.
_FAST_MATH = re.compile("Log1p|Power|Remainder")


def _is_safe(outputs: list[Value]) -> bool:
    """Only the text for Graphviz shows what a fused kernel holds."""
    mx.export_to_dot(graph := io.StringIO(), *outputs)
    edges = re.findall(r"(\S+) -> (\S+)", graph.getvalue())
    computed = {target for _, target in edges}  # the rest are constants, which take no buffer
    for kernel, label in re.findall(r'(\S+) \[label ="Compiled(\w+)"', graph.getvalue()):
        arrays = [a for a, b in edges if a == kernel or (b == kernel and a in computed)]
        if len(arrays) > _MOST_ARRAYS or _FAST_MATH.search(label):
            return False
    return True


class _Part:
    """Consecutive steps, as a function from the slots that they read to those they must keep."""

    def __init__(self, whole: Prepared, inputs: int, steps: range) -> None:
        self.lowering, program = whole.lowering, whole.program
        self.steps = {inputs + i: program.steps[i] for i in steps}
        read = {slot for step in self.steps.values() for slot in step.operands}
        self.reads = sorted(read - self.steps.keys())
        later = {slot for step in program.steps[steps.stop :] for slot in step.operands}
        later |= {inputs + i for i in program.outputs}
        self.keeps = [slot for slot in self.steps if slot in later]

    def __call__(self, *operands: Value) -> list[Value]:
        values = dict(zip(self.reads, operands, strict=True))
        for slot, (op, sources, params, _, _) in self.steps.items():
            values[slot] = self.lowering(op)(*[values[source] for source in sources], *params)
        return [values[slot] for slot in self.keeps]


class InParts:
    """What `mx.compile` would give for a prepared program."""

    def __init__(self, compile: Callable[[Kernel], Kernel], whole: Prepared) -> None:
        self.compile, self.whole = compile, whole
        self.parts: list[tuple[_Part, Kernel]] = []

    def _cut(self, inputs: Sequence[Value]) -> list[tuple[_Part, Kernel]]:
        likes, parts = dict(enumerate(inputs)), []
        waiting = [range(len(self.whole.program.steps))]
        while waiting:
            part = _Part(self.whole, len(inputs), steps := waiting.pop())
            blanks = [mx.zeros(likes[slot].shape, likes[slot].dtype) for slot in part.reads]
            results = mx.compile(part)(*blanks)
            if (safe := _is_safe(results)) or len(steps) == 1:
                parts.append((part, self.compile(part) if safe else part))
                likes.update(zip(part.keeps, results, strict=True))
            else:
                waiting += steps[len(steps) // 2 :], steps[: len(steps) // 2]
        return parts

    def __call__(self, *inputs: Value) -> list[Value]:
        self.parts = self.parts or self._cut(inputs)
        values = dict(enumerate(inputs))
        for part, function in self.parts:
            results = function(*[values[slot] for slot in part.reads])
            values.update(zip(part.keeps, results, strict=True))
        return [values[len(inputs) + member] for member in self.whole.program.outputs]
