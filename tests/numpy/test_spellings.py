"""Everyday lines from NumPy's own tests, which must give NumPy's answer."""

import numpy
import pytest

import mlx_array_api as xp
from tests.support import run_script

pytestmark = pytest.mark.usefixtures("engine")

AS_NUMPY = """
    np.clip(np.asarray([1, 200], "uint8"), np.asarray([300]), np.asarray([400]))
    np.clip(np.asarray([1], "int8"), np.asarray([300]), 400)
    np.clip(np.asarray([1, 2], "float32"), np.asarray([1.1]), 5)
    np.clip(np.asarray([1, 2], "int8"), -300, np.int64(1))
    m.clip(0.5, 2.5, out=np.zeros((2, 3), int), casting="unsafe")
    np.arange(120, 130, dtype="int8")
    np.logspace(1, 2, 3, base=np.asarray([2, 4]), axis=1)
    np.logspace(1, np.asarray([[2], [3]]), 2, base=np.asarray([2, 4]))
    np.argsort(-m, kind="quick", order=None)
    m.argsort(kind="Stable")
    np.sort(m, 0, "m")
    m.flatten("f")
    m.astype("int8").astype(None)
    np.logspace(np.float16(0), np.float16(2), 5, dtype="float32")
    np.asarray(big := numpy.arange(3, dtype=">i2"), big.dtype).astype(np.result_type(big))
    m[:, :1].ravel("K")
    m[1].reshape(3, 1, order="A")
    np.isin(m, [1, 5], True, True)
    np.isin(np.asarray([0.1, 0.5], "float32"), 0.1) | np.isin(0.1, np.asarray([0.1], "float32"))
    np.isin(m, [1, 5], assume_unique=True, kind="sort")
    np.asarray([1, 0, 1]).choose(m)
    (m * 1j).conj(np.zeros((2, 3), complex))
    np.sum(m, where=[1, 0, 1])
    np.nansum(m, where=[1, 0, 1])
    np.concatenate([np.float32(1), 2.0], axis=None)
    np.concatenate([[2**60 + 1], np.ones(1, "uint64")], out=np.zeros(2, "int64"))
    np.matmul(m, m.T, dtype="float32")
    np.vecdot(m, m, axis=0, keepdims=True)
    np.vecdot(m, m, np.zeros(2))
    np.spacing(np.asarray([-1, -0.0, 1], "float16"))
    np.cbrt(np.asarray([-8, -0.0, 27]))
    np.frombuffer(bytes([0, 0, 1, 2]), np.dtype(">u2")).astype(int)
    np.polynomial.Polynomial([1, 2])(m)
    np.polynomial.chebyshev.chebval(m, [1, 2, 3])
    np.ma.masked_greater(m, 3).mean()
    np.asarray([m.dtype.type is np.float64, m.dtype.type.__name__ == "float64"])
    np.asarray([issubclass(m.dtype.type, t) for t in (np.floating, numpy.floating, np.integer)])
    np.asarray([issubclass(m.dtype.type, t) for t in (float, np.float64, np.float32)])
    np.asarray([numpy.issubdtype(m.dtype, numpy.inexact), np.dtype(m[0, 0]) == np.float64])
    np.asarray([getattr(np.finfo(1.0), name) for name in ("iexp", "machep", "negep")])
    np.zeros(1, np.common_type(np.ones(1, "float32"), np.ones(1, "complex64")))
"""
REFUSED = """
    TypeError: np.concatenate([m], out=m, dtype=float)
    TypeError: m.view(">f8")
    TypeError: m.astype(np.dtype(">f4")).tobytes()
    TypeError: np.reciprocal(np.arange(3))
    ValueError: np.sort(m, kind="tim")
    IndexError: m.flat[True]
    ValueError: m.sort(order="x")
    ValueError: np.isin(m, m, kind="hash")
"""


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def run(line, np):
    return eval(line, {"np": np, "numpy": numpy, "m": np.arange(6.0).reshape(2, 3)})


@pytest.mark.parametrize("line", lines(AS_NUMPY))
def test_as_numpy(line):
    numpy.testing.assert_allclose(
        numpy.asarray(run(line, xp)), run(line, numpy), 1e-14, strict=True
    )


@pytest.mark.parametrize("line", lines(REFUSED))
def test_refused(line):
    error, call = line.split(": ")
    with pytest.raises(eval(error)):
        run(call, xp)


def test_annotations_evaluate():
    assert xp.dtype[xp.float64].__args__ == (xp.float64,)
    assert xp.typing.NDArray[xp.float64] | None


@pytest.mark.parametrize("dtype", ["float32", "float16", "complex128"])
def test_a_descending_sort_puts_nan_last(dtype):
    x = xp.asarray([1, xp.nan, 2, 1], dtype)
    assert xp.argsort(x, descending=True).tolist() == [2, 0, 3, 1]
    x.sort(descending=True)
    numpy.testing.assert_array_equal(numpy.asarray(x), [2, 1, 1, numpy.nan])


@pytest.mark.usefixtures("lazily")
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_numbers_with_nan_sort_as_in_numpy(dtype):
    parts = [numpy.nan, -numpy.nan, numpy.inf, -numpy.inf, 0.0, -0.0, 1.5, -2.0, 3e38]
    values = numpy.array([complex(re, im) for re in parts for im in parts], dtype)
    numpy.random.default_rng(0).shuffle(values)
    x, order = xp.asarray(values), numpy.argsort(values, stable=True)
    assert xp.argsort(x).tolist() == order.tolist()
    assert numpy.array(xp.sort(x)).tobytes() == values[order].tobytes()
    for side in ("left", "right"):
        expected = numpy.searchsorted(values[order], values, side)
        assert xp.searchsorted(xp.sort(x), x, side=side).tolist() == expected.tolist()


