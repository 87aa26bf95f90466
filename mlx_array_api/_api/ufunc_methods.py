"""The methods of NumPy's ufuncs: ``add.reduce``, ``maximum.accumulate``, ``add.at`` and so on."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cache, reduce
from math import inf, prod
from operator import is_not
from typing import Any

import numpy as np

from .._array import host_writes
from .._array.array import Array, as_array, wrap
from .._array.at import update
from .._array.handle import finish_write, load
from .._array.keys import unravel
from .._array.operands import WEAK
from .._array.output import deliver, wide_enough
from .._array.scatter import named_positions
from .._base import dtypes as dt
from .._base.config import current
from .._base.devices import CPU
from .._base.dtypes import DTypeLike
from .._base.quiet import quiet
from .._base.shapes import Axes, Shape, as_axis, reduced
from .._graph.reductions import running_extreme
from .._ir.locking import lock
from .._primitives import elementwise as ew
from .._runtime.reports import rehearse
from . import segments, statistics, utility
from .creation import arange, asarray, empty_like, full
from .manipulation import broadcast_to, concat, moveaxis, repeat, stack
from .replay import replayed_if_quick
from .searching import searchsorted
from .searching import where as choose
from .sets import unique_counts
from .small_calls import by_numpy, evaluated, pairs, together
from .sorting import argsort

_IDENTITIES: dict[str, Any] = {
    "add": 0,
    "multiply": 1,
    "logical_and": True,
    "logical_or": False,
    "logical_xor": False,
    "bitwise_and": -1,
    "bitwise_or": 0,
    "bitwise_xor": 0,
    "gcd": 0,
    "hypot": 0,
    "logaddexp": -inf,
    "logaddexp2": -inf,
}
#: These leave a left operand as it is.
_RIGHT_IDENTITIES = {"subtract": 0, "divide": 1, "pow": 1}
#: These may combine elements in any order, so a reduction takes log(n) steps and not n.
_ASSOCIATIVE = {*_IDENTITIES, "maximum", "minimum", "fmax", "fmin", "lcm"}
#: So may the comparisons, which combine only bools.
_REGROUPED = {*_ASSOCIATIVE, "equal", "not_equal"}
_FEW_ROWS = 64  # are combined in turn, as by NumPy
_REDUCTIONS: dict[str, Callable[..., Array]] = {
    "add": statistics.sum,
    "multiply": statistics.prod,
    "maximum": statistics.max,
    "minimum": statistics.min,
    "logical_and": utility.all,
    "logical_or": utility.any,
}
_RUNNING = {"add": statistics.cumulative_sum, "multiply": statistics.cumulative_prod}
#: These have a method of the same name in ``x.at[index]``.
UPDATES = {
    op.name: op for op in (ew.ADD, ew.SUBTRACT, ew.MULTIPLY, ew.DIVIDE, ew.MAXIMUM, ew.MINIMUM)
}


#: NumPy's loops over these are slower than our passes, and lose digits.
_COSTLY = {"hypot", "logaddexp", "logaddexp2"}
#: Of those whose order matters, these have NumPy's values in all special cases.
_IN_ORDER = {"subtract", "divide", "equal", "not_equal"}


def _is_composed(name: str, method: str) -> bool:
    """Whether ours takes many passes, where NumPy's is one quick loop."""
    own = {"reduce": _REDUCTIONS, "accumulate": {*_RUNNING, "maximum", "minimum"}, "reduceat": ()}
    return method in own and name not in own[method] and name not in _COSTLY


@cache
def _numpys(name: str, method: str) -> Callable[[Any, Any], Any]:
    theirs, is_composed = getattr(getattr(np, name), method), _is_composed(name, method)
    # NumPy's `add.reduceat` adds pairwise, but its other sums go one by one.
    singles = is_composed or name in ("maximum", "minimum")
    numpys = by_numpy(theirs, pairs if method == "outer" else together, is_composed, singles)

    def call(args: Any, options: Any) -> Any:
        if (result := numpys(args, options)) is not None:
            return result
        given = list(map(evaluated, args))
        return numpys(given, options) if any(map(is_not, given, args)) else None

    return call if is_composed else numpys


