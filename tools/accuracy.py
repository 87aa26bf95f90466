"""Measure the table in docs/accuracy.md anew: ``python -m tools.accuracy``."""

import argparse
import platform

import mlx.core as mx
import numpy as np

import mlx_array_api as xp
from tools import sections, ulps

PAGE = sections.DOCS / "accuracy.md"
ENGINES = ("auto", "mlx")


def measure(points, device):
    """By function and dtype, the greatest error under each engine."""
    errors = {}
    for name, dtype in ulps.CASES:
        for engine in ENGINES:
            with xp.config(engine=engine):
                errors.setdefault((name, dtype), []).append(
                    ulps.worst(name, dtype, points, device)[0]
                )
    return errors


def _table(first, rows):
    lines = [[first, *ulps.DTYPES], ["---"] * (1 + len(ulps.DTYPES)), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def by_function(errors):
    def cell(name, dtype):
        return " / ".join(f"{error:.1f}" for error in errors.get((name, dtype), ()))

    rows = [[f"`{name}`", *(cell(name, dtype) for dtype in ulps.DTYPES)] for name in ulps.FUNCTIONS]
    return _table(f"Function ({' / '.join(ENGINES)})", rows)


def worst(errors):
    def cell(k, dtype):
        error, name = max((each[k], name) for (name, of), each in errors.items() if of == dtype)
        return f"{error:.1f} (`{name}`)"

    rows = [[f"`{x}`", *(cell(k, dtype) for dtype in ulps.DTYPES)] for k, x in enumerate(ENGINES)]
    return _table("Greatest error, by engine", rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=4000)
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument(
        "--print", action="store_true", help="print every function, and leave the page"
    )
    options = parser.parse_args()
    errors = measure(options.points, options.device)
    method = (
        f"{options.points:,} points a function, on the `{options.device}` device of "
        f"{platform.system()} {platform.machine()}, with MLX {mx.__version__} and NumPy "
        f"{np.__version__}."
    )
    if options.print:
        print(by_function(errors), worst(errors), method, sep="\n\n")
    else:
        sections.write(PAGE, "python -m tools.accuracy", f"{worst(errors)}\n\n{method}")


if __name__ == "__main__":
    main()
