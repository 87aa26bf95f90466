"""A Mac's CPU gets all its doubles, and uses host kernels where MLX's own code is slow."""

import pytest

import mlx_array_api as xp
from tests.support import LARGE, array, sample


@pytest.mark.parametrize(
    "call",
    [
        xp.sort,
        xp.argsort,
        xp.sum,
        xp.argmax,
        xp.special.gammaln,
        lambda x: xp.exp(x * x) + 1,
    ],
)
def test_doubles_use_host_kernels(call):
    with xp.config(engine="auto"), xp.profile() as seen:
        xp.eval(call(array(sample(LARGE, "float64"))))
    assert seen.operations.keys() == {"host"}


@pytest.mark.parametrize(
    ("call", "dtype", "engine"),
    [
        (lambda a: a @ a, "float64", "mlx"),
        (xp.linalg.det, "float64", "mlx"),
        (lambda a: a @ a, "int64", "host"),
    ],
)
def test_mlx_keeps_what_accelerate_does(call, dtype, engine):
    with xp.config(engine="auto"), xp.profile() as seen:
        xp.eval(call(xp.asarray(sample((300, 300), dtype), device="cpu")))
    assert seen.operations.keys() == {engine}
