"""Elementwise functions. Operands broadcast, and promote by the standard's table.

Those marked as ufuncs also take NumPy's `out`, `where`, `dtype` and `casting`.
"""

from __future__ import annotations

from functools import cache
from math import prod
from typing import Any

import numpy as np

from .._array import at_once, literals
from .._array.array import Array, as_array, wrap
from .._array.operands import WEAK, node_beside, node_of, operand_of
from .._array.output import deliver
from .._base import dtypes as dt
from .._base.config import current, default_device
from .._base.dtypes import Scalar
from .._base.shapes import as_int, broadcast
from .._graph import arithmetic
from .._graph.arithmetic import binary, unary
from .._graph.convert import cast
from .._primitives import elementwise as ew
from .._runtime.record import make
from .ufuncs import binary_ufunc, unary_ufunc


def _record_unary(op: ew.Elementwise, x: Any) -> Array:
    return wrap(unary(op, node_of(op.name, x)))


def _record_binary(op: ew.Elementwise, x: Any, y: Any, reflected: bool) -> Array:
    x, y = (y, x) if reflected else (x, y)
    if (small := literals.as_operand(Array, x)) is not None:
        return _binary(op, small, y)
    if (small := literals.as_operand(Array, y)) is not None:
        return _binary(op, x, small)
    return wrap(binary(op, operand_of(op.name, x), operand_of(op.name, y)))


_unary_of = cache(lambda op: at_once.unary(op, _record_unary, False, 4))
_binary_of = cache(lambda op, reflected: at_once.binary(op, _record_binary, False, 4, reflected))


def _as_number(x: Any) -> Any:
    """A scalar as one of our numbers, where no other operand decides its dtype."""
    if isinstance(x, np.generic) and (dtype := dt.FROM_NUMPY.get(x.dtype)):
        return at_once.holding(Array, x, dtype, default_device())
    dtype = current().default_float
    if type(x) is int and x.bit_length() < 64 and dtype is dt.float64:
        dtype = dt.int64
    elif type(x) is not float or not (dtype is dt.float64 or dt.suits_single(x)):
        return x
    return at_once.holding(Array, dtype._numpy.type(x), dtype, default_device())


def _unary(op: ew.Elementwise, x: Any) -> Array:
    if type(x) is not Array:
        x = _as_number(x)
    return _unary_of(op)(x) if type(x) is Array else _record_unary(op, x)


def _binary(op: ew.Elementwise, x1: Any, x2: Any) -> Array:
    if type(x1) in WEAK and type(x2) in WEAK:
        x1, x2 = (_as_number(x1), x2) if type(x1) is float else (x1, _as_number(x2))
    if type(x1) is Array:
        return _binary_of(op, False)(x1, x2)
    return _binary_of(op, True)(x2, x1) if type(x2) is Array else _record_binary(op, x1, x2, False)


def _to_whole(op: ew.Elementwise, x: Any) -> Array:
    if type(x) is Array and (x._node or x._link).dtype.kind == "f":
        return _unary_of(op)(x)
    node = node_of(op.name, x)
    return wrap(node if node.dtype.kind in "biu" else unary(op, node))


def _binds(op: ew.Elementwise, bound: Any, dtype: dt.DType) -> bool:
    """Whether one of `clip`'s bounds counts. A Python integer beyond the dtype's range does not."""
    if type(bound) is int and dtype.kind in "iu":
        low, high = dt.integer_range(dtype)
        return bound >= low if op is ew.MAXIMUM else bound <= high
    return bound is not None


@unary_ufunc
def abs(x: Array, /) -> Array:
    """The absolute value; the magnitude of a complex number."""
    return _unary(ew.ABS, x)


@unary_ufunc
def acos(x: Array, /) -> Array:
    """The inverse cosine."""
    return _unary(ew.ACOS, x)


@unary_ufunc
def acosh(x: Array, /) -> Array:
    """The inverse hyperbolic cosine."""
    return _unary(ew.ACOSH, x)


