"""The calls by which each function of the main namespace is compared with NumPy."""

import numpy as np

from tests.api.harness import (
    BIG,
    DTYPE,
    Call,
    Row,
    X,
    few,
    near_one,
    rows,
    some_special,
    special,
    special_values,
)
from tests.support import COMPLEX, DTYPES, FLOATS, INTEGERS, LARGE

REAL = ("bool", *INTEGERS, *FLOATS)
NUMERIC = (*INTEGERS, *FLOATS, *COMPLEX)
INEXACT = (*FLOATS, *COMPLEX)

SCALAR, EMPTY, VECTOR, MATRIX, CUBE = X(), X(2, 0, 3), X(7), X(4, 5), X(3, 4, 5)
SPECIAL = X(12, 21, then=special)
ANY_SHAPE = [SCALAR, EMPTY, CUBE, SPECIAL, X(*BIG)]


def index(*shape, below):
    """Indices into an axis of length `below`, from both ends."""
    return X(*shape, dtype="int64", then=lambda i: i % (2 * below) - below)


# Creation

SHAPES = [(), 0, 3, (2, 0), (2, 3), [np.int8(2), 1], BIG]
NEW = [Call(shape, dtype=DTYPE) for shape in SHAPES]
LIKE = [*map(Call, ANY_SHAPE), Call(X(2, 3, dtype="int8"), dtype=DTYPE)]


def no_values(x):
    return ()


CREATION = [
    *rows("zeros ones", NEW),
    *rows("zeros_like ones_like", LIKE),
    Row("empty", NEW, invariants=no_values),
    Row("empty_like", LIKE, invariants=no_values),
    Row(
        "full",
        [
            *[Call(shape, 3, dtype=DTYPE) for shape in SHAPES],
            *[Call((2, 3), value, dtype=DTYPE) for value in (True, 2.5, -0.0)],
            Call((2, 3), SCALAR),
            Call((2, 7), VECTOR),
        ],
    ),
    Row("full", [Call(2, 2**63 - 1), Call(2, 2**63)], dtypes=("int64",)),
    Row("full_like", [*[Call(x, 3) for x in ANY_SHAPE], Call(MATRIX, SCALAR)]),
    Row(
        "asarray",
        [
            *map(Call, ANY_SHAPE),
            *[Call(data, dtype=DTYPE) for data in (1, [], [[1, 0], [2.5, True]], range(4))],
            Call([VECTOR, VECTOR]),
            Call(X(3, dtype="uint8"), dtype=DTYPE),
        ],
    ),
    Row("from_dlpack", [*map(Call, ANY_SHAPE)]),
    Row(
        "arange",
        [
            Call(*bounds, dtype=DTYPE)
            for bounds in [(5,), (0,), (2, 9), (9, 2), (9, 2, -3), (1, 100, 7), (0.5, 9, 1.25)]
        ],
        dtypes=NUMERIC,
    ),
    Row(
        "arange",
        [
            Call(*bounds, dtype=DTYPE)
            for bounds in [(0, 1, 0.1), (1, 1.3, 0.1), (0, LARGE / 10, 0.1), (0, 1, np.inf)]
        ],
        dtypes=("float64", "complex128"),
    ),
    Row("arange", [Call(LARGE), Call(2**62, 2**62 + 3), Call(np.int8(3))], dtypes=("int64",)),
    Row(
        "linspace",
        [
            Call(2, 100, num, endpoint=endpoint, dtype=DTYPE)
            for num in (0, 1, 2, 50)
            for endpoint in (True, False)
        ],
    ),
    Row(
        "linspace",
        [
            Call(-0.1, 1e7, LARGE, dtype=DTYPE),
            Call(0, 1e-322, 100, dtype=DTYPE),
            Call(X(3), X(2, 1), 4),
        ],
        ulps=2,
        normwise=True,
        dtypes=INEXACT,
    ),
    Row("linspace", [Call(SCALAR, SCALAR, 99), Call(0.1, SCALAR, 99)], dtypes=FLOATS),
    Row(
        "logspace",
        [
            Call(-3, 5, dtype=DTYPE),
            Call(0, 9, 0, dtype=DTYPE),
            Call(SCALAR, X(3), 7, base=2, endpoint=False),
        ],
        ulps=8,
        dtypes=INEXACT,
    ),
    Row(
        "diag",
        [
            *[Call(x, k) for x in (X(0), X(21, then=special), MATRIX) for k in (-9, -1, 0, 2)],
            Call(X(BIG[1])),
        ],
    ),
    Row("linspace", [Call(1j, 2, 5, dtype=DTYPE)], dtypes=COMPLEX),
    Row(
        "eye",
        [
            *[Call(*sides, dtype=DTYPE) for sides in [(0,), (3,), (3, 0), BIG]],
            *[Call(3, 4, k=k, dtype=DTYPE) for k in (-9, -1, 2, 9)],
        ],
    ),
    *rows(
        "tril triu",
        [*map(Call, ANY_SHAPE[1:]), Call(VECTOR), *[Call(CUBE, k=k) for k in (-9, -1, 2, 9)]],
    ),
    Row(
        "meshgrid",
        [
            Call(),
            Call(VECTOR),
            Call(VECTOR, X(0)),
            Call(X(BIG[0]), X(BIG[1])),
            *[Call(X(2), X(3), X(4), indexing=order) for order in ("xy", "ij")],
        ],
    ),
]


