"""Run many tiles in one call of compiled code.

Threads that came back to Python after each loop would spend much of their time waiting for the GIL,
and waking one costs as much as a tile. So workers linger here for a while, for the next batch to be
posted. A batch calls our loops and NumPy's just as Python would, so its bits are the same.
"""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

from ..._base import parallel
from ..._primitives.base import Value
from ..._primitives.ufunc_loops import loop_of
from .loops import DATA_OFFSET, Compiled
from .windows import Call

_OURS, _MAP, _REDUCE, _ADD_SINGLES, _STRIPS = range(5)
_JOB_WIDTH = 20
#: Where a tuple's items lie.
ITEMS_OFFSET = tuple.__basicsize__
#: So many tiles at most, so that Ctrl-C is heard.
_MOST_TILES = 256
_LINGER = 400_000  # nanoseconds

_SOURCE = f"""
#include <sched.h>
#include <time.h>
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
static void run(char* const* arrays, const Job* job, const Job* end) {{
  for (; job < end; ++job) {{
    if (job->kind == {_OURS}) {{
      ((void (*)(char* const*, void*, int64))job->function)(arrays, job->data, job->count);
      continue;
    }}
    if (job->kind == {_STRIPS}) {{  // other jobs, on arrays whose data starts some rows further on
      char *data[job->width], *moved[job->width];
      for (int64 row = job->item; row < job->count; row += job->step) {{
        for (int64 k = 0; k < job->width; ++k) {{
          const int64 step = ((int64*)job->data)[k];
          if (step) data[k] = *(char**)(arrays[k] + {DATA_OFFSET}) + row * step;
          moved[k] = step ? (char*)((int64)(data + k) - {DATA_OFFSET}) : arrays[k];
        }}
        run(moved, (Job*)job->function, (Job*)job->function + job->length);
      }}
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
// Tile k has the jobs from starts[k] on. Each thread has a tuple of arrays, with its own scratch.
struct Batch {{ int64 tiles; const Job* starts[]; }};
struct Task {{ Batch* batch; char* const* tuples; int64 threads; char taken[{_MOST_TILES}]; }};
struct Board {{ int64 calls, present, serial, busy; Task* task; }};
#define GET(x) __atomic_load_n(&x, __ATOMIC_SEQ_CST)
#define SET(x, value) __atomic_store_n(&x, value, __ATOMIC_SEQ_CST)
#define ADD(x, value) __atomic_add_fetch(&x, value, __ATOMIC_SEQ_CST)
// A thread begins with the same tiles each time, so it finds their data in its cache.
static void work(Task& task, int64 thread) {{
  const auto arrays = (char* const*)(task.tuples[thread] + {ITEMS_OFFSET});
  const int64 count = task.batch->tiles;
  const auto take = [&](int64 k) {{
    if (!GET(task.taken[k]) && !__atomic_exchange_n(task.taken + k, 1, __ATOMIC_SEQ_CST))
      run(arrays, task.batch->starts[k], task.batch->starts[k + 1]);
  }};
  const int64 last = count * (thread + 1) / task.threads;
  for (int64 k = count * thread / task.threads; k < last; ++k) take(k);
  for (int64 k = count; k-- > 0;) take(k);
}}
static int64 now() {{
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000ll + time.tv_nsec;
}}
// For a few microseconds. Pausing leaves the core to its other hardware thread, often the caller's.
static void wait_while(int64& x, int64 value) {{
  for (int k = 0; k < 256; ++k) {{
    if (GET(x) != value) return;
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    asm volatile("yield");
#endif
  }}
  sched_yield();
}}
static void linger(Board& board, int64 calls, int64 thread) {{
  ADD(board.present, 1ll << thread);
  for (int64 seen = -1, since = now(); GET(board.calls) == calls && now() - since < {_LINGER};) {{
    const int64 serial = GET(board.serial);
    if (serial == seen) {{ wait_while(board.serial, seen); continue; }}
    ADD(board.busy, 1);
    Task* const task = GET(board.task);
    if (task && thread < task->threads) work(*task, thread);
    ADD(board.busy, -1);
    seen = serial, since = now();
  }}
  ADD(board.present, -(1ll << thread));
}}
// The caller of a batch never waits for a worker that has not begun. Workers come without a batch.
extern "C" void kernel(Board* board, char* const* call, int64 number) {{
  if (number < 0) return linger(*board, (int64)call, -number);
  Task task = {{*(Batch**)(call[0] + {DATA_OFFSET}), call + 1, number, {{}}}};
  SET(board->task, &task), ADD(board->serial, 1);
  work(task, 0);
  SET(board->task, (Task*)0);
  while (const int64 busy = GET(board->busy)) wait_while(board->busy, busy);
}}
"""


def runner() -> Compiled:
    """The function that goes through a table of jobs."""
    return Compiled(lambda: _SOURCE)


def run(runner: Any, batch: Value, tuples: list[tuple[Value, ...]], log: list[Any]) -> None:
    """On a thread for each tuple of arrays. No signal can come between its end and its entry."""
    given = batch, *tuples
    log += map(runner, [parallel.board], [id(given) + ITEMS_OFFSET], [len(tuples)])


def listed(jobs: Value, counts: list[int]) -> list[tuple[slice, Value]]:
    """The batches of a table that has so many jobs for each tile: their tiles, and their record."""
    starts = jobs.ctypes.data + jobs.strides[0] * np.cumsum([0, *counts])
    spans = parallel.spans(len(counts), _MOST_TILES)
    return [(x, np.array([x.stop - x.start, *starts[x.start : x.stop + 1]])) for x in spans]


def loop_job(function: Any, rows: int, count: int) -> list[int]:
    """A job for one of our compiled loops, with the address of its rows."""
    address = ctypes.cast(function, ctypes.c_void_p).value or 0
    return [_OURS, address, rows, count, *[0] * (_JOB_WIDTH - 4)]


def strips_job(jobs: Value, steps: Value, strips: slice, height: int) -> list[int]:
    """A job that repeats others for some strips. A row moves each array by its step, in bytes."""
    job = [_STRIPS, jobs.ctypes.data, steps.ctypes.data, strips.stop * height, len(jobs)]
    return [*job, len(steps), height, strips.start * height, *[0] * (_JOB_WIDTH - 8)]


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
