"""Differences, interpolation, polynomials and windows, beside NumPy's."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.numpy.routines.tables import check, check_composed, check_error, check_smooth, each
from tests.support import array, assert_same

VALUES = """
    np.gradient(v), np.gradient(m), np.gradient(k, 2), np.gradient(c, 0.5, s, axis=(2, 0))
    np.gradient([1, 4])
    np.gradient(v, t), np.gradient(v, t, edge_order=2), np.gradient(m, 2, t[:5], edge_order=2)
    np.gradient(z)
    np.gradient(n, axis=1), np.gradient(n, np.arange(6), axis=1), np.gradient(o, axis=1)
    np.gradient(u[:2], t[:2])
    np.trapezoid(v), np.trapezoid(v, t), np.trapezoid(m, dx=0.5, axis=0)
    np.trapezoid(m, t[:4], axis=0)
    np.trapezoid(c, c[0] ** 2), np.trapezoid(k), np.trapezoid(e), np.trapezoid(n)
    np.trapezoid([1, 2], [0, 3])
    np.ediff1d(m), np.ediff1d(i, [7, 8], 9), np.ediff1d(e), np.ediff1d(s, to_begin=u), np.ediff1d(f)
    np.interp(m * 4, t, v), np.interp(t, t, v), np.interp(2.5, [1, 2, 3], [3, 2, 0])
    np.interp(e, t, v)
    np.interp(m * 9, t, v, -7, nan), np.interp(f, t, v), np.interp(m * 4, t, z)
    np.interp(v, t[:1], u[:1], 1, 2)
    np.interp(m * 9, w, v, period=1.5), np.interp(np.arange(-1, 8, 0.5), np.arange(7), f)
    np.interp(i, np.sort(i), v)
    [np.interp(x, np.arange(7), f) for x in (0.5, 1, 1.5, 2, 4.5, 6, nan)]
    np.interp([0.5, 1.5, 2.5], [0, 1, 2, 3], [inf, inf, -inf, 0])
    np.unwrap(v * 9), np.unwrap(m * 9, axis=0), np.unwrap(v * 9, 5), np.unwrap(i, period=4)
    np.unwrap(i, period=3)
    np.unwrap(i * 2), np.unwrap(e), np.unwrap(n * 9), np.unwrap(m * 400, period=360)
    np.polyval(u, m), np.polyval([1, 2], 3), np.polyval(i, z), np.polyval(e, v), np.polyval(m, m[0])
    np.polyval(u, f)
    np.polyadd(u, v), np.polysub(u, i), np.polyadd(1, e), np.polymul(u, v)
    np.polymul([0, 1, 2], [0, 0]), np.polymul(i, 2)
    np.polydiv(v, u), np.polydiv(u, v), np.polydiv([1, 0, -1], [1, 1]), np.polydiv(z, u)
    np.polydiv(i, 2)
    np.polyder(v), np.polyder(i, 2), np.polyder(u, 4), np.polyder(u, 0)
    np.polyint(v), np.polyint(i, 2, [1, 2]), np.polyint(u, 2, 0.5), np.polyint(e)
    np.poly(u), np.poly(i), np.poly(z), np.poly([1j, -1j]), float(np.poly(e)), np.poly(q + q.T)
    [np.sort(np.roots(x)) for x in ([1, -3, 2], [0, 2, -1, 0, 0], [1, 0, 4], z, [3], [0, 0], e, [2,
        0])]
    np.polyfit(v, w, 2), np.polyfit(q[0], m, 1), np.polyfit(i, i * 2, 1, w=t), np.polyfit(v, z, 1)
    np.polyfit(v, w, 0)
    np.polyfit(v, w, 2, cov=True), np.polyfit(q[0], m, 1, cov=True)
    np.polyfit(q[0], m, 1, cov="unscaled")
    x = np.polyfit(v, w, 2, full=True); x[0], x[1], int(x[2]), x[3], float(x[4])
    x = np.polyfit(u, u * u, 3, full=True); x[0], x[1], int(x[2])
    p = np.poly1d([0, 1, -3, 2]);
        p(v), p.c, p.order, len(p), np.sort(p.r), p[2], repr(p), str(p), bool(p == p + 0)
    p = np.poly1d(u);
        [x.coeffs for x in (p + 1, 2 * p, 1 - p, p * p, p / 2, p**2, -p, p(p), *(p * p / [2, 1]))]
    p = np.poly1d(u, True);
        p.deriv().c, p.integ(2, 1).c, np.polyval(p, 2), np.roots(p).size, np.asarray(p)
    [g(x) for g in (np.bartlett, np.blackman, np.hamming, np.hanning) for x in (-1, 0, 1, 5, 8)]
    np.i0(m), np.i0(i), np.i0(e), np.i0(nan), np.i0([0.5])
    np.kaiser(0, 1), np.kaiser(1, 1), np.kaiser(6, 0), np.kaiser(9, 5), np.kaiser(12, 14)
"""
ERRORS = """
    np.gradient(v[:1])
    np.gradient(v, u)
    np.gradient(c, 1, 2)
    np.gradient(v, edge_order=3)
    np.trapezoid(v, u)
    np.ediff1d(i, 0.5)
    np.interp(v, t, u)
    np.interp(v, e, e)
    np.interp(z, t, v)
    np.interp(v, t, v, period=0)
    np.polyder(v, -1)
    np.polyint(v, 3, [1, 2])
    np.poly(m)
    np.roots(m)
    np.polyfit(v, u, 1)
    np.polyfit(e, e, 1)
    np.polyfit(v, w, -1)
    np.polyfit(u, u, 2, cov=True)
    np.poly1d(m)
"""
COMPOSED = """
    np.gradient(m, axis=0)
    np.gradient(v, t, edge_order=2)
    np.trapezoid(v, t)
    np.ediff1d(v)
    np.interp(m * 4, t, v)
    np.interp(u + 2, t, v)
    np.unwrap(v * 9)
    np.polyval(u, m)
    np.polyadd(u, v)
    np.polyder(v)
    np.i0(v)
    np.polyint(v)
    np.poly(u)
"""
SMOOTH = """
    np.polyfit(v, w, 2)
    np.polymul(u, v)
    np.polydiv(v, u)[0]
    (2.5 * np.poly1d(u) ** 2)(v)
    np.roots(np.poly(t[:3])).max()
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


def test_a_fit_of_too_high_a_degree_warns():
    with pytest.warns(np.exceptions.RankWarning, match="^Polyfit"):
        xp.polyfit([1.0, 2.0], [1.0, 3.0], 3)


@pytest.mark.parametrize("count", [1, 3, 20_000])
@pytest.mark.parametrize(
    ("knots", "values"),
    [
        ([0, 1e-30], [0, 1e30]),
        ([0, 1e30], [0, 1e-30]),
        ([0, 1], [-3e38, 2e38]),
        ([-3e38, 3e38], [1, 2]),
    ],
)
def test_interp_of_singles_has_slopes_beyond_their_range(knots, values, count, engine):
    given = [np.float32(x) for x in (np.linspace(*knots, count + 2)[1:-1], knots, values)]
    actual = xp.interp(*map(xp.asarray, given))
    assert actual.dtype == xp.float32
    np.testing.assert_allclose(actual, np.interp(*given), rtol=1e-7)


def test_one_knot_gives_its_value_even_for_nan():
    x = np.tile([np.nan, 0, 1, 2], 10_000)
    assert_same(xp.interp(array(x), [1.0], [5.0], 4, 6), np.interp(x, [1.0], [5.0], 4, 6))
