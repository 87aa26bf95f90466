"""The numerical tests that ship in NumPy's wheel, unedited, with their `np` bound to us."""

from __future__ import annotations

import os
import tempfile
from collections import Counter
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

from .. import journal, runner
from ..results import OURS, Result, SetupError, Target
from . import scope

#: The release series whose tests the lists of failures name.
SERIES = "2.5"
#: The environment variable that names the file where the plugin notes the tests it leaves out.
LEFT_OUT = "CONFORMANCE_LEFT_OUT"


def _files(package: Path, parts: Sequence[str]) -> list[Path]:
    files = [
        file
        for module in scope.MODULES
        for file in sorted(package.glob(f"{module}/tests/test_*.py"))
        if not scope.leaves_out_file(module, file.stem)
    ]
    named = {file: {file.parts[-3], file.stem, f"{file.parts[-3]}/{file.stem}"} for file in files}
    if unknown := set(parts).difference(*named.values()):
        choices = ", ".join(f"{file.parts[-3]}/{file.stem}" for file in files)
        raise SetupError(f"no numerical tests are called {min(unknown)!r}; there are {choices}")
    return [file for file in files if not parts or named[file].intersection(parts)]


def run(parts: Sequence[str], target: Target, options: runner.Options) -> Result:
    """Run the named modules or files, or all. The settings count the tests that are left out."""
    version = runner.installed_versions("numpy")["numpy"]
    spec = find_spec("numpy")
    if not (spec and spec.origin and version.startswith(f"{SERIES}.") and find_spec("hypothesis")):
        raise SetupError(f"this suite needs hypothesis and NumPy {SERIES}; found NumPy {version}")
    if target.namespace != OURS:
        raise SetupError(f"NumPy's tests can be bound only to {OURS}")
    package = Path(spec.origin).resolve().parent
    with tempfile.TemporaryDirectory(prefix="conformance-") as folder:
        notes = Path(folder, "left-out")
        suite = runner.Suite(
            "numpy",
            package.parent,
            _files(package, parts),
            lambda test: test,  # regrouped below, once it is known which were left out
            ["-p", f"{__name__}.plugin", "-c", os.devnull, "--assert=plain"],
            {LEFT_OUT: str(notes)},
        )
        # `numpy.test()` skips the slow ones too. Other tracebacks would parse these long files.
        partial = bool(parts or options.only or options.pytest_arguments)
        options.pytest_arguments = ["-m", "not slow", "--tb=native", *options.pytest_arguments]
        result = runner.run(suite, target, options)
        left_out = {test: entry["rule"] for test, entry in journal.read(notes).items()}
    groups: dict[str, Counter[str]] = {}
    for test, counts in result.groups.items():
        if test not in left_out:
            module = PurePosixPath(test).parts[1].lstrip("_")
            groups.setdefault(module, Counter()).update(counts)
    result.groups = {module: dict(counts) for module, counts in groups.items()}
    result.settings |= Counter(left_out.values())
    result.partial = partial
    return result
