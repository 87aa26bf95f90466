"""Filters with feedback, given as polynomials or as second-order sections."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import mlx_array_api as xp

from ..._array.array import Array
from ..._base import dtypes as dt
from ..._numpy.routines._common import known
from .._arguments import operand
from .._delegation import Unsupported
from .._recurrence import from_rest, from_states
from .._refusals import Invalid, checked
from ._common import axis_of, coefficients, from_last, samples, stretch, to_last, whole_number
from ._fir import filtered

_PADDINGS = {"odd": "antireflect", "even": "reflect", "constant": "edge", None: "edge"}


def _common_dtype(*arrays: Array) -> dt.DType:
    dtype = xp.result_type(*arrays)
    if dtype.kind not in "fc" or dt.is_half(dtype):
        raise Unsupported(f"dtype {dtype}")
    return dtype


def _polynomials(b: Any, a: Any) -> tuple[Array, Array]:
    b, a = (xp.atleast_1d(coefficients(each)) for each in (b, a))
    if b.ndim > 1 or a.ndim > 1 or not b.size or not a.size:
        raise Invalid(f"b and a must be vectors, not of shapes {b.shape} and {a.shape}")
    if known(a[0] == 0):
        raise Invalid("a[0] must not be 0")
    return b, a


def _as_section(b: Array, a: Array, dtype: dt.DType) -> tuple[Array, Array]:
    """Both as one row of the same length, with a[0] = 1."""
    b, a, width = b.astype(dtype), a.astype(dtype), max(b.size, a.size)
    return stretch(b / a[0], 0, width)[None], stretch(a / a[0], 0, width)[None]


def _sections(sos: Any) -> Array:
    result = xp.atleast_2d(coefficients(sos))
    if result.shape[1:] != (6,) or not result.size:
        raise Invalid(f"sos must have the shape (sections, 6), not {result.shape}")
    if known(xp.any(result[:, 3] != 1)):
        raise Invalid("sos[:, 3] must be all ones")
    return result


def _without_feedback(b: Array, x: Array, zi: Array) -> tuple[Array, Array]:
    length, order = x.shape[-1], b.size - 1
    y = filtered(b, x, 0, length) + stretch(zi, 0, length)
    return y, filtered(b, x, length, order) + stretch(zi, length, length + order) if order else zi


@checked("signal")
def lfilter(b: Any, a: Any, x: Any, axis: int = -1, zi: Any = None) -> Any:
    """Solve ``a[0] * y[n] + a[1] * y[n - 1] + ... = b[0] * x[n] + b[1] * x[n - 1] + ...``.

    With initial states `zi`, of the transposed direct form II, it also returns the final ones.
    """
    x, (b, a) = samples(x), _polynomials(b, a)
    axis, states = axis_of(x, axis), [] if zi is None else [operand(zi, x)]
    dtype, has_feedback = _common_dtype(b, a, x, *states), a.size > 1
    x, (b, a) = to_last(x, axis).astype(dtype, copy=False), _as_section(b, a, dtype)
    if zi is None:
        y = from_rest(x, b, a) if has_feedback else filtered(b[0], x, 0, x.shape[-1])
        return from_last(y, axis)
    shape, z = (*x.shape[:-1], b.size - 1), states[0].astype(dtype)
    fits = z.ndim == x.ndim and z.shape[axis] == shape[-1]
    if not fits or any(
        [n not in (1, m) for n, m in zip(to_last(z, axis).shape, shape, strict=True)]
    ):
        raise Invalid(f"zi of shape {z.shape} does not fit x and a filter of order {shape[-1]}")
    z = xp.broadcast_to(to_last(z, axis), shape)
    if has_feedback:
        y, z = from_states(x, b, a, z[..., None, :])
        z = z[..., 0, :]
    else:
        y, z = _without_feedback(b[0], x, z)
    return from_last(y, axis), from_last(z, axis)


@checked("signal")
def sosfilt(sos: Any, x: Any, axis: int = -1, zi: Any = None) -> Any:
    """Filter by each row of `sos` in turn: three coefficients of `b`, then three of `a`.

    With initial states `zi`, two for each section, it also returns the final ones.
    """
    x, sos = samples(x), _sections(sos)
    axis, states = axis_of(x, axis), [] if zi is None else [operand(zi, x)]
    dtype = _common_dtype(sos, x, *states)
    shape = len(sos), *x.shape[:axis], 2, *x.shape[axis + 1 :]
    x, sos = to_last(x, axis).astype(dtype, copy=False), sos.astype(dtype)
    if zi is None:
        return from_last(from_rest(x, sos[:, :3], sos[:, 3:]), axis)
    if states[0].shape != shape:
        raise Invalid(f"zi must have the shape {shape}, not {states[0].shape}")
    z = xp.moveaxis(states[0].astype(dtype), (0, axis + 1), (-2, -1))
    y, z = from_states(x, sos[:, :3], sos[:, 3:], z)
    return from_last(y, axis), xp.moveaxis(z, (-2, -1), (0, axis + 1)).copy()


def _settled(b: Array, a: Array) -> Array:
    """The states of a cascade whose input has always been 1."""
    denominators = a.sum(1, keepdims=True)
    if known(xp.any(denominators == 0)):
        raise Invalid("a filter with a pole at 1 never settles")
    gains = b.sum(1, keepdims=True) / denominators
    states = xp.cumulative_sum((b - a * gains)[:, :0:-1], axis=1)[:, ::-1]
    if len(b) == 1:
        return states
    return states * xp.cumulative_prod(gains[:-1], axis=0, include_initial=True)


def _both_ways(
    run: Callable[[Array], Array], x: Array, axis: int, padtype: Any, padlen: Any, dtype: dt.DType
) -> Array:
    if padtype not in _PADDINGS:
        raise Invalid(f"padtype must be 'odd', 'even', 'constant' or None, not {padtype!r}")
    if x.dtype is xp.bool:
        raise Unsupported("dtype bool")
    axis = axis_of(x, axis)
    length, margin = x.shape[axis], 0 if padtype is None else whole_number("padlen", padlen, 0)
    if length <= margin:
        raise Invalid(f"x must be longer than padlen, {margin}")
    x = stretch(to_last(x, axis), -margin, length + margin, _PADDINGS[padtype]).astype(dtype)
    for _ in range(2):
        x = run(x)[..., ::-1]
    return from_last(x[..., margin : margin + length], axis)


def _from_settled(b: Array, a: Array) -> Callable[[Array], Array]:
    states = _settled(b, a)
    return lambda x: from_states(x, b, a, states * x[..., :1, None])[0]


@checked("signal")
def filtfilt(
    b: Any,
    a: Any,
    x: Any,
    axis: int = -1,
    padtype: str | None = "odd",
    padlen: int | None = None,
    method: str = "pad",
    irlen: int | None = None,
) -> Array:
    """`lfilter` forwards and then backwards, which shifts no phase. The ends are padded first."""
    if method != "pad":
        raise Unsupported(f"method {method!r}")
    x, (b, a) = samples(x), _polynomials(b, a)
    if max(b.size, a.size) == 1:
        raise Unsupported("a filter of order 0")
    exact = xp.result_type(b, a).kind not in "fc"
    dtype = _common_dtype(b.astype(xp.float64) if exact else b, a, x)
    has_feedback, (b, a) = a.size > 1, _as_section(b, a, dtype)

    def fir(y: Array) -> Array:
        return filtered(b[0], y, 0, y.shape[-1], mode="edge")

    run = _from_settled(b, a) if has_feedback else fir
    return _both_ways(run, x, axis, padtype, 3 * b.size if padlen is None else padlen, dtype)


@checked("signal")
def sosfiltfilt(
    sos: Any, x: Any, axis: int = -1, padtype: str | None = "odd", padlen: int | None = None
) -> Array:
    """`sosfilt` forwards and then backwards, which shifts no phase. The ends are padded first."""
    x, sos = samples(x), _sections(sos)
    dtype = _common_dtype(sos if sos.dtype.kind in "fc" else sos.astype(xp.float64), x)
    if padlen is None:  # poles and zeros at the origin do not add to the order
        padlen = 3 * (2 * len(sos) + 1 - int((sos[:, 2::3] == 0).sum(0).min()))
    sos = sos.astype(dtype)
    return _both_ways(_from_settled(sos[:, :3], sos[:, 3:]), x, axis, padtype, padlen, dtype)
