"""Filters that take a weighted sum of the neighbours."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from operator import add, sub
from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._api.replay import replayed
from ..._array.array import Array
from ..._base import dtypes as dt
from ..._base.devices import CPU
from ..._base.shapes import with_length
from ..._numpy.routines._common import cut, is_traced
from .._arguments import constant, operand, operands
from .._blocks import fuses, in_blocks, is_cut_cheaply
from .._delegation import computed
from ._arguments import (
    Output,
    centres,
    chosen_axes,
    one_axis,
    origins,
    over_all_axes,
    per_axis,
    truncated,
    working_dtype,
)
from ._windows import (
    Pass,
    boundary,
    extended,
    extended_along,
    filtered,
    neighbour,
    reach_of,
    sliding,
    under,
)

#: A kernel with more weights is one reduction over a view of all the windows.
_MOST_SLICES = 64
_LARGE = 2**16


def _scaled(weight: Any, x: Array) -> Array:
    return x if not isinstance(weight, Array) and weight == 1 else weight * x


def _reduced_windows(padded: Array, weights: Any, skips_zeros: bool) -> Array:
    ndim, kernel = padded.ndim, xp.asarray(weights, dtype=padded.dtype, device=padded.device)
    windows = xp.lib.stride_tricks.sliding_window_view(padded, weights.shape)
    shape = windows.shape[:ndim]
    windows = xp.permute_dims(windows, (*range(ndim, 2 * ndim), *range(ndim)))
    kernel = kernel.reshape(*weights.shape, *[1] * ndim)

    def rows(start: int, stop: int) -> Array:
        terms = kernel * cut(windows, ndim, start, stop)
        terms = xp.where(kernel == 0, 0, terms) if skips_zeros else terms
        return xp.sum(terms, axis=tuple(range(ndim)))

    return in_blocks(rows, shape, 0 if fuses(padded) else weights.size, padded)


def _line_terms(views: list[Array], weights: list[Any]) -> Iterator[Array]:
    """Where the weights are even or odd, two neighbours share a product."""
    half = len(weights) // 2
    for sign, pair in ((1, add), (-1, sub)):
        if len(weights) % 2 and weights[:half] == [sign * w for w in weights[:half:-1]]:
            yield _scaled(weights[half], views[half])
            yield from (_scaled(weights[i], pair(views[i], views[~i])) for i in range(half))
            return
    yield from (_scaled(weights[i], views[i]) for i in range(-1, len(weights) - 1))


def _terms(padded: Array, weights: Any, is_line: bool) -> Iterator[Array]:
    """They come one by one, so that each is added before the next is recorded."""
    shape = weights.shape
    if not isinstance(weights, np.ndarray):
        weights = weights.astype(padded.dtype, copy=False)
        for tap in np.ndindex(shape):
            w, x = weights[tap], neighbour(padded, shape, tap)
            yield w * (x if is_line else xp.where((w != 0) | xp.isfinite(x), x, 0))
    elif is_line:
        views = [neighbour(padded, shape, tap) for tap in np.ndindex(shape)]
        yield from _line_terms(views, weights.ravel().tolist())
    elif not weights.any():
        yield xp.zeros_like(neighbour(padded, shape, (0,) * len(shape)))
    else:
        for w, tap in zip(weights.ravel().tolist(), np.ndindex(shape), strict=True):
            if w:
                yield _scaled(w, neighbour(padded, shape, tap))


def _weighted_sum(padded: Array, weights: Any, is_line: bool, in_order: bool) -> Array:
    """The correlation with weights of as many axes, which are NumPy's if they are known.

    Unless the kernel `is_line`, a weight of 0 hides even a NaN. A result that will be truncated
    is summed `in_order`, since its last bit can decide between two integers.
    """
    is_known = isinstance(weights, np.ndarray)
    count = np.count_nonzero(weights) if is_known else weights.size
    # The adjoint of overlapping windows is a scatter, and the CPU vectorises only the slices.
    has_derivative = is_traced(padded) or (not is_known and is_traced(weights))
    repays_slices = padded.device is CPU and padded.size >= _LARGE
    if count <= _MOST_SLICES or in_order or has_derivative or repays_slices:
        return reduce(add, _terms(padded, weights, is_line))
    hides = not is_line and not (is_known and count == weights.size)
    return _reduced_windows(padded, weights, hides)


@replayed
def _correlated(
    x: Array,
    weights: Any,
    centre: Sequence[int],
    mode: str,
    cval: Any,
    dtype: dt.DType,
    is_line: bool,
) -> Array:
    if not x.size:
        return x.astype(dtype)
    padded = extended(x.astype(working_dtype(x.dtype, dtype)), weights.shape, centre, mode, cval)
    return truncated(_weighted_sum(padded, weights, is_line, dtype.kind in "biu"), dtype)


def _correlate(
    name: str, input: Any, weights: Any, axes: Any, output: Any, mode: Any, cval: Any, origin: Any
) -> Any:
    x, kernel = operands(input, weights)
    is_line, flips = name.endswith("1d"), name.startswith("convolve")
    is_complex = "c" in (x.dtype.kind, kernel.dtype.kind)
    if isinstance(cval, complex) and x.dtype.kind != "c":
        error = ValueError if is_complex else TypeError
        raise error(f"{name}: Cannot provide a complex-valued cval when the input is real")
    if not kernel.size or (is_line and kernel.ndim != 1):
        raise RuntimeError(f"{name}: no filter weights given")
    axes = [one_axis(name, axes, x.ndim)] if is_line else chosen_axes(name, axes, x.ndim)
    target = Output.of(name, output, x.dtype, x.shape, is_complex)
    is_known = not is_traced(kernel) and (xp.is_evaluated(kernel) or target.dtype.kind in "biu")
    w = constant(weights if type(weights) is not Array else kernel) if is_known else kernel
    w = over_all_axes(name, "weights", w, axes, x.ndim)
    centre = centres(name, w.shape, origins(name, origin, axes, x.ndim), flips)
    if flips:
        w = w[(*[slice(None, None, -1)] * x.ndim, ...)]
    elif kernel.dtype.kind == "c":
        w = w.conj()
    step = under(_correlated, w, centre, boundary(name, mode), cval, target.dtype, is_line)
    return target.deliver(filtered(x, step))


@computed("ndimage")
def correlate(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The sum of each element's neighbours, times the conjugates of the `weights`."""
    return _correlate("correlate", input, weights, axes, output, mode, cval, origin)


