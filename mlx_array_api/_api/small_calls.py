"""NumPy makes a whole call of a routine, if its operands are small and the host holds them.

Composed from our steps, such a call would take tens of microseconds, and NumPy takes a few. Our
routines differ from NumPy's in other dtypes, and in some special cases that it meets as
floating-point errors. So those calls stay ours, as does any that fails.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import wraps
from math import prod
from sys import maxsize
from typing import Any

import numpy as np
from numpy import ndarray

from .._array.array import Array, wrap
from .._array.at_once import holding
from .._array.handle import load
from .._array.indexing import is_single
from .._backends.base import Row
from .._base import dtypes as dt
from .._base.config import Settings, current, default_device
from .._base.contexts import STRICT
from .._base.devices import CPU, GPU, Device
from .._base.shapes import Shape
from .._ir import counters
from .._ir.node import Node
from .._runtime.evaluate import evaluate
from .._runtime.routing import PARTIAL, UNFUSED, is_free_to_hurry, most_light
from .adapters import Ours, adapted

#: A bound on the elements that a call touches, from its operands' shapes and its integers.
Measure = Callable[[list[Shape], list[int]], int]


def together(shapes: list[Shape], _: list[int]) -> int:
    return sum(map(prod, shapes)) or maxsize


def pairs(shapes: list[Shape], _: list[int]) -> int:
    return prod(map(prod, shapes)) if shapes else maxsize


def _sliding(shapes: list[Shape], _: list[int]) -> int:
    """NumPy takes about as long for a dozen taps as for one step of ours."""
    return max(together(shapes, _), pairs(shapes, _) // 12)


def _broadcast(shapes: list[Shape], _: list[int]) -> int:
    return pairs([*{*shapes}], _)


def _elementwise(shapes: list[Shape], integers: list[int]) -> int:
    return _broadcast(shapes, integers) if shapes else 1


def _of_rows(shapes: list[Shape], _: list[int]) -> int:
    return together(shapes, _) + sum([shape[0] for shape in shapes if len(shape) > 1]) ** 2


def _with_margins(shapes: list[Shape], widths: list[int]) -> int:
    margins = 2 * max([0, *widths])
    return prod([length + margins for length in shapes[0]]) if len(shapes) == 1 else maxsize


def _square(shapes: list[Shape], lengths: list[int]) -> int:
    return maxsize if shapes or not lengths else max(lengths) ** 2


def _of_lengths(shapes: list[Shape], integers: list[int]) -> int:
    """For an array that is made from numbers, of which any integer may be a length."""
    return maxsize if any(shapes) else prod([abs(n) or 1 for n in integers])


def _of_no_arrays(shapes: list[Shape], _: list[int]) -> int:
    return maxsize if shapes else 1


def _named(groups: dict[Measure, str]) -> dict[str, Measure]:
    return {name: measure for measure, names in groups.items() for name in names.split()}


#: These give the very bits that ours do.
EXACT = _named(
    {
        together: """
            append argmax argmin argwhere array_equal block column_stack concat delete diff digitize
            dstack ediff1d flatnonzero hstack insert intersect1d isin median nanargmax nanargmin
            nanmax nanmedian nanmin nonzero packbits ravel_multi_index roll setdiff1d setxor1d stack
            tril triu tril_indices_from triu_indices_from union1d unique unravel_index vstack
        """,
        _broadcast: "allclose choose clip cross isclose where",
        _elementwise: "bitwise_count fmax fmin frexp gcd lcm ldexp modf spacing",
        pairs: "kron outer",
        _of_lengths: "full",
        _of_no_arrays: "arange",
        _square: "tril_indices triu_indices",
    }
)
MEASURES = EXACT | _named(
    {
        together: """
            average bincount cholesky cond cumprod cumsum det einsum gradient histogram histogram2d
            histogram_bin_edges histogramdd interp inv lstsq multi_dot nanmean nanpercentile
            nanquantile nanstd nanvar norm percentile pinv polyfit polyval quantile roots
            searchsorted solve std trace var vdot
        """,
        _sliding: "convolve correlate",
        _of_lengths: "linspace",
        _of_rows: "corrcoef cov",
        _with_margins: "pad",
    }
)

#: These take float32 too.
_WITH_SINGLES = {*EXACT, "bincount", "convolve", "correlate", "gradient", "interp"}
_WITH_SINGLES |= {"det", "inv", "solve"}
#: These take complex128 too.
_WITH_COMPLEX = """
    cholesky convolve correlate det einsum gradient inv multi_dot norm polyval roots solve trace
    vdot
