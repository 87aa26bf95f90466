"""The matrix rules to second order: in general, at extreme scales, and at repeated values."""

from functools import cache

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import array, assert_same, sample
from tests.transforms.test_rules import check_batching, check_derivatives, gradient_of

la = xp.linalg


def adjoint(x):
    return x.mT.conj()


def joined(parts):
    return xp.concat([part.reshape(-1) for part in parts])


def polar(x):
    u, _, vh = la.svd(x, full_matrices=False)
    return u @ vh


def of_singular_values(function):
    def apply(x):
        u, values, vh = la.svd(x, full_matrices=False)
        return u * function(values)[..., None, :] @ vh

    return apply


def of_eigenvalues(function):
    def apply(x):
        values, vectors = la.eigh(x)
        return vectors * function(values)[..., None, :] @ adjoint(vectors)

    return apply


def eigenvectors(x):
    values, vectors = la.eig(x)
    return xp.take(vectors * vectors, xp.argsort(values.real), axis=1)  # signs and order may jump


SQUARE, TALL, WIDE = (3, 3), (4, 2), (2, 3)
#: Each function, the shapes that it takes, and the power by which it follows the matrix's scale.
CASES = {
    "solve": (lambda x: la.solve(x, x.mT), [SQUARE], 0),
    "inv": (la.inv, [SQUARE], -1),
    "solve_triangular": (lambda x: la.solve_triangular(x, x, "C"), [SQUARE], 0),
    "cho_solve": (lambda x: la.cho_solve((x, True), x), [SQUARE], -1),
    "cholesky": (la.cholesky, [SQUARE], 0.5),
    "lu: L": (lambda x: la.lu(xp.flip(x, axis=-2), permute_l=True)[0], [SQUARE, TALL, WIDE], 0),
    "lu: U": (lambda x: la.lu(x)[2], [SQUARE, TALL, WIDE], 1),
    "qr: Q": (lambda x: la.qr(x).Q, [SQUARE, TALL, WIDE], 0),
    "qr: R": (lambda x: la.qr(x, "r"), [SQUARE, TALL, WIDE], 1),
    "det": (la.det, [(2, 2)], 2),
    "slogdet": (lambda x: joined(la.slogdet(x)), [SQUARE], None),
    "expm": (lambda x: la.expm(x) / 1000, [SQUARE], None),
    "eigvalsh": (la.eigvalsh, [SQUARE], 1),
    "eigh": (of_eigenvalues(xp.sqrt), [SQUARE], 0.5),
    "eigvals": (lambda x: xp.sort(la.eigvals(x)), [SQUARE], 1),
    "eig": (eigenvectors, [SQUARE], 0),
    "svdvals": (la.svdvals, [TALL], 1),
    "svd": (of_singular_values(xp.sqrt), [SQUARE, TALL, WIDE], 0.5),
    "polar": (polar, [SQUARE], 0),
    "pinv": (la.pinv, [SQUARE, TALL, WIDE], -1),
    "pinv, truncated": (lambda x: la.pinv(x, rtol=0.5), [SQUARE], -1),
    "lstsq": (lambda x: la.lstsq(x[:, :-1], x[:, -1])[0], [(4, 3), (2, 4)], 0),
    "cond": (lambda x: la.cond(x) + la.cond(x, 1), [SQUARE], 0),
    **{
        f"vector_norm {p}": (lambda x, p=p: la.vector_norm(x, axis=0, ord=p), [TALL], 1)
        for p in (2, 3, 1.5, 0.5, -2, 1, np.inf)
    },
    **{f"norm {p}": (lambda x, p=p: la.norm(x, p), [TALL], 1) for p in ("fro", "nuc", 2, 1)},
}
EVERY = [(name, shape) for name, (_, shapes, _) in CASES.items() for shape in shapes]
every_case = pytest.mark.parametrize(("name", "shape"), EVERY, ids=str)
each_kind = pytest.mark.parametrize("dtype", ["float64", "complex128"])


def point(shape, dtype, seed=0):
    """Matrices with distinct values, which are positive definite by their lower triangles."""
    rng = np.random.default_rng(seed)
    parts = rng.uniform(0.1, 0.5, (2, *shape)) * rng.choice([-1, 1], (2, *shape))
    noise = parts[0] + 1j * parts[1] if dtype == "complex128" else parts[0]
    return noise + np.eye(*shape[-2:]) * (2 + 2 * np.arange(shape[-1]))


