"""Print a loop over a tile as C++ that the system's compiler vectorises.

It holds only what gives NumPy's bits, which is IEEE and integer arithmetic and selections. The
text has no lengths, offsets or scalars: the function reads them from a table; see `row_of`.
"""

from __future__ import annotations

import platform
from collections.abc import Sequence
from typing import NamedTuple

from ..._base import dtypes as dt
from ..._base.shapes import Shape
from ..._primitives import elementwise as ew
from ..instructions import Apply, Gather, Load
from . import expressions
from .prelude import BASICS, QUOTIENTS, TYPES

_PRELUDE = f"""{TYPES}
#define XP inline __attribute__((always_inline))
#define memcpy __builtin_memcpy
#define UNARY(name) \\
  XP float name(float x) {{ return __builtin_##name##f(x); }} \\
  XP double name(double x) {{ return __builtin_##name(x); }}
namespace math {{
UNARY(fabs) UNARY(sqrt) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint)
XP float copysign(float x, float y) {{ return __builtin_copysignf(x, y); }}
XP double copysign(double x, double y) {{ return __builtin_copysign(x, y); }}
XP float fmod(float x, float y) {{ return __builtin_fmodf(x, y); }}
XP double fmod(double x, double y) {{ return __builtin_fmod(x, y); }}
template <class To, class From> XP To bits(From x) {{ To y; memcpy(&y, &x, sizeof y); return y; }}
}}
using namespace math;
#define __int_as_float bits<float, int>
#define __float_as_int bits<int, float>
#define __double_as_longlong bits<long long, double>
#define alignas(n)
{BASICS}{QUOTIENTS}
#ifdef __aarch64__  // whose instructions, and so NumPy, take -0 to be less than +0
template <class T> XP T higher(T a, T b) {{ return !a && !b ? a + b : xp::maximum(a, b); }}
template <class T> XP T lower(T a, T b) {{ return !a && !b ? -(-a - b) : xp::minimum(a, b); }}
#define OUT_OF_RANGE(x, least) (x > 0 ? ~least : x < 0 ? least : 0)
#else
#define OUT_OF_RANGE(x, least) least
#define higher xp::maximum
#define lower xp::minimum
#endif
// What the processor's own conversion gives, and so NumPy. C++ leaves that open.
template <class To, class T> XP To whole(T x) {{
  const To least = (To)(-1ull << (8 * sizeof(To) - 1));
  const bool fits = fabs(x) < -(T)least;
  const To value = (To)(fits ? x : 0);
  return fits ? value : OUT_OF_RANGE(x, least);
}}
template <class T> XP T scale(T a, T b) {{  // as plain selections, which compilers vectorise
  const T product = a * b, mended = product != product ? 0 : product;
  return (a == 0) | (b == 0) ? mended : product;
}}
// `fmod` takes a step for each bit of the quotient. The rounded quotient is at most one too great,
// and either rest is a double, so one FMA is exact too. Signs are mended without a branch.
template <bool is_floor, class T> XP T divided(T a, T b) {{
#if defined __FMA__ || defined __ARM_FEATURE_FMA
  const double x = fabs(a), y = fabs(b), quotient = (double)a / b;
  double whole = trunc(fabs(quotient)), rest = __builtin_fma(-whole, y, x);
  if (whole < (is_floor && sizeof(T) == 4 ? 0x1p20 : 0x1p49) && rest == rest) {{
    if (__builtin_expect(rest < 0, 0)) rest += y, whole -= 1;
    const T wraps = (int)((bits<int64>(quotient) < 0) & (rest != 0));
    return is_floor ? copysign(whole + wraps, quotient) : copysign((T)rest - (T)y * wraps, b);
  }}
#endif
  return is_floor ? xp::real::floor_divide(a, b) : xp::real::remainder(a, b);
}}
// Doubles divide narrow integers exactly. For wide ones the only division is of the divisor alone,
// so it leaves a loop in which that is constant. That quotient is at most one too small.
template <class T> XP T modulo(T a, T b) {{
  if (sizeof(T) < 8) {{
    const double y = b | (b == 0);
    return a - floor(a / y) * y;
  }}
  const uint64 a_sign = -(uint64)(a < 0), b_sign = -(uint64)(b < 0);
  const uint64 x = (uint64)a ^ a_sign, y = (((uint64)b ^ b_sign) - b_sign) | (b == 0);
  uint64 rest = x - (uint64)((unsigned __int128)x * (~0ull / y) >> 64) * y;
  __asm__("" : "+r"(rest));  // GCC's vector loop for this would be four times slower
  rest = ((rest < y ? rest : rest - y) ^ a_sign) + (y & a_sign);
  return rest - (y & b_sign & -(uint64)(rest != 0));
}}
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif
"""

