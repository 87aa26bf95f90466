"""Random statements on a few names, which often meet themselves, at each size that has its own way.

Between statements nothing is read, so an array may be a bare value, an expression or a node.
"""

import random

import numpy as np
import pytest

import mlx_array_api as xp

STATEMENTS = """
    A = B * 2 - C | A = B + 1 | A = B | A = B[::-1] | A = B.copy() | A = -(B - C) * (B > C)
    A = m.zeros(n) | A = m.minimum(B, C + 1) | A = m.where(B > C, B, C - 1) | A = m.roll(B, 1)
    A[:] = B | A[::-1] = B | A[...] = B - C | A[1:] = B[:-1] + C[1:] | A[0] = B[1] | A[None] = B
    A[order] = B | A[B > C] = 1 | A[A == A] = A | A[:2] = 3 | A[1:][:-1] = B[2:] - 1
    A += B | A -= B * 2 - C | A[1:] += B[:-1] - C[1:] | A[order] += B | A *= -1 | A[1] += B[0]
    m.add(B, C, out=A) | m.negative(B + 1, out=A) | m.copyto(A, B) | m.add.at(A, order, B)
    A.reshape(2, -1)[0] = B[::2] + 1 | A.fill(2) | A.sort() | np.asarray(A)[0] = 5
    kept.append(A * 2 + B) | kept.append(A[1]) | kept.append((A - B).reshape(2, -1).sum(0))
""".replace("\n", "|").split("|")
STATEMENTS = [each.strip() for each in STATEMENTS if each.strip()]


def run(m, n, lines):
    start = np.arange(n) % 7.0
    names = {"m": m, "np": np, "n": n, "kept": [], "order": m.arange(n)[::-1].copy()}
    names |= {"x": m.array(start), "y": m.array(start) * 2, "z": m.array(start) - 3}
    exec("\n".join(lines), names)
    return [np.array(each) for each in (*map(names.get, "xyz"), *names["kept"])]


def program(seed):
    rng = random.Random(seed)
    return [
        rng.choice(STATEMENTS).translate({ord(k): rng.choice("xyz") for k in "ABC"})
        for _ in range(10)
    ]


@pytest.mark.parametrize(("n", "count"), [(6, 300), (9000, 150), (40_000, 50), (270_000, 6)])
def test_statements_do_what_numpys_do(n, count):
    with xp.config(engine="auto"):
        for seed in range(count):
            lines = program(seed)
            for actual, expected in zip(run(xp, n, lines), run(np, n, lines), strict=True):
                assert np.array_equal(actual, expected), lines
