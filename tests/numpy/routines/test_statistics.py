"""Quantiles, moments, histograms and functions that skip NaN, beside NumPy's."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.numpy.routines.tables import check, check_composed, check_error, check_smooth, each
from tests.support import LARGE, array, assert_same

METHODS = """
    linear lower higher midpoint nearest inverted_cdf averaged_inverted_cdf closest_observation
    interpolated_inverted_cdf hazen weibull median_unbiased normal_unbiased
"""
VALUES = """
    [np.median(x) for x in (v, m, k, b, n, f[:3], s, e, z, [1, 2])], np.median(o, 0)
    np.median(o, 1)
    [np.median(c, a, keepdims=d) for a in (None, 0, -1, (0, 2), (2, 1)) for d in (False, True)]
    np.median(n, 1)
    [np.nanmedian(n, a) for a in (None, 0, 1)], np.nanmedian(k, 1, keepdims=True), np.nanmedian(f)
    np.nanmedian(e)
    x = np.zeros(5, dtype=float); np.median(m, 0, x) is x, x
    np.quantile(v, 0.3), np.quantile(m, [[0, 0.5], [0.9, 1]], 1)
    np.quantile(c, [0.2], (0, 2), keepdims=True)
    np.quantile(k, 0.5), np.quantile(n, [0.1, 0.6], 1), np.quantile(s, 0.5), np.quantile(v, t / 99)
    np.quantile(v, [])
    np.percentile(m, 30), np.percentile(k, [25, 100], 0), np.percentile(v, i)
    np.percentile([1, 2], 50)
    np.nanquantile(n, [0, 0.3, 1], 1), np.nanquantile(n, 0.4)
    np.nanpercentile(n, i, 0, keepdims=True)
    np.nanpercentile(k, 40, 1), np.nanquantile(e, 0.5)
    np.quantile(v, [0, 0.3, 1], method="inverted_cdf", weights=i)
    np.percentile(m, [10, 50], 1, method="inverted_cdf", weights=t[:5])
    np.nanquantile(n[2:], 0.5, 1, method="inverted_cdf", weights=np.ones((3, 6)))
    np.average(m), np.average(k, 1, returned=True), np.average(v, weights=t)
    np.average(i, None, i, True)
    np.average(m, 1, t[:5], True, keepdims=True), np.average(c, (2, 0), q[:, :2] ** 2)
    np.average(n, 0)
    np.average([1, 2], weights=[3, 1]), np.average(z, weights=t), np.average(e)
    np.ptp(m), np.ptp(k, 0), np.ptp(c, (0, 1), keepdims=True), np.ptp(n, 1), np.ptp(o, 1)
    np.cov(m), np.cov(v), np.cov(v, w), np.cov(m, rowvar=False), np.cov(k, bias=True)
    np.cov(m, ddof=2)
    np.cov(m, q, False), np.cov(v, w, False), np.cov(z, v), np.cov(n), np.cov(v[:1])
    np.cov(m, dtype="float32")
    np.cov(v, w, fweights=i), np.cov(v, z, aweights=t), np.cov(v, w, ddof=0, fweights=i, aweights=t)
    np.cov(e)
    np.cov(m[:1], rowvar=False, ddof=0), np.cov(o)
    np.corrcoef(m), np.corrcoef(v, w), np.corrcoef(v), np.corrcoef(m, rowvar=False)
    np.corrcoef(z, v), np.corrcoef(n)
    np.bincount(i), np.bincount(i, v), np.bincount(i, minlength=9), np.bincount(b)
    np.bincount(i, i), np.bincount(i, f)
    np.bincount(i[:0]), np.bincount(i[:0], minlength=2), np.bincount([1, 1])
    np.bincount(k[0].astype("uint8"))
    x = abs(long * 2).astype(int); np.bincount(x), np.bincount(x, long)
    [np.digitize(x, y, d) for x in (m * 3, t, f, e) for y in (t, t[::-1]) for d in (False, True)]
    np.digitize(2, [1, 2, 2, 3]), np.digitize(v, []), np.digitize(i, [1, 1])
    np.histogram(m), np.histogram(k, 3), np.histogram(long, 7, (-1, 2))
    np.histogram(i, [0, 1, 4, 5])
    np.histogram(e), np.histogram(s), np.histogram(n, 4, (0, 5)), np.histogram(f, [-inf, 2, inf])
    np.histogram(v, t)
    np.histogram(long, 5, density=True), np.histogram(v, 3, weights=w)
    np.histogram(i, range(5), weights=i)
    np.histogram(v, [-1, 0, 2], None, True, t), np.histogram(f, 2, (1, 3), weights=v)
    np.histogram(v, 2, (-s, s))
    np.histogram(long.astype("float32"), 9), np.histogram(v, 2, weights=z)
    np.histogram(i, 2, (1, 1))
    [np.histogram_bin_edges(x, d) for x in (long, k, s) for d in ("auto", "fd", "doane", "scott")]
    [np.histogram_bin_edges(long, d, (-1, 1)) for d in ("rice", "sqrt", "sturges")]
    np.histogram(e, "auto")
    [np.histogram(np.arange(99) / 10, x, (0, 9.1))[0] for x in (7, 13, 91)]
    np.histogram(m, 3, weights=k), np.histogram(m, 3, weights=k, density=True)
    np.histogram_bin_edges(long[:200], "stone")
    np.histogram2d(v, w), np.histogram2d(v, i, (2, 3), [[-1, 1], [0, 5]])
    np.histogram2d(v, w, [-1, 0, 1])
    np.histogram2d(v, w, [2, [-1, 0, 1]], density=True, weights=t), np.histogram2d(e, e, 2)
    np.histogramdd(long.reshape(-1, 3), (2, 3, 4)), np.histogramdd([v, w, t], 2, density=True)
    np.histogramdd(v, 3)
    np.histogramdd(n[:, :2], 2, [(-1, 1), (0, 1)]), np.histogramdd([1, 2, 2], 2)
    np.nanargmax(n), np.nanargmin(n, 0), np.nanargmax(n[2:], 1, keepdims=True), np.nanargmin(k, 1)
    np.nanargmax(f)
    np.nancumsum(n), np.nancumsum(n, 1), np.nancumprod(n, 0), np.nancumsum(k, 0, float)
    np.nancumprod(e)
    np.nansum(n, 0, float, None, True, 2, n > 0), np.nanprod(n, 1, initial=2)
    np.nansum(b, where=~b)
    np.nanmax(n, 1, None, True, 0.5), np.nanmin(k, 0, initial=2, where=k > 0)
    np.nanmax(o, 0, initial=1)
    np.nanmean(n, 1, where=n > 0), np.nanvar(n, 0, None, None, 1)
    np.nanstd(n, correction=1, where=n < 1)
    np.nanvar(n, 0, mean=np.nanmean(n, 0, keepdims=True)), np.nanmean([1, nan])
    np.nanmean(m, where=m[0] > 0)
    x = np.zeros(6, dtype=float);
        [g(n, 0, out=x).copy() for g in (np.nansum, np.nanmax, np.nanmean, np.nanstd)]
