"""The manual's table of scikit-learn's estimators is true, for some of each kind."""

import sys

import pytest

import mlx_array_api as xp

sklearn = pytest.importorskip("sklearn")

from sklearn.utils import all_estimators  # noqa: E402

from tools import estimators, sections  # noqa: E402

#: After the first three, those that ask for a buffer or for NumPy's attributes.
SAMPLE = """
    Ridge GaussianMixture DecisionTreeClassifier KMeans Lasso SVR FastICA IsotonicRegression
    KNeighborsClassifier BayesianRidge
"""


@pytest.mark.parametrize("name", SAMPLE.split())
def test_an_estimator_does_what_the_table_says(name):
    page = sections.read(estimators.PAGE, estimators.COMMAND)
    if f"scikit-learn {sklearn.__version__} " not in page or sys.version_info < (3, 12):
        pytest.skip("the table is for another version of scikit-learn, or a later Python")
    with xp.config(device="cpu"):
        outcome = estimators.outcome(dict(all_estimators())[name])
    *listed, the_others = page.splitlines()
    assert outcome in next((x for x in listed if estimators.entry(name) in x), the_others)
