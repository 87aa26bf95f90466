"""Compare our Jacobian of one call with finite differences of SciPy on NumPy's arrays."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

import mlx_array_api as xp

#: The largest error allowed, as a share of the largest slope of the same result.
TOLERANCE = {"float64": 1e-6, "float32": 2e-3}
#: Slopes that cancel to nothing are judged against this share of the result itself.
_FLOOR = 1e-2
_STEP = 2.0**-13

Outcome = Literal["right", "raises", "wrong"]


@dataclass(frozen=True)
class Case:
    """A call, and the arrays that it is differentiated along."""

    function: Callable[..., Any]
    arguments: Sequence[Any]


@dataclass(frozen=True)
class Finding:
    outcome: Outcome
    error: float = 0.0
    message: str = ""


def _parts(result: Any, namespace: Any) -> Iterator[Any]:
    """The real vectors in a result. Python's numbers count, for they may have cut a derivative."""
    if isinstance(result, tuple | list):
        for item in result:
            yield from _parts(item, namespace)
    elif hasattr(result, "statistic"):
        yield from _parts((result.statistic, result.pvalue), namespace)
    else:
        x = namespace.reshape(namespace.asarray(result), (-1,))
        for part in (x.real, x.imag) if namespace.isdtype(x.dtype, "complex floating") else (x,):
            yield namespace.astype(part, namespace.float64)


def _differences(case: Case, point: list[Any], position: int) -> Any:
    """Central differences of the fourth order, a column for each element of one argument."""
    x = point[position]

    def at(step: Any) -> Any:
        moved = [np.array(x + step if i == position else y) for i, y in enumerate(point)]
        return np.concatenate([*_parts(case.function(*moved), np)])

    steps = (_STEP * np.eye(x.size)).reshape(x.size, *x.shape)
    columns = [8 * (at(h) - at(-h)) - (at(2 * h) - at(-2 * h)) for h in steps]
    return np.stack(columns, axis=1) / (12 * _STEP)


def _error(case: Case, point: list[Any], found: Any, expected: Any) -> float:
    worst, start = 0.0, 0
    for part in _parts(case.function(*map(np.array, point)), np):
        rows, start = slice(start, start + part.size), start + part.size
        scale = max(np.abs(expected[rows]).max(), _FLOOR * np.abs(part).max(), 1e-6)
        error = np.abs(found[rows] - expected[rows]).max() / scale
        worst = max(worst, np.inf if np.isnan(error) else float(error))
    return worst


def compare(case: Case, position: int) -> list[Finding]:
    """What becomes of the derivative along one argument, in each precision."""
    # Both precisions start from the same numbers.
    point = [np.asarray(x, np.float32).astype(np.float64) for x in case.arguments]
    with warnings.catch_warnings(action="ignore"):
        expected = _differences(case, point, position)

    def vector(*args: Any) -> Any:
        # SciPy may write to its arguments.
        return xp.concat([*_parts(case.function(*[x.copy() for x in args]), xp)])

    findings = []
    for dtype in TOLERANCE:
        arrays = [xp.asarray(x.astype(dtype)) for x in point]
        with warnings.catch_warnings(action="ignore"):
            try:
                found = np.array(xp.jacobian(vector, position)(*arrays)).reshape(expected.shape)
            except TypeError as refusal:
                if "would lose track" not in str(refusal) and "differentiated" not in str(refusal):
                    raise
                findings.append(Finding("raises", message=str(refusal)))
                continue
            error = _error(case, point, found, expected)
        findings.append(Finding("right" if error <= TOLERANCE[dtype] else "wrong", error))
    return findings
