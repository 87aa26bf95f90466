"""The transforms. Input is cut or padded with zeros to the lengths `n` or `s`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from .._array.array import Array, as_array, wrap
from .._array.operands import node_of
from .._array.output import deliver
from .._base import dtypes as dt
from .._base.errors import warn
from .._base.shapes import as_axes, as_axis, as_int, as_ints, check_limits
from .._graph.convert import cast, full
from .._primitives.base import Primitive
from .._primitives.fft import FFT, IFFT, IRFFT, RFFT
from .._runtime.record import record

#: Which direction is divided by the length; "ortho" divides both by its square root.
Norm = Literal["backward", "ortho", "forward"] | None
Ints = Sequence[int] | None
#: As in NumPy, an array that the result is written to, and that is returned.
Out = Array | None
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
    if isinstance(s, list | tuple) and any([length is None for length in s]):
        message = f"{name}: Passing an array containing `None` values to `s` is deprecated; use -1"
        warn(message, DeprecationWarning)
        over = as_ints(name, "axis", range(-len(s), 0) if axes is None else axes)
        last = 2 * (node.shape[as_axis(name, over[-1], len(node.shape))] - 1) if op is IRFFT else -1
        s = [-1 if n is None else n for n in (*s[:-1], last if s[-1] is None else s[-1])]
    given = None if s is None else as_ints(name, "each length", s)
    if axes is None and given is not None:
        warn(f"{name}: `axes` should not be `None` if `s` is not `None`", DeprecationWarning)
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


def fft(
    x: Array, /, n: int | None = None, axis: int = -1, norm: Norm = "backward", out: Out = None
) -> Array:
    """The discrete Fourier transform along one axis."""
    return deliver("fft", _along("fft", FFT, x, n, axis, norm), out)


def fftn(
    x: Array, /, s: Ints = None, axes: Ints = None, norm: Norm = "backward", out: Out = None
) -> Array:
    """`fft` over several axes, by default all."""
    return deliver("fftn", _transform("fftn", FFT, x, s, axes, norm), out)


def ifft(
    x: Array, /, n: int | None = None, axis: int = -1, norm: Norm = "backward", out: Out = None
) -> Array:
    """The inverse of `fft`."""
    return deliver("ifft", _along("ifft", IFFT, x, n, axis, norm), out)


def ifftn(
    x: Array, /, s: Ints = None, axes: Ints = None, norm: Norm = "backward", out: Out = None
) -> Array:
    """`ifft` over several axes, by default all."""
    return deliver("ifftn", _transform("ifftn", IFFT, x, s, axes, norm), out)


def rfft(
    x: Array, /, n: int | None = None, axis: int = -1, norm: Norm = "backward", out: Out = None
) -> Array:
    """The transform of real input along one axis, without the negative frequencies."""
    return deliver("rfft", _along("rfft", RFFT, x, n, axis, norm), out)


def rfftn(
    x: Array, /, s: Ints = None, axes: Ints = None, norm: Norm = "backward", out: Out = None
) -> Array:
    """`rfft` over several axes, by default all. The last of them is the halved one."""
    return deliver("rfftn", _transform("rfftn", RFFT, x, s, axes, norm), out)


def irfft(
    x: Array, /, n: int | None = None, axis: int = -1, norm: Norm = "backward", out: Out = None
) -> Array:
    """The inverse of `rfft`. `n` is the length of the result, which is even by default."""
    return deliver("irfft", _along("irfft", IRFFT, x, n, axis, norm), out)


def irfftn(
    x: Array, /, s: Ints = None, axes: Ints = None, norm: Norm = "backward", out: Out = None
) -> Array:
    """`irfft` over several axes, by default all. The last of them is the halved one."""
    return deliver("irfftn", _transform("irfftn", IRFFT, x, s, axes, norm), out)


def hfft(
    x: Array, /, n: int | None = None, axis: int = -1, norm: Norm = "backward", out: Out = None
) -> Array:
    """The real transform of a Hermitian signal, given its first half."""
    opposite = _OPPOSITE[_norm("hfft", norm)]
    return deliver(
        "hfft", _along("hfft", IRFFT, as_array("hfft", x).conj(), n, axis, opposite), out
    )


def ihfft(
    x: Array, /, n: int | None = None, axis: int = -1, norm: Norm = "backward", out: Out = None
) -> Array:
    """The inverse of `hfft`."""
    opposite = _OPPOSITE[_norm("ihfft", norm)]
    return deliver("ihfft", _along("ihfft", RFFT, x, n, axis, opposite).conj(), out)


def fft2(
    a: Array, s: Ints = None, axes: Ints = (-2, -1), norm: Norm = None, out: Out = None
) -> Array:
    """`fftn`, by default over the last two axes."""
    return deliver("fft2", _transform("fft2", FFT, a, s, axes, norm), out)


def ifft2(
    a: Array, s: Ints = None, axes: Ints = (-2, -1), norm: Norm = None, out: Out = None
) -> Array:
    """`ifftn`, by default over the last two axes."""
    return deliver("ifft2", _transform("ifft2", IFFT, a, s, axes, norm), out)


def rfft2(
    a: Array, s: Ints = None, axes: Ints = (-2, -1), norm: Norm = None, out: Out = None
) -> Array:
    """`rfftn`, by default over the last two axes."""
    return deliver("rfft2", _transform("rfft2", RFFT, a, s, axes, norm), out)


def irfft2(
    a: Array, s: Ints = None, axes: Ints = (-2, -1), norm: Norm = None, out: Out = None
) -> Array:
    """`irfftn`, by default over the last two axes."""
    return deliver("irfft2", _transform("irfft2", IRFFT, a, s, axes, norm), out)
