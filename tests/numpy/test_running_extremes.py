"""`maximum.accumulate` and its kin, by the host's kernel, by CUDA's and by composition."""

from contextlib import nullcontext

import numpy as np
import pytest

import mlx_array_api as xp
from tests.standins import standing_in
from tests.support import assert_same, sample

pytestmark = pytest.mark.usefixtures("engine", "lazily")


@pytest.fixture(params=["own", "cuda"])
def place(request):
    is_own = request.param == "own"
    with (
        nullcontext() if is_own else standing_in("cuda"),
        xp.config(device=None if is_own else "gpu"),
    ):
        yield


@pytest.mark.parametrize("dtype", ["int8", "uint64", "float32", "float64"])
@pytest.mark.parametrize(("name", "sign"), [("maximum", 1), ("minimum", -1)])
def test_rows_columns_and_their_parts(name, sign, dtype, place):
    for shape, axis in [((40_001,), 0), ((9, 300), 1), ((3, 600), 0), ((2, 700, 9), 1)]:
        data = sample(shape, dtype)
        if data.dtype.kind == "f":  # a trend on the far side of zero, so that records keep coming
            data = data + sign * np.linspace(-99, -9, data.size, dtype=dtype).reshape(shape)
            data.flat[0], data.flat[data.size * 3 // 4] = -sign * np.inf, np.nan
        found = getattr(xp, name).accumulate(xp.asarray(data), axis)
        assert_same(found, getattr(np, name).accumulate(data, axis))


def test_the_gradient_goes_to_each_record():
    gradient = xp.grad(lambda x: xp.maximum.accumulate(x).sum())(xp.asarray([1.0, 3, 2, 4]))
    assert gradient.tolist() == [1, 2, 0, 1]
