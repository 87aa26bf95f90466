"""A law as SciPy offers it: shifted and scaled, with its conventions outside the support."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from importlib import import_module
from math import inf
from types import MethodType
from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._array.array import Array
from ..._base.quiet import quiet
from .._arguments import operands
from .._delegation import Handover, Unsupported, call, delegated, original, to_scipy
from ._law import Law

#: Each function's value below the support and above it.
_TAILS = {"cdf": (0.0, 1.0), "sf": (1.0, 0.0), "logcdf": (-inf, 0.0), "logsf": (0.0, -inf)}
_DENSITIES = {False: ("pdf", "logpdf"), True: ("pmf", "logpmf")}


@dataclass
class _Placed:
    """A law with a location and a scale."""

    law: Law
    loc: Array
    scale: Array

    def _standard(self, x: Array) -> Array:
        return x - self.loc if self.law.is_discrete else (x - self.loc) / self.scale

    def density(self, x: Array, is_log: bool) -> Array:
        law, z = self.law, self._standard(x)
        low, high = law.support()
        if law.is_discrete:
            z = xp.stop_gradient(z)
            found = law.logpdf(z) if is_log else law.pdf(z)
            outside = (z < low) | (z > high) | (z > xp.floor(z)) | (z == inf)
        else:
            found = law.logpdf(z) - xp.log(self.scale) if is_log else law.pdf(z) / self.scale
            if low == -inf:
                return found
            outside = (z <= low if law.is_open else z < low) | (
                z == inf if high == inf else z > high
            )
        return xp.where(outside, -inf if is_log else 0.0, found)

    def tail(self, x: Array, name: str) -> Array:
        law, z = self.law, self._standard(x)
        (low, high), (below, above) = law.support(), _TAILS[name]
        z = xp.floor(xp.stop_gradient(z)) if law.is_discrete else z
        found = getattr(law, name)(z)
        if not law.is_discrete and low == -inf:
            return found
        found = xp.where(z < low if law.is_discrete else z <= low, below, found)
        return xp.where(z >= high, above, found)

    def quantile(self, q: Array, name: str) -> Array:
        low, high = self.law.support()
        ends = low - self.law.is_discrete, high
        first, last = ends if name == "ppf" else ends[::-1]
        found = xp.where((q > 0) & (q < 1), getattr(self.law, name)(q), xp.nan)
        return xp.where(q == 0, first, xp.where(q == 1, last, found)) * self.scale + self.loc

    @quiet  # the formulas are applied outside the support too
    def compute(self, name: str, x: Array) -> Array:
        if name in _TAILS:
            found = self.tail(x, name)
        elif name in ("ppf", "isf"):
            found = self.quantile(x, name)
        else:
            found = self.density(x, name.startswith("log"))
        is_valid = self.scale > 0
        for condition in self.law.conditions():
            is_valid = is_valid & condition
        found = xp.where(is_valid, found, xp.nan)
        return found if found.ndim else found[()]


class _Proxy:
    """It stands for one of SciPy's objects, which has whatever it lacks."""

    _name: str
    _theirs: Any

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name in ("_name", "_theirs"):
            raise AttributeError(name)
        value = getattr(self._theirs, name)
        return value if name.startswith("_") else delegated(f"{self._name}.{name}", value, self)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._theirs, name, value)  # such as `random_state`

    def __dir__(self) -> list[str]:
        return dir(self._theirs)

    def __repr__(self) -> str:
        return repr(self._theirs)


def _method(name: str, summary: str) -> Callable[..., Array]:
    def method(self: Distribution, /, *args: Any, **kwds: Any) -> Array:
        try:
            return self._compute(name, args, kwds)
        except Unsupported as reason:
            theirs = getattr(self._theirs, name)
            return call(f"{self._name}.{name}", theirs, args, kwds, str(reason))

    method.__name__, method.__doc__ = name, summary
    return method


