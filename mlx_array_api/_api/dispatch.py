"""Hand a call to NumPy if an operand carries a meaning: units, labels or a mask.

Our functions would read only the bare numbers of such an operand. So each public one that NumPy
has too is wrapped here, once. Code inside the package calls the bare functions.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import update_wrapper
from importlib import import_module
from importlib.util import find_spec
from itertools import chain, islice
from types import FunctionType
from typing import Any

import numpy as np

from .._array import interop
from .._array.array import Array
from .._array.foreign import takes_over
from .._array.handle import can_lend, is_number
from .._array.operands import WEAK, floats_beside
from .._base.config import current
from .._base.devices import Device
from .._base.dtypes import FROM_NUMPY, DType, float64
from .scripts import SCRIPTED, scripted
from .small_calls import EXACT, MEASURES, by_numpy

_PACKAGE = __name__.partition(".")[0]
#: The usual types of arguments, which need no second look.
PLAIN = frozenset(
    {Array, np.ndarray, DType, Device, str, type, type(None), *WEAK, *[d.type for d in FROM_NUMPY]}
)
_HOMES = (_PACKAGE, f"{_PACKAGE}.linalg", f"{_PACKAGE}.fft")
_SEQUENCES = (list, tuple)
_SCANNED, _DEPTH = 1024, 3  # of the lists inside a list, as `block` takes them

#: These are there to make our arrays of whatever they are given, or to store it.
_CONVERTERS = """
    array asarray asarray_chkfinite ascontiguousarray asfortranarray from_dlpack frombuffer fromiter
    load require save savez savez_compressed
""".split()  # noqa: SIM905
#: pandas and xarray take over ufuncs, and these, which call the operand's methods or operators, or
#: its `__array_wrap__`. Elsewhere NumPy takes their bare numbers, so we can compute.
_ASKING = """
    all any argmax argmin argpartition argsort array_split average cholesky choose clip compress
    cumprod cumsum delete diagflat diff dsplit ediff1d eigh fix flip hsplit imag insert inv isneginf
    isposinf isreal max mean median min moveaxis nanmedian permute_dims pinv prod ptp qr real repeat
    reshape rollaxis round solve split squeeze std sum svd swapaxes take take_along_axis transpose
    trim_zeros var vsplit
""".split()  # noqa: SIM905

#: The wrapper of each function, which all its names share.
_given_out: dict[FunctionType, Any] = {}
_wrappers: set[FunctionType] = set()


def _in_lists(items: Iterable[Any]) -> set[type]:
    """The types in nested lists that may take over."""
    found: set[type] = set()
    for _ in range(_DEPTH):
        kinds = set(map(type, items)) - PLAIN
        found |= kinds
        if kinds.isdisjoint(_SEQUENCES):
            break
        lists = [item for item in islice(items, _SCANNED) if type(item) in _SEQUENCES]
        items = list(islice(chain.from_iterable(lists), _SCANNED))
    return found


def _overrides_all(kind: type) -> bool:
    return hasattr(kind, "__array_function__")  # as subclasses of NumPy's array have too


def _is_taken_over(arguments: Iterable[Any], is_asking: bool) -> bool:
    for x in arguments:
        if (kind := type(x)) in PLAIN:
            continue
        if kind in _SEQUENCES:
            if PLAIN.issuperset(map(type, x)):
                continue
            if any([takes_over(inner) and _overrides_all(inner) for inner in _in_lists(x)]):
                return True
        elif takes_over(kind) and (is_asking or _overrides_all(kind)):
            return True
    return False


def _call_theirs(name: str, theirs: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Our arrays are lent, since the function may write to them."""
    owners: dict[int, Array] = {}

    def lent(x: Any) -> Any:
        if type(x) is Array:
            array = interop.to_numpy(name, x, None, False if can_lend(x, False) else None)
            if is_number(x):
                return array[()]
            owners[id(array)] = x
            return array
        if type(x) in _SEQUENCES:
            return type(x)(map(lent, x))
        return x._numpy if type(x) is DType else x

    args, kwargs = lent(args), {key: lent(value) for key, value in kwargs.items()}
    result = theirs(*args, **kwargs)
    return owners.get(id(result), result)


