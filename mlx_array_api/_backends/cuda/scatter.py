"""Writes and updates at places that index arrays name.

The array is seen as (before, places, after), and what is written as (before, count, after): the
indices together name one of the places for each of `count` writers.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from math import prod
from typing import NamedTuple

from ..._base import dtypes as dt
from ..._base.shapes import Shape, broadcast, gathered_shape
from ..._compiler.render import expressions
from ..._ir.node import Node
from ..._primitives import reduction as rd
from ..._primitives.base import REGISTRY
from ..._primitives.indexing import NONZERO
from ..._primitives.movement import IOTA
from ..._primitives.sorting import ARGSORT
from .context import MAX_SIZE, THREADS, Block, Context, allocation
from .handwritten import RESIDENT_BLOCKS, bits_of, kernel, parts_of, unsigned
from .sorting import sort_rows
from .strided import Strided

_FOLDS = {"add": rd.SUM, "multiply": rd.PROD, "minimum": rd.MIN, "maximum": rd.MAX}
_BIN_BYTES = 47 * 1024
_FEW_BIN_BYTES = 24 * 1024  # which leaves room for as many blocks as a multiprocessor can run
#: With so few writers and comparisons in all, each looks for a later one with the same place.
_FEW_WRITERS, _FEW_COMPARISONS = 256, 2**24
#: With so many writers to a place, they look before they bid. With so many places to a writer,
#: only those that are written are visited.
_MANY_WRITERS = _MANY_PLACES = 4

_EACH_WRITER = f"const unsigned j = blockIdx.x * {THREADS} + t;\nif (j >= count) return;\n"
_EACH_VALUE = f"""
const unsigned i = blockIdx.x * {THREADS} + t;
if (i >= size) return;
const unsigned j = writer_of(i), place = place_of(j);
"""
_WRITE = "x[target_of(i, place)] = value_of(i);"
_WRITE_UNLESS_LATER = f"""{_EACH_VALUE}
bool is_last = true;
#pragma unroll 4
for (unsigned later = j + 1; later < count; ++later) is_last &= place_of(later) != place;
if (is_last) {_WRITE}
"""
# Any of a place's writers claims it, and then the later ones outbid it, the last ones first.
# Only the places that are written are touched.
_CLAIM = f"{_EACH_WRITER}winners[place_of(j)] = j;"
_OUTBID = f"""{_EACH_WRITER}
const unsigned bid = count - 1 - j;
unsigned* const winner = winners + place_of(bid);
if (*(volatile unsigned*)winner < bid) atomicMax(winner, bid);
"""
# Where most places are written, all are visited in order, since scattered reads cost less than
# scattered writes. A bid is one more than the writer's number, and zero stands for none.
_CLEAR = f"const unsigned k = blockIdx.x * {THREADS} + t;\nif (k < places) winners[k] = 0;"
_BID = f"""{_EACH_WRITER}
const unsigned bid = count - j;
unsigned* const winner = winners + place_of(bid - 1);
if (count / {_MANY_WRITERS} < places || *(volatile unsigned*)winner < bid) atomicMax(winner, bid);
"""
_FETCH = f"""
const unsigned k = blockIdx.x * {THREADS} + t;
if (k >= total) return;
const unsigned line = k / after, bid = winners[line % places];
if (bid) x[k] = value_of((line / places * count + bid - 1) * after + k % after);
"""

_UPDATE = f"{_EACH_VALUE}update<false>(x + target_of(i, place), value_of(i));"
# A small array is updated in shared memory first, where threads take turns among some copies.
_UPDATE_BINS = f"""
__shared__ uint64 memory[BIN_BYTES / 8];
Part* const parts = (Part*)memory;
const unsigned width = sizeof(T) / sizeof(Part), stride = (bins | 1) * width;
const Part nothing = NOTHING;
for (unsigned k = t; k < copies * stride; k += {THREADS}) parts[k] = nothing;
__syncthreads();
T* const own = (T*)(parts + t % copies * stride);
for (unsigned first = blockIdx.x * {4 * THREADS} + t; first < size;
     first += gridDim.x * {4 * THREADS}) {{
  unsigned targets[4];
  T terms[4];
#pragma unroll
  for (unsigned k = 0; k < 4; ++k) {{
    const unsigned i = min(first + k * {THREADS}, size - 1);
    targets[k] = target_of(i, place_of(writer_of(i))), terms[k] = value_of(i);
  }}
#pragma unroll
  for (unsigned k = 0; k < 4; ++k)
    if (first + k * {THREADS} < size) update<true>(own + targets[k], terms[k]);
}}
__syncthreads();
for (unsigned k = t; k < bins * width; k += {THREADS}) {{
  Part total = parts[k];
  for (unsigned copy = 1; copy < copies; ++copy) total = join(total, parts[copy * stride + k]);
  if (word_of(total) != word_of(nothing)) update<false>((Part*)x + k, total);
}}
"""
# The writers are sorted by place, and the first of each place does the work of all.
_UPDATE_IN_TURN = f"""
const unsigned i = blockIdx.x * {THREADS} + t;
if (i >= size) return;
const unsigned first = writer_of(i), place = wanted[order[first]];
if (first && wanted[order[first - 1]] == place) return;
T total = x[target_of(i, place)];
for (unsigned k = first; k < count && wanted[order[k]] == place; ++k)
  total = join(total, value_of(i + ((unsigned)order[k] - first) * after));
