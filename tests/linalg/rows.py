"""The calls by which each function of `linalg` is compared with NumPy."""

from dataclasses import replace

import numpy as np

from tests.api.harness import BIG, DTYPE, Call, Row, X, few, near_one, rows
from tests.api.rows import CUBE, EMPTY, INEXACT, MATRIX, NUMERIC, PRODUCTS, SCALAR, SPECIAL, VECTOR
from tests.support import DTYPES, FLOATS, LARGE

BEYOND = """
    cho_factor cho_solve cond expm lstsq lu multi_dot norm solve_triangular tensorinv tensorsolve
"""
CLOSE = {"ulps": 64, "normwise": True}
#: A stack of small matrices that is too large for the route of tiny operations.
MANY = (2050, 3, 3)


def adjoint(x):
    return x.mT.conj()


def dominant(x):
    """Well-conditioned matrices in any dtype."""
    n = x.shape[-1]
    if x.dtype.kind == "b":
        return np.broadcast_to(np.eye(n) + np.eye(n, k=1), x.shape)
    return np.clip(x.real, 0, 1) + (x - x.real) / 4 + 2 * n * np.eye(n)


def shuffled(x):
    """Like `dominant`, but rows must be exchanged to factorise it."""
    return np.roll(dominant(x), 1, -2)


def positive(x):
    """Positive definite by either triangle, though the two differ."""
    x = dominant(x)
    n = x.shape[-1]
    return x - (x - x.real) * np.eye(n) + np.diag(np.arange(n)) * 4 if x.any() else x


def rank_two(x):
    columns = few(x[..., :2])
    return np.concatenate([columns, columns], -1)


def squares(then, **kwargs):
    shapes = [(1, 1), (2, 2), (5, 5), (2, 3, 4, 4), (0, 0), (0, 3, 3), (2, 0, 0)]
    return [Call(X(*shape, then=then), **kwargs) for shape in shapes]


def oblongs(**kwargs):
    shapes = [(1, 1), (4, 4), (6, 3), (2, 3, 5), (1, 4), (4, 1), (0, 3), (3, 0), (0, 2, 3)]
    return [Call(X(*shape), **kwargs) for shape in shapes]


def large(then=None, **kwargs):
    return [Call(X(*MANY, then=then), **kwargs), Call(X(130, 130, then=then), **kwargs)]


def qr_invariants(q, r):
    return q @ r, adjoint(q) @ q, np.abs(r)


def svd_invariants(u, s, vh):
    rank = s.shape[-1]
    return s, u[..., :rank] * s[..., None, :] @ vh[..., :rank, :], adjoint(u) @ u, vh @ adjoint(vh)


def eigh_invariants(values, vectors):
    return values, vectors * values[..., None, :] @ adjoint(vectors), adjoint(vectors) @ vectors


def eig_invariants(values, vectors):
    rebuilt = vectors * values[..., None, :] @ np.linalg.inv(vectors)
    return rebuilt, np.linalg.vector_norm(vectors, axis=-2), *spectrum(values)


def spectrum(values):
    return np.sort(values.real), np.sort(values.imag)


def always_complex(x):
    return x.astype(np.promote_types(x.dtype, np.complex64))


def eig(x):
    """The standard's results are complex even where NumPy's are real."""
    result = np.linalg.eig(x)
    return result._make(map(always_complex, result))


def matrix_rank(x, **kwargs):
    return np.linalg.matrix_rank(x, **kwargs) if x.size else np.zeros(x.shape[:-2], int)


def pinv(x, rtol=None):
    x = x if x.dtype.kind in "fc" else x.astype(float)
    return np.linalg.pinv(x, rtol=rtol)


def factorisations(name, small, big, dtypes=DTYPES, **how):
    """Small calls in every dtype, and large ones in those that LAPACK has."""
    how = {**CLOSE, **how}
    return [Row(name, small, dtypes=dtypes, **how), Row(name, big, dtypes=INEXACT, **how)]


TALL = [Call(X(5000, 4))]
TOLERANCES = X(2, dtype="float64", then=lambda _: [1e-3, 0.9])
VECTOR_ORDERS = [2, 1, 0, np.inf, 3, 0.5]
MATRIX_ORDERS = ["fro", "nuc", 1, 2, np.inf]
NORMS = {"ulps": 16, "normwise": True}

