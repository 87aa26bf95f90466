"""Compute an expression: a tree of arithmetic on arrays that is one loop, on one thread.

Its code is in postfix order. Each item is an `Operation`, or stands for the next of its operands.
"""

from __future__ import annotations

from contextvars import Context
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np

from ..._base import dtypes as dt
from ..._base.shapes import Shape
from ..._compiler.instructions import Apply, Load
from ..._compiler.lowering import memory_order
from ..._compiler.render.cpu import Body
from ..._primitives.base import LONG_ROW, Kernel, Value
from ..._primitives.elementwise import ADD, CAST, Elementwise
from .batches import ITEMS_OFFSET
from .executable import Loops
from .loops import Loop
from .tiles import BY_ROWS, table_of
from .windows import Window

_MAX_PLANS = 1024
_STRIDES = attrgetter("strides")
_QUIET = Context()
_QUIET.run(np.seterr, all="ignore")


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


def _context(code: tuple[Any, ...], operands: tuple[Value, ...]) -> Context:
    is_long = any([x.ndim > 1 and x.shape[-1] >= LONG_ROW for x in operands])
    is_by_rows = is_long and not any([type(x) is Operation and x.converts for x in code])
    return (BY_ROWS if is_by_rows else _QUIET).copy()


def by_numpy(code: tuple[Any, ...], operands: tuple[Value, ...], out: Value) -> Value:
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


def _body(code: tuple[Any, ...], operands: tuple[Value, ...]) -> Body:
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


class _Plan:
    """The loop for one code and set of strides, whose last array takes the result."""

    def __init__(
        self, code: tuple[Any, ...], arrays: tuple[Value, ...], like: Value, loops: Loops
    ) -> None:
        order = memory_order(like.shape, [like.strides])
        shape, windows = tuple([like.shape[axis] for axis in order]), []
        for k, x in enumerate(arrays):
            strides = np.broadcast_to(x, like.shape).strides
            steps = tuple([strides[axis] // x.itemsize for axis in order])
            windows.append(Window(k, x.dtype, shape, 0, steps))
        body = _body(code, arrays[:-1])
        form, self._table = table_of(body, [(shape, windows)])
        self.row = self._table.ctypes.data
        is_numpys = len(body.steps) == 1 == form.ndim  # one step, in one long loop
        self.loop: Loop = loops.loop_of(body, None if is_numpys else form)
        #: A new result is laid out as NumPy's was, since that decides the order of a later sum.
        self.result: Any = arrays[-1].shape, like.dtype, "C" if like.flags.c_contiguous else "F"


class Expressions:
    """NumPy's kernels do the work until a loop has been earned and is ready, to the same bits.

    Either way there is one write, so an interrupt never leaves an array half done.
    """

    def __init__(self, loops: Loops) -> None:
        self._loops = loops
        #: By code and strides: a plan, or else what has been spent without one.
        self._plans: dict[Any, Any] = {}

    def compute(self, code: tuple[Any, ...], operands: tuple[Value, ...], out: Value) -> Value:
        """`out` is None, or else overlaps no operand but one that is the very same elements."""
        if len(code) == len(operands) + 1 and operands[0].ndim < 2 and operands[-1].ndim < 2:
            return _QUIET.copy().run(code[-1].ufunc, *operands, out=out)  # we would gain nothing
        key = out is None or out.strides, code, *map(_STRIDES, operands)
        if type(plan := self._plans.get(key)) is _Plan and (function := plan.loop.function):
            arrays = (*operands, np.empty(*plan.result) if out is None else out)
            function(id(arrays) + ITEMS_OFFSET, plan.row, 1)
            return arrays[-1]
        result = _context(code, operands).run(by_numpy, code, operands, out)
        if out is not None or result.flags.forc:
            self._charge(key, code, (*operands, result), result)
        return result

    def total(self, code: tuple[Any, ...], operands: tuple[Value, ...], axes: Shape) -> Value:
        """The sum over axes that are kept with length 1, and are not the last.

        NumPy adds such rows one by one, and so does a loop whose result has a stride of 0 there.
        """
        key = axes, None, code, *map(_STRIDES, operands)
        if type(plan := self._plans.get(key)) is _Plan and (function := plan.loop.function):
            result = np.zeros(*plan.result)
            arrays = (*operands, result, result)
            function(id(arrays) + ITEMS_OFFSET, plan.row, 1)
            return result
        terms = _context(code, operands).run(by_numpy, code, operands, None)
        result = _QUIET.copy().run(terms.sum, axes, keepdims=True, initial=0)
        if terms.flags.c_contiguous:
            add = Operation(ADD, np.add, 2, code[-1].result, code[-1].result)
            self._charge(key, (*code, None, add), (*operands, result, result), terms)
        return result

    def _charge(
        self, key: Any, code: tuple[Any, ...], arrays: tuple[Value, ...], like: Value
    ) -> None:
        """Count a run by NumPy towards a plan, and then towards its loop."""
        cost, plan = like.size * code[-1].dtype.itemsize * len(code), self._plans.get(key, 0)
        if type(plan) is _Plan:
            self._loops.earned(plan.loop, cost, False)
            return
        if len(self._plans) >= _MAX_PLANS:
            self._plans.clear()
        is_paid = plan and plan + cost >= self._loops.target.planned_cost
        self._plans[key] = _Plan(code, arrays, like, self._loops) if is_paid else plan + cost
