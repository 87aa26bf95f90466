"""`einsum`, as matrix products of two operands at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from math import prod
from string import ascii_lowercase, ascii_uppercase
from typing import Any, NamedTuple

import numpy as np

from ..._api.manipulation import permute_dims
from ..._array.array import Array, wrap_any
from ..._array.handle import as_view
from ..._array.output import check_cast, deliver, target_of
from ..._base import dtypes as dt
from ..._base.shapes import Shape, as_int, check_order
from ._common import arrays, as_type, common_type, or_number, routine

_LETTERS = ascii_uppercase + ascii_lowercase
_NO_MEMORY_LIMIT = 2**62


class _Term(NamedTuple):
    """An operand, with one letter for each axis."""

    array: Array
    labels: str


def _spelled(sublist: Sequence[Any]) -> str:
    numbers = [n if n is ... else as_int("einsum", "each subscript", n) for n in sublist]
    if any(n is not ... and not 0 <= n < len(_LETTERS) for n in numbers):
        raise ValueError(f"einsum: subscripts {sublist} are not within the valid range [0, 52)")
    return "".join("..." if n is ... else _LETTERS[n] for n in numbers)


def _arguments(given: Sequence[Any]) -> tuple[str, list[Array]]:
    """The subscripts and the operands, from either form of a call."""
    if len(given) < 2:
        raise ValueError("einsum: needs subscripts and at least one operand")
    if isinstance(given[0], str):
        return given[0], arrays(*given[1:])
    subscripts = ",".join(map(_spelled, given[1::2]))
    if len(given) % 2:
        subscripts += "->" + _spelled(given[-1])
    return subscripts, arrays(*given[:-1:2])


@lru_cache(maxsize=256)
def _parse(subscripts: str, shapes: tuple[Shape, ...]) -> tuple[tuple[str, ...], str]:
    """The labels of each operand and of the result, with spare letters for an ellipsis."""
    left, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(shapes):
        raise ValueError(f"einsum: {subscripts!r} is for {len(terms)} operands, not {len(shapes)}")
    if any(set(term.replace("...", "", 1)) - set(_LETTERS) for term in (*terms, output)):
        raise ValueError(f"einsum: invalid subscript in {subscripts!r}: they must be letters")
    spare = "".join(letter for letter in _LETTERS if letter not in subscripts)
    inputs, widest = [], 0
    for term, shape in zip(terms, shapes, strict=True):
        extra = len(shape) - len(term.replace("...", ""))
        if not 0 <= extra <= (len(spare) if "..." in term else 0):
            raise ValueError(f"einsum: subscripts {term!r} do not fit an operand of shape {shape}")
        inputs.append(term.replace("...", spare[:extra][::-1]))
        widest = max(widest, extra)
    if not arrow:
        once = [label for label, count in Counter(left).items() if count == 1 and label != ","]
        output = "..." + "".join(sorted(once))
    elif widest and "..." not in output:
        raise ValueError(f"einsum: the output of {subscripts!r} has no '...' for the extra axes")
    output = output.replace("...", spare[:widest][::-1])
    if len(set(output)) < len(output) or set(output) - set("".join(inputs)):
        raise ValueError(f"einsum: an output subscript of {subscripts!r} is repeated or unknown")
    lengths: dict[str, int] = {}
    for term, shape in zip(inputs, shapes, strict=True):
        for label, length in zip(term, shape, strict=True):
            if length != shape[term.index(label)] or (
                length != 1 and lengths.setdefault(label, length) != length
            ):
                raise ValueError(
                    f"einsum: shapes {shapes} do not match for {label!r} in {subscripts!r}"
                )
    return tuple(inputs), output


def _stand_ins(shapes: Sequence[Shape]) -> list[Any]:
    """NumPy chooses an order from shapes alone, so these hold no data."""
    return [np.broadcast_to(0.0, shape) for shape in shapes]


@lru_cache(maxsize=256)
def _order(subscripts: str, shapes: tuple[Shape, ...], method: Any) -> list[Any]:
    return np.einsum_path(subscripts, *_stand_ins(shapes), optimize=method)[0][1:]


def _path(subscripts: str, shapes: tuple[Shape, ...], optimize: Any) -> Sequence[Sequence[int]]:
    if isinstance(optimize, list | tuple) and optimize and optimize[0] == "einsum_path":
        return optimize[1:]
    if len(shapes) < 3:
        return [range(len(shapes))]
    method = "greedy" if optimize is None or isinstance(optimize, bool) else optimize
    limited = (method, _NO_MEMORY_LIMIT) if isinstance(method, str) else tuple(method)
    return _order(subscripts, shapes, limited)


def _diagonals(x: Array, labels: str) -> _Term:
    """A view with one axis for each distinct label."""
    distinct = "".join(dict.fromkeys(labels))
    if distinct == labels:
        return _Term(x, labels)
    source = as_view(x)
    shape, strides, offset = source.layout
    lengths = tuple(shape[labels.index(label)] for label in distinct)
    steps = [sum(s for s, own in zip(strides, labels, strict=True) if own == d) for d in distinct]
    return _Term(wrap_any(source.moved((lengths, tuple(steps), offset))), distinct)


def _keeping(term: _Term, needed: str) -> _Term:
    """A term summed over the labels that are not needed."""
    x, labels = term
    axes = tuple(axis for axis, label in enumerate(labels) if label not in needed)
    if not axes:
        return term
    return _Term(x.sum(axes, x.dtype), "".join(label for label in labels if label in needed))


def _arranged(term: _Term, labels: str) -> Array:
    """A view with the axes in this order, and of length one for labels that the term lacks."""
    if labels == term.labels:
        return term.array
    order = tuple(term.labels.index(label) for label in labels if label in term.labels)
    key = [slice(None) if label in term.labels else None for label in labels]
    return permute_dims(term.array, order)[(*key, ...)]


def _contract(a: _Term, b: _Term, needed: str) -> _Term:
    a, b = _keeping(a, needed + b.labels), _keeping(b, needed + a.labels)
    left, right = (dict(zip(t.labels, t.array.shape, strict=True)) for t in (a, b))
    summed = "".join(label for label in left if label not in needed)
    batch = "".join(label for label in left if label in right and label in needed)
    rows = "".join(label for label in left if label not in right)
    columns = "".join(label for label in right if label not in left)
    # A stack of products with vectors is quicker as one fused sum, and takes no more memory.
    if not summed or (batch and not (rows and columns)):
        labels = a.labels + columns
        return _keeping(_Term(_arranged(a, labels) * _arranged(b, labels), labels), needed)
    # An axis of length one broadcasts, so the other operand is summed by itself.
    if uneven := [label for label in summed if left[label] != right[label]]:
        rest = "".join(label for label in a.labels + b.labels if label not in uneven)
        return _contract(_keeping(a, rest), _keeping(b, rest), needed)
    front, back = [left[label] for label in rows], [right[label] for label in columns]
    inner = prod(left[label] for label in summed)
    x, y = _arranged(a, batch + rows + summed), _arranged(b, batch + summed + columns)
    x = x.reshape(*x.shape[: len(batch)], prod(front), inner)
    product = x @ y.reshape(*y.shape[: len(batch)], inner, prod(back))
    return _Term(product.reshape((*product.shape[:-2], *front, *back)), batch + rows + columns)


@routine
def einsum(
    *operands: Any,
    out: Any = None,
    dtype: dt.DTypeLike = None,
    order: str = "K",
    casting: str = "safe",
    optimize: Any = False,
) -> Array:
    """Sums of products in Einstein's notation, as in ``einsum("ij,jk->ik", a, b)``.

    Three operands or more are always contracted in a cheap order, or in the one that `optimize`
    gives. A single operand that is not summed gives a view.
    """
    check_order("einsum", order)
    np.can_cast(bool, bool, casting)  # type: ignore[arg-type]  # for its check of the rule
    subscripts, given = _arguments(operands)
    shapes = tuple(x.shape for x in given)
    inputs, output = _parse(subscripts, shapes)
    if dtype is None:
        dtype = common_type(*given)
        if (target := target_of("einsum", out)) is not None:
            dtype = dt.promote(dtype, dt.as_dtype("einsum", target.dtype))
    else:
        dtype = dt.as_dtype("einsum", dtype)
        for x in given:
            check_cast("einsum", x.dtype, dtype, casting)
    terms = [_diagonals(as_type(x, dtype), own) for x, own in zip(given, inputs, strict=True)]
    for step in _path(f"{','.join(inputs)}->{output}", shapes, optimize):
        chosen = [terms.pop(position) for position in sorted(step, reverse=True)]
        result = chosen.pop()
        while chosen:
            other = chosen.pop()
            result = _contract(result, other, output + "".join(t.labels for t in terms + chosen))
        terms.append(result)
    if len(terms) != 1:
        raise RuntimeError(f"einsum: the path {optimize} leaves {len(terms)} operands")
    found = _arranged(_keeping(terms[0], output), output)
    return deliver("einsum", or_number(found.copy() if given[1:] else found[...]), out, casting)


@routine
def einsum_path(*operands: Any, optimize: Any = "greedy") -> tuple[list[Any], str]:
    """The cheapest order of contraction that is found for `einsum`, and a report on it."""
    subscripts, given = _arguments(operands)
    return np.einsum_path(subscripts, *_stand_ins([x.shape for x in given]), optimize=optimize)
