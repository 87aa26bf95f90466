"""Small calls that NumPy makes whole give what our own routines do, and share no memory."""

import operator
import warnings

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._api.small_calls import _WITH_SINGLES, MEASURES
from tests.support import array, assert_same, default_device, sample

CALLS = """
    allclose(v, v + 1e-9) | append(v, v[0]) | array_equal(k, k) | average(a, 0, v[:3]) | bincount(k)
    bincount(k, v, 9) | clip(k, 1, 2.5) | column_stack([v, k]) | concat((a, a), axis=None)
    convolve(v, k[:3], 'same') | correlate(v, v[:2]) | cross(a, a[0]) | cumprod(k) | cumsum(m)
    delete(v, [0, 2]) | linalg.det(a) | diff(m) | diff(a, 2, 0) | einsum('ij,j', a, v[:3])
    gradient(a, 0.5) | histogram(v, 3) | hstack([v, m]) | insert(k, 1, 7)
    interp(v[0], xp.sort(v), v) | nanargmax(v)
    linalg.inv(a) | isclose(v[0], v) | kron(k, m) | median(k) | linalg.norm(a, axis=1) | outer(k, v)
    pad(a, 2, 'reflect') | percentile(v, [10, 50]) | polyval(k, v) | quantile(a, 0.3, 0)
    linalg.solve(a, v[:3]) | stack([k, m], 1) | std(k, ddof=1) | trace(a)
    tril(a) | triu(a, 1) | unique(k, True, True, True) | var(a, 0, keepdims=True) | vstack((v, v))
    argwhere(a > 0) | flatnonzero(m) | nonzero(a) | where(m) | where(m, v, 1) | where(m[0], v[0], 0)
    choose(m, [v, k]) | digitize(v, [0, 1]) | isin(k, [1, 2]) | intersect1d(k, v) | setdiff1d(k, m)
    union1d(k, m) | unravel_index(k[1], (2, 2)) | linalg.cholesky(a @ a.T, upper=True)
    argmax(a, 1) | argmin(v) | block([[a, a], [a, a]]) | dstack([v, k]) | ediff1d(v, 0)
    nanargmin(a, 0) | ravel_multi_index((k, k), (5, 5))
    tril_indices(3) | triu_indices(3, 1, 4) | linalg.cond(a) | histogram2d(v, k, 2)
    linalg.lstsq(a, v[:3]) | linalg.multi_dot([a, a, a]) | cov(a)
    linalg.pinv(a) | polyfit(k, v, 2) | corrcoef(v, k) | median(v) | unique(v) | clip(v, -1, 0.5)
    nanmax(a, 0) | nanmedian(v) | nanmin(k) | nanmean(k) | nanstd(v) | nanvar(k, ddof=1)
    bitwise_count(k) | frexp(v) | gcd(k, 6) | lcm(k, k[1]) | ldexp(v, k) | modf(v) | spacing(v)
    setxor1d(k, m) | tril_indices_from(a) | triu_indices_from(a, 1) | histogram_bin_edges(v, 3)
    histogramdd(a, 2) | nanpercentile(v, [10, 50]) | nanquantile(a, 0.3, 0) | ldexp(3, k)
    arange(5) | arange(9, -4, -3) | arange(3, 2) | arange(0.1, 2, 0.3) | arange(2.5)
    full((2, 3), v[0]) | full(2, 7) | linspace(v[0], 2, 7) | linspace(0, 1.5, 4, False, True)
    packbits(k) | roots(v) | searchsorted(xp.sort(v), v) | searchsorted(xp.sort(v), 0.1)
    vdot(v, k) | roll(a, 1) | roll(a, (1, -4), (0, 1))
    fmax(v, k) | fmin(v, 0.5) | fmax(k, 2) | einsum('ij,ij->i', a, a) | einsum('...j,j', a, v[:3])
"""
CALLS = [call.strip() for line in CALLS.strip().splitlines() for call in line.split("|")]


METHODS = ["maximum.reduce([v, k])", "multiply.reduce(k)", "add.outer(k, v)", "gcd.accumulate(k)"]
METHODS += [
    "subtract.outer(v, k)",
    "add.reduceat(v, k)",
    "logaddexp.reduce(a)",
    "add.accumulate(v)",
]
CALLS += ["bincount(k, weights=v)", "interp(v, fp=v, xp=xp.sort(v))", "interp(0.1, xp.sort(v), v)"]
COMPLEX = """
    linalg.cholesky(h) | convolve(v, v[:2]) | correlate(v, v[:2]) | linalg.det(a)
    einsum('ij,ji', a, a) | gradient(a) | linalg.inv(a) | linalg.multi_dot([a, a, a]) | roots(v)
    linalg.norm(v) | polyval(v, a) | linalg.solve(a, v[:3]) | trace(a) | vdot(v, v[::-1])
"""
COMPLEX = [call.strip() for line in COMPLEX.strip().splitlines() for call in line.split("|")]


def name_of(call):
    return call.partition("(")[0].rpartition(".")[2]


