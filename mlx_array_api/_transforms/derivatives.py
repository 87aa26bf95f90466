"""How the results of each primitive change with its inputs.

A rule takes an `Application` and the primitive's parameters, and returns the change in the result:
None for no change, and a list for several results. It must be linear in the changes that it is
given, and use on them only primitives that have an adjoint.
"""

from __future__ import annotations

from math import nan, prod
from typing import Any

from .._api.creation import ones_like, zeros_like
from .._api.elementwise import isnan, sign
from .._api.indexing import take_along_axis
from .._api.manipulation import moveaxis
from .._api.searching import where
from .._api.sorting import argsort
from .._array.array import Array, wrap
from .._array.handle import load
from .._base import dtypes as dt
from .._base.shapes import reduced
from .._ir.node import Node
from .._primitives import elementwise as ew
from .._primitives import indexing as ix
from .._primitives import movement as mv
from .._primitives import reduction as rd
from .._primitives.base import REGISTRY
from .._primitives.fft import FFT, IFFT, IRFFT, RFFT
from .._primitives.matmul import MATMUL
from .._primitives.polynomial import POLYNOMIAL
from .._primitives.sorting import SORT
from .._runtime.record import record
from . import adjoints, nodes, partials, recurrence_rules, sparse_rules  # noqa: F401  (their rules)
from .chain_rule import (
    Application,
    chain,
    not_differentiable,
    products_of_others,
    scale,
    shifted,
    total,
)
from .rules import DERIVATIVES, PARTIALS, define_rules, higher_order


def linear(app: Application, *params: Any) -> Array:
    """The primitive itself, applied to the changes. Indices and masks stay as they are."""
    inputs = [load(app.change(i) if x.dtype.kind in "fc" else x) for i, x in enumerate(app.inputs)]
    return wrap(nodes.replay(app.node, inputs)[0])


def _elementwise(app: Application, *params: Any) -> Array | None:
    return chain(PARTIALS[app.node.op], app.out, [*app.inputs, *params], app.changes)


def _abs(app: Application) -> Array:
    (x,) = app.inputs
    direction = sign(x).conj()
    if higher_order.get():  # a smooth function of abs(x) has the derivatives of either side
        direction = where(x == 0, nan if x.dtype.kind == "c" else 1, direction)
    return scale(app.change(0), direction).real


def _sign(app: Application) -> Array | None:
    if app.out.dtype.kind != "c":
        return None
    turn = (app.change(0) * app.out.conj()).imag  # only the part across the radius counts
    return scale(turn, 1j * app.out / abs(app.inputs[0]))


def _polynomial(app: Application, coefficients: tuple[float, ...]) -> Array:
    degree = len(coefficients) - 1
    lowered = tuple(c * (degree - i) for i, c in enumerate(coefficients[:-1]))
    if degree == 1:
        return scale(app.change(0), lowered[0])
    return scale(app.change(0), wrap(record(app.node.op, (load(app.inputs[0]),), lowered)))


def _bitcast(app: Application, dtype: dt.DType) -> Array:
    source = app.inputs[0].dtype
    if dt.real_of(source) is not dt.real_of(dtype):
        raise not_differentiable("view", f"it takes the bits of {source} for {dtype}")
    return linear(app)


def _matmul(app: Application) -> Array | None:
    (a, b), (da, db) = app.inputs, app.changes
    return total(None if da is None else da @ b, None if db is None else a @ db)


def _hits(x: Array, extreme: Array) -> Array:
    """1 for each element that gave the extreme. Ties share its derivative equally."""
    return ((x == extreme) | isnan(x)).astype(x.real.dtype)


def _extreme(app: Application, axes: tuple[int, ...], keepdims: bool) -> Array:
    x = app.inputs[0]
    hits = _hits(x, app.out.reshape(reduced(x.shape, axes, True)))
    shares = hits / hits.sum(axes, keepdims=True)
    return scale(app.change(0), shares).sum(axes, keepdims=keepdims)


def _prod(app: Application, axes: tuple[int, ...], keepdims: bool) -> Array:
    def rows(x: Array) -> Array:
        length = prod(x.shape[axis] for axis in axes)
        return moveaxis(x, axes, tuple(range(-len(axes), 0))).reshape(*app.out.shape, length)

    return scale(rows(app.change(0)), products_of_others(rows(app.inputs[0]))).sum(-1)


