"""NumPy's further elementwise functions, against NumPy and under `grad`."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.api.harness import Call, Row, X, check, each_row, few, rows, special, special_values
from tests.support import INTEGERS, array, assert_same

pytestmark = pytest.mark.usefixtures("engine")

KINDS = ("bool", "int16", "uint32", "int64", "float32", "float64", "complex64")
REAL = KINDS[:-1]
ONE = [Call(X(3, 5)), Call(X(60, then=special)), Call(X(0, 2)), Call(X())]
TWO = [
    Call(X(3, 5), X(5)),
    Call(X(40, 1, then=special), X(30, then=special)),
    Call(X(0, 2), X(2)),
    Call(X(6), 3),
    Call(3, X(6)),
]


def exponents(n):
    return np.arange(n.size).reshape(n.shape) * 37 % 4400 - 2200


ROWS = [
    *rows("fabs rint modf frexp spacing isposinf isneginf iscomplex isreal", ONE, dtypes=KINDS),
    *rows("deg2rad rad2deg cbrt", ONE, ulps=2, dtypes=KINDS),
    *rows("radians degrees", ONE[:1], ulps=2, dtypes=REAL),
    Row("exp2", ONE, ulps=2, dtypes=REAL),
    Row("exp2", ONE[:1], ulps=4, dtypes=("complex64", "complex128")),
    Row("fix", ONE, reference=np.trunc, dtypes=REAL),
    Row("angle", [*ONE, Call(X(5), deg=True)], ulps=4, dtypes=KINDS[1:]),
    Row(
        "sinc",
        [
            Call(X(9, then=few)),
            Call(X(9, then=lambda x: x / 90)),
            *ONE[::2],
            Call(np.array([np.nan, 0])),
        ],
        ulps=4,
        normwise=True,
        dtypes=("float32", "float64", "complex128"),
    ),
    Row(
        "nan_to_num",
        [
            *ONE,
            Call(X(60, then=special), nan=-1, posinf=2, neginf=3),
            Call(X(9, then=special), False),
        ],
        dtypes=KINDS,
    ),
    Row("real_if_close", [*ONE, Call(X(4, then=np.real)), Call(X(4), tol=0.99)], dtypes=KINDS),
    *rows("fmax fmin", TWO, dtypes=REAL, signed_zeros=False),
    *rows("fmod heaviside", TWO, dtypes=KINDS),
    Row("divmod", [TWO[0], *TWO[2:]], dtypes=KINDS),
    Row("float_power", [TWO[0], *TWO[2:], Call(X(4, then=few), -1)], ulps=4, dtypes=REAL),
    # Near a zero the result is a difference of greater terms, as for `logaddexp`.
    Row("logaddexp2", TWO, ulps=4, normwise=True, dtypes=KINDS, signed_zeros=False),
    Row(
        "ldexp",
        [
            Call(X(20, 1, then=special), X(240, then=exponents, dtype="int32")),
            Call(X(0), 2),
            Call(X(3), -3),
        ],
        dtypes=KINDS,
    ),
    *rows("gcd lcm", [*TWO, Call(X(9, then=few), X(9, then=few))], dtypes=(*KINDS, "int8")),
    Row("bitwise_count", ONE, dtypes=("bool", *INTEGERS, "float32")),
    *rows(
        "isclose allclose",
        [
            *TWO,
            Call(X(9), X(9), 0.5, 0.25),
            Call(X(40, 1, then=special), X(30, then=special), equal_nan=True),
            Call(X(20, then=special), np.inf),
        ],
        dtypes=KINDS,
    ),
    *rows(
        "array_equal array_equiv",
        [*TWO, Call(X(2), X(3)), Call([1, 1], 1), Call([2], [2.0])],
        dtypes=KINDS,
    ),
    Row(
        "array_equal",
        [Call([1, np.nan], [1, np.nan], equal_nan=flag) for flag in (True, False)],
        dtypes=["bool"],
    ),
    *rows("iscomplexobj isrealobj", [*ONE, Call(1j), Call([1, 2j]), Call([X(2)])], dtypes=KINDS),
]


@each_row(ROWS)
@pytest.mark.filterwarnings("ignore:fix.* is deprecated")
def test_agrees_with_numpy(row):
    check(row)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_frexp_and_ldexp_are_exact_down_to_the_subnormals(dtype):
    values = np.append(
        special_values(dtype), np.finfo(dtype).smallest_subnormal * np.arange(-3, 4, dtype=dtype)
    )
    mantissa, exponent = xp.frexp(xp.asarray(values, device="cpu"))
    assert_same(mantissa, np.frexp(values)[0])
    assert_same(exponent, np.frexp(values)[1])
    assert_same(xp.ldexp(mantissa, exponent), values)


def test_cube_roots_of_cubes_are_whole_or_numpys(engine):
    """The host's kernel is NumPy's, which without AVX-512 takes glibc's inexact `cbrt`."""
    roots = np.arange(-200.0, 200)
    assert_same(xp.cbrt(array(roots**3)), roots if engine == "mlx" else np.cbrt(roots**3))


