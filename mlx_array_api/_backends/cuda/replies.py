"""Small results that a kernel writes into the host's memory, so that reading them needs no launch.

Each such kernel has a serial number, and with it a slot in a ring. It writes its results there, and
then the number.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from ..._primitives.base import Value

SLOTS = 256
MOST_BYTES = 2**10
#: A kernel gets these bits of its serial number.
SERIAL_BITS = 2**31 - 1
_HEADER = 64
_SLOT_BYTES = _HEADER + MOST_BYTES
_SLOT = f"(char*)((unsigned long long)high << 32 | low) + serial % {SLOTS} * {_SLOT_BYTES}"
NBYTES = SLOTS * _SLOT_BYTES


def sending(parts: Sequence[tuple[str, str, str]]) -> list[str]:
    """The end of a block that replies. A part is an array, its offset there, and its words."""
    return [
        f"char* slot = {_SLOT};",
        *[
            f"if (threadIdx.x < {words}) ((unsigned*)(slot + {_HEADER} + {offset}))[threadIdx.x]"
            f" = ((const unsigned*){array})[threadIdx.x];"
            for array, offset, words in parts
        ],
        "__syncthreads();",
        "if (threadIdx.x == 0) { __threadfence_system(); *(volatile unsigned*)slot = serial; }",
    ]


@cache
def closer(count: int) -> str:
    """A kernel that replies with nothing, once this many arrays are ready."""
    arrays = "".join([f"void* a{k}, " for k in range(count + 1)])
    return f"""
extern "C" __global__ void kernel({arrays}unsigned low, unsigned high, unsigned serial) {{
  *(volatile unsigned*)({_SLOT}) = serial;
}}"""


class Ring:
    """The slots, as the host sees them."""

    def __init__(self, memory: Value) -> None:
        memory[:] = 0
        self.memory = memory
        self.words = memory.data.cast("i")

    @staticmethod
    def signal(serial: int) -> int:
        """Which of the `words` shows that a reply has come."""
        return serial % SLOTS * (_SLOT_BYTES // 4)

    @staticmethod
    def start(serial: int) -> int:
        """Where in the `memory` a reply's results start."""
        return serial % SLOTS * _SLOT_BYTES + _HEADER