@every_case
@each_kind
def test_to_second_order(name, shape, dtype):
    function, x = CASES[name][0], point(shape, dtype)
    check_derivatives(function, [x])
    check_derivatives(gradient_of(function), [x])


@every_case
def test_batches(engine, name, shape):
    function, batch = CASES[name][0], point((2, *shape), "float64")
    check_batching(gradient_of(function), [batch], (0,))
    loss = lambda x: xp.sum(xp.sin(function(x)).real)  # noqa: E731
    expected = np.stack([xp.grad(loss)(array(x)) for x in batch])
    assert_same(xp.grad(lambda x: xp.sum(xp.vmap(loss)(x)))(array(batch)), expected, 256, 1)


random_weights = cache(lambda shape: sample(shape, "float32", 5))


def or_random(weights, shape):
    return random_weights(shape) if weights is None else weights


def weighted(function, weights=None):
    def loss(x):
        out = function(x)
        return xp.sum(array(or_random(weights, out.shape)) * out).real

    return loss


def curvatures(loss, x, direction):
    """The Hessian times a direction, by forward and by reverse mode over the gradient."""
    return [mode(xp.grad(loss), [x], [direction])[1][0] for mode in (xp.jvp, xp.vjp)]


@pytest.mark.parametrize("size", [1e21, 1e-21])
@pytest.mark.parametrize("name", [name for name in CASES if CASES[name][2] is not None])
def test_extreme_scales_in_single_precision(name, size):
    function, (shape, *_), power = CASES[name]
    x, direction = point(shape, "float64"), sample(shape, "float64", 1)
    # Weights of the size that keeps the result in range, if its derivatives are not.
    factor = size if power < 0 else 1
    loss = weighted(lambda x: function(x) * factor)
    plain = weighted(function)
    expected = np.array(xp.grad(plain)(array(x)))
    found = np.array(xp.grad(loss)(array(x * size, "float32")), "float64")
    unit = size ** (power - 1) * factor
    np.testing.assert_allclose(found / unit, expected, atol=1e-5 * abs(expected).max())
    if power == 1:  # or else the second derivatives themselves are out of range
        expected = np.array(curvatures(plain, array(x), array(direction))[0])
        for found in curvatures(loss, array(x * size, "float32"), array(direction, "float32")):
            np.testing.assert_allclose(np.array(found, "float64") * size, expected, atol=1e-4)


@pytest.mark.parametrize("size", [1e21, 1e-21, 1e-30, 5e37])
def test_the_norm_of_a_huge_or_tiny_vector(engine, size):
    x = array([3 * size, 4 * size], "float32")
    value, gradient = xp.value_and_grad(la.vector_norm)(x)
    assert_same(value, np.float32(5 * size), ulps=4)
    assert_same(gradient, np.float32([0.6, 0.8]), ulps=4)


def test_the_norm_at_zero(engine):
    zero = array([0.0, 0.0])
    assert_same(xp.grad(la.vector_norm)(zero), np.zeros(2))
    assert_same(xp.hessian(lambda x: la.vector_norm(x) ** 2)(zero), 2 * np.eye(2))
    # It is -1 on the diagonal, which the chain rule cannot find.
    assert np.isnan(np.array(xp.hessian(lambda x: xp.cos(la.vector_norm(x)))(zero))).all()
    assert xp.hessian(lambda x: la.vector_norm(x, ord=1.5))(array([0.0, 1.0]))[0, 0] == np.inf


def unitary(dtype, seed):
    return np.linalg.qr(sample(SQUARE, dtype, seed)).Q


def tied(dtype):
    """Hermitian matrices with values that repeat, exactly or nearly."""
    q, values = unitary(dtype, 1), np.diag([2.0, 2.0, 5.0]).astype(dtype)
    nudge = sample(SQUARE, dtype, 2)
    near = [np.eye(3) + size * (nudge + nudge.conj().T) for size in (1e-16, 1e-15, 1e-7, 1e-6)]
    return [values, np.eye(3, dtype=dtype), q @ values @ q.conj().T, *near]


