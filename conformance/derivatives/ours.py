"""The survey of `mlx_array_api.scipy`: ``python -m conformance.derivatives.ours [words]``.

Our Jacobians are compared with finite differences of SciPy's own functions. The cases are in the
files ours_*.py.
"""

from __future__ import annotations

import importlib
import pkgutil
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import scipy  # type: ignore[import-untyped]

import mlx_array_api as xp
from mlx_array_api import scipy as ours
from mlx_array_api.scipy._delegation import computed_names

from .comparison import Case, compare

CASES: dict[str, Case] = {}
#: The names that have no floating-point result, or take no floating-point array.
EXEMPT: set[str] = set()


def call(key: str, function: Callable[..., Any], *arguments: Any) -> None:
    """A case, named "module.name" and any more words. `function` takes the package first."""

    def run(*args: Any) -> Any:
        return function(ours if type(args[0]) is xp.Array else scipy, *args)

    CASES[key] = Case(run, arguments)


def exempt(module: str, names: str) -> None:
    EXEMPT.update(f"{module}.{name}" for name in names.split())


def load() -> dict[str, Case]:
    for found in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if found.name.startswith("ours_"):
            importlib.import_module(f"{__package__}.{found.name}")
    return CASES


def uncovered() -> list[str]:
    """The names that we compute, and that have neither a case nor a reason for none."""
    covered = {key.split()[0] for key in load()} | EXEMPT
    names = [f"{module}.{name}" for module, names in computed_names().items() for name in names]
    return [name for name in names if name not in covered]


def faults(keys: Iterable[str]) -> list[str]:
    return [
        f"{key}, along array {position + 1}: {found.outcome} {found.message or found.error}"
        for key in keys
        for position in range(len(CASES[key].arguments))
        for found in compare(CASES[key], position)
        if found.outcome != "right"
    ]


def main(words: Sequence[str]) -> int:
    keys = [key for key in load() if not words or any(word in key for word in words)]
    found = faults(keys) + [f"{name} has no case" for name in uncovered()]
    functions = {key.split()[0] for key in keys}
    print(*found, f"{len(keys)} calls of {len(functions)} functions: {len(found)} faults", sep="\n")
    return 1 if found or not keys else 0


if __name__ == "__main__":
    # The cases register with this module under its own name.
    sys.exit(importlib.import_module(f"{__package__}.ours").main(sys.argv[1:]))
