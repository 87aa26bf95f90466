"""Operators, plain, reflected and in place, and promotion among arrays and scalars."""

import itertools
import operator

import numpy as np
import pytest

import mlx_array_api as xp
from tests.api.harness import noting, special_values, strided
from tests.support import DTYPES, INTEGERS, LARGE, array, assert_same

ARITHMETIC = "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift".split()  # noqa: SIM905
IN_PLACE = [f"i{name.rstrip('_')}" for name in ARITHMETIC]
COMPARISONS = ["lt", "le", "gt", "ge", "eq", "ne"]
PYTHON_SCALARS = [True, 3, -3, 300, 2**63, 2.5, 1.5 + 1j]
NUMPY_SCALARS = [
    np.True_,
    np.int8(3),
    np.uint64(3),
    np.float32(2.5),
    np.float64(2),
    np.complex64(3),
]


def small(dtype, *values):
    """Values that keep every operator in range, and that tell the order of its operands."""
    return np.array(values).astype(dtype)


def ours(x):
    return array(x) if type(x) is np.ndarray else x


def assert_like_numpy(function, numpy_function, *operands, convert=ours):
    """The same result, or the same type of error."""
    with noting(function.__name__, *map(repr, operands)):
        given = [convert(x) for x in operands]
        try:
            with np.errstate(all="ignore"):
                expected = numpy_function(*[x.copy() if np.ndim(x) else x for x in operands])
        except (TypeError, OverflowError, ValueError) as error:
            kind = next(k for k in (TypeError, OverflowError, ValueError) if isinstance(error, k))
            with pytest.raises(kind):
                function(*given)
            return
        actual = function(*given)
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        if np.array(actual).tobytes() != expected.tobytes():
            assert_same(actual, expected, ulps=16)


def assert_operator(name, *operands):
    function = getattr(operator, name)
    # NumPy's ** swaps in other functions for some exponents, and bool ** 2 then differs in dtype.
    assert_like_numpy(function, np.power if name == "pow" else function, *operands)


@pytest.mark.parametrize("name", ARITHMETIC + COMPARISONS + IN_PLACE)
def test_every_pair_of_dtypes(engine, name):
    for left, right in itertools.product(DTYPES, DTYPES):
        assert_operator(name, small(left, 5, 2, 0), small(right, 2, 3, 1))


@pytest.mark.parametrize("name", ARITHMETIC + COMPARISONS)
def test_scalars_on_either_side(engine, name):
    for dtype, scalar in itertools.product(DTYPES, PYTHON_SCALARS + NUMPY_SCALARS):
        if dtype == "bool" and type(scalar) is int and scalar == 2**63 and name in COMPARISONS:
            assert_same(
                getattr(operator, name)(array(True), scalar), getattr(1, f"__{name}__")(scalar)
            )
            continue  # NumPy gives up, as it does for no other dtype
        # With a power of 2**63 the last bit of the base decides every digit.
        x = small(dtype, 1) if name == "pow" and abs(scalar) > 9 else small(dtype, 3, 1, 2)
        assert_operator(name, x, scalar)
        assert_operator(name, scalar, x)


@pytest.mark.parametrize("name", IN_PLACE)
def test_scalars_in_place(engine, name):
    for dtype, scalar in itertools.product(DTYPES, [True, 3, 2.5, 1j, np.int64(3), np.float64(2)]):
        assert_operator(name, small(dtype, 3, 1, 2), scalar)


@pytest.mark.parametrize("name", ["maximum", "atan2", "hypot", "copysign", "logical_and"])
def test_functions_promote_as_numpys_do(engine, name):
    for left, right in itertools.product(DTYPES, DTYPES):
        operands = small(left, 5, 2, 0), small(right, 2, 3, 1)
        assert_like_numpy(getattr(xp, name), getattr(np, name), *operands)
    for dtype, scalar in itertools.product(DTYPES, [True, 3, 2.5, np.float32(2)]):
        assert_like_numpy(getattr(xp, name), getattr(np, name), scalar, small(dtype, 5, 0))


@pytest.mark.parametrize("name", [*ARITHMETIC, *COMPARISONS, "matmul"])
def test_a_numpy_array_on_either_side_gives_our_array(engine, name):
    function, left, right = getattr(operator, name), small("int8", 5, 2), small("int16", 2, 3)
    assert_same(function(left, array(right)), function(left, right))
    assert_same(function(array(left), right), function(left, right))


@pytest.mark.parametrize("name", ["neg", "pos", "abs", "invert"])
def test_unary_operators(engine, name):
    for dtype in DTYPES:
        assert_operator(name, special_values(dtype))


@pytest.mark.parametrize("name", COMPARISONS)
def test_integers_compare_exactly(engine, name):
    for left, right in itertools.product(INTEGERS, ["int64", "uint64"]):
        assert_operator(name, special_values(left)[:, None], special_values(right))
    for dtype, scalar in itertools.product(INTEGERS, [-1, 2**63 - 1, 2**64 - 1, 2**64, -(2**99)]):
        assert_operator(name, special_values(dtype), scalar)
        assert_operator(name, scalar, special_values(dtype))


@pytest.mark.parametrize("name", IN_PLACE)
@pytest.mark.parametrize("size", [6, LARGE])
def test_in_place_operators_change_the_array_itself(engine, name, size):
    function = getattr(operator, name)
    values = np.arange(size, dtype="float32" if name == "itruediv" else "int32") % 5 + 1
    x = strided(values)
    before = x + 0
    assert function(x, x[::-1]) is x
    assert_same(before, values)
    assert_same(x, function(values, values[::-1].copy()))


def test_in_place_operators_keep_the_shape(engine):
    x = array([1.0, 2.0])
    with pytest.raises(ValueError, match=r"add: .*\(2,\).*\(2, 2\)"):
        x += xp.ones((2, 2))
    assert x.tolist() == [1, 2]


def test_matmul_and_divmod(engine):
    a, b = np.arange(6.0).reshape(2, 3), np.arange(9.0).reshape(3, 3)
    assert_operator("matmul", a, b)
    assert_operator("imatmul", a, b)
    assert_operator("imatmul", a, b[:, :2])
    for operands in [(a, -4), (7, a + 1)]:
        for pair in zip(divmod(*map(ours, operands)), divmod(*operands), strict=True):
            assert_same(*pair)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_python_floats_keep_their_digits_and_their_sign(engine, dtype):
    for scalar in (0.1, 0.0, -0.0, 0, 1e300, 2**53 + 1, 2**70, np.inf):
        x = np.ones(2, dtype)
        with np.errstate(all="ignore"):
            assert_same(1 / (array(x) * scalar), 1 / (x * scalar))