@binary_ufunc
def add(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """``x1 + x2``."""
    return _binary(ew.ADD, x1, x2)


@unary_ufunc
def asin(x: Array, /) -> Array:
    """The inverse sine."""
    return _unary(ew.ASIN, x)


@unary_ufunc
def asinh(x: Array, /) -> Array:
    """The inverse hyperbolic sine."""
    return _unary(ew.ASINH, x)


@unary_ufunc
def atan(x: Array, /) -> Array:
    """The inverse tangent."""
    return _unary(ew.ATAN, x)


@binary_ufunc
def atan2(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """The angle of the point ``(x2, x1)``, from -pi to pi."""
    return _binary(ew.ATAN2, x1, x2)


@unary_ufunc
def atanh(x: Array, /) -> Array:
    """The inverse hyperbolic tangent."""
    return _unary(ew.ATANH, x)


@binary_ufunc
def bitwise_and(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """``x1 & x2``."""
    return _binary(ew.BITWISE_AND, x1, x2)


@unary_ufunc
def bitwise_invert(x: Array, /) -> Array:
    """Every bit flipped."""
    return _unary(ew.BITWISE_INVERT, x)


@binary_ufunc
def bitwise_left_shift(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """``x1 << x2``."""
    return _binary(ew.LEFT_SHIFT, x1, x2)


@binary_ufunc
def bitwise_or(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """``x1 | x2``."""
    return _binary(ew.BITWISE_OR, x1, x2)


@binary_ufunc
def bitwise_right_shift(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """``x1 >> x2``, keeping the sign."""
    return _binary(ew.RIGHT_SHIFT, x1, x2)


@binary_ufunc
def bitwise_xor(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """``x1 ^ x2``."""
    return _binary(ew.BITWISE_XOR, x1, x2)


@unary_ufunc
def ceil(x: Array, /) -> Array:
    """The least whole number that is not below each element."""
    return _to_whole(ew.CEIL, x)


def clip(
    x: Array,
    /,
    min: Array | Scalar | None = None,
    max: Array | Scalar | None = None,
    out: Array | None = None,
    *,
    a_min: Array | Scalar | None = None,
    a_max: Array | Scalar | None = None,
    dtype: dt.DTypeLike = None,
    casting: str = "same_kind",
) -> Array:
    """Each element limited to the range from `min` to `max`. NaN in any of the three gives NaN.

    Bounds promote with `x`, as in NumPy, whose other names for them are `a_min` and `a_max`.
    """
    if a_min is not None or a_max is not None:
        if (a_min is not None and min is not None) or (a_max is not None and max is not None):
            raise ValueError("clip: a bound is given under both of its names")
        min, max = min if a_min is None else a_min, max if a_max is None else a_max
    if dtype is not None:
        result = clip(x, min, max).astype(dt.as_dtype("clip", dtype), casting=casting)
        return deliver("clip", result, out, casting, broadcasts=True)
    if out is not None:
        return deliver("clip", clip(x, min, max), out, casting, broadcasts=True)
    node = node_beside("clip", x, min, max)
    given = {
        op: operand_of("clip", bound)
        for op, bound in ((ew.MAXIMUM, min), (ew.MINIMUM, max))
        if _binds(op, bound, node.dtype)
    }
    dtype = arithmetic.common_dtype(node, *given.values())
    node, *limits = nodes = [arithmetic.as_dtype("clip", x, dtype) for x in (node, *given.values())]
    shape = broadcast("clip", *[each.shape for each in nodes])
    if len(nodes) == 3 and ew.CLIP.results[dtype._index]:
        return wrap(make(ew.CLIP, tuple(nodes), (), shape, prod(shape), dtype))
    for op, limit in zip(given, limits, strict=True):
        node = binary(op, node, limit)
    return wrap(node)


@unary_ufunc
def conj(x: Array, /) -> Array:
    """The complex conjugate."""
    node = node_of("conj", x)
    return wrap(cast(node, dt.int8) if node.dtype is dt.bool else arithmetic.conj(node))


@binary_ufunc
def copysign(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """The magnitude of `x1` with the sign of `x2`."""
    return _binary(ew.COPYSIGN, x1, x2)


@unary_ufunc
def cos(x: Array, /) -> Array:
    """The cosine of an angle in radians."""
    return _unary(ew.COS, x)


@unary_ufunc
def cosh(x: Array, /) -> Array:
    """The hyperbolic cosine."""
    return _unary(ew.COSH, x)


@binary_ufunc
def divide(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """``x1 / x2``. Integers give float64."""
    return _binary(ew.DIVIDE, x1, x2)


@binary_ufunc
def equal(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """``x1 == x2``."""
    return _binary(ew.EQUAL, x1, x2)


@unary_ufunc
def exp(x: Array, /) -> Array:
    """The exponential, ``e**x``."""
    return _unary(ew.EXP, x)


@unary_ufunc
def expm1(x: Array, /) -> Array:
    """``exp(x) - 1``, accurate near zero."""
    return _unary(ew.EXPM1, x)


@unary_ufunc
def floor(x: Array, /) -> Array:
    """The greatest whole number that is not above each element."""
    return _to_whole(ew.FLOOR, x)


@binary_ufunc
def floor_divide(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """``x1 // x2``, rounded towards minus infinity. An integer divided by zero gives zero."""
    return _binary(ew.FLOOR_DIVIDE, x1, x2)


@binary_ufunc
def greater(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """``x1 > x2``."""
    return _binary(ew.GREATER, x1, x2)


@binary_ufunc
def greater_equal(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """``x1 >= x2``."""
    return _binary(ew.GREATER_EQUAL, x1, x2)


@binary_ufunc
def hypot(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """``sqrt(x1**2 + x2**2)``, without overflow on the way."""
    return _binary(ew.HYPOT, x1, x2)


def imag(x: Array, /) -> Array:
    """A view of the imaginary part; zeros for a real array."""
    return x.imag if type(x) in WEAK else as_array("imag", x).imag


@unary_ufunc
def isfinite(x: Array, /) -> Array:
    """Whether each element is neither infinite nor NaN."""
    return _unary(ew.ISFINITE, x)


@unary_ufunc
def isinf(x: Array, /) -> Array:
    """Whether each element, or either of its parts, is infinite."""
    return _unary(ew.ISINF, x)


@unary_ufunc
def isnan(x: Array, /) -> Array:
    """Whether each element, or either of its parts, is NaN."""
    return _unary(ew.ISNAN, x)


@binary_ufunc
def less(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """``x1 < x2``."""
    return _binary(ew.LESS, x1, x2)


@binary_ufunc
def less_equal(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """``x1 <= x2``."""
    return _binary(ew.LESS_EQUAL, x1, x2)


@unary_ufunc
def log(x: Array, /) -> Array:
    """The natural logarithm."""
    return _unary(ew.LOG, x)


@unary_ufunc
def log10(x: Array, /) -> Array:
    """The logarithm to base 10."""
    return _unary(ew.LOG10, x)


@unary_ufunc
def log1p(x: Array, /) -> Array:
    """``log(1 + x)``, accurate near zero."""
    return _unary(ew.LOG1P, x)


@unary_ufunc
def log2(x: Array, /) -> Array:
    """The logarithm to base 2."""
    return _unary(ew.LOG2, x)


@binary_ufunc
def logaddexp(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """``log(exp(x1) + exp(x2))``, without overflow on the way."""
    return _binary(ew.LOGADDEXP, x1, x2)


@binary_ufunc
def logical_and(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """Whether both are true."""
    return _binary(ew.LOGICAL_AND, x1, x2)


@unary_ufunc
def logical_not(x: Array, /) -> Array:
    """The opposite truth value."""
    return _unary(ew.LOGICAL_NOT, x)


@binary_ufunc
def logical_or(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """Whether either is true."""
    return _binary(ew.LOGICAL_OR, x1, x2)


@binary_ufunc
def logical_xor(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """Whether just one is true."""
    return _binary(ew.LOGICAL_XOR, x1, x2)


@binary_ufunc
def maximum(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """The greater of each pair, or NaN if either is."""
    return _binary(ew.MAXIMUM, x1, x2)


@binary_ufunc
def minimum(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """The lesser of each pair, or NaN if either is."""
    return _binary(ew.MINIMUM, x1, x2)


@binary_ufunc
def multiply(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """``x1 * x2``."""
    return _binary(ew.MULTIPLY, x1, x2)


@unary_ufunc
def negative(x: Array, /) -> Array:
    """``-x``."""
    return _unary(ew.NEGATIVE, x)


@binary_ufunc
def nextafter(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """The floating-point number next to `x1`, in the direction of `x2`."""
    return _binary(ew.NEXTAFTER, x1, x2)


@binary_ufunc
def not_equal(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """``x1 != x2``."""
    return _binary(ew.NOT_EQUAL, x1, x2)


@unary_ufunc
def positive(x: Array, /) -> Array:
    """``+x``: a copy."""
    return +as_array("positive", x)


@binary_ufunc
def pow(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """``x1 ** x2``. An integer to a negative integer power is a ValueError."""
    return _binary(ew.POW, x1, x2)


def real(x: Array, /) -> Array:
    """A view of the real part."""
    return x.real if type(x) in WEAK else as_array("real", x).real


@unary_ufunc
def reciprocal(x: Array, /) -> Array:
    """``1 / x``. Integers are a TypeError, since NumPy rounds their reciprocals to zero."""
    node = node_of("reciprocal", x)
    if node.dtype.kind not in "fc":
        raise TypeError(f"reciprocal: not supported for {node.dtype}; use 1 / x for floats")
    return wrap(binary(ew.DIVIDE, 1, node))


@binary_ufunc
def remainder(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """``x1 % x2``, which has the sign of `x2`."""
    return _binary(ew.REMAINDER, x1, x2)


def round(x: Array, /, decimals: int = 0, out: Array | None = None) -> Array:
    """The nearest whole number, or the nearest with so many decimals. Halves go to the even one."""
    if not decimals and out is None:
        whole = _to_whole(ew.ROUND, x)
        return whole.astype(dt.float16) if whole.dtype is dt.bool else whole
    x, decimals = as_array("round", x), as_int("round", "decimals", decimals)
    if not decimals or (decimals > 0 and x.dtype.kind in "biu"):
        return deliver("round", round(x), out)
    if x.dtype.kind == "c":  # a complex product would spread an infinity to both parts
        parts = [node_of("round", round(part, decimals)) for part in (x.real, x.imag)]
        return deliver("round", wrap(binary(ew.COMPLEX, *parts)), out)
    scale = 10.0 ** (decimals if decimals > 0 else -decimals)
    result = round(x * scale) / scale if decimals > 0 else round(x / scale) * scale
    return deliver("round", result.astype(x.dtype), out)


@unary_ufunc
def sign(x: Array, /) -> Array:
    """-1, 0 or 1; ``x / abs(x)`` for a complex number. NaN stays NaN."""
    return _unary(ew.SIGN, x)


@unary_ufunc
def signbit(x: Array, /) -> Array:
    """Whether the sign bit is set, which it is for -0."""
    return _unary(ew.SIGNBIT, x)


@unary_ufunc
def sin(x: Array, /) -> Array:
    """The sine of an angle in radians."""
    return _unary(ew.SIN, x)


@unary_ufunc
def sinh(x: Array, /) -> Array:
    """The hyperbolic sine."""
    return _unary(ew.SINH, x)


@unary_ufunc
def sqrt(x: Array, /) -> Array:
    """The principal square root."""
    return _unary(ew.SQRT, x)


@unary_ufunc
def square(x: Array, /) -> Array:
    """``x * x``."""
    return _unary(ew.SQUARE, x)


@binary_ufunc
def subtract(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """``x1 - x2``."""
    return _binary(ew.SUBTRACT, x1, x2)


@unary_ufunc
def tan(x: Array, /) -> Array:
    """The tangent of an angle in radians."""
    return _unary(ew.TAN, x)


@unary_ufunc
def tanh(x: Array, /) -> Array:
    """The hyperbolic tangent."""
    return _unary(ew.TANH, x)


@unary_ufunc
def trunc(x: Array, /) -> Array:
    """The whole number reached by going towards zero."""
    return _to_whole(ew.TRUNC, x)
