"""What only a real GPU runs: generated kernels, and compositions that replace MLX's own."""

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api import _backend
from mlx_array_api._runtime import cuda_fusion
from mlx_array_api._runtime.fuse import COMPILED_GPU_SIZE
from tests.support import assert_same, sample

pytestmark = pytest.mark.skipif(not _backend.HAS_GPU, reason="MLX has no GPU here")

SIZE = COMPILED_GPU_SIZE + 1001
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, 1e-30, 3e38, np.inf, -np.inf, np.nan]


def on_gpu(data):
    return xp.asarray(data, device="gpu")


def operands(dtype):
    a, b = sample(SIZE, dtype), sample(SIZE, dtype, seed=1)
    if dtype == "float32":
        first, second = (grid.ravel() for grid in np.meshgrid(SPECIAL, SPECIAL))
        a[: first.size], b[: first.size] = first, second
    return a, b


@pytest.mark.parametrize("dtype", ["float32", "int8", "int64", "uint32", "bool"])
def test_every_generated_expression_agrees_with_the_host(dtype):
    table = cuda_fusion._BY_KIND[np.dtype(dtype).kind]
    refused = {"sign", "subtract", "negative", "square"} if dtype == "bool" else set()
    names = sorted(set(table) - refused - {"where"})

    def results(device):
        a, b = (xp.asarray(x, device=device) for x in operands(dtype))
        with xp.config(engine="auto"):
            kept = [getattr(xp, name)(*(a, b)[: 1 + ("{1}" in table[name])]) for name in names]
            # A root over many of them makes one kernel; each takes seconds to compile.
            for start in range(0, len(kept), 18):
                root = xp.astype(a, xp.bool)
                for result in kept[start : start + 18]:
                    root = root | xp.astype(result, xp.bool)
                with xp.profile() as seen:
                    xp.eval(root)
                assert seen.fused_runs == 1
        return kept

    for name, fused, host in zip(names, results("gpu"), results("cpu"), strict=True):
        try:
            assert_same(fused, np.asarray(host), ulps=4, scale=name == "logaddexp")
        except AssertionError as error:
            raise AssertionError(name) from error


def test_arithmetic_is_not_contracted_and_reads_any_strides():
    a, row = sample((601, 7, 130), "float32"), sample(65, "float32", seed=1)
    x, y = on_gpu(a), on_gpu(row)
    for pick in (
        lambda z: z[..., :65],
        lambda z: z[::-1, :, ::2],
        lambda z: z[..., 65:].swapaxes(0, 1),
    ):
        ulps = 2 * _backend.HAS_METAL  # Metal's compiler may contract
        assert_same(pick(x) * y + pick(x) * 0.1, pick(a) * row + pick(a) * 0.1, ulps, scale=4)


def test_half_precision_is_computed_in_single():
    a = sample(SIZE, "float16")
    assert_same(on_gpu(a) * 3 + on_gpu(a), a * 3 + a)


def test_a_transposed_copy_with_very_long_rows():
    a = sample((4_300_000, 2), "float32")
    assert_same(xp.reshape(on_gpu(a).T, (-1,)), a.T.reshape(-1))


def test_single_precision_products_are_not_tf32():
    a = sample((512, 512), "float32")
    expected = (a.astype("float64") @ a).astype("float32")
    assert_same(on_gpu(a) @ on_gpu(a), expected, ulps=16, scale=np.abs(expected).max())


def test_tall_qr():
    data = sample((2, 50_000, 9), "float32")
    q, r = xp.linalg.qr(on_gpu(data))
    expected = np.linalg.qr(data)
    assert_same(q, expected.Q, ulps=64, scale=0.1)
    assert_same(r, expected.R, ulps=64, scale=np.abs(expected.R).max())