def as_ufunc(name: str, ours: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call NumPy's ufunc, or method such as "add.at", if an operand takes over, and else ours."""
    ufunc, _, method = name.partition(".")
    out = kwargs.get("out")
    given = (*args, *kwargs.values(), *(out if type(out) is tuple else ()))
    if not (_is_taken_over(given, True) and hasattr(np, ufunc)):
        return ours(*args, **kwargs)
    return _call_theirs(name, getattr(getattr(np, ufunc), method or "__call__"), args, kwargs)


def ufunc_attributes(name: str, nin: int) -> dict[str, Any]:
    """Those of NumPy's ufunc of this name, if there is one, less the dtypes that we lack."""
    theirs = getattr(np, name, None)
    if not isinstance(theirs, np.ufunc):
        return {"nin": nin, "nout": 1, "nargs": nin + 1, "signature": None}
    types = [loop for loop in theirs.types if set(loop).isdisjoint("gGmMO")]
    found = {key: getattr(theirs, key) for key in ("nin", "nout", "nargs", "signature")}
    return found | {"types": types, "ntypes": len(types)}


class _Unbound(staticmethod):  # type: ignore[type-arg]
    """A function that binds no `self` as an attribute of a class, as NumPy's ufuncs do not."""

    def __reduce__(self) -> str:
        return self.__name__


def _is_single_default() -> bool:
    return current().default_float is not float64


def _wrapped(function: FunctionType, module: str) -> Any:
    name = function.__name__
    measure = MEASURES.get(name) if module in _HOMES else None
    numpys = measure and by_numpy(_counterpart(module, name), measure)
    is_scripted = name in SCRIPTED and module in _HOMES
    # A script is the quickest way, but must not take over from NumPy if it rounds otherwise.
    is_script_last = is_scripted and measure and name not in EXACT
    ours = scripted(function) if is_script_last else function

    def call(*args: Any, **kwargs: Any) -> Any:
        if numpys and (result := numpys(args, kwargs)) is not None:
            return result
        # Every call pays for this, so a shape or a list of our arrays is looked through right here.
        for x in args:
            if type(x) not in PLAIN:
                if type(x) is not tuple and (type(x) is not list or _is_single_default()):
                    return carefully(args, kwargs)
                for item in x:
                    if type(item) not in PLAIN:
                        return carefully(args, kwargs)
        if not kwargs:
            return ours(*args)
        for x in kwargs.values():
            if type(x) not in PLAIN and not (type(x) is tuple and PLAIN.issuperset(map(type, x))):
                return carefully(args, kwargs)
        return ours(*args, **kwargs)

    def carefully(args: Any, kwargs: dict[str, Any]) -> Any:
        given = (*args, *kwargs.values())
        if _is_taken_over(given, True) and (theirs := _counterpart(module, name)):
            is_asking = name in _ASKING or isinstance(theirs, np.ufunc)
            if _is_taken_over(given, is_asking):
                return _call_theirs(name, theirs, args, kwargs)
        with floats_beside(*given):
            return function(*args, **kwargs)

    update_wrapper(call, function)
    first = scripted(call) if is_scripted and not is_script_last else call
    first.__module__ = module  # where pickles will find the wrapper
    return first


def _counterpart(module: str, name: str) -> Any:
    part = module.removeprefix(_PACKAGE).removeprefix("._numpy")
    if part == ".special":
        return find_spec("scipy") and getattr(import_module("scipy.special"), name, None)
    found: Any = np
    for step in (*part.split(".")[1:], name):
        found = getattr(found, step, None)
    return found


def public(module: str, member: Any) -> Any:
    """What a public module gives out for one of its members."""
    if type(member) is not FunctionType or member.__name__ in _CONVERTERS:
        return member
    if member in _wrappers:
        return member
    if module == _PACKAGE and (member.__name__[0] == "_" or not hasattr(np, member.__name__)):
        return member
    if member not in _given_out:
        call = _given_out[member] = _wrapped(member, module)
        _wrappers.add(call)
        if module == _PACKAGE and isinstance(getattr(np, member.__name__), np.ufunc):
            _given_out[member] = _Unbound(call)
            vars(_given_out[member]).update(ufunc_attributes(member.__name__, 0))
    return _given_out[member]


def publish(namespace: dict[str, Any]) -> None:
    """Apply `public` to what a module has listed in `__all__`, and has imported so far."""
    for name in namespace.keys() & namespace["__all__"]:
        namespace[name] = public(namespace["__name__"], namespace[name])
