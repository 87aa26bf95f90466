"""The functions that follow `scipy.linalg`."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.api.harness import pending
from tests.linalg.test_primitives import DTYPES, normal
from tests.support import array, assert_same

scipy = pytest.importorskip("scipy.linalg")
la = xp.linalg
pytestmark = pytest.mark.usefixtures("engine")
each_dtype = pytest.mark.parametrize("dtype", DTYPES)


def assert_close(actual, expected, ulps=64):
    assert_same(actual, expected, ulps=ulps, scale=abs(expected).max(initial=0))


@each_dtype
@pytest.mark.parametrize("shapes", [((4, 4), (4,)), ((2, 1, 4, 4), (3, 4, 2)), ((2, 4, 4), (4,))])
def test_triangular_systems(dtype, shapes):
    a, b = normal(shapes[0], dtype) + 4 * np.eye(4, dtype=dtype), normal(shapes[1], dtype)
    for lower in (False, True):
        for trans, unit in [(0, False), ("T", True), (2, False), (1, False), ("C", True)]:
            expected = scipy.solve_triangular(a, b, trans, lower, unit)
            assert_close(la.solve_triangular(array(a), array(b), trans, lower, unit), expected)
        positive = a @ a.mT.conj()
        factor, flag = la.cho_factor(array(positive), lower)
        assert_close(factor, scipy.cholesky(positive, lower))
        unread = np.triu(a, 1) if lower else np.tril(a, -1)
        solution = la.cho_solve((factor + array(unread), flag), array(b))
        assert_close(solution, np.linalg.solve(positive, b))


@each_dtype
@pytest.mark.parametrize("options", [{}, {"permute_l": True}, {"p_indices": True}])
def test_lu(dtype, options):
    for x in [*[normal(s, dtype) for s in [(5, 5), (2, 6, 3), (3, 6)]], np.ones((3, 3), dtype)]:
        for ours, theirs in zip(la.lu(array(x), **options), scipy.lu(x, **options), strict=True):
            assert_close(ours, theirs.astype("int32") if theirs.dtype.kind == "i" else theirs)


@each_dtype
def test_expm_of_matrices_of_every_size_in_one_stack(dtype):
    sizes = np.array([0, 1e-21, 1e-3, 0.5, 2, 8], "float32")[:, None, None]
    stack = normal((6, 5, 5), dtype) * sizes
    exact = scipy.expm(stack.astype(np.promote_types(dtype, "float64"))).astype(dtype)
    for ours, theirs in zip(la.expm(array(stack)), exact, strict=True):
        assert_close(ours, theirs, ulps=256)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("x", "expected"),
    [
        ([[1, 1e8], [0, -1]], [[np.e, 1e8 * np.sinh(1)], [0, 1 / np.e]]),
        ([[0, 1e21], [0, 0]], [[1, 1e21], [0, 1]]),
        ([[-1e21, 0], [0, 1]], [[0, 0], [0, np.e]]),
        ([[-50, 0], [1, -50]], np.exp(-50) * np.array([[1, 0], [1, 1]])),
        (
            [[1, 1e-8], [1e8, 1]],
            np.e * np.array([[np.cosh(1), 1e-8 * np.sinh(1)], [1e8 * np.sinh(1), np.cosh(1)]]),
        ),
        ([[3]], [[np.exp(3)]]),
        ([[[0, np.inf], [0, 0]], [[0, 0], [0, 0]]], [np.full((2, 2), np.nan), np.eye(2)]),
    ],
)
def test_expm_of_skewed_matrices_in_every_element(dtype, x, expected):
    assert_same(la.expm(array(x, dtype)), np.array(expected, dtype), ulps=64)


def test_empty_and_integer_input():
    empty, whole = xp.zeros((2, 0, 0)), array([[2, 1], [0, 4]])
    assert la.expm(empty).shape == la.solve_triangular(empty, empty).shape == (2, 0, 0)
    assert la.cho_solve((whole, False), xp.zeros((2, 0))).shape == (2, 0)
    assert [x.shape for x in la.lu(xp.zeros((3, 0)))] == [(3, 3), (3, 0), (0, 0)]
    assert la.solve_triangular(whole, [3, 4]).tolist() == [1, 1]


def test_only_what_must_be_known_is_computed_at_the_call(lazily):
    a = np.eye(3) + 1
    with xp.profile() as profile:
        la.lu(pending(a), check_finite=False)
        la.cho_solve((pending(a), True), pending(a), check_finite=False)
        la.solve_triangular(pending(a), pending(a), check_finite=False)
    assert profile.evaluations == 0
    assert not xp.is_evaluated(la.solve_triangular(pending(a), pending(a)))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_input_must_be_finite(bad):
    good, spoilt = xp.eye(2), array([[1, bad], [0, 1]])
    for name, args in [
        ("solve_triangular", (spoilt, good)),
        ("solve_triangular", (good, spoilt)),
        ("cho_factor", (spoilt,)),
        ("cho_solve", ((good, True), spoilt)),
        ("lu", (spoilt,)),
    ]:
        with pytest.raises(ValueError, match=f"^{name}: array must not contain infs or NaNs"):
            getattr(la, name)(*args)
    assert not xp.isfinite(la.solve_triangular(spoilt, good, check_finite=False)).all()


def test_bad_input():
    singular, b = array(np.diag([1.0, 0, 2])), xp.ones(3)
    for solve in (la.solve_triangular, lambda a, b: xp.vmap(la.solve_triangular)(a[None], b[None])):
        with pytest.raises(la.LinAlgError, match=r"^solve_triangular: Singular.* diagonal 1"):
            solve(singular, b)
    assert la.solve_triangular(singular, b, check_finite=False)[1] == np.inf
    with pytest.raises(ValueError, match=r"^solve_triangular: trans .*'H'"):
        la.solve_triangular(singular, b, "H")
    with pytest.raises(ValueError, match=r"^cho_solve: .*\(3, 3\) and \(2,\)"):
        la.cho_solve((singular, True), b[1:])
    with pytest.raises(TypeError, match=r"^cho_solve: needs a pair"):
        la.cho_solve(singular, b)
    for function in (la.expm, la.lu, la.cho_factor):
        with pytest.raises(la.LinAlgError, match=rf"^{function.__name__}: .*\(3,\)"):
            function(b)
