"""Write the text of a kernel that maps over a run, or reduces it.

Lengths and strides are parameters, so one text serves all shapes with the same pattern of
broadcasting.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple

from ... import _dtypes as dt
from ..._shapes import Shape
from .expressions import Fold
from .nvrtc import as_int32
from .prelude import PRELUDE

THREADS = 256
#: The most terms of a sum that one thread takes. It adds them in fours, so few digits are lost.
_TERMS = 64
_LANE_TERMS = 8  # the fewest that make another thread worth its turn in the block's tree
_WARP = 32


class Operand(NamedTuple):
    dtype: dt.DType
    #: A step for each axis of the run, or None for a scalar that is passed by value.
    strides: Shape | None


class Body(NamedTuple):
    """What a kernel does for each element. Slots number the operands, then the steps."""

    shape: Shape
    operands: list[Operand]
    #: The dtype of each step and its C++, in which `v3` is the value of slot 3.
    steps: list[tuple[dt.DType, str]]
    #: The slots that are written out, and the strides that all of them get.
    stored: list[int]
    strides: Shape


def _offsets(kernel: Kernel, index: str, axes: Sequence[int]) -> tuple[list[str], dict[Shape, str]]:
    """Lines that split a position along `axes`, and the offset that it has under all strides."""
    shape = kernel.body.shape
    patterns = [x.strides for x in kernel.body.operands if x.strides is not None]
    patterns = list(dict.fromkeys(patterns + [kernel.body.strides] * bool(kernel.body.stored)))
    merged: list[tuple[int, int]] = []  # the length and last axis of evenly spaced stretches
    for axis in axes:
        length = shape[axis]
        if length > 1:
            if merged and all([s[merged[-1][1]] == s[axis] * length for s in patterns]):
                length *= merged.pop()[0]
            merged.append((length, axis))
    lines = [f"unsigned {index}0 = {index};"]
    for k in range(len(merged) - 1, 0, -1):
        # Division by a multiplication, which is exact below 2**31.
        length = merged[k][0]
        shift = (length - 1).bit_length()
        magic = kernel.number(2**32 * (2**shift - length) // length + 1)
        lines += [
            f"unsigned {index}{k} = {index}0;",
            f"{index}0 = (__umulhi({index}0, {magic}) + {index}0) >> {kernel.number(shift)};",
            f"{index}{k} -= {index}0 * {kernel.number(length)};",
        ]
    dense = [prod([length for length, _ in merged[k + 1 :]]) for k in range(len(merged))]
    offsets = {}
    for strides in patterns:
        steps = [strides[axis] for _, axis in merged]
        terms = [
            f"{index}{k}" if step == 1 else f"{index}{k} * {kernel.number(step)}"
            for k, step in enumerate(steps)
            if step
        ]
        offsets[strides] = index if merged and steps == dense else " + ".join(terms) or "0"
    return lines, offsets


@dataclass
class Kernel:
    """A text and its launch. Its scalars are one entry or two for each operand, then `numbers`.

    An array's entry is its offset. A scalar's is its value: two halves, if it has 8 bytes.
    """

    body: Body
    text: str = ""
    blocks: int = 0
    threads: int = THREADS
    numbers: list[int] = field(default_factory=list)
    #: Of a reduction: into how many partial results each result is still split.
    parts: int = 1

    def number(self, value: int) -> str:
        self.numbers.append(as_int32(value))
        return f"p{len(self.numbers) - 1}"

    def dtype(self, slot: int) -> dt.DType:
        operands = self.body.operands
        return (
            operands[slot].dtype
            if slot < len(operands)
            else self.body.steps[slot - len(operands)][0]
        )

    def arrays(self) -> list[tuple[int, Shape]]:
        return [(k, x.strides) for k, x in enumerate(self.body.operands) if x.strides is not None]

    def unrolled(self) -> int:
        """Loads that are in flight together fill the memory bus, but each needs a register."""
        return 4 if len(self.arrays()) <= 8 else 2

    def loads(self, offsets: dict[Shape, str]) -> list[str]:
        lines = [f"a{k}[j] = in{k}[s{k} + {offsets[strides]}];" for k, strides in self.arrays()]
        return lines + [f"to[j] = {offsets[self.body.strides]};"] if self.body.stored else lines

    def registers(self) -> list[str]:
        lines = [f"{self.dtype(k)} a{k}[{self.unrolled()}];" for k, _ in self.arrays()]
        return [*lines, f"unsigned to[{self.unrolled()}];"]

    def work(self) -> list[str]:
        lines = [f"const {self.dtype(k)} v{k} = a{k}[j];" for k, _ in self.arrays()]
        for slot, (dtype, value) in enumerate(self.body.steps, len(self.body.operands)):
            lines.append(f"const {dtype} v{slot} = ({dtype})({value});")
        return lines + [f"out{slot}[to[j]] = v{slot};" for slot in self.body.stored]

    def loop(self, *lines: str) -> list[str]:
        return ["#pragma unroll", f"for (int j = 0; j < {self.unrolled()}; ++j) {{", *lines, "}"]

    def finish(self, lines: list[str], result: dt.DType | None = None) -> Kernel:
        parameters = [f"const {self.dtype(k)}* __restrict__ in{k}" for k, _ in self.arrays()]
        parameters += [f"{self.dtype(k)}* __restrict__ out{k}" for k in self.body.stored]
        parameters += [f"{result}* __restrict__ result"] if result else []
        values = []
        for k, (dtype, strides) in enumerate(self.body.operands):
            word = "float" if strides is None and dtype.kind in "fc" else "unsigned"
            parameters.append(f"{word} s{k}")
            if strides is None and dtype.itemsize == 8:
                parameters.append(f"{word} high{k}")
                whole = "s{0}, high{0}" if word == "float" else "(uint64)high{0} << 32 | s{0}"
                values.append(f"const {dtype} v{k}({whole.format(k)});")
            elif strides is None:
                values.append(f"const {dtype} v{k} = s{k};")
        parameters += [f"unsigned p{k}" for k in range(len(self.numbers))]
        head = f'extern "C" __global__ void kernel({", ".join(parameters)}) {{'
        self.text = "\n".join([PRELUDE, head, *values, *lines, "}"])
        return self


def mapping(body: Body, order: Sequence[int]) -> Kernel:
    """A kernel that visits the elements with the axes in this order."""
    kernel = Kernel(body)
    size, tile = prod(body.shape), THREADS * kernel.unrolled()
    kernel.blocks = -(-size // tile)
    split, offsets = _offsets(kernel, "i", order)
    return kernel.finish(
        [
            f"const unsigned n = {kernel.number(size)}, first = blockIdx.x * {tile} + threadIdx.x;",
            *kernel.registers(),
            *kernel.loop(
                f"const unsigned i = min(first + j * {THREADS}, n - 1);",
                *split,
                *kernel.loads(offsets),
            ),
            *kernel.loop(f"if (first + j * {THREADS} >= n) break;", *kernel.work()),
        ]
    )


def _block(count: int, length: int, along_rows: bool) -> tuple[int, int]:
    """How many results a block works on, and how many threads it gives to each."""
    useful = 1 << (max(length // _LANE_TERMS, 1).bit_length() - 1)
    if along_rows:
        lanes = min(useful, _WARP if length <= _WARP * _TERMS else THREADS)
        return min(count, THREADS // lanes), lanes
    width = min(count, max(THREADS // useful, 2 * _WARP))
    return width, min(useful, THREADS // width)


def reduction(
    body: Body, order: Sequence[int], axes: Sequence[int], slot: int, fold: Fold, result: dt.DType
) -> Kernel:
    """A kernel that folds a slot over `axes`, into results of this dtype or into partial ones."""
    kernel, shape = Kernel(body), body.shape
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    count, length = prod([shape[axis] for axis in kept]), prod([shape[axis] for axis in axes])
    # Neighbouring threads must read neighbouring elements: of one result, or of different ones.
    along_rows = order[-1] in axes
    width, lanes = _block(count, length, along_rows)
    tiles, span = -(-count // width), lanes * _TERMS
    kernel.parts = -(-length // span)
    kernel.blocks, kernel.threads = tiles * kernel.parts, width * lanes
    split_kept, starts = _offsets(kernel, "o", kept)
    split, offsets = _offsets(kernel, "r", [axis for axis in order if axis in axes])
    sizes = {"count": count, "length": length, "width": width, "lanes": lanes, "tiles": tiles}
    sizes |= {"span": span, "parts": kernel.parts, "most": 1 << (lanes - 1).bit_length() >> 1}
    lane, place = ("t % lanes", "t / lanes") if along_rows else ("t / width", "t % width")
    each, last = kernel.unrolled(), kernel.parts == 1

    def joined(*terms: str) -> str:
        if len(terms) == 1:
            return terms[0]
        return f"join({joined(*terms[: len(terms) // 2])}, {joined(*terms[len(terms) // 2 :])})"

    lines = [
        *[f"const unsigned {name} = {kernel.number(value)};" for name, value in sizes.items()],
        f"typedef {fold.dtype} Partial;",
        f"const Partial identity = (Partial){fold.identity};",
        "auto join = [](Partial a, Partial b) {",
        f"  return (Partial)({fold.join.format('a', 'b')});",
        "};",
        "const unsigned t = threadIdx.x, part = blockIdx.x / tiles;",
        f"const unsigned lane = {lane}, o = blockIdx.x % tiles * width + {place};",
        "const unsigned end = o < count ? min(length, (part + 1) * span) : 0;",
        *split_kept,
        "Partial total = identity;",
        f"for (unsigned first = part * span + lane; first < end; first += lanes * {each}) {{",
        *kernel.registers(),
        f"Partial term[{each}];",
        *kernel.loop(
            "const unsigned r = min(first + j * lanes, end - 1);",
            *split,
            *kernel.loads({key: f"{starts[key]} + {offset}" for key, offset in offsets.items()}),
        ),
        *kernel.loop(
            "const unsigned r = first + j * lanes;",
            "term[j] = identity;",
            "if (r >= end) continue;",
            *kernel.work(),
            f"term[j] = {fold.lift.format(f'v{slot}', 'r')};",
        ),
        f"total = join(total, {joined(*[f'term[{j}]' for j in range(each)])});",
        "}",
        f"__shared__ Partial totals[{THREADS}];",
        "totals[t] = total;",
        "for (unsigned half = most; half; half /= 2) {",
        "__syncthreads();",
        "if (lane < half && lane + half < lanes)",
        f"  totals[t] = total = join(total, totals[t + half{'' if along_rows else ' * width'}]);",
        "}",
        "if (lane == 0 && o < count)",
        f"  result[o * parts + part] = {fold.finish.format('total') if last else 'total'};",
    ]
    return kernel.finish(lines, result if last else fold.dtype)
