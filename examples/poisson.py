"""Solve Poisson's equation on the unit square with conjugate gradients: a million unknowns.

Usage: python examples/poisson.py [points along a side]
"""

import sys
import time

import mlx_array_api as xp
from mlx_array_api.scipy import sparse
from mlx_array_api.scipy.sparse.linalg import cg


def laplacian(side):
    """Minus the Laplacian by five-point differences, for values that are 0 on the boundary."""
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return sparse.kronsum(line, line, format="csr") * (side + 1) ** 2


def problem(side):
    """A solution that is known, u(x) u(y) with u(t) = t (1 - t) exp(t), and its source."""
    t = xp.arange(1, side + 1, dtype=xp.float64) / (side + 1)
    u, bend = t * (1 - t) * xp.exp(t), t * (3 + t) * xp.exp(t)
    return xp.outer(u, u).ravel(), (xp.outer(bend, u) + xp.outer(u, bend)).ravel()


def main(side="1000"):
    side = int(side)
    matrix, (truth, source), steps = laplacian(side), problem(side), []
    start = time.perf_counter()
    solution, info = cg(matrix, source, rtol=1e-6, callback=lambda _: steps.append(None))
    error = float(xp.max(abs(solution - truth)))
    seconds = time.perf_counter() - start
    print(f"{side**2:,} unknowns, {len(steps):,} steps, {seconds:.1f} s; largest error {error:.1e}")
    if info or error > 1 / side**2:
        sys.exit("The error is more than the differences explain")


if __name__ == "__main__":
    main(*sys.argv[1:])
