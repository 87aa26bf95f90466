"""The C++ for each dtype, elementwise primitive and reduction that a kernel can hold."""

from __future__ import annotations

from functools import reduce
from typing import Any, NamedTuple

from ... import _dtypes as dt
from ..._primitives import reduction as rd
from ..._primitives.base import Primitive
from ..._primitives.elementwise import Elementwise

#: The dtypes that kernels take. Each is a C++ type of the same name, from the prelude.
DTYPES = frozenset(dtype for dtype in dt.ALL if dtype.kind != "c" and dtype is not dt.float64)

PRELUDE = """
typedef signed char int8; typedef short int16; typedef int int32; typedef long long int64;
typedef unsigned char uint8; typedef unsigned short uint16; typedef unsigned uint32;
typedef unsigned long long uint64; typedef float float32;

struct float16 {
  uint16 bits;
  float16() = default;
  __device__ float16(float x) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); }
  __device__ operator float() const {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
  }
};

struct bfloat16 {
  uint16 bits;
  bfloat16() = default;
  __device__ bfloat16(float x) {
    const uint32 wide = __float_as_int(x);
    bits = x != x ? 0x7fc0 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  }
  __device__ operator float() const { return __int_as_float((uint32)bits << 16); }
};

namespace xp {
__device__ inline float remainder(float a, float b) {
  float r = fmodf(a, b);
  return copysignf(r != 0 && (r < 0) != (b < 0) ? r + b : r, b);
}
__device__ inline float logaddexp(float a, float b) {
  return (a > b ? a : b) + log1pf(expf(a == b ? 0.0f : -fabsf(a - b)));
}
// The powers that moments need are multiplied out, as on the host.
__device__ inline float pow(float a, float b) {
  const float square = __fmul_rn(a, a);
  if (b == 2) return square;
  return b == 3 || b == 4 ? __fmul_rn(square, b == 3 ? a : square) : powf(a, b);
}
// Unsigned numbers in the order of the values. A NaN is beyond them all, at the end named.
template <class T> __device__ inline uint32 rank(T x, bool) {
  return (uint32)x ^ ((T)-1 < (T)0 ? 0x80000000u : 0u);
}
__device__ inline uint32 rank(float x, bool nan_is_greatest) {
  const uint32 bits = x == 0 ? 0 : __float_as_int(x);
  return x != x ? (nan_is_greatest ? ~0u : 0u) : x < 0 ? ~bits : bits | 0x80000000u;
}
}
"""

_ANY_KIND = {
    "where": "{0} ? {1} : {2}",
    "equal": "{0} == {1}",
    "not_equal": "{0} != {1}",
    "less": "{0} < {1}",
    "less_equal": "{0} <= {1}",
    "greater": "{0} > {1}",
    "greater_equal": "{0} >= {1}",
    "maximum": "{0} != {0} || {0} > {1} ? {0} : {1}",
    "minimum": "{0} != {0} || {0} < {1} ? {0} : {1}",
    "sign": "{0} != {0} ? {0} : ({0} > 0) - ({0} < 0)",
    "isnan": "{0} != {0}",
}
_LIBRARY = "sqrt floor ceil trunc exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh"
# The _rn forms are never contracted into an FMA, so fusing does not change a result.
_FLOAT = {
    **_ANY_KIND,
    **{name: name + "f({0})" for name in f"{_LIBRARY} cosh tanh asinh acosh atanh".split()},
    **{name: name + "f({0}, {1})" for name in ("atan2", "hypot", "copysign")},
    "add": "__fadd_rn({0}, {1})",
    "subtract": "__fsub_rn({0}, {1})",
    "multiply": "__fmul_rn({0}, {1})",
    "divide": "__fdiv_rn({0}, {1})",
    "square": "__fmul_rn({0}, {0})",
    "negative": "-{0}",
    "abs": "fabsf({0})",
    "round": "rintf({0})",
    "signbit": "__float_as_int({0}) < 0",
    "isinf": "(__float_as_int({0}) & 0x7fffffff) == 0x7f800000",
    "isfinite": "(__float_as_int({0}) & 0x7fffffff) < 0x7f800000",
    "pow": "xp::pow({0}, {1})",
    "remainder": "xp::remainder({0}, {1})",
    "logaddexp": "xp::logaddexp({0}, {1})",
}
# Unsigned arithmetic wraps, where signed overflow would be undefined.
_INTEGER = {
    **_ANY_KIND,
    "add": "(uint64){0} + (uint64){1}",
    "subtract": "(uint64){0} - (uint64){1}",
    "multiply": "(uint64){0} * (uint64){1}",
    "square": "(uint64){0} * (uint64){0}",
    "negative": "0 - (uint64){0}",
    "abs": "{0} < 0 ? 0 - (uint64){0} : (uint64){0}",
    "bitwise_and": "{0} & {1}",
    "bitwise_or": "{0} | {1}",
    "bitwise_xor": "{0} ^ {1}",
    "bitwise_invert": "~{0}",
}
_BOOL = {
    **_INTEGER,
    "bitwise_invert": "!{0}",
    "logical_not": "!{0}",
    "logical_and": "{0} && {1}",
    "logical_or": "{0} || {1}",
    "logical_xor": "{0} != {1}",
}
_BY_KIND = {"f": _FLOAT, "i": _INTEGER, "u": _INTEGER, "b": _BOOL}


