"""Random bits in one compiled loop. NumPy needs a hundred passes for the same."""

from __future__ import annotations

from ..._compiler.render.random import ENCRYPT
from .loops import DATA_OFFSET, Compiled

_SOURCE = f"""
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


def threefry_loop() -> Compiled:
    return Compiled(lambda: _SOURCE)
