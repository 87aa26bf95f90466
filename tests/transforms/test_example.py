"""The examples that fit models by gradient descent. Each checks its own answer."""

import re

from tests.project.test_examples import run_example


def test_fit_by_gradient(engine):
    output = run_example("fit_by_gradient.py", engine)
    assert float(re.search(r"accuracy (\S+)", output)[1]) > 0.95
    assert "agree with scikit-learn" in output


def test_train_with_mlx():
    assert "The network found both branches" in run_example("train_with_mlx.py")