def differences(function, x, each_weights=(None,), step=1e-5):
    """The gradient of `weighted(function, weights)` for each of the weights, in doubles."""
    found = np.zeros((len(each_weights), *x.shape), x.dtype)
    for index in np.ndindex(x.shape):
        for way in (1, 1j) if x.dtype.kind == "c" else (1,):
            move = np.zeros_like(x)
            move[index] = way * step
            change = np.array(function(array(x + move)) - function(array(x - move))).real
            for gradient, weights in zip(found, each_weights, strict=True):
                gradient[index] += way * np.sum(or_random(weights, change.shape) * change)
    return found / (2 * step)


def single(x):
    return array(x, "complex64" if x.dtype.kind == "c" else "float32")


def assert_gradient(function, x):
    loss, (expected,) = weighted(function), differences(function, x)
    for given, tolerance in [(array(x), 1e-7), (single(x), 1e-4)]:
        np.testing.assert_allclose(np.array(xp.grad(loss)(given)), expected, atol=tolerance)


@each_kind
@pytest.mark.parametrize(
    "function",
    [
        polar,
        lambda x: polar(xp.concat([x, x / 2])),
        lambda x: polar(x) + xp.sum(xp.log(la.svd(x).S)),
        of_eigenvalues(xp.ones_like),
        of_eigenvalues(xp.sqrt),
        lambda x: of_singular_values(xp.sqrt)(xp.concat([x, x / 2])),
        lambda x: xp.sum(xp.log(la.eigh(x).eigenvalues)),
        lambda x: xp.sum(xp.log(la.eigvals(x))),
        lambda x: la.norm(x, "nuc"),
        la.pinv,
        lambda x: la.expm(x / 2),
        lambda x: la.lstsq(x, x[0])[0],
    ],
)
def test_what_is_indifferent_to_a_tie_has_its_gradient(dtype, function):
    for x in tied(dtype):
        assert_gradient(function, x)


@each_kind
@pytest.mark.parametrize("size", [1, 1e21, 1e-21])
def test_a_vector_apart_from_the_tie_has_its_gradient(engine, dtype, size):
    x = tied(dtype)[2]
    for function in (
        of_eigenvalues(lambda values: (values == values.max()).astype(values.dtype)),
        of_singular_values(lambda values: (values == values.max()).astype(values.dtype)),
        polar,
    ):
        found = np.array(xp.grad(weighted(function))(single(x * size)), dtype) * size
        np.testing.assert_allclose(found, differences(function, x)[0], atol=1e-4)


@each_kind
@pytest.mark.parametrize(
    "function", [lambda x: la.svd(x).U, lambda x: la.eigh(x).eigenvectors, eigenvectors]
)
def test_what_depends_on_the_basis_of_a_tie_has_none(dtype, function):
    for x in tied(dtype)[:3]:
        # At a diagonal matrix the powers are stationary, and seem indifferent to the basis.
        for loss in (weighted(function), lambda x: xp.sum(abs(function(x)) ** 4)):
            assert np.isnan(np.array(xp.grad(loss)(array(x)))).any()


def assert_right_or_nan(found, expected, tolerance):
    found = np.array(found)
    assert (np.isnan(found) | (abs(found - expected) < tolerance)).all(), (found, expected)


SMOOTH = [
    of_singular_values(lambda values: values),
    of_eigenvalues(lambda values: values),
    of_eigenvalues(xp.log),
    of_eigenvalues(lambda values: values - 2),
    polar,
    lambda x: of_eigenvalues(xp.exp)(x / 4) + of_eigenvalues(xp.sqrt)(x) ** 2,
    lambda x: of_singular_values(xp.sqrt)(x) + polar(x).mT + xp.sum(la.svdvals(x)),
    lambda x: la.eigh(x).eigenvectors * la.eigvalsh(x) @ adjoint(la.eigh(x).eigenvectors),
    lambda x: xp.sum(la.eigvalsh(x) ** 2),
    lambda x: xp.sum(la.svdvals(x) ** 2),
    lambda x: xp.sum(la.eigvals(x) ** 2),
]


