"""einops' functions for the array API."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import array, assert_same, sample

einops = pytest.importorskip("einops.array_api")
pytestmark = pytest.mark.usefixtures("engine")

OPERATIONS = {
    "rearrange": lambda x: einops.rearrange(x, "b (h p) w -> b w (p h)", p=2),
    "stack": lambda x: einops.rearrange([x, x + 1], "n b h w -> b (n h) w"),
    "mean pool": lambda x: einops.reduce(x, "b (h 2) (w 3) -> b h w", "mean"),
    "max": lambda x: einops.reduce(x, "b h w -> w ()", "max"),
    "repeat": lambda x: einops.repeat(x, "b h w -> b (h r) w c", r=2, c=3),
    "pack": lambda x: einops.pack([x, x[:, 0, :]], "b * w")[0],
    "unpack": lambda x: einops.unpack(x, [(1,), (3,)], "b * w")[1],
}


@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.usefixtures("lazily")
def test_stays_lazy_and_agrees_with_numpy(name):
    data = sample((2, 4, 6), "float32")
    result = OPERATIONS[name](array(data) * 2)
    assert not xp.is_evaluated(result)
    assert_same(result, OPERATIONS[name](data * 2), ulps=4, scale=1)


def test_asnumpy():
    data = sample((2, 3), "float32")
    np.testing.assert_array_equal(einops.asnumpy(array(data) * 2), data * 2, strict=True)