def test_python_numbers_and_lists_are_operands():
    assert float(xp.deg2rad(180)) == np.pi
    assert xp.gcd(12, [18, 8]).tolist() == [6, 4]
    assert xp.isclose(0.1 + 0.2, 0.3, rtol=1e-12, atol=0)
    assert not xp.isclose(1, 1 + 1e-10, rtol=1e-12, atol=0)


SMOOTH = {
    **{
        name: lambda np, x, name=name: getattr(np, name)(x)
        for name in ("cbrt", "deg2rad", "rad2deg", "exp2", "fabs", "sinc", "nan_to_num")
    },
    **{
        name: lambda np, x, name=name: getattr(np, name)(x, x[::-1] + 0.37)
        for name in ("fmax", "fmin", "fmod", "logaddexp2")
    },
    "sinc at zero": lambda np, x: np.sinc((x - 0.7) / 100),
    "logaddexp2 at a tie": lambda np, x: np.logaddexp2(x, 0.7),
    "float_power": lambda np, x: np.float_power(abs(x), x),
    "angle": lambda np, x: np.angle(x + 1j * x**2),
    "modf": lambda np, x: np.modf(x)[0],
    "frexp": lambda np, x: np.frexp(x)[0],
    "ldexp": lambda np, x: np.ldexp(x, 3),
    "divmod": lambda np, x: np.divmod(x, 0.45)[1],
    "heaviside": lambda np, x: np.heaviside([0, 1, 0, -1], x),
    "frompyfunc": lambda np, x: np.frompyfunc(lambda v: v * abs(v), 1, 1)(x).astype(float),
    "masked ufunc": lambda np, x: np.sqrt(x, out=x * 2, where=x > 0),
    "masked sum": lambda np, x: np.sum(x * x, where=x > 0, initial=1),
    "masked max": lambda np, x: np.max(x, where=x < 1, initial=-9),
    "masked std": lambda np, x: np.std(x, where=x < 2),
    "accumulate": lambda np, x: np.logaddexp.accumulate(x),
    "reduce": lambda np, x: np.hypot.reduce(x),
    "reduceat": lambda np, x: np.add.reduceat(x * x, [0, 3]),
    "outer": lambda np, x: np.multiply.outer(x, x),
    "flat": lambda np, x: np.array([x, x * x]).T.flat[1::3],
}


@pytest.mark.parametrize("name", SMOOTH)
def test_the_gradient_is_that_of_numpys_function(name):
    def loss(np, x):
        return np.sin(SMOOTH[name](np, x)).sum()

    x = np.array([0.7, -1.3, 2.6, -0.2])
    slopes = [(loss(np, x + h) - loss(np, x - h)) / 2e-7 for h in 1e-7 * np.eye(4)]
    np.testing.assert_allclose(
        xp.grad(lambda x: loss(xp, x))(array(x)), slopes, rtol=1e-6, atol=1e-7
    )