""".split()  # noqa: SIM905
#: These take only float64, since NumPy's differences of integers may overflow, and its search may
#: round them.
_OF_FLOATS = {"nanpercentile", "nanquantile", "percentile", "quantile", "searchsorted"}
#: Fusion would gain these little, so on the CPU they may be as large as other unfused work.
_UNFUSED = """
    accumulate bincount convolve correlate delete gradient histogram insert interp nanargmax
    nanargmin nanmean nanstd nanvar norm reduce unique
""".split()  # noqa: SIM905
#: NumPy has one vector loop for these, and we have several passes. On the CPU they have any size.
_ONE_PASS = "frexp", "nanmax", "nanmin", "packbits", "spacing", "vdot"
#: These are worth fusing once they are bulky, which doubles are at half that size.
_LIGHT = "bitwise_count", "fmax", "fmin", "gcd", "lcm", "ldexp", "modf", "roll"
#: How many times the usual size a call may have on the CPU.
_REACH = dict.fromkeys(_UNFUSED, UNFUSED * PARTIAL) | dict.fromkeys(_ONE_PASS, maxsize)
_REACH |= dict.fromkeys(_LIGHT, UNFUSED * PARTIAL // 2) | {"interp": maxsize}
#: The position of what is looked up. For a single number, the tables have any size.
_SOUGHT = {"interp": 0, "searchsorted": 1}
#: Our own steps would have to store the operands of these too, so even bulky ones are computed.
_OF_STORED = ("interp",)


def _listed(names: Iterable[str]) -> str:
    return ", ".join([f"`{name}`" for name in sorted(names)])


ROW = Row(
    "tiny",
    "",
    f"a whole call on up to {Settings('auto').small // PARTIAL:,} elements that the host holds. "
    f"For real dtypes but the halves: {_listed(_WITH_SINGLES)}. For float64, integers and bool: "
    f"{_listed(MEASURES.keys() - _WITH_SINGLES - _OF_FLOATS)}, and the methods of ufuncs, "
    "with float32 where that loses no digits. For "
    f"float64: {_listed(_OF_FLOATS)}. For complex128 too: {_listed(_WITH_COMPLEX)}. On the CPU, up "
    f"to {Settings('auto').small * UNFUSED:,} elements for {_listed(_UNFUSED)}, and half as many "
    f"for {_listed(_LIGHT)}. Any number for {_listed(_ONE_PASS)}, for `interp` of rising points in "
    "a long table, and for the methods of ufuncs that have no kernel of ours. Tables of "
    f"any size for one number in {_listed(_SOUGHT)}",
    "NumPy's routine is done before ours has recorded its steps, or is one pass where ours is many",
)

_DTYPES = sum([x._bit for x in dt.ALL if x.kind in "biu" or x is dt.float64])
_SCALARS = frozenset({bool, float, str, type(None), np.bool, np.float64})
_LONGEST_LIST = 32


def _hurry(node: Node, most: int) -> None:
    """Evaluate an operand of an unfused routine, as the first of our own steps would.

    So is a light result of bulky work on the CPU, or all those steps would have to wait with it.
    """
    settings = current()
    is_due = not node.is_bulky or node.size <= most_light(node.dtype._bit, settings)
    if settings.at_once < most and node.size <= most and is_due and is_free_to_hurry(node):
        evaluate(node)


def evaluated(x: Any) -> Any:
    """The same argument. An array is computed, if that is the host's own work."""
    if type(x) is not Array or x._value is not None:
        return x
    if not ((node := load(x)).inputs and is_free_to_hurry(node)):
        return x
    evaluate(node)
    return wrap(node)


