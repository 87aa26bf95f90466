"""Special functions with the values, dtypes and conventions of `scipy.special`.

SciPy calls these for our arrays, so they stay lazy, fused, differentiable and on their device.
"""

from ._gaussian import erf, erfc, erfcx, erfinv, log_ndtr, ndtr, ndtri
from ._logarithmic import entr, expit, logit, rel_entr, xlog1py, xlogy

__all__ = [
    "entr",
    "erf",
    "erfc",
    "erfcx",
    "erfinv",
    "expit",
    "log_ndtr",
    "logit",
    "ndtr",
    "ndtri",
    "rel_entr",
    "xlog1py",
    "xlogy",
]
