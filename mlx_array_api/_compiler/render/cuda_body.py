"""What a CUDA kernel does for each element, as lines of C++."""

from __future__ import annotations

import struct
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from ..._base import dtypes as dt
from ..._base.shapes import Shape
from .. import instructions as ins
from . import expressions
from .expressions import Fold

THREADS = 256
#: Kernels count elements in 32 bits, and round a count up to whole blocks.
MAX_SIZE = 2**31 - 2**16
#: The time to compile grows with the square of a kernel's code: 40 copies of `pow` take 17 s.
_LONG_WORK, _MOST_COPIES = 12, 3
_LONGEST = "xp::z::pow"  # even the copies that unrolling makes of it take a second


class Load(NamedTuple):
    """A register that is filled before the work starts, so that many loads are under way."""

    type: str
    #: The array that is read, or None to get the position itself.
    array: int | None
    strides: Shape
    offset: int
    #: The register that says whether to load at all.
    guard: str = ""


@dataclass(slots=True)
class Body:
    """Register k is `a{k}[j]`, array k is `in{k}`, scalar k is `c{k}`, and number k is `p{k}`."""

    shape: Shape
    #: The C++ type of each buffer that is read, by its number in the plan.
    arrays: dict[int, str] = field(default_factory=dict)
    #: The arrays whose start is known only at the launch. Array k starts at `s{k}`.
    shifted: list[int] = field(default_factory=list)
    #: The buffers that it reads at positions which it computes.
    gathered: set[int] = field(default_factory=set)
    scalars: dict[int, dt.DType] = field(default_factory=dict)
    numbers: list[int] = field(default_factory=list)
    registers: list[Load | ins.Guard] = field(default_factory=list)
    work: list[str] = field(default_factory=list)
    #: What that comes to, in additions.
    cost: int = 0
    #: The values that are written out, with their C++ types and strides.
    stores: list[tuple[str, str, Shape]] = field(default_factory=list)
    #: The values that are reduced, with their C++ types when finished.
    folds: list[tuple[str, str, Fold]] = field(default_factory=list)

    def number(self, value: int) -> str:
        """Lengths and strides are parameters, so that one text serves many shapes."""
        self.numbers.append(value)
        return f"p{len(self.numbers) - 1}"

    def array(self, buffer: int, type_: str, is_input: bool = False) -> int:
        self.arrays.setdefault(buffer, type_)
        array = list(self.arrays).index(buffer)
        if is_input and array not in self.shifted:
            self.shifted.append(array)
        return array

    def register(self, content: Load | ins.Guard) -> str:
        if content not in self.registers:
            self.registers.append(content)
        return f"a{self.registers.index(content)}[j]"


def _guarded(body: Body, guard: ins.Guard, dtype: dt.DType, text: str) -> str:
    return f"{body.register(guard)} ? ({dtype})({text}) : {dtype}()" if guard else text


def _formulas(body: Body, kernel: ins.Kernel, slow_doubles: bool) -> dict[int, str]:
    """The C++ of each `Apply`, by its place. Long code that comes often is called, not copied."""
    formulas, places = {}, defaultdict(list)
    for k, x in enumerate(kernel.instructions):
        if type(x) is ins.Apply:
            given = kernel.instructions[x.operands[-1]].dtype
            text = formulas[k] = expressions.elementwise(x.op, x.params, given, slow_doubles)
            if x.op.work >= _LONG_WORK or (given.kind == "c" and text.startswith("xp::")):
                places[text, *[kernel.instructions[i].dtype.name for i in x.operands]].append(k)
    for (text, *types), found in places.items():
        if len(found) > _MOST_COPIES or text.startswith(_LONGEST):
            name, names = f"f{found[0]}", [f"x{k}" for k in range(len(types))]
            parameters = ", ".join(map(" ".join, zip(types, names, strict=True)))
            body.work.append(f"auto {name} = []({parameters}) {{ return {text.format(*names)}; }};")
            call = ", ".join([name, *[f"{{{k}}}" for k in range(len(types))]])
            formulas |= dict.fromkeys(found, f"xp::apart({call})")
    return formulas


def _expression(body: Body, x: ins.Instruction, formula: str, made: set[int]) -> str:
    match x:
        case ins.Load(dtype, buffer, strides, offset, guard):
            if buffer is None:
                return body.register(Load("unsigned", None, strides, offset))
            array = body.array(buffer, dtype.name, buffer not in made)
            inside = body.register(guard) if guard else ""
            return body.register(Load(dtype.name, array, strides, offset, inside))
        case ins.Scalar(dtype, buffer):
            body.scalars.setdefault(buffer, dtype)
            return f"c{list(body.scalars).index(buffer)}"
        case ins.Constant(_, value):
            words = map(body.number, struct.unpack("2i", struct.pack("d", value)))
            return f"xp::from_words<double>({', '.join(words)})"
        case ins.Select(_, (outer, inner), guard):
            return f"{body.register(guard)} ? v{inner} : v{outer}" if guard else f"v{inner}"
        case ins.Gather(dtype, operands, (_, int(buffer), strides, offset, guard), lengths, steps):
            array = body.array(buffer, dtype.name, buffer not in made)
            body.gathered.add(buffer)
            body.cost += 2
            terms = [body.register(Load("unsigned", None, strides, offset))]
            terms += [f"s{array}"] * (array in body.shifted)
            for k, length, step in zip(operands, lengths, steps, strict=True):
                wrapped = f"(unsigned)v{k} + (v{k} < 0 ? {body.number(length)} : 0)"
                terms.append(f"({wrapped}) * {body.number(step)}")
            return _guarded(body, guard, dtype, f"in{array}[{' + '.join(terms)}]")
    assert isinstance(x, ins.Apply)
    body.cost += x.op.work
    text = formula.format(*[f"v{k}" for k in x.operands])
    return _guarded(body, x.guard if x.op.work > 1 else (), x.dtype, text)


def body_of(kernel: ins.Kernel, buffers: dict[int, ins.Place], slow_doubles: bool) -> Body:
    body, made = Body(kernel.shape), set(buffers)
    formulas = _formulas(body, kernel, slow_doubles)
    for k, x in enumerate(kernel.instructions):
        text = _expression(body, x, formulas.get(k, ""), made)
        body.work.append(f"const {x.dtype} v{k} = ({x.dtype})({text});")
    for value, buffer in kernel.stores:
        body.stores.append((f"v{value}", buffers[buffer].dtype.name, buffers[buffer].layout[1]))
    for value, buffer, op in kernel.reductions:
        fold = expressions.fold(op, kernel.instructions[value].dtype, slow_doubles)
        body.folds.append((f"v{value}", buffers[buffer].dtype.name, fold))
    return body
