"""The running maximum or minimum of real numbers, which NaN wins."""

from __future__ import annotations

from math import prod

import numpy as np

from .base import Primitive, Value, like_first

_LONG_ROW = 512  # repays a call of its own, since NumPy walks down one column after another


def _host(x: Value, axis: int, greatest: bool) -> Value:
    join = np.maximum if greatest else np.minimum
    if prod(x.shape[axis + 1 :]) < _LONG_ROW:
        return join.accumulate(x, axis)
    result = np.empty(x.shape, x.dtype)
    rows, totals = np.moveaxis(x, axis, 0), np.moveaxis(result, axis, 0)
    totals[0] = rows[0]
    for last, row, total in zip(totals, rows[1:], totals[1:], strict=False):
        join(last, row, out=total)
    return result


#: It is recorded only for the host or a target that asks for it, and where no transform sees it.
#: Elsewhere it is composed, and so it needs no lowering.
RUNNING_EXTREME = Primitive("running_extreme", like_first, None, _host)  # type: ignore[arg-type]
