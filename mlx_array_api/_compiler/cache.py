"""Compiled kernels on disk. The cache only saves time, so any trouble with it is passed over."""

from __future__ import annotations

import os
import stat
import tempfile
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

_DIGEST = sha256().digest_size
_MAX_ENTRIES = 20_000  # of some 10 KiB each


def private_folder() -> Path | None:
    """The folder for kernels, unless another user could put code there."""
    with suppress(OSError, RuntimeError):
        home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        root = os.environ.get("MLX_ARRAY_API_CACHE_DIR") or Path(home, "mlx_array_api")
        folder = Path(root, "kernels")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
        if status.st_uid == os.getuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            return folder
    return None


class KernelCache:
    """An entry is named by the hash of its key, and starts with the hash of key and contents."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self._pruned = False

    def load(self, key: str) -> bytes | None:
        if self.folder is not None:
            with suppress(OSError):
                entry = (self.folder / sha256(key.encode()).hexdigest()).read_bytes()
                if sha256(key.encode() + entry[_DIGEST:]).digest() == entry[:_DIGEST]:
                    return entry[_DIGEST:]
        return None

    def save(self, key: str, binary: bytes) -> None:
        if self.folder is None:
            return
        with suppress(OSError):
            descriptor, path = tempfile.mkstemp(dir=self.folder)
            with open(descriptor, "wb") as file:
                file.write(sha256(key.encode() + binary).digest() + binary)
            os.replace(path, self.folder / sha256(key.encode()).hexdigest())
            if not self._pruned:
                self._pruned = True
                self._prune(self.folder)

    def _prune(self, folder: Path) -> None:
        entries = list(folder.iterdir())
        if len(entries) > _MAX_ENTRIES:
            for path in sorted(entries, key=os.path.getmtime)[: -_MAX_ENTRIES // 2]:
                path.unlink()
