"""The distributions of vectors, which lie along the last axis."""

from __future__ import annotations

from typing import Any, Literal

from .._api import elementwise as xp
from .._api.creation import zeros_like
from .._api.data_types import finfo
from .._api.manipulation import broadcast_to, concat, reshape, stack
from .._api.searching import where
from .._array.array import Array
from .._base.config import choose_device
from .._base.devices import DeviceLike
from .._base.dtypes import DType
from .._base.errors import reported_as, warn
from .._base.quiet import quiet
from .._transforms.composed import with_derivative
from ..linalg import cholesky, eigh
from . import _counts, _gamma
from ._draw import Draw, begin, begin_counts
from ._one_multinomial import one_multinomial
from ._parameters import (
    ANY,
    COUNT,
    NOT_NEGATIVE,
    PROBABILITY,
    Parameter,
    Rule,
    Size,
    anywhere,
    check,
    epsilon,
    home,
    real_parameter,
    result_shape,
)
from ._stream import Stream


def _vectors(draw: Draw, label: str, value: Any, rule: Rule) -> Array:
    x = real_parameter(draw.name, value, draw.work, draw.device)
    if not x.ndim or not x.shape[-1]:
        raise ValueError(f"{draw.name}: {label} must have a last axis that is not empty: {x.shape}")
    check(draw.name, label, x, rule)
    return x


def _share_out(draw: Draw, total: Array, weights: Array, split: Any) -> Array:
    """Halve a count again and again, by ``split(draw, count, left weight, right weight)``."""
    length, levels = weights.shape[-1], []
    while weights.shape[-1] > 1:
        if weights.shape[-1] % 2:
            weights = concat([weights, zeros_like(weights[..., :1])], axis=-1)
        levels.append((weights[..., ::2], weights[..., 1::2]))
        weights = levels[-1][0] + levels[-1][1]
    counts = total[..., None]
    for left, right in reversed(levels):
        width = left.shape[-1]
        counts = counts[..., :width]
        first = split(draw.of_shape(*draw.shape, width), counts, left, right)
        counts = reshape(stack([first, counts - first], axis=-1), (*draw.shape, 2 * width))
    return draw.result(broadcast_to(counts[..., :length], (*draw.shape, length)).copy())


def _with_replacement(draw: Draw, count: Array, left: Array, right: Array) -> Array:
    return _counts.binomial(draw, count, where(left > 0, left / (left + right), 0))


def _without_replacement(draw: Draw, count: Array, left: Array, right: Array) -> Array:
    return _counts.hypergeometric(draw, left, right, count)


def _root_change(out: Array, inputs: Any, changes: list[Any]) -> Array:
    """Solve ``out @ x + x @ out = change``, which is sound at repeated eigenvalues too."""
    roots, vectors = eigh(out)
    inner = vectors.mT @ ((changes[0] + changes[0].mT) / 2) @ vectors
    return vectors @ (inner / (roots[..., None] + roots[..., None, :])) @ vectors.mT


@with_derivative(_root_change)
def _square_root(cov: Array) -> Array:
    """The symmetric root, which does not depend on the signs that an engine gives eigenvectors."""
    values, vectors = eigh(cov)
    return (vectors * xp.sqrt(abs(values))[..., None, :]) @ vectors.mT


