"""Morphology of grey levels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._array.array import Array
from .._delegation import computed
from ._arguments import Output, real_input
from ._order import extreme

#: It gives the dtype of the output. As in SciPy, one that is told it is `first` gives the input's.
Step = Callable[..., Array]


def _morph(
    name: str,
    formula: Callable[[Array, Step, Step], Array],
    input: Any,
    size: Any,
    footprint: Any,
    structure: Any,
    output: Any,
    *options: Any,
) -> Any:
    """Apply a formula in the array, its erosion and its dilation."""
    if size is None and footprint is None and structure is None:
        raise ValueError(f"{name}: size, footprint, or structure must be specified")
    x = real_input(name, input)
    target = Output.of(name, output, x.dtype, x.shape)
    element: Any = size, footprint, structure, *options

    def erode(y: Array, first: bool = False) -> Array:
        return extreme(name, xp.minimum, y, x.dtype if first else target.dtype, *element)

    def dilate(y: Array, first: bool = False) -> Array:
        return extreme(
            name, xp.maximum, y, x.dtype if first else target.dtype, *element, dilates=True
        )

    return target.deliver(formula(x, erode, dilate))


def _if_array(output: Any) -> Any:
    """SciPy's gradient and Laplacian ignore an `output` that is only a dtype."""
    return output if isinstance(output, Array | np.ndarray) else None


def _less(a: Array, b: Array) -> Array:
    return a ^ b if a.dtype.kind == b.dtype.kind == "b" else a - b


@computed("ndimage")
def grey_erosion(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The least of the neighbours, each less its height in the `structure`."""
    given = input, size, footprint, structure, output, mode, cval, origin, axes
    return _morph("grey_erosion", lambda x, erode, dilate: erode(x), *given)


@computed("ndimage")
def grey_dilation(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The greatest of the neighbours, each plus its height in the reversed `structure`."""
    given = input, size, footprint, structure, output, mode, cval, origin, axes
    return _morph("grey_dilation", lambda x, erode, dilate: dilate(x), *given)


@computed("ndimage")
def grey_opening(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The dilation of the erosion, which removes small bright spots."""
    given = input, size, footprint, structure, output, mode, cval, origin, axes
    return _morph("grey_opening", lambda x, erode, dilate: dilate(erode(x, True)), *given)


@computed("ndimage")
def grey_closing(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The erosion of the dilation, which removes small dark spots."""
    given = input, size, footprint, structure, output, mode, cval, origin, axes
    return _morph("grey_closing", lambda x, erode, dilate: erode(dilate(x, True)), *given)


@computed("ndimage")
def morphological_gradient(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The dilation less the erosion."""
    given = input, size, footprint, structure, _if_array(output), mode, cval, origin, axes
    return _morph(
        "morphological_gradient", lambda x, erode, dilate: dilate(x, True) - erode(x), *given
    )


@computed("ndimage")
def morphological_laplace(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The sum of the dilation and the erosion, less twice the array."""
    given = input, size, footprint, structure, _if_array(output), mode, cval, origin, axes
    return _morph(
        "morphological_laplace", lambda x, erode, dilate: dilate(x, True) + erode(x) - x - x, *given
    )


@computed("ndimage")
def white_tophat(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The array less its opening: the small bright spots."""
    given = input, size, footprint, structure, output, mode, cval, origin, axes
    return _morph("white_tophat", lambda x, erode, dilate: _less(x, dilate(erode(x, True))), *given)


@computed("ndimage")
def black_tophat(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The closing less the array: the small dark spots."""
    given = input, size, footprint, structure, output, mode, cval, origin, axes
    return _morph("black_tophat", lambda x, erode, dilate: _less(erode(dilate(x, True)), x), *given)
