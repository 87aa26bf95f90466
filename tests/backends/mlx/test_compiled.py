"""Compiling a run changes no answer."""

import shutil

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._base import config
from tests.properties.programs import data
from tests.support import array, assert_same, run_script

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="MLX compiles with g++")


# Each kernel takes the compiler a second or two, so these stand for the rest.
@pytest.mark.parametrize(
    ("dtype", "unary", "binary"),
    [
        ("float32", "exp round sign", "maximum"),
        ("float64", "", "remainder"),
        ("uint16", "negative", "bitwise_left_shift multiply"),
    ],
)
def test_special_values(dtype, unary, binary):
    x, y = (array(data((2000,), dtype, seed)) for seed in (1, 2))

    def compute(fusion):
        with config.override(engine="mlx", fusion=fusion):
            results = [getattr(xp, name)(x) for name in unary.split()]
            results += [getattr(xp, name)(x, y) for name in binary.split()]
            xp.eval(sum(results[1:], results[0]))  # joins them in few kernels, for each is slow
        return results

    names = unary.split() + binary.split()
    for name, fused, plain in zip(names, compute("now"), compute("off"), strict=True):
        try:
            assert_same(fused, np.array(plain), ulps=2)
        except AssertionError as error:
            raise AssertionError(name) from error


def test_constants_and_overflow():
    with config.override(engine="mlx", fusion="now"):
        most = array([2**31 - 1], "int32")
        assert_same((most + 1) > most, [False])
        assert bool(xp.signbit((array([1], "float32") * -0.0) * 1)[0])
        third = 1 / 3 + 1j / 3
        assert_same(array([0], "complex64") * 2 + third, np.array([third], "complex64"))


def test_kernels_go_to_a_private_folder_and_the_environment_stays(tmp_path):
    source = """
        import glob, os, tempfile
        from mlx_array_api._base import config
        before = dict(os.environ)
        with config.override(device=xp.asarray(0, device="cpu").device, fusion="now"):
            xp.eval(xp.sqrt(xp.ones(2000, "float32") * 3))
        assert os.environ == before
        (folder,) = glob.glob(f"{tempfile.gettempdir()}/*")
        assert glob.glob(f"{folder}/*Sqrt*.so") and os.stat(folder).st_mode & 0o77 == 0
    """
    run_script(source, "mlx", TMPDIR=str(tmp_path))
    assert not list(tmp_path.iterdir())