class Fold(NamedTuple):
    """A reduction, as C++ that may be applied in any order."""

    #: The dtype of partial results.
    dtype: dt.DType
    identity: str
    join: str
    #: Makes a partial result of the element {0}, at position {1} along the reduced axes.
    lift: str = "{0}"
    finish: str = "{0}"


def _bound(dtype: dt.DType, upper: bool) -> str:
    if dtype.kind == "f":
        return f"{'' if upper else '-'}__int_as_float(0x7f800000)"
    return f"{dt.integer_range(dtype)[upper] % 2**64}ull" if dtype.kind != "b" else str(int(upper))


def fold(op: Primitive, dtype: dt.DType) -> Fold | None:
    """The reduction of an operand of this dtype, if it is one that a kernel can do."""
    if dt.is_half(dtype):
        return None
    table = _BY_KIND[dtype.kind]
    if op is rd.SUM:
        return Fold(dtype, "0", table["add"])
    if op is rd.COUNT:
        return Fold(dt.uint32, "0", "{0} + {1}", "{0} != 0")
    if op is rd.MAX or (op is rd.ANY and dtype is dt.bool):
        return Fold(dtype, _bound(dtype, False), table["maximum"])
    if op is rd.MIN or (op is rd.ALL and dtype is dt.bool):
        return Fold(dtype, _bound(dtype, True), table["minimum"])
    if op in (rd.ARGMAX, rd.ARGMIN) and dtype.itemsize <= 4:
        # The greatest key has the best value and, among equals, the first position.
        rank = "xp::rank({0}, true)" if op is rd.ARGMAX else "~xp::rank({0}, false)"
        key = f"(uint64){rank} << 32 | ~(uint32){{1}}"
        return Fold(dt.uint64, "0", "{0} > {1} ? {0} : {1}", key, "~(uint32){0}")
    return None


def supports(op: Primitive, operand: dt.DType, result: dt.DType) -> bool:
    """Whether a kernel can hold this primitive."""
    if operand not in DTYPES or result not in DTYPES:
        return False
    if not isinstance(op, Elementwise):
        return fold(op, operand) is not None
    if op.name == "polynomial":
        return operand is dt.float32
    return op.name == "cast" or op.name in _BY_KIND[operand.kind]


def elementwise(op: Primitive, params: tuple[Any, ...], operand: dt.DType) -> str:
    """C++ for an elementwise primitive, with its operands left open."""
    if op.name == "cast":
        return "(float){0}" if dt.is_half(operand) or dt.is_half(params[0]) else "{0}"
    if op.name == "polynomial":
        first, *rest = (f"(float){float(coefficient)!r}" for coefficient in params[0])
        return reduce(lambda so_far, c: f"__fadd_rn(__fmul_rn({so_far}, {{0}}), {c})", rest, first)
    return _BY_KIND[operand.kind][op.name]
