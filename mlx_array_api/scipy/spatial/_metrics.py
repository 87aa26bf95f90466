"""Each metric as a reduction over the features of two points, which keeps near points' digits."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import mlx_array_api as xp

from ..._array.array import Array
from ..._base import dtypes as dt
from ..._numpy.routines._common import gather, is_traced, known
from .._arguments import operand
from .._blocks import fuses, in_blocks
from .._delegation import Unsupported

#: Each feature is a term of an elementwise sum if they are few, or the pairs repay recording that.
_FEW_FEATURES, _MANY_PAIRS = 8, 2**16
_ALIASES = {
    "chebyshev": "chebychev cheby cheb ch",
    "cityblock": "cblock cb c",
    "correlation": "co",
    "cosine": "cos",
    "euclidean": "euclid eu e",
    "hamming": "matching hamm ha h",
    "jaccard": "jacc ja j",
    "mahalanobis": "mahal mah",
    "minkowski": "mi m pnorm",
    "seuclidean": "se s",
    "sqeuclidean": "sqe sqeuclid",
    "braycurtis": "",
    "canberra": "",
}
_NAMES = {alias: name for name, more in _ALIASES.items() for alias in [name, *more.split()]}
_KEYWORDS = {"minkowski": {"p", "w"}, "seuclidean": {"V"}, "mahalanobis": {"VI"}}

Term = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Metric:
    """``finish(*sums)``, with a weighted sum over the features for each term."""

    terms: list[Term]
    finish: Callable[..., Array] = lambda total: total
    weights: Array | None = None
    #: What each set of points goes through first.
    prepare: Callable[[Array], Array] = lambda points: points
    takes_greatest: bool = False

    def _weighted(self, values: Array, weights: Array) -> Array:
        return xp.where(weights > 0, values, 0) if self.takes_greatest else weights * values

    def _total(self, term: Term, a: Array, b: Array, by_terms: bool) -> Array:
        if not by_terms:
            values = term(a[:, :, None], b[:, None, :])
            if self.weights is not None:
                values = self._weighted(values, self.weights[:, None, None])
            return (xp.max if self.takes_greatest else xp.sum)(values, axis=0)
        terms = (term(a[k, :, None], b[k]) for k in range(len(a)))
        if self.weights is not None:
            terms = (self._weighted(x, w) for x, w in zip(terms, self.weights, strict=True))
        return reduce(xp.maximum if self.takes_greatest else xp.add, terms)

    def by_feature(self, points: Array) -> Array:
        """The points as `between` takes them: with each feature's values in a row."""
        points, (count, features) = self.prepare(points), points.shape
        if is_traced(points):
            return points.T
        # A transpose would stay a view, and loops over its strides are not vectorised.
        starts = xp.arange(0, count * features, features, device=points.device)
        places = xp.arange(features, device=points.device)[:, None] + starts
        return gather(points.reshape(-1), places)

    def between(self, a: Array, b: Array) -> Array:
        shape = a.shape[1], b.shape[1]
        is_large = shape[0] * shape[1] >= _MANY_PAIRS and not is_traced(a) and not is_traced(b)
        by_terms = is_large or len(a) <= _FEW_FEATURES

        def rows(start: int, stop: int) -> Array:
            part = a[:, start:stop]
            return self.finish(*[self._total(term, part, b, by_terms) for term in self.terms])

        return in_blocks(rows, shape, 0 if fuses(a) else 2 if by_terms else len(a), a)


def _squared(a: Array, b: Array) -> Array:
    return xp.square(a - b)


def _absolute(a: Array, b: Array) -> Array:
    return xp.abs(a - b)


def _root(total: Array, p: float = 2) -> Array:
    """Where two points are one, the slope is taken to be 0."""
    root = xp.sqrt if p == 2 else lambda x: x ** (1 / p)
    if not is_traced(total):
        return root(total)
    return xp.where(total == 0, 0, root(xp.where(total == 0, 1, total)))


def _share(part: Array, whole: Array) -> Array:
    return part / xp.where(whole == 0, 1, whole)


