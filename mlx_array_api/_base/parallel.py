"""A pool of threads for host kernels, which release the GIL while they compute."""

from __future__ import annotations

import contextvars
import ctypes
import os
import threading
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import chain, repeat
from math import prod
from operator import is_not
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

_PART_SIZE = 2**16  # fewer elements are done before another thread has woken
#: A plain copy of fewer bytes is done sooner by one thread.
SHARED_COPY = 2**23
_STRIDED_COST = 4
_SHORT_ROW, _FEW_COLUMNS = 16, 4
_WORTH_A_LOOK = 2**13

#: The queue of each worker.
_workers: list[SimpleQueue[Callable[[], None]]] = []
#: Where workers that linger in compiled code find work. Its first word counts the calls of `share`,
#: at which they leave. The second has a bit for each of them, and the rest is that code's own.
board = (ctypes.c_int64 * 8)()
_MOST_LINGERING = 62


@cache
def _cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # a container's share of the machine
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, -(-quota // period))
    return cores


def thread_count() -> int:
    """``OMP_NUM_THREADS``, which joblib sets in its workers, or else the cores we may use."""
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(int(asked), _cores()) if asked.isdecimal() and int(asked) else _cores()


def _serve(jobs: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        jobs.get()()


def _hire(count: int) -> int:
    while len(_workers) < count:
        jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        worker = threading.Thread(target=_serve, args=(jobs,), name="mlx_array_api", daemon=True)
        try:
            worker.start()
        except RuntimeError:  # at a thread or memory limit, or the interpreter is shutting down
            break
        _workers.append(jobs)
    return min(count, len(_workers))


def share(work: Callable[[Iterator[T]], None], items: Sequence[T]) -> None:
    """Call `work` on several threads, whose iterators give each of the items once.

    The caller takes part, and never waits for a helper that has not started. A thread begins with
    the same part of the items each time, so it finds their data in its cache.
    """
    count = len(items)
    helpers = _hire(min(thread_count(), count) - 1) if count > 1 else 0
    if not helpers:
        work(iter(items))
        return
    unclaimed = dict(enumerate(items))
    errors: list[BaseException] = []
    # Emptied at the end, so that a helper that starts late keeps no buffer alive.
    task = [work]

    def claims(thread: int) -> Iterator[T]:
        first, last = count * thread // (helpers + 1), count * (thread + 1) // (helpers + 1)
        order = chain(range(first, last), range(count - 1, -1, -1))
        return filter(partial(is_not, task), map(unclaimed.pop, order, repeat(task)))  # type: ignore[arg-type]

    def assist(thread: int, context: contextvars.Context) -> None:
        with locks[thread - 1]:
            try:
                for function in task[:]:
                    context.run(function, claims(thread))
            except BaseException as error:
                errors.append(error)

    def wait() -> None:
        task.clear()
        unclaimed.clear()
        for lock in locks:
            with lock:
                pass

    locks = [threading.Lock() for _ in range(helpers)]
    board[0] += 1
    try:
        for k in range(helpers):
            _workers[k].put(
                partial(assist, k + 1, contextvars.copy_context())
            )  # with NumPy's state
        work(claims(0))
        wait()
    except BaseException:  # even after Ctrl-C, no helper may be left writing
        wait()
        raise
    if errors:
        raise errors[0]


def summon(linger: Callable[[Any, int, int], None], most: int) -> int:
    """How many threads may share compiled work. Workers are sent to the board, unless there."""
    helpers = _hire(min(thread_count(), most, _MOST_LINGERING) - 1)
    for k in range(helpers):
        if not board[1] >> k + 1 & 1 and _workers[k].empty():
            _workers[k].put(partial(linger, board, board[0], -k - 1))
    return helpers + 1


def each(work: Callable[[T], object], items: Sequence[T]) -> None:
    """Call `work` once for each item, on several threads."""

    def loop(mine: Iterator[T]) -> None:
        for item in mine:
            work(item)

    share(loop, items)


def spans(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def parts(shape: Sequence[int], whole: Container[int] = ()) -> list[tuple[slice, ...]]:
    """Subscripts that cut an array into a few parts for each thread, keeping some axes whole.

    A small array, or one with nothing to cut, is a single part.
    """
    free = [axis for axis, length in enumerate(shape) if axis not in whole and length > 1]
    count = prod(shape) // _PART_SIZE
    if not free or count < 2 or (threads := thread_count()) == 1:
        return [()]
    count = min(count, 4 * threads)
    long = [axis for axis in free if shape[axis] >= count]
    axis = long[0] if long else max(free, key=shape.__getitem__)
    ahead = (slice(None),) * axis
    return [(*ahead, span) for span in spans(shape[axis], -(-shape[axis] // count))]


def by_parts(
    kernel: Callable[[Any], Any],
    x: Any,
    shape: Sequence[int],
    dtype: Any,
    whole: Container[int] = (),
) -> Any:
    """``kernel(x)``, whose result has this shape and dtype and mixes only the `whole` axes."""
    cuts = parts(x.shape, whole)
    if len(cuts) == 1:
        return kernel(x)
    result = np.empty(shape, dtype)
    each(lambda cut: np.copyto(result[cut], kernel(x[cut])), cuts)
    return result


def _copy_part(target: Any, source: Any) -> None:
    """NumPy is slow to start a row, so short ones, such as pixels, go as items or by columns."""
    target, source = target.squeeze(), source.squeeze()
    if (
        target.ndim > 1
        and (width := target.shape[-1]) <= _SHORT_ROW
        and source.dtype == target.dtype
    ):
        if target.strides[-1] == source.strides[-1] == target.itemsize:
            item = f"V{width * target.itemsize}"
            target, source = target.view(item), source.view(item)
        elif width <= _FEW_COLUMNS:
            for k in range(width):
                target[..., k] = source[..., k]
            return
    target[...] = source


def assign(target: Any, source: Any) -> Any:
    """``target[...] = source`` for NumPy arrays. Returns the target."""
    plain = target.flags.c_contiguous and source.flags.c_contiguous
    is_large = (target.nbytes if plain else _STRIDED_COST * target.nbytes) >= SHARED_COPY
    has_rows = not plain and target.size >= _WORTH_A_LOOK and target.shape[-1] <= _SHORT_ROW
    if not (is_large or has_rows) or np.may_share_memory(target, source):
        target[...] = source
    else:
        source = np.broadcast_to(source, target.shape)
        cuts = parts(target.shape) if is_large else [()]
        each(lambda cut: _copy_part(target[cut], source[cut]), cuts)
    return target


def copy(x: Any) -> Any:
    """A C-contiguous copy of a NumPy array."""
    small = x.size < _WORTH_A_LOOK and _STRIDED_COST * x.nbytes < SHARED_COPY
    return x.copy() if small else assign(np.empty(x.shape, x.dtype), x)


def _forget_workers() -> None:
    _workers.clear()
    board[:] = [0] * len(board)
    _cores.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)
