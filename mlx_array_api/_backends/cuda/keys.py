"""C++ that turns the bits of a value into an unsigned key, in the order of a sort."""

from __future__ import annotations

from ..._base import dtypes as dt

_FRACTION_BITS = {dt.float16: 10, dt.bfloat16: 7, dt.float32: 23, dt.float64: 52}

# Both zeros have one key, and so have all NaNs. Zeros at the end of a fraction stay zeros.
_FLOAT = """
#define NAN_KEY (SIGN + {infinity}ull + {quiet}ull)
XP Key key_of(Bits x) {{
  const Key size = x & (SIGN - 1);
  return size > (Key){infinity}ull ? (Key)NAN_KEY : x & SIGN ? SIGN - size : SIGN + size;
}}
"""
# NumPy's order: numbers, then a NaN in the imaginary part, in the real part, and in both.
_COMPLEX = """
struct Pair { Bits first, second; };
XP Pair key_of(Pair z) {
  const Bits re = key_of(z.first), im = key_of(z.second), nan = NAN_KEY;
  return re == nan ? Pair{nan + 1, im} : im == nan ? Pair{nan, re} : Pair{re, im};
}
XP bool operator<(Pair a, Pair b) {
  return a.first == b.first ? a.second < b.second : a.first < b.first;
}
"""


def definitions(dtype: dt.DType) -> str:
    """The types `Bits` and `Key`, and `key_of`. A complex number and its key are each a `Pair`."""
    if dtype.kind == "c":
        return definitions(dt.real_of(dtype)) + _COMPLEX
    width = 8 * dtype.itemsize
    text = f"typedef uint{width} Bits; typedef uint{max(width, 32)} Key;\n"
    text += f"#define SIGN ((Key)1 << {width - 1})\n"
    if dtype.kind == "f":
        unit = 2 ** _FRACTION_BITS[dtype]
        return text + _FLOAT.format(infinity=2 ** (width - 1) - unit, quiet=unit // 2)
    return text + f"XP Key key_of(Bits x) {{ return x{' ^ SIGN' * (dtype.kind == 'i')}; }}\n"