def _lent(items: Iterable[Any], most: int, specs: list[Any], integers: list[int]) -> list[Any]:
    """Arguments for NumPy. Arrays are read-only, so it can neither write nor alias unseen."""
    given = []
    for x in items:
        if (kind := type(x)) is Array:
            specs.append(spec := x._node or x._link)
            if x._node and x._node.inputs:
                _hurry(x._node, most)
            if (x := spec.peek(x, most)) is None or not x.size:
                raise Ours
            if type(x) is ndarray:
                (x := x.view()).setflags(write=False)
            elif isinstance(x, np.integer):
                integers.append(int(x))
        elif kind is int:
            integers.append(x)
        elif kind not in _SCALARS:
            if kind not in (list, tuple) or not 0 < len(x) <= _LONGEST_LIST:
                raise Ours
            x = kind(_lent(x, most, specs, integers))
        given.append(x)
    return given


def _has_doubles(items: Iterable[Any]) -> bool:
    for x in items:
        if _has_doubles(x) if type(x) in (list, tuple) else isinstance(x, float):
            return True
        if type(x) is ndarray and x.dtype.char in "dD":
            return True
    return False


def _held(value: Any, device: Device) -> Any:
    if (kind := type(value)) is ndarray:
        if not value.flags.writeable:
            raise Ours
    elif kind is bool:
        return value
    elif kind is tuple or kind is list:
        return kind([_held(item, device) for item in value])
    elif not isinstance(value, np.generic):
        raise Ours
    array = holding(Array, value, dt.FROM_NUMPY[value.dtype], device)
    array._mutable = kind is ndarray
    return array


def by_numpy(
    theirs: Callable[..., Any], measure: Measure, any_size: bool = False, singles: bool = False
) -> Callable[[Any, Any], Any]:
    """A function of `args` and `kwargs`: NumPy's result as ours, or None if the call is ours.

    The flags are for the methods of ufuncs, whose names do not tell their rules.
    """
    name, theirs = theirs.__name__, adapted(theirs)
    refused = ~(_DTYPES | dt.float32._bit if singles or name in _WITH_SINGLES else _DTYPES)
    refused = ~dt.float64._bit if name in _OF_FLOATS else refused
    refused &= ~dt.complex128._bit if name in _WITH_COMPLEX else -1
    most_times = maxsize if any_size else _REACH.get(name, 1)
    sought, stores_operands = _SOUGHT.get(name, maxsize), name in _OF_STORED

    def call(args: Any, kwargs: Any) -> Any:
        settings, dtypes, shapes = current(), 0, []
        few = settings.direct // PARTIAL
        if few and sought < len(args) and is_single(args[sought]):
            few = maxsize
        specs: list[Any] = []
        integers: list[int] = []
        try:
            if few and stores_operands:
                args = list(map(evaluated, args))
            args = _lent(args, most := few * most_times, specs, integers)
            if kwargs:
                kwargs = dict(zip(kwargs, _lent(kwargs.values(), most, specs, integers)))  # noqa: B905
            device = CPU if specs else default_device()
            for spec in specs:
                dtypes |= spec.dtype._bit
                shapes.append(spec.shape)
                if spec.device is GPU:
                    device, most = GPU, few
            if dtypes & refused or measure(shapes, integers) > most:
                return None
            # NumPy makes doubles of Python's floats, and of a result that no operand decides.
            is_single_work = (
                settings.default_float is not dt.float64 and not dtypes & dt.DOUBLE_BITS
            )
            if is_single_work and dtypes == dt.float32._bit:
                args = [STRICT.copy().run(np.float32, x) if type(x) is float else x for x in args]
            if is_single_work and _has_doubles((*args, *kwargs.values())):
                return None
            value = STRICT.copy().run(theirs, *args, **kwargs)
            if is_single_work and _has_doubles((value,)):
                return None
            result = _held(value, device)
        except (Ours, ArithmeticError, LookupError, RuntimeError, TypeError, ValueError):
            return None
        if counters.active:
            counters.ran_at_once(name, device)
        return result

    return call


def numpys_if_small(function: Callable[..., Array]) -> Callable[..., Array]:
    """For the body of a ufunc, which `dispatch.py` does not wrap."""
    numpys = by_numpy(getattr(np, function.__name__), MEASURES[function.__name__])

    @wraps(function)
    def call(*operands: Any) -> Array:
        return function(*operands) if (result := numpys(operands, {})) is None else result

    return call
