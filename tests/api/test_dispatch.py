"""Operands with units, labels or a mask give what they give in NumPy."""

import copy
import inspect
import operator
import pickle
import threading

import numpy as np
import pandas as pd
import pytest

import mlx_array_api as xp
from tests.support import array, assert_same

pytestmark = pytest.mark.usefixtures("engine")

WITH_UNITS = """
    np.sin(90 * u.deg)
    np.ones(2) + 3 * u.km
    np.add(np.ones(2), 3 * u.km)
    np.add(km, 3 * u.m)
    np.ones(3) * km
    km / np.arange(1, 4).sum()
    np.arange(3.0) @ km
    np.arange(3.0) < km
    np.hypot(km, km)
    np.mean(km)
    np.std(km, axis=0)
    np.median(km)
    np.concatenate([km, np.arange(2.0) * u.m])
    np.concatenate([km, np.ones(2)])
    np.where(np.arange(3) > 0, km, 5 * u.m)
    np.clip(km, a_min=1500 * u.m, a_max=None)
    np.interp(1500 * u.m, km, np.arange(3.0))
    np.allclose(km, km.to("m"))
    np.linalg.norm(km)
    np.fft.fft(km)
    np.add.reduce(km)
    np.multiply.outer(km, np.ones(2))
    np.zeros_like(km, dtype=np.float32)
    operator.iadd(np.ones(3), km)
"""
WITH_LABELS = """
    np.subtract(s, s[::-1])
    np.exp(s, dtype=np.float32)
    np.mean(s)
    np.sum(frame, axis=0)
    np.max(s)
    np.argmax(s)
    np.std(s)
    np.cumsum(s)
    np.round(s, 1)
    np.clip(s, 0, 2)
    np.transpose(frame)
    np.add(np.ones(3), s)
    np.arange(3) - s
    np.matmul(frame, np.ones(2))
    np.divmod(s, 2)
    np.maximum.accumulate(s)
    (x := np.ones(3), operator.iadd(x, s))[0].tolist()
"""
WITH_DIMENSIONS = """
    np.maximum(da, da.T)
    np.mean(da)
    np.multiply(np.ones(2), da)
    np.sum(da, axis=0)
"""
WITH_MASKS = """
    np.mean(masked)
    np.sqrt(masked)
    np.ones(3) + masked
    masked * np.arange(3)
    np.sort(masked)
    np.asanyarray(masked)
    np.ones((1, 2)) * matrix
"""


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def outcome(code, names):
    try:
        result = eval(code, names | {"operator": operator})
    except (TypeError, ValueError) as error:
        return type(error)
    if hasattr(result, "magnitude"):  # pint's own operators keep whichever array they are given
        return str(result.units), np.asarray(result.magnitude).tolist()
    return type(result), repr(result)


def assert_as_numpy(code, **names):
    assert outcome(code, names | {"np": xp}) == outcome(code, names | {"np": np})


@pytest.fixture(scope="module", params=["astropy.units", "pint"])
def units(request):
    module = pytest.importorskip(request.param)
    return module.get_application_registry() if request.param == "pint" else module


@pytest.mark.parametrize("code", lines(WITH_UNITS))
def test_units(units, code):
    assert_as_numpy(code, u=units, km=np.array([1.0, 2.0, 4.0]) * units.km)


@pytest.mark.parametrize("code", lines(WITH_LABELS))
def test_labels(code):
    s = pd.Series([1.25, np.nan, 3.0], index=list("abc"))
    assert_as_numpy(code, s=s, frame=pd.DataFrame({"p": s, "q": 2 * s}))


@pytest.mark.parametrize("code", lines(WITH_DIMENSIONS))
def test_dimensions(code):
    xr = pytest.importorskip("xarray")
    assert_as_numpy(code, da=xr.DataArray([[1.0, np.nan], [3.0, 4.0]], dims=("p", "q")))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("code", lines(WITH_MASKS))
def test_subclasses_of_numpys_array(code):
    masked = np.ma.masked_array([4.0, 100.0, 1.0], [0, 1, 0])
    assert_as_numpy(code, masked=masked, matrix=np.matrix([[1, 2], [3, 4]]))


