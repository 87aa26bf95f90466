"""Away from subnormals, which Metal flushes, elementwise functions keep the published bound."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import array
from tools import ulps

INFO = np.finfo("float32")


def is_normal(number):
    return not any(
        0 < abs(part) < float(INFO.smallest_normal) for part in (number.real, number.imag)
    )


@pytest.mark.parametrize(
    ("name", "dtype"), [case for case in ulps.CASES if case[1] in ("float32", "complex64")]
)
def test_within_the_bound(name, dtype):
    operands, exact = ulps.problem(name, dtype, 120)
    values = np.array(getattr(xp, name)(*map(array, operands))).tolist()
    rows = zip(values, exact, *[x.tolist() for x in operands], strict=True)
    errors = {
        tuple(given): ulps._error(value, right, abs(max(given)) if name == "logaddexp" else 0, INFO)
        for value, right, *given in rows
        if all(map(is_normal, (right, *given)))
    }
    assert len(errors) > 30
    assert {given: error for given, error in errors.items() if error > ulps.BOUND} == {}


@pytest.mark.parametrize(
    ("name", "given"),
    [("rgamma", [-47]), ("poch", [-2, 1e-10]), ("binom", [1e-10, 171]), ("polygamma", [20, 88])],
)
def test_special_functions_whose_factors_leave_the_range(name, given):
    given = [np.float32([x]) for x in given]
    expected = getattr(pytest.importorskip("scipy.special"), name)(*map(np.float64, given))
    np.testing.assert_allclose(getattr(xp.special, name)(*map(array, given)), expected, rtol=1e-5)
