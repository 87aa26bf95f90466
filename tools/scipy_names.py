"""Write the manual's table of what `mlx_array_api.scipy` computes, and what goes through SciPy.

Run ``python -m tools.scipy_names`` from the repository's root.
"""

from importlib import import_module
from pathlib import Path

import scipy

from mlx_array_api.scipy._delegation import computed_names

PAGE = Path(__file__).parent.parent / "docs" / "scipy.md"
MARK = "<!-- Written by python -m tools.scipy_names -->\n"
#: More of SciPy's names than this are only counted.
MOST_LISTED = 40


def listed(names):
    return ", ".join(f"`{name}`" for name in sorted(names, key=str.lower))


def ours(module, names):
    if module == "special":
        more = set(names) - set(import_module("mlx_array_api.special").__all__)
        return f"{listed(more)}, and [all of `xp.special`](special.md)"
    return listed(names)


def section():
    rows = ["| Module | Ours | Through SciPy |", "| --- | --- | --- |"]
    for module, names in computed_names().items():
        rest = set(import_module(f"scipy.{module}").__all__) - set(names)
        theirs = listed(rest) if len(rest) <= MOST_LISTED else f"The other {len(rest)} names"
        rows.append(f"| `{module}` | {ours(module, names)} | {theirs} |")
    rows.append("| All others | | Everything |")
    return "\n".join(["", *rows, "", f"The names are those of SciPy {scipy.__version__}.", ""])


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text(encoding="utf-8").split(MARK)[0] + MARK + section(), "utf-8")
