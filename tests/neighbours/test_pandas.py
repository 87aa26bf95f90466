"""pandas as a source of arrays, and as a consumer."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import DTYPES, array, assert_same, sample

pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.usefixtures("engine")


@pytest.mark.parametrize("dtype", DTYPES)
def test_columns_and_frames_keep_their_dtype_both_ways(dtype):
    data = sample((5, 3), dtype)
    frame, x = pd.DataFrame(data), array(data)
    assert_same(xp.asarray(frame), data)
    assert_same(xp.asarray(frame[1]), data[:, 1])
    pd.testing.assert_frame_equal(pd.DataFrame(x), frame)
    pd.testing.assert_frame_equal(pd.DataFrame({i: x[:, i] for i in range(3)}), frame)
    pd.testing.assert_series_equal(pd.Series(x[:, 1], name=1), frame[1])


def test_mixed_and_nullable_columns():
    assert_same(xp.asarray(pd.DataFrame({"n": [1, 2], "x": [0.5, 1.5]})), [[1, 0.5], [2, 1.5]])
    assert_same(xp.asarray(pd.Series([1, None], dtype="Int64")), [1, np.nan])


def test_text_is_refused():
    with pytest.raises(TypeError, match="asarray"):
        xp.asarray(pd.Series(["a", "b"]))


def test_a_pending_result_becomes_a_column():
    frame = pd.DataFrame({"a": [3.0, 5.0], "b": [4.0, 12.0]}, index=["p", "q"])
    frame["length"] = xp.linalg.vector_norm(xp.asarray(frame), axis=1)
    pd.testing.assert_series_equal(frame["length"], pd.Series({"p": 5.0, "q": 13.0}, name="length"))


def test_writing_to_an_array_leaves_its_source_alone():
    column = pd.Series([1.0, 2.0])
    x = xp.asarray(column)
    x[0] = 9
    assert (x.tolist(), column.tolist()) == ([9, 2], [1, 2])


USES = {
    "mask": lambda frame, x: frame.a[x > 0],
    "mask of rows": lambda frame, x: frame[x > 0],
    "mask in loc": lambda frame, x: frame.loc[x > 0, "a"],
    "mask in iloc": lambda frame, x: frame.iloc[x > 0],
    "where": lambda frame, x: frame.a.where(x > 0),
    "positions": lambda frame, x: frame.iloc[x.argsort()],
    "labels": lambda frame, x: frame.a[x.argsort()],
    "a number as a column": lambda frame, x: frame.assign(c=x.max()),
    "operators": lambda frame, x: (x - frame.a) * x.max() + (frame.a > x),
}


@pytest.mark.parametrize("name", USES)
def test_our_arrays_serve_as_numpys_do(name):
    frame, data = pd.DataFrame({"a": [4.0, 5.0, 6.0]}, index=[1, 0, 2]), np.array([1.0, -2.0, 3.0])
    assert USES[name](frame, array(data) * 1).equals(USES[name](frame, data))


def test_what_takes_only_numpys_types_raises_and_has_a_way_round():
    column, x = pd.Series([4.0, 5.0, 6.0]), array([1, 0, 1])
    with pytest.raises(TypeError):
        column.groupby(x)
    with pytest.raises(TypeError):
        column.iloc[x.argmin()]
    assert column.groupby(x.to_numpy()).sum().tolist() == [5, 10]
    assert column.iloc[int(x.argmin())] == 5


def test_a_series_keeps_the_values_that_it_was_made_of():
    x = array([1.0, 2.0])
    series = pd.Series(x)
    x += 1
    series[0] = 9
    assert (x.tolist(), series.tolist()) == ([2, 3], [9, 2])
