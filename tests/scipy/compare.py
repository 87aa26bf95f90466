"""Compare a call of ours with SciPy's."""

from operator import attrgetter

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api import scipy as ours
from tests.support import array, assert_same

scipy = pytest.importorskip("scipy")


def agree(name, *args, ulps=64, **kwargs):
    """We compute the call ourselves, from our arrays, and get SciPy's result."""
    expected = attrgetter(name)(scipy)(*args, **kwargs)
    given = [array(x) if isinstance(x, np.ndarray) else x for x in args]
    with xp.profile() as seen:
        found = attrgetter(name)(ours)(*given, **kwargs)
    assert not [label for label in seen.exports if label.startswith("scipy.")]
    pairs = zip(found, expected, strict=True) if type(expected) is tuple else [(found, expected)]
    for actual, desired in pairs:
        if type(desired) is int:
            assert actual == desired
        else:
            scale = np.nanmax(np.abs(desired), initial=0)
            assert_same(actual, desired, ulps, scale)


def refused_alike(name, *args, **kwargs):
    with pytest.raises(Exception) as theirs:
        attrgetter(name)(scipy)(*args, **kwargs)
    with pytest.raises(theirs.type, match=name.rpartition(".")[2]):
        attrgetter(name)(ours)(*args, **kwargs)