def _cumulative_prod(app: Application, axis: int) -> Array:
    # Solve change[i] = x[i] * change[i - 1] + out[i - 1] * dx[i] by doubling, without dividing.
    factors = app.inputs[0]
    change = scale(app.change(0), shifted(app.out, axis, 1, ones_like))
    reach = 1
    while reach < factors.shape[axis]:
        change = change + scale(shifted(change, axis, reach, zeros_like), factors)
        factors = factors * shifted(factors, axis, reach, ones_like)
        reach *= 2
    return change


def _sort(app: Application, axis: int) -> Array:
    return take_along_axis(app.change(0), argsort(app.inputs[0], axis=axis), axis=axis)


def _accumulate(app: Application, axis: int, mode: str) -> Array | None:
    if mode == "add":
        return linear(app)
    x, values = app.inputs[:2]
    indices = [load(index) for index in app.inputs[2:]]

    def pick(source: Array) -> Array:
        return wrap(record(ix.GATHER, (load(source), *indices), axis))

    def combine(start: Array, terms: Array, how: str = "add") -> Array:
        return wrap(record(ix.ACCUMULATE, (load(start), load(terms), *indices), axis, how))

    if mode in ("minimum", "maximum"):
        old, new = _hits(x, app.out), _hits(values, pick(app.out))
        return combine(scale(app.change(0), old), scale(app.change(1), new)) / combine(old, new)

    # Repeated products, quotients and powers all act as one, by the product of their values.
    product = combine(ones_like(x), values, "multiply")
    change = None
    if app.changes[1] is not None:
        is_zero = values == 0
        safe, zeros = where(is_zero, 1, values), where(is_zero, values, 0)
        own = is_zero.astype(dt.int32)
        other_zeros = pick(combine(zeros_like(x, dtype=dt.int32), own)) - own
        # A lone zero among the other values is kept as a factor, for its own derivative's sake.
        lone = where(other_zeros == 1, pick(combine(zeros_like(x), zeros)) - zeros, 0)
        others = pick(combine(ones_like(x), safe, "multiply")) / safe
        others = where(other_zeros == 0, others, others * lone)
        change = combine(zeros_like(x), scale(app.change(1), others))
    return chain(PARTIALS[REGISTRY[mode]], app.out, (x, product), (app.changes[0], change))


define_rules(
    *(ew.CAST, ew.WHERE, ew.COMPLEX, ew.REAL, ew.IMAG, ew.CONJ),
    *(mv.FULL, mv.VIEW, mv.UPDATE, mv.CONCAT, mv.TRANSFER, rd.SUM, rd.CUMSUM),
    *(ix.GATHER, ix.SCATTER, FFT, IFFT, RFFT, IRFFT),
    derivative=linear,
)
DERIVATIVES.update(
    {
        ew.ABS: _abs,
        ew.SIGN: _sign,
        POLYNOMIAL: _polynomial,
        mv.BITCAST: _bitcast,
        MATMUL: _matmul,
        rd.MAX: _extreme,
        rd.MIN: _extreme,
        rd.PROD: _prod,
        rd.CUMPROD: _cumulative_prod,
        SORT: _sort,
        ix.ACCUMULATE: _accumulate,
        ix.ACCUMULATE_IN_TURN: _accumulate,
    }
)


def tangents(
    node: Node, results: list[Node], inputs: list[Node], changes: list[Node | None]
) -> list[Node | None]:
    """The change in each result of a node's primitive, for these changes in its inputs."""
    op = node.op
    if not nodes.is_inexact(node) and op is not mv.BITCAST:
        return [None] * len(results)
    rule = _elementwise if op in PARTIALS else DERIVATIVES.get(op)
    if rule is None:
        raise not_differentiable(op.name, "it has no rule for its derivative")
    app = Application(
        node,
        [wrap(result) for result in results],
        [wrap(source) for source in inputs],
        [None if change is None else wrap(change) for change in changes],
    )
    found: Any = rule(app, *node.params)
    return [
        None if change is None else nodes.fitted(load(change), result)
        for change, result in zip(found if len(results) > 1 else [found], results, strict=True)
    ]
