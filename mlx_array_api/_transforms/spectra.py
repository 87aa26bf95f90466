"""Derivatives through the vectors of `eigh` and `svd`, where values may repeat.

Two vectors turn into each other at a rate that is divided by the gap between their values. At a
tie they have no derivative, although a function of them may have one. Forward mode cannot know
that, and gives NaN. Reverse mode sees what the function does with them. If it depends on the basis
of the tied vectors, as ``U[0, 0]`` does, it has no derivative. Otherwise the gradient has a block
for each tie, whose diagonal is the values' cotangent, and the rest of which is zero over zero.

That diagonal tests a guess at the block. For ``U * h(S) @ Vh`` the block is a multiple of the
vectors' cotangent, and for ``U @ Vh + sum(h(S))`` of the identity. If neither fits, it is NaN.

In the basis that LAPACK finds for a diagonal matrix, a wrong guess may fit by symmetry. So reverse
mode first turns the tied vectors to a basis that has nothing special.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from math import nan, sqrt
from weakref import WeakValueDictionary

from .._api.creation import arange, ones_like, tril, zeros
from .._api.data_types import finfo
from .._api.elementwise import exp, isfinite, maximum
from .._api.searching import where
from .._api.statistics import cumulative_sum
from .._array.array import Array, wrap
from .._array.handle import load
from .._base import dtypes as dt
from .._ir.node import TRACED, Node
from .._primitives import linalg as la
from .._primitives.base import Primitive
from .._runtime.record import record_many
from .chain_rule import Application, not_differentiable, scale
from .differentiation import Reverse
from .functions import stop_gradient
from .matrices import adjoint, from_lower, greatest, on_diagonal, traces
from .nodes import validate
from .opaque import Changes, Nodes, Opaque

#: In epsilons: values this close may differ by rounding alone,
TIE = 8
#: and so may cotangents, beside the terms that they were added up from.
_NOISE = 16
_GOLDEN = (sqrt(5) - 1) / 2


def _pairs(values: Array) -> tuple[Array, Array]:
    """Two arrays that broadcast to values[i] and values[j] at [i, j]."""
    return values[..., :, None], values[..., None, :]


def _ties(values: Array) -> Array:
    """Which pairs of sorted values are equal but for rounding."""
    a, b = values[..., :-1], values[..., 1:]
    apart = abs(a - b) > TIE * finfo(values.dtype).eps * maximum(abs(a), abs(b))
    down, across = _pairs(cumulative_sum(apart, axis=-1, dtype=dt.int32, include_initial=True))
    return down == across


def _skew(x: Array) -> Array:
    return (x - adjoint(x)) / 2


def _hermitian(x: Array) -> Array:
    return (x + adjoint(x)) / 2


def _turns(inner: Array, values: Array) -> Array:
    """How the vectors turn into each other, for a Hermitian change in their own basis."""
    (down, across), diagonal = _pairs(values), on_diagonal(inner)
    gaps = where(diagonal, 1, where(_ties(values), nan, across - down))
    return where(diagonal, 0, inner / gaps)


def _over_sums(skew: Array, values: Array, idle: Array | None = None) -> Array:
    down, across = _pairs(values)
    sums = down + across
    if idle is not None:
        sums = where(idle[..., :, None] & idle[..., None, :], 1, sums)
    return skew / (sums if skew.dtype.kind == "c" else where(on_diagonal(skew), 1, sums))


def _diagonal_of(x: Array) -> Array:
    return where(on_diagonal(x), x.real, 0).sum(-1)


def eigh_changes(app: Application) -> list[Array]:
    values, vectors = app.results
    inner = adjoint(vectors) @ from_lower(app.change(0)) @ vectors
    return [_diagonal_of(inner), vectors @ _turns(inner, values)]


def _require_reduced(x: Array, full: bool) -> None:
    if full and x.shape[-2] != x.shape[-1]:
        raise not_differentiable("svd", "the extra vectors of full_matrices=True are arbitrary")


def svd_changes(app: Application, full: bool) -> list[Array]:
    change, (u, values, vh) = app.change(0), app.results
    _require_reduced(change, full)
    v = adjoint(vh)
    inner = adjoint(u) @ change @ v
    together = _turns(_hermitian(inner), values)
    against = _over_sums(_skew(inner), values)
    du, dv = u @ (together + against), v @ (together - against)
    if u.shape[-2] > v.shape[-2]:
        du = du + (change @ v - u @ inner) / values[..., None, :]
    elif u.shape[-2] < v.shape[-2]:
        dv = dv + (adjoint(change) @ u - v @ adjoint(inner)) / values[..., None, :]
    return [du, _diagonal_of(inner), adjoint(dv)]


def _proportional_blocks(back: Array, moments: Array, groups: Array) -> Array:
    """The multiple of each group's Hermitian `moments` that has the diagonal `back`, or NaN."""
    wanted = where(groups, back[..., None, :], 0)
    given = where(groups, _diagonal_of(moments)[..., None, :], 0)
    unit = abs(given).max(-1, keepdims=True)
    given = given / unit
    ratio = (wanted * given).sum(-1, keepdims=True) / (given * given).sum(-1, keepdims=True)
    misfit = abs(wanted - ratio * given).max(-1, keepdims=True)
    fits = misfit <= sqrt(finfo(back.dtype).eps) * abs(wanted).max(-1, keepdims=True)
    return _hermitian(where(fits, ratio, nan) * (moments / unit))


