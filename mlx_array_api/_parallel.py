"""A pool of threads for host kernels, which release the GIL while they compute."""

from __future__ import annotations

import contextvars
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from queue import SimpleQueue
from typing import TypeVar

T = TypeVar("T")

_jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
_workers: list[threading.Thread] = []


def thread_count() -> int:
    """``OMP_NUM_THREADS``, which joblib sets in its workers, or else the cores we may use."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(int(asked), cores) if asked.isdecimal() and int(asked) else cores


def _serve(jobs: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        jobs.get()()


def _hire(count: int) -> int:
    while len(_workers) < count:
        worker = threading.Thread(target=_serve, args=(_jobs,), name="mlx_array_api", daemon=True)
        try:
            worker.start()
        except RuntimeError:  # at a thread or memory limit, or the interpreter is shutting down
            break
        _workers.append(worker)
    return min(count, len(_workers))


def share(work: Callable[[Iterator[T]], None], items: Sequence[T]) -> None:
    """Call `work` on several threads, each drawing from one iterator over `items`.

    The caller takes part, and never waits for a helper that has not started.
    """
    helpers = _hire(min(thread_count(), len(items)) - 1)
    if helpers <= 0:
        work(iter(items))
        return
    remaining = iter(items)
    errors: list[BaseException] = []
    # Emptied at the end, so that a helper that starts late keeps no buffer alive.
    task = [work]

    def assist(busy: threading.Lock, context: contextvars.Context) -> None:
        with busy:
            try:
                if task:
                    context.run(task[0], remaining)
            except BaseException as error:
                errors.append(error)

    locks = [threading.Lock() for _ in range(helpers)]
    for lock in locks:
        context = contextvars.copy_context()  # carries NumPy's error state
        _jobs.put(lambda lock=lock, context=context: assist(lock, context))  # type: ignore[misc]
    try:
        work(remaining)
    finally:
        for _ in remaining:  # after an error, leave the helpers nothing to do
            pass
        for lock in locks:
            lock.acquire()
        task.clear()
        for lock in locks:
            lock.release()
    if errors:
        raise errors[0]


def each(work: Callable[[T], object], items: Sequence[T]) -> None:
    """Call `work` once for each item, on several threads."""

    def loop(mine: Iterator[T]) -> None:
        for item in mine:
            work(item)

    share(loop, items)


def spans(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def _forget_workers() -> None:
    global _jobs
    _jobs = SimpleQueue()
    _workers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)
