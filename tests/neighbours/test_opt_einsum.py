"""opt_einsum finds this namespace from our arrays, and leaves them pending."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import array, assert_same, sample

opt_einsum = pytest.importorskip("opt_einsum")


@pytest.mark.parametrize("subscripts", ["ij,jk,kl->li", "ii,ij,ij->i", "ij,kj,lj->"])
@pytest.mark.usefixtures("lazily")
def test_contract(subscripts, engine):
    data = [sample((4, 4), "float32", seed) for seed in range(3)]
    operands = [array(x) * 1 for x in data]
    result = opt_einsum.contract(subscripts, *operands)
    assert not xp.is_evaluated(operands[0])
    assert_same(result, np.einsum(subscripts, *data), ulps=16, scale=10)
