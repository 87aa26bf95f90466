"""The one lock, which guards evaluation, writes to arrays, and every back end's state."""

import sys
import threading
from _thread import RLock
from typing import Any


class _Guarded(RLock):  # type: ignore[misc]
    """Python 3.14 runs signal handlers between a built-in `__enter__` and the block it guards."""

    def __enter__(self: Any) -> None:  # type: ignore[override]
        depth = self._recursion_count()
        try:
            self.acquire()
        except BaseException:
            if self._recursion_count() > depth:
                self.release()
            raise


lock = _Guarded() if sys.version_info >= (3, 14) else threading.RLock()
#: For the busiest callers, since ``with lock`` costs three times as much. Both go inside one
#: ``try`` and its ``finally``, where no signal handler can run between them and the block.
acquire, release = lock.acquire, lock.release