class Multivariate(Stream):
    __slots__ = ()

    @quiet
    def multinomial(
        self, n: Parameter, pvals: Parameter, size: Size = None, *, device: DeviceLike | None = None
    ) -> Array:
        """How often each outcome comes up in `n` trials. The last has what probability is left."""
        name, device = "multinomial", choose_device("multinomial", home(device, n, pvals))
        if size is None and (one := one_multinomial(self, n, pvals, device)) is not None:
            return one
        draw, (count,) = begin_counts(self, name, None, device, n=(n, COUNT))
        p = _vectors(draw, "pvals", pvals, PROBABILITY)
        rest = 1 - p[..., :-1].sum(axis=-1, keepdims=True)
        if anywhere(rest < -max(1e-12, 4 * epsilon(pvals))):
            raise ValueError("multinomial: sum(pvals[:-1]) > 1")
        draw = draw.of_shape(*result_shape(name, size, count, p[..., 0]))
        weights = concat([p[..., :-1], xp.maximum(rest, 0)], axis=-1)
        return _share_out(draw, count, weights, _with_replacement)

    @quiet
    def multivariate_hypergeometric(
        self,
        colors: Parameter,
        nsample: Parameter,
        size: Size = None,
        method: Literal["marginals", "count"] = "marginals",
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """How many of each colour are among `nsample` items that are taken without replacement."""
        name = "multivariate_hypergeometric"
        if method not in ("marginals", "count"):
            raise ValueError(f"{name}: method must be 'marginals' or 'count', not {method!r}")
        device = home(device, colors, nsample)
        draw, (count,) = begin_counts(self, name, None, device, nsample=(nsample, COUNT))
        urn = _vectors(draw, "colors", colors, COUNT)
        if anywhere(count > urn.sum(axis=-1)):
            raise ValueError(f"{name}: nsample > sum(colors), got {nsample}")
        draw = draw.of_shape(*result_shape(name, size, count, urn[..., 0]))
        return _share_out(draw, count, urn, _without_replacement)

    @quiet
    def dirichlet(
        self,
        alpha: Parameter,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Vectors of floats that add up to 1, with a mean in proportion to `alpha`."""
        draw, _ = begin(self, "dirichlet", None, dtype, home(device, alpha))
        weights = _vectors(draw, "alpha", alpha, NOT_NEGATIVE)
        if anywhere(weights.max(axis=-1) == 0):
            raise ValueError("dirichlet: alpha is all zero")
        draw = draw.of_shape(*result_shape("dirichlet", size, weights[..., 0]), weights.shape[-1])
        shares = _gamma.in_proportion(draw, weights)
        return draw.result(shares / shares.sum(axis=-1, keepdims=True))

    def multivariate_normal(
        self,
        mean: Parameter,
        cov: Parameter,
        size: Size = None,
        check_valid: Literal["warn", "raise", "ignore"] = "warn",
        tol: float = 1e-8,
        *,
        method: Literal["svd", "eigh", "cholesky"] = "svd",
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Normal vectors. "cholesky" is the fastest method, but `cov` must not be singular."""
        name = "multivariate_normal"
        if method not in ("svd", "eigh", "cholesky"):
            raise ValueError(f"{name}: method must be 'svd', 'eigh' or 'cholesky', not {method!r}")
        if check_valid not in ("warn", "raise", "ignore"):
            raise ValueError(
                f"{name}: check_valid must be 'warn', 'raise' or 'ignore', not {check_valid!r}"
            )
        draw, _ = begin(self, name, None, dtype, home(device, mean, cov))
        centre, spread = _vectors(draw, "mean", mean, ANY), _vectors(draw, "cov", cov, ANY)
        length = centre.shape[-1]
        if spread.shape[-2:] != (length, length):
            raise ValueError(
                f"{name}: cov must be square and as long as mean, not of shape {spread.shape} "
                f"for {centre.shape}"
            )
        shape = result_shape(name, size, centre[..., 0], spread[..., 0, 0])
        with reported_as(name):
            factor = cholesky(spread) if method == "cholesky" else _square_root(spread)
        if check_valid != "ignore" and method != "cholesky":
            rounding = 8 * length * max(epsilon(cov), finfo(draw.work).eps) * abs(spread).max()
            if anywhere(abs(factor @ factor - spread) > tol * (1 + abs(spread)) + rounding):
                message = f"{name}: covariance is not symmetric positive-semidefinite"
                if check_valid == "raise":
                    raise ValueError(message)
                warn(message, RuntimeWarning)
        noise = draw.of_shape(*shape, length).gaussian()
        if factor.ndim > 2:
            return draw.result(centre + (factor @ noise[..., None])[..., 0])
        return draw.result(centre + noise @ factor.mT)