def test_what_numpy_would_convert_is_computed_here():
    s = pd.Series([1.0, 2.0])
    assert_same(xp.asarray(s), [1.0, 2.0])
    assert_same(xp.concatenate([s, s]), [1.0, 2.0, 1.0, 2.0])
    assert_same(xp.grad(lambda w: xp.dot(s, w))(xp.ones(2)), [1.0, 2.0])


def test_a_derivative_is_not_handed_over():
    with pytest.raises(TypeError, match="grad would lose track"):
        xp.grad(lambda w: xp.add(w, pd.Series([1.0])).sum())(xp.ones(1))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_call_that_is_handed_over_writes_to_our_arrays(dtype):
    x, masked = xp.zeros(2, dtype), np.ma.masked_array([1, 2], dtype=dtype)
    assert xp.add(masked, 1, out=x) is x
    xp.copyto(x[:1], masked[:1])
    assert x.tolist() == [1, 3]


@pytest.mark.parametrize(
    "write",
    [
        lambda np, a: np.add(a, 1, out=a),
        lambda np, a: np.negative(a, a, where=a > 1),
        lambda np, a: np.cumsum(a, axis=0, out=a),
        lambda np, a: np.clip(a, 2, 3, out=a),
        lambda np, a: np.matmul(a, a, out=a),
        lambda np, a: np.nan_to_num(a, copy=False),
        lambda np, a: np.nan_to_num(a, False),
        lambda np, a: np.reshape(a, -1, copy=False).fill(0),
        lambda np, a: np.add.at(a, [0, 0], 1),
    ],
)
def test_a_write_into_numpys_array_lands(write):
    ours, theirs = np.array([[[1, np.nan], [3, 4]]] * 2)
    write(xp, ours), write(np, theirs)
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("name", ["sum", "tanh", "median", "absolute", "concatenate", "matmul"])
def test_a_public_function_can_be_pickled_copied_and_inspected(name):
    function = getattr(xp, name)
    assert pickle.loads(pickle.dumps(function)) == copy.deepcopy(function) == function
    assert next(iter(inspect.signature(function).parameters)) in ("x", "x1", "a", "arrays")


def test_a_ufunc_binds_no_self():
    class Net:
        act, join = xp.tanh, xp.maximum
        product, split = xp.matmul, xp.divmod

    assert (Net().product([1], [2]), Net().split(7, 2)) == (2, (3, 1))
    assert (Net().act(0.0), Net.act(0.0), Net().join.reduce([1, 3])) == (0, 0, 3)


@pytest.mark.parametrize("name", ["sin", "add", "matmul", "frexp"])
def test_a_ufunc_has_numpys_attributes(name):
    ours, theirs = getattr(xp, name), getattr(np, name)
    for attribute in ("nin", "nout", "nargs", "signature"):
        assert getattr(ours, attribute) == getattr(theirs, attribute)
    assert set(ours.types) < set(theirs.types)
    assert ours.ntypes == len(ours.types) > 0


def test_a_ufunc_takes_a_list_as_mask_and_numpys_options_of_layout():
    assert_same(xp.add([1, 2], 1, xp.zeros(2, int), where=[0, 2], order="C", subok=False), [0, 3])


def test_an_element_that_where_drops_does_not_matter():
    e = array([3, -2, 0])
    assert_same(xp.power(10, e, out=xp.full(3, 7), where=e >= 0), [1000, 7, 1])
    logs = xp.grad(lambda x: xp.log(x, out=xp.zeros(2), where=x > 0).sum())
    assert_same(logs(array([0.0, 2.0])), [0, 0.5])


def test_threads_that_write_under_masks_lose_nothing():
    out, masks = xp.zeros(200), array(np.eye(200, dtype=bool))

    def write(start):
        for mask in masks[start::4]:
            xp.add(1.0, 1.0, out=out, where=mask)

    threads = [threading.Thread(target=write, args=(start,)) for start in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_same(out, np.full(200, 2.0))


def test_an_object_may_give_our_array_as_its_own():
    class Holder:
        def __array__(self, dtype=None, copy=None):
            return xp.arange(2)

    assert_same(xp.add(Holder(), 1), [1, 2])
