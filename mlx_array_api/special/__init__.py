"""Special functions with the values, dtypes and conventions of `scipy.special`.

SciPy calls these for our arrays, so they stay lazy, fused, differentiable and on their device.
"""

import importlib as _importlib
import typing as _typing

from .._api.dispatch import publish as _publish

__all__ = [
    "bdtr",
    "bdtrc",
    "bdtri",
    "betainc",
    "betaincc",
    "betainccinv",
    "betaincinv",
    "betaln",
    "binom",
    "boxcox",
    "boxcox1p",
    "cbrt",
    "chdtr",
    "chdtrc",
    "chdtri",
    "cosm1",
    "digamma",
    "entr",
    "erf",
    "erfc",
    "erfcx",
    "erfinv",
    "exp1",
    "exp2",
    "exp10",
    "expi",
    "expit",
    "exprel",
    "fdtr",
    "fdtrc",
    "fdtri",
    "gamma",
    "gammainc",
    "gammaincc",
    "gammainccinv",
    "gammaincinv",
    "gammaln",
    "gammasgn",
    "gdtr",
    "gdtrc",
    "huber",
    "i0",
    "i0e",
    "i1",
    "i1e",
    "inv_boxcox",
    "inv_boxcox1p",
    "j0",
    "j1",
    "k0",
    "k0e",
    "k1",
    "k1e",
    "kl_div",
    "log_ndtr",
    "logit",
    "multigammaln",
    "nbdtr",
    "nbdtrc",
    "ndtr",
    "ndtri",
    "pdtr",
    "pdtrc",
    "pdtri",
    "poch",
    "polygamma",
    "pseudo_huber",
    "psi",
    "rel_entr",
    "rgamma",
    "sinc",
    "stdtr",
    "stdtrit",
    "xlog1py",
    "xlogy",
    "zeta",
]

if _typing.TYPE_CHECKING:
    from ._bessel import exp1, expi, i0, i0e, i1, i1e, j0, j1, k0, k0e, k1, k1e
    from ._distributions import (
        bdtr,
        bdtrc,
        bdtri,
        betainc,
        betaincc,
        betainccinv,
        betaincinv,
        chdtr,
        chdtrc,
        chdtri,
        fdtr,
        fdtrc,
        fdtri,
        gammainc,
        gammaincc,
        gammainccinv,
        gammaincinv,
        gdtr,
        gdtrc,
        nbdtr,
        nbdtrc,
        pdtr,
        pdtrc,
        pdtri,
        stdtr,
        stdtrit,
    )
    from ._elementary import (
        boxcox,
        boxcox1p,
        cbrt,
        cosm1,
        exp2,
        exp10,
        exprel,
        huber,
        inv_boxcox,
        inv_boxcox1p,
        kl_div,
        pseudo_huber,
        sinc,
    )
    from ._gamma import (
        betaln,
        binom,
        digamma,
        gamma,
        gammaln,
        gammasgn,
        multigammaln,
        poch,
        polygamma,
        psi,
        rgamma,
        zeta,
    )
    from ._gaussian import erf, erfc, erfcx, erfinv, log_ndtr, ndtr, ndtri
    from ._logarithmic import entr, expit, logit, rel_entr, xlog1py, xlogy
else:

    def __getattr__(name):
        """Load the functions when the first one is asked for."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        for family in ("bessel", "distributions", "elementary", "gamma", "gaussian", "logarithmic"):
            found = vars(_importlib.import_module(f"._{family}", __name__))
            globals().update({each: found[each] for each in found.keys() & __all__})
        _publish(globals())
        return globals()[name]

    def __dir__():
        return sorted({*globals(), *__all__})
