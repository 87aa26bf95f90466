"""Rewrite the primitives that fuse only, or better, once they are spelt out as maps and sums."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, reduce
from itertools import product
from math import prod
from typing import Any

from .._base import dtypes as dt
from .._base import layouts
from .._base.shapes import Shape, broadcast, reduced
from .._ir.program import Program, Step
from .._primitives import elementwise as ew
from .._primitives.base import Primitive
from .._primitives.matmul import MATMUL
from .._primitives.movement import FULL, VIEW
from .._primitives.reduction import COUNT, SUM, Reduction
from .._primitives.variance import VARIANCE
from .targets import Target

_UNROLLED_TERMS, _STRIDED_TERMS = 4, 10
_LEAST_RESULTS, _LONG_STRETCH = 2**12, 2**7
_SMALL_WORK = 2**20  # multiplications that cost less than a launch of their own


def _as_matrices(a: Shape, b: Shape) -> tuple[Shape, Shape, Shape]:
    """The operands as stacks, and the shape of all their products: batch, rows, columns, terms."""
    a, b = (1, *a) if len(a) == 1 else a, (*b, 1) if len(b) == 1 else b
    return a, b, (*broadcast("matmul", a[:-2], b[:-2]), a[-2], b[-1], a[-1])


@lru_cache(maxsize=1024)
def is_light_product(a: Shape, b: Shape, max_size: int) -> bool:
    """Whether a matrix product is bound by memory or by its launch, so that BLAS is no help."""
    products = _as_matrices(a, b)[2]
    *batch, rows, columns, terms = products
    work = prod(products)
    if len(b) <= 2:  # a stack times one matrix is one product
        rows *= prod(batch)
    return terms <= _UNROLLED_TERMS or work <= (max_size if 1 in (rows, columns) else _SMALL_WORK)


class _Builder:
    def __init__(self, inputs: tuple[Any, ...]) -> None:
        self.specs: list[tuple[Shape, dt.DType]] = [
            (shape, dt.ALL[dtype]) for dtype, shape, _ in inputs
        ]
        self.steps: list[Step] = []
        #: For each slot, at most how many cheap steps it takes to compute it from memory.
        self.lengths = [0] * len(inputs)
        #: The shape and strides of each input and view.
        self.layouts = {k: (shape, strides) for k, (_, shape, strides) in enumerate(inputs)}

    def repeats(self, x: int) -> bool:
        """Whether it shows elements more than once, as windows do."""
        shape, strides = self.layouts.get(x, ((), None))
        return strides is not None and not layouts.is_one_to_one(shape, strides)

    def step(self, step: tuple[Any, ...]) -> int:
        op, operands, params, slot = *step[:3], len(self.specs)
        self.steps.append(Step(*step))
        self.specs.append(step[3:])
        if op is VIEW:
            self.layouts[slot] = params[0][:2]
        length = (op is not VIEW) * op.weight + sum([self.lengths[k] for k in {*operands}])
        self.lengths.append(0 if type(op) is Reduction else length)
        return slot

    def apply(self, op: Primitive, *operands: int) -> int:
        shape = broadcast(op.name, *[self.specs[k][0] for k in operands])
        return self.step((op, operands, (), shape, self.specs[operands[0]][1]))

    def view(self, x: int, layout: layouts.Layout) -> int:
        return self.step((VIEW, (x,), (layout,), layout[0], self.specs[x][1]))

    def cast(self, x: int, dtype: dt.DType) -> int:
        return self.step((ew.CAST, (x,), (dtype,), self.specs[x][0], dtype))

    def times(self, x: int, factor: float) -> int:
        """A double times a number, which the kernel gets as a parameter."""
        return self.apply(ew.MULTIPLY, x, self.step((FULL, (), (factor,), (), dt.float64)))

    def sum(self, x: int, axes: tuple[int, ...], shape: Shape) -> int:
        return self.step((SUM, (x,), (axes, False), shape, self.specs[x][1]))


def _product(build: _Builder, result: Shape, a: int, b: int) -> int:
    left, right, products = _as_matrices(build.specs[a][0], build.specs[b][0])
    *batch, rows, columns, terms = products
    *steps_a, down, a_term = layouts.broadcast(layouts.contiguous(left), (*batch, rows, terms))[1]
    *steps_b, b_term, across = layouts.broadcast(
        layouts.contiguous(right), (*batch, terms, columns)
    )[1]
    # The axis that stood in for a vector's is left out again.
    kept = [True] * len(batch) + [len(build.specs[x][0]) > 1 for x in (a, b)]
    strides_a, strides_b = (
        tuple([stride for stride, keep in zip(strides, kept, strict=True) if keep])
        for strides in ((*steps_a, down, 0), (*steps_b, 0, across))
    )
    if terms <= _UNROLLED_TERMS:
        parts = [
            build.apply(
                ew.MULTIPLY,
                build.view(a, (result, strides_a, k * a_term)),
                build.view(b, (result, strides_b, k * b_term)),
            )
            for k in range(terms)
        ]
        return reduce(lambda total, part: build.apply(ew.ADD, total, part), parts)
    shape = (*result, terms)
    factors = (
        build.view(a, (shape, (*strides_a, a_term), 0)),
        build.view(b, (shape, (*strides_b, b_term), 0)),
    )
    return build.sum(build.apply(ew.MULTIPLY, *factors), (len(result),), result)


def _variance(
    build: _Builder, result: Shape, x: int, axes: tuple[int, ...], _: bool, freedom: float
) -> int:
    """Of singles, in one pass: the moments about the first element, in doubles.

    Their difference cancels at most as many digits as the count has, which doubles can spare.
    """
    shape = build.specs[x][0]
    first = build.view(x, (reduced(shape, axes, True), layouts.contiguous(shape)[1], 0))
    gap = build.apply(ew.SUBTRACT, build.cast(x, dt.float64), build.cast(first, dt.float64))
    total, squares = (build.sum(k, axes, result) for k in (gap, build.apply(ew.SQUARE, gap)))
    excess = build.times(build.apply(ew.SQUARE, total), 1 / prod([shape[axis] for axis in axes]))
    return build.cast(
        build.times(build.apply(ew.SUBTRACT, squares, excess), 1 / freedom), dt.float32
    )


def _unrolled(build: _Builder, step: Step, op: Reduction) -> int:
    """A reduction of few terms as a map, whose loop runs along the results."""
    _, (x,), (axes, keepdims), result, dtype = step
    shape, strides, _ = layouts.contiguous(build.specs[x][0])
    kept = tuple([n * (k not in axes) for k, n in enumerate(strides) if keepdims or k not in axes])
    starts = product(*[range(0, shape[k] * strides[k], strides[k]) for k in axes])
    terms = [build.view(x, (result, kept, sum(start))) for start in starts]
    terms = [build.cast(k, dtype) for k in terms] if op is COUNT else terms
    total = reduce(lambda so_far, term: build.apply(op.join, so_far, term), terms)
    if op is not SUM or dtype.kind != "f":
        return total
    # A sum starts from +0, and a map has no constants.
    never = build.step((ew.LESS, (total, total), (), result, dt.bool))
    return build.apply(ew.ADD, total, build.cast(never, dtype))


def _reduction(build: _Builder, step: Step, target: Target) -> int:
    """For a target that is quick only along one long stretch of adjacent axes."""
    op, (x,), (axes, keepdims), result, dtype = step
    assert isinstance(op, Reduction)
    shape, terms = build.specs[x][0], prod([build.specs[x][0][axis] for axis in axes])
    # What windows show is stored. In any other array, many terms would take long strides.
    most = min(target.unrolled_steps // (build.lengths[x] + 1), _STRIDED_TERMS)
    is_short = 1 < terms <= most or (1 < terms <= target.unrolled_steps and build.repeats(x))
    if is_short and prod(result) >= _LEAST_RESULTS and dtype.kind != "c" and not dt.is_half(dtype):
        return _unrolled(build, step, op)
    cut = max({-1, *range(len(shape))} - {*axes}) + 1  # from here on all axes are reduced
    last, others = tuple(range(cut, len(shape))), tuple([axis for axis in axes if axis < cut])
    if not others or prod(shape[cut:]) < _LONG_STRETCH:
        return build.step(step)
    rows = build.step((op, (x,), (last, True), reduced(shape, last, True), dtype))
    return build.step((SUM if op is COUNT else op, (rows,), (axes, keepdims), result, dtype))


#: Each takes the builder, the result's shape, the operands' slots and the parameters.
_RULES: dict[Primitive, Callable[..., int]] = {MATMUL: _product, VARIANCE: _variance}


def decompose(program: Program, target: Target) -> Program:
    ops = [step.op for step in program.steps]
    may_unroll = target.unrolled_steps and Reduction in map(type, ops)
    if not may_unroll and _RULES.keys().isdisjoint(ops):
        return program
    build, count = _Builder(program.inputs), len(program.inputs)
    slots = list(range(count))
    for op, operands, params, shape, dtype in program.steps:
        operands = tuple([slots[k] for k in operands])
        if op in _RULES:
            slots.append(_RULES[op](build, shape, *operands, *params))
        elif type(op) is Reduction and target.unrolled_steps:
            slots.append(_reduction(build, Step(op, operands, params, shape, dtype), target))
        else:
            slots.append(build.step((op, operands, params, shape, dtype)))
    outputs = tuple([slots[count + k] - count for k in program.outputs])
    return Program(program.inputs, tuple(build.steps), outputs, program.result_strides)
