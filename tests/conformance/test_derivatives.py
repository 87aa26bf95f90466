"""The survey of SciPy's derivatives: that it covers SciPy, can fail, and finds nothing wrong."""

import numpy as np
import pytest

import mlx_array_api as xp

# Importing the cases looks their functions up.
pytest.importorskip("scipy", "1.18", reason="the cases are written for SciPy 1.18")

from conformance.derivatives import caveats, page, survey
from conformance.derivatives.cases import CASES
from conformance.derivatives.comparison import Case, compare


def test_every_function_has_a_case():
    assert not survey.uncovered()
    assert caveats.BRANCHES.keys() | caveats.APPROXIMATE.keys() <= CASES.keys()


@pytest.mark.parametrize(
    ("function", "outcome"),
    [
        (lambda x: (x**3, 1j * x), "right"),
        (lambda x: x * (x if isinstance(x, np.ndarray) else xp.stop_gradient(x)), "wrong"),
        (lambda x: (x, float(x[0])), "raises"),
        (np.sin, "raises"),
    ],
)
def test_the_comparison_tells_outcomes_apart(function, outcome):
    assert [found.outcome for found in compare(Case(function, [[0.5, 2.0]]), 0)] == [outcome] * 2


def test_a_sample_of_the_survey(device):
    keys = {*list(CASES)[:: 4 if device == "cpu" else 40], *caveats.BRANCHES}
    rows = survey.run(sorted(keys))
    assert not [row.key for row in rows if row.is_silently_wrong]
    assert all(row.verdict != "right" for row in rows if row.key in caveats.BRANCHES)
    assert "none is silently wrong" in page.markdown(rows)
