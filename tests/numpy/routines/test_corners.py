"""Unusual arguments, for which NumPy's answer is not the obvious one."""

from itertools import product
from numbers import Real

import numpy as np
import pytest

import mlx_array_api as xp
from tests.numpy.routines.tables import check, check_error, each, run
from tests.support import array, assert_same

INF, NAN = np.inf, np.nan


@pytest.mark.parametrize("knots", [[0, 1], [-INF, 1], [0, INF], [-INF, INF], [0, 0], [INF, INF]])
def test_interpolation_between_infinities(knots, engine):
    at = [-INF, -1, 0, 0.5, 1, 2, INF, NAN]
    for values in product([3, 5, INF, -INF, NAN], repeat=2):
        assert_same(xp.interp(array(at), knots, values), np.interp(at, knots, values))


@each("""
np.interp([1.5, 2, 2.5], [1, 2, 3], [1, 2 + 1j, inf]), np.interp(0.5, [-inf, 1], [3, 5])
np.interp([], [1, 2], [1j, 2]), np.interp(-1, [0, 0, 1], [3, 4, 5])
np.trim_zeros([0, 1, 0, 2, 0]), np.trim_zeros((0, 1, 0), "f")
np.histogram(np.ones(1, "f4"), 1, np.array([1 + 1e-12, 2]))
np.mgrid[np.float32(0) : np.float32(1) : 0.25,], np.ogrid[np.int8(0) : 3, 0:2]
np.ediff1d(np.array([1, 2], "i2"), to_end=2**16 + 4)
np.vectorize(lambda how, x: x + len(how))("ab", v), np.vectorize(lambda f, x: f(x))(abs, v)
p = np.poly1d(u); p[0] = 7; p[4] = 1; p.coeffs
np.geomspace(-1, 1, 3, dtype=complex), np.partition(u, [0, 1], order=None)
np.copyto(u, 7, where=[0, 1, 1]); u
h = np.full((2, 2), 6e4, "f2"); np.trace(h, out=np.zeros((), "f4"))
h = np.array([6e4, nan, 6e4], "f2"); np.nancumsum(h, out=np.zeros(3, "f4"))
np.ptp(np.array([6e4, -6e4], "f2"), out=np.zeros((), "f4"))
np.quantile(i, 1)
np.delete(v, []), np.insert(v, [], [])
""")
def test_values(call, engine):
    check(call)


@each("""
np.delete(v, e)
np.insert(v, [1.0, 2.0], 0)
np.digitize(v, z)
np.partition(v, 1, kind="heap")
np.unravel_index([0], ())
np.unravel_index(1, (2**32, 2**32))
np.ravel_multi_index(([0], [0]), (2, 0), mode="clip")
np.pad(v, 0, "maximum", stat_length=0)
np.histogram2d(v, u)
""")
def test_errors(call):
    check_error(call)


@each("""
np.median(v)
np.nanquantile(v, 0.3)
np.average(v, returned=True)[1]
np.corrcoef(v)
np.interp(0.5, t, v)
np.einsum("i,i", v, w)
np.choose(1, u)
np.linalg.cond(q)
np.linalg.multi_dot([v, w])
""")
def test_a_single_result_is_a_number(call):
    result = total = run(call, xp, array)
    total += 1
    assert isinstance(result, Real)
    assert float(total) == pytest.approx(float(result) + 1)


def test_a_mask_is_not_dropped():
    with pytest.raises(TypeError, match=r"apply_along_axis.*mask"):
        xp.apply_along_axis(lambda row: np.ma.masked_less(np.array(row), 1), 0, xp.eye(2))


@pytest.mark.parametrize("order", [None, -2, 1, "nuc"])
def test_the_condition_of_what_is_not_finite(order):
    stack = array([np.eye(2), [[1, NAN], [0, 1]], [[1, INF], [0, 1]]])
    assert_same(xp.linalg.cond(stack, order), [np.linalg.cond(np.eye(2), order), NAN, INF], ulps=4)


@each("""
np.interp(v, [0, 1, inf], [1, inf, inf])
np.linalg.pinv(q * 0)
np.linalg.lstsq(q * 0, q)
np.linalg.cond(q * 0)
np.linalg.expm(q * 0)
np.grad(lambda x: (np.hypot(x, x) + np.tanh(x + 1000)).sum())(v * 0)
""")
def test_a_discarded_step_raises_no_floating_point_error(call):
    with xp.errstate(divide="raise", invalid="raise", over="raise"):
        run(call, xp, array)
        with pytest.raises(FloatingPointError):
            run("v / 0", xp, array)


def test_ends_that_older_numpy_gets_wrong(engine):
    assert_same(xp.interp([], [], []), np.empty(0))
    assert_same(xp.quantile(array([INF, 1, -INF]), [0, 1]), np.array([-INF, INF]))
    assert_same(xp.nanquantile(array([INF, NAN, 1, -INF]), 0), np.float64(-INF))