def _inner_cotangent(
    values: Array, back: Array, moments: Array, sizes: Array, vectors_used: Array
) -> Array:
    """The Hermitian cotangent of a matrix in the basis of its vectors.

    `back` is the values' cotangent. `moments` is the vectors', in their own basis, and was added
    up from terms no greater than `sizes`, which has one for each vector.
    """
    torque = _skew(moments)  # the cotangent of turning two vectors into each other
    eps, diagonal = finfo(values.dtype).eps, on_diagonal(torque)
    down, across = _pairs(values)
    gaps = across - down
    width, rounding = abs(gaps), eps * (sizes[..., :, None] + sizes[..., None, :])
    greatest_back = abs(back).max(-1)[..., None, None]
    quiet = abs(torque) <= _NOISE * rounding
    indifferent = quiet & (
        abs(back[..., :, None] - back[..., None, :]) <= sqrt(eps) * greatest_back
    )
    # Small values that differ by less than the rounding of the greatest may be as good as tied.
    blurred = width <= TIE * eps * abs(values).max(-1)[..., None, None]
    lost = _ties(values) | (quiet & blurred & (rounding > width * greatest_back))
    # A narrow gap magnifies the noise, so a guess that agrees with the quotient is better than it.
    narrow = blurred | (width < maximum(abs(down), abs(across)) / 64)
    shaky = lost | (narrow & (rounding > 8 * sqrt(eps) * width * greatest_back))
    guess = _proportional_blocks(*stop_gradient((back, _hermitian(moments))), shaky)
    agrees = shaky & (abs(guess * gaps - torque) <= _NOISE * rounding)
    guess = where(agrees, guess, where(indifferent & (narrow | lost), 0, nan))
    found = torque / where(lost, 1, gaps)
    found = found + stop_gradient(where(isfinite(guess), guess - found, 0))
    at_ties = guess + scale(torque - stop_gradient(torque), nan)  # its derivative is unknown
    at_ties = where(vectors_used, at_ties, 0)  # like max, a value alone has a subgradient
    own = back[..., None, :]
    if torque.dtype.kind == "c":  # the phase of a complex vector is as arbitrary as a tie's basis
        own = where(abs(torque) > sqrt(eps) * sizes.max(-1)[..., None, None], nan, own)
    return where(diagonal, own, where(lost, at_ties, found))


def _eigh_cotangent(results: list[Array], backs: list[Array], used: Array) -> Array:
    (values, vectors), (back, vectors_back) = results, backs
    moments = adjoint(vectors) @ vectors_back
    inner = _inner_cotangent(values, back, moments, abs(vectors_back).max(-2), used)
    whole = vectors @ inner @ adjoint(vectors)
    return where(on_diagonal(whole), whole.real, 2 * tril(whole))


def _svd_cotangent(results: list[Array], backs: list[Array], used: Array) -> Array:
    (u, values, vh), (u_back, back, vh_back) = results, backs
    left, right = adjoint(u) @ u_back, vh @ adjoint(vh_back)
    sizes = abs(u_back).max(-2) + abs(vh_back).max(-1)
    inner = _inner_cotangent(values, back, left + right, sizes, used)
    divisors = where(used[..., 0], values, 1)
    # A null vector that nothing depends on adds nothing, where the formula has zero over zero.
    idle = (divisors == 0) & (sizes == 0) & (back == 0)
    result = u @ (inner + _over_sums(_skew(left - right), divisors, idle)) @ vh
    divisors = where(idle, 1, divisors)
    if u.shape[-2] > vh.shape[-1]:
        return result + ((u_back - u @ left) / divisors[..., None, :]) @ vh
    if u.shape[-2] < vh.shape[-1]:
        return result + u @ ((vh_back - adjoint(right) @ vh) / divisors[..., :, None])
    return result


