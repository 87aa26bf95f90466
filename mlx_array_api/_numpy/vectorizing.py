"""Python's functions of single elements, applied to arrays in a loop."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable
from math import prod
from typing import Any

from .. import _dtypes as dt
from .._api.creation import asarray
from .._api.manipulation import broadcast_arrays, broadcast_to
from .._api.ufuncs import binary_ufunc, unary_ufunc
from .._array.array import Array, as_array
from .._array.handle import load
from .._devices import GPU
from .._ir.node import TRACED
from .._shapes import Shape, broadcast

_CORE = r"\((?:\w+(?:,\w+)*)?\)"
_SIGNATURE = re.compile(rf"{_CORE}(?:,{_CORE})*->{_CORE}(?:,{_CORE})*")


def _parse(signature: str) -> list[list[list[str]]]:
    """The names of the core axes of each input, and of each output."""
    text = re.sub(r"\s", "", signature)
    if not _SIGNATURE.fullmatch(text):
        raise ValueError(f"vectorize: {signature!r} is not a signature like '(m,n),(n)->(m)'")
    return [
        [re.findall(r"\w+", core) for core in re.findall(_CORE, side)] for side in text.split("->")
    ]


def _items(x: Array, loop: Shape, core: Shape) -> list[Any]:
    rows = broadcast_to(x, loop + core).reshape(prod(loop), *core)
    # Python's numbers are far quicker, but a transform could not follow them.
    return list(rows) if core or load(rows).route is TRACED else rows.tolist()


class vectorize:
    """Make a function of scalars, or of the core axes of a `signature`, broadcast over arrays.

    As in NumPy it is a loop in Python, and the first result decides the dtype unless `otypes` does.
    Arguments that `excluded` names, by position or keyword, are passed whole.
    The fast way is `vmap`.
    """

    def __init__(
        self,
        pyfunc: Callable[..., Any] | None = None,
        otypes: Iterable[Any] | None = None,
        doc: str | None = None,
        excluded: Iterable[int | str] | None = None,
        cache: bool = False,
        signature: str | None = None,
    ) -> None:
        self.otypes = [dt.as_dtype("vectorize", one) for one in otypes or ()]
        self.excluded = set(excluded or ())
        self.signature = signature
        self._cores = _parse(signature) if signature else None
        self._doc = doc
        self._adopt(pyfunc)

    def _adopt(self, pyfunc: Any) -> None:
        self.pyfunc = pyfunc
        if pyfunc is not None:
            functools.update_wrapper(self, pyfunc, updated=())
        self.__doc__ = self._doc or self.__doc__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.pyfunc is None:  # used as a decorator with options
            self._adopt(*args, **kwargs)
            return self
        given: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}
        arrays = {k: as_array("vectorize", v) for k, v in given.items() if k not in self.excluded}
        inputs, outputs = self._cores or ([[]] * len(arrays), None)
        if len(inputs) != len(arrays):
            raise TypeError(f"vectorize: expected {len(inputs)} arrays, got {len(arrays)}")
        lengths: dict[str, int] = {}
        cores = [
            _core(x.shape, names, lengths) for x, names in zip(arrays.values(), inputs, strict=True)
        ]
        pairs = list(zip(arrays.values(), cores, strict=True))
        loop = broadcast("vectorize", *[x.shape[: x.ndim - len(core)] for x, core in pairs])
        results = []
        for items in (
            zip(*[_items(x, loop, core) for x, core in pairs], strict=True) if pairs else [()]
        ):
            now = given | dict(zip(arrays, items, strict=True))
            result = self.pyfunc(*[now.pop(i) for i in range(len(args))], **now)
            results.append(result if isinstance(result, tuple) else (result,))
        device = GPU if any([x.device is GPU for x in arrays.values()]) else None
        gathered = self._gather(
            results, loop, outputs, lengths, device or (pairs[0][0].device if pairs else None)
        )
        return gathered[0] if len(gathered) == 1 else tuple(gathered)

    def _gather(
        self, results: list[Any], loop: Shape, outputs: Any, lengths: dict[str, int], device: Any
    ) -> list[Array]:
        if not results and not self.otypes:
            raise ValueError("vectorize: an empty input needs otypes")
        dtypes = self.otypes or [asarray(first, device=device).dtype for first in results[0]]
        outputs = outputs or [[]] * len(dtypes)
        if {len(dtypes), *map(len, results)} != {len(outputs)}:
            raise ValueError(f"vectorize: the function must return {len(outputs)} results")
        gathered = []
        for index, (dtype, names) in enumerate(zip(dtypes, outputs, strict=True)):
            x = asarray([result[index] for result in results], dtype, device=device)
            if results and x.ndim != 1 + len(names):
                raise ValueError(f"vectorize: a result has shape {x.shape[1:]}; give its signature")
            if not results and not lengths.keys() >= set(names):
                raise ValueError(f"vectorize: an empty input leaves the axes {names} unknown")
            core = _core(x.shape, names, lengths) if results else [lengths[n] for n in names]
            gathered.append(x.reshape((*loop, *core)))
        return gathered


def _core(shape: Shape, names: list[str], lengths: dict[str, int]) -> Shape:
    """The last axes of a shape, which must agree with the lengths that their names have had."""
    core = shape[len(shape) - len(names) :]
    if len(names) > len(shape) or any(
        lengths.setdefault(name, length) != length for name, length in zip(names, core, strict=True)
    ):
        raise ValueError(f"vectorize: shape {shape} does not fit the axes {names}, given {lengths}")
    return core


def frompyfunc(func: Callable[..., Any], /, nin: int, nout: int, *, identity: Any = None) -> Any:
    """A function of `nin` scalars as a ufunc. It gives numbers, where NumPy's gives objects."""

    def apply(*args: Any) -> Any:
        if len(args) != nin:
            raise TypeError(f"frompyfunc: expected {nin} operands, got {len(args)}")
        arrays = broadcast_arrays(*args)
        rows = [
            func(*items) for items in zip(*[_items(x, x.shape, ()) for x in arrays], strict=True)
        ]
        columns = [rows] if nout == 1 else [[row[i] for row in rows] for i in range(nout)]
        results = [asarray(c, device=arrays[0].device).reshape(arrays[0].shape) for c in columns]
        return results[0] if nout == 1 else tuple(results)

    # Not the function's own name, by which the methods would take it for one of ours.
    apply.__name__ = f"{getattr(func, '__name__', 'function')} (vectorized)"
    if nout != 1 or nin > 2:
        return apply
    function: Any = unary_ufunc(apply) if nin == 1 else binary_ufunc(apply)
    if nin == 2:
        function.identity = function.reduce.__self__.identity = identity
    return function
