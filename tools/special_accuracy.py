"""Measure the table in docs/special.md anew: ``python -m tools.special_accuracy``."""

import argparse
import platform
import re
from pathlib import Path

import mlx.core as mx
import numpy as np
import scipy

import mlx_array_api as xp
from mlx_array_api._primitives.special import kernels
from mlx_array_api._primitives.special.arrays import Arrays
from tools.special_cases import NAMES, cases, errors, public

PAGE = Path(__file__).parent.parent / "docs" / "special.md"


def _through(name, columns, device, engine):
    with xp.config(engine=engine):
        return np.array(public(xp.special, name)(*[xp.asarray(x, device=device) for x in columns]))


def _figure(error):
    worst = error.max()
    return f"{worst:.1f}" if worst < 10 else f"{worst:.0f}" if worst < 1e4 else f"{worst:.0e}"


def _row(name, points, device):
    cells = []
    for dtype in ("float64", "float32"):
        columns, values = cases(name, points, dtype)
        results = [_through(name, columns, device, engine) for engine in ("auto", "mlx")]
        if dtype == "float32":
            with np.errstate(all="ignore"):
                results.append(kernels.on_arrays(name, Arrays(np, np.float32, True), *columns))
        cells += [_figure(errors(name, columns, values, result)) for result in results]
    label = "`zeta(x)`" if name == "riemann_zeta" else f"`{name}`"
    return f"| {label} | {' | '.join(cells)} |"


def table(points, device):
    return "\n".join(
        [
            f"{points} points a cell, on the `{device}` device of {platform.system()} "
            f"{platform.machine()}, with MLX {mx.__version__} and SciPy {scipy.__version__}.",
            "",
            "| Function | float64, auto | float64, mlx | float32, auto | float32, mlx "
            "| float32 without doubles |",
            "|---" + "|--:" * 5 + "|",
            *[
                _row(name, points, device)
                for name in sorted(NAMES, key=lambda name: name.removeprefix("riemann_"))
            ],
        ]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=120)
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
