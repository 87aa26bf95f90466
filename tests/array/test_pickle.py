"""Pickles keep every value, and go on loading."""

import copy
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import DTYPES, LARGE, array, assert_same, run_script, sample

#: Format 1, never to be regenerated: {"arrays": one for each dtype, "gpu": an array whose
#: device is the GPU, "dtype": float32, "device": the GPU}.
FIXTURE = Path(__file__).with_name("format_1.pickle")


@pytest.mark.parametrize("protocol", [0, 2, pickle.HIGHEST_PROTOCOL])
@pytest.mark.parametrize("dtype", [*DTYPES, "float16"])
def test_round_trip(engine, dtype, protocol):
    a = sample((3, 4), dtype)
    for key in (np.s_[...], np.s_[::-1, 1], np.s_[0, 0], np.s_[:0]):
        x = array(a)[key]
        loaded = pickle.loads(pickle.dumps(x, protocol))
        assert_same(loaded, a[key])
        assert loaded.device is x.device


def test_out_of_band_buffers_are_not_shared_with_the_loaded_array(engine):
    buffers = []
    data = pickle.dumps(xp.arange(LARGE), 5, buffer_callback=buffers.append)
    received = [bytearray(buffer) for buffer in buffers]
    loaded = pickle.loads(data, buffers=received)
    received[0][:8] = b"\xff" * 8
    assert_same(loaded, np.arange(LARGE))


def test_dtypes_and_devices_stay_singletons():
    for thing in (xp.bool, xp.complex128, xp.bfloat16, xp.Device("cpu")):
        assert pickle.loads(pickle.dumps(thing)) is copy.deepcopy(thing) is thing


def test_no_private_path_is_named():
    x = xp.ones(2)[::-1]
    words = [str(word) for _, word, _ in pickletools.genops(pickle.dumps([x, x.dtype, x.device]))]
    assert {word for word in words if "mlx" in word} == {"mlx_array_api"}


def test_format_1_loads_with_or_without_a_gpu():
    loaded = pickle.loads(FIXTURE.read_bytes())
    assert [x.dtype.name for x in loaded["arrays"]] == [*DTYPES, "float16", "bfloat16"]
    for x in loaded["arrays"]:
        assert x.tolist() == ([[0, 1, 1]] if x.dtype == xp.bool else [[0, 1, 100]])
    best = xp.__array_namespace_info__().devices()[-1]
    assert loaded["gpu"].device is loaded["device"] is best
    assert_same(loaded["gpu"], [1e300, 0.1])
    assert loaded["dtype"] is xp.float32


def test_a_newer_format_is_refused():
    with pytest.raises(ValueError, match="format 2 comes from a newer"):
        xp.Array.__new__(xp.Array).__setstate__((2, "anything"))


def test_scikit_learn_across_processes():
    run_script(
        """
        import pickle, joblib, sklearn
        from sklearn.datasets import load_digits
        from sklearn.decomposition import PCA
        from sklearn.linear_model import RidgeClassifier
        from sklearn.model_selection import GridSearchCV
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        sklearn.set_config(array_api_dispatch=True)
        X, y = load_digits(return_X_y=True)
        X, y = X[:300], y[:300]

        def search(X, y, jobs):
            steps = StandardScaler(), PCA(20, svd_solver="full"), RidgeClassifier(solver="svd")
            grid = {"ridgeclassifier__alpha": [1.0, 1e4]}
            return GridSearchCV(make_pipeline(*steps), grid, cv=2, n_jobs=jobs).fit(X, y)

        ours, theirs = search(xp.asarray(X), xp.asarray(y), 2), search(X, y, 1)
        scores = [each.cv_results_["mean_test_score"] for each in (ours, theirs)]
        np.testing.assert_allclose(*scores)
        predicted = pickle.loads(pickle.dumps(ours.best_estimator_)).predict(xp.asarray(X))
        assert isinstance(predicted, xp.Array)
        assert predicted.tolist() == theirs.predict(X).tolist()

        # joblib hands large buffers over as read-only memory maps.
        large = xp.full(300_000, 0.1, dtype=xp.float64)
        (doubled,) = joblib.Parallel(2)([joblib.delayed(xp.Array.__imul__)(large, 2)])
        assert (doubled.dtype, float(doubled[-1]), float(large[-1])) == (xp.float64, 0.2, 0.1)
        """,
        timeout=600,
        SCIPY_ARRAY_API="1",
    )
