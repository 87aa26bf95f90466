"""The one way by which a name or an option that we do not compute goes to SciPy.

A module lists what it computes in ``__all__``, and ends with ``__getattr__ =
rest_from_scipy(__name__)``. A function is marked `computed`, and raises `Unsupported` for
arguments that it leaves to SciPy.
"""

from __future__ import annotations

import importlib
import inspect
import pkgutil
import sys
from collections.abc import Callable
from functools import partial, singledispatch, wraps
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from operator import attrgetter
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from .._api.creation import asarray
from .._array import interop
from .._array.array import Array
from .._array.handle import can_lend
from .._array.operands import floats_beside
from .._base import dtypes as dt
from .._base.devices import GPU, Device
from .._base.quiet import quiet
from .._ir import counters

F = TypeVar("F", bound=Callable[..., Any])

_PREFIX = __name__.partition(".")[0] + "."
#: The names that each module computes, by SciPy's name for the module.
COMPUTED: dict[str, list[str]] = {}


class Unsupported(Exception):
    """SciPy is to make this call. The message says for what, such as "order above 3"."""


class Handover:
    """The arrays that one call hands to SciPy."""

    def __init__(self, name: str) -> None:
        self.name = name
        #: Where the results belong, once one of our arrays has been seen.
        self.device: Device | None = None
        #: The caller's array and SciPy's, by the identity of each.
        self.pairs: dict[int, tuple[Any, Any]] = {}
        #: The arrays that were copied, with what the copy held.
        self.copies: list[tuple[Array, Any, bytes]] = []

    def give(self, x: Array) -> Any:
        if id(x) not in self.pairs:
            if self.device is not GPU:
                self.device = x.device
            given = interop.to_numpy(self.name, x)
            self.pairs[id(x)] = self.pairs[id(given)] = x, given
            if not can_lend(x, None):
                self.copies.append((x, given, given.tobytes()))
        return self.pairs[id(x)][1]

    def take(self, value: Any) -> Any:
        if id(value) in self.pairs:
            return self.pairs[id(value)][0]
        if value.dtype not in dt.FROM_NUMPY:
            return value
        result = asarray(value, device=self.device)
        return result[()] if isinstance(value, np.generic) else result

    def write_back(self) -> None:
        """Keep what SciPy wrote to the copies, as it does to ``out`` and ``output``."""
        for x, given, before in self.copies:
            if given.tobytes() != before:
                x[...] = given


@singledispatch
def to_scipy(value: Any, handover: Handover) -> Any:
    """An argument as SciPy takes it. Our classes register their conversions."""
    if type(value) is Array:  # not registered, since a single number claims a scalar's class
        return handover.give(value)
    if type(value) in (tuple, list):
        items = [to_scipy(item, handover) for item in value]
        is_same = all([new is old for new, old in zip(items, value, strict=True)])
        return value if is_same else type(value)(items)  # SciPy may append to a list
    if type(value) is dict:
        entries = {key: to_scipy(item, handover) for key, item in value.items()}
        return value if all([entries[key] is value[key] for key in value]) else entries
    if isinstance(value, np.ndarray):  # which stays itself if it comes back, as ``out`` does
        handover.pairs[id(value)] = value, value
    if type(value) is Delegate:
        return value.__wrapped__
    return value


to_scipy.register(dt.DType, lambda dtype, handover: np.dtype(dtype._numpy))


@singledispatch
def from_scipy(value: Any, handover: Handover) -> Any:
    """A result with our arrays in place of NumPy's, also in tuples, lists and dicts."""
    if type(value) is np.ndarray:
        return handover.take(value)
    if type(value) is list:
        return [from_scipy(item, handover) for item in value]
    if isinstance(value, tuple):
        result = tuple.__new__(type(value), [from_scipy(item, handover) for item in value])
        if hasattr(value, "__dict__"):  # SciPy's results have more fields than they unpack to
            vars(result).update(vars(value))
        return result
    if isinstance(value, dict):
        value.update({key: from_scipy(item, handover) for key, item in value.items()})
    return value


def _scipy_module(name: str) -> ModuleType:
    if find_spec("scipy") is None:
        raise ModuleNotFoundError(f"{name}: this part needs SciPy; install it", name="scipy")
    return importlib.import_module(name)


def original(name: str) -> Any:
    """SciPy's own object of a dotted name, such as "scipy.stats.norm.fit"."""
    top, module, rest = name.split(".", 2)
    return attrgetter(rest)(_scipy_module(f"{top}.{module}"))


def call(
    name: str,
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    why: str | None = None,
) -> Any:
    """Call something of SciPy's through NumPy.

    `why` says why a function of ours did not compute this call, and then the results are ours.
    Otherwise they are ours only if an argument was, so that a filter's design stays NumPy's.
    """
    label = f"{name} ({why})" if why else name
    for profile in counters.active:
        profile.exports[label] += 1
    handover = Handover(label)
    result = function(*to_scipy(args, handover), **to_scipy(kwargs, handover))
    handover.write_back()
    if handover.device is None and why is None:
        return result

    def converted(item: Any) -> Any:  # NumPy's scalars stay where they are fields or indices
        return handover.take(item) if isinstance(item, np.inexact) else from_scipy(item, handover)

    if isinstance(result, np.generic):
        return handover.take(result)
    return tuple(map(converted, result)) if type(result) is tuple else converted(result)


