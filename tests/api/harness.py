"""Describe a call once, and make it with both NumPy and this namespace."""

import contextlib
import math
import operator
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._base.config import override
from tests.support import (
    DTYPES,
    LARGE,
    allowing_empty_slices,
    array,
    assert_same,
    default_device,
    sample,
)

#: In a call, the dtype under test.
DTYPE = type("DTYPE", (), {})
#: The shape of a matrix with just over LARGE elements.
BIG = (379, 397)


def special_values(dtype):
    """The ends of a dtype's range, its zeros, and what is not finite."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        values = [info.min, info.min + 1, -2, -1, 0, 1, 2, 7, info.bits, info.max - 1, info.max]
        return np.array([value for value in values if value >= info.min], dtype)
    if dtype.kind == "c":
        parts = [0.0, -0.0, 1.5, -2.0, np.inf, -np.inf, np.nan]
        return np.array([complex(real, imag) for real in parts for imag in parts], dtype)
    info = np.finfo(dtype)
    sizes = [0, info.smallest_normal, 0.5, 1, 1.5, 2, 2.5, info.max, np.inf]
    return np.array([*sizes, *[-float(size) for size in sizes], np.nan], dtype)


@dataclass(frozen=True)
class Data:
    """An array argument: seeded values, passed through `then`, in the dtype under test."""

    shape: tuple
    then: Callable | None = None
    dtype: str | None = None

    def __repr__(self):
        return f"<{self.dtype or 'data'} {self.shape}>"


def X(*shape, then=None, dtype=None):
    return Data(shape, then, dtype)


@lru_cache(maxsize=1024)
def _values(data, dtype, seed):
    values = sample(data.shape, data.dtype or dtype, seed)
    return values if data.then is None else np.asarray(data.then(values)).astype(values.dtype)


def special(x):
    """Special values, repeated and shuffled, with a few ordinary ones among them."""
    pool = np.concatenate([special_values(x.dtype), x.ravel()[:4]])
    return np.random.default_rng(x.size).choice(pool, x.shape)


def some_special(x):
    """Like `special`, but most rows and columns stay finite."""
    return np.where(np.random.default_rng(x.size).random(x.shape) < 0.15, special(x), x)


def few(x):
    """Only a few distinct values, zero among them."""
    if x.dtype.kind in "fc":
        return np.round(x) + 0
    return x if x.dtype.kind == "b" else x % 4


def near_one(x):
    """Values whose sums do not cancel, and whose long products stay in range."""
    return 1 + x / 1024 if x.dtype.kind in "fc" else x | True


def strided(values):
    """Our array with these values, as a reversed, stepped and transposed view."""
    if not values.ndim:
        return array([values, values])[1, ...]
    return array(np.repeat(values.T, 2, axis=0)[::-1].copy())[::-2].T


def pending(values):
    """Our array with these values, not yet computed."""
    x = array(values)
    with override(small=0):
        return xp.where(array(True), x, x)


class Call:
    """The arguments of one call."""

    def __init__(self, *args, **kwargs):
        self.args, self.kwargs = args, kwargs

    def __repr__(self):
        keywords = [f"{key}={value!r}" for key, value in self.kwargs.items()]
        return f"({', '.join([*map(repr, self.args), *keywords])})"

    def bind(self, dtype, convert):
        """The arguments for a dtype, with each array passed through `convert`."""
        seeds = iter(range(99))

        def build(item):
            if isinstance(item, Data):
                return convert(_values(item, dtype, next(seeds)))
            if isinstance(item, list):
                return [build(each) for each in item]
            return np.dtype(dtype) if item is DTYPE else item

        return build(list(self.args)), {key: build(value) for key, value in self.kwargs.items()}

    @property
    def arrays(self):
        items = [each for x in self.args for each in (x if isinstance(x, list) else [x])]
        return [x for x in items if isinstance(x, Data)]

    @property
    def is_large(self):
        return any(math.prod(x.shape) >= LARGE for x in self.arrays)


@dataclass(frozen=True)
class Row:
    """Calls of one function, and how closely they must agree with NumPy."""

    name: str
    calls: list
    #: The error allowed, in epsilons of each element; of the largest element if `normwise`.
    ulps: float = 0
    normwise: bool = False
    #: Takes the place of NumPy's function, where the standard asks for something else.
    reference: Callable | None = None
    #: Reduces results, as NumPy arrays, to what is determined about them.
    invariants: Callable | None = None
    dtypes: tuple = tuple(DTYPES)
    signed_zeros: bool = True

    def ours(self, call, dtype, convert=array):
        args, kwargs = call.bind(dtype, convert)
        with allowing_empty_slices():
            return operator.attrgetter(self.name)(xp)(*args, **kwargs)

    def numpys(self, call, dtype, convert=np.array):
        args, kwargs = call.bind(dtype, convert)
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            return (self.reference or operator.attrgetter(self.name)(np))(*args, **kwargs)

    def cases(self, dtypes=DTYPES):
        """Each small call and dtype that NumPy takes, with its result."""
        for call in self.calls:
            for dtype in () if call.is_large else [d for d in self.dtypes if d in dtypes]:
                try:
                    expected = self.numpys(call, dtype)
                except TypeError:
                    continue
                yield call, dtype, expected


def rows(names, calls, **how):
    return [Row(name, calls, **how) for name in names.split()]


@contextlib.contextmanager
def noting(*context):
    """Say which case of a loop failed."""
    try:
        yield
    except BaseException as error:
        error.add_note(" ".join(map(str, context)))
        raise


def assert_agrees(actual, expected, row):
    if row.invariants is not None:
        _assert_alike(actual, expected)
        ours = row.invariants(*map(np.array, actual if isinstance(actual, tuple) else [actual]))
        theirs = row.invariants(*(expected if isinstance(expected, tuple) else [expected]))
        assert_agrees(tuple(map(array, ours)), tuple(theirs), replace(row, invariants=None))
    elif isinstance(expected, tuple):
        _assert_alike(actual, expected)
        for pair in zip(actual, expected, strict=True):
            assert_agrees(*pair, row)
    elif isinstance(expected, np.ndarray | np.generic):
        _assert_values(actual, np.asarray(expected), row)
    else:
        assert actual == expected


def _assert_alike(actual, expected):
    if isinstance(expected, tuple):
        assert isinstance(actual, tuple)
        assert getattr(actual, "_fields", None) == getattr(expected, "_fields", None)
        for pair in zip(actual, expected, strict=True):
            _assert_alike(*pair)
    elif isinstance(expected, np.ndarray):
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)


def _assert_values(actual, expected, row):
    assert isinstance(actual, xp.Array)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    values = np.array(actual)
    if values.dtype == expected.dtype and values.tobytes() == expected.tobytes():
        return
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0) if row.normwise else 0
    assert_same(actual, expected, row.ulps, scale)
    if row.signed_zeros and not row.normwise and expected.dtype.kind == "f":
        zeros = expected == 0
        np.testing.assert_array_equal(np.signbit(values[zeros]), np.signbit(expected[zeros]))


def check(row):
    """Every call, in every dtype, gives NumPy's result, or like NumPy a TypeError."""
    compared = 0
    for dtype in row.dtypes:
        for call in row.calls:
            with noting(f"{row.name}{call} with {dtype}"):
                try:
                    expected = row.numpys(call, dtype)
                except TypeError:
                    with pytest.raises(TypeError, match=row.name.rpartition(".")[2]):
                        row.ours(call, dtype)
                    continue
                for convert in (array,) if call.is_large else (array, strided):
                    actual = row.ours(call, dtype, convert)
                    assert_agrees(actual, expected, row)
                    if call.arrays and isinstance(actual, xp.Array):
                        assert actual.device == default_device()
                    compared += 1
    assert compared


def each_row(table):
    return pytest.mark.parametrize("row", table, ids=[row.name for row in table])
