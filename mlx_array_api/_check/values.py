"""The data that checks compute with, and how they judge a result."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from .._api.creation import asarray
from .._array.handle import load
from .._ir.node import Node
from .._primitives.base import Value

#: It raises if something is wrong, and may return a line for the report.
Check: TypeAlias = Callable[[], str | None]


class WrongValue(Exception):
    """A result differs from NumPy's."""


def sample(shape: tuple[int, ...], dtype: str, seed: int = 0) -> Value:
    """Seeded data: floats of order one, and integers over their whole range."""
    rng = np.random.default_rng(seed)
    kind = np.dtype(dtype).kind
    if kind == "b":
        return rng.random(shape) < 0.5
    if kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    values = rng.standard_normal(shape)
    return np.asarray(values + 1j * rng.standard_normal(shape) if kind == "c" else values, dtype)


def as_node(x: Value) -> Node:
    return load(asarray(x))


def widened(x: Value) -> Value:
    """Floats in double precision, so that NumPy's own rounding does not count against us."""
    return x.astype(np.promote_types(x.dtype, np.float64)) if x.dtype.kind in "fc" else x


def compare(what: str, actual: Value, expected: Value, ulps: float = 0, scale: float = 0) -> None:
    """Floats may differ by `ulps` epsilons of their magnitude, or of `scale` if that is greater."""
    actual, expected = np.array(actual), np.asarray(expected)
    if actual.shape != expected.shape:
        raise WrongValue(f"{what}: the shape is {actual.shape}, not {expected.shape}")
    if actual.dtype.kind in "fc":
        info = np.finfo(actual.dtype)
        expected = expected.astype(actual.dtype)
        allowed = ulps * float(info.eps) * np.maximum(np.abs(widened(expected)), scale)
        # A device may flush subnormals to zero, which has a line of its own in the report.
        close = np.abs(widened(actual) - expected) <= np.maximum(allowed, info.smallest_normal)
        right = np.where(np.isfinite(expected), close, actual == expected)
        right |= np.isnan(actual) & np.isnan(expected)
    else:
        right = actual == expected
    if not right.all():
        at = tuple(np.argwhere(~right)[0].tolist())
        raise WrongValue(
            f"{what}: {np.count_nonzero(~right)} of {right.size} values are wrong; "
            f"{list(at)} is {actual[at]!s}, not {expected[at]!s}"
        )