def operands(real, whole):
    k = array([1, 3, 1, 2, 4, 1], whole)
    a, v = sample((3, 3), real), sample(6, real)
    return {"a": array(a), "h": array(a @ a.conj().T), "v": array(v), "k": k, "m": k > 1}


def leaves(result):
    return (
        [x for part in result for x in leaves(part)] if type(result) in (tuple, list) else [result]
    )


def test_every_routine_has_a_call():
    assert set(map(name_of, CALLS)) == MEASURES.keys()


@pytest.mark.parametrize("whole", ["int64", "int32", "uint8"])
@pytest.mark.parametrize("call", CALLS + METHODS)
def test_the_result_is_that_of_our_routine(call, whole):
    real = "float32" if whole != "int64" and name_of(call) in _WITH_SINGLES else "float64"
    assert_as_our_routine(call, real, whole)


@pytest.mark.parametrize("call", COMPLEX)
def test_complex_operands(call):
    assert_as_our_routine(call, "complex128", "int64")


@pytest.mark.parametrize("call", CALLS + METHODS)
def test_the_result_is_that_of_our_routine_if_floats_are_single(call):
    with xp.config(default_float="float32"):
        assert_as_our_routine(call, "float32", "int64", must_be_numpys=False)


def assert_as_our_routine(call, real, whole, must_be_numpys=True):
    names = operands(real, whole) | {"xp": xp}
    with xp.config(engine="mlx"):
        expected = eval(f"xp.{call}", names)
    with xp.config(engine="auto"), xp.profile() as profile:
        actual = eval(f"xp.{call}", names)
    assert profile.operations["host"] <= 2 or not must_be_numpys
    assert type(actual) is type(expected)
    for ours, theirs in zip(leaves(actual), leaves(expected), strict=True):
        if type(ours) is bool:
            assert ours is theirs
        else:
            assert_same(ours, np.array(theirs), ulps=64, scale=1)
            assert (ours.device, xp.isscalar(ours)) == (default_device(), xp.isscalar(theirs))


@pytest.mark.parametrize("values", [1.0, [1.0], [1.0, 10.0], [[1.0, 10.0]], [[1.0, 2], [3, 4]]])
def test_at_broadcasts_its_values_and_spares_a_copy(engine, values):
    x, index = array(np.zeros(4)), [[0, 1], [2, 2]]
    before, expected = x.copy(), np.zeros(4)
    xp.add.at(x[1:], array(index), values if type(values) is float else array(values))
    np.add.at(expected[1:], np.array(index), np.broadcast_to(values, (2, 2)).copy())
    assert (x.tolist(), before.tolist()) == (expected.tolist(), [0] * 4)


@pytest.mark.parametrize("count", [1, 9001])
@pytest.mark.parametrize(
    ("name", "dtype", "value"),
    [("bitwise_and", "?", 2), ("bitwise_xor", "?", 2), ("add", "u1", -1), ("fmax", "f4", 2.5)],
)
def test_at_takes_a_python_number_as_numpy_does(engine, name, dtype, value, count):
    x, expected = array(np.ones(2, dtype)), np.ones(2, dtype)
    getattr(xp, name).at(x, array(np.zeros(count, int)), value)
    getattr(np, name).at(expected, np.zeros(count, int), value)
    assert_same(x, expected)


@pytest.mark.parametrize(("name", "value"), [("divide", 1e50), ("multiply", 1e-50)])
def test_at_keeps_the_range_of_a_python_float(engine, name, value):
    x = array([1e30, 1], "float32")
    getattr(xp, name).at(x, [0], value)
    assert_same(x, np.array([1e-20, 1], "float32"), ulps=1)


def test_an_unfused_routine_gives_the_same_bits_for_a_pending_operand():
    with xp.config(engine="auto", device="cpu"):
        weights, bins = array(sample(50_000, "f8")), array(np.arange(50_000) % 7)
        assert not xp.is_evaluated(pending := weights * 3)
        expected = np.bincount(np.array(bins), np.array(weights) * 3)
        assert xp.bincount(bins, pending).tobytes() == expected.tobytes()


def test_an_unfused_routine_takes_a_small_result_of_bulky_work():
    with xp.config(engine="auto", device="cpu"):
        table, x, knots = sample((50, 20_000), "f8"), sample(50_000, "f8"), np.linspace(-3, 3, 50)
        values = (array(table) * 2).max(1)
        assert not xp.is_evaluated(values)
        actual = xp.interp(array(x), array(knots), values)
        assert xp.is_evaluated(actual)
        assert_same(actual, np.interp(x, knots, (table * 2).max(1)))


def test_numpy_writes_to_no_value_that_a_copy_shares(engine):
    x = array([3.0, 1.0, 2.0])
    before = x.copy()
    assert xp.median(x, overwrite_input=True) == 2
    assert xp.cumsum(before, None, None, x) is x
    assert (before.tolist(), x.tolist()) == ([3, 1, 2], [3, 4, 6])