class Distribution(_Proxy):
    """One of SciPy's distributions. Each method takes `x`, the shapes, `loc` and `scale`.

    Results are float64, as SciPy's are. Calling it with the parameters freezes them.
    """

    _law: type[Law]
    _parameters: list[str]

    def __init__(self, name: str, law: type[Law]) -> None:
        shapes = [field.name for field in fields(law)]
        parameters = [*shapes, "loc"] if law.is_discrete else [*shapes, "loc", "scale"]
        theirs = original(name := f"scipy.stats.{name}")
        vars(self).update(_name=name, _theirs=theirs, _law=law, _parameters=parameters)
        vars(self)["__doc__"] = theirs.__doc__

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For ``isinstance(stats.norm, stats.rv_continuous)``."""
        return type(self._theirs)

    def __reduce_ex__(self, protocol: Any) -> Any:
        """SciPy's object has the state of the random numbers."""
        return _copy_of, (self._name.rpartition(".")[2],), {"_theirs": self._theirs}

    def _bound(self, args: tuple[Any, ...], kwds: dict[str, Any], *first: str) -> list[Any]:
        """The arguments in order, with the shapes, `loc` and `scale` last."""
        names = [*first, *self._parameters]
        given = {"loc": 0.0, "scale": 1.0} | dict(zip(names, args, strict=False)) | kwds
        fits = len(args) <= len(names) and kwds.keys() <= {*names[len(args) :]}
        if not fits or not given.keys() >= {*names}:
            raise Unsupported("other parameters")
        return [given[name] for name in dict.fromkeys((*names, "scale"))]

    def _compute(self, name: str, args: tuple[Any, ...], kwds: dict[str, Any]) -> Array:
        first = "q" if name in ("ppf", "isf") else "k" if self._law.is_discrete else "x"
        arrays = operands(*[_exact(x) for x in self._bound(args, kwds, first)])
        if any([x.dtype.kind == "c" for x in arrays]):
            raise Unsupported("complex numbers")
        x, *shapes, loc, scale = (x.astype(xp.float64, copy=False) for x in arrays)
        return _Placed(self._law(*shapes), loc, scale).compute(name, x)

    def freeze(self, *args: Any, **kwds: Any) -> Any:
        """The distribution with these parameters."""
        try:
            self._bound(args, kwds)
        except Unsupported:
            return call(self._name, self._theirs, args, kwds)
        return Frozen(self, args, kwds)

    __call__ = freeze
    cdf = _method("cdf", "The probability of a value up to `x`.")
    logcdf = _method("logcdf", "The logarithm of `cdf`.")
    sf = _method("sf", "The probability of a value above `x`.")
    logsf = _method("logsf", "The logarithm of `sf`.")
    ppf = _method("ppf", "The least value at which `cdf` reaches `q`.")
    isf = _method("isf", "The least value at which `sf` falls to `q`.")


class Continuous(Distribution):
    pdf = _method("pdf", "The density.")
    logpdf = _method("logpdf", "The logarithm of the density.")


class Discrete(Distribution):
    pmf = _method("pmf", "The mass.")
    logpmf = _method("logpmf", "The logarithm of the mass.")


def _exact(x: Any) -> Any:
    """Python's floats keep their digits, whatever a device's default dtype."""
    return np.float64(x) if type(x) is float else x


def _copy_of(name: str) -> Any:
    first = getattr(import_module(__package__), name)
    return type(first)(name, first._law)


class Frozen(_Proxy):
    """A distribution with its parameters."""

    dist: Distribution
    args: tuple[Any, ...]
    kwds: dict[str, Any]

    def __init__(self, dist: Distribution, args: tuple[Any, ...], kwds: dict[str, Any]) -> None:
        vars(self).update(_name=dist._name, dist=dist, args=args, kwds=kwds)

    @cached_property
    def _theirs(self) -> Any:
        return call(self._name, self.dist._theirs, self.args, self.kwds)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        kind = "discrete" if self.dist._law.is_discrete else "continuous"
        return getattr(import_module("scipy.stats._distn_infrastructure"), f"rv_{kind}_frozen")

    def __reduce_ex__(self, protocol: Any) -> Any:
        return Frozen, (self.dist, self.args, self.kwds), {"_theirs": self._theirs}

    def __getattr__(self, name: str) -> Any:
        if name not in (*_TAILS, "ppf", "isf", *_DENSITIES[self.dist._law.is_discrete]):
            return super().__getattr__(name)

        def method(self: Frozen, /, *point: Any, **named: Any) -> Array:
            if len(point) + len(named) != 1:
                raise TypeError(f"{name}: a frozen distribution takes one argument")
            return getattr(self.dist, name)(*point, *named.values(), *self.args, **self.kwds)

        method.__name__ = name
        return MethodType(method, self)


def _give(value: Any, handover: Handover) -> Any:
    if type(value) in (Continuous, Discrete, Frozen):
        return value._theirs
    if type(value) is MethodType and type(value.__self__) in (Continuous, Discrete, Frozen):
        return getattr(_give(value.__self__, handover), value.__name__)  # kstest(x, norm.cdf)
    return to_scipy.dispatch(object)(value, handover)


to_scipy.register(MethodType, _give)
for _kind in ("rv_continuous", "rv_discrete", "distributions.rv_frozen"):  # the classes they claim
    to_scipy.register(original(f"scipy.stats.{_kind}"), _give)
