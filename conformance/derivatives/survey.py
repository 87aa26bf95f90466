"""Run the cases, and reach a verdict on each function."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from . import caveats, population
from .cases import CASES
from .comparison import TOLERANCE, Finding, compare

Verdict = Literal["wrong", "raises", "compiled", "approximate", "right"]
#: The worst first.
VERDICTS: tuple[Verdict, ...] = ("wrong", "raises", "compiled", "approximate", "right")
_APPROXIMATE = 100  # times the tolerance


@dataclass(frozen=True)
class Row:
    """One case: for each argument, a finding in each precision."""

    key: str
    findings: list[list[Finding]]
    #: By SciPy's own account, the function stays in the namespace of its arguments.
    is_array_code: bool

    @property
    def function(self) -> str:
        return self.key.split()[0]

    def _verdict(self, finding: Finding, dtype: str) -> Verdict:
        if finding.outcome == "raises" and finding.message.startswith("__array__"):
            return "raises" if self.is_array_code else "compiled"
        if finding.outcome == "wrong" and self.key in caveats.APPROXIMATE:
            return "approximate" if finding.error <= _APPROXIMATE * TOLERANCE[dtype] else "wrong"
        return finding.outcome

    @property
    def by_argument(self) -> list[Verdict]:
        return [worst(map(self._verdict, each, TOLERANCE)) for each in self.findings]

    @property
    def verdict(self) -> Verdict:
        return worst(self.by_argument)

    @property
    def is_silently_wrong(self) -> bool:
        return self.verdict == "wrong" and self.key not in caveats.BRANCHES


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=VERDICTS.index)


def run(keys: Iterable[str]) -> list[Row]:
    functions = population.functions()
    return [
        Row(
            key,
            [compare(CASES[key], position) for position in range(len(CASES[key].arguments))],
            functions.get(key.split()[0], False),
        )
        for key in keys
    ]


def by_function(rows: Iterable[Row]) -> dict[str, Verdict]:
    """The worst of each function's cases, apart from the points at which SciPy branches."""
    verdicts: dict[str, Verdict] = {}
    for row in rows:
        if row.key not in caveats.BRANCHES:
            verdicts[row.function] = worst([verdicts.get(row.function, "right"), row.verdict])
    return verdicts


def uncovered() -> list[str]:
    """The functions that should have a case, and have none."""
    covered = {key.split()[0] for key in CASES}
    return [
        name
        for name, is_array_code in population.functions().items()
        if is_array_code and name not in covered and not population.is_exempt(name)
    ]