# Data types


def castable(x):
    """Values from 0 to 100, which every dtype holds."""
    return np.minimum(np.abs(x.real.astype(float)) * 30, 100)


KINDS = ["bool", "signed integer", "unsigned integer", "integral", "real floating"]
KINDS += ["complex floating", "numeric", ("bool", "integral"), (), np.dtype("int8")]

DATA_TYPES = [
    Row("astype", [Call(X(3, 4, then=castable), np.dtype(to)) for to in DTYPES], dtypes=REAL),
    Row("astype", [Call(SPECIAL, np.dtype(to)) for to in INTEGERS], dtypes=INTEGERS),
    Row("astype", [Call(SPECIAL, np.dtype(to)) for to in FLOATS], dtypes=REAL),
    Row("astype", [Call(x, np.dtype(to)) for x in ANY_SHAPE for to in ("bool", "complex64")]),
    Row("can_cast", [Call(x, np.dtype(to)) for x in (DTYPE, VECTOR) for to in DTYPES]),
    Row("isdtype", [Call(DTYPE, kind) for kind in KINDS]),
    Row(
        "result_type",
        [
            *[Call(DTYPE, np.dtype(a), np.dtype(b)) for a in DTYPES for b in DTYPES],
            *[Call(VECTOR, scalar) for scalar in (True, 1, 1.0, 1j, np.float32(1), np.int64(1))],
            Call(1.0, DTYPE, 1j),
        ],
    ),
]


# Elementwise functions

UNARY = [*map(Call, ANY_SHAPE)]
ORDINARY_UNARY = [Call(x) for x in ANY_SHAPE if x is not SPECIAL]


def _every_special(x):
    return np.resize(special_values(x.dtype), x.shape)


def _pairs(then=None):
    shapes = [((), ()), ((2, 0, 3), (3,)), ((3, 1, 5), (4, 1)), ((7,), ()), (BIG, BIG)]
    return [Call(X(*left), X(*right, then=then)) for left, right in shapes]


SPECIAL_PAIRS = Call(X(49, 1, then=_every_special), X(49, then=_every_special))
BINARY = [*_pairs(), SPECIAL_PAIRS]


def _small_count(x):
    return x % 11 if x.dtype.kind in "iu" else x


def _floor_divide(x1, x2):
    """With an infinite operand the standard asks for the plain quotient."""
    result = np.floor_divide(x1, x2)
    infinite = np.isinf(x1) | np.isinf(x2)
    return np.where(infinite, x1 / x2, result) if infinite.any() else result


def _clip(x, min=None, max=None):
    return np.clip(x, min, max) if min is not None or max is not None else x


