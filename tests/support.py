"""Data and comparisons that the tests share."""

import contextlib
import os
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

import numpy as np

import mlx_array_api as xp

ROOT = Path(__file__).parent.parent
SIGNED = ["int8", "int16", "int32", "int64"]
UNSIGNED = ["uint8", "uint16", "uint32", "uint64"]
INTEGERS = SIGNED + UNSIGNED
FLOATS = ["float32", "float64"]
COMPLEX = ["complex64", "complex128"]
DTYPES = ["bool", *INTEGERS, *FLOATS, *COMPLEX]

#: More elements than any threshold of routing or tiling, and a multiple of none.
LARGE = 150_001


def default_device():
    return xp.__array_namespace_info__().default_device()


def array(data, dtype=None):
    """NumPy's reading of `data`, on the device under test even if it is double."""
    return xp.asarray(np.asarray(data, dtype), device=default_device())


def sample(shape, dtype, seed=0):
    """Seeded NumPy data: floats of order one, integers over their whole range."""
    rng = np.random.default_rng(seed)
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        return np.asarray(rng.integers(info.min, info.max, shape, dtype, endpoint=True))
    values = rng.standard_normal(shape)
    if dtype.kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return np.asarray(values, dtype)


def assert_same(actual, expected, ulps=0, scale=0):
    """`actual` is our array with NumPy's shape, dtype and values.

    Floats may differ by `ulps` epsilons of their magnitude, or of `scale` if that is greater.
    """
    assert isinstance(actual, xp.Array), type(actual)
    expected = np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    values = np.array(actual)
    assert (values.shape, values.dtype) == (expected.shape, expected.dtype)
    if not ulps or expected.dtype.kind not in "fc":
        np.testing.assert_array_equal(values, expected)
    else:
        info = np.finfo(expected.dtype)
        tolerance = ulps * float(info.eps)
        floor = tolerance * max(float(scale), float(info.smallest_normal))
        if expected.dtype.kind == "c" and (apart := np.isinf(expected) & ~np.isnan(expected)).any():
            # The other part of an infinite number is rounded too, so each is compared alone.
            values, expected = (
                np.concatenate([z[~apart], z[apart].real, z[apart].imag])
                for z in (values, expected)
            )
        np.testing.assert_allclose(values, expected, rtol=tolerance, atol=floor)


def run_script(source, engine="auto", timeout=120, **environment):
    """Run code that might kill its process in another one, with `xp`, `np` and `mx` imported."""
    prelude = "import mlx.core as mx, numpy as np, mlx_array_api as xp\n"
    done = subprocess.run(
        [sys.executable, "-c", prelude + textwrap.dedent(source)],
        env={**os.environ, "MLX_ARRAY_API_ENGINE": engine, **environment},
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done.stdout


@contextlib.contextmanager
def allowing_empty_slices():
    """For tables of values that have empty arrays, of which we warn as NumPy does."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(empty slice|freedom <= 0)", RuntimeWarning)
        yield
