"""`scipy.sparse` and its solvers against SciPy."""

import pickle

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api.scipy import sparse
from mlx_array_api.scipy.sparse import linalg
from tests.scipy.compare import scipy
from tests.support import array, assert_same

pytestmark = pytest.mark.usefixtures("engine")
rng = np.random.default_rng(0)
DENSE = rng.integers(1, 9, (6, 6)) * (rng.random((6, 6)) < 0.4) * 1.0
DEFINITE = DENSE @ DENSE.T + np.eye(6)
VECTOR, COLUMNS = rng.standard_normal(6), rng.standard_normal((6, 3))

OPERATIONS = [
    lambda s, a: a @ VECTOR,
    lambda s, a: COLUMNS.T @ a.T,
    lambda s, a: a @ a - 2 * a.T,
    lambda s, a: (a * a.T / 4).sqrt(),
    lambda s, a: a * VECTOR + DENSE,
    lambda s, a: a.sum(0) + a.mean(1) + a.trace(1),
    lambda s, a: s.kron(a, s.eye_array(2, 3, k=1), "csc"),
    lambda s, a: s.kronsum(a, s.diags_array([1.0, 2.0], offsets=[0, -1], shape=(3, 3))),
    lambda s, a: a.tocsc()[1:, [0, 3]],
]


def dense(result):
    return result.toarray() if sparse.issparse(result) else result


@pytest.mark.parametrize("format", ["csr", "csc", "coo", "dia", "bsr"])
def test_operations_are_the_same_when_the_values_are_traced(format):
    theirs = scipy.sparse.coo_array(DENSE)
    for operation in OPERATIONS:

        def run(values, operation=operation):
            return dense(
                operation(sparse, sparse.coo_array((values, theirs.coords)).asformat(format))
            )

        expected = dense(operation(scipy.sparse, theirs.asformat(format)))
        values = array(theirs.data)
        assert_same(run(values), expected, 16, 100)
        assert_same(xp.jvp(run, [values], [values])[0][0], expected, 16, 100)


@pytest.mark.parametrize("dtype", ["bool", "int32", "float32", "complex128"])
def test_products_keep_scipys_dtypes(dtype):
    theirs, x = scipy.sparse.csr_array(DENSE.astype(dtype)), DENSE.T.astype(dtype)
    ours = sparse.csr_array(theirs)
    assert_same(ours @ array(x), theirs @ x, 4)
    assert_same(array(x[0]) @ ours, x[0] @ theirs, 4)
    assert_same(ours.sum(1), theirs.sum(1), 4)


def test_a_large_product_is_pending_and_right(lazily):
    theirs = scipy.sparse.random_array((3000, 2000), density=0.05, format="csr", rng=1)
    theirs = scipy.sparse.vstack([theirs, scipy.sparse.csr_array((5, 2000))], "csr")
    x = np.random.default_rng(2).standard_normal(2000)
    result = sparse.csr_array(theirs) @ array(x)
    assert not xp.is_evaluated(result)
    assert_same(result, theirs @ x, 64, 10)


def test_zeros_that_arise_are_dropped_unless_they_have_a_derivative():
    a = sparse.csr_array(DENSE)
    assert (a - a).nnz == 0
    assert xp.grad(lambda t: (a * t - a).sum())(array(1.0)) == DENSE.sum()


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("format", ["csr", "coo"])
def test_a_product_sees_each_change_and_an_earlier_one_does_not(format):
    ours, theirs = (s.coo_array(DENSE).asformat(format) for s in (sparse, scipy.sparse))
    first, name = ours @ VECTOR, "indices" if format == "csr" else "col"
    for change in [
        lambda a: setattr(a, "data", np.arange(a.nnz) * 1.0),
        lambda a: a.data.__setitem__(0, 77.0),
        lambda a: setattr(a, name, np.r_[5, np.array(getattr(a, name))[1:]].astype("int32")),
        lambda a: a.setdiag(3.0),
        lambda a: a.__imul__(2),
    ]:
        change(ours), change(theirs)
        assert_same(ours @ VECTOR, theirs @ VECTOR, 16, 100)
    assert_same(first, DENSE @ VECTOR, 16, 100)


def test_bad_indices_and_shapes_are_refused_at_the_call():
    a = sparse.csr_array(DENSE)
    with pytest.raises(ValueError, match="dimension mismatch"):
        a @ np.ones(5)
    a.indices = a.indices + 10**6
    with pytest.raises(ValueError, match="indices must be"):
        a @ VECTOR
    with pytest.raises(ValueError, match="exceeds"):
        sparse.coo_array((xp.ones(1), ([4], [0])), shape=(2, 2))


def test_from_and_to_scipy():
    a = pickle.loads(pickle.dumps(sparse.csr_array(scipy.sparse.lil_matrix(DEFINITE))))
    assert type(a.data) is xp.Array and scipy.sparse.issparse(a)
    assert type(a.to_scipy()) is scipy.sparse.csr_array and type(a.to_scipy().data) is np.ndarray
    assert isinstance(a.to_scipy(), sparse.csr_array)
    np.testing.assert_array_equal(scipy.sparse.csc_array(a).toarray(), DEFINITE)
    assert type(sparse.hstack([a, a])) is sparse.csr_array
    for solve in (linalg.spsolve, scipy.sparse.linalg.spsolve):
        np.testing.assert_allclose(solve(a, VECTOR), np.linalg.solve(DEFINITE, VECTOR))
    assert (
        sparse.csgraph.connected_components(sparse.csr_matrix(a))[0]
        == scipy.sparse.csgraph.connected_components(DEFINITE)[0]
    )
    values = linalg.eigsh(2 * linalg.aslinearoperator(a), 2)[0]
    np.testing.assert_allclose(values, 2 * np.linalg.eigvalsh(DEFINITE)[-2:])