def _accepts(function: Callable[..., Any], args: Any, kwargs: Any) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def computed(module: str, name: str | None = None) -> Callable[[F], F]:
    """Mark our form of a function in one of SciPy's modules, such as "spatial.distance".

    SciPy gets the call if ours raises `Unsupported`, or lacks one of the parameters.
    """

    def mark(function: F) -> F:
        own_name = name or function.__name__
        full_name, ours = f"scipy.{module}.{own_name}", quiet(function)

        @wraps(function)
        def dispatch(*args: Any, **kwargs: Any) -> Any:
            try:
                with floats_beside(*args, *kwargs.values()):
                    return ours(*args, **kwargs)
            except Unsupported as reason:
                why = str(reason)
            except TypeError:
                if _accepts(function, args, kwargs):
                    raise
                why = "other parameters"
            return call(full_name, original(full_name), args, kwargs, why)

        dispatch.__module__ = f"{_PREFIX}scipy.{module}"
        dispatch.__name__ = dispatch.__qualname__ = own_name
        return dispatch  # type: ignore[return-value]

    return mark


class Delegate:
    """A function, ufunc or distribution of SciPy's, whose calls and methods go through `call`."""

    def __init__(self, name: str, wrapped: Any, owner: Any = None) -> None:
        self._name, self.__wrapped__, self.__doc__ = name, wrapped, wrapped.__doc__
        #: The object whose attribute this is, unless that is a module.
        self._owner = owner

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return call(self._name, self.__wrapped__, args, kwargs)

    def __getattr__(self, name: str) -> Any:
        return delegated(f"{self._name}.{name}", getattr(self.__wrapped__, name), self)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For ``isinstance(stats.rice, stats.rv_continuous)``."""
        return type(self) if inspect.isroutine(self.__wrapped__) else type(self.__wrapped__)

    def __reduce_ex__(self, protocol: Any) -> Any:
        home, _, name = self._name.rpartition(".")
        if self._owner is not None and self._owner is not pkgutil.resolve_name(_PREFIX + home):
            return getattr, (self._owner, name)  # it has state, as a frozen distribution does
        # By name: to place one of SciPy's ufuncs, pickle would ask every imported module for it.
        return pkgutil.resolve_name, (_PREFIX + self._name,)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)


def delegated(name: str, value: Any, owner: Any = None) -> Any:
    """One of SciPy's objects as we offer it. Classes stay themselves, to catch and to subclass."""
    is_function = callable(value) and not isinstance(value, type)
    return Delegate(name, value, owner) if is_function else value


def _has_module(name: str) -> bool:
    try:
        return find_spec(name) is not None
    except ModuleNotFoundError:  # its parent is no package
        return False


def _public_names(module: str) -> list[str]:
    theirs = _scipy_module(module)
    listed = getattr(theirs, "__all__", None) or [x for x in dir(theirs) if x[0] != "_"]
    return sorted({*listed, *COMPUTED[module]})


def rest_from_scipy(module: str) -> Callable[[str], Any]:
    """The ``__getattr__`` of one of our modules. Its ``__all__`` grows by SciPy's names."""
    namespace, theirs = vars(sys.modules[module]), module.removeprefix(_PREFIX)
    COMPUTED[theirs] = namespace.pop("__all__", [])
    namespace["__dir__"] = partial(_public_names, theirs)

    def lookup(name: str) -> Any:
        if name == "__all__":
            return _public_names(theirs)
        if name == "__path__":  # so that `ModuleFinder` is asked for the modules below
            return []
        missing = AttributeError(f"module {module!r} has no attribute {name!r}")
        if name.startswith("_") and name != "__version__":
            raise missing
        if theirs == "scipy" and name != "__version__" and _has_module(f"{module}.{name}"):
            return importlib.import_module(f"{module}.{name}")
        try:
            value = getattr(_scipy_module(theirs), name)
        except AttributeError:
            raise missing from None
        if isinstance(value, ModuleType) and _has_module(f"{module}.{name}"):
            return importlib.import_module(f"{module}.{name}")
        return namespace.setdefault(name, delegated(f"{theirs}.{name}", value))

    return lookup


class ModuleFinder:
    """Makes, on import, each public module of SciPy's of which we compute nothing."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        theirs = name.removeprefix(_PREFIX)
        if not name.startswith(f"{_PREFIX}scipy.") or "._" in name or not _has_module(theirs):
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        module.__doc__ = f"{module.__name__.removeprefix(_PREFIX)}, through NumPy."
        vars(module)["__getattr__"] = rest_from_scipy(module.__name__)


def computed_names() -> dict[str, list[str]]:
    """All that we compute, by the module's name within SciPy."""
    package = sys.modules[__package__]
    for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(found.name)
    return {name.removeprefix("scipy."): names for name, names in sorted(COMPUTED.items()) if names}
