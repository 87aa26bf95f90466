"""`errstate` and `seterr` raise where NumPy's do."""

import contextvars

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import LARGE, array, assert_same

FAULTS = {
    "divide": [lambda m, x: x / 0, lambda m, x: m.log(x - x), lambda m, x: x.astype(int) // 0],
    "invalid": [
        lambda m, x: m.sqrt(-x),
        lambda m, x: (x - x) / (x - x),
        lambda m, x: (x * np.nan).astype(int),
    ],
    "over": [
        lambda m, x: m.exp(x * 1000),
        lambda m, x: m.sum(x * 1e308),
        lambda m, x: m.sum((x * 3e38).astype("float32")),
        lambda m, x: m.cumsum(x * 1e308),
        lambda m, x: x.astype(int)[0] * 2**62 * 4,
        lambda m, x: (x * 1e200) @ (x * 1e200),
        lambda m, x: x.astype("float32").__setitem__(0, x[0] * 1e200),
        lambda m, x: m.array([x[0] * 1e200, 1.0], "float32"),
        lambda m, x: m.multiply.outer(x[:2] * 1e200, x[:2] * 1e200),
    ],
    "under": [
        lambda m, x: x * 1e-200 * 1e-200,
        lambda m, x: x[0] * 1e-200 * 1e-200,
        lambda m, x: m.exp(-1000 * x[1:]),
        lambda m, x: (x[:2] * 1e-200) @ (x[:2] * 1e-200),
        lambda m, x: m.outer(x[:2] * 1e-200, x[:2] * 1e-200),
    ],
}
CASES = [(kind, fault) for kind, faults in FAULTS.items() for fault in faults]


@pytest.mark.parametrize("size", [3, LARGE])
@pytest.mark.parametrize(("kind", "fault"), CASES)
def test_the_named_error_raises_at_the_call_and_no_other(engine, kind, fault, size):
    for m, x in ((np, np.ones(size)), (xp, array(np.ones(size)) * 1)):
        with m.errstate(all="ignore", **{kind: "raise"}), pytest.raises(FloatingPointError):
            fault(m, x)
        with m.errstate(all="raise", **{kind: "ignore"}):
            fault(m, x)
    xp.eval(fault(xp, x))


def test_work_from_before_does_not_raise_and_inner_blocks_rule(engine):
    x = array([0.0, 1.0])
    earlier = 1 / x
    with xp.errstate(all="raise"):
        assert_same(earlier + 1, np.array([np.inf, 2]))
        with np.errstate(divide="ignore"):  # as in SciPy's code
            assert_same(1 / x, np.array([np.inf, 1]))


@pytest.mark.parametrize(
    "name",
    [
        "sinc",
        "nanmean",
        "nanstd",
        "nan_to_num",
        "sign",
        "angle",
        "spacing",
        "median",
        "unique",
        "var",
        "isclose",
        "heaviside",
        "logaddexp",
        "hypot",
        "floor_divide",
        "fmod",
        "divmod",
        "modf",
        "frexp",
        "round",
        "i0",
        "unwrap",
        "gradient",
    ],
)
def test_composed_functions_report_nothing_of_their_own(engine, name):
    values = np.array([0.0, 0.0, -1.5, 2.0])
    binary = name in ("isclose", "heaviside", "logaddexp", "hypot")
    operands = [values, values] if binary else [values]
    operands += [values + 4] * (name in ("floor_divide", "fmod", "divmod"))
    with xp.errstate(divide="raise", invalid="raise", over="raise"):
        expected, actual = getattr(np, name)(*operands), getattr(xp, name)(*map(array, operands))
    np.testing.assert_allclose(np.array(actual), np.array(expected), rtol=1e-13)


def test_seterr_lasts_and_errstate_decorates(engine):
    @xp.errstate(divide="raise")
    def inverse(x):
        return 1 / x

    def program():
        old = xp.seterr(divide="raise")
        with pytest.raises(FloatingPointError):
            array(1.0) / 0
        xp.seterr(**old)
        assert float(array(1.0) / 0) == np.inf

    contextvars.copy_context().run(program)
    for _ in range(2):
        with pytest.raises(FloatingPointError):
            inverse(array(0.0))