x[target_of(i, place)] = total;
"""

_ATOMICS = """
XP Word word_of(Part x) {
  Word word = 0;
  memcpy(&word, &x, sizeof x);
  return word;
}
// A part of less than 4 bytes is exchanged with the whole word that it lies in.
XP void exchange(Part* target, Part term) {
  const unsigned skipped = sizeof(Part) < 4 ? (uint64)target % 4 : 0;
  Word* const home = (Word*)((char*)target - skipped);
  for (Word seen = *(volatile Word*)home;;) {
    const Word bits = seen >> 8 * skipped;
    Part old;
    memcpy(&old, &bits, sizeof old);
    const Word change = (word_of(old) ^ word_of(join(old, term))) << 8 * skipped;
    if (!change) return;
    const Word found = atomicCAS(home, seen, seen ^ change);
    if (found == seen) return;
    seen = found;
  }
}
template <bool is_shared> XP void update(Part* target, Part term) { UPDATE }
template <bool is_shared> XP void update(complex<Part>* target, complex<Part> term) {
  update<is_shared>(&target->re, term.re), update<is_shared>(&target->im, term.im);
}
"""
# Shared memory adds only 32 bits at once.
_ADD_LONG = """
if (!is_shared) return (void)atomicAdd((uint64*)target, (uint64)term);
const unsigned low = term, old = atomicAdd((unsigned*)target, low);
const unsigned high = (unsigned)((uint64)term >> 32) + (old + low < low);
if (high) atomicAdd((unsigned*)target + 1, high);
"""
_ADD = {
    # The GPU's own addition flushes subnormal numbers, which only a tiny term can show.
    dt.float32: "if (fabs(term) < 0x1p-100f) exchange(target, term); else atomicAdd(target, term);",
    dt.float64: "atomicAdd(target, term);",
    **dict.fromkeys((dt.int32, dt.uint32), "atomicAdd(target, term);"),
    **dict.fromkeys((dt.int64, dt.uint64), _ADD_LONG),
}


def _merged(shape: Shape, patterns: Sequence[Shape]) -> tuple[int, list[int]]:
    """How many axes remain of evenly spaced ones, and each one's length and strides, last first."""
    axes: list[list[int]] = []
    for length, *strides in reversed(list(zip(shape, *patterns, strict=True))):
        if axes and strides == [stride * axes[-1][0] for stride in axes[-1][1:]]:
            axes[-1][0] *= length
        elif length > 1:
            axes.append([length, *strides])
    return len(axes), [number for axis in axes for number in axis]


def _walk(name: str, rank: int, operands: int) -> tuple[str, list[str]]:
    """C++ that takes position `i` to `at0`, `at1`, ..., and the scalars that `_merged` fills."""
    lines = [f"unsigned at{k} = {name}_start{k};" for k in range(operands)]
    scalars = []
    for axis in range(rank):
        length, strides = f"{name}{axis}", [f"{name}{axis}_{k}" for k in range(operands)]
        coordinate = "i" if axis == rank - 1 else f"i % {length}"
        lines += [f"at{k} += {coordinate} * {stride};" for k, stride in enumerate(strides)]
        lines.append(f"i /= {length};")
        scalars += [length, *strides]
    return "\n".join(lines), [f"{name}_start{k}" for k in range(operands)] + scalars


