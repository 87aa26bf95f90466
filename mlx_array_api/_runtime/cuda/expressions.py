"""The C++ for each dtype, elementwise primitive and reduction that a kernel can hold."""

from __future__ import annotations

from functools import reduce
from typing import Any, NamedTuple

from ... import _dtypes as dt
from ..._primitives import reduction as rd
from ..._primitives.base import Primitive
from ..._primitives.elementwise import Elementwise

#: The dtypes that kernels take. Each is a C++ type of the same name, from the prelude.
DTYPES = frozenset(dtype for dtype in dt.ALL if not dt.is_double(dtype))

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
_DIVISIONS_AND_POWER = {
    name: f"xp::{name}({{0}}, {{1}})" for name in ("floor_divide", "remainder", "pow")
}
_LIBRARY = "sqrt floor ceil trunc exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh"
# The _rn forms are never contracted into an FMA, so fusing does not change a result.
_FLOAT = {
    **_ANY_KIND,
    **_DIVISIONS_AND_POWER,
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
    "isinf": "xp::is_inf({0})",
    "isfinite": "xp::is_finite({0})",
    "logaddexp": "xp::logaddexp({0}, {1})",
    "complex": "complex64({0}, {1})",
}
_COMPLEX = {
    "where": _ANY_KIND["where"],
    "add": "complex64(__fadd_rn({0}.re, {1}.re), __fadd_rn({0}.im, {1}.im))",
    "subtract": "complex64(__fsub_rn({0}.re, {1}.re), __fsub_rn({0}.im, {1}.im))",
    "multiply": "xp::multiply({0}, {1})",
    "square": "xp::multiply({0}, {0})",
    "divide": "xp::divide({0}, {1})",
    "negative": "complex64(-{0}.re, -{0}.im)",
    "conj": "complex64({0}.re, -{0}.im)",
    "real": "{0}.re",
    "imag": "{0}.im",
    "abs": "hypotf({0}.re, {0}.im)",
    "equal": "{0}.re == {1}.re && {0}.im == {1}.im",
    "not_equal": "{0}.re != {1}.re || {0}.im != {1}.im",
    "isnan": "{0}.re != {0}.re || {0}.im != {0}.im",
    "isinf": "xp::is_inf({0}.re) || xp::is_inf({0}.im)",
    "isfinite": "xp::is_finite({0}.re) && xp::is_finite({0}.im)",
}
# Unsigned arithmetic wraps, where signed overflow would be undefined.
_WHOLE = {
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
_INTEGER = {
    **_WHOLE,
    **_DIVISIONS_AND_POWER,
    "bitwise_left_shift": "(uint64){1} < 8 * sizeof {0} ? (uint64){0} << {1} : 0",
    "bitwise_right_shift": "(uint64){1} < 8 * sizeof {0} ? {0} >> {1} : -({0} < 0)",
}
_BOOL = {
    **_WHOLE,
    "bitwise_invert": "!{0}",
    "logical_not": "!{0}",
    "logical_and": "{0} && {1}",
    "logical_or": "{0} || {1}",
    "logical_xor": "{0} != {1}",
}
_BY_KIND = {"f": _FLOAT, "c": _COMPLEX, "i": _INTEGER, "u": _INTEGER, "b": _BOOL}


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
    if op is rd.PROD:
        return Fold(dtype, "1", table["multiply"])
    if dtype.kind == "c":
        return None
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
