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


def test_the_limits_of_doubles_guard_an_array_of_singles():
    p = xp.asarray([0, 0.5, 0.5, 1], dtype=xp.float32)
    info = xp.finfo(xp.float64)
    assert float(-(p * xp.log(p + info.tiny)).sum()) == pytest.approx(np.log(2))
    assert float(xp.log(1 - p.clip(info.eps, 1 - info.eps))[3]) == pytest.approx(np.log(info.eps))


@pytest.mark.parametrize("degree", [3, 4])
def test_polyfit_of_singles_far_from_zero_fits_as_well_as_numpys(degree):
    years = np.arange(2000, 2021, dtype="float32")
    values = np.sin(years / 3)
    with pytest.warns(np.exceptions.RankWarning):
        expected = np.polyfit(years, values, degree)
    with pytest.warns(np.exceptions.RankWarning):
        found = xp.polyfit(xp.asarray(years), xp.asarray(values), degree)
    # The terms are up to 3e4 times their sum, and each is rounded to float32.
    np.testing.assert_allclose(np.polyval(found, years), np.polyval(expected, years), atol=0.01)
    assert xp.polyfit(xp.arange(21, dtype=xp.uint16), xp.asarray(values), 1).dtype == xp.float64


@pytest.mark.parametrize("library", [np, xp])
def test_a_mapped_function_may_return_one_buffer_each_time(library):
    buffer = library.empty(2)

    def doubled(row):
        buffer[:] = row * 2
        return buffer

    x = xp.arange(6.0).reshape(3, 2)
    assert xp.apply_along_axis(doubled, 1, x).tolist() == (x * 2).tolist()
    assert xp.vectorize(doubled, signature="(n)->(n)")(x).tolist() == (x * 2).tolist()


@pytest.mark.parametrize("size", [10, 300_000])
def test_interp_of_narrow_integers_gives_doubles_at_any_size(size):
    given = np.arange(size).astype("uint16"), np.uint16([0, 60_000]), np.float32([0, 1])
    found = xp.interp(*map(xp.asarray, given))
    assert found.dtype == xp.float64
    np.testing.assert_allclose(found, np.interp(*given), 1e-14)


@pytest.mark.parametrize("rows", [2, 3, 4, 7, 8, 9, 4000])
@pytest.mark.parametrize("values", [9, [1, 2], list(range(1, 12))])
def test_a_wrapped_diagonal_goes_on_through_a_tall_matrix(rows, values):
    x, expected = xp.zeros((rows, 6)), np.zeros((rows, 6))
    xp.fill_diagonal(x[:, ::2], values, wrap=True)
    np.fill_diagonal(expected[:, ::2], values, wrap=True)
    assert x.tolist() == expected.tolist()


@pytest.mark.parametrize("index", [0, 2, -1, 5])
def test_insert_takes_a_number_for_its_index(index):
    found = xp.insert(xp.arange(10).reshape(2, 5), xp.asarray([index])[0], [7, 8], axis=1)
    assert found.tolist() == np.insert(np.arange(10).reshape(2, 5), index, [7, 8], axis=1).tolist()


@pytest.mark.parametrize("name", ["fmax", "bitwise_or", "lcm"])
def test_at_takes_many_pending_updates(name):
    def program(m):
        x, steps = m.ones(1000, dtype="int64") * 2, m.arange(300_000)
        before = x.copy()
        getattr(m, name).at(x, steps * 7 % 1000, steps % 13 + 1)
        return x.tolist(), before.tolist()

    assert program(xp) == program(np)


def test_a_single_is_formatted_with_its_own_digits():
    tenth = xp.asarray([0.1], dtype=xp.float32)[0]
    assert xp.format_float_positional(tenth) == "0.1"
    assert xp.format_float_scientific(tenth) == "1.e-01"


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_function_along_an_axis_may_write_to_its_vector_and_return_a_list(axis):
    def program(m):
        x, buffer = m.arange(24.0).reshape(2, 3, 4), m.zeros(1)

        def centre(vector):
            buffer[:] = vector.mean()
            vector -= buffer
            return [buffer]

        return m.apply_along_axis(centre, axis, x).tolist(), x.tolist()

    assert program(xp) == program(np)


@pytest.mark.parametrize("size", [10, 300_000])
@pytest.mark.parametrize(
    "call",
    [
        "m.gradient(1e6 + m.arange(n, dtype='f4'), 3 * m.arange(n, dtype='f4'))",
        "m.interp(m.full(n, 1e6, 'f4'), *m.array([[0, 1, 3], [0, 1, 5]], 'f4'), period=2 * m.pi)",
        "m.union1d(m.ones(n, 'f4'), 0.1) == m.float32(0.1)",
        "m.histogram2d(m.ones(n), m.ones(n), 1, weights=m.ones(n, 'f2'))[0]",
        "(m.poly1d(m.array([100, 2], 'i2')) ** 3).coeffs",
    ],
)
def test_narrow_dtypes_spoil_no_result_at_any_size(call, size):
    found, expected = (eval(call, {"m": m, "n": size}) for m in (xp, np))
    np.testing.assert_allclose(found, expected, 1e-6)
