"""The example that fits a model by gradient descent. It checks itself against scikit-learn."""

import re

from tests.project.test_examples import run_example


def test_fit_by_gradient(engine):
    output = run_example("fit_by_gradient.py", engine)
    assert float(re.search(r"accuracy (\S+)", output)[1]) > 0.95
    assert "agree with scikit-learn" in output