@computed("ndimage")
def convolve(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The sum of each element's neighbours, times the reversed `weights`."""
    return _correlate("convolve", input, weights, axes, output, mode, cval, origin)


@computed("ndimage")
def correlate1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> Array:
    """`correlate` along one axis."""
    return _correlate("correlate1d", input, weights, axis, output, mode, cval, origin)


@computed("ndimage")
def convolve1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> Array:
    """`convolve` along one axis."""
    return _correlate("convolve1d", input, weights, axis, output, mode, cval, origin)


def _line(x: Array, weights: Any, axis: int, mode: str, cval: Any, dtype: dt.DType) -> Pass:
    """The correlation along one axis with a centred kernel."""
    kernel = weights if type(weights) is Array else np.asarray(weights)
    kernel = kernel.reshape(with_length((1,) * x.ndim, axis, len(weights)))
    return under(_correlated, kernel, [n // 2 for n in kernel.shape], mode, cval, dtype, True)


def along(x: Array, weights: Any, axis: int, mode: str, cval: Any, dtype: dt.DType) -> Array:
    return filtered(x, _line(x, weights, axis, mode, cval, dtype))


@replayed
def _in_turn(x: Array, weights: Any, axes: Sequence[int], mode: str) -> Array:
    for axis in axes:
        shape = with_length((1,) * x.ndim, axis, len(weights))
        padded = extended_along(x, axis, len(weights), len(weights) // 2, mode, 0)
        x = _weighted_sum(padded, weights.reshape(shape), True, False)
    return x


def along_each(x: Array, weights: Any, axes: Sequence[int], mode: str) -> Array:
    """One kernel along several axes. As one program, that frees each array once it is read."""
    if len(axes) == 2 and x.size and not is_cut_cheaply(x):  # more would be too long to replay
        return _in_turn(x, weights, axes, mode)
    for axis in axes:
        x = along(x, weights, axis, mode, 0, x.dtype)
    return x


def _start(name: str, input: Any, output: Any) -> tuple[Array, Output]:
    x = operand(input)
    return x, Output.of(name, output, x.dtype, x.shape, x.dtype.kind == "c")


def _modes(name: str, mode: Any, count: int) -> list[str]:
    return [boundary(name, each) for each in per_axis(name, mode, count)]


def _gaussian(name: str, sigma: Any, order: int, truncate: float, radius: Any) -> Any:
    """The weights that correlate to a derivative of the Gaussian."""
    is_variable = type(sigma) is Array and is_traced(sigma)
    if radius is None:
        radius = int(truncate * float(constant(sigma)) + 0.5)
    if not isinstance(radius, numbers.Integral) or int(radius) < 0:
        raise ValueError(f"{name}: Radius must be a nonnegative integer, not {radius!r}")
    if order < 0:
        raise ValueError(f"{name}: order must be non-negative")
    place: Any = np.arange(-int(radius), int(radius) + 1.0)
    if is_variable:
        place = xp.asarray(place, dtype=working_dtype(sigma.dtype), device=sigma.device)
    variance = sigma * sigma if is_variable else float(sigma) ** 2
    bell = (xp.exp if is_variable else np.exp)(-0.5 / variance * place**2)
    # Hermite's recurrence gives the polynomial in front of each derivative.
    before, factor = 0.0, 1.0
    for n in range(order):
        before, factor = factor, (place * factor - n * before) / variance
    return factor * (bell / bell.sum())


@computed("ndimage")
def gaussian_filter1d(
    input: Any,
    sigma: Any,
    axis: int = -1,
    order: int = 0,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> Array:
    """Smooth along one axis with a Gaussian, or with its derivative of some `order`."""
    name = "gaussian_filter1d"
    x, target = _start(name, input, output)
    weights, axis = _gaussian(name, sigma, order, truncate, radius), one_axis(name, axis, x.ndim)
    return target.deliver(along(x, weights, axis, boundary(name, mode), cval, target.dtype))


@computed("ndimage")
def gaussian_filter(
    input: Any,
    sigma: Any,
    order: Any = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    truncate: float = 4.0,
    *,
    radius: Any = None,
    axes: Any = None,
) -> Array:
    """`gaussian_filter1d` along each axis in turn. It has a derivative along `sigma` too."""
    name = "gaussian_filter"
    x, target = _start(name, input, output)
    axes = chosen_axes(name, axes, x.ndim)
    options = [per_axis(name, option, len(axes)) for option in (sigma, order, radius)]
    each = zip(axes, _modes(name, mode, len(axes)), *options, strict=True)
    passes = [
        _line(x, _gaussian(name, width, n, truncate, reach), axis, edge, cval, target.dtype)
        for axis, edge, width, n, reach in each
        if constant(width) > 1e-15
    ]
    return target.deliver(filtered(x, *passes))


@replayed
def _averaged(
    x: Array, axis: int, size: int, centre: int, mode: str, cval: Any, dtype: dt.DType
) -> Array:
    if not x.size:
        return x
    padded = extended_along(x.astype(working_dtype(x.dtype, dtype)), axis, size, centre, mode, cval)
    return truncated(sliding(add, padded, axis, size) / size, dtype)


def _average(
    name: str, size: int, axis: int, mode: str, cval: Any, origin: int, dtype: dt.DType
) -> Pass:
    if size < 1:
        raise RuntimeError(f"{name}: incorrect filter size {size}")
    (centre,) = centres(name, (size,), [origin])
    options = axis, size, centre, mode, cval, dtype
    return Pass(_averaged, options, reach_of(size, centre, axis), mode)


@computed("ndimage")
def uniform_filter1d(
    input: Any,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> Array:
    """The mean of `size` neighbours along one axis."""
    name = "uniform_filter1d"
    x, target = _start(name, input, output)
    axis, mode = one_axis(name, axis, x.ndim), boundary(name, mode)
    return target.deliver(filtered(x, _average(name, size, axis, mode, cval, origin, target.dtype)))


@computed("ndimage")
def uniform_filter(
    input: Any,
    size: Any = 3,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The mean of a box of neighbours."""
    name = "uniform_filter"
    x, target = _start(name, input, output)
    axes = chosen_axes(name, axes, x.ndim)
    options = [per_axis(name, option, len(axes)) for option in (size, origin)]
    each = zip(axes, _modes(name, mode, len(axes)), *options, strict=True)
    passes = [
        _average(name, int(taps), axis, edge, cval, int(shift), target.dtype)
        for axis, edge, taps, shift in each
        if taps > 1
    ]
    return target.deliver(filtered(x, *passes))


def _edges(name: str, input: Any, axis: int, output: Any, mode: Any, cval: Any, middle: int) -> Any:
    x, target = _start(name, input, output)
    axis, modes = one_axis(name, axis, x.ndim), _modes(name, mode, x.ndim)
    lines = {axis: [-1, 0, 1]} | {k: [1, middle, 1] for k in range(x.ndim) if k != axis}
    passes = [_line(x, weights, k, modes[k], cval, target.dtype) for k, weights in lines.items()]
    return target.deliver(filtered(x, *passes))


@computed("ndimage")
def sobel(
    input: Any, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0
) -> Array:
    """The central difference along one axis, smoothed by ``[1, 2, 1]`` along the others."""
    return _edges("sobel", input, axis, output, mode, cval, 2)


@computed("ndimage")
def prewitt(
    input: Any, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0
) -> Array:
    """The central difference along one axis, smoothed by ``[1, 1, 1]`` along the others."""
    return _edges("prewitt", input, axis, output, mode, cval, 1)


def _summed_over_axes(
    name: str, x: Array, mode: Any, axes: list[int], term: Callable[[int, str], Array]
) -> Array:
    return reduce(add, map(term, axes, _modes(name, mode, len(axes)))) if axes else x


@computed("ndimage")
def laplace(
    input: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, *, axes: Any = None
) -> Array:
    """The sum of the second differences along the axes."""
    x, target = _start("laplace", input, output)

    def term(axis: int, edge: str) -> Array:
        return along(x, [1, -2, 1], axis, edge, cval, target.dtype)

    axes = chosen_axes("laplace", axes, x.ndim)
    return target.deliver(_summed_over_axes("laplace", x, mode, axes, term))


@computed("ndimage")
def gaussian_laplace(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> Array:
    """The sum of the second derivatives of the smoothed array. Keywords are `gaussian_filter`'s."""
    name = "gaussian_laplace"
    x, target = _start(name, input, output)
    axes = chosen_axes(name, axes, x.ndim)
    widths = dict(zip(axes, per_axis(name, sigma, len(axes)), strict=True))
    sigmas = [widths.get(axis, 0) for axis in range(x.ndim)]

    def term(axis: int, edge: str) -> Array:
        order = with_length((0,) * x.ndim, axis, 2)
        return gaussian_filter(x, sigmas, order, target.dtype, edge, cval, **kwargs)

    return target.deliver(_summed_over_axes(name, x, mode, axes, term))


@computed("ndimage")
def gaussian_gradient_magnitude(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> Array:
    """The length of the smoothed array's gradient. Keywords are `gaussian_filter`'s."""
    name = "gaussian_gradient_magnitude"
    x, target = _start(name, input, output)
    axes = chosen_axes(name, axes, x.ndim)

    def term(axis: int, edge: str) -> Array:
        order = with_length((0,) * x.ndim, axis, 1)
        slope = gaussian_filter(x, sigma, order, target.dtype, edge, cval, **kwargs)
        return slope * slope

    total = _summed_over_axes(name, x, mode, axes, term)
    return target.deliver(xp.sqrt(total) if axes else total)
