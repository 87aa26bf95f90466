"""Run checks in other processes, so that one that crashes or hangs stops no other."""

from __future__ import annotations

import multiprocessing
import signal
import time
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache
from multiprocessing.connection import Connection, wait
from typing import Literal, NamedTuple

import numpy as np

from .._base import config
from . import elementwise, primitives, timings, traps
from .values import Check, WrongValue

_LONGEST_MESSAGE = 300


class Outcome(NamedTuple):
    name: str
    verdict: Literal["passed", "WRONG", "ERROR", "CRASH"]
    #: What went wrong, or a line for the report.
    message: str


@cache
def all_checks() -> dict[str, Check]:
    modules = elementwise, primitives, traps, timings
    return {name: check for module in modules for name, check in module.checks()}


def run_here(name: str, device: str) -> Outcome:
    try:
        with config.config(device=device), np.errstate(all="ignore"):
            return Outcome(name, "passed", all_checks()[name]() or "")
    except WrongValue as error:
        return Outcome(name, "WRONG", str(error))
    except Exception as error:
        message = " ".join(f"{type(error).__name__}: {error}".split())
        return Outcome(name, "ERROR", message[:_LONGEST_MESSAGE])


def _serve(connection: Connection, device: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    while name := connection.recv():
        connection.send(run_here(name, device))


class _Worker:
    def __init__(self, device: str) -> None:
        context = multiprocessing.get_context("spawn")  # a GPU does not survive a fork
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, device), daemon=True)
        self.process.start()
        theirs.close()

    def begin(self, name: str, timeout: float) -> None:
        self.name, self.deadline = name, time.monotonic() + timeout
        self.connection.send(name)

    def outcome(self) -> Outcome | None:
        """That of the check that it began, or None while there is still time for it."""
        if not self.connection.poll():
            late = time.monotonic() > self.deadline
            return Outcome(self.name, "CRASH", "it did not finish in time") if late else None
        try:
            return self.connection.recv()
        except (EOFError, OSError):
            self.process.join(5)
            code = self.process.exitcode or 0
            how = signal.Signals(-code).name if code < 0 else f"exit status {code}"
            return Outcome(self.name, "CRASH", f"the process ended with {how}")

    def end(self, gently: bool) -> None:
        if gently:  # so that it removes its temporary files
            self.connection.send("")
            self.process.join(10)
        self.process.kill()
        self.process.join()
        self.connection.close()


def run(names: Sequence[str], device: str, jobs: int, timeout: float) -> Iterator[Outcome]:
    """The outcomes as they come. A worker is replaced after a crash or an error."""
    waiting = deque(names)
    busy: list[_Worker] = []
    try:
        while waiting or busy:
            while waiting and len(busy) < jobs:
                busy.append(_Worker(device))
                busy[-1].begin(waiting.popleft(), timeout)
            wait([worker.connection for worker in busy], 0.5)
            for worker in busy[:]:
                if (outcome := worker.outcome()) is None:
                    continue
                if waiting and outcome.verdict in ("passed", "WRONG"):
                    worker.begin(waiting.popleft(), timeout)
                else:
                    busy.remove(worker)
                    worker.end(gently=outcome.verdict != "CRASH")
                yield outcome
    finally:
        for worker in busy:
            worker.end(gently=False)
