"""Calling a Python function on each element or slice, in a loop. `vmap` needs no loop."""

from __future__ import annotations

import functools
import re
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from math import prod
from typing import Any

import numpy as np

from ..._api.creation import asarray, zeros
from ..._api.manipulation import broadcast_to, expand_dims, moveaxis
from ..._array.array import Array
from ..._array.operands import OPERAND_TYPES
from ..._base import dtypes as dt
from ..._base.shapes import Shape, as_axis, as_ints, broadcast
from ._common import array, arrays, beside, is_traced

_CORE = r"\((?:\w+(?:,\w+)*)?\)"
_SIGNATURE = re.compile(rf"{_CORE}(?:,{_CORE})*->{_CORE}(?:,{_CORE})*")


def _kept(answer: Any) -> Any:
    """What a function has returned, which it may overwrite at its next call."""
    if type(answer) in (Array, np.ndarray):
        return answer.copy()
    if isinstance(answer, tuple | list | deque):
        return (tuple if isinstance(answer, tuple) else list)(map(_kept, answer))
    return answer


def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: Any, *args: Any, **kwargs: Any
) -> Array:
    """`func1d` of each vector along an axis, whose place the axes of its results take."""
    x = array(arr)
    axis = as_axis("apply_along_axis", axis, x.ndim)
    vectors = moveaxis(x, axis, -1)
    others = vectors.shape[:-1]
    if 0 in others:
        raise ValueError(f"apply_along_axis: there are no vectors along axis {axis} of {x.shape}")
    rows = map(vectors.__getitem__, np.ndindex(others))  # views, which it may write to
    answers = [_kept(func1d(row, *args, **kwargs)) for row in rows]
    if any(isinstance(answer, np.ma.MaskedArray) for answer in answers):
        raise TypeError("apply_along_axis: func1d gave a masked array, which would lose its mask")
    results = beside(answers, x)
    own = results.shape[1:]
    results = results.reshape((*others, *own))
    return moveaxis(results, tuple(range(-len(own), 0)), tuple(range(axis, axis + len(own))))


def apply_over_axes(func: Callable[[Array, int], Any], a: Any, axes: Any) -> Array:
    """``func(a, axis)`` for each axis in turn, with an axis that it removes put back."""
    x = array(a)
    for given in as_ints("apply_over_axes", "each axis", axes):
        axis = as_axis("apply_over_axes", given, x.ndim)
        result = array(func(x, axis))
        if x.ndim - result.ndim not in (0, 1):
            raise ValueError(f"apply_over_axes: func gave shape {result.shape} for {x.shape}")
        x = result if result.ndim == x.ndim else expand_dims(result, axis)
    return x


def _cores(signature: str) -> list[list[list[str]]]:
    """The names of the core axes of each input, and of each output."""
    text = re.sub(r"\s", "", signature)
    if not _SIGNATURE.fullmatch(text):
        raise ValueError(f"vectorize: not a valid gufunc signature: {signature}")
    return [[re.findall(r"\w+", core) for core in re.findall(_CORE, s)] for s in text.split("->")]


def _loop_shape(shape: Shape, core: list[str], lengths: dict[str, int]) -> Shape:
    """What precedes the core axes, whose lengths must agree with those seen so far."""
    extra = len(shape) - len(core)
    pairs = zip(core, shape[extra:], strict=False)
    if extra < 0:
        raise ValueError(f"vectorize: shape {shape} does not have enough dimensions for {core}")
    for name, n in pairs:
        if lengths.setdefault(name, n) != n:
            raise ValueError(
                f"vectorize: inconsistent size for core dimension {name!r}: {n} and {lengths[name]}"
            )
    return shape[:extra]


def _dtypes(
    function: Callable[..., Any], inputs: list[Array], columns: list[Any], firsts: Any
) -> list[dt.DType]:
    """The dtypes of the first results. Python's numbers have no precision, so where the inputs
    are narrower, the first call is repeated with NumPy's scalars."""
    if any(x.dtype not in dt.SCALAR_DEFAULTS.values() for x in inputs):
        scalars = [
            x.dtype._numpy.type(column[0]) if isinstance(column, list) else column[0]
            for x, column in zip(inputs, columns, strict=True)
        ]
        answer = function(*scalars)
        firsts = answer if isinstance(answer, tuple) else [answer]
    return [beside(first, *inputs).dtype for first in firsts]