"""
ERRORS = """
    np.median(m, 2)
    np.quantile(v, 1.5)
    np.quantile(v, s)
    np.percentile(v, nan)
    np.quantile(z, 0.5)
    np.quantile(v, 0.5, method="cubic")
    np.quantile(v, 0.5, weights=t)
    np.quantile(v, 0.5, method="inverted_cdf", weights=-t)
    np.average(m, weights=v)
    np.average(m, 0, v)
    np.average(v, weights=0 * v)
    np.ptp(e)
    np.cov(c)
    np.cov(v, fweights=t)
    np.cov(v, aweights=-t)
    np.cov(v, aweights=u)
    np.bincount(v)
    np.bincount(-i)
    np.bincount(k)
    np.bincount(i, u)
    np.bincount(i, minlength=-1)
    np.digitize(v, w)
    np.digitize(z, t)
    np.histogram(f)
    np.histogram(v, 0)
    np.histogram(v + 1e20)
    np.histogram(v, 9, (1, 1 + 1e-15))
    np.histogram(v, 2.5)
    np.histogram(v, w)
    np.histogram(v, 2, (1, 0))
    np.histogram(v, "best")
    np.histogram(v, "auto", weights=w)
    np.histogram(v, weights=u)
    np.histogram2d(v, u)
    np.histogramdd(m, (2, 2))
    np.nanargmax(n, 1)
    np.nanargmin(e)
    np.nanmax(n, where=n > 0)
    np.nanvar(n, ddof=1, correction=1)
