"""The conformance page, as Markdown and, with more detail, as one self-contained HTML file."""

from __future__ import annotations

import html
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from . import chart, expected, report
from .numpy_suite import scope
from .results import OURS, OUTCOMES, Result, SetupError

RESULTS = Path(__file__).with_name("results")
DOCS = Path(__file__).parent.parent / "docs"

_TITLES = {
    "official": "Official suite",
    "scipy": "SciPy",
    "scikit-learn": "scikit-learn",
    "array-api-extra": "array-api-extra",
    "numpy": "NumPy",
}
_INTRODUCTION = (
    "The array API standard's own test suite, and the array API tests that ship with SciPy, "
    "scikit-learn and array-api-extra, run unmodified. Every skip is the suite's own, and includes "
    "its expected failures. The suites know NumPy and array-api-strict by name, and skip "
    "different tests for them. scikit-learn's tests run in float64 and float32 for every "
    "namespace, though it does not itself hold NumPy to the latter."
)
_SHARE = (
    "On MLX is the share of evaluated operations that MLX computed. Under the mlx engine the rest "
    "is what MLX cannot compute, or not safely, such as complex128. Under auto it also includes "
    "arrays too small to repay a call into MLX, as nearly all in these tests are."
)
_NUMPY = (
    "The numerical tests of NumPy's _core, lib, linalg and fft run unedited, with their np bound "
    "to this package. Those that loop over NumPy's lists of dtypes loop over ours. An error must "
    "have the wording that a test asks for. Their arrays are small, so NumPy's own kernels and "
    "routines do much of the work: they test our arguments, dtypes and errors more than our "
    "kernels. These rules leave tests out, whether or not they would pass:"
)
_STANDIN = (
    "A stand-in is no GPU. The Metal one is our Metal back end on a Linux CPU, made to refuse and "
    "distort what MLX's source says that Metal does. Real Metal is untested."
)
_CHECKOUT = (
    "The official suite is on no package index. Without a checkout the first command says which "
    "commits to get. It also needs hypothesis and ndindex; the other suites need Python 3.12 or "
    "later, and about 700 of SciPy's tests need marray or Matplotlib. The official suite parses "
    "special cases out of docstrings, and on Python 3.13 loses four of them; the runner restores "
    "those, and leaves out the suite's own JSON reporting. The suite hardly checks values, which "
    "is left to our own tests."
)
_COMMANDS = """\
python -m conformance --engine mlx             # the official suite; --help lists the options
python -m conformance downstream --engine mlx  # SciPy, scikit-learn and array-api-extra
python -m conformance numpy                    # or a part: numpy lib/test_io -- -k savez
python -m conformance --standin metal --max-examples 20
python -m conformance --namespace numpy --max-examples 20
python -m conformance downstream scipy --sample 10  # a fixed tenth of the tests
python -m conformance page build/conformance/*.json  # publish those results on this page"""
_STYLE = """\
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2128; background: white;
  max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d0d4da; }
.table, pre { overflow-x: auto; margin: 1rem 0; }
table { border-collapse: collapse; width: 100%; font-size: 14px; }
th, td { text-align: left; vertical-align: top; padding: .3rem .6rem; }
td { border-top: 1px solid #e4e7eb; font-variant-numeric: tabular-nums; }
.failures td { overflow-wrap: anywhere; width: 25%; }
pre { background: #f3f5f7; padding: .8rem; }"""


@dataclass
class Text:
    tag: Literal["h1", "h2", "h3", "p", "pre", "svg"]
    text: str

    def as_markdown(self) -> str:
        if self.tag == "svg":
            return "![The outcomes of each suite, by namespace](conformance.svg)"
        if self.tag == "pre":
            return f"```sh\n{self.text}\n```"
        return ("" if self.tag == "p" else "#" * int(self.tag[1]) + " ") + report.escape(self.text)

    def as_html(self) -> str:
        if self.tag == "svg":
            return self.text
        return f"<{self.tag}>{html.escape(self.text)}</{self.tag}>"


