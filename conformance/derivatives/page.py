"""The survey as a section of the manual."""

from __future__ import annotations

from collections import Counter
from importlib.metadata import version

from . import caveats, population
from .comparison import TOLERANCE
from .survey import Row, by_function

_TEXT = """\
[`grad` and its kin](transforms.md) see through the SciPy functions that compute in our namespace.
SciPy {scipy} has {total} of those with a floating-point result: **{good} have a derivative**, and
{wrong} silently wrong, but for the single points in the table below.
Another {compiled} convert to NumPy, which is a `TypeError` under a
transform. `mlx_array_api.scipy` has many of them; for others use
[`custom_function`](transforms.md#custom_function).

`python -m conformance.derivatives` compares the whole Jacobians of {calls} calls with finite
differences, to {float64:g} of the largest derivative in float64 and {float32:g} in float32.
A function counts with its worst call. These raise a `TypeError` for some argument: {raises}.

We differentiate the code that runs. So ranks and counts have the derivative 0, as has a solver that
starts at its answer. Where SciPy has a formula of its own for one point, the derivative at exactly
that point is wrong; and that of a rough estimate is rough.

| Call | What SciPy does |
|---|---|
{caveats}
"""


def _call(key: str) -> str:
    name, _, rest = key.partition(" ")
    return f"`{name}` {rest}".strip()


def markdown(rows: list[Row]) -> str:
    verdicts = by_function(rows)
    counts = Counter(verdicts.values())
    unsurveyed = [name for name in population.functions() if name not in verdicts]
    notes = caveats.BRANCHES | caveats.APPROXIMATE
    return _TEXT.format(
        scipy=version("scipy"),
        total=counts.total() - counts["compiled"],
        good=counts["right"] + counts["approximate"],
        wrong={0: "none is", 1: "one is"}.get(counts["wrong"], f"{counts['wrong']} are"),
        compiled=counts["compiled"] + sum(not population.is_exempt(name) for name in unsurveyed),
        calls=len(rows),
        raises=", ".join(_call(name) for name in verdicts if verdicts[name] == "raises"),
        caveats="\n".join(f"| {_call(key)} | {note} |" for key, note in notes.items()),
        **TOLERANCE,
    )