"""
COMPOSED = """
    np.median(m, 0)
    np.median(v)
    np.nanmedian(n, 0)
    np.quantile(m, [0.2, 0.7], 1)
    np.nanpercentile(n, 40, 0)
    np.average(m, 1)
    np.ptp(m, 0)
    np.cov(m)
    np.corrcoef(m)
    np.histogram(v, 3, (-2, 2), weights=w)[0]
    np.nancumsum(n, 1)
    np.nanvar(n, 0)
    np.nanmean(n, 0)
"""
SMOOTH = """
    np.average(v, weights=t)
    np.cov(v, w, aweights=t)
    np.quantile(v, s / 5)
    np.bincount(i, v)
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


@pytest.mark.parametrize("method", METHODS.split())
def test_each_method_of_quantile(method, engine):
    options = f"[0, 0.1, 0.25, 0.5, 0.625, 0.75, 1], -1, method={method!r}"
    check(f"[np.quantile(x, {options}) for x in (v, m, q, k, n, u[:1])]")
    check(f"np.nanquantile(n, {options})")


def test_weights_in_single_precision_do_not_stall(engine):
    weights = array(np.r_[2**24, np.ones(LARGE - 1)], "float32")  # 2**24 + 1 rounds to 2**24
    total = xp.bincount(xp.zeros(LARGE, dtype=xp.int64), weights)
    assert_same(total, np.float32([2**24 + LARGE - 1]), ulps=32)


@pytest.mark.parametrize("name", ["quantile", "nanquantile", "percentile", "nanpercentile"])
def test_an_array_of_fractions_takes_part_in_promotion(engine, name):
    values, function = np.float32([1, 2, 4, 8, 2**24]), getattr(xp, name)
    x, q = array(values), np.array([0.3, 0.9])
    expected = getattr(np, name)(values.astype("float64"), q)
    for given in (q, array(q)):
        assert_same(function(x, given), expected, ulps=4)
    assert function(x, q[0]).dtype == xp.float64
    for given in (0.3, [0.3], q.astype("float32")):
        assert function(x, given).dtype == xp.float32
    assert function(x, q, method="lower").dtype == xp.float32


@pytest.mark.parametrize(
    ("values", "limits"),
    [([0.1, 0.3, 0.7, 0.9], (0, 1)), (1.7e9 + np.arange(1000), None), ([5e7] * 3, None)],
)
def test_points_in_float32_fall_in_numpys_cells(values, limits):
    x = np.float32(values)
    actual = xp.histogram2d(xp.asarray(x), xp.asarray(x), 10, [limits] * 2)
    for ours, theirs in zip(actual, np.histogram2d(x, x, 10, [limits] * 2), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_a_range_of_narrow_integers_does_not_overflow():
    x = np.int16([-30_000, 0, 10, 30_000] * 5000)
    counts, _ = xp.histogram(xp.asarray(x), "sturges", (x[0], x[3]))
    assert counts.tolist() == np.histogram(x, "sturges", (x[0], x[3]))[0].tolist()
