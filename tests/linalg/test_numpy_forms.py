"""What NumPy's `linalg` has beyond the standard: more functions, and more ways to call them."""

from dataclasses import replace

import numpy as np
import pytest

import mlx_array_api as xp
from tests.api.harness import Call, Row, X, check, each_row, some_special
from tests.api.rows import CUBE, EMPTY, MATRIX, SCALAR, VECTOR
from tests.linalg import rows
from tests.support import array, assert_same, sample

la = xp.linalg
DTYPES = ("int8", "float32", "float64", "complex64", "complex128")
CLOSE = {**rows.CLOSE, "dtypes": DTYPES}
SQUARES, POSITIVE = X(2, 4, 4, then=rows.shuffled), X(2, 4, 4, then=rows.positive)
SINGULAR = X(3, 3, then=lambda x: np.diag([1, 2, 0]))
VECTOR_ORDERS = [None, 0, 1, 2, 3, -1, np.inf, -np.inf]
MATRIX_ORDERS = [None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf]


def tensor(*shape):
    return X(*shape, then=lambda x: rows.shuffled(x.reshape(6, 6)).reshape(shape))


TABLE = [
    Row(
        "norm",
        [
            *map(Call, [SCALAR, VECTOR, CUBE, EMPTY, X(0)]),
            *[Call(VECTOR, order) for order in VECTOR_ORDERS],
            *[Call(MATRIX, order) for order in MATRIX_ORDERS],
            *[Call(CUBE, order, 1, True) for order in VECTOR_ORDERS],
            *[Call(CUBE, order, (2, 0), keepdims=True) for order in MATRIX_ORDERS],
            *[Call(X(0, 3), order) for order in ("fro", 1, 2, np.inf)],
            Call(CUBE, keepdims=True),
        ],
        **CLOSE,
    ),
    Row(
        "norm",
        [Call(X(40, 2, then=some_special), order, axis=1) for order in (None, 1, np.inf)],
        ulps=2,
        dtypes=("float32", "float64"),
    ),
    Row(
        "lstsq",
        [
            *[Call(X(*a), X(*b)) for a, b in [((7, 3), (7,)), ((7, 3), (7, 2)), ((3, 7), (3,))]],
            *[Call(X(*a), X(*b)) for a, b in [((0, 3), (0,)), ((3, 0), (3, 2)), ((4, 2), (4, 0))]],
            *[Call(X(6, 2, then=rows.rank_two), X(6), rcond) for rcond in (None, 1e-9)],
            *[Call(X(6, 4), X(6), rcond=rcond) for rcond in (-1, 0, 0.5, 2)],
            Call(X(4, 4, then=rows.shuffled), X(4, dtype="float64")),
            Call(X(5, 2), X(5, 2, then=lambda x: x * [1, np.nan], dtype="float32")),
        ],
        **CLOSE,
    ),
    Row(
        "cond",
        [
            *[Call(SQUARES, order) for order in MATRIX_ORDERS],
            *[Call(SINGULAR, p=order) for order in (None, -2, 1, -1, "fro")],
            *map(Call, [X(5, 2), X(0, 2, 2), X(2, 2, then=np.zeros_like)]),
            Call(X(2, 2, dtype="float32", then=lambda x: x * [1, np.nan]), 1),
        ],
        reference=lambda *args, **kwargs: np.linalg.cond(*args, **kwargs).real,  # 2.3's is complex
        **CLOSE,
    ),
    Row(
        "multi_dot",
        [
            Call([X(2, 3), X(3, 4)]),
            Call([X(3), X(3, 4), X(4)]),
            Call([X(5, 2), X(2, 6), X(6, 1), X(1, 4), X(4)]),
            Call([X(2, 0), X(0, 3), X(3, 2)]),
        ],
        **CLOSE,
    ),
    Row(
        "tensorsolve",
        [Call(tensor(2, 3, 3, 2), X(2, 3)), Call(tensor(6, 2, 3), X(2, 3), axes=(0,))],
        **CLOSE,
    ),
    Row("tensorinv", [Call(tensor(2, 3, 6)), Call(tensor(6, 3, 2), ind=1)], **CLOSE),
    Row(
        "eigh",
        [Call(POSITIVE, "U"), Call(POSITIVE, UPLO="l")],
        invariants=rows.eigh_invariants,
        **CLOSE,
    ),
    Row("eigvalsh", [Call(POSITIVE, "U")], **CLOSE),
    Row(
        "svd",
        [Call(MATRIX, False), Call(POSITIVE, True, True, True)],
        invariants=rows.svd_invariants,
        **CLOSE,
    ),
    Row(
        "svd",
        [Call(MATRIX, True, False), Call(POSITIVE, compute_uv=False, hermitian=True)],
        **CLOSE,
    ),
    Row(
        "qr",
        [Call(X(5, 3), "r"), Call(X(2, 3, 5), mode="r")],
        invariants=lambda r: [abs(r)],
        **CLOSE,
    ),
    Row(
        "pinv",
        [Call(MATRIX, 0.5), Call(MATRIX, rcond=1e-3), Call(POSITIVE, hermitian=True)],
        **CLOSE,
    ),
    Row(
        "matrix_rank",
        [
            *[Call(SINGULAR, tol) for tol in (0.5, 1.5, np.array([0.5, 3]))],
            Call(X(3, 3, then=lambda x: np.triu(x + 1)), hermitian=True),
        ],
        dtypes=DTYPES,
    ),
]


