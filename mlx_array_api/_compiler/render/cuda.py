"""Put a body into the text of a kernel that maps over its shape, or reduces it."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from ..._base import dtypes as dt
from ..._base.shapes import Shape
from .cuda_body import MAX_SIZE, THREADS, Body, Load
from .prelude import complete

#: The most terms of a sum that one thread takes. It adds them in fours, so few digits are lost.
TERMS = 64
#: In a long reduction it takes more: so many bursts of so many bytes, each added as a tree.
_ROUNDS, _BURST_BYTES = 32, 64
_LANE_TERMS = 8  # the fewest that make another thread worth its turn in the block's tree
_LIGHT_WORK = 16  # additions for each element
_BYTES = {dtype.name: dtype.itemsize for dtype in dt.ALL}
_WARP = 32
_FEW_ROWS = 1024
_BUSY_BLOCKS = 512
_TILED_SIZE = 2**16


class Kernel(NamedTuple):
    """Its lines know their block as `block`, so that `chains` can put several in one launch."""

    #: The type and name of its first parameters: arrays, stores and folds.
    pointers: list[tuple[str, str]]
    #: The names of the others: starts, the words of scalars, and numbers.
    words: list[str]
    lines: list[str]
    blocks: int
    threads: int
    #: Of a reduction: into how many partial results each result is still split,
    parts: int = 1
    #: its bytes of shared memory,
    shared: int = 0
    #: and if a block takes whole rows, how many, and with how many threads each.
    block: tuple[int, int] | None = None

    @property
    def text(self) -> str:
        parameters = [*map(" ".join, self.pointers), *[f"unsigned {word}" for word in self.words]]
        head = f'extern "C" __global__ void __launch_bounds__({THREADS}) kernel'
        lines = ["const unsigned block = blockIdx.x;", *self.lines]
        return complete("\n".join([f"{head}({', '.join(parameters)})", "{", *lines, "}"]))


def words_of(dtype: dt.DType) -> int:
    return -(-dtype._numpy.itemsize // 4)


def _unit(body: Body, axis: int) -> Shape:
    return tuple([int(k == axis) for k in range(len(body.shape))])


def _offsets(body: Body, index: str, axes: Sequence[int]) -> tuple[list[str], dict[Shape, str]]:
    """Lines that split a position along `axes`, and the offset that it has under all strides."""
    patterns = [strides for _, _, strides in body.stores]
    for content in body.registers:
        if isinstance(content, Load):
            patterns.append(content.strides)
        else:
            patterns += [_unit(body, axis) for axis, _, _ in content]
    patterns = list(dict.fromkeys(patterns))
    merged: list[tuple[int, int]] = []  # the length and last axis of evenly spaced stretches
    for axis in axes:
        length = body.shape[axis]
        if length > 1:
            if merged and all([s[merged[-1][1]] == s[axis] * length for s in patterns]):
                length *= merged.pop()[0]
            merged.append((length, axis))
    lines = [f"unsigned {index}0 = {index};"]
    for k in range(len(merged) - 1, 0, -1):
        # Division by a multiplication, which is exact below 2**31.
        length = merged[k][0]
        shift = (length - 1).bit_length()
        magic = body.number(2**32 * (2**shift - length) // length + 1)
        lines += [
            f"unsigned {index}{k} = {index}0;",
            f"{index}0 = (__umulhi({index}0, {magic}) + {index}0) >> {body.number(shift)};",
            f"{index}{k} -= {index}0 * {body.number(length)};",
        ]
    dense = [prod([length for length, _ in merged[k + 1 :]]) for k in range(len(merged))]
    offsets = {}
    for strides in patterns:
        steps = [strides[axis] for _, axis in merged]
        if merged and steps == dense:
            offsets[strides] = index
            continue
        terms = [
            f"{index}{k}" if step == 1 else f"{index}{k} * {body.number(step)}"
            for k, step in enumerate(steps)
            if step
        ]
        offsets[strides] = " + ".join(terms) or "0"
    return lines, offsets


def _unrolled(body: Body) -> int:
    """Loads that are in flight together fill the memory bus, but each needs a register.

    Short, light work is unrolled too, or a loop over shrinking slices would compile all twice.
    """
    if (size := prod(body.shape)) == 1 or (size <= THREADS and body.cost > _LIGHT_WORK):
        return 1
    if len(body.registers) <= 2 and {*body.arrays.values()} == {"bool"}:
        return 8
    return 4 if len(body.registers) <= 8 else 2 if len(body.registers) <= 32 else 1


def _loop(each: int, *lines: str) -> list[str]:
    return ["#pragma unroll", f"for (int j = 0; j < {each}; ++j) {{", *lines, "}"]


def _registers(body: Body, each: int) -> list[str]:
    types = [content.type if isinstance(content, Load) else "bool" for content in body.registers]
    lines = [f"{type_} a{k}[{each}];" for k, type_ in enumerate(types)]
    return lines + [f"unsigned to{k}[{each}];" for k in range(len(body.stores))]


def _loads(body: Body, offsets: dict[Shape, str]) -> list[str]:
    lines = []
    for k, content in enumerate(body.registers):
        if isinstance(content, Load):
            value = offsets[content.strides]
            if content.offset or content.guard:
                value += f" + {body.number(content.offset)}"
            if content.array is not None:
                start = f"s{content.array} + " if content.array in body.shifted else ""
                value = f"in{content.array}[{start}{value}]"
            if content.guard:
                value = f"{content.guard} ? {value} : {content.type}()"
        else:  # a position before the box wraps around, to beyond it
            value = " && ".join(
                f"{offsets[_unit(body, axis)]} - {body.number(first)} < {body.number(length)}"
                for axis, first, length in content
            )
        lines.append(f"a{k}[j] = {value};")
    return lines + [f"to{k}[j] = {offsets[store[2]]};" for k, store in enumerate(body.stores)]


def _work(body: Body) -> list[str]:
    return body.work + [f"out{k}[to{k}[j]] = {name};" for k, (name, *_) in enumerate(body.stores)]


def _kernel(body: Body, lines: list[str], results: Sequence[str], grid: Shape) -> Kernel:
    pointers = [(f"const {t}* __restrict__", f"in{k}") for k, t in enumerate(body.arrays.values())]
    pointers += [(f"{t}* __restrict__", f"out{k}") for k, (_, t, _) in enumerate(body.stores)]
    pointers += [(f"{t}* __restrict__", f"result{k}") for k, t in enumerate(results)]
    words, values = [f"s{k}" for k in body.shifted], []
    for k, dtype in enumerate(body.scalars.values()):
        own = [f"w{k}_{word}" for word in range(words_of(dtype))]
        words += own
        values.append(f"const {dtype} c{k} = xp::from_words<{dtype._numpy}>({', '.join(own)});")
    words += [f"p{k}" for k in range(len(body.numbers))]
    return Kernel(pointers, words, values + lines, grid[0], grid[1])


def _transposes(body: Body, order: Sequence[int]) -> bool:
    """Whether a large operand lies along the last axis but one of this order."""
    if len(order) < 2 or not _TILED_SIZE <= prod(body.shape) <= MAX_SIZE // 4:
        return False
    down, across = order[-2:]
    loads = [x.strides for x in body.registers if isinstance(x, Load) and x.array is not None]
    return min(body.shape[down], body.shape[across]) >= _WARP // 2 and any(
        [abs(strides[down]) == 1 < abs(strides[across]) for strides in loads]
    )


def mapping(body: Body, order: Sequence[int], in_place: int | None = None) -> Kernel:
    """A kernel that visits the elements with the axes in this order.

    With `in_place`, its one store goes to its last input, from that element on.
    """
    size, each = prod(body.shape), _unrolled(body)
    tile = THREADS * each
    split, offsets = _offsets(body, "i", order)
    # Past the end, threads repeat the last element. With a branch, each load would wait its turn.
    position = [f"const unsigned i = min(first + j * {THREADS}, n - 1);"]
    if _transposes(body, order):
        # Go by squares of 32, of which a warp takes 4 rows by 8 columns, so that the reads and the
        # writes both use whole sectors.
        columns = body.shape[order[-1]]
        rows, across = size // columns, -(-columns // _WARP)
        size = -(-rows // _WARP) * across * _WARP**2
        row, column, count = (body.number(n) for n in (rows, columns, across))
        position = [
            f"const unsigned k = min(first + j * {THREADS}, n - 1), square = k / 1024;",
            f"const unsigned i = min(square / {count} * 32 + k / 8 % 32, {row} - 1) * {column}",
            f"  + min(square % {count} * 32 + k / 256 % 4 * 8 + k % 8, {column} - 1);",
        ]
    lines = [
        f"const unsigned n = {body.number(size)}, first = block * {tile} + threadIdx.x;",
        "if (first < n) {",
        *_registers(body, each),
        *_loop(
            each,
            *position,
            *split,
            *_loads(body, offsets),
            *([] if in_place is None else [f"to0[j] += {body.number(in_place)};"]),
        ),
        *_loop(each, *_work(body)),
        "}",
    ]
    return _kernel(body, lines, [], (-(-size // tile), THREADS))


def _block(count: int, length: int, along_rows: bool) -> tuple[int, int]:
    """How many results a block works on, and how many threads it gives to each."""
    useful = 1 << (max(length // _LANE_TERMS, 1).bit_length() - 1)
    if along_rows:
        # A warp for each of a few rows would leave most of the GPU idle.
        is_idle = count < _FEW_ROWS and count * length > THREADS * TERMS
        lanes = min(useful, THREADS if length > _WARP * TERMS or is_idle else _WARP)
        return min(count, THREADS // lanes), lanes
    width = min(count, max(THREADS // useful, 2 * _WARP))
    return width, min(useful, THREADS // width)


def _burst(body: Body) -> int:
    """How many elements a thread loads together in a long reduction, or 0 if no more than usual.

    With little to do for each, only more bytes under way can fill the memory bus.
    """
    loads = [x for x in body.registers if isinstance(x, Load)]
    if body.stores or body.gathered or len(loads) < len(body.registers) or body.cost > _LIGHT_WORK:
        return 0
    nbytes = sum([_BYTES.get(x.type, 16) for x in loads if any(x.strides)])
    nbytes = max(nbytes, sum([fold.nbytes for _, _, fold in body.folds]) // 4, 4)
    burst = 1 << (_BURST_BYTES // nbytes).bit_length() >> 1
    return burst if burst > _unrolled(body) else 0


class _Grid(NamedTuple):
    """How a reduction is divided among blocks and threads."""

    #: The results, and the terms of each.
    results: int
    length: int
    #: The results of a block, and its threads for each.
    width: int
    lanes: int
    #: The blocks that it takes to cover all results once.
    tiles: int
    #: The terms of a result that one block takes, and how many blocks share a result.
    span: int
    parts: int
    burst: int


def _grid(body: Body, count: int, length: int, width: int, lanes: int) -> _Grid:
    tiles, span, burst = -(-count // width), lanes * TERMS, 0
    if length > span:  # it takes a second kernel anyway, so make enough blocks to fill the GPU
        terms = max(tiles * length // (lanes * _BUSY_BLOCKS * 16), 1) * 16
        burst = _burst(body) if terms >= TERMS else 0
        span = lanes * min(terms, max(TERMS, _ROUNDS * burst))
    return _Grid(count, length, width, lanes, tiles, span, -(-length // span), burst)


def _places(body: Body, grid: _Grid, along_rows: bool) -> list[str]:
    """Lines that give a thread its result `o`, its `lane`, its `part` and that part's `end`.

    Every parameter and every instruction slows the launch, so the simple cases are spelt out.
    """
    number, is_whole = body.number, grid.parts == 1
    values: dict[str, object] = {"t": "threadIdx.x", "length": number(grid.length)}
    values["span"] = "length" if is_whole else number(grid.span)
    if grid.results == 1:
        values["lanes"] = grid.lanes if grid.burst else number(grid.lanes)
        values |= {"count": 1, "width": 1, "parts": 0, "most": "lanes / 2", "lane": "t"}
        values |= {"part": 0 if is_whole else "block", "o": "t < lanes ? 0 : count"}
    else:
        values["count"] = number(grid.results)
        values |= {"width": number(grid.width), "lanes": number(grid.lanes)}
        values["most"] = number(1 << (grid.lanes - 1).bit_length() >> 1)
        if is_whole:
            values |= {"parts": 1, "part": 0, "tile": "block"}
        else:
            values |= {"parts": number(grid.parts), "tiles": number(grid.tiles)}
            values |= {"part": "block / tiles", "tile": "block % tiles"}
        lane, place = ("t % lanes", "t / lanes") if along_rows else ("t / width", "t % width")
        values |= {"lane": lane, "o": f"t < width * lanes ? tile * width + {place} : count"}
    values["end"] = "o < count ? min(length, (part + 1) * span) : 0"
    return [f"const unsigned {name} = {value};" for name, value in values.items()]


def _tree(start: int, stop: int) -> str:
    """A template that joins these terms of the fold `k` pairwise."""
    if stop - start == 1:
        return f"term{{k}}[{start}]"
    half = (start + stop) // 2
    return f"join{{k}}({_tree(start, half)}, {_tree(half, stop)})"


def reduction(
    body: Body, order: Sequence[int], axes: Sequence[int], block: tuple[int, int] | None = None
) -> Kernel:
    """A kernel that folds over `axes`, into finished results or into partial ones.

    With `block`, those axes are rows, of which a block takes so many, with so many threads each.
    """
    shape = body.shape
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    count, length = prod([shape[axis] for axis in kept]), prod([shape[axis] for axis in axes])
    # Neighbouring threads must read neighbouring elements: of one result, or of different ones.
    along_rows = bool(block) or not order or order[-1] in axes
    width, lanes = block or _block(count, length, along_rows)
    grid = _grid(body, count, length, width, lanes)
    parts, burst = grid.parts, grid.burst
    split_kept, starts = _offsets(body, "o", kept)
    split, offsets = _offsets(body, "r", [axis for axis in order if axis in axes])
    loads = _loads(body, {key: f"{starts[key]} + {offset}" for key, offset in offsets.items()})

    fields = [
        {
            "k": k,
            "fold": fold,
            "join": fold.join.format("a", "b"),
            "first": fold.first.format(name, "r"),
            "last": fold.last.format(f"total{k}") if parts == 1 else f"total{k}",
            "other": "t + half" if along_rows else "t + half * width",
            "threads": THREADS,
        }
        for k, (name, _, fold) in enumerate(body.folds)
    ]

    def for_folds(*templates: str) -> list[str]:
        return [template.format_map(own) for own in fields for template in templates]

    def rounds(each: int, head: str, position: str, term: str) -> list[str]:
        return [
            f"for ({head}; first += lanes * {each}) {{",
            *_registers(body, each),
            *for_folds(f"Partial{{k}} term{{k}}[{each}];"),
            *_loop(each, f"const unsigned r = {position};", *split, *loads),
            *_loop(each, "const unsigned r = first + j * lanes;", *_work(body), *for_folds(term)),
            *for_folds(f"total{{k}} = join{{k}}(total{{k}}, {_tree(0, each)});"),
            "}",
        ]

    start, bursts = "part * span + lane", []
    if burst:  # these need no guard against the end
        head, term = f"; first + lanes * {burst - 1} < end", "term{k}[j] = (Partial{k})({first});"
        bursts = [f"unsigned first = {start};", *rounds(burst, head, "first + j * lanes", term)]
    lines = [
        *for_folds(
            "typedef {fold.partial} Partial{k};",
            "const Partial{k} identity{k} = (Partial{k})({fold.identity});",
            "auto join{k} = [](Partial{k} a, Partial{k} b) {{ return (Partial{k})({join}); }};",
            "Partial{k} total{k} = identity{k};",
            "__shared__ Partial{k} totals{k}[{threads}];",
        ),
        *_places(body, grid, along_rows),
        *split_kept,
        *bursts,
        *rounds(
            _unrolled(body),
            "; first < end" if burst else f"unsigned first = {start}; first < end",
            "min(first + j * lanes, end - 1)",
            "term{k}[j] = r < end ? (Partial{k})({first}) : identity{k};",
        ),
        *for_folds("totals{k}[t] = total{k};"),
        f"for (unsigned half = {'most' if body.folds else 0}; half; half /= 2) {{",
        "__syncthreads();",
        "if (lane < half && lane + half < lanes) {",
        *for_folds("totals{k}[t] = total{k} = join{k}(total{k}, totals{k}[{other}]);"),
        "}",
        "}",
        "if (lane == 0 && o < count) {",
        *for_folds("result{k}[o * parts + part] = {last};"),
        "}",
    ]
    results = [type_ if parts == 1 else fold.partial for _, type_, fold in body.folds]
    shared = THREADS * sum([fold.nbytes for _, _, fold in body.folds])
    block = (width, lanes) if along_rows and parts == 1 else None
    kernel = _kernel(body, lines, results, (grid.tiles * parts, width * lanes))
    return kernel._replace(parts=parts, shared=shared, block=block)
