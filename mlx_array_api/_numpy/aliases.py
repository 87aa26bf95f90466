"""NumPy's spellings of what the standard has under another name."""

from .._api import elementwise as _each
from .._api import manipulation as _manipulation
from .._api import statistics as _statistics
from .._array import array as _array

__all__ = [
    "absolute",
    "amax",
    "amin",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "around",
    "bitwise_not",
    "concatenate",
    "conjugate",
    "euler_gamma",
    "invert",
    "left_shift",
    "mod",
    "ndarray",
    "power",
    "right_shift",
    "true_divide",
]

ndarray = _array.Array
euler_gamma = 0.5772156649015329

absolute = _each.abs
arccos = _each.acos
arccosh = _each.acosh
arcsin = _each.asin
arcsinh = _each.asinh
arctan = _each.atan
arctan2 = _each.atan2
arctanh = _each.atanh
around = _each.round
bitwise_not = invert = _each.bitwise_invert
conjugate = _each.conj
left_shift = _each.bitwise_left_shift
mod = _each.remainder
power = _each.pow
right_shift = _each.bitwise_right_shift
true_divide = _each.divide

amax = _statistics.max
amin = _statistics.min
concatenate = _manipulation.concat
