"""The Markdown report of one run."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Mapping, Sequence

from . import expected
from .results import OUTCOMES, Result


def escape(text: str) -> str:
    """Text that Markdown shows as it is, even in a table."""
    plain = html.escape(" ".join(text.split()), quote=False)
    return re.sub(r"[\\`*\[\]|~$]|(?<![a-zA-Z0-9])_|_(?![a-zA-Z0-9])", _entity, plain)


def _entity(match: re.Match[str]) -> str:
    return f"&#{ord(match[0])};"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [[*map(escape, header)], ["---"] * len(header), *([*map(escape, r)] for r in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def listing(items: Mapping[str, object]) -> str:
    return ", ".join(f"{key} {value}" for key, value in items.items())


def summary(result: Result) -> str:
    totals = result.totals
    counts = ", ".join(f"{totals[outcome]:,} {outcome}" for outcome in OUTCOMES)
    text = f"{counts}, of {totals.total():,} tests, in {result.seconds:,} s."
    if result.mlx_share is not None:
        operations = sum(result.operations.values())
        text += f" {result.mlx_share:.1%} of {operations:,} operations ran on MLX."
    return text


def markdown(result: Result) -> str:
    rows = [
        [group, *(f"{counts[outcome]:,}" for outcome in OUTCOMES)]
        for group, counts in sorted(result.groups.items())
    ]
    parts = [
        f"# {escape(result.suite)}: {escape(result.target.label)}",
        summary(result),
        f"Settings: {escape(listing({'device': result.target.device, **result.settings}))}.",
        f"Versions: {escape(listing(result.versions))}.",
        table(["Chapter" if result.suite == "official" else "Module", *OUTCOMES], rows),
    ]
    if result.failures:
        causes = expected.causes(result)
        rows = [
            [test, message, causes.get(test, "not expected")]
            for test, message in sorted(result.failures.items())
        ]
        parts += ["## Failures", table(["Test", "Message", "Cause"], rows)]
    return "\n\n".join(parts) + "\n"
