"""Compute an expression: a tree of arithmetic on arrays that is one loop, on one thread.

Its code is in postfix order. Each item is an `Operation`, or stands for the next of its operands.
"""

from __future__ import annotations

from contextvars import Context
from dataclasses import dataclass
from functools import partial, reduce
from operator import attrgetter
from typing import Any

import numpy as np

from ..._base import dtypes as dt
from ..._base import parallel
from ..._base.contexts import QUIET
from ..._base.shapes import Shape, reduced, with_length
from ..._compiler.instructions import Apply, Load
from ..._compiler.lowering import memory_order
from ..._compiler.render.cpu import UNVECTORISED, Body
from ..._primitives.base import LONG_ROW, Kernel, Value
from ..._primitives.elementwise import ADD, CAST, Elementwise
from ..._primitives.host_reductions import runs_of
from ..._primitives.reduction import SUM
from .batches import ITEMS_OFFSET
from .loops import NEEDS_DENSE_RESULT, Loop, Loops
from .tiles import BY_ROWS, Box, table_of
from .windows import Window

Code = tuple[Any, ...]

_MAX_PLANS = 1024
_STRIDES = attrgetter("strides")


@dataclass(frozen=True, eq=False, slots=True)
class Operation:
    op: Elementwise
    #: NumPy's, which converts its operands to `dtype` and gives `result`.
    ufunc: Kernel
    arity: int
    dtype: dt.DType
    result: dt.DType
    #: Whether an array among the operands has another dtype.
    converts: bool = False


def for_any_result(ufunc: np.ufunc) -> Kernel:
    """NumPy's function as an `Operation` has it, which may be given an `out` with strides."""

    def apart(x: Value, out: Value) -> Value:
        if out is None:
            return ufunc(x)
        out[...] = ufunc(x)
        return out

    return apart if ufunc in NEEDS_DENSE_RESULT else ufunc


def _context(code: Code, operands: tuple[Value, ...]) -> Context:
    is_long = any([x.ndim > 1 and x.shape[-1] >= LONG_ROW for x in operands])
    is_by_rows = is_long and not any([type(x) is Operation and x.converts for x in code])
    return (BY_ROWS if is_by_rows else QUIET).copy()


def by_numpy(code: Code, operands: tuple[Value, ...], out: Value) -> Value:
    """Each step overwrites an earlier one's result if it can. Only the last writes to `out`."""
    given, last = iter(operands), len(code) - 1
    values: list[Value] = []
    made: list[dt.DType | None] = []  # the dtypes of those that are ours to overwrite
    for place, item in enumerate(code):
        if type(item) is not Operation:
            values.append(next(given))
            made.append(None)
            continue
        first = -item.arity
        spare = values[first] if made[first] is item.result else None
        if place == last and out is not None:
            spare = out
        elif spare is None and made[-1] is item.result:
            spare = values[-1]
        values[first:] = (item.ufunc(*values[first:], out=spare),)
        made[first:] = (item.result,)
    return values[0]


def _body(code: Code, operands: tuple[Value, ...]) -> Body:
    dtypes = [dt.FROM_NUMPY[x.dtype] for x in operands]
    steps: list[Apply] = []

    def applied(op: Elementwise, dtype: dt.DType, values: list[int], *params: Any) -> int:
        steps.append(Apply(dtype, tuple(values), op, params, ()))
        dtypes.append(dtype)
        return len(dtypes) - 1

    given, stack = iter(range(len(operands))), []
    for item in code:
        if type(item) is not Operation:
            stack.append(next(given))
            continue
        wanted, taken = item.dtype, stack[-item.arity :]
        taken = [k if dtypes[k] is wanted else applied(CAST, wanted, [k], wanted) for k in taken]
        stack[-item.arity :] = [applied(item.op, item.result, taken)]
    inputs = tuple([Load(dtype, 0, (), 0, ()) for dtype in dtypes[: len(operands)]])
    return Body(inputs, tuple(steps), tuple(stack))


