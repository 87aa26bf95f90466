"""Labels from 1 for the connected groups of true elements, in the order of their first elements.

The parameter lists the steps from an element to its earlier neighbours, in row-major order.
"""

from __future__ import annotations

from importlib import import_module
from math import prod

import numpy as np

from .._base import dtypes as dt
from .._base.shapes import Shape
from .base import Primitive, Result, Spec, Value

Steps = tuple[Shape, ...]


def _rule(mask: Spec, steps: Steps) -> Result:
    return mask.shape, dt.int32 if prod(mask.shape) < 2**31 - 2 else dt.int64


def _host(mask: Value, steps: Steps) -> Value:
    structure = np.zeros((3,) * mask.ndim, bool)
    for step in steps:
        structure[tuple(np.add(step, 1))] = True
    labels = np.empty(mask.shape, _rule(mask, steps)[1]._numpy)
    import_module("scipy.ndimage").label(mask, structure | np.flip(structure), labels)
    return labels


#: A row of the routing table keeps it from MLX, so it needs no lowering.
COMPONENTS = Primitive("components", _rule, None, _host)  # type: ignore[arg-type]
