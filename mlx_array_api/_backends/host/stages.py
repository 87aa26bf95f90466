"""Divide a kernel into stages, each of which goes over a whole tile before the next starts.

What C++ computes to the same bits as NumPy becomes one loop. Anything else, such as `exp`, is a
stage of its own that is always NumPy's vector loop, on a tile that is in the cache.
"""

from __future__ import annotations

from typing import NamedTuple

from ..._base import dtypes as dt
from ..._compiler.instructions import Apply, Gather, Instruction, Kernel, Load, Scalar, Select
from ..._compiler.render import cpu
from ..._primitives.elementwise import CAST

_MOST_LONE = 6  # steps whose results may wait for one loop, each in a scratch tile


class Stage(NamedTuple):
    body: cpu.Body
    #: The kernel's values that are the body's inputs, and then its outputs.
    values: list[int]
    is_loop: bool


class Staged(NamedTuple):
    instructions: list[Instruction]
    stages: list[Stage]
    #: For each value that outlasts its stage: the buffer that it is stored in, or else the number
    #: of a scratch tile.
    stored: dict[int, int]
    scratch: dict[int, int]
    #: The operand of each of the kernel's reductions.
    reduced: list[int]


def sources(instructions: list[Instruction], value: int) -> list[int]:
    """A value, and all that it selects from."""
    x = instructions[value]
    inner = x.operands if isinstance(x, Select) else ()
    return [value, *[each for k in inner for each in sources(instructions, k)]]


def _is_computed(x: Instruction) -> bool:
    return isinstance(x, Apply | Gather)


def _is_rendered(instructions: list[Instruction], x: Apply | Gather) -> bool:
    if isinstance(x, Gather):
        return not dt.is_half(x.dtype)
    return cpu.can_render(x.op, instructions[x.operands[-1]].dtype, x.dtype)


def _is_alone(instructions: list[Instruction], x: Apply | Gather) -> bool:
    return not _is_rendered(instructions, x) or (isinstance(x, Apply) and x.op in cpu.UNVECTORISED)


def _phases(instructions: list[Instruction]) -> dict[int, int]:
    """When each value is computed. Loops have the even phases, and lone steps the odd ones."""
    needs: dict[int, list[tuple[int, bool]]] = {}  # operands, and whether they come through memory
    phases: dict[int, int] = {}
    latest: dict[int, int] = {}
    first, lone = 1, 0
    for value, x in enumerate(instructions):
        if isinstance(x, Apply | Gather):
            lone += (is_alone := _is_alone(instructions, x))
            if lone > _MOST_LONE:  # all before is finished first, as a series is term by term
                first, lone = max(phases.values()) + 1 | 1, 1
                latest = dict.fromkeys(phases, first - 1) | latest
            found = [(each, each != k) for k in x.operands for each in sources(instructions, k)]
            needs[value] = [(k, selected) for k, selected in found if k in phases]
            phase = max([first, *[phases[k] + selected for k, selected in needs[value]]])
            phases[value] = phase + (phase % 2 != is_alone)
    for value in reversed(phases):  # arithmetic waits for its readers, and so needs no scratch
        if value in latest and not phases[value] % 2:
            phases[value] = latest[value] - latest[value] % 2
        for k, selected in needs[value]:
            latest[k] = min(latest.get(k, phases[value]), phases[value] - selected)
    return phases


def _body(instructions: list[Instruction], values: list[int], kept: set[int]) -> Stage:
    """`kept` has the values that something outside their stage reads."""
    operands = [k for value in values for k in getattr(instructions[value], "operands", ())]
    outside = [k for k in dict.fromkeys(operands) if k not in values]
    gathers = [value for value in values if isinstance(instructions[value], Gather)]
    number = {k: place for place, k in enumerate(outside)}
    number |= {k: place for place, k in enumerate(values, len(outside) + len(gathers))}
    inputs: list[Load | Gather] = []
    for x in map(instructions.__getitem__, outside):
        inputs.append(Load(x.dtype, None if type(x) is Load and x.buffer is None else 0, (), 0, ()))
    steps: list[Apply | Gather] = []
    for x in map(instructions.__getitem__, values):
        assert isinstance(x, Apply | Gather)
        given = tuple([number[k] for k in x.operands])
        if isinstance(x, Gather):
            inputs.append(Gather(x.dtype, given, Load(x.dtype, 0, (), 0, ()), (), ()))
            steps.append(Gather(x.dtype, (len(inputs) - 1, *given), *inputs[-1][2:]))
        else:
            steps.append(x._replace(operands=given, guard=()))
    outputs = [value for value in values if value in kept]
    body = cpu.Body(tuple(inputs), tuple(steps), tuple([number[k] for k in outputs]))
    first = instructions[values[0]]
    assert isinstance(first, Apply | Gather)
    return Stage(
        body, [*outside, *[~k for k in gathers], *outputs], _is_rendered(instructions, first)
    )


def stage(kernel: Kernel) -> Staged:
    """In a stage's values, the array that a gather reads is the complement of that gather."""
    instructions = kernel.instructions[:]

    def copied(value: int) -> int:
        dtype = instructions[value].dtype
        instructions.append(Apply(dtype, (value,), CAST, (dtype,), ()))
        return len(instructions) - 1

    stored: dict[int, int] = {}
    for value, buffer in kernel.stores:
        is_free = _is_computed(instructions[value]) and value not in stored
        stored[value if is_free else copied(value)] = buffer
    reduced = []
    for value, _, _ in kernel.reductions:
        x = instructions[value]
        reduced.append(copied(value) if isinstance(x, Select | Scalar) else value)

    phases, groups = _phases(instructions), {}  # type: ignore[var-annotated]
    for value, phase in phases.items():
        groups.setdefault((phase, value * (phase % 2)), []).append(value)
    order = [groups[key] for key in sorted(groups)]
    last_use = dict.fromkeys(reduced, len(order))
    for place, values in reversed(list(enumerate(order))):
        for value in values:
            for operand in getattr(instructions[value], "operands", ()):
                for k in sources(instructions, operand):
                    if k not in values:
                        last_use.setdefault(k, place)
    scratch: dict[int, int] = {}
    for place, values in enumerate(order):
        for value in [k for k in values if k in last_use and k not in stored]:
            taken = {slot for k, slot in scratch.items() if last_use[k] >= place}
            scratch[value] = min({*range(len(taken) + 1)} - taken)
    stages = [_body(instructions, values, {*stored, *scratch}) for values in order]
    return Staged(instructions, stages, stored, scratch, reduced)
