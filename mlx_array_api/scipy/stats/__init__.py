"""`scipy.stats`: densities, distribution functions and quantiles of the common distributions."""

from .._delegation import rest_from_scipy
from . import _continuous, _discrete
from ._distribution import Continuous as _Continuous
from ._distribution import Discrete as _Discrete

norm = _Continuous("norm", _continuous.Normal)
halfnorm = _Continuous("halfnorm", _continuous.HalfNormal)
lognorm = _Continuous("lognorm", _continuous.LogNormal)
uniform = _Continuous("uniform", _continuous.Uniform)
expon = _Continuous("expon", _continuous.Exponential)
laplace = _Continuous("laplace", _continuous.Laplace)
logistic = _Continuous("logistic", _continuous.Logistic)
cauchy = _Continuous("cauchy", _continuous.Cauchy)
gumbel_r = _Continuous("gumbel_r", _continuous.Gumbel)
weibull_min = _Continuous("weibull_min", _continuous.Weibull)
rayleigh = _Continuous("rayleigh", _continuous.Rayleigh)
pareto = _Continuous("pareto", _continuous.Pareto)
gamma = _Continuous("gamma", _continuous.Gamma)
invgamma = _Continuous("invgamma", _continuous.InverseGamma)
chi2 = _Continuous("chi2", _continuous.ChiSquared)
beta = _Continuous("beta", _continuous.Beta)
t = _Continuous("t", _continuous.Student)
f = _Continuous("f", _continuous.Fisher)

bernoulli = _Discrete("bernoulli", _discrete.Bernoulli)
binom = _Discrete("binom", _discrete.Binomial)
geom = _Discrete("geom", _discrete.Geometric)
nbinom = _Discrete("nbinom", _discrete.NegativeBinomial)
poisson = _Discrete("poisson", _discrete.Poisson)

__all__ = [
    name for name, value in list(globals().items()) if type(value) in (_Continuous, _Discrete)
]

__getattr__ = rest_from_scipy(__name__)