ELEMENTWISE = [
    *rows("bitwise_invert ceil floor trunc real imag negative positive", UNARY),
    *rows("isfinite isinf isnan logical_not signbit", UNARY),
    *rows("round conj", UNARY),
    Row("abs", UNARY, ulps=2),
    *rows("sqrt acos acosh asin asinh atan atanh cos cosh sin sinh tan", UNARY, ulps=6),
    *rows("exp log log2 log10", UNARY, ulps=6),
    # For complex special values the standard and NumPy disagree. The official suite holds those.
    *rows("expm1 log1p tanh sign square", UNARY, ulps=4, dtypes=REAL),
    *rows("tanh sign square", ORDINARY_UNARY, ulps=6, dtypes=COMPLEX),
    *rows("expm1 log1p", ORDINARY_UNARY, ulps=4, normwise=True, dtypes=COMPLEX),
    Row("reciprocal", UNARY, reference=lambda x: 1 / x, dtypes=FLOATS),
    Row("reciprocal", ORDINARY_UNARY, ulps=4, dtypes=COMPLEX),
    *rows("add subtract copysign nextafter remainder", BINARY),
    *rows("equal not_equal less less_equal greater greater_equal", BINARY),
    *rows("logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor", BINARY),
    *rows("bitwise_left_shift bitwise_right_shift", [*_pairs(_small_count), SPECIAL_PAIRS]),
    *rows("maximum minimum", BINARY, signed_zeros=False),
    *rows("multiply divide", BINARY, dtypes=REAL),
    *rows("multiply divide", _pairs(), ulps=4, dtypes=COMPLEX),
    Row("floor_divide", BINARY, reference=_floor_divide),
    *rows("atan2 hypot", BINARY, ulps=4),
    Row("logaddexp", _pairs(), ulps=2, normwise=True),
    Row("logaddexp", [SPECIAL_PAIRS], ulps=8),
    Row("pow", _pairs(_small_count), dtypes=("bool", *INTEGERS)),
    Row("pow", BINARY, ulps=4, dtypes=FLOATS),
    Row("pow", _pairs(), ulps=32, dtypes=COMPLEX),
    Row(
        "clip",
        [
            *[Call(x, SCALAR, SCALAR) for x in ANY_SHAPE],
            Call(SPECIAL, X(21, then=special), X(12, 1, then=special)),
            Call(VECTOR, max=X(3, 1)),
            Call(CUBE, min=1),
            Call(CUBE, 0.5, 20.5),
            Call(CUBE, 0, 1),
            Call(CUBE),
        ],
        reference=_clip,
        dtypes=REAL,
        signed_zeros=False,
    ),
]


# Indexing and products

MATMUL_SHAPES = [
    ((5,), (5,)),
    ((5,), (2, 5, 3)),
    ((2, 4, 5), (5,)),
    ((2, 1, 4, 5), (3, 5, 2)),
    ((3, 0), (0, 2)),
    ((0, 3), (3, 2)),
    ((0,), (0,)),
    (BIG, (BIG[1], 2)),
]
PRODUCT = {"ulps": 16, "normwise": True}
LONG = X(LARGE, then=near_one)


def _in_double(function):
    """For long sums, since NumPy's BLAS loses digits in single precision."""

    def reference(x1, x2):
        wide = np.promote_types(x1.dtype, float) if x1.dtype.kind in "fc" else x1.dtype
        return function(x1.astype(wide), x2.astype(wide)).astype(x1.dtype)

    return reference


INDEXING = [
    Row(
        "take",
        [
            Call(VECTOR, index(9, below=7)),
            Call(CUBE, index(6, below=60)),
            Call(CUBE, index(below=4), axis=1),
            Call(CUBE, index(2, 3, below=5), axis=-1),
            Call(CUBE, index(0, below=3), axis=0),
            Call(EMPTY, index(4, below=3), axis=2),
            Call(SPECIAL, X(9, dtype="uint8", then=few), axis=0),
            Call(X(LARGE), index(LARGE, below=LARGE)),
        ],
    ),
    Row(
        "take_along_axis",
        [
            Call(CUBE, index(3, 4, 9, below=5)),
            Call(CUBE, index(1, 2, 5, below=4), axis=1),
            Call(X(1, 5), index(3, 2, below=5), axis=1),
            Call(EMPTY, index(4, 0, 3, below=2), axis=0),
            Call(X(*BIG), index(*BIG, below=BIG[0]), axis=0),
        ],
    ),
]

