"""Everything that we compute has a case in the survey of derivatives, and a sample is right."""

import pytest

pytest.importorskip("scipy", "1.18", reason="the cases are written for SciPy 1.18")

from conformance.derivatives import ours


def test_every_function_has_a_case():
    assert not ours.uncovered()


def test_a_sample_of_the_survey(device):
    assert not ours.faults(list(ours.load())[:: 8 if device == "cpu" else 60])
