"""Every distribution against SciPy's, at ordinary and extreme parameters."""

import numpy as np
import pytest
from scipy import special, stats

import mlx_array_api as xp
from mlx_array_api.random import (
    _continuous,
    _counts,
    _discrete,
    _draw,
    _gamma,
    _rejection,
    default_rng,
)
from tests.support import array, assert_same, default_device

pytestmark = pytest.mark.usefixtures("engine")

N = 20_000
#: Hundreds of samples are tested, all seeded.
UNLIKELY = 1e-5

#: Each method, with SciPy's law for its arguments, and some of those.
CONTINUOUS = {
    "standard_exponential": (stats.expon, [()]),
    "exponential": (lambda s: stats.expon(0, s), [(2.5,)]),
    "standard_gamma": (stats.gamma, [(0.2,), (1,), (2.5,), (1e5,)]),
    "gamma": (lambda k, s: stats.gamma(k, 0, s), [(0.9, 3)]),
    "beta": (stats.beta, [(0.5, 0.6), (2, 5), (0.3, 1e4)]),
    "chisquare": (stats.chi2, [(1,), (7.5,)]),
    "noncentral_chisquare": (stats.ncx2, [(0.5, 2), (3, 40)]),
    "f": (stats.f, [(1, 3), (10, 40)]),
    "noncentral_f": (stats.ncf, [(3, 5, 2)]),
    "standard_t": (stats.t, [(0.5,), (4,), (np.inf,)]),
    "standard_cauchy": (stats.cauchy, [()]),
    "lognormal": (lambda m, s: stats.lognorm(s, 0, np.exp(m)), [(1, 0.5)]),
    "laplace": (stats.laplace, [(1, 2)]),
    "logistic": (stats.logistic, [(1, 2)]),
    "gumbel": (stats.gumbel_r, [(1, 2)]),
    "pareto": (stats.lomax, [(0.7,)]),
    "weibull": (stats.weibull_min, [(1.7,)]),
    "power": (stats.powerlaw, [(0.4,)]),
    "rayleigh": (lambda s: stats.rayleigh(0, s), [(2,)]),
    "triangular": (
        lambda a, c, b: stats.triang((c - a) / (b - a), a, b - a),
        [(-1, 0, 4), (0, 0, 1)],
    ),
    "wald": (lambda m, s: stats.invgauss(m / s, 0, s), [(2, 3), (1e4, 0.01)]),
    "vonmises": (lambda mu, k: stats.vonmises(k), [(0, 1e-9), (0, 2), (0, 1e7)]),
}
DISCRETE = {
    "poisson": (stats.poisson, [(0.01,), (3,), (9.99,), (10,), (150,), (1e9,)]),
    "binomial": (
        stats.binom,
        [(1, 0.3), (19, 0.5), (20, 0.5), (500, 0.93), (10**12, 3e-12), (10**9, 0.4)],
    ),
    "negative_binomial": (stats.nbinom, [(0.5, 0.2), (30, 0.6)]),
    "geometric": (stats.geom, [(0.3,), (1e-9,)]),
    "hypergeometric": (
        lambda g, b, n: stats.hypergeom(g + b, g, n),
        [(1, 30, 2), (9, 5, 11), (300, 500, 200)],
    ),
    "logseries": (stats.logser, [(0.3,), (0.95,)]),
    "zipf": (stats.zipf, [(2.5,), (5,)]),
}


def cases(table):
    listed = [(name, given) for name, (_, several) in table.items() for given in several]
    return pytest.mark.parametrize(("name", "given"), listed, ids=str)


def assert_follows(draws, law):
    assert stats.kstest(np.array(draws, "float64").ravel(), law.cdf).pvalue > UNLIKELY


def assert_counts_follow(draws, law):
    draws = np.array(draws).ravel()
    edges = np.unique(np.quantile(draws, np.linspace(0.002, 0.998, 40), method="lower"))
    edges = edges[edges < law.support()[1]]
    expected = draws.size * np.diff([0, *law.cdf(edges), 1])
    counts = np.bincount(np.searchsorted(edges, draws), minlength=expected.size)
    assert stats.chisquare(counts, expected).pvalue > UNLIKELY
    assert law.support()[0] <= draws.min() <= draws.max() <= law.support()[1]


@pytest.fixture
def rng():
    return default_rng(0)


