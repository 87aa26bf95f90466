"""`scipy.stats` against SciPy."""

import pickle
import warnings

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api.scipy import stats
from tests.scipy.compare import scipy
from tests.support import array, assert_same

pytestmark = pytest.mark.usefixtures("engine")
SHAPES = {
    **dict.fromkeys(("norm", "halfnorm", "uniform", "expon", "laplace", "logistic"), ()),
    **dict.fromkeys(("cauchy", "gumbel_r", "rayleigh"), ()),
    **dict.fromkeys(("lognorm", "weibull_min", "pareto", "gamma", "invgamma", "chi2", "t"), (1.7,)),
    **dict.fromkeys(("beta", "f"), (2.7, 1.4)),
    **dict.fromkeys(("bernoulli", "geom", "poisson"), (0.3,)),
    **dict.fromkeys(("binom", "nbinom"), (9, 0.3)),
}
POINTS = np.array([-3, 0.5, 1, 1.25, 2, 2.5, 3, 4, 10, 12, np.nan])
LEVELS = np.array([-0.1, 0, 1e-6, 0.2, 0.5, 0.9, 1, 2, np.nan])


@pytest.mark.parametrize("name", SHAPES)
def test_values_inside_and_outside_the_support_and_for_invalid_parameters(name):
    ours, theirs = getattr(stats, name), getattr(scipy.stats, name)
    is_discrete = hasattr(theirs, "pmf")
    parameters = [*SHAPES[name], 1] if is_discrete else [*SHAPES[name], 1, 2.0]
    spoiled = 0 if SHAPES[name] else -1
    parameters[spoiled] = np.array([[parameters[spoiled]], [-1]])
    density = "pmf" if is_discrete else "pdf"
    for method in (density, f"log{density}", "cdf", "logcdf", "sf", "logsf", "ppf", "isf"):
        x = LEVELS if method in ("ppf", "isf") else POINTS
        with warnings.catch_warnings(action="ignore"):
            expected = getattr(theirs, method)(x, *parameters)
        expected[1] = np.nan  # SciPy's discrete logcdf alone overlooks an invalid parameter
        with xp.profile() as seen:
            found = getattr(ours, method)(array(x), *parameters)
        assert not seen.exports and found.dtype == expected.dtype
        np.testing.assert_allclose(np.asarray(found), expected, 1e-9, 1e-14, err_msg=method)


def test_large_counts():
    k = array(np.array([299_000.0, 300_000.0]))
    assert_same(
        stats.binom.pmf(k, 10**6, 0.3), scipy.stats.binom.pmf(np.asarray(k), 10**6, 0.3), 4096
    )
    assert_same(stats.poisson.ppf(stats.poisson.cdf(k, 3e5), 3e5), np.asarray(k))


def test_one_law_at_many_points():
    x = np.linspace(-2, 12, 57)
    for method in ("pmf", "logpmf", "cdf", "sf"):
        expected = getattr(scipy.stats.binom, method)(x, 9, 0.3)
        np.testing.assert_allclose(np.asarray(getattr(stats.binom, method)(x, 9, 0.3)), expected)
    assert_same(stats.beta.pdf(array(x / 8), 2.5, 40), scipy.stats.beta.pdf(x / 8, 2.5, 40), 4096)


def test_quantiles_that_are_searched_for_under_transforms():
    means = np.array([0.5, 7.0, 300.0])
    found = xp.vmap(lambda mu: stats.poisson.ppf([0.1, 0.99], mu))(array(means))
    assert_same(found, scipy.stats.poisson.ppf([0.1, 0.99], means[:, None]))
    assert xp.grad(lambda mu: stats.poisson.ppf(0.5, mu))(array(3.0)) == 0


def test_points_outside_the_support_add_nothing_to_a_gradient():
    def total(p, x):
        return xp.sum(stats.gamma.pdf(x, p[0], scale=p[1]) + stats.lognorm(p[0]).cdf(x))

    p = array(np.array([2.5, 1.5]))
    expected = xp.grad(total)(p, array(np.array([2.0])))
    assert_same(xp.grad(total)(p, array(np.array([-1.0, 2.0, np.inf]))), np.asarray(expected), 4)


def test_the_rest_of_a_distribution_is_scipys():
    frozen = pickle.loads(pickle.dumps(stats.gamma(array(2.0), scale=3)))
    assert isinstance(stats.gamma, stats.rv_continuous) and frozen.mean() == 6
    assert type(frozen.cdf(1.0)) is xp.Array and frozen.dist.name == "gamma"
    sample = stats.norm.rvs(size=50, random_state=0)
    assert stats.norm.fit(sample) == scipy.stats.norm.fit(sample)
    assert stats.kstest(sample, stats.norm.cdf).pvalue == pytest.approx(
        scipy.stats.kstest(sample, "norm").pvalue
    )
    assert stats.make_distribution(stats.gamma)(a=2.0).mean() == 2
    with pytest.raises(TypeError, match="missing 1 required"):
        stats.gamma.pdf(1.0)
