"""Raw MLX still has each gap that the routing table names.

A failure here is good news: MLX has mended something, and a row may go.
"""

import mlx.core as mx
import numpy as np
import pytest

from tools.routing import TABLE

COMPLEX = np.array([[2, 1j], [1 + 1j, 3]], "complex64")


def no_complex128():
    assert not hasattr(mx, "complex128")


def no_complex_factorisations():
    x = mx.array(COMPLEX)
    with pytest.raises(ValueError, match="complex64"):
        mx.linalg.solve(x, x)
    for name in ("cholesky", "det", "slogdet", "qr", "lu"):
        with pytest.raises(ValueError, match=r"(?i)complex"):
            getattr(mx.linalg, name)(x)


def svd_is_always_full():
    tall = mx.ones((5, 2), mx.complex64)
    assert mx.linalg.svd(tall)[0].shape == (5, 5)
    with pytest.raises(TypeError):
        mx.linalg.svd(tall, full_matrices=False)


def eig_conjugates_and_narrows():
    values, vectors = map(np.array, mx.linalg.eig(mx.array(COMPLEX)))
    assert np.abs(COMPLEX @ vectors - vectors * values).max() > 0.1
    assert mx.linalg.eigvals(mx.eye(2, dtype=mx.float64)).dtype == mx.complex64


def no_scan_with_feedback():
    assert hasattr(mx, "cumsum")
    assert not [name for name in dir(mx) for word in ("scan", "recur", "filter") if word in name]


def no_connected_components():
    words = ("atomic", "exchange", "label", "component")
    assert not [name for name in dir(mx) for word in words if word in name]


#: By each row's primitives and condition.
EVIDENCE = {
    ("", "complex128"): no_complex128,
    ("solve lu_factor cholesky det slogdet qr", "complex64"): no_complex_factorisations,
    ("svd", "complex64, reduced, not square"): svd_is_always_full,
    ("eig eigvals", "always"): eig_conjugates_and_narrows,
    ("recurrence recurrence_from", "always"): no_scan_with_feedback,
    ("components", "always"): no_connected_components,
}
ROWS = [(row.primitives, row.when) for row in TABLE if row.reason in ("missing", "unsafe")]


@pytest.mark.usefixtures("lazily")
def test_every_row_has_its_evidence():
    assert set(ROWS) == set(EVIDENCE)


@pytest.mark.parametrize("row", EVIDENCE, ids=" ".join)
def test_the_gap_remains(row):
    with mx.stream(mx.cpu):
        EVIDENCE[row]()