class _Form(NamedTuple):
    """All about the operands' layouts that the text of a kernel depends on."""

    indices: int
    index_rank: int
    value_rank: int
    #: Whether there is nothing before or after the places.
    is_flat: bool
    #: The C++ types of the indices and the values.
    index_type: str
    value_type: str


@lru_cache(maxsize=1024)
def _source(form: _Form, head: str, arrays: str, body: str, more: str) -> str:
    indices = range(form.indices)
    to_index, index_scalars = _walk("index", form.index_rank, form.indices)
    to_value, value_scalars = _walk("value", form.value_rank, 1)
    place = "".join(
        f"const int named{k} = indices{k}[at{k}];\n"
        f"place = place * length{k} + named{k} + (named{k} < 0 ? length{k} : 0);\n"
        for k in indices
    )
    if form.index_type != "int64":
        place = (
            "const uint64 named = indices0[at0];\nplace = named < length0 ? named : length0 - 1;\n"
        )
    target = "(i / after / count * places + place) * after + i % after"
    start = f"""
auto place_of = [=](unsigned i) {{\n{to_index}\nunsigned place = 0;\n{place}return place;\n}};
auto value_of = [=](unsigned i) {{\n{to_value}\nreturn (T)values[at0];\n}};
auto writer_of = [=](unsigned i) {{ return {"i" if form.is_flat else "i / after % count"}; }};
auto target_of = [=](unsigned i, unsigned place) {{
  return {"place" if form.is_flat else target};
}};
"""
    given = "".join(f"const {form.index_type}* __restrict__ indices{k}, " for k in indices)
    lengths = [f"length{k}" for k in indices]
    scalars = " ".join(["size count places after", *lengths, *index_scalars, *value_scalars, more])
    parameters = (
        f"const {form.value_type}* __restrict__ values, {given}{arrays}, {unsigned(scalars)}"
    )
    return kernel(head, parameters, start + body)


class _Selection:
    """The operands of one node, as the arguments that all these kernels start with."""

    def __init__(self, node: Node, values: Strided, indices: Sequence[Strided]) -> None:
        axis, shape = node.params[0], node.shape
        stop = axis + len(indices)
        writers = broadcast("index", *[index.shape for index in indices])
        selected = (*shape[:axis], *writers, *shape[stop:])
        self.context = values.context
        self.size, self.count, self.places = prod(selected), prod(writers), prod(shape[axis:stop])
        if not self.size:
            return
        values = values.broadcast_to(selected)
        indices = [index.broadcast_to(writers) for index in indices]
        _, strides, start = values.layout
        value_rank, value_steps = _merged(selected, [strides])
        index_rank, index_steps = _merged(writers, [index.layout[1] for index in indices])
        own = zip(writers, strides[axis:], strict=False)
        #: Whether all writers have the same to write.
        self.agrees = all([length == 1 or not stride for length, stride in own])
        types = indices[0].dtype.name, "T" if values.dtype is node.dtype else values.dtype.name
        self.form = _Form(len(indices), index_rank, value_rank, self.size == self.count, *types)
        self.arrays = [values.block, *[index.block for index in indices]]
        numbers = [self.size, self.count, self.places, prod(shape[stop:]), *shape[axis:stop]]
        numbers += [*[index.layout[2] for index in indices], *index_steps, start, *value_steps]
        self.scalars = numbers

    def table(self, length: int) -> Block:
        return self.context.memory.allocate(allocation((length,), dt.uint32))

    def launch(
        self, head: str, body: str, inputs: dict[str, Block], threads: int, **more: int
    ) -> None:
        """`inputs` has further arrays by their declarations, and `more` further scalars."""
        binary = self.context.build(
            _source(self.form, head, ", ".join(inputs), body, " ".join(more))
        )
        arrays, scalars = [*self.arrays, *inputs.values()], [*self.scalars, *more.values()]
        self.context.launch(binary, arrays, [], scalars, parts_of(threads, THREADS))


def _never_repeats(index: Node) -> bool:
    op = index.op
    return op is NONZERO or op is IOTA or (op is ARGSORT and len(index.shape) == 1)


