"""Run many tiles in one call of compiled code.

Threads that came back to Python after each loop would spend much of their time waiting for the GIL.
A batch calls our loops and NumPy's just as Python would, so its bits are the same.
"""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

from ..._primitives.ufunc_loops import loop_of
from .loops import DATA_OFFSET, Compiled
from .windows import Call

_OURS, _MAP, _REDUCE, _ADD_SINGLES = range(4)
_JOB_WIDTH = 20

_SOURCE = f"""
typedef long long int64;
struct Operand {{ int64 array, offset, outer, inner; }};
struct Job {{
  int64 kind; void *function, *data; int64 count, length, width, step, item; Operand x[3];
}};
// NumPy's pairwise sum, whose eight totals are one vector here.
static float sum(const float* x, int64 n) {{
  if (n > 128) return sum(x, n / 16 * 8) + sum(x + n / 16 * 8, n - n / 16 * 8);
  typedef float Eight __attribute__((vector_size(32), aligned(4)));
  Eight r = *(const Eight*)x;
  int64 i = 8;
  for (; i + 8 <= n; i += 8) r += *(const Eight*)(x + i);
  float total = ((r[0] + r[1]) + (r[2] + r[3])) + ((r[4] + r[5]) + (r[6] + r[7]));
  for (; i < n; ++i) total += x[i];
  return total;
}}
extern "C" void kernel(char* const* arrays, const Job* job, int64 jobs) {{
  for (; jobs > 0; --jobs, ++job) {{
    if (job->kind == {_OURS}) {{
      ((void (*)(char* const*, void*, int64))job->function)(arrays, job->data, job->count);
      continue;
    }}
    const auto loop = (void (*)(char**, const int64*, const int64*, void*))job->function;
    for (int64 row = 0; row < job->count; ++row) {{
      char* at[3];
      int64 steps[3], rest = job->length - 1;
      for (int k = 0; k < 3; ++k) {{
        const Operand& x = job->x[k];
        at[k] = *(char**)(arrays[x.array] + {DATA_OFFSET}) + x.offset + row * x.outer;
        steps[k] = x.inner;
      }}
      if (job->kind == {_MAP}) {{
        loop(at, &job->width, steps, job->data);
        continue;
      }}
      if (job->kind == {_ADD_SINGLES}) {{
        *(float*)at[0] = *(float*)at[1] + sum((float*)at[1] + 1, rest);
        continue;
      }}
      __builtin_memcpy(at[0], at[1], job->width * job->item);
      at[1] += job->step;
      if (job->width > 1)
        for (; rest > 0; --rest, at[1] += job->step) loop(at, &job->width, steps, job->data);
      else
        steps[0] = steps[2] = 0, steps[1] = job->step, loop(at, &rest, steps, job->data);
    }}
  }}
}}
"""


def runner() -> Compiled:
    """The function that goes through a table of jobs."""
    return Compiled(lambda: _SOURCE)


def loop_job(function: Any, rows: int, count: int) -> list[int]:
    """A job for one of our compiled loops, with the address of its rows."""
    address = ctypes.cast(function, ctypes.c_void_p).value or 0
    return [_OURS, address, rows, count, *[0] * (_JOB_WIDTH - 4)]


def call_job(call: Call) -> list[int] | None:
    """The same for one of NumPy's, if it can be had."""
    first, result = call.windows[0], call.windows[-1]
    reduces = len(first.shape) == 3
    windows = [result, first, result] if reduces else call.windows
    if (loop := loop_of(call.ufunc, tuple([x.dtype for x in windows]))) is None:
        return None
    (count, width), item = result.shape, first.dtype.itemsize
    length, step = (first.shape[1], first.strides[1] * item) if reduces else (0, 0)
    kind = _REDUCE if reduces else _MAP
    if call.ufunc is np.add and first.dtype == np.float32 and width == 1 and length > 8:
        kind = _ADD_SINGLES
    job = [kind, *loop, count, length, width, step, item]
    for x in (*windows, result)[:3]:
        size, is_array = x.dtype.itemsize, bool(x.shape)
        job += [x.array or 0, x.offset * size, is_array and x.strides[0] * size, is_array * size]
    return job
