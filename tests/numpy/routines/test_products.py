"""Products, `einsum` and convolutions, beside NumPy's."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.numpy.routines.tables import check, check_composed, check_error, check_smooth, each

VALUES = """
    np.dot(v, w), np.dot(q, m), np.dot(c, m), np.dot(c, q[0]), np.dot(u, c), np.dot(m.T, c.mT)
    np.dot(2, m)
    np.dot(k, k.T), np.dot(b, b), np.dot(z, z), np.dot(e, e), np.dot(o.T, o), np.dot([1, 2], [3, 4])
    np.dot(f, v)
    x = np.zeros((4, 5), dtype=float); np.dot(q, m, x) is x, x
    np.inner(v, w), np.inner(m, m), np.inner(c, c), np.inner(c, q[0]), np.inner(s, v)
    np.inner(q[0], q)
    np.vdot(z, v), np.vdot(m, m.T), np.vdot(z, z), np.outer(m, v), np.outer(e, v), np.outer(2, i)
    np.matvec(c, q[0]), np.matvec(c, q[:2]), np.matvec(q, c), np.vecmat(u, c), np.vecmat(z[:4], m)
    np.kron(v, u), np.kron(m, q), np.kron(c, v), np.kron(s, m), np.kron(o, m), np.kron(k, i)
    np.kron(s, s)
    np.cross(u, v[:3]), np.cross(c, u, axisa=1), np.cross(c, c[::-1], axis=1)
    np.cross(u, c, 0, 1, 0)
    np.cross([1, 0, 0], [0, 1, 0]), np.cross(o, u)
    np.diagonal(m), np.diagonal(c, 1, 2, 0), np.diagonal(m, 9), np.trace(m, -1)
    np.trace(c, 0, 1, 2)
    np.trace(k), np.trace(k, dtype=float), np.trace(o)
    [np.einsum(x, q) for x in ("ii", "ii->i", "ij", "ji", "ij->", "ij->j", "...i->...", "i...", " a
        B ")]
    [np.einsum(x, q, m) for x in ("ij,jk", "ij,ik->kj", "ij,kl", "ij,jk->", "ii,ik->k",
        "ij,ik->ijk")]
    [np.einsum(x, c, c) for x in ("ijk,ijk", "ijk,ijk->i", "ijk,ilk->ijl", "...j,...j",
        "i...,j...->...ij")]
    np.einsum("...i,i...->...", c, q[:, :3]), np.einsum("ij,ij->i", m, m[:, :1])
    np.einsum(",i", s, v)
    np.einsum("ij,jk", q[:, :1], m), np.einsum("bij,bjk->bik", c[:1], c.mT), np.einsum("", s)
    np.einsum("ij,jk,lk,l->i", q, m, m, q[0]), np.einsum("i,i,i", v, w, t)
    np.einsum("i,j,k", u, v, w)
    [np.einsum("ij,jk,kl", q, q, m, optimize=x) for x in (True, "optimal", ["einsum_path", (1, 2),
        (0, 1)])]
    np.einsum(q, [0, 1], m, [1, 2]), np.einsum(q, [30, 1]), np.einsum(c, [..., 0], [0, ...])
    np.einsum(q, [0, 0])
    np.einsum("ij->i", k), np.einsum("ij,kj", k, k), np.einsum("i,i", b, b), np.einsum("i,i", z, i)
    np.einsum("ij,ik", o, o), np.einsum("ij,kj", o, o), np.einsum("i->", i, dtype=float)
    np.einsum("i,i", f, v)
    np.einsum("ii->i", q)[:] = 1; q
    x = np.zeros(4, dtype=float); np.einsum("ij->i", m, out=x) is x, x
    np.einsum("ij->i", k > 0, out=np.zeros(4, dtype=int))
    np.einsum_path("ij,jk,k", q, m, m[0])[0]
    [np.convolve(v[:x], w[:y], d) for x in (1, 4, 7) for y in (1, 4, 5) for d in ("full", "same",
        "valid")]
    [np.correlate(z[:x], z[-y:], d) for x in (1, 4, 7) for y in (2, 5) for d in ("full", "same",
        "valid")]
    np.convolve(i, k[0]), np.convolve(b, b), np.convolve(2, [1, 2]), np.convolve(v, f)
    np.correlate(f, u, "full")
    [np.convolve(long, long[:y], d) for y in (17, 64, 257, 700) for d in ("full", "same", "valid")]
    x = np.tile(long, 9);
        [np.correlate(x, w[:y], d) for y in (6, 7) for d in ("full", "same", "valid")]
    np.correlate(long, long, "full"), np.correlate(long, long)
    np.convolve(long * 1j, long[:99] + 1j)
    x = (long * 99).astype(int); np.convolve(x, x[:99]), np.convolve(np.tile(long > 1, 9), b)
    long[700] = inf; long[1400] = nan;
        np.convolve(long, long[:99]), np.convolve(long[:900], long[650:750])
"""
ERRORS = """
    np.dot(v, u)
    np.inner(m, q)
    np.vdot(v, u)
    np.matvec(v, v)
    np.cross(v, v)
    np.trace(v)
    np.diagonal(m, 0, 1, 1)
    np.einsum("ij,jk", m, m)
    np.einsum("ii", m)
    np.einsum("i", m)
    np.einsum("ij->ii", q)
    np.einsum("ij->k", q)
    np.einsum("i,j", v)
    np.einsum("i.", m)
    np.einsum("...i->i", m)
    np.einsum(v, [52])
    np.einsum("i,i", v, v, dtype=int)
    np.convolve(v, e)
    np.convolve(m, v)
    np.correlate(v, v, "middle")
"""
COMPOSED = """
    np.dot(c, m)
    np.inner(m, m)
    np.vdot(v, w)
    np.outer(v, u)
    np.kron(m, q)
    np.cross(c, u, axisa=1)
    np.matvec(c, q[0])
    np.trace(m, 1)
    np.einsum("ii,ij,kj->k", q, m, m)
    np.einsum("ijk,ijk->i", c, c)
    np.convolve(v, u)
    np.correlate(u, v, "same")
    np.convolve(np.tile(long, 9), v)
"""
SMOOTH = """
    np.convolve(long, long[:80])
"""


@each(VALUES)
def test_values(call, engine):
    check(call)


@each(ERRORS)
def test_errors(call):
    check_error(call)


@each(COMPOSED)
def test_lazy_single_and_differentiable(call, lazily):
    check_composed(call)


@each(SMOOTH)
def test_single_and_differentiable(call):
    check_smooth(call)


LONG_DOTS = ["x @ y", "m.vdot(x, y)", "m.vecdot(x, y)", "m.inner(x[::-1], y)", "m.linalg.norm(x)"]


@pytest.mark.parametrize("text", LONG_DOTS)
@pytest.mark.parametrize("size", [20_001, 300_001, 4_200_001])
@pytest.mark.parametrize(("dtype", "rtol"), [("float32", 5e-7), ("float64", 1e-14)])
def test_a_long_dot_keeps_its_digits_and_its_bits(engine, text, size, dtype, rtol, monkeypatch):
    x, y = np.random.default_rng(0).random((2, size)).astype(dtype)
    expected = eval(text, {"m": np, "x": x.astype(np.longdouble), "y": y.astype(np.longdouble)})
    xp.eval(ours := {"x": xp.array(x), "y": xp.array(y)})
    found = set()
    for turn in range(12 if size < 10**5 else 2):  # until it has a script
        monkeypatch.setenv("OMP_NUM_THREADS", str(1 + turn % 2))
        found.add(float(eval(text, {"m": xp, **ours})))
    (actual,) = found
    assert actual == pytest.approx(float(expected), rel=rtol)