def test_scipys_own_class_sorts_our_arrays_together():
    a = scipy.sparse.csr_array(sparse.csr_array((array(np.arange(1.0, 4)), [2, 0, 1], [0, 3])))
    a.sort_indices()
    assert a.indices.tolist() == [0, 1, 2]
    np.testing.assert_array_equal(a.toarray(), [[2, 3, 1]])


def test_a_batch_of_values_or_of_vectors():
    theirs = scipy.sparse.csr_array(DENSE)

    def product(values, x):
        return sparse.csr_array((values, theirs.indices, theirs.indptr), shape=(6, 6)) @ x

    values, x = array(np.outer([1, 2, 3], theirs.data)), array(COLUMNS.T)
    assert_same(xp.vmap(product)(values, x), (DENSE @ COLUMNS * [1, 2, 3]).T, 16, 100)
    assert_same(xp.vmap(product, (None, 0))(values[0], x), (DENSE @ COLUMNS).T, 16, 100)


def test_gmres_stops_where_its_preconditioner_sees_nothing():
    x, info = linalg.gmres(np.diag([2.0, 4]), np.ones(2), M=np.diag([1.0, 0]))
    assert info and x.tolist() == [0.5, 0]


@pytest.mark.parametrize("solver", [linalg.cg, linalg.gmres])
class TestSolvers:
    def test_complex_systems_and_preconditioners(self, solver):
        matrix = DEFINITE + 0.1j * (np.sign(DENSE) - np.sign(DENSE.T))
        factors = scipy.sparse.linalg.splu(scipy.sparse.csc_array(DEFINITE + 0j))
        for M in (None, linalg.LinearOperator((6, 6), factors.solve)):
            x, info = solver(sparse.csr_array(matrix), VECTOR, rtol=1e-12, M=M)
            assert info == 0
            assert_same(x, np.linalg.solve(matrix, VECTOR), 1e6, 1)

    def test_it_says_when_it_has_not_converged(self, solver):
        options = {"restart": 2} if solver is linalg.gmres else {}
        theirs = getattr(scipy.sparse.linalg, solver.__name__)
        x, info = solver(DEFINITE, VECTOR, maxiter=2, **options)
        assert info == 2
        assert_same(x, theirs(DEFINITE, VECTOR, maxiter=2, **options)[0], 1024, 1)

    def test_derivatives_are_those_of_the_exact_solution(self, solver):
        """The first guess is the solution already, so no iteration carries a derivative."""
        matrix, b, shifts = array(DEFINITE), array(VECTOR), array(np.zeros(6))
        guess = np.linalg.solve(DEFINITE, VECTOR)

        def ours(shifts):
            a = linalg.LinearOperator((6, 6), lambda v: matrix @ v + shifts * v, dtype=float)
            return xp.sum(solver(a, b + shifts, guess, rtol=1e-12)[0] ** 2)

        def direct(shifts):
            return xp.sum(xp.linalg.solve(matrix + xp.diag(shifts), b + shifts) ** 2)

        for transform in (xp.grad, xp.hessian):
            assert_same(transform(ours)(shifts), np.asarray(transform(direct)(shifts)), 1e7, 1)

    def test_a_batch_of_right_hand_sides(self, solver):
        x = xp.vmap(lambda b: solver(DEFINITE, b, rtol=1e-12)[0])(array(COLUMNS.T))
        assert_same(x, np.linalg.solve(DEFINITE, COLUMNS).T, 1e6, 1)


@pytest.mark.parametrize("values", [np.uint8([200, 100]), np.array([True, True])])
def test_repeated_narrow_entries_do_not_overflow_in_a_product(values):
    a = sparse.coo_array((array(values), ([0, 0], [0, 0])), shape=(2, 2))
    assert (a @ array([1.0, 1.0])).tolist() == [values.sum(), 0]


@pytest.mark.parametrize("view", ["a.tocoo(copy=False)", "a.tocoo()", "a.real", "a.imag", "a.T"])
def test_a_write_reaches_an_array_where_it_does_in_scipy(view):
    dense = np.array([[1 + 1j, 2], [0, 3j]])
    ours, theirs = sparse.csr_array(array(dense)), scipy.sparse.csr_array(dense)
    for a in (ours, theirs):
        eval(view, {"a": a}).data *= 2
    assert_same(ours.toarray(), theirs.toarray())


@pytest.mark.parametrize("values", [np.int8([100, 100, 1]), np.array([True, True, True])])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_repeated_narrow_entries_are_summed_as_in_scipy(values, axis):
    places = [0, 0, 1], [0, 0, 1]
    expected = scipy.sparse.coo_array((values.copy(), places)).sum(axis)
    assert sparse.coo_array((array(values), places)).sum(axis).tolist() == expected.tolist()


def test_a_preconditioner_may_return_one_buffer_each_time():
    n, buffer = 40, xp.zeros(40)
    a = 2 * xp.eye(n) - xp.eye(n, k=1) - xp.eye(n, k=-1)
    halved = linalg.LinearOperator((n, n), lambda v: xp.divide(v, 2, out=buffer), dtype=float)
    x, info = linalg.cg(a, xp.ones(n), M=halved, rtol=1e-10)
    assert info == 0
    np.testing.assert_allclose(a @ x, 1, 1e-8)
