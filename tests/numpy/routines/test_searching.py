"""Sets, selections, writes and indices, beside NumPy's."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.numpy.routines.tables import check, check_composed, check_error, check_smooth, each
from tests.support import array, assert_same

VALUES = """
    [np.unique(x) for x in (k, f, n, b, z, e, s, [2, 1, 2])], np.unique(n, equal_nan=False)
    [np.unique(x, True, True, True) for x in (k, n, e, s)], np.unique(i, return_counts=True)
    [np.unique(k // 2, True, True, True, a) for a in (0, 1)], np.unique(c > 0, axis=-1)
    np.unique(i, axis=0)
    np.unique(o, axis=0), np.unique(o, True, True, True, 1)
    np.unique(k % 2, return_inverse=True, axis=0)
    np.union1d(k, i), np.union1d(f, f), np.union1d(e, [1]), np.intersect1d(k, i)
    np.intersect1d(f, f)
    np.intersect1d(i, k, return_indices=True), np.intersect1d([3, 1], [1, 2, 3], True, True)
    np.intersect1d(e, v)
    np.setdiff1d(i, k), np.setdiff1d([5, 3, 1], [3], True), np.setdiff1d(f, [3]), np.setdiff1d(e, v)
    np.setdiff1d(v, e)
    np.setxor1d(i, k), np.setxor1d(f, f), np.setxor1d(e, e), np.setxor1d([3, 1], [1, 0], True)
    np.argwhere(k), np.argwhere(b), np.argwhere(s), np.argwhere(0 * s), np.argwhere(o)
    np.flatnonzero(k), np.flatnonzero(f)
    np.partition(v, 3)[3], np.partition(m, (0, -1), 0)[::3], np.partition(n, 9, None)[9]
    np.partition(e, 0)
    np.argpartition(v, 2)[2], np.sort(np.argpartition(m, 2)[:, :2])
    np.argpartition(m, -1, None)[-1]
    np.lexsort((v, i)), np.lexsort(k), np.lexsort((m, k), 0), np.lexsort([f]), np.lexsort((e, e))
    np.lexsort((i, b))
    np.sort_complex(z), np.sort_complex(i), np.sort_complex(k.astype("int8")), np.sort_complex(f)
    np.compress(b, v), np.compress([0, 1], m, 1), np.compress(b, m), np.compress([], v)
    np.extract(k, m), np.extract(e, e)
    np.select([v > 0, v > -1], [v, w]), np.select([b], [1], 2.5)
    np.select([k > 1, k < 1], [k, 7], -1)
    np.select([e > 0], [e]), np.select([f > 1, f < 1], [[1], f], nan), np.select([b], [0.1], v)
    np.choose(k, [m, 1, m[0], -m]), np.choose(i, u, mode="wrap")
    np.choose(i - 1, [5, 6], mode="clip")
    np.choose(1, m), np.choose(b, [v, w]), np.choose(i[:0], [1, 2]), np.choose([[0], [1]], [u, -u])
    np.piecewise(v, [v < 0, v > 0.5], [-1, lambda x: x - x.mean(), abs])
    np.piecewise(m, [m > 0], [np.sqrt])
    np.piecewise(s, [s < 0, s > 0], [1, 2]), np.piecewise(i, [b], [lambda x, a: x * a], 3)
    np.piecewise(e, [e > 0], [1])
    np.put(v, [0, -1], [8, 9]); np.put(m.T, i, [1, 2]); np.put(k, 3, 9.5); np.put(s, 0, 2);
        v, m, k, s
    np.put(v, [9, -9], u, "wrap"); np.put(w, [9, -2], u, "clip"); np.put(u, [], 1); np.put(t, 0,
        []); v, w, u, t
    np.put_along_axis(m, np.argsort(m)[:, :2], 0, 1); np.put_along_axis(q, k[:1, :4], q[:1] * 2, 0);
        m, q
    np.put_along_axis(v, i[:3], u, -1); np.put_along_axis(m, i[:3], 7, None); v, m
    np.putmask(m, k > 1, u); np.putmask(v, b, 0); np.putmask(i, b, i * 2); np.putmask(e, e > 0, 1);
        m, v, i, e
    np.place(m, k > 1, u); np.place(v, b, 0); np.place(w, w > 9, []); np.place(e, e > 0, 1);
        m, v, w, e
    np.copyto(m, m[0]); np.copyto(v, w, where=b); np.copyto(i, w, "unsafe"); np.copyto(k, 2, where=k
        > 2); m, v, i, k
    np.fill_diagonal(m, 0); np.fill_diagonal(q, u); np.fill_diagonal(k.T, [7, 8, 9, 6]);
        np.fill_diagonal(o, 1); m, q, k
    x = long[:24].reshape(8, 3); np.fill_diagonal(x, v, True); np.fill_diagonal(c[:, :2, :2], 5);
        x, c
    x = long[:30].reshape(10, 3); np.fill_diagonal(x, 1, True); np.fill_diagonal(x[:, :2], 2); x
    np.indices((2, 3)), np.indices((2, 3), float, True), np.indices((0, 2)), np.indices(())
    np.indices([3])
    np.ix_(i, [0, 1]), np.ix_(b, []), m[np.ix_([0, 2], [True, False, True, False, True])]
    list(np.ndindex(2, 1)), [(j, float(x)) for j, x in np.ndenumerate(k[:2, :2])]
    np.unravel_index(i, (2, 3)), np.unravel_index(k, (2, 1, 2), "F"), np.unravel_index(5, 7)
    np.unravel_index(0, ())
    np.unravel_index(m.argmax(), m.shape), np.unravel_index(i[:0], (2, 3))
    np.unravel_index(2**40, (2**33, 2**20))
    np.ravel_multi_index((i, i), (6, 7)), np.ravel_multi_index(k[:2], (4, 5), order="F")
    np.ravel_multi_index((1, 2), (3, 3))
    np.ravel_multi_index((i - 2, i), (2, 3), ("clip", "wrap"))
    np.ravel_multi_index((i - 2, 1), (2, 3), "wrap")
    np.diag_indices(3), np.diag_indices(2, 3), np.diag_indices_from(q)
    np.mask_indices(3, lambda x, j: np.triu(x, k=j), 1)
    [g(4, j, x) for g in (np.tril_indices, np.triu_indices) for j in (-9, -1, 0, 2, 9) for x in
        (None, 2, 6)]
    np.tril_indices(0), np.triu_indices_from(m, 1), np.tril_indices_from(m)
    np.triu_indices(3, 0, 0)
"""
ERRORS = """
    np.unique(m, axis=2)
    np.partition(v, 7)
    np.argpartition(v, 1.5)
    np.lexsort(())
    np.lexsort((v, u))
    np.compress(k, m)
    np.compress(i + 1, u)
    np.select([b], [1, 2])
    np.select([i], [1])
    np.choose(i, [1, 2])
    np.choose(v, [1, 2])
    np.choose(b, [u, u])
    np.piecewise(v, [b], [1, 2, 3])
    np.put(v, 7, 0)
    np.put(v, -8, 0)
    np.put(e, 0, 0, "wrap")
    np.put([1], 0, 0)
    np.put(v, 0, 0, "other")
    np.put_along_axis(m, i, 0, 1)
    np.put_along_axis(v, w, 0, 0)
    np.put_along_axis(u, i, 0, 0)
    np.putmask(m, b, 0)
    np.place(v, b, [])
    np.copyto(i, v)
    np.copyto(v, u)
    np.fill_diagonal(v, 0)
    np.fill_diagonal(c, 0)
    np.ix_(k)
    np.unravel_index(6, (2, 3))
    np.unravel_index(v, (2, 3))
    np.ravel_multi_index((i, i), (2, 9))
    np.ravel_multi_index((i,), (9, 9))
    np.diag_indices_from(m)
    np.triu_indices_from(c)
"""
COMPOSED = """
    np.partition(v, 3)[3]
    v[np.lexsort((w, i))]
    np.select([v > 0, v > -1], [v, w], 0.5)
    np.putmask(m, k > 1, u); m
    np.place(m, k > 1, u); m
    np.copyto(v, w, where=b); v
    np.fill_diagonal(q, u); q
    np.put_along_axis(v, np.argsort(w)[:3], u, 0); v
"""
SMOOTH = """
    np.unique(v)
    np.union1d(v, w)
    np.compress(b, v)
    np.choose(b, [v, w])
    np.piecewise(v, [v > 0], [np.sqrt, lambda x: x * x])
    np.put(v, [0, 2], u); v
    q[np.triu_indices(4, 1)]
"""


@each(VALUES)
def test_values(call, engine):
    check(call)


@each(ERRORS)
def test_errors(call):
    check_error(call)


@each(COMPOSED)
def test_lazy_single_and_differentiable(call):
    check_composed(call)


@each(SMOOTH)
def test_single_and_differentiable(call):
    check_smooth(call)


@pytest.mark.parametrize("dtype", ["int32", "float32", "float64"])
@pytest.mark.parametrize("shape", [(20_001,), (30, 1000)])
def test_long_axes_are_ordered_as_far_as_is_asked(engine, dtype, shape):
    a = (np.random.default_rng(0).normal(size=shape) * 100).astype(dtype)
    x, ordered = array(a), np.sort(a)
    for picked in (xp.partition(x, (7, -3)), xp.take_along_axis(x, xp.argpartition(x, (7, -3)))):
        for part in (slice(7), slice(7, 8), slice(8, -3), slice(-3, -2), slice(-2, None)):
            assert_same(xp.sort(picked[..., part]), ordered[..., part])
    if a.dtype.kind == "f":
        x[(0,) * a.ndim] = a[(0,) * a.ndim] = np.nan if a.ndim > 1 else np.inf
    assert_same(xp.median(x, -1), np.median(a, -1), ulps=1)
    for method in ("linear", "nearest", "hazen", "averaged_inverted_cdf", "closest_observation"):
        for q in (0.0, 0.3, 0.5, 0.999):
            # In doubles, since NumPy 2.3 would find the position in single precision too.
            expected = np.quantile(a.astype(float), q, -1, method=method)
            np.testing.assert_allclose(xp.quantile(x, q, -1, method=method), expected, rtol=1e-5)


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize(
    ("dtype", "table"),
    [
        ("float64", np.array([[1, np.nan], [-0.0, 2.5]])),
        ("float32", np.array([3])),
        ("uint64", np.array([-1, 2])),
        ("int8", np.array([300, 4, 260])),
    ],
)
def test_many_elements_in_a_short_table(engine, dtype, table, invert):
    x = (np.arange(300_000) % 9 - 1).astype(dtype)
    actual = xp.isin(xp.array(x), xp.array(table), invert=invert)
    np.testing.assert_array_equal(actual, np.isin(x, table, invert=invert), strict=True)
