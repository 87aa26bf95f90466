"""The page's chart: for each suite, one bar a namespace, split by outcome."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape

from .results import OUTCOMES, Result

# Blue and orange stay apart for colour-blind readers.
_COLOURS = {"passed": "#2a6fbb", "failed": "#e8762c", "skipped": "#d0d4da"}
_WIDTH, _LEFT, _BAR, _ROW = 910, 240, 400, 22


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:g}" y="{y + 14:g}"{attributes}>{escape(text)}</text>'


def _box(x: float, y: float, width: float, outcome: str) -> str:
    size = f'width="{width:.1f}" height="16"'
    return f'<rect x="{x:.1f}" y="{y + 2:g}" {size} fill="{_COLOURS[outcome]}"/>'


def _bar(result: Result, y: float) -> list[str]:
    totals = result.totals
    shapes = [_text(_LEFT - 8, y, result.target.label, ' text-anchor="end"')]
    x = float(_LEFT)
    for outcome in OUTCOMES:
        if totals[outcome]:
            width = _BAR * totals[outcome] / totals.total()
            shapes.append(_box(x, y, width, outcome))
            x += width
    note = f"{totals['passed']:,} passed, {totals['failed']:,} failed"
    if "sample" in result.settings:
        note += f" (1 test in {result.settings['sample']})"
    return [*shapes, _text(_LEFT + _BAR + 8, y, note)]


def svg(suites: Mapping[str, Sequence[Result]]) -> str:
    shapes = []
    for i, outcome in enumerate(OUTCOMES):
        x = _LEFT + 100 * i
        shapes += [_box(x, 8, 16, outcome), _text(x + 22, 8, outcome)]
    y = 8 + _ROW
    for title, results in suites.items():
        shapes.append(_text(8, y + 8, title, ' font-weight="bold"'))
        y += _ROW + 8
        for result in results:
            shapes += _bar(result, y)
            y += _ROW
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {y + 8}" role="img" '
            'font-family="system-ui, sans-serif" font-size="13" fill="#1c2128">',
            "<title>The share of each suite's tests that passed, failed and were skipped</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>",
        ]
    )
