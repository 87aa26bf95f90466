"""The manual's table of what we compute is current."""

import pytest

pytest.importorskip("scipy")

from mlx_array_api.scipy._delegation import computed_names
from tools import scipy_names


def test_the_table_lists_what_we_compute():
    page = scipy_names.PAGE.read_text(encoding="utf-8")
    for module, names in computed_names().items():
        row = f"| `{module}` | {scipy_names.ours(module, names)} |"
        assert row in page, "run python -m tools.scipy_names"
