import numpy as np
import pytest

from tests.api.harness import check, each_row
from tests.linalg.rows import ROWS
from tests.support import array, assert_same


@each_row(ROWS)
def test_agrees_with_numpy(engine, row):
    check(row)


@pytest.mark.parametrize("right", [(500,), (500, 3)])
@pytest.mark.parametrize(
    "dtypes", [("float64",) * 2, ("complex64",) * 2, ("uint8",) * 2, ("float32", "uint8")]
)
def test_a_product_of_a_negated_matrix(engine, dtypes, right):
    rng = np.random.default_rng(0)  # whole numbers, whose sums are exact in any order
    x, w = [
        rng.integers(0, 9, s).astype(t) for s, t in zip(((700, 500), right), dtypes, strict=True)
    ]
    negated = -array(x)
    assert_same(negated @ array(w), -x @ w)
    assert_same(negated, -x)
    assert_same(negated @ array(w), -x @ w)
