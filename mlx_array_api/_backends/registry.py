"""Which back end serves each place, and what becomes of them all at a fork and at exit."""

from __future__ import annotations

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from .._base.config import current
from .._base.devices import CPU, GPU, Device, present
from .._ir import counters
from .._ir.locking import lock
from .._ir.node import Place
from .._primitives import threefry
from . import base, installation
from .base import Backend
from .host.backend import Host
from .mlx.backend import MlxBackend
from .mlx.cpu import Cpu

T = TypeVar("T")

_MAX_WAYS = 2**14


def _gpu() -> Backend:
    # Imported here, since few machines need them.
    if installation.HAS_METAL:
        from .metal import Metal

        return Metal()
    from .cuda.backend import connect

    return connect()


class _Backends(dict[Place, Backend]):
    def __missing__(self, place: Place) -> Backend:
        """The GPU's back end is set up on first use, which takes a while."""
        with lock:
            return self.get(place) or self.setdefault(place, _gpu())


backends = _Backends({"host": Host(), "cpu": Cpu(linux=installation.IS_LINUX)})
if installation.HAS_GPU:
    present.append(GPU)


#: What recording has found for operations and signatures. It holds for these back ends.
ways: dict[Any, Any] = {}


_trees: list[dict[Any, Any]] = []


def _forget() -> None:
    for table in (ways, *_trees):
        table.clear()


def remember(key: Any, way: T) -> T:
    if len(ways) >= _MAX_WAYS:
        _forget()
    ways[key] = way
    return way


def new_tree() -> dict[Any, Any]:
    """A table of one operator's ways, as ``tree[settings][first][second]``.

    Three lookups take less time than making and comparing one key.
    """
    _trees.append({})
    return _trees[-1]


def remember_in(tree: dict[Any, Any], first: Any, second: Any, way: T) -> T:
    remember(way, way)  # so that it counts towards the bound
    tree.setdefault(current(), {}).setdefault(first, {})[second] = way
    return way


def _threefry_loop(cost: int) -> Any:
    host: Any = backends["host"]
    return host.earned(host.threefry, cost)


threefry.earned_loop = _threefry_loop


def mlx_backend(device: Device) -> MlxBackend:
    """The back end that keeps a device's arrays in MLX's memory."""
    backend = backends["gpu" if device is GPU else "cpu"]
    assert isinstance(backend, MlxBackend)
    return backend


def synchronize() -> None:
    """Wait until all work that was started has finished."""
    if counters.active and counters.should_time():
        return counters.timed(synchronize)
    with lock:
        for backend in list(base.in_flight):
            backend.synchronize()


@contextmanager
def using(*replacements: Backend) -> Iterator[None]:
    """Put other back ends in their places for a while, on all threads."""
    before, devices = dict(backends), present[:]
    synchronize()
    backends.update({backend.place: backend for backend in replacements})
    _forget()
    if "gpu" in backends:
        present[:] = CPU, GPU
    try:
        yield
    finally:
        synchronize()
        backends.clear()
        backends.update(before)
        _forget()
        present[:] = devices


def _quiesce() -> None:
    lock.acquire()
    synchronize()


def _after_fork_in_child() -> None:
    installation.note_fork()
    for backend in backends.values():
        backend.after_fork()
    lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_quiesce, after_in_parent=lock.release, after_in_child=_after_fork_in_child
    )


class _LastAtExit:
    """A daemon thread that is inside MLX when the interpreter ends aborts the process.

    So the lock is taken for good, but only after all exit handlers, which may wait for such a
    thread. That is when `atexit` lets go of them.
    """

    is_exiting = False

    def __call__(self) -> None:
        self.is_exiting = True

    def __del__(self) -> None:
        if self.is_exiting:
            _quiesce()


atexit.register(_LastAtExit())
