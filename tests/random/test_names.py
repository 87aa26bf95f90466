"""Every public name is a promise. To add or drop one, change its list here on purpose."""

import inspect
import re

import numpy as np
import pytest

import mlx_array_api as xp
from tests.names import check_class, check_module
from tests.support import run_script

SHARED = """
    beta binomial bytes chisquare choice dirichlet exponential f gamma geometric gumbel
    hypergeometric laplace logistic lognormal logseries multinomial multivariate_normal
    negative_binomial noncentral_chisquare noncentral_f normal pareto permutation poisson power
    random rayleigh shuffle standard_cauchy standard_exponential standard_gamma standard_normal
    standard_t triangular uniform vonmises wald weibull zipf
"""
GENERATOR = SHARED + "generate_state integers multivariate_hypergeometric permuted spawn"
LEGACY = SHARED + "get_state rand randint randn random_integers random_sample seed set_state"


def test_the_module_has_its_listed_names():
    check_module(xp.random, LEGACY + " Generator RandomState SeedSequence default_rng ranf sample")
    with pytest.raises(AttributeError, match=r"PCG64.*default_rng"):
        xp.random.PCG64  # noqa: B018


@pytest.mark.parametrize(("name", "members"), [("Generator", GENERATOR), ("RandomState", LEGACY)])
def test_a_class_has_its_listed_members_with_numpys_arguments(name, members):
    ours, numpys = getattr(xp.random, name), getattr(np.random, name)
    check_class(ours, members)
    for member in set(members.split()) - {"generate_state", "rand", "randn"}:
        # Older builds of NumPy have signatures only at the head of their docstrings.
        head = getattr(numpys, member).__doc__.partition("(")[2].partition(")")[0]
        expected = re.findall(r"(?:^|,)\s*(\w+)", head)
        assert (
            list(inspect.signature(getattr(ours, member)).parameters)[1:][: len(expected)]
            == expected
        ), member


def test_importing_the_package_loads_no_distribution():
    source = "import sys; print(*[name for name in sys.modules if 'api.random.' in name])"
    assert not run_script(source).strip()
