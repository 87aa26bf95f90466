"""Measure the table in docs/accuracy.md anew: ``python -m tools.accuracy``."""

import argparse
import platform
import re
from pathlib import Path

import mlx.core as mx
import numpy as np

import mlx_array_api as xp
from tools import ulps

PAGE = Path(__file__).parent.parent / "docs" / "accuracy.md"


def _cell(name, dtype, points, device):
    if (name, dtype) not in ulps.CASES:
        return ""
    errors = []
    for engine in ("auto", "mlx"):
        with xp.config(engine=engine):
            errors.append(f"{ulps.worst(name, dtype, points, device)[0]:.1f}")
    return " / ".join(errors)


def table(points, device):
    lines = [
        f"{points:,} points a cell, on the `{device}` device of {platform.system()} "
        f"{platform.machine()}, with MLX {mx.__version__} and NumPy {np.__version__}.",
        "",
        f"| Function | {' | '.join(ulps.DTYPES)} |",
        "|---" * (1 + len(ulps.DTYPES)) + "|",
    ]
    for name in ulps.FUNCTIONS:
        cells = [_cell(name, dtype, points, device) for dtype in ulps.DTYPES]
        lines.append(f"| `{name}` | {' | '.join(cells)} |")
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=4000)
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--print", action="store_true", help="leave the page as it is")
    options = parser.parse_args()
    text = table(options.points, options.device)
    if options.print:
        print(text)
    else:
        between = r"(?s)(?<=<!-- table -->\n).*(?=<!-- end of table -->)"
        PAGE.write_text(re.sub(between, text + "\n\n", PAGE.read_text()))


if __name__ == "__main__":
    main()
