"""NumPy's older interface: `RandomState`, and the functions of one hidden instance."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from .._array.array import Array
from .._base import dtypes as dt
from .._base.devices import DeviceLike
from .._base.dtypes import DType
from .._base.errors import reported_as
from ._draw import begin
from ._generator import Generator, plain_seed
from ._parameters import ANY, Parameter, Size, anywhere
from ._singles import single

P = ParamSpec("P")
T = TypeVar("T")

_ALGORITHM = "Threefry2x32"


def _shared(
    method: Callable[Concatenate[Generator, P], T],
) -> Callable[Concatenate[RandomState, P], T]:
    @wraps(method)
    def call(self: RandomState, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return method(self._generator, *args, **kwargs)

    return call


class RandomState:
    """A `Generator` with NumPy's older names. The same seed gives both the same values."""

    __module__ = "mlx_array_api.random"  # pickles name the public path
    __slots__ = ("_generator",)

    def __init__(self, seed: Any = None) -> None:
        self.seed(seed)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        # scikit-learn takes as `random_state` only what passes `isinstance` for NumPy's.
        return np.random.RandomState

    def __dir__(self) -> list[str]:
        return dir(type(self))

    def __reduce__(self) -> Any:
        return object.__new__, (type(self),), self.__getstate__()

    def seed(self, seed: Any = None) -> None:
        """Start again from a seed, as `default_rng` takes it."""
        with reported_as("seed"):
            self._generator = Generator(seed)

    def get_state(self, legacy: bool = True) -> Any:
        """The place in the stream, for `set_state`: a tuple, or else a dict."""
        key = self._generator._key
        return (_ALGORITHM, key) if legacy else {"bit_generator": _ALGORITHM, "state": {"key": key}}

    def set_state(self, state: Any) -> None:
        """Go back to a place that `get_state` gave."""
        match state:
            case (str(name), int(key)) | {
                "bit_generator": str(name),
                "state": {"key": int(key)},
            } if name == _ALGORITHM and 0 <= key < 2**64:
                self._generator._key = key
            case _:
                raise ValueError("set_state: the state must come from this package's get_state")

    def rand(self, *shape: int) -> Array:
        """Floats from [0, 1). Each argument is the length of an axis."""
        return self._generator.random(shape or None)

    def randn(self, *shape: int) -> Array:
        """Standard normal floats. Each argument is the length of an axis."""
        return self._generator.normal(0.0, 1.0, shape or None)

    @single
    def randint(
        self,
        low: int | Array,
        high: int | Array | None = None,
        size: Size = None,
        dtype: DType = dt.int64,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Integers from [`low`, `high`), or from [0, `low`). Floats as bounds are truncated."""
        try:
            return self._generator.integers(low, high, size, dtype, device=device)
        except (TypeError, ValueError):
            with reported_as("randint"):
                raise

    def random_integers(self, low: int, high: int | None = None, size: Size = None) -> Array:
        """Integers from [`low`, `high`], or from [1, `low`]."""
        low, high = (1, low) if high is None else (low, high)
        with reported_as("random_integers"):
            return self._generator.integers(low, high, size, endpoint=True)

    @single
    def uniform(
        self,
        low: Parameter = 0.0,
        high: Parameter = 1.0,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Floats from [`low`, `high`). Unlike a generator's, the bounds may be in either order."""
        generator = self._generator
        try:
            return generator.uniform(low, high, size, dtype=dtype, device=device)
        except ValueError:
            bounds = {"low": (low, ANY), "high": (high, ANY)}
            draw, (start, stop) = begin(generator, "uniform", size, dtype, device, **bounds)
            if not anywhere(stop < start):
                raise
        return draw.result(start + (stop - start) * draw.levels())

    random_sample = _shared(Generator.random)
    beta = _shared(Generator.beta)
    binomial = _shared(Generator.binomial)
    bytes = _shared(Generator.bytes)
    chisquare = _shared(Generator.chisquare)
    choice = _shared(Generator.choice)
    dirichlet = _shared(Generator.dirichlet)
    exponential = _shared(Generator.exponential)
    f = _shared(Generator.f)
    gamma = _shared(Generator.gamma)
    geometric = _shared(Generator.geometric)
    gumbel = _shared(Generator.gumbel)
    hypergeometric = _shared(Generator.hypergeometric)
    laplace = _shared(Generator.laplace)
    logistic = _shared(Generator.logistic)
    lognormal = _shared(Generator.lognormal)
    logseries = _shared(Generator.logseries)
    multinomial = _shared(Generator.multinomial)
    multivariate_normal = _shared(Generator.multivariate_normal)
    negative_binomial = _shared(Generator.negative_binomial)
    noncentral_chisquare = _shared(Generator.noncentral_chisquare)
    noncentral_f = _shared(Generator.noncentral_f)
    normal = _shared(Generator.normal)
    pareto = _shared(Generator.pareto)
    permutation = _shared(Generator.permutation)
    poisson = _shared(Generator.poisson)
    power = _shared(Generator.power)
    random = _shared(Generator.random)
    rayleigh = _shared(Generator.rayleigh)
    shuffle = _shared(Generator.shuffle)
    standard_cauchy = _shared(Generator.standard_cauchy)
    standard_exponential = _shared(Generator.standard_exponential)
    standard_gamma = _shared(Generator.standard_gamma)
    standard_normal = _shared(Generator.standard_normal)
    standard_t = _shared(Generator.standard_t)
    triangular = _shared(Generator.triangular)
    vonmises = _shared(Generator.vonmises)
    wald = _shared(Generator.wald)
    weibull = _shared(Generator.weibull)
    zipf = _shared(Generator.zipf)


_state = RandomState()


def seed(seed: Any = None) -> None:
    """Start again from a seed. NumPy's global state is seeded too: other libraries draw from it."""
    _state.seed(seed)
    try:
        np.random.seed(plain_seed(seed))
    except (TypeError, ValueError):  # it takes only 32-bit words
        np.random.seed(_state._generator._seeds.generate_state(4))


def get_state(legacy: bool = True) -> Any:
    """The place in our stream and in NumPy's global one, for `set_state`: a tuple, or a dict."""
    ours = _state.get_state(legacy)
    theirs: Any = np.random.get_state(legacy=False)
    if "key" in theirs["state"]:  # as a list, so that states can be compared
        theirs["state"]["key"] = theirs["state"]["key"].tolist()
    return (*ours, theirs) if legacy else ours | {"numpy": theirs}


def set_state(state: Any) -> None:
    """Go back to a place that `get_state` gave."""
    match state:
        case (_, _, dict(theirs)):
            _state.set_state(state[:2])
        case {"numpy": dict(theirs)}:
            _state.set_state(state)
        case _:
            return _state.set_state(state)
    np.random.set_state(theirs)  # type: ignore[call-overload,unused-ignore]


beta = _state.beta
binomial = _state.binomial
bytes = _state.bytes
chisquare = _state.chisquare
choice = _state.choice
dirichlet = _state.dirichlet
exponential = _state.exponential
f = _state.f
gamma = _state.gamma
geometric = _state.geometric
gumbel = _state.gumbel
hypergeometric = _state.hypergeometric
laplace = _state.laplace
logistic = _state.logistic
lognormal = _state.lognormal
logseries = _state.logseries
multinomial = _state.multinomial
multivariate_normal = _state.multivariate_normal
negative_binomial = _state.negative_binomial
noncentral_chisquare = _state.noncentral_chisquare
noncentral_f = _state.noncentral_f
normal = _state.normal
pareto = _state.pareto
permutation = _state.permutation
poisson = _state.poisson
power = _state.power
rand = _state.rand
randint = _state.randint
randn = _state.randn
random = _state.random
random_integers = _state.random_integers
random_sample = _state.random_sample
rayleigh = _state.rayleigh
shuffle = _state.shuffle
standard_cauchy = _state.standard_cauchy
standard_exponential = _state.standard_exponential
standard_gamma = _state.standard_gamma
standard_normal = _state.standard_normal
standard_t = _state.standard_t
triangular = _state.triangular
uniform = _state.uniform
vonmises = _state.vonmises
wald = _state.wald
weibull = _state.weibull
zipf = _state.zipf
ranf = sample = random_sample