PRODUCTS = [
    Row("matmul", [Call(X(*left), X(*right)) for left, right in MATMUL_SHAPES], **PRODUCT),
    Row("matmul", [Call(LONG, LONG)], ulps=64, reference=_in_double(np.matmul)),
    Row("matmul", [Call(MATRIX, X(5, 2, dtype=other)) for other in DTYPES], **PRODUCT),
    Row("matrix_transpose", [*map(Call, ANY_SHAPE[1:])]),
    Row(
        "tensordot",
        [
            Call(CUBE, X(4, 5, 2)),
            Call(CUBE, X(5, 2), axes=1),
            Call(VECTOR, MATRIX, axes=0),
            Call(SCALAR, SCALAR, axes=0),
            Call(CUBE, X(5, 2, 3), axes=([0, -1], [2, 0])),
            Call(CUBE, MATRIX, axes=(1, 0)),
            Call(EMPTY, X(0, 3)),
            Call(X(*BIG), X(BIG[0], 2), axes=([0], [0])),
        ],
        **PRODUCT,
    ),
    Row(
        "vecdot",
        [
            Call(VECTOR, VECTOR),
            Call(CUBE, MATRIX),
            Call(CUBE, X(4, 1), axis=-2),
            Call(EMPTY, EMPTY, axis=1),
            Call(EMPTY, X(3)),
            Call(X(*BIG), X(BIG[1])),
        ],
        **PRODUCT,
    ),
    Row("vecdot", [Call(LONG, LONG)], ulps=64, reference=_in_double(np.vecdot)),
]


# Manipulation


def _times(x):
    return x % 3


MANIPULATION = [
    Row(
        "broadcast_arrays",
        [Call(), Call(SCALAR, EMPTY), Call(X(3, 1, 1), MATRIX, X(5, dtype="int8"))],
    ),
    Row("broadcast_shapes", [Call(), Call((), (0,)), Call((3, 1, 1), (4, 5), 5)], dtypes=["bool"]),
    Row(
        "broadcast_to",
        [Call(SCALAR, ()), Call(X(1), (2, 0)), Call(X(4, 1), (3, 4, 5)), Call(X(BIG[1]), BIG)],
    ),
    Row(
        "concat",
        [
            Call([VECTOR]),
            Call([CUBE, X(3, 0, 5), X(3, 2, 5)], axis=1),
            Call([EMPTY, EMPTY], axis=-1),
            Call([SCALAR, SPECIAL, CUBE], axis=None),
            Call([X(2, dtype="int16"), X(2, dtype="uint16"), VECTOR]),
            Call([X(*BIG), X(BIG[0], 1)], axis=1),
        ],
    ),
    Row(
        "stack",
        [
            *[Call([x, x], axis=-1) for x in ANY_SHAPE],
            Call([CUBE]),
            Call([MATRIX, X(4, 5, dtype="float32"), MATRIX], axis=1),
        ],
    ),
    Row("unstack", [Call(VECTOR), Call(CUBE, axis=-2), Call(EMPTY), Call(EMPTY, axis=1)]),
    Row("unstack", [Call(X(LARGE, 2), axis=1)]),
    Row("expand_dims", [*[Call(x, axis=-1) for x in ANY_SHAPE], Call(MATRIX, axis=(3, 0, -3))]),
    Row("squeeze", [Call(X(1), 0), Call(X(1, 0, 1), (0, -1)), Call(X(2, 1), ()), Call(X(1, 2), 0)]),
    Row("flip", [*UNARY, Call(CUBE, axis=1), Call(CUBE, axis=(0, -1))]),
    Row("moveaxis", [Call(CUBE, 0, -1), Call(EMPTY, (0, 1), (2, 0)), Call(X(*BIG), 1, 0)]),
    Row("swapaxes", [Call(CUBE, 0, -1), Call(EMPTY, 1, 1), Call(X(*BIG), 1, 0)]),
    Row(
        "permute_dims",
        [Call(SCALAR, ()), Call(CUBE, (1, -1, 0)), Call(EMPTY, (2, 0, 1)), Call(X(*BIG), (1, 0))],
    ),
    Row(
        "reshape",
        [
            *[Call(x, (-1,)) for x in ANY_SHAPE],
            Call(CUBE, (2, -1, 1, 3)),
            Call(CUBE, (6, 10), copy=True),
            Call(X(1, 1), ()),
            Call(EMPTY, (0, 7)),
        ],
    ),
    Row(
        "repeat",
        [
            *[Call(x, 2) for x in ANY_SHAPE],
            *[Call(CUBE, count, axis=1) for count in (0, 1, 3, np.int8(2))],
        ],
    ),
    Row(
        "repeat",
        [
            Call(CUBE, X(4, dtype="int64", then=_times), axis=1),
            Call(CUBE, X(60, dtype="uint8", then=_times)),
            Call(VECTOR, X(7, dtype="int8", then=np.zeros_like)),
            Call(VECTOR, X(1, dtype="int8", then=np.ones_like)),
            Call(X(LARGE), X(LARGE, dtype="int32", then=_times)),
        ],
    ),
    Row(
        "tile",
        [*[Call(x, (1, 2)) for x in ANY_SHAPE], Call(MATRIX, ()), Call(MATRIX, (2, 0, 3))],
    ),
    Row(
        "roll",
        [
            *[Call(x, 3) for x in ANY_SHAPE],
            Call(CUBE, -7, axis=1),
            Call(CUBE, 2, axis=(0, 2)),
            Call(CUBE, (1, 2, -9), axis=(0, 0, -1)),
            Call(EMPTY, 1, axis=1),
        ],
    ),
]


