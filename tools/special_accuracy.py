"""Measure the special functions for docs/accuracy.md: ``python -m tools.special_accuracy``."""

import argparse
import platform

import mlx.core as mx
import numpy as np
import scipy

import mlx_array_api as xp
from mlx_array_api._primitives.special import kernels
from mlx_array_api._primitives.special.arrays import Arrays
from tools import sections
from tools.special_cases import NAMES, cases, errors, public

PAGE = sections.DOCS / "accuracy.md"
WAYS = ("float64, auto", "float64, mlx", "float32, auto", "float32, mlx", "float32 without doubles")
#: The page names the functions whose error is greater.
LARGE = 1000


def _through(name, columns, device, engine):
    with xp.config(engine=engine):
        return np.array(public(xp.special, name)(*[xp.asarray(x, device=device) for x in columns]))


def _figure(worst):
    return f"{worst:.1f}" if worst < 10 else f"{worst:.0f}" if worst < 1e4 else f"{worst:.0e}"


def _measure(name, points, device):
    """The greatest error in each of the `WAYS`."""
    found = []
    for dtype in ("float64", "float32"):
        columns, values = cases(name, points, dtype)
        results = [_through(name, columns, device, engine) for engine in ("auto", "mlx")]
        if dtype == "float32":
            with np.errstate(all="ignore"):
                results.append(kernels.on_arrays(name, Arrays(np, np.float32, True), *columns))
        found += [errors(name, columns, values, result).max() for result in results]
    return found


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def by_function(found):
    return _table(["Function", *WAYS], [[name, *map(_figure, found[name])] for name in found])


def summary(found):
    rows = []
    for k, way in enumerate(WAYS):
        column = {name: each[k] for name, each in found.items()}
        worst = max(column, key=column.get)
        median = np.median([*column.values()])
        large = ", ".join(name for name in column if column[name] > LARGE) or "None"
        rows.append([way, _figure(median), f"{_figure(column[worst])} ({worst})", large])
    return _table(["Dtype and engine", "Median", "Worst", f"Above {LARGE:,}"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=120)
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument(
        "--print", action="store_true", help="print every function, and leave the page"
    )
    options = parser.parse_args()
    labels = {name: "`zeta(x)`" if name == "riemann_zeta" else f"`{name}`" for name in NAMES}
    found = {
        labels[name]: _measure(name, options.points, options.device)
        for name in sorted(NAMES, key=labels.get)
    }
    method = (
        f"{options.points} points a function, on the `{options.device}` device of "
        f"{platform.system()} {platform.machine()}, with MLX {mx.__version__} and SciPy "
        f"{scipy.__version__}."
    )
    if options.print:
        print(by_function(found), summary(found), method, sep="\n\n")
    else:
        sections.write(PAGE, "python -m tools.special_accuracy", f"{summary(found)}\n\n{method}")


if __name__ == "__main__":
    main()
