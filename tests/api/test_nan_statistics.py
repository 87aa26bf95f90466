"""Reductions that skip NaN, beside NumPy's."""

import warnings

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import LARGE, array, assert_same, sample

NAMES = ["nansum", "nanprod", "nanmax", "nanmin", "nanmean", "nanvar", "nanstd"]


def with_gaps(shape, dtype):
    """Data with scattered NaN, and a first row of nothing else."""
    if np.dtype(dtype).kind not in "fc":
        return (sample(shape, "uint8") % 3).astype(dtype)
    data = sample(shape, dtype)
    data[sample(shape, "bool", seed=1)] = data[0] = np.nan
    return data


def check(name, data, prepare=xp.asarray, **options):
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        expected = getattr(np, name)(data, **options)
    result = getattr(xp, name)(prepare(array(data)), **options)
    assert not xp.is_evaluated(result)
    assert_same(result, expected, ulps=16, scale=np.sqrt(data.size) if name == "nansum" else 1)


@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "float64", "complex64"])
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.usefixtures("lazily")
def test_values(name, dtype, engine):
    data = with_gaps((5, 7), dtype)
    for options in [{}, {"axis": 0}, {"axis": -1, "keepdims": True}, {"axis": (0, 1)}]:
        check(name, data, **options)


@pytest.mark.parametrize("name", NAMES)
def test_large(name, engine):
    data = with_gaps((3, LARGE), "float32")
    check(name, data, lambda x: x * 1, axis=1)
    if engine == "mlx" or name not in ("nanmax", "nanmin"):  # which take a stored array at once
        check(name, data, axis=1)


@pytest.mark.parametrize("name", ["nanmax", "nanmin"])
def test_extremes_of_a_large_stored_array(name, engine):
    data = with_gaps((3, LARGE), "float32")[1:]
    assert_same(getattr(xp, name)(array(data), axis=1), getattr(np, name)(data, axis=1))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.usefixtures("lazily")
def test_infinities_are_not_skipped(name, engine):
    check(name, np.array([[np.inf, np.nan], [-np.inf, np.nan], [np.inf, 1], [-np.inf, 1]]), axis=1)


@pytest.mark.parametrize("ddof", [1, 2.5, 4])
@pytest.mark.parametrize("name", ["nanvar", "nanstd"])
@pytest.mark.usefixtures("lazily")
def test_ddof(name, ddof, engine):
    check(name, with_gaps((5, 7), "float64"), axis=1, ddof=ddof)


@pytest.mark.parametrize("name", ["nansum", "nanprod", "nanmean"])
@pytest.mark.usefixtures("lazily")
def test_dtype(name, engine):
    check(name, with_gaps((5, 7), "float32"), axis=1, dtype=np.float64)


def test_half_precision_is_counted_and_added_wide(engine):
    assert_same(xp.nanmean(array(np.full(100_000, 3), "float16")), np.float16(3))


@pytest.mark.parametrize(
    ("name", "options", "error"),
    [
        *[(name, {"axis": 2}, np.exceptions.AxisError) for name in NAMES],
        ("nanmax", {"axis": 0}, ValueError),
        ("nanmin", {}, ValueError),
        ("nanmean", {"dtype": xp.int32}, TypeError),
    ],
)
def test_bad_input(name, options, error):
    with pytest.raises(error, match=name):
        getattr(xp, name)(xp.zeros((0, 3)), **options)
