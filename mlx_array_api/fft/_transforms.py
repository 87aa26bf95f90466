"""The transforms. Input is cut or padded with zeros to the lengths `n` or `s`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from .. import _dtypes as dt
from .._array.array import Array, as_array, wrap
from .._array.operands import node_of
from .._graph.convert import cast, full
from .._primitives.base import Primitive
from .._primitives.fft import FFT, IFFT, IRFFT, RFFT
from .._runtime.record import record
from .._shapes import as_axes, as_int, as_ints, check_limits

#: Which direction is divided by the length; "ortho" divides both by its square root.
Norm = Literal["backward", "ortho", "forward"]
_OPPOSITE = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


def _norm(name: str, norm: str | None) -> str:
    if norm not in (None, *_OPPOSITE):
        raise ValueError(
            f"{name}: Invalid norm value {norm!r}; use 'backward', 'ortho' or 'forward'"
        )
    return norm or "backward"


def _transform(name: str, op: Primitive, x: Any, s: Any, axes: Any, norm: str | None) -> Array:
    node = node_of(name, x)
    if op is RFFT and node.dtype.kind == "c":
        raise TypeError(f"{name}: the input must be real, not {node.dtype}")
    dtype = dt.widened(dt.floating(node.dtype))
    node = cast(node, dtype if op is RFFT else dt.complex_of(dtype))
    given = None if s is None else as_ints(name, "each length", s)
    if axes is None and given is not None:
        axes = range(-len(given), 0)
    axes = as_axes(name, axes, len(node.shape))
    lengths = [node.shape[axis] for axis in axes]
    if given is not None:
        if len(given) != len(axes):
            raise ValueError(f"{name}: s={s} and axes={axes} have different lengths")
        lengths = [old if new == -1 else new for old, new in zip(lengths, given, strict=True)]
    elif op is IRFFT and lengths:
        lengths[-1] = 2 * (lengths[-1] - 1)
    if not axes and op in (FFT, IFFT):
        return wrap(node)
    if min(lengths, default=0) < 1:
        raise ValueError(f"{name}: Invalid number of FFT data points {tuple(lengths)}")
    params = check_limits(name, tuple(lengths)), axes, _norm(name, norm)
    if not node.size:
        shape, dtype = op.rule(node, *params)
        return wrap(full(name, shape, 0, dtype, node.device))
    return wrap(record(op, (node,), *params))


def _along(name: str, op: Primitive, x: Any, n: int | None, axis: int, norm: str | None) -> Array:
    if n is not None and as_int(name, "n", n) < 1:
        raise ValueError(f"{name}: Invalid number of FFT data points ({n})")
    return _transform(name, op, x, n, as_int(name, "axis", axis), norm)


def fft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The discrete Fourier transform along one axis."""
    return _along("fft", FFT, x, n, axis, norm)


def fftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """`fft` over several axes, by default all."""
    return _transform("fftn", FFT, x, s, axes, norm)


def ifft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `fft`."""
    return _along("ifft", IFFT, x, n, axis, norm)


def ifftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """`ifft` over several axes, by default all."""
    return _transform("ifftn", IFFT, x, s, axes, norm)


def rfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The transform of real input along one axis, without the negative frequencies."""
    return _along("rfft", RFFT, x, n, axis, norm)


def rfftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """`rfft` over several axes, by default all. The last of them is the halved one."""
    return _transform("rfftn", RFFT, x, s, axes, norm)


def irfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `rfft`. `n` is the length of the result, which is even by default."""
    return _along("irfft", IRFFT, x, n, axis, norm)


def irfftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """`irfft` over several axes, by default all. The last of them is the halved one."""
    return _transform("irfftn", IRFFT, x, s, axes, norm)


def hfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The real transform of a Hermitian signal, given its first half."""
    return _along(
        "hfft", IRFFT, as_array("hfft", x).conj(), n, axis, _OPPOSITE[_norm("hfft", norm)]
    )


def ihfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `hfft`."""
    return _along("ihfft", RFFT, x, n, axis, _OPPOSITE[_norm("ihfft", norm)]).conj()