@replayed_if_quick
def _by_halves(rows: Array, join: Callable[..., Array]) -> Array:
    while (half := len(rows) // 2) > 0:
        joined = join(rows[:half], rows[half : 2 * half])
        rows = concat([joined, rows[-1:]]) if len(rows) % 2 else joined
    return rows[0].copy()


def _by_pairs(rows: Array, join: Callable[..., Array]) -> Array:
    """The scan of neighbouring pairs gives every other result, and one more step the rest."""
    if len(rows) < 2:
        return rows.copy()
    odd = _by_pairs(join(rows[:-1:2], rows[1::2]), join)
    even = concat([rows[:1], join(odd[: (len(rows) - 1) // 2], rows[2::2])])
    result = empty_like(rows)
    result[::2], result[1::2] = even, odd
    return result


_replayed_by_pairs = replayed_if_quick(_by_pairs)


class UfuncMethods:
    def __init__(self, function: Callable[..., Array]) -> None:
        self._function = function
        self._name = function.__name__
        self.identity = _IDENTITIES.get(self._name)
        self.is_reorderable = self._name in _ASSOCIATIVE

    def _operand(self, array: Any, dtype: DTypeLike, out: Any) -> Array:
        """The array in the dtype that its elements are combined in."""
        x = as_array(self._name, array)
        if dtype is None and self._name in _RUNNING:
            dtype = statistics.accumulator(self._name, x.dtype, None, out)
        elif dtype is None:
            none = x.reshape(-1)[:0]
            dtype = self._function(none, none).dtype
            if dtype is dt.bool and x.dtype is not dt.bool and self._name not in _IDENTITIES:
                raise TypeError(f"{self._name}: cannot combine {x.dtype} with its own result, bool")
            if dtype is not dt.bool and (wider := wide_enough(self._name, dtype, out)) is not dtype:
                with suppress(TypeError):  # as for a shift into floats
                    dtype = self._function(none.astype(wider), none).dtype
        return x.astype(dtype, copy=False)

    def _folded(self, rows: Array) -> Array:
        if self._name == "subtract" and len(rows) > _FEW_ROWS:
            return self._scanned(rows)[-1].copy()  # a sum would lose the sign of a zero
        if self._name not in _REGROUPED:
            try:
                return reduce(self._function, rows).copy()
            except FloatingPointError as error:
                named = str(error).replace(" in ", " in reduce of ")
                raise FloatingPointError(named) from None
        return _by_halves(rows, self._function)

    def reduce(
        self,
        array: Any,
        axis: Axes = 0,
        dtype: DTypeLike = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Array:
        """The elements over the axes, combined by the function."""
        is_plain = dtype is out is initial is None and where is True and self._name != "add"
        if (
            is_plain
            and (small := self._by_numpy("reduce", array, axis, keepdims=keepdims)) is not None
        ):
            return small
        name = f"{self._name}.reduce"
        x = self._operand(array, dtype, out)
        axes = statistics.reduction_arguments(name, x, axis)[1]
        if self._name in _REDUCTIONS:
            typed = {"dtype": x.dtype} if self._name in _RUNNING else {}
            first = initial if self._name.startswith("logical") else None
            if initial is not first:
                typed["initial"] = initial
            result = _REDUCTIONS[self._name](x, axes, keepdims=keepdims, where=where, **typed)
            return deliver(
                name, result if first is None else self._function(first, result), out, "unsafe"
            )
        if len(axes) > 1 and not self.is_reorderable:
            raise ValueError(f"{name}: the order matters, so at most one axis may be given")
        kept = reduced(x.shape, axes, False)
        count = prod([x.shape[a] for a in axes])
        neutral = initial if self.identity is None else self.identity
        if neutral is None and (where is not True or not count):
            raise ValueError(f"{name}: there is no identity, so no elements or a mask need initial")
        if where is not True:
            if not self.is_reorderable and (neutral := _RIGHT_IDENTITIES.get(self._name)) is None:
                raise ValueError(f"{name}: the order matters, so where is not supported")
            x = choose(broadcast_to(where, x.shape), x, asarray(neutral).astype(x.dtype))
        rows = moveaxis(x, axes, tuple(range(len(axes)))).reshape(count, *kept)
        if (start := self.identity if initial is None else initial) is not None:
            checked = x.dtype if type(initial) in WEAK else None  # which must fit
            start = asarray(start, checked, device="cpu").astype(x.dtype)
            row = full((1, *kept), start, device=x.device)
            rows = concat([row, rows])
        result = self._folded(rows).reshape(reduced(x.shape, axes, keepdims))
        return deliver(name, result, out, "unsafe")

    def _scanned(self, rows: Array) -> Array:
        if self._name in _REGROUPED or len(rows) < 2:
            return _replayed_by_pairs(rows, self._function)
        if self._name == "subtract":
            return concat([rows[:1], -rows[1:]]).cumsum(0, rows.dtype)
        totals = [rows[0]]
        for row in rows[1:]:
            totals.append(self._function(totals[-1], row))
        return stack(totals)

    def _by_numpy(self, method: str, *args: Any, **options: Any) -> Array | None:
        """If NumPy has the same ufunc, and the operands are small or nothing would be fused."""
        is_same = self._name in _ASSOCIATIVE or self._name in _IN_ORDER
        return _numpys(self._name, method)(args, options) if is_same else None

    def accumulate(
        self, array: Any, axis: int = 0, dtype: DTypeLike = None, out: Any = None
    ) -> Array:
        """Every partial result of `reduce` along an axis."""
        if (
            dtype is out is None
            and (small := self._by_numpy("accumulate", array, axis)) is not None
        ):
            return small
        name = f"{self._name}.accumulate"
        x = self._operand(array, dtype, out)
        axis = as_axis(name, axis, x.ndim)
        if self._name in _RUNNING:
            result = _RUNNING[self._name](x, axis=axis, dtype=x.dtype)
        elif self._name in ("maximum", "minimum") and (
            node := running_extreme(load(x), axis, self._name == "maximum")
        ):
            result = wrap(node)
        else:
            result = moveaxis(self._scanned(moveaxis(x, axis, 0)), 0, axis).copy()
        return deliver(name, result, out, "unsafe")

    def reduceat(
        self, array: Any, indices: Any, axis: int = 0, dtype: DTypeLike = None, out: Any = None
    ) -> Array:
        """`reduce` over the slice from each index to the next. Evaluates the indices."""
        name = f"{self._name}.reduceat"
        if type(array) is Array and type(indices) is not Array:
            indices = as_array(name, indices).to_device(array.device)
        small = self._by_numpy("reduceat", array, indices, axis) if dtype is out is None else None
        if small is not None:
            return small
        x, starts = self._operand(array, dtype, out), as_array(name, indices)
        axis = as_axis(name, axis, x.ndim)
        rows = moveaxis(x, axis, 0)
        if starts.ndim != 1 or (starts.size and starts.dtype.kind not in "iu"):
            raise TypeError(f"{name}: the indices must be a vector of integers")
        starts = starts.astype(dt.int64).to_device(x.device)
        if ((starts < 0) | (starts >= len(rows))).any():
            raise IndexError(f"{name}: an index is out of bounds for an axis of length {len(rows)}")
        lengths = utility.diff(starts, append=len(rows)).clip(1)
        reduced_at = self._reduced_at
        if self._name in UPDATES:  # which are done by scatters, and those report nothing
            rehearse(getattr(np, self._name).reduceat, load(rows), load(starts))
            reduced_at = quiet(reduced_at)
        result = reduced_at(rows, starts, lengths) if starts.size else rows[starts]
        return deliver(name, moveaxis(result, 0, axis).copy(), out, "unsafe")

    def _reduced_at(self, rows: Array, starts: Array, lengths: Array) -> Array:
        def joined(starts: Array, lengths: Array) -> Array:
            shifts = starts - segments.starts_of(lengths)
            if (shifts == shifts[0]).all():  # the slices follow one another already
                return rows[int(starts[0]) :]
            shifts = repeat(shifts, lengths)
            return rows[arange(shifts.size, device=rows.device) + shifts]

        if self._name == "add":
            return segments.sums(joined(starts, lengths), lengths)
        if self._name in UPDATES:
            slots = segments.owners(lengths - 1)
            return getattr(rows[starts].at[slots], self._name)(joined(starts + 1, lengths - 1))
        if self._name in _ASSOCIATIVE:
            return segments.folded(self._function, joined(starts, lengths), lengths).copy()
        spans = zip(starts.tolist(), lengths.tolist(), strict=True)
        return stack([self._folded(rows[start : start + n]) for start, n in spans])

    def outer(self, a: Any, b: Any, /, **options: Any) -> Array:
        """The function of every pair of an element of `a` and one of `b`."""
        if not options and (small := self._by_numpy("outer", a, b)) is not None:
            return small
        x, y = as_array(self._name, a), as_array(self._name, b)
        return self._function(x.reshape(x.shape + (1,) * y.ndim), y, **options)

    def at(self, a: Any, indices: Any, b: Any = None, /) -> None:
        """Update ``a[indices]`` in place, once for each time that an element is named."""
        name = f"{self._name}.at"
        if type(a) in WEAK or not hasattr(a, "shape"):
            raise TypeError(f"{name}: the first operand must be an array, not {type(a).__name__}")
        if (b is None) != (self._function.nin == 1):  # type: ignore[attr-defined]
            raise ValueError(f"{name}: a second operand is {'needed' if b is None else 'too many'}")
        if type(b) is int and b < 0 and dt.as_dtype(name, a.dtype).kind == "u":
            b = np.int64(b)  # as in NumPy, so that a counter can go down
        elif type(b) is float and not dt.suits_single(b):
            b = np.float64(b)  # and so that it keeps its range
        op = UPDATES.get(self._name)
        if type(a) is Array and (op or self._name in _ASSOCIATIVE):
            key, given = indices, as_array(name, b) if type(b) is list else b
            is_numpys = op is None and a.device is CPU  # which beats our sort at any size
            if is_numpys and current().at_once:
                evaluated(a)
                key = tuple(map(evaluated, key)) if type(key) is tuple else evaluated(key)
                given = evaluated(given)
            if host_writes.accumulate(getattr(np, self._name), a, key, given, is_numpys):
                return
        with lock:  # threads may update one array
            x = as_array(name, a)
            if x is not a:
                self.at(x, indices, b)
                a[...] = x
            elif op and (
                x.dtype.kind in "fc" or dt.same_kind(self._function(x.dtype(1), b).dtype, x.dtype)
            ):
                if current().raises and x.dtype.kind in "fc":
                    self._rehearse_at(x, indices, b)
                    quiet(update)(name, op, x, indices, b)
                else:
                    update(name, op, x, indices, b)
                    finish_write(x)
            else:
                self._at_in_general(x if x.ndim else x[None], x.shape, indices, b)

    def _rehearse_at(self, x: Array, indices: Any, b: Any) -> None:
        at, places = getattr(np, self._name).at, named_positions(x.shape, indices, x.device)
        other = load(broadcast_to(b, places.shape))

        def on_touched(whole: Any, places: Any, values: Any) -> None:
            touched, slots = np.unique(places, return_inverse=True)
            at(whole.flat[touched], slots, values)

        rehearse(on_touched, load(x), places, other)

    def _at_in_general(self, x: Array, shape: Shape, indices: Any, b: Any) -> None:
        places = wrap(named_positions(shape, indices, x.device))
        if not places.size:
            return
        order = argsort(places, None)
        others = [] if b is None else [broadcast_to(b, places.shape).reshape(-1)[order]]
        places, counts = unique_counts(places)
        starts = segments.starts_of(counts)
        key = tuple(map(wrap, unravel(load(places), x.shape)))
        values = x[key]
        if self._name in _ASSOCIATIVE and (
            self._name.startswith("logical")
            or self._function(values[:0], others[0][:0]).dtype.kind == x.dtype.kind
        ):
            other = others[0].astype(dt.promote(x.dtype, others[0].dtype))
            x[key] = self._function(values, segments.folded(self._function, other, counts))
            return
        # Round n makes the nth update of the elements that have so many, which are put first.
        busiest = argsort(counts, descending=True)
        values, starts = values[busiest], starts[busiest]
        rounds = arange(int(counts.max()), device=x.device)
        for n, count in enumerate(searchsorted(-counts[busiest], -rounds).tolist()):
            now = [other[starts[:count] + n] for other in others]
            values[:count] = self._function(values[:count], *now)
        x[tuple([index[busiest] for index in key])] = values
