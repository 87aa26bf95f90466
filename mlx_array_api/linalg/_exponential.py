"""The matrix exponential, by scaling and squaring a Padé approximant.

The degrees and bounds are from Higham (2005) and Al-Mohy and Higham (2009). A transform may look
inside: differentiating these very steps is their method for the derivative.
"""

from __future__ import annotations

import math
from functools import reduce
from math import comb, nan, perm
from operator import add

from .._api.creation import tril, triu, zeros_like
from .._api.elementwise import ceil, exp, floor, isfinite, log2, maximum
from .._api.searching import where
from .._array.array import Array, wrap
from .._base import dtypes as dt
from .._base.errors import reported_as
from .._base.quiet import quiet
from .._transforms.composed import corrected
from .._transforms.functions import stop_gradient
from .._transforms.matrices import greatest, on_diagonal, unit_of
from ._arguments import matrices
from ._factorizations import solve
from ._products import diagonal

#: For each precision, the approximant's degree, the norm up to which it is exact, and the even
#: power whose norm, with that of the next, bounds its error.
_PADE = {dt.float32: (7, 3.0, 6), dt.float64: (13, 4.25, 8)}


@quiet
def _halvings(a: Array, bound: float, even: int) -> Array:
    """How often to halve each matrix. By its norm alone, a skewed one would lose digits.

    The error depends on the roots of the norms of high powers. Those of ``abs(a)`` bound them,
    and take only products with a vector.
    """
    unit = unit_of(a)
    sizes = abs(a) / unit
    row, logarithm, roots = sizes.sum(-2, keepdims=True), zeros_like(unit), []
    for power in range(1, even + 3):
        norm = row.max(-1, keepdims=True)
        logarithm = logarithm + log2(norm)
        if power in (even, even + 2):
            roots.append(logarithm / power)
        row = (row / where(norm > 0, norm, 1)) @ sizes
    return maximum(ceil(maximum(*roots) + log2(unit) - math.log2(bound)), 0)


def _approximant(a: Array, degree: int) -> Array:
    terms = [comb(degree, k) / perm(2 * degree, k) for k in range(degree + 1)]
    square = a @ a
    fourth = square @ square
    powers = [on_diagonal(a).astype(a.dtype), square, fourth, fourth @ square]

    def combined(weights: list[float], parts: list[Array]) -> Array:
        return reduce(add, [weight * part for weight, part in zip(weights, parts, strict=True)])

    def polynomial(weights: list[float]) -> Array:
        low = combined(weights[:4], powers)
        return low + powers[3] @ combined(weights[4:], powers[1:]) if weights[4:] else low

    even, odd = polynomial(terms[::2]), a @ polynomial(terms[1::2])
    return solve(even - odd, even + odd)


def expm(a: Array) -> Array:
    """The exponential of each matrix, as in `scipy.linalg`. One that is not finite gives NaN.

    `a` is computed at the call, since its size decides how many products are needed.
    """
    a = wrap(matrices("expm", a, square=True))
    if not a.size:
        return a.copy()
    if a.shape[-1] == 1:
        return exp(a)
    finite = isfinite(a).all((-2, -1), keepdims=True)
    a = where(finite, a, 0)
    held = stop_gradient(a)
    degree, bound, even = _PADE[dt.real_of(a.dtype)]
    halvings = _halvings(held, bound, even)
    # Halving may round a small element of the diagonal away, but that of a triangle is known.
    one_sided = ~(
        tril(held, k=-1).any((-2, -1), keepdims=True) & triu(held, k=1).any((-2, -1), keepdims=True)
    )
    known, rates = one_sided & on_diagonal(a), diagonal(held)[..., None]
    with reported_as("expm"):
        half = floor(halvings / 2)  # the whole factor may be too small for the dtype
        result = _approximant(a * 2.0**-half * 2.0 ** (half - halvings), degree)
    for left in reversed(range(greatest(halvings))):
        squared = result @ result
        squared = corrected(squared, where(known, exp(rates * 2.0**-left), stop_gradient(squared)))
        result = where(halvings > left, squared, result)
    return where(finite, result, nan)
