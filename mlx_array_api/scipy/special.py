"""`scipy.special`: the functions of `xp.special`, with `logsumexp` and the softmax."""

from __future__ import annotations

from typing import Any

import mlx_array_api as xp

from .. import special as _ours
from .._array.array import Array
from .._base.dtypes import Scalar
from ._arguments import operand, operands
from ._delegation import Unsupported, computed, delegated, original, rest_from_scipy

__all__ = ["log_softmax", "logsumexp", "softmax"]
__all__ += _ours.__all__

Axes = int | tuple[int, ...] | None


class _Ufunc:
    """One of `xp.special`. SciPy has the keywords, methods and dtypes that it lacks."""

    def __init__(self, name: str) -> None:
        function = getattr(_ours, name)
        self.__name__, self.__doc__, self.__wrapped__ = name, function.__doc__, function
        self._call = computed("special", name)(self._compute)

    def _compute(self, *args: Any, **kwargs: Any) -> Array:
        given = [x if isinstance(x, Scalar) else operand(x) for x in args]
        try:
            return self.__wrapped__(*given, **kwargs)
        except TypeError as error:
            raise Unsupported(str(error).removeprefix(f"{self.__name__}: ")) from None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def __getattr__(self, member: str) -> Any:
        if member.startswith("_"):
            raise AttributeError(member)
        name = f"scipy.special.{self.__name__}.{member}"
        return delegated(name, original(name))

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return f"<function {__name__}.{self.__name__}>"


globals().update({name: _Ufunc(name) for name in _ours.__all__})


def _real(x: Array) -> Array:
    if x.dtype.kind == "c":
        raise Unsupported("complex numbers")
    return x if x.dtype.kind == "f" else x.astype(xp.float64)


def _peak(x: Array, axis: Axes) -> Array:
    """What to subtract before `exp`. It cancels, so it needs no derivative."""
    peak = xp.max(xp.stop_gradient(x), axis=axis, keepdims=True)
    return xp.where(xp.isfinite(peak), peak, 0)


@computed("special")
def logsumexp(
    a: Any, axis: Axes = None, b: Any = None, keepdims: bool = False, return_sign: bool = False
) -> Any:
    """``log(sum(b * exp(a)))`` without overflow, and with all its digits where one term rules."""
    x, *weights = operands(a) if b is None else xp.broadcast_arrays(*operands(a, b))
    dtype = xp.result_type(x, *[b if isinstance(b, Scalar) else w for w in weights])
    x = xp.atleast_1d(_real(x.astype(dtype, copy=False)))
    if not x.size:
        raise Unsupported("empty arrays")
    weight = weights[0].astype(x.dtype, copy=False) if weights else xp.ones_like(x)
    counted = x if b is None else xp.where(weight == 0, -xp.inf, x)
    peak = _peak(counted, axis)
    shifted = x - peak
    if weights:  # a term of no weight must not give 0 * inf
        shifted = xp.where((weight == 0) & ~xp.isfinite(xp.exp(shifted)), -xp.inf, shifted)
    # The sum is that of the leading terms' weights, which is often 1, and a rest.
    leads = shifted == 0
    whole = xp.sum(xp.where(leads, weight, 0), axis=axis, keepdims=True)
    parts = xp.exp(shifted) - leads.astype(x.dtype)
    rest = xp.sum(weight * parts if weights else parts, axis=axis, keepdims=True)
    total = whole + rest
    is_near = xp.abs(rest) < 0.5 * xp.abs(whole)
    ratio = xp.where(is_near, rest, 0) / xp.where(is_near, whole, 1)
    result = peak + (xp.log(xp.abs(xp.where(is_near, whole, total))) + xp.log1p(ratio))
    results = [result, xp.sign(total)] if return_sign else [xp.where(total < 0, xp.nan, result)]
    if not keepdims:
        results = [xp.squeeze(each, axis=axis) for each in results]
    return tuple(results) if return_sign else results[0]


@computed("special")
def softmax(x: Any, axis: Axes = None) -> Array:
    """``exp(x) / sum(exp(x))`` without overflow."""
    x = _real(operand(x))
    terms = xp.exp(x - xp.max(xp.stop_gradient(x), axis=axis, keepdims=True))
    return terms / xp.sum(terms, axis=axis, keepdims=True)


@computed("special")
def log_softmax(x: Any, axis: Axes = None) -> Array:
    """The logarithm of `softmax`, finite also where that underflows."""
    x = _real(operand(x))
    shifted = x - _peak(x, axis)
    return shifted - xp.log(xp.sum(xp.exp(shifted), axis=axis, keepdims=True))


__getattr__ = rest_from_scipy(__name__)