def _reflections(values: Array, like: Array) -> Array:
    """A unitary matrix that reflects each group of tied vectors, and leaves the others alone."""
    index = arange(1, values.shape[-1] + 1, dtype=values.dtype, device=values.device)
    normal = 1 + index * _GOLDEN % 1
    ties = _ties(values)
    ties = ties & (ties.sum(-1, keepdims=True) > 1)
    lengths = where(ties, normal * normal, 0).sum(-1, keepdims=True)
    if like.dtype.kind == "c":
        normal = normal * exp(1j * index)
    return on_diagonal(ties) - where(ties, 2 * normal[:, None] * normal.conj() / lengths, 0)


def _null_turned(vectors: Array, values: Array, step: float) -> Array:
    """Singular vectors, with those of zeros reflected within the whole null space.

    ``U * S @ Vh`` gives null vectors no cotangent, although it depends on them. Once `U` and `Vh`
    are in bases that have nothing special or in common, their values' cotangent shows that.
    """
    null = (values == 0)[..., None, :]
    index = arange(1, vectors.shape[-2] + 1, dtype=values.dtype, device=values.device)[:, None]
    normal, others = 1 + index * step % 1, where(null, 0, vectors)
    for _ in range(2):  # once leaves rounding errors that a short remainder would magnify
        normal = normal - others @ (adjoint(others) @ normal.astype(vectors.dtype))
    along = adjoint(normal) @ vectors / (adjoint(normal) @ normal)
    return where(null, vectors - 2 * normal * along, vectors)


def _turned(op: Primitive, inputs: Nodes) -> Nodes:
    """The factors, then a flag whose cotangent says whether the vectors were used."""
    params = () if op is la.EIGH else (False,)
    found = [wrap(x) for x in validate(op, record_many(op, tuple(inputs), *params))]
    if op is la.EIGH:
        values, vectors = found
        found = [values, vectors @ _reflections(values, vectors)]
    else:
        u, values, vh = found
        turn = _reflections(values, u)
        u, v = u @ turn, adjoint(vh) @ turn
        if greatest(values == 0):
            u, v = _null_turned(u, values, _GOLDEN), _null_turned(v, values, sqrt(2))
        found = [u, values, adjoint(v)]
    flag = zeros((*values.shape[:-1], 1, 1), dtype=values.dtype, device=values.device)
    return [load(x) for x in (*found, flag)]


_NOTE_USE = Opaque(
    "vectors",
    lambda inputs: inputs[:1],
    vjp=lambda inputs, wanted, backs, results: [backs[0], load(ones_like(wrap(inputs[1])))],
)


def _noted(results: Nodes) -> list[Array]:
    """The factors, among which the vectors raise the flag when they are given a cotangent."""
    *found, flag = results
    return [wrap(_NOTE_USE([x, flag])[0] if len(x.shape) == len(flag.shape) else x) for x in found]


@dataclass
class _Factorisation:
    """One matrix's factors. The tape keeps this alive, as the owner of `backward`."""

    op: Primitive
    matrix: Node
    results: Nodes = field(default_factory=list)

    def backward(self, inputs: Nodes, wanted: list[bool], backs: Nodes, results: Nodes) -> Changes:
        *cotangents, flag = map(wrap, backs)
        rule = _eigh_cotangent if self.op is la.EIGH else _svd_cotangent
        return [load(rule(_noted(results), cotangents, flag != 0))]


#: The rule must see all that is done with values and vectors, even if they come from two calls.
_shared: WeakValueDictionary[tuple[Primitive, int], _Factorisation] = WeakValueDictionary()


def in_reverse_mode(x: Node) -> bool:
    if x.route is not TRACED or not x.size:
        return False
    return any([isinstance(trace, Reverse) for trace in traces(wrap(x))])


def careful_factors(op: Primitive, x: Node, full: bool = False) -> list[Array]:
    """The results of `eigh` or `svd`, with the rule above for reverse mode."""
    _require_reduced(wrap(x), full)
    found = _shared.get((op, id(x)))
    if found is None:
        found = _Factorisation(op, x)
        found.results = Opaque(op.name, partial(_turned, op), vjp=found.backward)([x])
        _shared[op, id(x)] = found
    return _noted(found.results)
