"""Compiled loops for random bits and normal doubles, for which NumPy needs a hundred passes."""

from __future__ import annotations

from math import pi
from struct import Struct
from typing import Any

from ..._base import parallel
from ..._compiler.render.random import ENCRYPT
from ..._primitives.base import Value
from .loops import DATA_OFFSET

_CHUNK = 2**12
_CALL = Struct("5Q").pack

THREEFRY = f"""
typedef unsigned long long uint64;
extern "C" void kernel(char* array, const uint64* call, long long count) {{
  const uint64 seed = call[0], pairs = call[1], first = call[2];
  unsigned* __restrict low = *(unsigned**)(array + {DATA_OFFSET}) + first;
  unsigned* __restrict high = low + pairs;
  for (int i = 0; i < (int)count; ++i) {{
    unsigned a = (unsigned)first + i, b = a + (unsigned)pairs;
    {ENCRYPT}
    low[i] = a, high[i] = b;
  }}
}}
"""

# The cosine is called by its address, or the compiler would take `sincos`, whose last bit differs.
NORMALS = f"""
typedef unsigned long long uint64;
extern "C" double log(double), sin(double), cos(double);
static double (*volatile cosine)(double) = cos;
extern "C" void kernel(char* array, const uint64* call, long long count) {{
  const uint64* radii = *(uint64**)(call[0] + {DATA_OFFSET});
  const uint64* angles = *(uint64**)(call[1] + {DATA_OFFSET});
  const uint64 pairs = call[2], size = call[3], first = call[4];
  double* out = *(double**)(array + {DATA_OFFSET});
  for (uint64 i = first; i < first + count; ++i) {{
    const double radius = __builtin_sqrt(-2 * log(((double)radii[i] + 0.5) * 0x1p-64));
    const double angle = (double)(angles[i] >> 11) * 0x1p-53 * {2 * pi!r};
    out[i] = radius * cosine(angle);
    if (pairs + i < size) out[pairs + i] = radius * sin(angle);
  }}
}}
"""


def fill_normals(loop: Any, result: Value, radii: Value, angles: Value) -> Value:
    """Box and Muller's transform of two vectors of uint64, by the compiled `NORMALS`."""
    pairs = radii.size

    def fill(first: int) -> None:
        call = _CALL(id(radii), id(angles), pairs, result.size, first)
        loop(id(result), call, min(pairs - first, _CHUNK))

    parallel.each(fill, range(0, pairs, _CHUNK))
    return result
