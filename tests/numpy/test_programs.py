"""Ordinary programs give the same results when only their import is changed."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.numpy.programs import PROGRAMS
from tests.support import default_device


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.__name__)
def test_a_program_runs_under_both_imports(program, engine):
    for actual, expected in zip(program(xp), program(np), strict=True):
        if not isinstance(expected, np.ndarray | np.generic):
            assert actual == expected
            continue
        assert isinstance(actual, xp.Array)
        assert (actual.shape, actual.device) == (expected.shape, default_device())
        assert actual.dtype == expected.dtype
        if expected.dtype.kind in "fc":
            scale = np.abs(expected[np.isfinite(expected)]).max()
            np.testing.assert_allclose(actual, expected, rtol=1e-10, atol=1e-10 * scale)
        else:
            np.testing.assert_array_equal(actual, expected)