# Searching, sets and sorting

TIES = X(6, 7, 8, then=few)
SPARSE = X(12, 21, then=some_special)


def _ascending(x):
    return np.sort(few(x))


def _sort(x, axis=-1, descending=False):
    return np.take_along_axis(x, _argsort(x, axis, descending), axis)


def _argsort(x, axis=-1, descending=False):
    """Stable in both directions, with NaN last."""
    if not descending:
        return np.argsort(x, axis, stable=True)
    return np.argsort(-x if x.dtype.kind in "fc" else ~x, axis, stable=True)


def _all_nan_alike(x):
    """Special values, without the order that NumPy gives to complex NaNs of different kinds."""
    x = special(x)
    return np.where(np.isnan(x), complex("nan+nanj"), x) if x.dtype.kind == "c" else x


def _unique(name):
    """NumPy's function, which does not always sort, with its results in the order of `unique`."""
    wanted = {
        "unique_values": (0,),
        "unique_counts": (0, 3),
        "unique_inverse": (0, 2),
        "unique_all": (0, 1, 2, 3),
    }[name]

    def reference(x):
        parts = np.unique(x, True, True, True, equal_nan=False)
        result = getattr(np, name)(x)
        return result._make(parts[i] for i in wanted) if len(wanted) > 1 else parts[0]

    return reference


ORDERED = X(12, 21, then=_all_nan_alike)
SORTS = [
    Call(x, axis=axis, descending=descending)
    for x, axis in [(TIES, -1), (TIES, 0), (ORDERED, 1), (EMPTY, 1), (EMPTY, 0), (X(1), 0)]
    for descending in (False, True)
] + [Call(X(*BIG, then=few))]
SETS = [*map(Call, [SCALAR, EMPTY, CUBE, TIES, ORDERED, X(LARGE, then=few)])]

SEARCHING = [
    *rows(
        "argmax argmin",
        [
            *[Call(x) for x in (SCALAR, TIES, SPECIAL, X(LARGE))],
            *[Call(x, axis=1) for x in (TIES, SPARSE, X(*BIG))],
            Call(TIES, keepdims=True),
            Call(TIES, axis=-3, keepdims=True),
            Call(EMPTY, axis=0),
        ],
    ),
    Row(
        "nonzero", [*map(Call, [EMPTY, TIES, SPECIAL, X(*BIG, then=few), X(3, then=np.zeros_like)])]
    ),
    Row(
        "searchsorted",
        [
            *[Call(X(20, then=_ascending), TIES, side=side) for side in ("left", "right")],
            Call(X(30, then=lambda x: np.sort(_all_nan_alike(x))), ORDERED),
            Call(X(20, then=_ascending), X(9, dtype="float32")),
            Call(X(20, then=_ascending), 1),
            Call(X(20, then=_ascending), EMPTY),
            Call(X(0), MATRIX),
            Call(X(3, then=lambda x: np.sort(x)[[2, 0, 1]]), VECTOR, sorter=[1, 2, 0]),
            Call(X(999, then=np.sort), X(LARGE)),
        ],
    ),
    Row(
        "where",
        [
            *[Call(X(*x.shape, dtype="bool"), x, SCALAR) for x in ANY_SHAPE],
            Call(X(3, 1, 1, dtype="bool"), MATRIX, X(5, dtype="int16")),
            Call(SPECIAL, SPECIAL, 1),
            Call(X(7, dtype="bool"), True, VECTOR),
        ],
    ),
    *[
        Row(name, SETS, reference=_unique(name))
        for name in ("unique_all", "unique_counts", "unique_values")
    ],
    Row(
        "unique_inverse",
        SETS,
        reference=_unique("unique_inverse"),
        # Which NaN gets which position, and which zero stands for both, is open.
        invariants=lambda values, inverse: (values, values[inverse]),
        signed_zeros=False,
    ),
    Row(
        "isin",
        [
            *[Call(x, X(3, then=few)) for x in (SCALAR, EMPTY, TIES, X(LARGE, then=few))],
            *[Call(SPECIAL, X(2, 4, then=special), invert=invert) for invert in (False, True)],
            *[Call(TIES, X(5, dtype=other, then=few)) for other in ("int8", "uint64", "float32")],
            Call(TIES, EMPTY, invert=True),
            Call(TIES, 1),
            Call(1, TIES),
            Call(-1, TIES, invert=True),
        ],
    ),
    Row("sort", SORTS, reference=_sort),
    Row("argsort", SORTS, reference=_argsort),
]


