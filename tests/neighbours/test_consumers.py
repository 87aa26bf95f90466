"""NumPy, Pillow, SciPy and scikit-learn take our arrays and generators where they take NumPy's."""

import _thread
import copy
import operator
import signal
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import config_context
from sklearn.cluster import KMeans
from sklearn.model_selection import train_test_split

import mlx_array_api as xp
from tests.support import array, sample

pytestmark = pytest.mark.usefixtures("engine")
needs_buffers = pytest.mark.skipif(
    sys.version_info < (3, 12), reason="Python classes have no buffers before it"
)


@pytest.mark.parametrize(("shape", "dtype"), [((4, 5, 3), "uint8"), ((4, 5), "float32")])
def test_pillow_makes_an_image(shape, dtype, device):
    image = pytest.importorskip("PIL.Image")
    data = sample(shape, dtype)
    pairs = [(xp.asarray(data, device="cpu") * 1, data)]
    if sys.version_info >= (3, 12):
        pairs += [(array(data) * 1, data), (array(data)[::-1, ::2], data[::-1, ::2])]
    for x, a in pairs:
        assert image.fromarray(x) == image.fromarray(a)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.4.0", reason="it asks no array")
def test_numpy_finds_the_dtype():
    x = array([1, 2], "float32")
    assert (np.result_type(x, 1.0), np.result_type(x, np.int64)) == (np.float32, np.float64)


def test_numpys_assertions():
    x = array([1.0, 2.0])
    for passes in (np.testing.assert_array_equal, xp.testing.assert_equal):
        passes(x, x)
        with pytest.raises(AssertionError):
            passes(x, x[::-1])
    np.testing.assert_equal(x.sum(), x.sum())


@needs_buffers
def test_a_memoryview_does_not_depend_on_who_asks():
    x = xp.arange(3, device="cpu")
    (view,) = map(partial(memoryview), [x])
    view[0] = 7
    assert x.tolist() == view.tolist() == [7, 1, 2]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_numpy_copies_or_shares_as_it_is_told(dtype):
    x = array([1, 2], dtype)
    np.array(x)[0] = 5
    np.asarray(x, copy=False)[1] = 6
    assert x.tolist() == [1, 6]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_an_interrupt_on_entering_numpy_is_not_swallowed(dtype, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(partial(signal.signal, signal.SIGINT, before))
    # No Python code runs between these two, so the interrupt arrives in ours.
    steps = [_thread.interrupt_main, partial(np.array, array([1, 2], dtype) * 2)]
    with pytest.raises(KeyboardInterrupt):
        list(map(operator.call, steps))
    assert steps[1]().tolist() == [2, 4]


@pytest.mark.parametrize("seed", [0, 2**70, np.random.SeedSequence(1)])
def test_a_seed_holds_for_other_libraries(seed):
    def draws():
        xp.random.seed(seed)
        return train_test_split(list(range(20))), stats.norm.rvs(), xp.random.rand()

    assert draws() == draws()


@pytest.mark.parametrize("legacy", [True, False])
def test_the_global_state_holds_for_other_libraries(legacy):
    state = xp.random.get_state(legacy)
    first = stats.norm.rvs(), xp.random.rand()
    xp.random.set_state(state)
    assert xp.random.get_state(legacy) == state
    assert first == (stats.norm.rvs(), xp.random.rand())


def test_our_integers_are_seeds():
    def draws(seed):
        xp.random.seed(seed)
        return (
            np.random.rand(),
            xp.random.rand(),
            xp.random.default_rng(seed).random(),
        )

    x = array([3, 4])
    assert [draws(x[0]), draws(x), draws([x[0], 4])] == [draws(3), draws([3, 4]), draws([3, 4])]


def test_a_seed_gives_other_libraries_what_numpys_would():
    xp.random.seed(3)
    assert np.random.rand() == np.random.RandomState(3).rand()


@pytest.mark.parametrize(
    ("make", "use"),
    [
        (xp.random.default_rng, lambda rng: stats.norm.rvs(size=3, random_state=rng)),
        (xp.random.RandomState, lambda rng: stats.poisson.rvs(50, size=5, random_state=rng)),
        (xp.random.default_rng, lambda rng: stats.qmc.Sobol(2, rng=rng).random(2)),
        (xp.random.default_rng, lambda rng: stats.qmc.Sobol(2, seed=rng).random(2)),
        (xp.random.default_rng, lambda rng: np.random.default_rng(rng).random(2)),
        (xp.random.default_rng, lambda rng: pd.Series(range(20)).sample(9, random_state=rng)),
        (xp.random.RandomState, lambda rng: train_test_split(np.arange(20), random_state=rng)[0]),
    ],
)
def test_our_generators_serve_as_random_state(make, use):
    rng = make(0)
    same = copy.deepcopy(rng)
    first = use(rng).tolist()
    assert first == use(same).tolist() != use(rng).tolist()


@needs_buffers
def test_k_means_of_float32_with_our_random_state():
    pytest.importorskip("sklearn", "1.10")  # whose KMeans no longer mixes namespaces
    data = sample((30, 2), "float32") + np.float32(20) * (np.arange(30) % 2).astype("f4")[:, None]
    with config_context(array_api_dispatch=True), xp.config(device="cpu"):
        fitted = KMeans(2, random_state=xp.random.RandomState(0)).fit(xp.asarray(data))
    assert len(set(fitted.labels_[::2].tolist())) == 1
    assert (fitted.labels_[::2] != fitted.labels_[1::2]).all()
