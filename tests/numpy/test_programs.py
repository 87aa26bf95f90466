"""Ordinary programs give the same results when only their import is changed."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.numpy.programs import PROGRAMS
from tests.support import default_device


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.__name__)
def test_a_program_runs_under_both_imports(program, engine):
    on_gpu = default_device() == "gpu"  # where Python's floats become float32
    for actual, expected in zip(program(xp), program(np), strict=True):
        if not isinstance(expected, np.ndarray | np.generic):
            assert actual == expected
            continue
        assert isinstance(actual, xp.Array)
        assert (actual.shape, actual.device) == (expected.shape, default_device())
        assert (
            actual.dtype.kind == expected.dtype.kind if on_gpu else actual.dtype == expected.dtype
        )
        if expected.dtype.kind in "fc":
            error = 2e-4 if on_gpu else 1e-10
            scale = np.abs(expected[np.isfinite(expected)]).max()
            np.testing.assert_allclose(actual, expected, rtol=error, atol=error * scale)
        else:
            np.testing.assert_array_equal(actual, expected)
