"""Whatever we do not compute is SciPy's own, so that changing the import breaks no script."""

import importlib
import pickle

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api import scipy as ours
from mlx_array_api.scipy import special
from tests.support import run_script

scipy = pytest.importorskip("scipy")


@pytest.mark.parametrize(
    "name",
    ["optimize", "ndimage", "spatial.distance", "spatial.transform", "linalg.lapack", "cluster.vq"],
)
def test_every_module_imports_and_has_all_of_scipys_names(name):
    module = importlib.import_module(f"mlx_array_api.scipy.{name}")
    assert set(importlib.import_module(f"scipy.{name}").__all__) <= set(module.__all__)
    assert module.__all__ == dir(module)


def test_what_scipy_lacks_is_missing_here_too():
    assert ours.__version__ == scipy.__version__
    assert not hasattr(ours, "nothing") and not hasattr(special, "nothing")
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("mlx_array_api.scipy.nothing")


def test_our_arrays_come_back_and_the_call_shows_in_a_profile(engine):
    x = xp.asarray([1.0, 2.0])
    with xp.profile() as seen:
        ai, *_ = special.airy(x)
    assert type(ai) is xp.Array and ai.device == x.device
    np.testing.assert_array_equal(ai, scipy.special.airy([1.0, 2.0])[0])
    assert "scipy.special.airy" in str(seen)


def test_results_keep_their_classes_and_fields():
    found = ours.optimize.minimize(lambda x: xp.sum((x - 1) ** 2), xp.zeros(2))
    assert isinstance(found, ours.optimize.OptimizeResult) and type(found.x) is xp.Array
    test = ours.stats.ttest_1samp(xp.asarray([[1.0, 2.0], [2.0, 5.0], [4.0, 6.0]]), 0)
    assert type(test.pvalue) is xp.Array and test.df.tolist() == [2, 2]


def test_a_call_without_our_arrays_gives_numpys():
    assert type(ours.signal.butter(2, 0.3)[0]) is np.ndarray


def test_an_option_that_we_lack_goes_to_scipy_and_its_write_is_kept(engine):
    x, out = xp.asarray([0.5, 1.0], dtype=xp.float32), xp.zeros(2, dtype=xp.bfloat16)
    with xp.profile() as seen:
        assert special.erf(x, out=out) is out
    np.testing.assert_allclose(out.tolist(), scipy.special.erf([0.5, 1.0]), rtol=1e-2)
    assert any(label.startswith("scipy.special.erf (") for label in seen.exports)


def test_a_derivative_is_refused_by_name():
    with pytest.raises(TypeError, match=r"scipy\.special\.airy: grad would lose track"):
        xp.grad(lambda x: special.airy(x)[0])(xp.asarray(1.0))


def test_functions_pickle_and_distributions_keep_their_class():
    for function in special.erf, special.softmax, special.airy, ours.stats.rice:
        assert pickle.loads(pickle.dumps(function)) is function
    for method in ours.stats.rice.pdf, ours.stats.norm.fit:
        assert repr(pickle.loads(pickle.dumps(method))) == repr(method)
    assert isinstance(ours.stats.rice, scipy.stats.rv_continuous)
    assert type(ours.stats.rice.pdf(xp.ones(2), 1.0)) is xp.Array


def test_a_pickled_method_keeps_the_parameters_of_its_distribution():
    interval = pickle.loads(pickle.dumps(ours.stats.norm(3, 2).interval))
    assert tuple(map(float, interval(0.5))) == scipy.stats.norm(3, 2).interval(0.5)


def test_what_we_compute_needs_no_scipy():
    script = """
        import sys
        sys.modules["scipy"] = None
        from mlx_array_api.scipy import special
        print(special.softmax([0.0, 0.0]).tolist())
        try:
            special.airy
        except ImportError as error:
            print(error)
    """
    assert run_script(script).splitlines() == [
        "[0.5, 0.5]",
        "scipy.special: this part needs SciPy; install it",
    ]


def test_lists_keep_their_digits_beside_doubles_under_a_single_default():
    from mlx_array_api.scipy import interpolate, signal

    b, a = (x.tolist() for x in signal.butter(6, 0.02))
    times, values = xp.asarray(1.7e9 + np.array([0, 10, 20.0])), xp.asarray(np.array([0, 1, 4.0]))
    with xp.config(default_float="float32"):
        assert float(signal.lfilter(b, a, xp.ones(2000, "float64"))[-1]) == pytest.approx(1, 1e-5)
        assert float(interpolate.CubicSpline(times, values)(1.7e9 + 15)) == pytest.approx(2.25)
        assert interpolate.interpn((times,), values, [1.7e9 + 15]).tolist() == [2.5]


@pytest.mark.parametrize("name", ["stats.sem(v)", "special.jv(v[0], v[1])", "stats.norm.pdf(v[0])"])
def test_single_results_are_numbers(name):
    from mlx_array_api.scipy import special, stats

    v = xp.asarray([1.0, 2.0, 4.0])
    result = alias = eval(name, {"stats": stats, "special": special, "v": v})
    result *= v
    assert alias.shape == () and result.tolist() == (alias * v).tolist()
