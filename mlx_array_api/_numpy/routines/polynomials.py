"""Polynomials, as vectors of coefficients with the highest power first."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.exceptions import RankWarning

from ... import linalg
from ..._api.creation import eye, ones, zeros, zeros_like
from ..._api.data_types import finfo
from ..._api.elementwise import conj
from ..._api.manipulation import concat, stack
from ..._api.sorting import sort
from ..._array.array import Array
from ..._array.operands import WEAK
from ..._base import dtypes as dt
from ..._base.errors import warn
from ..._base.shapes import as_int
from ..._transforms.chain_rule import scale
from ..._transforms.composed import with_derivative
from ..._transforms.matrices import differentiations
from ._common import (
    array,
    arrays,
    as_type,
    beside,
    common_type,
    inexact,
    iota,
    is_traced,
    known,
    promoted,
    routine,
)
from .convolution import convolve
from .filling import vander
from .joining import with_rank
from .rearranging import trim_zeros


def _coefficients(*polynomials: Any) -> list[Array]:
    given = [p.coeffs if isinstance(p, poly1d) else p for p in polynomials]
    vectors = [with_rank(x, 1) for x in arrays(*given)]
    for x in vectors:
        if x.ndim > 1:
            raise ValueError(f"poly1d: a polynomial must be a vector, got shape {x.shape}")
    return vectors


def _as_given(result: Array, *polynomials: Any) -> Any:
    return poly1d(result) if any(isinstance(p, poly1d) for p in polynomials) else result


def _zeros(length: int, like: Array) -> Array:
    return zeros(length, dtype=like.dtype, device=like.device)


def _trimmed(p: Array) -> Array:
    """Without leading zeros, unless a transform is following them."""
    if p.size > 1 and not is_traced(p) and p[0] == 0:
        p = trim_zeros(p, "f")
    return p if p.size else _zeros(1, p)


@routine
def polyval(p: Any, x: Any) -> Any:
    """A polynomial's value at `x`, by Horner's rule."""
    p = p.coeffs if isinstance(p, poly1d) else p
    if isinstance(x, poly1d):
        result: Any = poly1d([0])
    else:
        p, x = arrays(p, x)
        result = zeros_like(x)
    for coefficient in array(p):
        result = result * x + coefficient
    return result


def _aligned(a1: Any, a2: Any) -> list[Array]:
    pair = _coefficients(a1, a2)
    length = max(p.size for p in pair)
    return [concat([_zeros(length - p.size, p), p]) for p in pair]


@routine
def polyadd(a1: Any, a2: Any) -> Any:
    """The sum of two polynomials."""
    p, q = _aligned(a1, a2)
    return _as_given(p + q, a1, a2)


@routine
def polysub(a1: Any, a2: Any) -> Any:
    """The difference of two polynomials."""
    p, q = _aligned(a1, a2)
    return _as_given(p - q, a1, a2)


@routine
def polymul(a1: Any, a2: Any) -> Any:
    """The product of two polynomials. They are evaluated, to drop leading zeros."""
    p, q = _coefficients(a1, a2)
    return _as_given(convolve(_trimmed(p), _trimmed(q)), a1, a2)


@routine
def polydiv(u: Any, v: Any) -> tuple[Any, Any]:
    """The quotient and the remainder. That is evaluated, to drop leading terms below 1e-8.

    Under a transform they stay, since they may have a derivative.
    """
    rest, divisor = (inexact(p) for p in promoted(*_coefficients(u, v)))
    rest, terms = rest.copy(), []
    for start in range(rest.size - divisor.size + 1):
        terms.append(rest[start] / divisor[0])
        rest[start : start + divisor.size] -= terms[-1] * divisor
    rest = rest[min(len(terms), rest.size - 1) :]
    while rest.size > 1 and not is_traced(rest) and abs(rest[0]) <= 1e-8:
        rest = rest[1:]
    return _as_given(stack(terms) if terms else _zeros(1, rest), u, v), _as_given(rest, u, v)


def _order(name: str, m: Any) -> int:
    if (order := int(m)) < 0:
        raise ValueError(f"{name}: the order must not be negative, got {m}")
    return order


def _powers(p: Array) -> Array:
    """From the length of `p` down to one, in a dtype that does not widen floats."""
    powers = p.size - iota(p.size, p.device)
    return as_type(powers, p.dtype) if p.dtype.kind in "fc" else powers


@routine
def polyder(p: Any, m: int = 1) -> Any:
    """The `m`-th derivative of a polynomial."""
    (result,) = _coefficients(p)
    for _ in range(_order("polyder", m)):
        result = result[:-1] * _powers(result[:-1])
    return _as_given(result, p)


@routine
def polyint(p: Any, m: int = 1, k: Any = None) -> Any:
    """The `m`-th antiderivative of a polynomial, with constants of integration `k`."""
    (result,), order = _coefficients(p), _order("polyint", m)
    constants = with_rank(beside(0 if k is None else k, result), 1)
    if constants.size != 1 and constants.size < order:
        raise ValueError(f"polyint: k must be a scalar or have {order} entries, not {len(k)}")
    for step in range(order):
        result = result / _powers(result)
        result = concat([result, _zeros(1, result)])
        constant = constants[step % constants.size]
        if constant.dtype.kind == "c":
            result = as_type(result, dt.complex_of(result.dtype))
        result[-1] = constant
    return _as_given(result, p)


@routine
def poly(seq_of_zeros: Any) -> Array:
    """The monic polynomial with these roots, or a square matrix's characteristic polynomial."""
    found = given = with_rank(array(seq_of_zeros), 1)
    if found.ndim == 2 and found.shape[0] == found.shape[1] and found.size:
        found = linalg.eigvals(found)
    elif found.ndim != 1:
        raise ValueError(f"poly: needs a vector or a square matrix, got shape {found.shape}")
    found = inexact(found)
    result, zero = ones(1, dtype=found.dtype, device=found.device), _zeros(1, found)
    for root in found:
        result = concat([result, zero]) - concat([zero, root * result])
    # Roots that pair up give real coefficients, but the derivative by one of them is complex.
    if given.dtype.kind != "c" or (
        not differentiations(given) and known((sort(found) == sort(conj(found))).all())
    ):
        result = result.real.copy()
    return result if found.size else result[0]