# Statistics and utilities


def reductions(then=None, *, empty=True, **kwargs):
    cube, big = X(3, 4, 5, then=then), X(*BIG, then=then)
    calls = [(X(then=then), {}), (EMPTY, {"axis": 0}), (big, {}), (big, {"axis": 0})]
    calls += [(cube, {"axis": axis}) for axis in (None, 0, -1, (2, 0), ())]
    calls += [(cube, {"axis": axis, "keepdims": True}) for axis in (None, 1)]
    calls += [(EMPTY, {}), (EMPTY, {"axis": 1})] if empty else []
    return [Call(x, **how, **kwargs) for x, how in calls]


def _not_finite(x):
    """Infinities and NaN among small numbers, so that the order of a sum does not matter."""
    wild = some_special(x)
    return np.where(np.isfinite(wild), few(x), wild)


NOT_FINITE = [Call(X(12, 21, then=_not_finite), axis=axis) for axis in (0, 1)]
WIDER = [Call(X(3, 4, dtype="uint8", then=few), axis=1, dtype=DTYPE)]
SCANS = [
    Call(X(then=near_one)),
    Call(X(7, then=near_one), include_initial=True),
    *[Call(X(3, 4, 5, then=near_one), axis=axis) for axis in (0, -1)],
    *[Call(EMPTY, axis=axis, include_initial=True) for axis in (0, 1)],
    Call(X(*BIG, then=near_one), axis=1),
    *WIDER,
]

STATISTICS = [
    Row("sum", reductions(near_one) + WIDER, ulps=16),
    Row("mean", reductions(near_one, empty=False), ulps=16, normwise=True),
    *rows("sum mean prod var std", NOT_FINITE, ulps=8, dtypes=FLOATS),
    *rows("mean var std", [Call(EMPTY), Call(EMPTY, axis=1)], dtypes=REAL),
    # Each of many thousands of factors is rounded, in an order that is not specified.
    Row("prod", reductions(near_one) + WIDER, ulps=512),
    *rows("max min", [*reductions(empty=False), Call(SPARSE, axis=1)], signed_zeros=False),
    *rows(
        "var std",
        [*reductions(empty=False), Call(CUBE, correction=1), Call(CUBE, axis=1, correction=2.5)],
        ulps=64,  # down a column NumPy adds one by one, which costs it this much
    ),
    *rows("var std", [Call(CUBE, ddof=1)], ulps=4),
    Row("mean", [Call(X(3, 4, dtype="uint8", then=few), axis=1, dtype=DTYPE)], dtypes=NUMERIC),
    *rows(
        "all any count_nonzero",
        [*reductions(few), Call(SCALAR, axis=0), Call(X(40, 2, then=special), axis=1)],
    ),
    *rows("cumulative_sum cumulative_prod", SCANS, ulps=32),
    *rows("cumulative_sum cumulative_prod", NOT_FINITE, dtypes=FLOATS, signed_zeros=False),
    Row(
        "diff",
        [
            *map(Call, ANY_SHAPE[1:]),
            *[Call(CUBE, axis=1, n=n) for n in (0, 2, 4, 9)],
            Call(CUBE, axis=0, prepend=X(2, 4, 5), append=SCALAR),
            Call(EMPTY, axis=1, append=X(2, 2, 3)),
        ],
    ),
]

ROWS = [
    *CREATION,
    *DATA_TYPES,
    *ELEMENTWISE,
    *INDEXING,
    *PRODUCTS,
    *MANIPULATION,
    *SEARCHING,
    *STATISTICS,
]