#: NumPy's signs of zero, where a GPU is free to give others, and forms that suit a CPU.
_FLOAT = {
    "maximum": "higher({0}, {1})",
    "minimum": "lower({0}, {1})",
    "scale": "scale({0}, {1})",
    "remainder": "divided<false>({0}, {1})",
    "floor_divide": "divided<true>({0}, {1})",
}
#: NumPy's complex products use FMAs where the processor has them.
_COMPLEX = frozenset(
    {ew.ADD, ew.SUBTRACT, ew.NEGATIVE, ew.CONJ, ew.REAL, ew.IMAG, ew.WHERE, ew.CAST}
    | {ew.EQUAL, ew.NOT_EQUAL, ew.ISNAN, ew.ISINF, ew.ISFINITE}
)
_ALSO_EXACT = frozenset({ew.SIGN, ew.SIGNBIT, ew.COPYSIGN, ew.REMAINDER})
#: Most loops that hold one of these are not vectorised. Yet they are quicker than NumPy's.
UNVECTORISED = frozenset({ew.REMAINDER, ew.FLOOR_DIVIDE})
#: Floats are converted to these by one instruction. Arm's vector loops reach int32 by way of int64.
_WHOLE = (dt.int32, dt.int64) if platform.machine() == "x86_64" else (dt.int64,)
_LEAST_VECTOR = 4  # a shorter loop is best unrolled


def can_render(op: ew.Elementwise, operand: dt.DType, result: dt.DType) -> bool:
    """Whether C++ gives the bits of the host's kernel, given the last operand's dtype."""
    if dt.is_half(operand) or dt.is_half(result):
        return False
    if operand.kind == "c":
        return op in _COMPLEX
    if operand.kind == "f" and (op is ew.CLIP or (op is ew.CAST and result.kind in "iu")):
        # NumPy's zeros, and its other integers for what is out of range, vary by build.
        return result in _WHOLE
    if op is ew.FLOOR_DIVIDE:  # NumPy has vector loops for integers
        return operand.kind == "f"
    return op.exact or op in _ALSO_EXACT


class Body(NamedTuple):
    """Straight-line code. Its values are numbered, the inputs first."""

    #: A `Load` without a buffer stands for a position, and a `Gather` for the array that it reads.
    inputs: tuple[Load | Gather, ...]
    #: A gather here has that array as its first operand.
    steps: tuple[Apply | Gather, ...]
    outputs: tuple[int, ...]


class Form(NamedTuple):
    """What a loop is specialised for."""

    ndim: int
    #: The length of the innermost axis, if it is short.
    length: int | None
    #: The innermost stride of each input and output, where that is small.
    strides: tuple[int | None, ...]
    #: Whether some rows of its table have other lengths or strides.
    has_edges: bool
    #: The inputs that are one value throughout a box. Short rows cannot afford to load them anew.
    constants: frozenset[int]


def row_of(fits: bool, shape: Shape, operands: Sequence[tuple[int, int, Shape]]) -> list[int]:
    """A box of a tile. An operand is an array's number, an offset and strides, in elements.

    The array of a gather has its lengths in front of its strides.
    """
    return [
        fits,
        *shape,
        *[n for array, offset, steps in operands for n in (array, offset, *steps)],
    ]


def _type(dtype: dt.DType) -> str:
    """In memory. Any byte but 0 is true, and loops over `bool` itself are not vectorised."""
    return "uint8" if dtype is dt.bool else dtype.name