def test_special_values_and_other_dtypes_stay_ours(engine):
    with warnings.catch_warnings(action="ignore"):
        assert xp.isnan(xp.var(array([1.0, 2.0]), ddof=2))
    single = array([0, 1], "float32")
    assert xp.interp(single, single, single).dtype == xp.float32
    with pytest.raises(ValueError, match="concat: "):
        xp.concat([array([1.0]), array([[1.0]])])


@pytest.mark.parametrize("name", ["outer", "kron", "pad", "isclose"])
def test_a_large_result_of_small_operands_waits(engine, name):
    v = array(np.ones(1000))
    arguments = {"pad": (v[:, None], 400), "isclose": (v[:, None], v)}.get(name, (v, v))
    assert not xp.is_evaluated(operator.attrgetter(name)(xp)(*arguments))


@pytest.mark.parametrize("subscripts", ["ij,kl", "ij,kj->ik", "...j,kj->...k"])
def test_an_einsum_of_many_terms_waits(engine, subscripts):
    x = array(np.ones((1000, 2)))
    assert not xp.is_evaluated(xp.einsum(subscripts, x, x))


@pytest.mark.parametrize("size", [5, 300_000])
@pytest.mark.parametrize("shift", [2.0, -1.5, np.float32(3), [1.0, 2]])
def test_roll_takes_floats_as_numpy_does(engine, size, shift):
    x = np.arange(size)
    assert_same(xp.roll(array(x), shift), np.roll(x, shift))


def test_a_number_is_looked_up_in_a_large_table_at_once():
    knots = np.linspace(0, 1, 400_000)
    with xp.config(engine="auto", device="cpu"):
        ours, values = array(knots), array(knots**2)
        results = xp.interp(0.3, ours, values), xp.searchsorted(ours, ours[7] / 2)
        assert all(map(xp.is_evaluated, results))
        assert results == (np.interp(0.3, knots, knots**2), 4)
        assert not xp.is_evaluated(xp.searchsorted(ours, values))


@pytest.mark.parametrize(
    "call",
    [
        "arange(0, 1, 1e-6)",
        "full((999, 999), 0.5)",
        "linspace(0, 1, 10**6)",
        "full(xp.asarray([10**6])[0], 0.5)",
    ],
)
def test_a_large_array_that_is_made_from_numbers_waits(engine, call):
    assert not xp.is_evaluated(eval(f"xp.{call}"))


LONG_METHODS = """
    add.reduceat(x, starts) | maximum.reduceat(x, starts) | add.reduceat(x.reshape(-1, 4), [0, 9])
    subtract.accumulate(x) | subtract.reduce(x) | fmax.reduce(x) | fmin.accumulate(x)
    not_equal.accumulate(x > 0.5) | equal.reduce(x > 0.5) | bitwise_xor.accumulate(starts)
    gcd.reduce(starts)
"""
LONG_METHODS = [x.strip() for line in LONG_METHODS.strip().splitlines() for x in line.split("|")]


@pytest.mark.parametrize("call", LONG_METHODS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_composed_method_is_numpys_at_any_size(call, dtype):
    given = np.random.default_rng(0).random(600_000).astype(dtype)
    expected = eval(f"np.{call}", {"np": np, "x": given * 2, "starts": np.arange(0, 600_000, 2)})
    with xp.config(engine="auto", device="cpu"):
        actual = eval(
            f"xp.{call}", {"xp": xp, "x": array(given) * 2, "starts": xp.arange(0, 600_000, 2)}
        )
    assert xp.is_evaluated(actual)
    assert_same(actual, expected)


@pytest.mark.parametrize("shape", [(2**21,), (2**20, 2)])
def test_long_segments_of_singles_keep_their_digits(engine, shape):
    sums = xp.add.reduceat(xp.full(shape, 0.1, "float32"), [0, 7])
    np.testing.assert_allclose(sums[1], (shape[0] - 7) * 0.1, rtol=2e-6)


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float32"])
def test_a_running_difference_takes_few_steps(engine, dtype):
    given = (np.arange(100_000) % 7).astype(dtype)
    with xp.profile() as profile:
        actual = np.asarray(xp.subtract.accumulate(array(given)))
    assert_same(array(actual), np.subtract.accumulate(given))
    assert profile.operations.total() < 20


@pytest.mark.parametrize("rising", [True, False])
def test_many_points_in_a_long_table(engine, rising):
    rng = np.random.default_rng(0)
    x, knots, values = rng.random(400_000), np.sort(rng.random(50_000)), rng.random(50_000)
    x = np.sort(x) if rising else x
    actual = xp.interp(array(x), array(knots), array(values), left=-1)
    np.testing.assert_allclose(actual, np.interp(x, knots, values, left=-1), atol=1e-12)


@pytest.mark.parametrize("size", [8000, 200_000])
@pytest.mark.parametrize("name", ["hypot", "logaddexp"])
def test_a_long_reduction_of_singles_keeps_its_digits(engine, name, size):
    data = np.random.default_rng(0).random(size, np.float32)
    expected = getattr(np, name).reduce(data.astype(float))
    assert_same(getattr(xp, name).reduce(array(data)), np.float32(expected), ulps=2)
