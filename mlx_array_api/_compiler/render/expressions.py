"""The C++ for each elementwise primitive and reduction that a kernel can hold."""

from __future__ import annotations

from functools import reduce
from typing import Any, NamedTuple

from ..._base import dtypes as dt
from ..._primitives import reduction as rd
from ..._primitives.base import Primitive
from . import complex_math, special

_ANY_KIND = {
    "where": "{0} ? {1} : {2}",
    "equal": "{0} == {1}",
    "not_equal": "{0} != {1}",
    "less": "{0} < {1}",
    "less_equal": "{0} <= {1}",
    "greater": "{0} > {1}",
    "greater_equal": "{0} >= {1}",
    "maximum": "xp::maximum({0}, {1})",
    "minimum": "xp::minimum({0}, {1})",
    "isnan": "{0} != {0}",
}
_NOT_COMPLEX = {
    "clip": "xp::minimum(xp::maximum({0}, {1}), {2})",
    "sign": "{0} != {0} ? {0} : ({0} > 0) - ({0} < 0)",
}
_INEXACT = {
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "scale": "!{0} || !{1} ? decltype({0})(0) : {0} * {1}",
    "square": "{0} * {0}",
    "negative": "-{0}",
}
_LIBRARY = "sqrt floor ceil trunc exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh"
_OURS = ("floor_divide", "remainder", "pow")
_FLOAT = {
    **_ANY_KIND,
    **_NOT_COMPLEX,
    **_INEXACT,
    **{name: name + "({0})" for name in f"{_LIBRARY} cosh tanh asinh acosh atanh".split()},
    **{name: name + "({0}, {1})" for name in ("atan2", "copysign", "nextafter")},
    **{name: f"xp::real::{name}({{0}}, {{1}})" for name in (*_OURS, "logaddexp", "hypot")},
    "divide": "{0} / {1}",
    "abs": "fabs({0})",
    "round": "rint({0})",
    "signbit": "xp::sign_bit({0})",
    "isinf": "xp::is_inf({0})",
    "isfinite": "xp::is_finite({0})",
    "complex": "complex<decltype(+{0})>({0}, {1})",
    **special.EXPRESSIONS,
}
_COMPLEX = {
    **_ANY_KIND,
    **_INEXACT,
    **complex_math.EXPRESSIONS,
    "divide": "xp::divide({0}, {1})",
    "conj": "decltype({0})({0}.re, -{0}.im)",
    "round": "decltype({0})(rint({0}.re), rint({0}.im))",
    "real": "{0}.re",
    "imag": "{0}.im",
    "abs": "xp::real::hypot({0}.re, {0}.im)",
    "isinf": "xp::is_inf({0}.re) || xp::is_inf({0}.im)",
    "isfinite": "xp::is_finite({0}.re) && xp::is_finite({0}.im)",
}
# Unsigned arithmetic wraps, where signed overflow would be undefined.
_WHOLE = {
    **_ANY_KIND,
    **_NOT_COMPLEX,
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
    "isinf": "false",
    "isfinite": "true",
}
_INTEGER = {
    **_WHOLE,
    **{name: f"xp::whole::{name}({{0}}, {{1}})" for name in _OURS},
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
#: By the kind of the last operand, and then the primitive's name. The operands are {0}, {1}, ...
BY_KIND = {"f": _FLOAT, "c": _COMPLEX, "i": _INTEGER, "u": _INTEGER, "b": _BOOL}
_WITHOUT_DOUBLES = {
    dt.float32: {"pow": "xp::real::pow<float>({0}, {1})"},
    dt.complex64: complex_math.SINGLE_EXPRESSIONS,
}
#: Those whose text depends on their parameters.
PARAMETRIC = ("cast", "polynomial")


def elementwise(
    op: Primitive, params: tuple[Any, ...], operand: dt.DType, slow_doubles: bool = False
) -> str:
    """C++ for an elementwise primitive, with its operands left open."""
    if slow_doubles and op.name in _WITHOUT_DOUBLES.get(operand, ()):
        return _WITHOUT_DOUBLES[operand][op.name]
    if op.name == "cast":
        if operand is dt.float64 and dt.is_half(params[0]):
            return "xp::half::rounded_to_odd({0})"
        return "(float){0}" if dt.is_half(operand) or dt.is_half(params[0]) else "{0}"
    if op.name == "polynomial":
        first, *rest = (f"({operand}){float(coefficient)!r}" for coefficient in params[0])
        return reduce(lambda so_far, c: f"({so_far}) * {{0}} + {c}", rest, first)
    if op.name == "nextafter" and dt.is_half(operand):
        return "xp::half::nextafter({0}, {1})"
    return BY_KIND[operand.kind][op.name]


class Fold(NamedTuple):
    """A reduction, as C++ that may be applied in any order."""

    #: The C++ type of partial results, and its size.
    partial: str
    nbytes: int
    identity: str
    join: str
    #: Makes a partial result of the element {0}, at position {1} along the reduced axes.
    first: str = "{0}"
    last: str = "{0}"


def _bound(dtype: dt.DType, upper: bool) -> str:
    if dtype.kind in "fc":
        infinity = f"{'' if upper else '-'}xp::infinity()"
        return f"{dtype}({infinity}, {infinity})" if dtype.kind == "c" else infinity
    return f"{dt.integer_range(dtype)[upper] % 2**64}ull" if dtype.kind != "b" else str(int(upper))


def _locating(dtype: dt.DType, greatest: bool) -> Fold:
    if dtype.itemsize > 4:
        found = f"xp::place::Found<{dtype}>"
        join = f"xp::place::best({{0}}, {{1}}, {int(greatest)})"
        nothing, first = f"{found}{{{dtype}(), ~0u}}", found + "{{{0}, {1}}}"
        return Fold(found, max(16, 2 * dtype.itemsize), nothing, join, first, "{0}.at")
    # The greatest key has the best value and, among equals, the first position.
    value = "(float){0}" if dtype.kind == "f" else "{0}"
    rank = f"xp::place::rank({value}, true)" if greatest else f"~xp::place::rank({value}, false)"
    key = f"(uint64){rank} << 32 | ~(uint32){{1}}"
    return Fold("uint64", 8, "0", "{0} > {1} ? {0} : {1}", key, "~(uint32){0}")


def fold(op: Primitive, dtype: dt.DType, slow_doubles: bool = False) -> Fold:
    """The reduction of an operand of this dtype."""
    table = BY_KIND[dtype.kind]
    if op in (rd.ARGMAX, rd.ARGMIN):
        return _locating(dtype, op is rd.ARGMAX)
    if op is rd.COUNT:
        return Fold("uint32", 4, "0", "{0} + {1}", "(bool){0}")
    if op is rd.PROD and dtype in (dt.float32, dt.complex64) and not slow_doubles:
        # Unlike a sum, a product gains nothing from being taken as a tree: each rounding counts.
        wide = dt.float64 if dtype is dt.float32 else dt.complex128
        return Fold(wide.name, wide.itemsize, "1", table["multiply"], last=f"({dtype})({{0}})")
    assert isinstance(op, rd.Reduction)
    identity = _bound(dtype, op is rd.MIN) if op.identity is None else str(int(op.identity))
    return Fold(dtype.name, dtype.itemsize, identity, table[op.join.name])