def _change_in_roots(out: Array, inputs: list[Array], changes: list[Array]) -> Array:
    """From ``p(root) == 0``, which also holds for the coefficients that were trimmed as zeros."""
    (p,), (change,) = inputs, changes
    return scale(change, -vander(out, p.size) / polyval(polyder(p), out)[:, None]).sum(-1)


@with_derivative(_change_in_roots)
def _roots(p: Array) -> Array:
    given = trim_zeros(p, "f")
    core = trim_zeros(given, "b")
    found = _zeros(0, given)
    if core.size > 1:
        companion = eye(core.size - 1, k=-1, dtype=core.dtype, device=core.device)
        companion[0] = -core[1:] / core[0]
        found = linalg.eigvals(companion)
        if core.dtype.kind != "c" and known((found.imag == 0).all()):
            found = found.real
    return concat([found, _zeros(given.size - core.size, found)])


@routine
def roots(p: Any) -> Array:
    """The roots of a polynomial, which are real if all of them are. Evaluates `p`."""
    return _roots(inexact(*_coefficients(p)))


def _check_samples(x: Array, y: Array, w: Array | None) -> None:
    if x.ndim != 1 or not x.size or y.ndim not in (1, 2) or len(y) != len(x):
        raise TypeError(
            f"polyfit: expected a non-empty vector x, and a vector or matrix y of the same length, "
            f"got shapes {x.shape} and {y.shape}"
        )
    if w is not None and w.shape != x.shape:
        raise TypeError(f"polyfit: expected w of shape {x.shape}, not {w.shape}")


@routine
def polyfit(
    x: Any,
    y: Any,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: Any = None,
    cov: bool | str = False,
) -> Any:
    """The polynomial of a degree that fits `y` at `x` by least squares, with weights `w`.

    With `full` come the residuals, rank, singular values and `rcond`; with `cov`, the covariance
    of the coefficients. Powers are nearly parallel, so the work is done in double precision.
    """
    points, values = arrays(x, y)
    weights = None if w is None else beside(w, points)
    _check_samples(points, values, weights)
    terms = _order("polyfit", deg) + 1
    dtype = dt.floating(common_type(points, values, *[] if weights is None else [weights]))
    dtype = dt.promote(dtype, given := dt.floating(points.dtype))
    wide, real = dt.promote(dtype, dt.float64), dt.real_of(dtype)
    # With a lower cutoff, rounding the coefficients to float32 would ruin the fit.
    rcond = len(points) * finfo(given).eps if rcond is None else rcond
    design = vander(as_type(points, wide), terms)
    targets = as_type(values, wide).reshape(len(points), -1)
    if weights is not None:
        design, targets = design * weights[:, None], targets * weights[:, None]
    norms = linalg.vector_norm(design, axis=0)
    design = design / norms
    solution, residuals, rank, singular = linalg.lstsq(design, targets, rcond)
    result = as_type(solution / norms[:, None], dtype).reshape(terms, *values.shape[1:])
    if full:
        return result, as_type(residuals, real), rank, as_type(singular, real), rcond
    if known(rank < terms):
        warn("Polyfit may be poorly conditioned", RankWarning)
    if not cov:
        return result
    spread = linalg.inv(design.T @ design) / (norms[:, None] * norms)
    spread = spread if values.ndim == 1 else spread[..., None]
    if cov != "unscaled":
        if len(points) <= terms:
            raise ValueError(f"polyfit: scaling the covariance needs more than {terms} points")
        spread = spread * residuals / (len(points) - terms)
    return result, as_type(spread, dtype)


