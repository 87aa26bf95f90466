"""Short lists and small arrays of NumPy's, wherever a loop may write one."""

import itertools

import numpy
import pytest

import mlx_array_api as xp
from tests.support import assert_same

#: As text, since `np` stands for each library in turn.
ITEMS = [
    "True", "3", "2**63", "0.1", "2j", "np.float32(0.1)", "np.float16(2)", "np.int8(-3)",
    "np.uint64(5)", "np.asarray(0.5)", "np.arange(4.0).sum()", "numpy.float64(0.3)",
    "numpy.float32(0.3)",
]  # fmt: skip
USES = [
    "result = x + [1, 2, s]",
    "result = (1, 2, 3) - x",
    "result = x * N",
    "result = N[0] * x",
    "result = x @ [1, s, 3]",
    "result = [[1, 2], [s, 4]] @ x",
    "result = N.T @ x",
    "result = np.hypot([s, 3], (4, s))",
    "result = np.subtract([1, 2, 3], x)",
    "result = np.subtract(2, [s, 1])",
    "result = np.dot(x, [1, 2, 3])",
    "result = x[np.where(x[:, 0] > 1), 1]",
    "result = x[np.where(x[:, 0] > 9), 1]",
    "result = x[[[0], [1]], (2, 0)]",
    "result = x[[True, False]]",
    "result = x[[i, 0], [i, i]]",
    "x[np.where(x[:, 0] > 1), 1] *= -1; result = x",
    "x[0] = s, 7, True; result = x",
    "x[:, 1] = [8, 9]; result = x",
    "x[::-1] = [x[0] + 1, -x[1]]; result = x",
    "x[:] = N; N[:] = 0; result = x",
    "result = np.array([x[0], x[1]]); x[:] = 0",
    "y = np.array([x[0], x[1]]); y[:] = 0; result = x",
    "result = x.T.flatten(); x[:] = 0",
    "y = x.flatten(); y[:] = 0; result = x",
    "y = x[:, None].squeeze(); y[0] = 7; result = x",
    "y = np.asarray(s); np.atleast_2d(y)[0] = 7; result = y",
    "np.atleast_1d(s)[0] = 7; result = s",
    "numpy.asarray(s)[...] = 7; result = s",
]


def run(code, np, dtype="float64"):
    x = np.arange(6, dtype=dtype).reshape(2, 3)
    names = {"np": np, "numpy": numpy, "x": x, "s": x[1, 1], "i": x.argmin() + 1}
    names["N"] = numpy.arange(6, 0, -1, dtype="int16").reshape(2, 3)
    exec(code, names)
    return names["result"]


@pytest.mark.parametrize("form", ["[{0}, {1}]", "(({0},), [{1}])"])
def test_a_list_gets_numpys_dtype_and_values(form, engine):
    for pair in itertools.product(ITEMS, repeat=2):
        code = f"result = np.array({form.format(*pair)})"
        assert_same(run(code, xp), run(code, numpy))


@pytest.mark.parametrize("dtype", [None, "np.float32", "np.float64"])
@pytest.mark.parametrize("form", ["[{0}, {1}]", "[[{0}, 1], [{1}, 0.1]]", "[[{0}, {1}], [1, 2]]"])
def test_both_engines_convert_a_list_alike_if_floats_are_single(form, dtype):
    items = [x for x in ITEMS if not (dtype and "j" in x)] + ["np.float64(0.1)", "1e30"]
    for pair in itertools.product(items, repeat=2):
        code, results = f"result = np.array({form.format(*pair)}, {dtype})", []
        for engine in "auto", "mlx":
            with xp.config(engine=engine, default_float="float32"):
                results.append(run(code, xp))
        assert_same(results[0], numpy.array(results[1]))


@pytest.mark.parametrize("dtype", ["float64", "float32", "int32"])
@pytest.mark.parametrize("code", USES)
def test_uses_agree_with_numpy(code, dtype, engine):
    assert_same(run(code, xp, dtype), numpy.asarray(run(code, numpy, dtype)), ulps=2)


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("x[0] = [1, 2, 300]", OverflowError),
        ("x[0] = [1, 2]", ValueError),
        ("x[[0.5]]", IndexError),
        ("x[(0, 2), 0]", IndexError),
        ("np.array([s, x])", ValueError),
        ("np.array([[1, 2], [3]])", ValueError),
        ("loop = [s]; loop.append(loop); np.array(loop)", ValueError),
    ],
)
def test_bad_lists_raise_as_in_numpy(code, error, engine):
    for np in (numpy, xp):
        with pytest.raises(error):
            run(code, np, "int8")