def _step(x: Apply | Gather, dtypes: list[dt.DType]) -> str:
    if isinstance(x, Gather):
        k, *indices = x.operands
        terms = [
            f"(v{index} + (v{index} < 0 ? s{k}_{axis} : 0)) * s{k}_{len(indices) + axis}"
            for axis, index in enumerate(indices)
        ]
        return f"p{k}[{' + '.join(terms)}]"
    operand = dtypes[x.operands[-1]]
    text = operand.kind == "f" and _FLOAT.get(x.op.name)
    if x.op is ew.CAST and operand.kind == "f" and x.dtype in _WHOLE:
        text = f"whole<{x.dtype}>({{0}})"
    elif x.op is ew.CAST and operand is dt.bool:
        text = "(int){0}"  # GCC vectorises no conversion from bool to a float
    elif x.op is ew.REMAINDER and operand.kind != "f":
        text = "modulo({0}, {1})"
    text = text or expressions.elementwise(x.op, x.params, operand)
    return text.format(*[f"v{k}" for k in x.operands])


def _innermost(body: Body, form: Form, is_edge: bool) -> list[str]:
    first, last = len(body.inputs), form.ndim - 1
    dtypes = [x.dtype for x in (*body.inputs, *body.steps)]
    strides = [f"s{k}_{last}" if s is None or is_edge else s for k, s in enumerate(form.strides)]
    before: list[str] = []
    inside: list[str] = []
    for k, x in enumerate(body.inputs):
        if isinstance(x, Load) and k not in form.constants:
            at = f"i * {strides[k]}" if strides[k] else "0"
            value = f"q{k} + {at}" if x.buffer is None else f"q{k}[{at}]"
            (inside if strides[k] else before).append(f"const {x.dtype} v{k} = {value};")
    for k, step in enumerate(body.steps, first):
        inside.append(f"const {step.dtype} v{k} = ({step.dtype})({_step(step, dtypes)});")
    inside += [f"q{k}[i * {strides[k]}] = v{value};" for k, value in enumerate(body.outputs, first)]
    length = f"n{last}" if is_edge or not form.length else form.length
    loop = f"for (int64 i = 0; i < {length}; ++i) {{"
    is_vector = not is_edge and (form.length or _LEAST_VECTOR) >= _LEAST_VECTOR
    return [*before, "INDEPENDENT" if is_vector else "", loop, *inside, "}"]


def source(body: Body, form: Form, data_offset: int) -> str:
    """The function `kernel`. It takes Python's objects, whose data pointers lie at this offset."""
    dtypes = [x.dtype for x in (*body.inputs, *body.steps)]
    operands = [*body.inputs, *[Load(dtypes[k], 0, (), 0, ()) for k in body.outputs]]
    outer = range(form.ndim - 1)
    lines = [f"const int64 n{axis} = row[{1 + axis}];" for axis in range(form.ndim)]
    starts, column = [], 1 + form.ndim
    for k, x in enumerate(operands):
        count = 2 * len(x.operands) if isinstance(x, Gather) else form.ndim
        data = f"*({_type(x.dtype)}**)(arrays[row[{column}]] + {data_offset}) + "
        is_position = isinstance(x, Load) and x.buffer is None
        lines.append(f"const auto p{k} = {'' if is_position else data}row[{column + 1}];")
        if k in form.constants:
            lines.append(f"const {x.dtype} v{k} = {'' if is_position else '*'}p{k};")
        else:
            lines += [f"const int64 s{k}_{n} = row[{column + 2 + n}];" for n in range(count)]
        if isinstance(x, Load) and k not in form.constants:
            starts.append(
                f"const auto q{k} = p{k}{''.join([f' + i{a} * s{k}_{a}' for a in outer])};"
            )
        column += 2 + count

    def nest(is_edge: bool) -> list[str]:
        loops = [f"for (int64 i{axis} = 0; i{axis} < n{axis}; ++i{axis})" for axis in outer]
        return [*loops, "{", *starts, *_innermost(body, form, is_edge), "}"]

    lines += ["if (!row[0])", *nest(True), "else"] if form.has_edges else []
    head = 'extern "C" void kernel(char* const* arrays, const int64* row, int64 rows) {'
    loop = f"for (; rows > 0; --rows, row += {column}) {{"
    return "\n".join([_PRELUDE, head, loop, *lines, *nest(False), "}", "}"])
