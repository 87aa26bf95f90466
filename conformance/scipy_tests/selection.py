"""The files in modules/: which of SciPy's tests to run, and which of them fail, and why.

`files` are within SciPy's package. `select` and `leave_out` are regular expressions that are
looked for in a test's name. Each of `[[failures]]` has `tests` and a `cause`, and may be limited to
one `engine`, `device` or `standin`. A test is named from its file on; ``*`` stands for any text,
and a name without parameters for all of them.
"""

from __future__ import annotations

import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..results import Target

_FOLDER = Path(__file__).with_name("modules")
MODULES = sorted(path.stem for path in _FOLDER.glob("*.toml"))


def is_named(test: str, name: str) -> bool:
    pattern = ".*".join(map(re.escape, name.split("*")))
    return bool(re.search(rf"/{pattern}(\[.*)?$", test))


@dataclass(frozen=True)
class Selection:
    files: list[str]
    select: str = ""
    leave_out: str = ""
    #: Whether the module gives NumPy's scalars, and not arrays with no axes.
    gives_scalars: bool = True
    failures: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def of(cls, module: str) -> Selection:
        return cls(**tomllib.loads((_FOLDER / f"{module}.toml").read_text("utf-8")))

    def holds(self, test: str) -> bool:
        is_left_out = self.leave_out and re.search(self.leave_out, test)
        return bool(re.search(self.select, test)) and not is_left_out

    def expected_failures(self, target: Target) -> list[str]:
        return [
            name
            for entry in self.failures
            if all(
                entry.get(key, getattr(target, key)) == getattr(target, key)
                for key in ("engine", "device", "standin")
            )
            for name in entry["tests"]
        ]