TABLE = [
    *factorisations(
        "cholesky", squares(positive) + squares(positive, upper=True), large(positive), NUMERIC
    ),
    *factorisations("inv", squares(shuffled), large(shuffled)),
    *factorisations("det", squares(shuffled), large(shuffled)[:1]),
    *factorisations("slogdet", squares(shuffled), large(shuffled)),
    *rows("det slogdet", [Call(X(3, 3, then=np.ones_like))]),
    *factorisations(
        "solve",
        [
            Call(X(*a, then=shuffled), X(*b))
            for a, b in [
                ((1, 1), (1,)),
                ((4, 4), (4,)),
                ((4, 4), (4, 2)),
                ((3, 4, 4), (4,)),
                ((4, 4), (3, 4, 1)),
                ((2, 1, 4, 4), (3, 4, 2)),
                ((4, 4), (4, 0)),
                ((0, 0), (0,)),
            ]
        ]
        + [Call(X(4, 4, then=shuffled), X(4, dtype="float64"))],
        [Call(X(130, 130, then=shuffled), X(130, 130)), Call(X(*MANY, then=shuffled), X(3))],
    ),
    *factorisations(
        "qr", oblongs() + oblongs(mode="complete"), TALL, NUMERIC, invariants=qr_invariants
    ),
    *factorisations(
        "svd",
        oblongs() + oblongs(full_matrices=False),
        [Call(X(*shape), full_matrices=False) for shape in [(5000, 4), (4, 5000), MANY]],
        invariants=svd_invariants,
    ),
    *factorisations("svdvals", oblongs(), TALL + large()),
    *factorisations("eigh", squares(positive), large(positive), invariants=eigh_invariants),
    *factorisations("eigvalsh", squares(positive), large(positive)),
    Row("eig", squares(None), reference=eig, invariants=eig_invariants, dtypes=NUMERIC, **CLOSE),
    Row(
        "eigvals",
        squares(None),
        reference=lambda x: always_complex(np.linalg.eigvals(x)),
        invariants=spectrum,
        **CLOSE,
    ),
    *factorisations(
        "pinv",
        [*oblongs(), Call(X(6, 2, then=rank_two)), Call(X(2, 5, 3), rtol=TOLERANCES)],
        TALL,
        NUMERIC,
        reference=pinv,
    ),
    Row(
        "matrix_rank",
        [
            *oblongs(),
            *TALL,
            Call(X(3, 6, 2, then=rank_two)),
            Call(X(5, 3), rtol=0.45),
            Call(X(2, 5, 3), rtol=TOLERANCES),
        ],
        reference=matrix_rank,
    ),
    Row(
        "matrix_power",
        [
            *[Call(X(2, 3, 3, then=shuffled), n) for n in (-3, -1, 0, 1, 2, 5, 6)],
            Call(X(0, 0), 2),
            Call(X(*MANY), 3),
        ],
        **CLOSE,
    ),
    Row(
        "cross",
        [
            Call(X(3), X(3)),
            Call(X(4, 1, 3), X(5, 3)),
            Call(X(2, 3, 4), X(3, 1), axis=-2),
            Call(X(3, 4), X(3, 4), axis=0),
            Call(EMPTY, X(3)),
            Call(X(LARGE // 3 + 1, 3), X(3)),
        ],
        ulps=4,
        normwise=True,
    ),
    Row(
        "diagonal",
        [*map(Call, [EMPTY, SPECIAL, X(*BIG)]), *[Call(CUBE, offset=k) for k in (-9, -1, 2, 9)]],
    ),
    Row(
        "trace",
        [
            *map(Call, [EMPTY, X(*BIG, then=near_one)]),
            *[Call(CUBE, offset=k) for k in (-9, -1, 0, 2)],
            Call(X(3, 3, dtype="uint8", then=few), dtype=DTYPE),
        ],
        **NORMS,
    ),
    Row("outer", [Call(VECTOR, X(3)), Call(X(0), X(3)), Call(X(7), X(3, dtype="int8"))], ulps=4),
    Row(
        "vector_norm",
        [
            *[Call(x, ord=order) for x in (SCALAR, EMPTY, CUBE) for order in VECTOR_ORDERS],
            *[Call(CUBE, axis=1, ord=order) for order in (*VECTOR_ORDERS, -1, -2, -np.inf)],
            *[Call(CUBE, axis=axis, keepdims=True) for axis in (None, -1, (2, 0))],
            Call(X(*BIG), axis=1),
        ],
        **NORMS,
    ),
    Row(
        "vector_norm",
        [Call(X(40, 2, then=SPECIAL.then), axis=1, ord=order) for order in (0, 1, 2, -np.inf)],
        ulps=2,
        dtypes=FLOATS,
    ),
    Row(
        "matrix_norm",
        [
            *[Call(x, ord=order) for x in (MATRIX, CUBE, EMPTY) for order in MATRIX_ORDERS],
            *[Call(CUBE, ord=order, keepdims=True) for order in ("fro", -1, -2, -np.inf)],
            Call(X(*BIG), ord=1),
        ],
        **NORMS,
    ),
    # These are the main namespace's own functions, so one call of each is enough.
    *[replace(row, calls=row.calls[:1]) for row in PRODUCTS if len(row.calls) > 1],
]
ROWS = [replace(row, name=f"linalg.{row.name}") for row in TABLE]
