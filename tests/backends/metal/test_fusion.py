"""A run that `mx.compile` fuses fits Metal's buffers, and gives the answers of one it does not."""

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._base import config
from tests.support import array, assert_same, sample


def piecewise(m, x, steps):
    out = x
    for step in range(1, steps + 1):
        out = m.where(x < step / 16, out, x * (1 + step / 32) + (step + 2))
    return [out]


def every_step_kept(m, x, steps):
    outs = [x]
    for step in range(1, steps + 1):
        outs.append(m.where(x < step / 16, outs[-1], x * (1 + step / 32) + (step + 2)))
    return outs[::-1]


@pytest.mark.parametrize("steps", [10, 12, 15])
@pytest.mark.parametrize("program", [piecewise, every_step_kept])
@pytest.mark.usefixtures("lazily")
def test_a_run_with_more_operands_than_buffers(program, steps):
    data = np.abs(np.tanh(sample(500, "float32")))
    with config.override(fusion="now"), xp.profile() as profile:
        results = program(xp, array(data), steps)
        xp.eval(results[0])
    assert profile.fused_runs
    for result, expected in zip(results, program(np, data, steps), strict=True):
        assert_same(result, expected, ulps=32)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, y: xp.log1p(x),
        xp.logaddexp,
        xp.pow,
        xp.remainder,
        xp.floor_divide,
        xp.special.xlog1py,
        xp.special.boxcox1p,
        lambda x, y: xp.special.gammaln(x),
        lambda x, y: xp.special.gamma(x),
        lambda x, y: xp.special.cbrt(x),
    ],
)
def test_fusion_does_not_bring_in_fast_math(call):
    x, y = (array(np.abs(sample(500, "float32", seed)) + 0.25) for seed in (0, 1))

    def compute(fusion):
        with config.override(fusion=fusion):
            return call(x * 2, y * 2) * 2

    assert_same(compute("now"), np.array(compute("off")), ulps=8, scale=1)


@pytest.mark.usefixtures("lazily")
def test_log1p_is_accurate_and_still_fuses():
    rest = [0.0, -0.0, -1, -2, 1e-30, -1e-8, 3e38, np.inf, -np.inf, np.nan]
    data = np.concatenate([np.expm1(sample(2000, "float32") * 5), rest], dtype="float32")
    with np.errstate(all="ignore"):
        expected = np.log1p(data.astype("float64")).astype("float32")
    with config.override(fusion="now"):
        result = -xp.log1p(-array(-data))
    assert "pending operations: 3, fused runs: 1" in xp.explain(result)
    assert_same(result, -expected, ulps=3)
    assert np.signbit(np.array(result)[2000:2002]).tolist() == [True, False]
