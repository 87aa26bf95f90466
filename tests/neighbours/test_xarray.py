"""xarray holds our arrays, and leaves them pending."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import array, assert_same, sample

xr = pytest.importorskip("xarray")
pytestmark = pytest.mark.usefixtures("engine")

OPERATIONS = {
    "arithmetic": lambda d: (d * d - 1) / d.isel(time=0),
    "transposed operand": lambda d: d + d.T,
    "aligned operand": lambda d: d + d.sel(site=[30, 10]),
    "ufunc": lambda d: xr.ufuncs.exp(d),
    "sum": lambda d: d.sum("time"),
    "prod": lambda d: d.prod("time"),
    "mean": lambda d: d.mean("time"),
    "mean of all": lambda d: d.mean(),
    "max": lambda d: d.max("site"),
    "min": lambda d: d.min("site"),
    "std": lambda d: d.std("time"),
    "var": lambda d: d.var("time", ddof=1),
    "mean with NaN": lambda d: d.mean("time", skipna=False),
    "std with NaN": lambda d: d.std("time", ddof=1, skipna=False),
    "count": lambda d: d.count("time"),
    "any": lambda d: (d > 1).any("time"),
    "anomaly": lambda d: (d - d.mean("time")) / d.std("time"),
    "groups": lambda d: d.groupby("season").mean(),
    "coarsen": lambda d: d.coarsen(time=2).mean(),
    "dataset": lambda d: d.to_dataset(name="rain").mean("site").rain,
    "where": lambda d: d.where(d > 0, -d),
    "mask": lambda d: d.where(d > 0, xp.nan),
    "argmax": lambda d: d.argmax("time", skipna=False),
    "fillna": lambda d: d.fillna(d.mean()),
    "concat": lambda d: xr.concat([d, d], "time"),
    "stack": lambda d: d.stack(cell=("time", "site")),
    "where with NaN": lambda d: d.where(d > 0),
    "shift": lambda d: d.shift(time=1),
    "shift of integers": lambda d: d.fillna(0).astype("int16", casting="unsafe").shift(time=1),
    "reindex": lambda d: d.reindex(site=[10, 15, 30]),
    "pad": lambda d: d.pad(time=1),
    "reflect": lambda d: d.pad(time=2, mode="reflect"),
    "rolling mean": lambda d: d.rolling(time=3).mean(),
    "rolling max": lambda d: d.rolling(time=3, center=True, min_periods=1).max(),
    "dot": lambda d: xr.dot(d, d, dim="time"),
    "median": lambda d: d.median("time"),
    "cumsum": lambda d: d.cumsum("time"),
    "differentiate": lambda d: d.differentiate("site"),
    "correlation": lambda d: xr.corr(d, d * d, "time"),
}
#: xarray reads values to check the input, or to choose the shape.
READING = {
    "weighted": lambda d: d.weighted(abs(d.isel(time=0, drop=True))).mean("site"),
    "argmax past NaN": lambda d: d.argmax("time"),
    "dropna": lambda d: d.dropna("time"),
}


def labelled(data):
    coordinates = {"site": [10, 20, 30], "season": ("time", [0, 0, 1, 1, 0, 0])}
    return xr.DataArray(data, dims=("time", "site"), coords=coordinates)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", OPERATIONS | READING)
@pytest.mark.usefixtures("lazily")
def test_stays_lazy_and_agrees_with_numpy(name, dtype):
    data = sample((6, 3), dtype)
    data[1, 2] = np.nan
    pending = array(data) * 2
    operation = (OPERATIONS | READING)[name]
    result, expected = operation(labelled(pending)), operation(labelled(data * 2))
    assert isinstance(result.data, xp.Array)
    assert name in READING or not xp.is_evaluated(pending)
    assert result.dims == expected.dims
    assert_same(result.data, expected.data, ulps=8, scale=1)


def test_values_can_be_read_and_shown():
    data = np.arange(18, dtype="float32").reshape(6, 3)
    held = labelled(array(data) + 1)
    np.testing.assert_array_equal(held.to_numpy(), data + 1, strict=True)
    assert "18." in repr(held)


@pytest.mark.parametrize(
    "operation",
    [
        np.exp,
        lambda d: d.interp(site=[15]),
        lambda d: d.polyfit("site", 1).polyfit_coefficients,
        lambda d: d.weighted(abs(d.isel(time=0, drop=True))).std("site"),
    ],
    ids=["exp", "interp", "polyfit", "weighted std"],
)
def test_what_xarray_hands_to_numpy(operation):
    data = sample((6, 3), "float64")
    result = operation(labelled(array(data))).data
    assert type(result) is np.ndarray
    np.testing.assert_allclose(result, operation(labelled(data)).data, rtol=1e-12)
