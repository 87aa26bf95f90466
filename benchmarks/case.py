"""What a benchmark consists of."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np


@dataclass
class Case:
    name: str
    #: Makes the NumPy inputs.
    data: Callable[[np.random.Generator], list[Any]]
    #: Takes the namespace and the inputs, and returns an array or a tuple of them.
    run: Callable[..., Any]
    #: The computation as text, for the contenders that compile nothing but formulas.
    formula: str | None = None
    #: Whether it calls SciPy or scikit-learn.
    needs_standard: bool = False
    #: How far answers may be from NumPy's, relative to their largest value; by default by dtype.
    tolerance: float | None = None
    #: Whether the contenders that compile a function take part.
    compiles: bool = False
    #: Whether what is timed is the gradient of `run`, for its first input.
    gradient: bool = False
    #: The contenders that do not take part.
    left_out: frozenset[str] = frozenset()


@cache
def normal(
    dtype: str, *shapes: int | tuple[int, ...]
) -> Callable[[np.random.Generator], list[Any]]:
    return lambda rng: [rng.standard_normal(shape, dtype) for shape in shapes]