@pytest.mark.parametrize(("strides", "order"), [(None, None), (None, "F"), ((8, 2), None)])
def test_ndarray_shares_a_buffer(strides, order):
    memory = {np: bytearray(range(16)) for np in (numpy, xp)}
    for np, buffer in memory.items():
        x = np.ndarray((2, 2), "int16", buffer, 2, strides, order)
        buffer[2] = 99
        x[1] += x[0]
    assert memory[xp] == memory[numpy]


def test_numpys_arrays_are_written_to_when_asked():
    a = numpy.array([numpy.nan, 1])
    assert xp.nan_to_num(a, copy=False) is a
    xp.add.at(a, [1, 1], 1)
    xp.reshape(a, (2, 1), copy=False)[0] += 5
    assert a.tolist() == [5, 3]


@pytest.mark.parametrize("name", ["cbrt", "spacing", "logaddexp2", "isclose", "gcd", "lcm"])
def test_a_step_that_is_dropped_raises_no_floating_point_error(name):
    values = numpy.array([0, 6, 4] if name in ("gcd", "lcm") else [0, numpy.inf, -numpy.inf])
    operands = [values] * (1 if name in ("cbrt", "spacing") else 2)
    with xp.errstate(all="raise", under="ignore"):
        actual = getattr(xp, name)(*map(xp.asarray, operands))
        numpy.testing.assert_array_equal(numpy.asarray(actual), getattr(numpy, name)(*operands))


SLOPES = [
    ("np.cbrt(t)", 0.0, 1, numpy.inf),
    ("np.cbrt(t)", -8.0, 1, 1 / 12),
    ("np.sinc(t)", 0.0, 2, -(numpy.pi**2) / 3),
    ("np.sinc(t)", 1e200, 1, 0),
    ("np.logaddexp2(t, 0)", 0.0, 2, numpy.log(2) / 4),
    ("np.logaddexp2(t, -np.inf)", 0.0, 1, 1),
    ("np.fmod(t, 2)", 0.0, 1, 1),
    ("np.modf(t)[0]", 0.0, 1, 1),
    ("np.fmax(t, np.nan) + np.fmin(t, t)", 0.0, 1, 2),
    ("np.nan_to_num(t * (1 + 2j)).imag", 0.0, 1, 2),
    ("np.ldexp(t, 3)", 0.0, 1, 8),
    ("np.linspace(1, t, 5)[1]", 1.0, 1, 0.25),
    ("np.logspace(0, t, 3, base=np.e)[1]", 0.0, 2, 0.25),
    ("np.var(t * np.asarray([1j, -1j]))", 0.0, 2, 2),
    ("np.nanvar(np.stack([t, -t, t * 0 + np.nan]))", 0.0, 2, 2),
    ("np.clip(t, t, t)", 0.0, 1, 1),
    ("np.multiply.reduceat(t + np.asarray([0, 0, 3]), [0])[0]", 0.0, 2, 6),
    ("np.fmax.reduceat(t * np.asarray([1, 2, 3]), [0])[0]", 1.0, 1, 3),
    ("np.add.reduceat(t * np.ones(99), [0])[0]", 0.0, 1, 99),
    ("np.sort(t * np.asarray([1, 2]), descending=True)[0]", 1.0, 1, 2),
    ("np.emath.sqrt(t).imag", -4.0, 1, -0.25),
]


@pytest.mark.parametrize(("text", "point", "order", "expected"), SLOPES)
def test_a_branch_drops_no_derivative(text, point, order, expected):
    function = eval(f"lambda t: {text}", {"np": xp})
    for _ in range(order):
        function = xp.grad(function)
    assert float(function(xp.asarray(point, "float64"))) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["var", "std", "nanvar", "nanstd"])
def test_a_spread_refuses_a_dtype_that_cannot_hold_the_mean(name):
    values, function = [1 + 2j, 2 - 1j, 0.5], getattr(xp, name)
    for data, dtype in [(values, "float64"), ([1.5, 2.0], "int64")]:
        with pytest.raises(TypeError, match=f"{name}: {dtype} cannot hold the mean"):
            function(xp.asarray(data), dtype=dtype)
    expected = getattr(numpy, name)(numpy.array([values]), axis=1, dtype=complex)
    found = numpy.array(function(xp.asarray([values]), axis=1, dtype=complex))
    numpy.testing.assert_allclose(found, expected, rtol=1e-14, strict=True)


def test_modules_can_be_imported_by_name():
    run_script("""
        import mlx_array_api.dtypes, mlx_array_api.exceptions, mlx_array_api.ma
        import mlx_array_api.typing as npt
        from mlx_array_api.polynomial.legendre import legval
        from mlx_array_api.testing import *
        import mlx_array_api as xp, numpy

        assert npt is xp.typing is numpy.typing and xp.ma is numpy.ma
        assert xp.dtypes is numpy.dtypes and xp.exceptions is numpy.exceptions
        assert_equal(legval(xp.asarray([1.0, 2.0]), [[1, 0], [0, 1]]), xp.asarray([[1, 1], [1, 2]]))
    """)
