"""Deal with the allocators. Refuse what cannot succeed: MLX would use the null pointer."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from .._base.shapes import Shape

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_WORTH_PROBING = 2**20

# glibc returns freed memory to the system once it has twice the largest block freed so far, up
# to 32 MiB. Each new array then faults its pages in, at several times the cost of the arithmetic.
# Freeing one such block, never touched, lets it keep enough to reuse.
with suppress(MemoryError):
    np.empty(2**25 - 2**16, np.uint8)


@cache
def host_capacity() -> int:
    """The bytes of memory that the machine has for this process at most."""
    limits = [2**62]
    with suppress(AttributeError, OSError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)


def _refusal(name: str, nbytes: float, shape: Shape) -> MemoryError:
    return MemoryError(
        f"{name}: unable to allocate {nbytes / 2**30:,.2f} GiB for an array of shape {shape}"
    )


def check_capacity(name: str, nbytes: int, shape: Shape, capacity: int) -> None:
    """Raise if the memory could never be had."""
    if nbytes > capacity:
        raise _refusal(name, nbytes, shape)


def check_available(name: str, nbytes: float, shape: Shape) -> None:
    """Raise if the memory cannot be had now, as under a limit on the address space."""
    if nbytes >= _WORTH_PROBING:
        try:
            np.empty(int(nbytes), np.uint8)  # never touched, so it costs no pages
        except MemoryError:
            raise _refusal(name, nbytes, shape) from None
