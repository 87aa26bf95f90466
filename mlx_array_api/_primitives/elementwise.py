"""The elementwise primitives: one for each of the standard's functions, with cast and where."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass, field
from typing import Any, Literal

import mlx.core as mx
import numpy as np

from .._base import dtypes as dt
from .._base.shapes import broadcast
from . import complex_math, real_math
from .base import Kernel, Primitive, Result, Spec, Value, is_complex, to_complex
from .complex_math import by_kind, circular, in_wider
from .real_math import comparison, extremum, in_double

#: What becomes of a dtype whose kind the function does not take: the least float that holds it,
#: float64, int8 (for bool), or its truth value.
Lift = Literal["float", "double", "int8", "bool"]

OPERATORS: dict[Any, Kernel] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.remainder: operator.mod,
    np.floor_divide: operator.floordiv,
    np.power: operator.pow,
    np.negative: operator.neg,
    np.equal: operator.eq,
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.not_equal: operator.ne,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.bitwise_xor: operator.xor,
    np.left_shift: operator.lshift,
    np.right_shift: operator.rshift,
    np.abs: operator.abs,
}
_BRANCHLESS_SIZE = 2048  # below this, three passes cost more than the branches
_FEW_SUMS = 2048  # beyond this, vector loops of exp and log1p repay their many calls
_RARE = 64  # a mask is nearly constant if one in this many elements differs


@dataclass(eq=False, slots=True)
class Elementwise(Primitive):
    """A primitive that can be fused. Its host kernel takes ``out=``, and is free to ignore it."""

    kinds: str = "biufc"
    lift: Lift | None = None
    #: IEEE arithmetic or a selection, so that every engine gives the same bits.
    exact: bool = False
    #: The host kernel for real operands, where that is a plain ufunc and so may work in place.
    real_ufunc: np.ufunc | None = field(default=None, repr=False)
    #: By kind, a ufunc that does where the host kernel is none: for floats, only for numbers.
    scalar_ufuncs: dict[str, np.ufunc] = field(default_factory=dict, repr=False)
    #: What promotion has found for the dtypes or types of some operands.
    forms: dict[Any, Any] = field(default_factory=dict, repr=False)
    #: The result's dtype for each input dtype that needs no conversion, by `DType._index`.
    results: list[dt.DType | None] = field(default_factory=list, repr=False)

    def host_for(self, kind: str) -> Kernel:
        """The host kernel for operands of this kind: a plain ufunc, if one does."""
        return self.real_ufunc if self.real_ufunc and kind != "c" else self.host


def define(
    name: str,
    mlx: Kernel,
    host: Kernel,
    kinds: str = "fc",
    lift: Lift | None = "float",
    *,
    gives: Literal["same", "bool", "real", "complex"] = "same",
    halves: bool = False,
    complex_host: Kernel | None = None,
    **traits: Any,
) -> Elementwise:
    """An elementwise primitive whose inputs share one dtype. `halves` keeps half precision."""

    def result(dtype: dt.DType) -> dt.DType:
        if gives == "same" or gives == "bool":
            return dtype if gives == "same" else dt.bool
        return dt.real_of(dtype) if gives == "real" else dt.complex_of(dtype)

    def rule(*inputs: Spec) -> Result:
        return broadcast(name, *[x.shape for x in inputs]), result(inputs[0].dtype)

    results = [
        result(dtype) if dtype.kind in kinds and (halves or not dt.is_half(dtype)) else None
        for dtype in dt.ALL
    ]
    traits.setdefault("scratch", 1 if traits.get("exact") else 5)
    traits.setdefault("work", 1 if traits.get("exact") else 12)
    if isinstance(host, np.ufunc):
        traits["real_ufunc"] = host
    traits.setdefault("signals", gives != "bool")
    if complex_host is not None:
        host = _host_by_kind(host, complex_host)
    return Elementwise(name, rule, mlx, host, kinds=kinds, lift=lift, results=results, **traits)


def _exact(
    name: str, mlx: Kernel, host: Kernel, kinds: str, lift: Lift | None = None, **traits: Any
) -> Elementwise:
    return define(name, mlx, host, kinds, lift, exact=True, **traits)


def _host_by_kind(real: Kernel, complex_: Kernel) -> Kernel:
    def kernel(*args: Value, out: Value = None) -> Value:
        return complex_(*args) if args[0].dtype.kind == "c" else real(*args, out=out)

    return kernel


def _host_logaddexp(x: Value, y: Value, out: Value = None) -> Value:
    if x.dtype != np.float64:
        return np.logaddexp(x, y, dtype=np.float64).astype(x.dtype)
    if max(x.size, y.size) < _FEW_SUMS:
        # NumPy's one call is as accurate, unless the greater operand is near zero.
        is_near = np.abs(np.maximum(x, y)) < 0.25
        if not np.count_nonzero(is_near):
            return np.logaddexp(x, y)
        return np.where(is_near, real_math.logaddexp(x, y, np), np.logaddexp(x, y))
    return real_math.logaddexp(x, y, np)


def _host_floor_divide(x: Value, y: Value, out: Value = None) -> Value:
    result = np.floor_divide(x, y, out=out)
    if x.dtype.kind == "f":
        # With an infinite operand the standard wants the plain quotient; NumPy follows Python.
        infinite = np.isinf(x) | np.isinf(y)
        if infinite.any():
            return np.where(infinite, x / y, result)
    return result


def _host_pow(x: Value, y: Value, out: Value = None) -> Value:
    # The powers that moments need. Multiplying is within 2 ULP, and up to 100 times faster.
    power = y.item() if x.size > 1024 and not y.ndim and x.dtype.kind == "f" else None
    if power in (2, 3, 4):
        result = np.multiply(x, x, out=out)
        return result if y == 2 else np.multiply(result, x if y == 3 else result, out=result)
    # For one exponent of 0.5 NumPy takes the square root, which differs from pow at -0 and -inf.
    is_root = x.dtype.kind == "f" and (y.item() == 0.5 if y.size == 1 else 0 in y.strides)
    if is_root and not x.min() > 0:
        result = np.power(x, y, out=out)
        return np.where((y == 0.5) & ((x == 0) | (x == -np.inf)), np.abs(x), result)
    return np.sqrt(x, out=out) if power == 0.5 else np.power(x, y, out=out)


def _host_cast(x: Value, dtype: dt.DType, out: Value = None) -> Value:
    if out is None:
        return x.astype(dtype._numpy)
    np.copyto(out, x, casting="unsafe")
    return out


def _host_where(mask: Value, x: Value, y: Value, out: Value = None) -> Value:
    """Select by bit arithmetic: on a mask without pattern NumPy mispredicts a branch each time."""
    if mask.size < _BRANCHLESS_SIZE or x.itemsize > 8:
        return np.where(mask, x, y)
    count = np.count_nonzero(mask)
    if min(count, mask.size - count) * _RARE <= mask.size:  # as for a test for NaN or zero
        usual, rare = (y, x) if 2 * count < mask.size else (x, y)
        if out is not None and count in (0, mask.size) and usual.shape == out.shape:
            return usual
        if out is None:
            shape = np.broadcast_shapes(mask.shape, x.shape, y.shape)
            out = np.empty_like(usual if usual.shape == shape else mask, x.dtype, shape=shape)
        np.copyto(out, usual)
        if 0 < count < mask.size:
            np.copyto(out, rare, where=mask if usual is y else ~mask)
        return out
    bits = f"u{x.itemsize}"
    target = None if out is None else out.view(bits)
    result = np.multiply(np.bitwise_xor(x.view(bits), y.view(bits), out=target), mask, out=target)
    result ^= y.view(bits)
    return result.view(x.dtype) if out is None else out


def _host_clip(x: Value, low: Value, high: Value, out: Value = None) -> Value:
    return x.clip(low, high, out)


def _host_scale(x: Value, y: Value, out: Value = None) -> Value:
    product = np.multiply(x, y)
    lost = np.isnan(product)
    return np.where(lost & ((x == 0) | (y == 0)), 0, product) if lost.any() else product


def _mlx_abs(x: Value) -> Value:
    return complex_math.absolute(x) if is_complex(x) else mx.abs(x)


def _part_by_part(function: Kernel) -> Kernel:
    return by_kind(function, lambda z: to_complex(function(mx.real(z)), function(mx.imag(z))))


def _either_part(test: Kernel) -> Kernel:
    return by_kind(test, lambda z: test(mx.real(z)) | test(mx.imag(z)))


_isnan = _either_part(mx.isnan)
_isinf = _either_part(mx.isinf)

CAST = Elementwise(
    "cast",
    lambda x, dtype: (x.shape, dtype),
    lambda x, dtype: real_math.cast(x, dtype._mlx),
    _host_cast,
    work=1,
    signals=True,
    exact=True,
)
WHERE = Elementwise(
    "where",
    lambda mask, x, y: (broadcast("where", mask.shape, x.shape, y.shape), x.dtype),
    mx.where,
    _host_where,
    work=1,
    exact=True,
)
#: ``minimum(maximum(x, low), high)`` of real numbers, for which the host has one pass.
CLIP = _exact("clip", lambda x, low, high: mx.minimum(mx.maximum(x, low), high), _host_clip, "iuf")
COMPLEX = _exact("complex", to_complex, complex_math.host_join, "f", gives="complex")
REAL = _exact("real", mx.real, lambda z, out=None: z.real, "c", gives="real")
IMAG = _exact("imag", mx.imag, lambda z, out=None: z.imag, "c", gives="real")
CONJ = _exact("conj", mx.conj, np.conjugate, "c")

ADD = _exact("add", mx.add, np.add, "biufc")
SUBTRACT = _exact("subtract", mx.subtract, np.subtract, "iufc")
MULTIPLY = _exact("multiply", mx.multiply, np.multiply, "biufc")
#: A product in which zero wins over infinity and NaN. Array code often computes both sides of a
#: `where`, and the side that was dropped must not spoil the derivative of the side that was kept.
SCALE = define(
    "scale",
    lambda x, y: mx.where((x == 0) | (y == 0), 0, x * y),
    _host_scale,
    exact=True,
    signals=False,
)
DIVIDE = _exact(
    "divide",
    mx.divide,
    np.divide,
    "fc",
    "double",
    complex_host=complex_math.host_divide,
    work=4,
)
NEGATIVE = _exact("negative", mx.negative, np.negative, "iufc")
SQUARE = _exact("square", mx.square, np.square, "iufc", "int8")
SQRT = _exact("sqrt", mx.sqrt, np.sqrt, "fc", "float", work=4)
ABS = _exact("abs", _mlx_abs, np.abs, "biufc", gives="real")
MAXIMUM = _exact("maximum", extremum(mx.maximum, mx.greater_equal), np.maximum, "biufc")
MINIMUM = _exact("minimum", extremum(mx.minimum, mx.less_equal), np.minimum, "biufc")
FLOOR = _exact("floor", mx.floor, np.floor, "f")
CEIL = _exact("ceil", mx.ceil, np.ceil, "f")
TRUNC = _exact("trunc", mx.trunc, np.trunc, "f")
ROUND = _exact("round", _part_by_part(mx.round), np.rint, "fc")
SIGN = define(
    "sign",
    by_kind(real_math.sign, complex_math.sign),
    np.sign,
    "iufc",
    None,
    complex_host=complex_math.host_sign,
)
FLOOR_DIVIDE = define(
    "floor_divide",
    real_math.floor_divide,
    _host_floor_divide,
    "iuf",
    "int8",
    scratch=9,
    scalar_ufuncs=dict.fromkeys("iu", np.floor_divide),
)
REMAINDER = define("remainder", real_math.remainder, np.remainder, "iuf", "int8")
POW = define(
    "pow",
    by_kind(mx.power, complex_math.power),
    _host_pow,
    "iufc",
    "int8",
    complex_host=complex_math.host_power,
    scalar_ufuncs={"f": np.power},
)

EQUAL = _exact("equal", mx.equal, np.equal, "biufc", gives="bool")
NOT_EQUAL = _exact("not_equal", mx.not_equal, np.not_equal, "biufc", gives="bool")
LESS = _exact("less", comparison(mx.less), np.less, "biufc", gives="bool")
LESS_EQUAL = _exact("less_equal", comparison(mx.less_equal), np.less_equal, "biufc", gives="bool")
GREATER = _exact("greater", comparison(mx.greater), np.greater, "biufc", gives="bool")
GREATER_EQUAL = _exact(
    "greater_equal", comparison(mx.greater_equal), np.greater_equal, "biufc", gives="bool"
)
COMPARISONS = frozenset({EQUAL, NOT_EQUAL, LESS, LESS_EQUAL, GREATER, GREATER_EQUAL})

ISNAN = _exact("isnan", _isnan, np.isnan, "biufc", gives="bool")
ISINF = _exact("isinf", _isinf, np.isinf, "biufc", gives="bool")
ISFINITE = _exact(
    "isfinite", lambda x: ~(_isnan(x) | _isinf(x)), np.isfinite, "biufc", gives="bool"
)
LOGICAL_AND = _exact("logical_and", mx.logical_and, np.logical_and, "b", "bool")
LOGICAL_OR = _exact("logical_or", mx.logical_or, np.logical_or, "b", "bool")
LOGICAL_XOR = _exact("logical_xor", mx.not_equal, np.logical_xor, "b", "bool")
LOGICAL_NOT = _exact("logical_not", mx.logical_not, np.logical_not, "b", "bool")
BITWISE_AND = _exact("bitwise_and", mx.bitwise_and, np.bitwise_and, "biu", signals=False)
BITWISE_OR = _exact("bitwise_or", mx.bitwise_or, np.bitwise_or, "biu", signals=False)
BITWISE_XOR = _exact("bitwise_xor", mx.bitwise_xor, np.bitwise_xor, "biu", signals=False)
BITWISE_INVERT = _exact("bitwise_invert", mx.bitwise_invert, np.invert, "biu", signals=False)
LEFT_SHIFT = _exact("bitwise_left_shift", mx.left_shift, np.left_shift, "iu", "int8", signals=False)
RIGHT_SHIFT = _exact(
    "bitwise_right_shift", mx.right_shift, np.right_shift, "iu", "int8", signals=False
)

SIGNBIT = define("signbit", real_math.signbit, np.signbit, "f", gives="bool")
COPYSIGN = define("copysign", real_math.copysign, np.copysign, "f")
NEXTAFTER = define("nextafter", real_math.nextafter, np.nextafter, "f", halves=True)
HYPOT = define("hypot", real_math.hypot, np.hypot, "f")
LOGADDEXP = define(
    "logaddexp", in_double(real_math.logaddexp), _host_logaddexp, "f", scratch=9, signals=False
)
ATAN2 = define("atan2", mx.arctan2, np.arctan2, "f")

EXP = define("exp", in_double(mx.exp), np.exp)
EXPM1 = define(
    "expm1",
    by_kind(in_double(mx.expm1), complex_math.expm1),
    np.expm1,
    complex_host=complex_math.host_expm1,
)
LOG = define("log", mx.log, np.log)
LOG1P = define(
    "log1p",
    by_kind(mx.log1p, complex_math.log1p),
    np.log1p,
    complex_host=complex_math.host_log1p,
)
LOG2 = define("log2", by_kind(mx.log2, complex_math.scaled_log(math.log(2))), np.log2)
LOG10 = define("log10", by_kind(mx.log10, complex_math.scaled_log(math.log(10))), np.log10)
SIN = define("sin", in_double(mx.sin), np.sin)
COS = define("cos", in_double(mx.cos), np.cos)
TAN = define(
    "tan",
    by_kind(mx.tan, circular(complex_math.tanh, mx.tan)),
    np.tan,
    complex_host=in_wider(np.tan),
)
ASIN = define("asin", mx.arcsin, np.arcsin)
ACOS = define("acos", mx.arccos, np.arccos)
ATAN = define(
    "atan",
    by_kind(mx.arctan, circular(complex_math.atanh, mx.arctan)),
    np.arctan,
    complex_host=in_wider(np.arctan),
)
SINH = define("sinh", mx.sinh, np.sinh)
COSH = define("cosh", mx.cosh, np.cosh)
TANH = define(
    "tanh", by_kind(mx.tanh, complex_math.tanh), np.tanh, complex_host=complex_math.host_tanh
)
ASINH = define("asinh", mx.arcsinh, np.arcsinh)
ACOSH = define("acosh", mx.arccosh, np.arccosh)
ATANH = define(
    "atanh", by_kind(mx.arctanh, complex_math.atanh), np.arctanh, complex_host=in_wider(np.arctanh)
)