def _is_array_like(x: Any) -> bool:
    """Any other object is one element to NumPy, which every call gets."""
    return hasattr(x, "__array__") or (
        isinstance(x, (*OPERAND_TYPES, Sequence)) and type(x) is not str
    )


class vectorize:
    """A function of numbers, or of the core axes of a `signature`, looped over whole arrays.

    Arguments broadcast, except those whose positions or keywords are `excluded`. The results have
    the dtypes `otypes`, or those of the first call. Without `pyfunc` this is a decorator.
    """

    def __init__(
        self,
        pyfunc: Callable[..., Any] | None = None,
        otypes: Any = None,
        doc: str | None = None,
        excluded: Iterable[int | str] | None = None,
        cache: bool = False,
        signature: str | None = None,
    ) -> None:
        if pyfunc is not None and not callable(pyfunc):
            raise TypeError(f"vectorize: pyfunc must be callable, not {type(pyfunc).__name__}")
        self.pyfunc = pyfunc
        self.otypes = None if otypes is None else [dt.as_dtype("vectorize", t) for t in otypes]
        self.excluded = set(excluded or ())
        self.signature = signature
        self._cores = None if signature is None else _cores(signature)
        self._doc = doc
        if pyfunc is not None:
            functools.update_wrapper(self, pyfunc, updated=())
        self.__doc__ = doc or self.__doc__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        function = self.pyfunc
        if function is None:
            (pyfunc,) = args
            return vectorize(pyfunc, self.otypes, self._doc, self.excluded, False, self.signature)
        given: dict[Any, Any] = dict(enumerate(args)) | kwargs
        keys = [key for key in given if key not in self.excluded]
        if self.signature is None:
            keys = [key for key in keys if _is_array_like(given[key])] or keys
        if not keys:
            return function(*args, **kwargs)

        def with_others(*values: Any) -> Any:
            now = given | dict(zip(keys, values, strict=True))
            return function(*[now[i] for i in range(len(args))], **{k: now[k] for k in kwargs})

        plain = not kwargs and len(keys) == len(args)
        return self._map(function if plain else with_others, arrays(*[given[k] for k in keys]))

    def _map(self, function: Callable[..., Any], inputs: list[Array]) -> Any:
        cores, outputs = self._cores or ([[]] * len(inputs), None)
        if len(cores) != len(inputs):
            raise TypeError(f"vectorize: wrong number of positional arguments for {self.signature}")
        lengths: dict[str, int] = {}
        loops = [_loop_shape(x.shape, core, lengths) for x, core in zip(inputs, cores, strict=True)]
        shape = broadcast("vectorize", *loops)
        if 0 in shape:
            return self._empty(shape, outputs, lengths, inputs[0])
        columns = []
        for x, loop in zip(inputs, loops, strict=True):
            own = x.shape[len(loop) :]
            items = broadcast_to(x, (*shape, *own)).reshape(prod(shape), *own)
            columns.append(items if own or is_traced(x) else items.tolist())
        calls = map(function, *columns)
        answers = list(map(_kept, calls) if outputs else calls)
        groups = list(zip(*answers, strict=True)) if isinstance(answers[0], tuple) else [answers]
        if any(len(each) != len(groups) for each in (self.otypes, outputs) if each is not None):
            raise ValueError(
                f"vectorize: wrong number of outputs for otypes or signature: {len(groups)}"
            )
        dtypes = self.otypes or _dtypes(function, inputs, columns, [group[0] for group in groups])
        results = []
        for position, (group, dtype) in enumerate(zip(groups, dtypes, strict=True)):
            result = asarray(list(group), dtype=dtype, device=inputs[0].device)
            core = outputs[position] if outputs else []
            if _loop_shape(result.shape[1:], core, lengths):
                raise ValueError(f"vectorize: a result of shape {result.shape[1:]} is no {core}")
            results.append(result.reshape((*shape, *result.shape[1:])))
        return results[0] if len(results) == 1 else tuple(results)

    def _empty(
        self, shape: Shape, outputs: list[list[str]] | None, lengths: dict[str, int], like: Array
    ) -> Any:
        if not self.otypes or any(name not in lengths for core in outputs or () for name in core):
            raise ValueError("vectorize: size 0 inputs need `otypes`, and no new output dimensions")
        results = [
            zeros((*shape, *[lengths[name] for name in core]), dtype=dtype, device=like.device)
            for dtype, core in zip(self.otypes, outputs or [[]] * len(self.otypes), strict=True)
        ]
        return results[0] if len(results) == 1 else tuple(results)