@dataclass
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    style: str = "counts"
    detail: bool = False  # which only the HTML file shows

    def as_markdown(self) -> str:
        return report.table(self.header, self.rows)

    def as_html(self) -> str:
        def line(tag: str, cells: Sequence[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(c)}</{tag}>" for c in cells) + "</tr>"

        lines = "\n".join([line("th", self.header), *(line("td", row) for row in self.rows)])
        return f'<div class="table"><table class="{self.style}">\n{lines}\n</table></div>'


def _totals(results: Sequence[Result]) -> Table:
    rows = [
        [
            result.target.label,
            *(f"{result.totals[outcome]:,}" for outcome in OUTCOMES),
            "" if result.mlx_share is None else f"{result.mlx_share:.1%}",
            report.listing(result.settings),
        ]
        for result in results
    ]
    return Table(["Namespace", "Passed", "Failed", "Skipped", "On MLX", "Settings"], rows)


def _cell(counts: dict[str, int] | None) -> str:
    if counts is None:
        return ""
    return f"{counts['passed']:,}" + (f" ({counts['failed']:,} failed)" if counts["failed"] else "")


def _heading(result: Result) -> str:
    sample = result.settings.get("sample")
    return result.target.label + (f" (1 in {sample})" if sample else "")


def _by_group(results: Sequence[Result]) -> Table:
    unit = "chapter" if results[0].suite == "official" else "module"
    groups = sorted({group for result in results for group in result.groups})
    return Table(
        [f"Passed, by {unit}", *map(_heading, results)],
        [[group, *(_cell(result.groups.get(group)) for result in results)] for group in groups],
        detail=True,
    )


def _our_failures(results: Sequence[Result]) -> Iterator[Text | Table]:
    runs: dict[tuple[str, str, str], list[str]] = {}
    for result in results:
        causes = expected.causes(result)
        for test, message in result.failures.items():
            where = result.target.label.removeprefix(f"{OURS} ")
            runs.setdefault((test, message, causes.get(test, "Not expected.")), []).append(where)
    if runs:
        rows = [[f"{t} ({', '.join(where)})", m, c] for (t, m, c), where in sorted(runs.items())]
        yield Text("h3", "Our failures")
        yield Table(["Test (engines)", "Message", "Cause"], rows, "failures")


def _outcomes(results: Sequence[Result]) -> Iterator[Text | Table]:
    yield _totals(results)
    if any("sample" in result.settings for result in results):
        yield Text("p", "A run with sample N took a fixed one test in N, to save time.")
    yield _by_group(results)
    yield from _our_failures(results)


def _share(result: Result) -> str:
    totals = result.totals
    return f"{totals['passed'] / (totals['passed'] + totals['failed']):.1%}"


def _numpys(results: Sequence[Result]) -> Iterator[Text | Table]:
    """NumPy's suite has too many failures to show each, and leaves tests out."""
    first = results[0]
    yield _totals([replace(result, settings={}) for result in results])
    yield Text("p", f"Of the tests that are in scope and not skipped, {_share(first)} pass.")
    yield _by_group(results)
    yield Text("h3", "Scope")
    yield Text("p", _NUMPY)
    rows = [[rule, f"{first.settings.get(rule, 0):,}", text] for rule, text in scope.RULES.items()]
    yield Table(["Rule", "Tests", "A test is left out if"], rows)
    rows = [[subject, ", ".join(files.split())] for subject, files in scope.FILES.items()]
    yield Table(
        ["Whole files are left out, and not counted, that test", "Files"], rows, detail=True
    )
    yield Text("h3", "Our failures")
    yield Text("p", "conformance/numpy_suite/failures.toml names the tests under each cause.")
    causes = expected.causes(first)
    counts = Counter(causes.get(test, "Not expected.") for test in first.failures)
    yield Table(["Tests", "Cause"], [[f"{n:,}", cause] for cause, n in counts.most_common()])


def _versions(results: Sequence[Result]) -> str:
    found: dict[str, dict[str, None]] = {}
    for result in results:
        for name, version in result.versions.items():
            found.setdefault(name, {})[version] = None
    return f"Versions: {report.listing({name: ' or '.join(v) for name, v in found.items()})}."


def _blocks(suites: dict[str, list[Result]]) -> Iterator[Text | Table]:
    yield Text("h1", "Conformance")
    yield Text("p", _INTRODUCTION)
    yield Text("svg", chart.svg(suites))
    yield Text("p", _SHARE)
    if any(result.target.standin for results in suites.values() for result in results):
        yield Text("p", _STANDIN)
    for title, results in suites.items():
        yield Text("h2", title)
        yield from _numpys(results) if results[0].suite == "numpy" else _outcomes(results)
        yield Text("p", _versions(results))
    yield Text("h2", "Running the suites")
    yield Text("pre", _COMMANDS)
    yield Text("p", _CHECKOUT)


def _order(result: Result) -> tuple[bool, str, str, bool, str]:
    target = result.target
    ours = target.namespace == OURS
    return not ours, target.device, target.standin or "", target.engine == "auto", target.namespace


def render(results: Sequence[Result]) -> dict[str, str]:
    """The text of each of the page's files, by name."""
    ordered = sorted(results, key=_order)
    suites = {
        title: found
        for name, title in _TITLES.items()
        if (found := [result for result in ordered if result.suite == name])
    }
    blocks = list(_blocks(suites))
    notice = "<!-- Generated by `python -m conformance page`. -->"
    markdown = [b.as_markdown() for b in blocks if not (isinstance(b, Table) and b.detail)]
    markdown.insert(2, "[The full report](conformance.html) has the counts by chapter and module.")
    head = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>Conformance of {OURS}</title>\n<style>\n{_STYLE}\n</style>",
    ]
    return {
        "conformance.md": "\n\n".join([*markdown, notice]) + "\n",
        "conformance.html": "\n".join([*head, *(b.as_html() for b in blocks), "</html>\n"]),
        "conformance.svg": chart.svg(suites) + "\n",
    }


def published(folder: Path = RESULTS) -> list[Result]:
    return [Result.load(path) for path in sorted(folder.glob("*.json"))]


def publish(new: Sequence[Path], folder: Path = RESULTS, docs: Path = DOCS) -> None:
    """Add results to the published ones, in place of older runs, and write the page."""
    for result in [Result.load(path) for path in new]:
        if result.partial:
            print(f"Left out {result.name}: its tests were picked by hand.")
        else:
            # Of other namespaces the page shows only counts, and their failures can be thousands.
            ours = result.target.namespace == OURS
            if result.suite == "numpy":  # whose messages the page does not show
                result.failures = dict.fromkeys(result.failures, "")
            (result if ours else replace(result, failures={})).save(folder)
    if not (results := published(folder)):
        raise SetupError(f"there are no results in {folder}; name some to publish")
    for name, text in render(results).items():
        (docs / name).write_text(text, "utf-8")
        print(f"Wrote {docs / name}")