def scatter(
    context: Context, node: Node, x: Strided, values: Strided, *indices: Strided
) -> Strided:
    chosen = _Selection(node, values, indices)
    size, count, head = chosen.size, chosen.count, f"typedef {bits_of(x.dtype)} T;"
    if not size:
        return x
    inputs = {"T* x": x.block}
    sources = (node.inputs or ())[2:]
    if chosen.agrees or any([index.size == count and _never_repeats(index) for index in sources]):
        body = _EACH_VALUE + _WRITE
    elif count <= _FEW_WRITERS and size * count <= _FEW_COMPARISONS:
        body = _WRITE_UNLESS_LATER
    elif chosen.places < _MANY_PLACES * count:
        inputs["unsigned* winners"] = chosen.table(chosen.places)
        chosen.launch(head, _CLEAR, inputs, chosen.places)
        chosen.launch(head, _BID, inputs, count)
        chosen.launch(head, _FETCH, inputs, x.size, total=x.size)
        return x
    else:
        inputs["unsigned* winners"] = chosen.table(chosen.places)
        chosen.launch(head, _CLAIM, inputs, count)
        chosen.launch(head, _OUTBID, inputs, count)
        body = f"{_EACH_VALUE}if (winners[place] == j) {_WRITE}"
    chosen.launch(head, body, inputs, size)
    return x


@cache
def _join(dtype: dt.DType, mode: str) -> str:
    wide = dt.float32 if dt.is_half(dtype) else dtype
    text = expressions.elementwise(REGISTRY[mode], (), wide).format(f"({wide})a", f"({wide})b")
    return f"XP {dtype} join({dtype} a, {dtype} b) {{ return ({dtype})({text}); }}\n"


@cache
def _atomics(dtype: dt.DType, mode: str) -> str:
    """Complex numbers are added part by part."""
    part = dt.real_of(dtype) if dtype.kind == "c" else dtype
    nothing = "-0.0f" if mode == "add" else expressions.fold(_FOLDS[mode], part).identity
    update = _ADD.get(part) if mode == "add" else None
    return (
        f"typedef {dtype} T; typedef {part} Part; typedef uint{8 * max(part.itemsize, 4)} Word;\n"
        f"#define NOTHING (Part)({nothing})\n{_join(part, mode)}"
        + _ATOMICS.replace("UPDATE", update or "exchange(target, term);")
    )


def _update_in_turn(chosen: _Selection, x: Strided, mode: str) -> None:
    context, count = chosen.context, chosen.count
    head = f"typedef {x.dtype} T;\n{_join(x.dtype, mode)}"
    wanted, body = chosen.table(count), f"{_EACH_WRITER}wanted[j] = place_of(j);"
    chosen.launch(head, body, {"unsigned* wanted": wanted}, count)
    order = sort_rows(context, Strided.over(context, wanted, (count,), dt.uint32), True).block
    inputs = {"T* x": x.block, "const unsigned* wanted": wanted, "const int64* order": order}
    chosen.launch(head, _UPDATE_IN_TURN, inputs, chosen.size)


def _update_at_once(chosen: _Selection, x: Strided, mode: str) -> None:
    head, inputs = _atomics(x.dtype, mode), {"T* x": x.block}
    copy_bytes = (x.size | 1) * x.dtype.itemsize
    # A block must have many more updates than bins to clear and pass on.
    blocks = min(chosen.size // (4 * max(x.size, THREADS)), RESIDENT_BLOCKS)
    if copy_bytes > _BIN_BYTES or not blocks or (blocks < 128 and x.size > 8 * THREADS):
        chosen.launch(head, _UPDATE, inputs, chosen.size)
        return
    nbytes = _FEW_BIN_BYTES if copy_bytes <= _FEW_BIN_BYTES else _BIN_BYTES
    head, copies = f"{head}#define BIN_BYTES {nbytes}", min(nbytes // copy_bytes, 64)
    chosen.launch(head, _UPDATE_BINS, inputs, blocks * THREADS, bins=x.size, copies=copies)


def accumulate(
    context: Context, node: Node, x: Strided, values: Strided, *indices: Strided
) -> Strided:
    chosen, x, mode = _Selection(node, values, indices), x.copy(), node.params[1]
    if chosen.size:
        in_any_order = mode == "add" or (mode in _FOLDS and x.dtype.kind != "c")
        (_update_at_once if in_any_order else _update_in_turn)(chosen, x, mode)
    return x


def is_huge(node: Node) -> bool:
    """Whether a pending node makes more writes than a kernel can count."""
    indices = [index.shape for index in (node.inputs or ())[2:]]
    return prod(gathered_shape(node.shape, indices, node.params[0])) > MAX_SIZE