@cases(CONTINUOUS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.usefixtures("lazily")
def test_continuous(name, given, dtype, rng):
    draws = getattr(rng, name)(*given, size=N, dtype=dtype)
    assert (draws.shape, draws.dtype, draws.device) == ((N,), dtype, default_device())
    assert not xp.is_evaluated(draws)
    assert_follows(draws, CONTINUOUS[name][0](*given))


@cases(DISCRETE)
@pytest.mark.usefixtures("lazily")
def test_discrete(name, given, rng):
    draws = getattr(rng, name)(*given, size=N)
    assert (draws.shape, draws.dtype, draws.device) == ((N,), xp.int64, default_device())
    assert not xp.is_evaluated(draws)
    assert_counts_follow(draws, DISCRETE[name][0](*given))


@pytest.mark.parametrize("name", [*DISCRETE, "standard_gamma", "beta", "vonmises", "standard_t"])
def test_each_element_follows_its_own_parameters(name, rng):
    law, several = (DISCRETE | CONTINUOUS)[name]
    columns = [array(column) for column in zip(*several, strict=True)]
    draws = np.array(getattr(rng, name)(*columns, size=(N // 2, len(several))))
    for column, given in zip(draws.T, several, strict=True):
        (assert_counts_follow if name in DISCRETE else assert_follows)(column, law(*given))


def test_short_draws_follow_the_law_too(rng):
    assert_follows(xp.stack([rng.gamma(1.0, size=(20, 10)) for _ in range(20)]), stats.gamma(1))
    assert_follows(xp.stack([rng.gamma(0.7) for _ in range(100)]), stats.gamma(0.7))


@pytest.mark.parametrize("name", CONTINUOUS | DISCRETE)
def test_shapes_and_one_stream_under_both_engines(name):
    given = (CONTINUOUS | DISCRETE)[name][1][0]

    def draws():
        method = getattr(default_rng(1), name)
        sizes = [method(*given, size=size) for size in (None, 0, (2, 0), (3, 1))]
        return [*sizes, method(*[[x, x] for x in given]), method(*[[]] * len(given))]

    with xp.config(engine="mlx"):
        expected = [np.array(x) for x in draws()]
    assert [x.shape for x in expected] == [
        (),
        (0,),
        (2, 0),
        (3, 1),
        *([(2,), (0,)] if given else [(), ()]),
    ]
    for actual, values in zip(draws(), expected, strict=True):
        assert_same(xp.asarray(actual), values, ulps=200, scale=1)


@pytest.mark.parametrize("name", [*CONTINUOUS, *DISCRETE, "random", "uniform", "normal"])
def test_the_default_float_applies_to_arrays_and_not_to_single_draws(name):
    given = (CONTINUOUS | DISCRETE).get(name, [None, [()]])[1][0]

    def draw(*parameters, **options):
        return getattr(default_rng(1), name)(*parameters, **options)

    forms = {"size": 3}, {"size": ()}, {"device": "cpu"}
    named = {} if name in DISCRETE else {"dtype": xp.float32}
    one, arrays = draw(*given), [np.array(draw(*given, **form, **named)) for form in forms]
    with xp.config(default_float="float32"):
        assert draw(*given) == one
        assert draw(*[xp.asarray(np.float64(x)) + 0 for x in given]) == pytest.approx(one, 1e-13)
        for form, expected in zip(forms, arrays, strict=True):
            assert_same(draw(*given, **form), expected)


def test_extreme_parameters(rng):
    for mean in (1e15, 9e18):
        assert_follows((rng.poisson(mean, N) - int(mean)) / xp.asarray(mean**0.5), stats.norm)
    assert_follows((rng.binomial(2**60, 0.25, N) - 2**58) / xp.asarray(3**0.5 * 2**28), stats.norm)
    assert_follows((rng.gamma(1e20, 1, N, dtype=xp.float64) - 1e20) / 1e10, stats.norm)
    for share in (rng.beta(1e-5, 3e-5, N), rng.dirichlet([1e-5, 3e-5], N)[:, 0]):
        assert 0 <= float(share.min()) <= float(share.max()) <= 1
        assert stats.binomtest(int((share > 0.5).sum()), N, 0.25).pvalue > UNLIKELY
    ones = int((rng.zipf(1.01, N) == 1).sum())
    chance = 1 / (special.zeta(1.01) - special.zeta(1.01, 2.0**63))
    assert stats.binomtest(ones, N, chance).pvalue > UNLIKELY


@pytest.mark.parametrize(
    ("name", "given", "value"),
    [
        ("gamma", (0, 1), 0), ("gamma", (np.inf, 1), np.inf), ("gamma", (np.nan, 1), np.nan),
        ("exponential", (0,), 0), ("weibull", (0,), 0), ("poisson", (0,), 0),
        ("binomial", (0, 0.5), 0), ("binomial", (70, 0), 0), ("binomial", (70, 1), 70),
        ("geometric", (1,), 1), ("geometric", (1e-300,), 2**63 - 1), ("logseries", (0,), 1),
        ("negative_binomial", (3, 1), 0), ("zipf", (np.inf,), 1),
        ("hypergeometric", (0, 0, 0), 0), ("hypergeometric", (4, 3, 7), 4),
        ("hypergeometric", (4, 0, 2), 2), ("hypergeometric", (0, 4, 2), 0),
    ],
)  # fmt: skip
def test_laws_with_one_value(name, given, value, rng):
    for arguments in (given, [[x] * 3 for x in given]):
        np.testing.assert_array_equal(getattr(rng, name)(*arguments, size=3).tolist(), [value] * 3)


def _binomial(n, p):
    n, p = array(n, float), array(p, float)
    return n, p, _counts._log_binomial(xp.floor((n + 1) * p), n, p)


def _urn(*given):
    good, bad, taken = urn = [array(x, float) for x in given]
    mode = xp.floor((taken + 1) * (good + 1) / (good + bad + 2))
    return *urn, _counts._log_hypergeometric(mode, *urn)


@pytest.mark.parametrize(
    ("way", "worst"),
    [
        (_gamma.GAMMA, lambda: [array([2 / 3, 1, 50])]),
        (_counts.POISSON, lambda: [array([10, 10.5, 1e6])]),
        (_counts.BINOMIAL, lambda: _binomial([20, 21, 1e6], [0.5, 0.48, 1e-5])),
        (_counts.URN, lambda: _urn([1, 1, 9], [1e6, 1, 9], [1, 1, 9])),
        (_discrete.ZIPF, lambda: [array([1e-9, 0.05, 0.2])]),
        (_continuous.VON_MISES, lambda: [array([1, 1e3, 1e30])]),
    ],
)
def test_rejection_refuses_no_more_than_is_planned_for(way, worst, rng):
    draw = _draw.Draw("test", rng, (2 * N, 3), xp.float64, xp.float64, default_device())
    refused = 1 - np.array(way(draw, *worst())[1]).mean(axis=0)
    assert 0.8 * way.refusals < refused.max() < way.refusals + 0.003


@pytest.mark.parametrize("name", [*CONTINUOUS, *DISCRETE])
def test_a_few_draws_stay_the_same_as_they_are_repeated(name):
    parameters = [array(column) for column in zip(*(CONTINUOUS | DISCRETE)[name][1], strict=True)]
    shape = (5, *[len(x) for x in parameters[:1]])
    draws = [getattr(default_rng(k % 2), name)(*parameters, size=shape) for k in range(12)]
    assert [x.tolist() for x in draws[-2:]] == [x.tolist() for x in draws[:2]]


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, share: rng.poisson(10 * share),
        lambda rng, share: rng.binomial(9, share),
        lambda rng, share: rng.binomial(xp.arange(100), 0.09, (2, 100)),
    ],
)
def test_a_few_small_counts_are_found_as_many_are(draw, monkeypatch):
    share = xp.linspace(0, 1, 200)
    by_scans = draw(default_rng(3), share)
    monkeypatch.setattr(_counts, "_SCANNED_SIZE", 0)
    assert_same(by_scans, np.array(draw(default_rng(3), share)))


@pytest.mark.parametrize("size", [None, 300])
def test_draws_meet_no_floating_point_errors(size):
    calls = [(name, x) for name, (_, several) in (CONTINUOUS | DISCRETE).items() for x in several]
    calls += [("poisson", ([0, 3, 50],)), ("binomial", (40, [0, 0.5, 1])), ("gamma", (1e-5,))]
    calls += [("dirichlet", ([0, 1e-4, 2],)), ("multinomial", (90, [0.5, 0.5, 0, 0]))]
    calls += [("multivariate_hypergeometric", ([0, 4, 9], 5))]
    for name, given in calls:
        shape = size and (size, *(np.shape(given[-1]) if name in DISCRETE else ()))
        expected = np.array(getattr(default_rng(1), name)(*given, size=shape))
        with xp.errstate(all="raise"):
            draws = np.array(getattr(default_rng(1), name)(*given, size=shape))
        np.testing.assert_allclose(draws, expected, 1e-9, 1e-300)
    with xp.errstate(all="raise"):
        assert default_rng(1).choice(3, 2, replace=False, p=[0.5, 0, 0.5]).sum() == 2


def test_rejection_leaves_no_refused_value(rng):
    way = _rejection.Rejection(lambda u, _, floor: (floor + u, u > 0.7), 0.7)
    draw = _draw.Draw("test", rng, (N, 2), xp.float64, xp.float64, default_device())
    draws = np.array(_rejection.until_accepted(draw, way, array([0.0, 5.0]))) - [0, 5]
    assert draws.min() > 0.7
    assert np.unique(draws).size == draws.size
    assert_follows(draws, stats.uniform(0.7, 0.3))


@pytest.mark.parametrize(
    ("name", "given"),
    [("standard_gamma", (2.5,)), ("wald", (2.0, 3.0)), ("gumbel", (1.0, 2.0)), ("pareto", (3.0,))],
)
def test_a_derivative_keeps_each_draw_at_its_quantile(name, given):
    def draws(*parameters):
        return getattr(default_rng(3), name)(*parameters, size=5, dtype=xp.float64)

    law, primals = CONTINUOUS[name][0], [array(x) for x in given]
    plain = np.array(draws(*given))
    for step in np.eye(len(given)):
        (values,), (slopes,) = xp.jvp(draws, primals, [array(x) for x in step])
        assert_same(values, plain, ulps=8)
        above, below = (law(*(given + h * step)).ppf(law(*given).cdf(plain)) for h in (1e-4, -1e-4))
        np.testing.assert_allclose(np.array(slopes), (above - below) / 2e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("statistic", "at", "slope"),
    [
        (lambda rng, a: rng.gamma(a, 2, N), 0.4, 2),
        (lambda rng, a: rng.beta(a, 3, N), 2.0, 3 / 25),
        (lambda rng, a: rng.dirichlet([a, 1, 2], N)[:, 0], 0.5, 3 / 3.5**2),
        (lambda rng, a: rng.standard_t(a, N) ** 2, 12.0, -2 / 100),
        (lambda rng, a: rng.multivariate_normal([0, 0], a * xp.eye(2), N)[:, 0] ** 2, 2.0, 1),
    ],
)
def test_gradients_of_means(statistic, at, slope, rng):
    found = xp.grad(lambda a: xp.mean(statistic(rng, a)))(xp.asarray(at))
    assert float(found) == pytest.approx(slope, rel=0.1)


def test_a_derivative_that_would_be_wrong_is_refused(rng):
    for draw in (lambda k: rng.vonmises(0, k), lambda k: rng.noncentral_chisquare(3, k)):
        with pytest.raises(TypeError, match="has no derivative"):
            xp.grad(draw)(xp.asarray(2.0))
    assert float(xp.grad(lambda mu: rng.vonmises(mu, 2))(xp.asarray(1.0))) == 1


@pytest.mark.parametrize("size", [None, 1000])
@pytest.mark.parametrize(("name", "value"), [("standard_gamma", 0.7), ("poisson", 14.0)])
def test_examples_of_vmap_are_independent(name, value, size, rng):
    law, examples = (CONTINUOUS | DISCRETE)[name][0](value), 4 if size else 2000
    check = assert_counts_follow if name in DISCRETE else assert_follows
    for draw in (lambda x: getattr(rng, name)(x, size), lambda x: getattr(rng, name)(value, size)):
        draws = xp.vmap(draw)(xp.full(examples, value))
        check(draws, law)
        assert draws[:2].tolist() != draws[2:4].tolist()


def test_multinomial(rng):
    p = np.array([0.1, 0, 0.25, 0.05, 0.6])
    draws = np.array(rng.multinomial([7, 900], p, (N // 4, 2)))
    assert (draws.sum(axis=-1) == [7, 900]).all()
    assert not draws[..., 1].any()
    for k in (0, 2, 3, 4):
        assert_counts_follow(draws[:, 0, k], stats.binom(7, p[k]))
        assert_counts_follow(draws[:, 1, k], stats.binom(900, p[k]))
    assert_counts_follow(draws[:, 1, 0] + draws[:, 1, 4], stats.binom(900, 0.7))
    assert rng.multinomial(5, [[1, 0], [0, 0.5]]).tolist() == [[5, 0], [0, 5]]
    assert rng.multinomial(5, [1.0], 2).tolist() == [[5], [5]]
    assert int(rng.multinomial(5, np.array([1 / 3] * 3 + [0], "float32")).sum()) == 5


def test_multivariate_hypergeometric(rng):
    draws = np.array(rng.multivariate_hypergeometric([16, 8, 4], 6, N // 4))
    assert (draws.sum(axis=-1) == 6).all()
    for column, count in zip(draws.T, [16, 8, 4], strict=True):
        assert_counts_follow(column, stats.hypergeom(28, count, 6))


def test_dirichlet(rng):
    draws = np.array(rng.dirichlet([0.5, 0, 2, 4], N))
    np.testing.assert_allclose(draws.sum(axis=-1), 1, rtol=1e-6)
    assert not draws[:, 1].any()
    assert_follows(draws[:, 0], stats.beta(0.5, 6))
    assert_follows(draws[:, 0] + draws[:, 3], stats.beta(4.5, 2))


@pytest.mark.parametrize("method", ["svd", "eigh", "cholesky"])
def test_multivariate_normal(method, rng):
    mean, cov = np.array([1, -2, 3]), np.array([[4, 1, -1], [1, 2, 0.5], [-1, 0.5, 1]])
    draws = np.array(rng.multivariate_normal(mean, cov, (N // 2, 2), method=method))
    assert draws.shape == (N // 2, 2, 3)
    for line in ([1, 0, 0], [0, 1, 1], [1, -1, 2]):
        assert_follows(draws @ line, stats.norm(mean @ line, np.sqrt(line @ cov @ line)))


def test_a_tiny_variance_beside_a_large_one_is_kept(rng):
    draws = rng.multivariate_normal([0, 0], [[1e-20, 0], [0, 1]], 999)
    assert_follows(draws[:, 0], stats.norm(0, 1e-10))


def test_singular_and_impossible_covariances(rng):
    x, y = np.array(rng.multivariate_normal([0, 0], [[1, 2], [2, 4]], 99)).T
    np.testing.assert_allclose(y, 2 * x, atol=1e-2 if x.dtype == "float32" else 1e-6)
    for cov in ([[1, 2], [2, 1]], [[1, 0.5], [0, 1]]):
        with pytest.warns(RuntimeWarning, match="positive-semidefinite"):
            rng.multivariate_normal([0, 0], cov)
        with pytest.raises(ValueError, match="positive-semidefinite"):
            rng.multivariate_normal([0, 0], cov, check_valid="raise")
        assert rng.multivariate_normal([0, 0], cov, check_valid="ignore").shape == (2,)


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("exponential", (-1,), "scale < 0, got -1"),
        ("gamma", ([1, -1],), "shape < 0"),
        ("gamma", ([1, 2], 1, 3), "parameters of shape"),
        ("beta", (1, 0), "b <= 0"),
        ("standard_t", (0,), "df <= 0"),
        ("triangular", (0, 2, 1), "left <= mode <= right"),
        ("poisson", (np.nan,), "lam < 0, too large or NaN"),
        ("poisson", (1e19,), "lam < 0, too large"),
        ("binomial", (2.5, 0.5), "n .* whole number"),
        ("binomial", (2, [0.5, 1.5]), "p < 0, > 1"),
        ("negative_binomial", (1e18, 0.01), "n too large"),
        ("geometric", (0,), "p <= 0"),
        ("hypergeometric", (1, 2, 4), r"ngood \+ nbad < nsample"),
        ("zipf", (1,), "a <= 1"),
        ("multinomial", (3, [0.7, 0.7, 0]), r"sum\(pvals"),
        ("multinomial", (3, 1.0), "pvals must have a last axis"),
        ("multivariate_hypergeometric", ([1, 2], 4), "nsample > sum"),
        ("dirichlet", ([0, 0],), "alpha is all zero"),
        ("multivariate_normal", ([0, 0], np.eye(3)), "cov must be square"),
    ],
)
def test_bad_parameters_raise_at_the_call_and_take_no_key(name, given, message, rng):
    with pytest.raises(ValueError, match=f"{name}: {message}"):
        getattr(rng, name)(*given)
    assert rng.random() == default_rng(0).random()


@pytest.mark.parametrize("kind", [xp.int64, xp.int8, np.int32])
def test_an_integer_number_is_a_parameter_like_pythons(kind):
    def draws(kind):
        rng = default_rng(3)
        n = kind(7)
        return [rng.binomial(n, 0.3), rng.poisson(n), rng.beta(n, kind(2)), rng.normal(n, n)]

    with xp.config(engine="mlx"):
        expected = draws(kind)
    np.testing.assert_allclose(draws(kind), expected, rtol=1e-13)
    assert draws(kind) == draws(int)
    with pytest.raises(ValueError, match="binomial: n < 0"):
        default_rng(3).binomial(kind(-1), 0.5)
