"""The manual's count of NumPy's names is current."""

import numpy as np
import pytest

import mlx_array_api as xp
from tools import names


def test_the_count_and_the_names_left_out():
    page = names.PAGE.read_text(encoding="utf-8")
    if f"NumPy {np.__version__} " not in page:
        pytest.skip("the page counts the names of another version of NumPy")
    ours = names.NUMPY & set(xp.__all__)
    assert names.counted(ours) in page, "run python -m tools.names"
    assert names.listed(names.NUMPY - ours) in page