def _windows(arrays: tuple[Value, ...], shape: Shape, order: Shape) -> list[Window]:
    lengths, windows = tuple([shape[axis] for axis in order]), []
    for k, x in enumerate(arrays):
        strides = np.broadcast_to(x, shape).strides
        steps = tuple([strides[axis] // x.itemsize for axis in order])
        windows.append(Window(k, x.dtype, lengths, 0, steps))
    return windows


class _Plan:
    """The loop for one code and set of strides, and the arguments of `np.empty` for its result."""

    def __init__(self, body: Body, boxes: list[Box], result: tuple[Any, ...], loops: Loops) -> None:
        form, self._table = table_of(body, boxes)
        self.rows, self.result = (self._table.ctypes.data, len(boxes)), result
        last: Any = body.steps[-1]
        # NumPy is as quick with one step, in one long loop.
        is_numpys = len(body.steps) == 1 == form.ndim and last.op not in UNVECTORISED
        self.loop: Loop = loops.loop_of(body, None if is_numpys else form)


def _map(code: Code, operands: tuple[Value, ...], like: Value, loops: Loops) -> _Plan:
    """A new result is laid out as NumPy's was, since that decides the order of a later sum."""
    windows = _windows((*operands, like), like.shape, memory_order(like.shape, [like.strides]))
    result = like.shape, like.dtype, "C" if like.flags.c_contiguous else "F"
    return _Plan(_body(code, operands), [(windows[0].shape, windows)], result, loops)


def _sum(axes: Shape, code: Code, operands: tuple[Value, ...], like: Value, loops: Loops) -> _Plan:
    """Each run of rows is a box, which adds to a total of its own whose strides there are 0."""
    shape, dtype, boxes = like.shape, code[-1].result, []
    total, runs = np.empty(reduced(shape, axes, True), like.dtype), runs_of(shape, axes)
    assert runs is not None
    axis, windows = runs[0], _windows((*operands, total, total), shape, tuple(range(len(shape))))
    for k, span in enumerate(parallel.spans(shape[axis], runs[1])):
        starts = [span.start * x.strides[axis] for x in windows[:-2]] + [k * total.size] * 2
        moved = [x._replace(offset=start) for x, start in zip(windows, starts, strict=True)]
        boxes.append((with_length(shape, axis, span.stop - span.start), moved))
    body = _body((*code, None, Operation(ADD, np.add, 2, dtype, dtype)), (*operands, total))
    return _Plan(body, boxes, ((len(boxes), *total.shape), like.dtype), loops)


class Expressions:
    """NumPy's kernels do the work until a loop has been earned and is ready, to the same bits.

    Either way there is one write, so an interrupt never leaves an array half done.
    """

    def __init__(self, loops: Loops) -> None:
        self._loops = loops
        #: By code and strides: a plan, or else what has been spent without one.
        self._plans: dict[Any, Any] = {}

    def compute(self, code: Code, operands: tuple[Value, ...], out: Value) -> Value:
        """`out` is None, or else overlaps no operand but one that is the very same elements."""
        is_one_step = len(code) == len(operands) + 1 and code[-1].op not in UNVECTORISED
        if is_one_step and operands[0].ndim < 2 and operands[-1].ndim < 2:
            return QUIET.copy().run(code[-1].ufunc, *operands, out=out)  # we would gain nothing
        key = out is None or out.strides, code, *map(_STRIDES, operands)
        if type(plan := self._plans.get(key)) is _Plan and (function := plan.loop.function):
            arrays = (*operands, np.empty(*plan.result) if out is None else out)
            function(id(arrays) + ITEMS_OFFSET, *plan.rows)
            return arrays[-1]
        result = _context(code, operands).run(by_numpy, code, operands, out)
        if out is not None or result.flags.forc:
            self._charge(key, _map, code, operands, result)
        return result

    def total(self, code: Code, operands: tuple[Value, ...], axes: Shape) -> Value:
        """The sum over axes that have `runs_of`, which are kept with length 1."""
        key = axes, None, code, *map(_STRIDES, operands)
        if type(plan := self._plans.get(key)) is _Plan and (function := plan.loop.function):
            totals = np.zeros(*plan.result)
            arrays = (*operands, totals, totals)
            function(id(arrays) + ITEMS_OFFSET, *plan.rows)
            return QUIET.copy().run(reduce, np.add, totals)
        terms = _context(code, operands).run(by_numpy, code, operands, None)
        if terms.flags.c_contiguous:
            self._charge(key, partial(_sum, axes), code, operands, terms)
        return QUIET.copy().run(SUM.host, terms, axes, True)

    def _charge(
        self, key: Any, make: Any, code: Code, operands: tuple[Value, ...], like: Value
    ) -> None:
        """Count a run by NumPy towards a plan, and then towards its loop."""
        work = sum([x.op.work if type(x) is Operation else 1 for x in code])
        cost, plan = like.size * code[-1].dtype.itemsize * work, self._plans.get(key, 0)
        if type(plan) is _Plan:
            self._loops.earned(plan.loop, cost, False)
            return
        if len(self._plans) >= _MAX_PLANS:
            self._plans.clear()
        is_paid = plan and plan + cost >= self._loops.target.planned_cost
        self._plans[key] = make(code, operands, like, self._loops) if is_paid else plan + cost
