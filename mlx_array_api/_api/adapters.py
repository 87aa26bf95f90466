"""Where one of NumPy's routines differs from ours, what makes it serve `small_calls.py`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from math import prod
from typing import Any

import numpy as np
from numpy import ndarray

from .._base.config import current
from .._primitives.host_sorting import is_sorted
from .._primitives.matmul import LONG_DOT
from .._runtime.routing import PARTIAL, UNFUSED

_DENSE = 256  # with more points for each knot, our search of the knots among them is as quick


class Ours(Exception):
    """This call is not for NumPy."""


def _if_finite(theirs: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """LAPACK's SVD can hang on what is not finite."""
    for x in (*args, *kwargs.values()):
        if isinstance(x, ndarray | list | tuple) and not np.isfinite(x).all():
            raise Ours
    return theirs(*args, **kwargs)


def _with_our_cutoff(theirs: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """NumPy's `pinv` has the standard's default only if it is given ``rtol=None``."""
    return theirs(*args, **{"rtol": None} | kwargs)


def _if_float(theirs: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """We refuse a spread in an integer dtype. NumPy's distances from a given mean may overflow."""
    if "mean" in kwargs or (result := theirs(*args, **kwargs)).dtype.kind not in "fc":
        raise Ours
    return result


def _if_short(theirs: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """The length of a range is not among its arguments. NumPy takes huge integers for floats."""
    if kwargs or not {*map(type, args)} <= {int, float} or max(map(abs, args)) > 2**53:
        raise Ours
    start, stop, step = (*args, 1)[:3] if len(args) > 1 else (0, *args, 1)
    if not (stop - start) / step <= current().at_once // PARTIAL or str(start) == "-0.0":
        raise Ours  # our first element is a sum, which may lose that sign
    return theirs(*args)


def _if_few_terms(theirs: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """NumPy's `einsum` is one loop over all labels. An axis whose label is unknown counts too."""
    subscripts, shapes = args[0], [x.shape for x in args if type(x) is ndarray]
    lengths: Iterable[int] = map(prod, shapes)
    if type(subscripts) is str and "." not in subscripts:
        labels = filter(str.isalpha, subscripts.partition("-")[0])
        lengths = [n for _, n in {*zip(labels, chain(*shapes), strict=True)}]
    if prod(lengths) > current().direct // PARTIAL:
        raise Ours
    return theirs(*args, **kwargs)


def _if_fixed(theirs: Callable[..., Any], x: Any, /, *args: Any, **kwargs: Any) -> Any:
    """An array among the shifts of `roll` has no say in the result's device."""
    given = [k if type(k) is tuple else (k,) for k in (*args, *kwargs.values())]
    if type(x) is not ndarray or {*map(type, chain(*given))} != {int}:
        raise Ours
    return theirs(x, *args, **kwargs)


def _if_by_rows(theirs: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """A result of NumPy's counts as row-major here, so any other is ours to make."""
    if not (result := theirs(*args, **kwargs)).flags.c_contiguous:
        raise Ours
    return result


def _with_float_first(theirs: Callable[..., Any], x: Any, /, *args: Any) -> Any:
    """NumPy's `ldexp` takes one of Python's integers for a half, which soon overflows."""
    return theirs(float(x) if type(x) is int else x, *args)


def _uncopied(theirs: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """NumPy's `interp` only reads its tables, but copies those that are read-only."""
    for x in args[1:3]:
        if type(x) is ndarray:
            x.setflags(write=True)
    return theirs(*args, **kwargs)


def _if_near(theirs: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """NumPy's `interp` looks beside its last find first. For many other points, ours is quicker."""
    given = [x for x in (*args, *kwargs.values()) if type(x) is ndarray]
    if sum([x.size for x in given]) > UNFUSED * current().direct and np.ndim(args[0]):
        x, knots = args[0], max([np.size(table) for table in args[1:3]], default=0)
        if type(x) is not ndarray or x.ndim > 1 or x.size > _DENSE * knots or not is_sorted(x):
            raise Ours
    return theirs(*args, **kwargs)


def _unless_long_dot(theirs: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """For NumPy's, BLAS would wake its threads, which then hold up ours."""
    is_long = type(x := args[0]) is ndarray and x.size > LONG_DOT and x.dtype.kind == "f"
    if is_long and len(args) < 3 and kwargs.get("axis") is None:
        raise Ours
    return theirs(*args, **kwargs)


def _keeping_singles(
    deciding: slice, theirs: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    """NumPy computes in doubles. Our result is float32 if these arguments all are."""
    given = (*args, *[kwargs[key] for key in ("weights", "x", "xp", "fp") if key in kwargs])
    dtypes, result = {getattr(x, "dtype", None) for x in given[deciding]}, theirs(*args, **kwargs)
    return result.astype(np.float32) if dtypes == {np.dtype(np.float32)} else result


_ADAPTERS: list[tuple[Callable[..., Any], tuple[str, ...]]] = [
    (_if_finite, ("cond", "lstsq", "pinv", "polyfit")),
    (_with_our_cutoff, ("pinv",)),
    (_if_float, ("nanstd", "nanvar", "std", "var")),
    (_if_short, ("arange",)),
    (_if_few_terms, ("einsum",)),
    (_if_fixed, ("roll",)),
    (_if_by_rows, ("full",)),
    (_uncopied, ("interp",)),
    (partial(_keeping_singles, slice(3)), ("interp",)),
    (_unless_long_dot, ("norm", "vdot")),
    (_if_near, ("interp",)),
    (partial(_keeping_singles, slice(1, 2)), ("bincount",)),
    (_with_float_first, ("ldexp",)),
]


def adapted(theirs: Callable[..., Any]) -> Callable[..., Any]:
    name = theirs.__name__
    for adapter, names in _ADAPTERS:
        theirs = partial(adapter, theirs) if name in names else theirs
    return theirs