def _minkowski(p: float, w: Array | None) -> Metric:
    if p <= 0:
        raise ValueError(f"minkowski: p must be greater than 0, not {p}")
    if p == xp.inf:
        return Metric([_absolute], weights=w, takes_greatest=True)
    if p == 1:
        return Metric([_absolute], weights=w)
    term = _squared if p == 2 else lambda a, b: _absolute(a, b) ** p
    return Metric([term], lambda total: _root(total, p), w)


def _angular(is_centred: bool, w: Array | None) -> Metric:
    """1 - cos is half the squared distance between the unit vectors."""

    def unit(x: Array) -> Array:
        x = x - xp.average(x, axis=1, weights=w, keepdims=True) if is_centred else x
        return x / xp.sqrt(xp.sum(x * x if w is None else w * x * x, axis=1, keepdims=True))

    return Metric([_squared], lambda total: xp.minimum(total / 2, 2), w, unit)


def _standardized(name: str, points: list[Array], variances: Any) -> Metric:
    if variances is None:
        variances = xp.var(xp.concat(points), axis=0, correction=1)
    variances = operand(variances, points[0]).astype(dt.float64, copy=False)
    if variances.shape != points[0].shape[1:]:
        raise ValueError(f"{name}: Variance vector V must have one element for each feature")
    return Metric([_squared], _root, 1 / variances)


def _mahalanobis(name: str, points: list[Array], inverse: Any) -> Metric:
    """The Euclidean distance, once the points are centred and whitened."""
    together = xp.concat(points)
    count, features = together.shape
    if inverse is None:
        if count <= features:
            raise ValueError(
                f"{name}: The number of observations ({count}) is too small; the covariance matrix "
                f"is singular. With {features} dimensions, at least {features + 1} are required"
            )
        inverse = xp.linalg.inv(xp.atleast_2d(xp.cov(together.T)))
    inverse = operand(inverse, together).astype(dt.float64, copy=False)
    if inverse.shape != (features, features):
        raise Unsupported("a VI of another shape")
    try:
        factor = xp.linalg.cholesky((inverse + inverse.T) / 2)
    except xp.linalg.LinAlgError:
        raise Unsupported("a VI that is not positive definite") from None
    middle = xp.stop_gradient(xp.mean(xp.where(xp.isfinite(together), together, 0), axis=0))
    return Metric([_squared], _root, prepare=lambda x: (x - middle) @ factor)


def _weights(name: str, w: Any, points: Array) -> Array | None:
    if w is None:
        return None
    w = operand(w, points).astype(dt.float64, copy=False)
    if w.shape != points.shape[1:]:
        raise ValueError(
            f"{name}: Weights must have same size as input vector, not shape {w.shape}"
        )
    if known(xp.any(w < 0)):
        raise ValueError(f"{name}: Input weights should be all non-negative")
    return w


def metric_of(name: str, metric: Any, points: list[Array], options: dict[str, Any]) -> Metric:
    kind = _NAMES.get(metric.lower()) if isinstance(metric, str) else None
    if kind is None or options.keys() - _KEYWORDS.get(kind, {"w"}):
        raise Unsupported("another metric")
    if kind == "seuclidean":
        return _standardized(name, points, options.get("V"))
    if kind == "mahalanobis":
        return _mahalanobis(name, points, options.get("VI"))
    w = _weights(name, options.get("w"), points[0])
    powers = {"cityblock": 1, "euclidean": 2, "chebyshev": xp.inf, "minkowski": options.get("p", 2)}
    if kind in powers:
        return _minkowski(float(powers[kind]), w)
    if kind in ("cosine", "correlation"):
        return _angular(kind == "correlation", w)
    if kind == "sqeuclidean":
        return Metric([_squared], weights=w)
    if kind == "canberra":
        return Metric([lambda a, b: _share(_absolute(a, b), xp.abs(a) + xp.abs(b))], weights=w)
    if kind == "braycurtis":
        return Metric([_absolute, lambda a, b: xp.abs(a + b)], xp.divide, w)
    if kind == "hamming":
        whole = points[0].shape[1] if w is None else xp.sum(w)
        return Metric([lambda a, b: (a != b).astype(dt.float64)], lambda total: total / whole, w)
    return Metric([_absolute, xp.maximum], _share, w, lambda x: (x != 0).astype(dt.float64))
