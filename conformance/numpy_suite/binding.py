"""What a test file gets when it imports NumPy: our names, in modules shaped like NumPy's."""

from __future__ import annotations

import builtins
import functools
import importlib
import re
from types import ModuleType
from typing import Any

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._numpy.testing import taking_our_arrays

from . import scope

_TEST_FILE = re.compile(r"numpy[/\\]\w+[/\\]tests[/\\]test_\w+\.py$")
_REPLACED = {"numpy": xp} | {
    f"numpy.{name}": functools.reduce(getattr, name.split("."), xp)
    for name in ("fft", "linalg", "random", "testing", "lib.stride_tricks")
}
#: Modules with no arithmetic in them, or that users get from NumPy itself.
_KEPT = re.compile(
    r"numpy\.(_utils|dtypes|exceptions|ma|polynomial|testing\._private|typing|_core\.tests)\b"
)
#: Private names that tests use only to list dtypes, or to check an axis.
_HELPERS = {"normalize_axis_index", "normalize_axis_tuple"}
#: Files make arrays of other dtypes as they are imported, to give to tests as parameters.
_MAKERS = {"arange", "array", "can_cast", "dtype", "empty", "finfo", "full", "ones", "zeros"}
_MAKING_METHODS = ("astype", "__rsub__")
_OUR_CODES = "?bBhHiIlLqQnNpPefdFD"
#: Tests that loop over all dtypes loop over ours.
_DTYPE_LISTS = {
    "typecodes": {
        group: "".join(code for code in str(codes) if code in _OUR_CODES)
        for group, codes in np.typecodes.items()
    },
    "sctypes": {
        group: [
            getattr(xp, np.dtype(each).name) for each in types if np.dtype(each).char in _OUR_CODES
        ]
        for group, types in importlib.import_module("numpy._core").sctypes.items()
    },
}
_UFUNCS = {
    name: getattr(xp, name)
    for name, ufunc in vars(importlib.import_module("numpy._core.umath")).items()
    if isinstance(ufunc, np.ufunc) and vars(np).get(name) is ufunc and hasattr(xp, name)
}


class Binding:
    """Answers the imports of NumPy's test files, and notes what puts a test out of scope."""

    def __init__(self) -> None:
        self.collecting = True
        #: The rules that the running test has met.
        self.met: list[str] = []
        #: What was handed out from NumPy itself, with its rule, by `id`.
        self.foreign: dict[int, tuple[Any, str]] = {}
        self._modules: dict[str, ModuleType] = {}
        self._import = builtins.__import__
        self._while_collecting = pytest.MonkeyPatch()

    def start(self) -> None:
        builtins.__import__ = self._bound_import
        patch = self._while_collecting.setattr
        for name in _MAKING_METHODS:
            patch(xp.Array, name, _method_maker(name))
        for name, ufunc in _UFUNCS.items():  # files sort the ufuncs by NumPy's loops
            function = getattr(ufunc, "__func__", ufunc)
            patch(function, "types", getattr(np, name).types, raising=False)

    def end_collecting(self) -> None:
        self.collecting = False
        self._while_collecting.undo()

    def _bound_import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        module = self._import(name, globals, locals, fromlist, level)
        if name.partition(".")[0] == "numpy" and _TEST_FILE.search(
            (globals or {}).get("__file__", "")
        ):
            return self._module(module)
        return module

    def _module(self, real: ModuleType) -> ModuleType:
        name = real.__name__
        if name == "numpy.ma.testutils":
            return _for_our_arrays(real)
        if _KEPT.match(name) or name.partition(".")[0] != "numpy":
            return real
        if name not in self._modules:
            module = self._modules[name] = ModuleType(name)
            vars(module)["__getattr__"] = functools.partial(self._attribute, real)
            if name == "numpy._core.umath":  # tests look through it for every ufunc
                vars(module).update(_UFUNCS)
            if re.search(r"_tests$|_umath_linalg$", name):
                self.foreign[id(module)] = module, scope.INTERNALS
        return self._modules[name]

    def _attribute(self, module: ModuleType, name: str) -> Any:
        if name in _DTYPE_LISTS:
            return _DTYPE_LISTS[name]
        ours = _REPLACED.get(module.__name__)
        if ours is xp.testing and name.startswith("_"):
            return getattr(module, name)
        real = getattr(module, name) if ours is None else getattr(module, name, None)
        if name in scope.NAMES:
            return self._numpys(real, scope.NAMES[name])
        if isinstance(real, ModuleType) and real is not np.emath:
            return self._module(real)
        if name in _HELPERS or (name.startswith("__") and real is not None):
            return real
        if ours is None or name.startswith("_"):
            # A private module's name for a public function stands for ours.
            homes = (home for home in _REPLACED if self._exports(home, name, real))
            if (home := next(homes, None)) is None:
                return self._numpys(getattr(module, name), scope.INTERNALS)
            ours = _REPLACED[home]
        if not self.collecting:
            return getattr(ours, name)
        if not hasattr(ours, name) and callable(real):
            return functools.wraps(real, updated=())(lambda *_, **__: getattr(ours, name))
        if ours is xp and name in _MAKERS:
            return _Maker(getattr(ours, name), real)
        return getattr(ours, name)

    @staticmethod
    def _exports(home: str, name: str, real: Any) -> bool:
        module = importlib.import_module(home)
        return not name.startswith("_") and getattr(module, name, module) is real

    def _numpys(self, real: Any, rule: str) -> Any:
        self.met.append(rule)
        if not self.collecting:
            pytest.skip(rule)  # NumPy's C test modules would take our arrays for theirs, and crash
        if callable(real) or isinstance(real, ModuleType):
            self.foreign[id(real)] = real, rule
        return real


class _Maker:
    """Our function, or NumPy's for a dtype that we lack. It serves only until the tests start."""

    def __init__(self, ours: Any, real: Any) -> None:
        self.ours, self.real, self.__name__ = ours, real, real.__name__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return self.ours(*args, **kwargs)
        except (TypeError, OverflowError) as error:
            if not scope.is_refusal(error):
                raise
        return self.real(*args, **kwargs)


def _method_maker(name: str) -> Any:
    def real(x: Any, *args: Any, **kwargs: Any) -> Any:
        return getattr(np.array(x), name)(*args, **kwargs)

    maker = _Maker(getattr(xp.Array, name), real)
    return lambda *args, **kwargs: maker(*args, **kwargs)


def _for_our_arrays(assertions: ModuleType) -> ModuleType:
    """A module of assertions that know an array only by its class, to be given NumPy's."""
    module = ModuleType(assertions.__name__)
    for name, member in vars(assertions).items():
        vars(module)[name] = taking_our_arrays(member) if "_equal" in name else member
    return module


def settle(value: Any) -> Any:
    """Our own function for one that stood in for it while the files were imported."""
    return value.ours if type(value) is _Maker else value


def has_other_dtype(value: Any) -> bool:
    """Whether this is NumPy's array, scalar or dtype of a kind that we lack."""
    dtype = value.dtype if isinstance(value, np.ndarray | np.generic) else value
    return issubclass(type(dtype), np.dtype) and not (dtype.char in _OUR_CODES and dtype.isnative)
