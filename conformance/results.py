"""What a run of one suite found, and its JSON form."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path

OURS = "mlx_array_api"
OUTCOMES = ("passed", "failed", "skipped")


class SetupError(Exception):
    """A run cannot start or finish. The message says what to do."""


@dataclass(frozen=True)
class Target:
    """The namespace under test. Only ours has an engine."""

    namespace: str = OURS
    engine: str | None = None
    device: str = "cpu"
    #: The name in `tests.standins` of what was taken for the device, if it was not a real one.
    standin: str | None = None

    @property
    def label(self) -> str:
        device = f"{self.standin} stand-in" if self.standin else self.device
        words = [self.namespace, self.engine, None if device == "cpu" else device]
        return " ".join(filter(None, words))


@dataclass
class Result:
    suite: str
    target: Target
    #: Whatever decides which tests ran and how hard: the example count, the sample and so on.
    settings: dict[str, str | int]
    versions: dict[str, str]
    #: Whether tests were picked by hand, so that the counts do not describe the suite.
    partial: bool = False
    seconds: int = 0
    #: Our operations by where they ran: "mlx" or "host".
    operations: dict[str, int] = field(default_factory=dict)
    #: The count of each outcome, by chapter or module.
    groups: dict[str, dict[str, int]] = field(default_factory=dict)
    #: The message of each failed test.
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return "-".join([self.suite, *self.target.label.split(), *["partial"] * self.partial])

    @property
    def totals(self) -> Counter[str]:
        return sum(map(Counter, self.groups.values()), Counter())

    @property
    def mlx_share(self) -> float | None:
        total = sum(self.operations.values())
        return self.operations.get("mlx", 0) / total if total else None

    def save(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{self.name}.json"
        path.write_text(json.dumps(asdict(self), indent=1, sort_keys=True) + "\n")
        return path

    @classmethod
    def load(cls, path: Path) -> Result:
        try:
            fields = json.loads(path.read_text())
            return cls(**{**fields, "target": Target(**fields["target"])})
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise SetupError(f"cannot read a result from {path}: {error}") from None