@each_row([replace(row, name=f"linalg.{row.name}") for row in TABLE])
def test_agrees_with_numpy(engine, row):
    check(row)


def test_the_names():
    ours = {"cho_factor", "cho_solve", "expm", "lu", "solve_triangular"}
    assert set(la.__all__) == {*np.linalg.__all__, *ours}
    assert {name for name in dir(la) if not name.startswith("_")} == set(la.__all__)
    assert all(getattr(la, name).__doc__ for name in la.__all__)


@pytest.mark.parametrize(
    "call",
    [
        lambda m, x: m.norm(x),
        lambda m, x: m.cond(x),
        lambda m, x: m.lstsq(x, [1, 2])[0],
        lambda m, x: m.solve(x, [1, 2]),
        lambda m, x: m.multi_dot([x, x, x]),
        lambda m, x: m.matrix_power(x, 2),
        lambda m, x: m.matrix_rank(x[0]),
        lambda m, x: m.matrix_rank(0),
    ],
)
def test_lists_are_operands(call):
    x = [[2, 1], [1, 3]]
    np.testing.assert_allclose(np.array(call(la, x)), call(np.linalg, x), rtol=1e-5)


def test_lstsq_keeps_what_single_precision_would_drop(engine):
    a = np.vander(np.linspace(0, 1, 400), 8).astype("float32")
    b = sample(400, "float32")
    x, _, rank, _ = la.lstsq(array(a), array(b))
    assert rank == 8
    assert_same(x, np.linalg.lstsq(a, b)[0], ulps=4)


def test_multi_dot_takes_the_cheapest_order_and_fills_out():
    column, out = xp.ones((10**6, 1)), xp.zeros((10**6, 1))
    assert la.multi_dot([column, column.T, column], out=out) is out  # or else it takes 8 TB
    assert out[0, 0] == out[-1, 0] == 10**6


M, NAN = np.ones((2, 3)), np.full((2, 2), np.nan)


@pytest.mark.parametrize(
    ("name", "args", "error", "offender"),
    [
        ("norm", (np.ones((2, 2, 2)), 2), ValueError, r"\(2, 2, 2\)"),
        ("norm", (M, "max"), ValueError, "max"),
        ("norm", (M[0], "fro"), ValueError, "fro"),
        ("norm", (M, None, (0, 0)), ValueError, r"\(0, 0\)"),
        ("norm", (M, None, 2), IndexError, "axis 2"),
        ("lstsq", (M, M[0]), la.LinAlgError, r"\(2, 3\) and \(3,\)"),
        ("lstsq", (M[0], M[0]), la.LinAlgError, r"\(3,\)"),
        ("lstsq", (NAN, M), la.LinAlgError, "NaN"),
        ("cond", (M, 1), la.LinAlgError, r"\(2, 3\)"),
        ("cond", (M[:0],), la.LinAlgError, r"\(0, 3\)"),
        ("cond", (np.eye(2), 3), ValueError, "3"),
        ("multi_dot", ([M],), ValueError, "two"),
        ("multi_dot", ([M, M],), ValueError, r"\(2, 3\)"),
        ("multi_dot", ([M, M[0], M],), la.LinAlgError, r"\(3,\)"),
        ("tensorsolve", (M, M[:, 0]), la.LinAlgError, r"\(2, 3\)"),
        ("tensorinv", (M, 0), ValueError, "0"),
        ("tensorinv", (M, 1), la.LinAlgError, r"\(2, 3\)"),
        ("eigh", (np.eye(2), "X"), ValueError, "X"),
    ],
)
def test_bad_input(name, args, error, offender):
    with pytest.raises(error, match=f"^{name}: .*{offender}"):
        getattr(la, name)(*args)
    with pytest.raises(error):
        getattr(np.linalg, name)(*args)


@pytest.mark.parametrize("function", [la.pinv, la.matrix_rank])
def test_two_tolerances_are_refused(function):
    with pytest.raises(ValueError, match="can't be both set"):
        function(M, 0.1, rtol=0.1)
