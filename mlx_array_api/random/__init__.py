"""Seeded random numbers with NumPy's interface, drawn lazily on the device."""

import importlib as _importlib
import typing as _typing

from .._primitives import random as _primitives  # noqa: F401

__all__ = [
    "Generator",
    "RandomState",
    "SeedSequence",
    "beta",
    "binomial",
    "bytes",
    "chisquare",
    "choice",
    "default_rng",
    "dirichlet",
    "exponential",
    "f",
    "gamma",
    "geometric",
    "get_state",
    "gumbel",
    "hypergeometric",
    "laplace",
    "logistic",
    "lognormal",
    "logseries",
    "multinomial",
    "multivariate_normal",
    "negative_binomial",
    "noncentral_chisquare",
    "noncentral_f",
    "normal",
    "pareto",
    "permutation",
    "poisson",
    "power",
    "rand",
    "randint",
    "randn",
    "random",
    "random_integers",
    "random_sample",
    "ranf",
    "rayleigh",
    "sample",
    "seed",
    "set_state",
    "shuffle",
    "standard_cauchy",
    "standard_exponential",
    "standard_gamma",
    "standard_normal",
    "standard_t",
    "triangular",
    "uniform",
    "vonmises",
    "wald",
    "weibull",
    "zipf",
]

if _typing.TYPE_CHECKING:
    from numpy.random import SeedSequence

    from ._generator import Generator, default_rng
    from ._legacy import (
        RandomState,
        beta,
        binomial,
        bytes,
        chisquare,
        choice,
        dirichlet,
        exponential,
        f,
        gamma,
        geometric,
        get_state,
        gumbel,
        hypergeometric,
        laplace,
        logistic,
        lognormal,
        logseries,
        multinomial,
        multivariate_normal,
        negative_binomial,
        noncentral_chisquare,
        noncentral_f,
        normal,
        pareto,
        permutation,
        poisson,
        power,
        rand,
        randint,
        randn,
        random,
        random_integers,
        random_sample,
        ranf,
        rayleigh,
        sample,
        seed,
        set_state,
        shuffle,
        standard_cauchy,
        standard_exponential,
        standard_gamma,
        standard_normal,
        standard_t,
        triangular,
        uniform,
        vonmises,
        wald,
        weibull,
        zipf,
    )
else:
    _HOMES = {
        "Generator": "._generator",
        "default_rng": "._generator",
        "SeedSequence": "numpy.random",
    }
    _BIT_GENERATORS = ("BitGenerator", "MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")

    def __getattr__(name):
        """Load a name when it is first asked for."""
        if name not in __all__:
            hint = ". All bits come from Threefry: use default_rng(seed)" * (
                name in _BIT_GENERATORS
            )
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}{hint}")
        home = _importlib.import_module(_HOMES.get(name, "._legacy"), __name__)
        return globals().setdefault(name, getattr(home, name))

    def __dir__():
        return sorted({*globals(), *__all__})