def _is_array(x: Any) -> bool:
    """As in NumPy, an array on the left of an operator takes a polynomial for its coefficients."""
    return isinstance(x, Array | np.ndarray) and x.ndim > 0


class poly1d:
    """A polynomial that can be called and calculated with, from coefficients or, if `r`, roots."""

    __array_ufunc__ = None  # NumPy's scalars leave their operators to ours

    def __init__(self, c_or_r: Any, r: bool = False, variable: str | None = None) -> None:
        self.coeffs: Array = _trimmed(*_coefficients(poly(c_or_r) if r else c_or_r))
        self.variable: str = variable or getattr(c_or_r, "variable", "x")

    c = coef = coefficients = property(lambda self: self.coeffs, doc="Highest power first.")
    o = order = property(lambda self: self.coeffs.size - 1, doc="The degree.")
    r = roots = property(roots, doc="The roots.")

    def deriv(self, m: int = 1) -> poly1d:
        """The `m`-th derivative."""
        return polyder(self, m)

    def integ(self, m: int = 1, k: Any = 0) -> poly1d:
        """The `m`-th antiderivative, with constants of integration `k`."""
        return polyint(self, m, k)

    def __call__(self, val: Any) -> Any:
        return polyval(self, val)

    def __len__(self) -> int:
        return self.order

    def __iter__(self) -> Iterator[Array]:
        return iter(self.coeffs)

    def __getitem__(self, power: int) -> Array:
        return self.coeffs[-1 - power] if 0 <= power <= self.order else _zeros(1, self.coeffs)[0]

    def __setitem__(self, power: int, value: Any) -> None:
        if (missing := _order("poly1d", power) - self.order) > 0:
            self.coeffs = concat([_zeros(missing, self.coeffs), self.coeffs])
        self.coeffs[-1 - power] = value

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.coeffs.__array__(dtype, copy)

    def __repr__(self) -> str:
        return repr(np.poly1d(self.coeffs.tolist()))

    def __str__(self) -> str:
        return str(np.poly1d(self.coeffs.tolist(), variable=self.variable))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, poly1d):
            return NotImplemented
        return self.order == other.order and bool((self.coeffs == other.coeffs).all())

    def __neg__(self) -> poly1d:
        return poly1d(-self.coeffs)

    def __pos__(self) -> poly1d:
        return self

    def __add__(self, other: Any) -> poly1d:
        return polyadd(self, other)

    def __sub__(self, other: Any) -> poly1d:
        return polysub(self, other)

    def __rsub__(self, other: Any) -> Any:
        return other - self.coeffs if _is_array(other) else polysub(other, self)

    def __mul__(self, other: Any) -> poly1d:
        return poly1d(self.coeffs * other) if type(other) in WEAK else polymul(self, other)

    def __radd__(self, other: Any) -> Any:
        return other + self.coeffs if _is_array(other) else self + other

    def __rmul__(self, other: Any) -> Any:
        return other * self.coeffs if _is_array(other) else self * other

    def __rtruediv__(self, other: Any) -> Any:
        if _is_array(other):
            return other / self.coeffs
        return polydiv(other, self) if array(other).ndim else poly1d(other / self.coeffs)

    def __truediv__(self, other: Any) -> Any:
        if isinstance(other, poly1d) or array(other).ndim:
            return polydiv(self, other)
        return poly1d(self.coeffs / other)

    def __pow__(self, power: int) -> poly1d:
        one = _zeros(1, self.coeffs) + 1
        is_whole = one.dtype.kind in "biu"  # NumPy widens these, which would soon overflow
        result = poly1d(as_type(one, dt.promote(one.dtype, dt.int64)) if is_whole else one)
        for _ in range(_order("poly1d", as_int("poly1d", "the power", power))):
            result = result * self
        return result
