"""The system's C++ compiler, which works in the background. Trouble with it costs only speed."""

from __future__ import annotations

import _ctypes
import atexit
import ctypes
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import mlx.core as mx

from ..._compiler.cache import KernelCache, private_folder

# Without contraction into FMAs, and with nothing reordered, a loop gives NumPy's bits.
_FLAGS = (
    "-xc++ -std=c++17 -O2 -ftree-vectorize -ffp-contract=off -fno-math-errno -fno-trapping-math"
)
_FLAGS += " -fno-strict-aliasing -fno-exceptions -fPIC -shared -pipe -w"
_FLAGS += " -march=native -mprefer-vector-width=512" if platform.machine() == "x86_64" else ""
_MAX_FAILURES = 3

#: The handles of the loaded libraries, each with a weak reference to its function and by the id of
#: that; and those references whose function has died.
_libraries: dict[int, tuple[weakref.ref[Any], int]] = {}
_unused: list[weakref.ref[Any]] = []


def find_compiler() -> list[str]:
    """The command that `MLX_ARRAY_API_CXX` names, or else the first that is installed."""
    if (asked := os.environ.get("MLX_ARRAY_API_CXX")) is not None:
        return asked.split()
    # Without Apple's tools, its `g++` opens a dialogue that offers them.
    if (
        sys.platform == "darwin"
        and subprocess.run(["xcode-select", "-p"], capture_output=True).returncode
    ):
        return []
    return [name for name in ("g++", "clang++") if shutil.which(name)][:1]


def _processor() -> str:
    """All that `-march=native` goes by."""
    features: list[str] = []
    with suppress(OSError):
        first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
        features = re.findall(r"^(?:flags|Features|model|cpu family|CPU part)\s*:.*", first, re.M)
    return f"{platform.machine()} {mx.device_info(mx.cpu).get('device_name')} {features}"


class Toolchain:
    """Args:
    command: the compiler, with any options; by default `find_compiler`'s. Empty for none.
    patience: the seconds after which it counts as hung.
    """

    def __init__(
        self,
        command: Sequence[str] | None = None,
        cache: KernelCache | None = None,
        patience: float = 30,
    ) -> None:
        self.command = find_compiler() if command is None else [*command]
        self.cache, self.patience = cache or KernelCache(private_folder()), patience
        self.failures = 0 if self.command and shutil.which(self.command[0]) else _MAX_FAILURES
        self.after_fork()
        atexit.register(self._stop)

    def after_fork(self) -> None:
        self._queue: deque[tuple[str, Callable[[Any], None]]] = deque()
        self._worker: threading.Thread | None = None
        self._children: dict[int, str] = {}  # each compiler's process, and its folder

    @cached_property
    def _identity(self) -> str:
        path = Path(shutil.which(self.command[0]) or "").resolve()
        status = path.stat()
        return f"{path} {status.st_size} {status.st_mtime} {self.command} {_FLAGS} {_processor()}"

    def request(self, source: str, deliver: Callable[[Any], None], wait: bool) -> None:
        """Have `deliver` called with the source's function `kernel`, if and when there is one."""
        if self.failures >= _MAX_FAILURES or self._deliver(source, deliver, wait) or wait:
            return
        self._queue.append((source, deliver))
        if not (self._worker and self._worker.is_alive()):
            self._worker = threading.Thread(target=self._serve, name="mlx_array_api", daemon=True)
            with suppress(RuntimeError):  # at a limit on threads, or at exit
                self._worker.start()

    def finish(self) -> None:
        """Wait for all that was requested."""
        self._serve()
        if self._worker:
            self._worker.join()

    def _serve(self) -> None:
        with suppress(IndexError):
            while self.failures < _MAX_FAILURES:
                self._deliver(*self._queue.popleft(), True)

    def _deliver(self, source: str, deliver: Callable[[Any], None], may_compile: bool) -> bool:
        try:
            key = f"{self._identity}\n{source}"
            if (binary := self.cache.load(key)) is not None:
                deliver(self._load(binary))
            elif may_compile:
                deliver(self._load(binary := self._compile(source)))
                self.cache.save(key, binary)
                self.failures = 0
        except (AttributeError, OSError, subprocess.SubprocessError):
            self.failures += 1
            return True
        return binary is not None

    def _compile(self, source: str) -> bytes:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            output, nowhere = Path(folder, "kernel.so"), subprocess.DEVNULL
            command = [self.command[0], *_FLAGS.split(), *self.command[1:], "-o", str(output), "-"]
            # In a group of its own it gets no Ctrl-C, and can be ended with all its children.
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": nowhere, "stderr": nowhere}
            with subprocess.Popen(command, process_group=0, **pipes) as child:
                try:
                    self._children[child.pid] = folder
                    if threading.current_thread() is self._worker:  # nobody waits for it
                        with suppress(OSError):
                            os.setpriority(os.PRIO_PGRP, child.pid, 10)
                    child.communicate(source.encode(), self.patience)
                finally:
                    if child.poll() is None:
                        os.killpg(child.pid, signal.SIGKILL)
                    self._children.pop(child.pid, None)
            if child.returncode:
                raise subprocess.CalledProcessError(child.returncode, command)
            return output.read_bytes()

    def _load(self, binary: bytes) -> Any:
        """From a file of its own, so that the bytes that run are those that were checked."""
        # The finalizer of a NamedTemporaryFile would swallow a Ctrl-C that struck inside it.
        descriptor, path = tempfile.mkstemp(".so", dir=self.cache.folder)
        try:
            with open(descriptor, "wb") as file:
                file.write(binary)
            library = ctypes.CDLL(path)
        finally:
            os.unlink(path)
        function = library["kernel"]  # a call releases the GIL
        function.argtypes, function.restype = (
            [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64],
            None,
        )
        # A callback written in Python would swallow one too, so the next load does the closing.
        watcher = weakref.ref(function, _unused.append)
        _libraries[id(watcher)] = watcher, library._handle
        with suppress(IndexError):
            while True:
                _ctypes.dlclose(_libraries.pop(id(_unused.pop()))[1])
        return function

    def _stop(self) -> None:
        """A program that ends does not wait."""
        self.failures = _MAX_FAILURES
        for process, folder in list(self._children.items()):
            with suppress(OSError):
                os.killpg(process, signal.SIGKILL)
            shutil.rmtree(folder, ignore_errors=True)
