"""Linear recurrences with constant coefficients, along the last axis.

All the arrays of a call have one dtype: float32, float64, or a complex one. `b` and `a` have the
shape (sections, order + 1), with an order of at least 1, and ``a[:, 0]`` counts as 1. Each section
computes ``y[t] = b[0] * x[t] + ... + b[order] * x[t - order] - a[1] * y[t - 1] - ...`` from the
outputs of the one before.
"""

from __future__ import annotations

from .._array.array import Array, wrap
from .._array.handle import load
from .._primitives.recurrence import RECURRENCE, RECURRENCE_FROM
from .._runtime.record import record, record_many
from .._transforms import recurrence_rules  # noqa: F401  (it defines rules)


def from_rest(x: Array, b: Array, a: Array) -> Array:
    """The outputs, if all was zero before the first input."""
    return wrap(record(RECURRENCE, (load(x), load(b), load(a))))


def from_states(x: Array, b: Array, a: Array, zi: Array) -> tuple[Array, Array]:
    """The outputs and the final states.

    The states, of shape (*x.shape[:-1], sections, order), are what the past adds to each
    section's next outputs.
    """
    if not x.size:
        return x.copy(), zi.copy()
    y, zf = record_many(RECURRENCE_FROM, (load(x), load(b), load(a), load(zi)))
    return wrap(y), wrap(zf)
