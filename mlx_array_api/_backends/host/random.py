"""Compiled loops for random bits and normal floats, for which NumPy needs a hundred passes."""

from __future__ import annotations

from math import pi
from struct import Struct
from typing import Any

import numpy as np

from ..._base import parallel
from ..._base.dtypes import DType, float64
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


def normals(dtype: DType) -> str:
    """The loop for float32 or float64. MLX's lowerings take sines and cosines in doubles."""
    real, word, log = (
        ("double", "uint64", "log") if dtype is float64 else ("float", "unsigned", "logf")
    )
    width, digits = 8 * dtype.itemsize, np.finfo(dtype._numpy).nmant + 1
    # Unless the cosine is called by its address, the compiler takes `sincos`, which differs.
    return f"""
typedef unsigned long long uint64;
typedef {real} real;
extern "C" double log(double), sin(double), cos(double);
extern "C" float logf(float);
static double (*volatile cosine)(double) = cos;
extern "C" void kernel(char* array, const uint64* call, long long count) {{
  const auto radii = *({word}**)(call[0] + {DATA_OFFSET});
  const auto angles = *({word}**)(call[1] + {DATA_OFFSET});
  const uint64 pairs = call[2], size = call[3], first = call[4];
  real* out = *(real**)(array + {DATA_OFFSET});
  for (uint64 i = first; i < first + count; ++i) {{
    const real level = ((real)radii[i] + (real)0.5) * (real)0x1p-{width};
    const real radius = __builtin_sqrt(-2 * {log}(level));
    const real fraction = (real)(angles[i] >> {width - digits}) * (real)0x1p-{digits};
    const real angle = fraction * (real){2 * pi!r};
    out[i] = radius * (real)cosine(angle);
    if (pairs + i < size) out[pairs + i] = radius * (real)sin(angle);
  }}
}}
"""


def fill_normals(loop: Any, result: Value, radii: Value, angles: Value) -> Value:
    """Box and Muller's transform of two vectors of words, by the compiled `normals`."""
    pairs = radii.size

    def fill(first: int) -> None:
        call = _CALL(id(radii), id(angles), pairs, result.size, first)
        loop(id(result), call, min(pairs - first, _CHUNK))

    parallel.each(fill, range(0, pairs, _CHUNK))
    return result
