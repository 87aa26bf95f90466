"""Run tests that could crash or hang in a child process, which is replaced only when it dies."""

import atexit
import faulthandler
import functools
import importlib
import os
import pickle
import subprocess
import sys
import traceback
import warnings
from contextlib import nullcontext

import pytest

import mlx_array_api as xp
from mlx_array_api._backends.registry import backends
from tests import standins
from tests.support import ROOT, default_device

_PATIENCE = 300  # seconds, after which a test counts as hung


@functools.cache
def _child():
    child = subprocess.Popen(
        [sys.executable, "-m", __name__], cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    atexit.register(lambda: child.stdin.closed or child.communicate())
    return child


def standins_in_use():
    built = {name: make for name, make in standins.STANDINS.items() if make.cache_info().currsize}
    return [name for name, make in built.items() if make()[0] is backends.get("gpu")]


def isolated(test):
    """Decorate a test that takes `engine`. Its other arguments must be picklable."""

    @functools.wraps(test)
    def remote(**arguments):
        child = _child()
        where = default_device().name, standins_in_use()
        pickle.dump((test.__module__, test.__name__, where, arguments), child.stdin)
        child.stdin.flush()
        try:
            failure = pickle.load(child.stdout)
        except EOFError:
            _child.cache_clear()
            child.communicate()
            failure = f"the process ended with status {child.returncode}"
        if failure:
            pytest.fail(failure, pytrace=False)

    return remote


def _serve():
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # LAPACK prints its complaints
    while sys.stdin.buffer.peek(1):
        module, name, (device, standin), arguments = pickle.load(sys.stdin.buffer)
        test = getattr(importlib.import_module(module), name).__wrapped__
        failure = None
        faulthandler.dump_traceback_later(_PATIENCE, exit=True)
        try:
            with (
                standins.standing_in(*standin) if standin else nullcontext(),
                xp.config(engine=arguments["engine"], device=device),
                warnings.catch_warnings(action="error"),
            ):
                test(**arguments)
        except BaseException:
            failure = traceback.format_exc()
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(failure, replies)


if __name__ == "__main__":
    _serve()