@each_kind
@pytest.mark.parametrize("function", SMOOTH)
def test_no_derivative_at_a_tie_is_finite_and_wrong(dtype, function):
    direction = sample(SQUARE, dtype, 3)
    each_weights = None, np.ones(SQUARE), np.eye(3, k=-1)
    for x in tied(dtype)[:4]:
        for weights, expected in zip(
            each_weights, differences(function, x, each_weights), strict=True
        ):
            loss = weighted(function, weights)
            assert_right_or_nan(xp.grad(loss)(array(x)), expected, 1e-6)
            assert_right_or_nan(xp.grad(loss)(single(x)), expected, 1e-3)
            slope = xp.jvp(loss, [array(x)], [array(direction)])[1][0]
            assert_right_or_nan(slope, np.vdot(expected, direction).real, 1e-6)
        ahead, behind = (xp.grad(loss)(array(x + step * direction)) for step in (1e-4, -1e-4))
        for found in curvatures(loss, array(x), array(direction)):
            assert_right_or_nan(found, np.array(ahead - behind) / 2e-4, 1e-4)


@pytest.mark.parametrize("function", [la.pinv, la.expm, lambda x: la.norm(x, "nuc")])
def test_second_derivatives_at_ties(function):
    loss, direction = weighted(function), sample(SQUARE, "float64", 3)
    for x in tied("float64"):
        ahead, behind = (xp.grad(loss)(array(x + step * direction)) for step in (1e-5, -1e-5))
        found = xp.vjp(xp.grad(loss), [array(x)], [array(direction)])[1][0]
        np.testing.assert_allclose(np.array(found), np.array(ahead - behind) / 2e-5, atol=1e-5)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("jitter", [0, 1e-2])
def test_whitening_with_a_covariance_of_low_rank(dtype, jitter):
    data = np.random.default_rng(0).normal(size=(20, 60))
    covariance, direction = data.T @ data / 20 + jitter * np.eye(60), sample((60, 60), "float64")
    loss = weighted(of_eigenvalues(lambda values: (values + 1e-2) ** -0.5))
    ahead, behind = (float(loss(array(covariance + step * direction))) for step in (1e-7, -1e-7))
    gradient = np.array(xp.grad(loss)(array(covariance, dtype)))
    assert np.vdot(gradient, direction) == pytest.approx((ahead - behind) / 2e-7, rel=1e-2)


def test_a_tall_jacobian_at_a_tie_is_not_finite_and_wrong():
    twice = xp.jacobian(lambda x: xp.stack([SMOOTH[0](x)] * 2))(array(np.diag([2.0, 2.0, 5.0])))
    assert_right_or_nan(twice[0], np.eye(9).reshape(3, 3, 3, 3), 1e-9)


def test_one_of_tied_values_has_a_subgradient_like_max():
    gradient = np.array(xp.grad(lambda x: la.svd(x).S[0])(array(np.eye(3))))
    np.testing.assert_allclose(np.linalg.eigvalsh(gradient), [0, 0, 1], atol=1e-14)


def test_what_has_no_derivative_anywhere_near_is_nan():
    jordan = array([[1.0, 1.0], [0.0, 1.0]])
    assert np.isnan(np.array(xp.grad(weighted(la.eigvals))(jordan))).all()
    x = array(point(SQUARE, "complex128"))
    for with_phases in (lambda x: la.eigh(x).eigenvectors, lambda x: la.svd(x).U):
        assert np.isnan(np.array(xp.grad(weighted(with_phases))(x))).any()


def test_complex_eigenvalues_of_a_real_matrix(engine):
    x = np.array([[0.1, -1, 0.3], [2, 0.4, 0], [0.2, 0.1, 3]])
    for function in (la.eigvals, lambda x: la.eig(x).eigenvectors):
        check_derivatives(function, [x])


def test_lu_of_a_singular_matrix(engine):
    check_derivatives(lambda x: joined(la.lu(x)[1:]), [np.array([[1.0, 2], [2, 4]])])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_rotation_from_a_matrix_near_the_identity(dtype):
    rotation = pytest.importorskip("scipy.spatial.transform").Rotation
    loss = weighted(lambda x: rotation.from_matrix(x).as_quat())
    for size in (1e-10, 1e-7, 1e-6, 1e-4):
        x = np.eye(3) + size * sample(SQUARE, "float64")
        np.testing.assert_allclose(
            np.array(xp.grad(loss)(array(x, dtype))), differences(loss, x, [1], 1e-3)[0], atol=1e-4
        )
