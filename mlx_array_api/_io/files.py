"""Paths and file objects, opened alike."""

from __future__ import annotations

import io
import os
import stat
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO, Any, TypeAlias

Path: TypeAlias = str | bytes | os.PathLike[str]
File: TypeAlias = Path | IO[bytes]

PATHS = (str, bytes, os.PathLike)


def _require_binary(name: str, file: object, method: str) -> None:
    if not hasattr(file, method) or isinstance(file, io.TextIOBase):
        raise TypeError(
            f"{name}: expected a path or a file opened in binary mode, not {type(file).__name__}"
        )


@contextmanager
def reading(name: str, file: File) -> Iterator[IO[bytes]]:
    """A binary file that can seek. One that the caller opened is left open."""
    if isinstance(file, PATHS):
        with open(file, "rb") as opened:
            yield opened if opened.seekable() else io.BytesIO(opened.read())
    else:
        _require_binary(name, file, "read")
        if hasattr(file, "seekable") and file.seekable():
            yield file
        else:
            yield io.BytesIO(b"".join(iter(partial(file.read, 2**20), b"")))


class Snapshot(io.RawIOBase):
    """A nameless copy of the rest of a file, which no later change to that file reaches.

    It keeps its own position, since forked processes share the system's.
    """

    def __init__(self, file: IO[bytes]) -> None:
        import shutil  # these are slow to import, and seldom needed
        import tempfile

        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            self._size, self._position = copy.tell(), 0
            self._descriptor = os.dup(copy.fileno())
        weakref.finalize(self, os.close, self._descriptor)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, target: Any) -> int:
        count = os.preadv(self._descriptor, [target], self._position)
        self._position += count
        return count


@contextmanager
def writing(name: str, file: File, suffix: str) -> Iterator[IO[bytes]]:
    """A binary file to write. A path gets the suffix, and is replaced only if all goes well."""
    if not isinstance(file, PATHS):
        _require_binary(name, file, "write")
        yield file
        return
    path = os.fsdecode(file)
    path = os.path.realpath(path if path.endswith(suffix) else path + suffix)
    exists = os.path.exists(path)
    if exists and not (os.path.isfile(path) and os.access(path, os.W_OK)):
        # Renaming would destroy a pipe and overrule a protected file. `open` knows what to do.
        with open(path, "wb") as opened:
            yield opened
        return
    draft = os.path.join(os.path.dirname(path), f".{os.urandom(8).hex()}{suffix}.part")
    try:
        with open(draft, "xb") as opened:
            if exists:
                os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode))
            yield opened
            opened.flush()
            os.fsync(opened.fileno())
        os.replace(draft, path)
    except OSError as error:
        if error.filename == draft:
            error.filename = path
        raise
    finally:
        with suppress(OSError):
            os.unlink(draft)
