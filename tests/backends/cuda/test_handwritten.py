"""Sorts, scans, scatters and random bits on the GPU, on both sides of each change of method."""

from contextlib import nullcontext

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._backends import installation
from mlx_array_api._backends.cuda import radix
from mlx_array_api._ir.node import pending_nodes
from tests.standins import standing_in
from tests.support import assert_same, sample


@pytest.fixture(autouse=True, scope="module")
def gpu():
    if installation.HAS_METAL:
        pytest.skip("these are CUDA's kernels")
    with nullcontext() if installation.HAS_GPU else standing_in("cuda"), xp.config(engine="mlx"):
        yield


def on_gpu(data):
    return xp.asarray(data, device="gpu")


def check(result, expected, **tolerance):
    arrays = [node for node in pending_nodes(result._node) if node.shape]
    assert all([node.route.place == "gpu" for node in arrays]), xp.explain(result)
    assert_same(result, expected, **tolerance)


def with_ties(shape, dtype):
    data = sample(shape, dtype)
    flat, rng = data.reshape(-1), np.random.default_rng(1)
    special = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1.0]
    if data.dtype.kind == "c":
        special = [complex(x, y) for x in special for y in special]
    elif data.dtype.kind != "f":
        special = [flat[0], 0, flat.max(), flat.min()]
    flat[::3] = rng.choice(np.array(special, dtype), flat[::3].size)
    return data


def check_sort(data, axis=-1):
    order = np.argsort(data, axis, stable=True)
    check(xp.argsort(on_gpu(data), axis=axis), order)
    ordered = np.array(xp.sort(on_gpu(data), axis=axis))
    assert ordered.tobytes() == np.take_along_axis(data, order, axis).tobytes()


@pytest.mark.parametrize("shape", [(5, 37), (2, 6200)])
@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "float16", "uint32", "float32", "int64", "float64", "complex128"]
)
def test_sorts_are_stable_and_keep_every_bit(dtype, shape):
    check_sort(with_ties(shape, dtype))


@pytest.mark.parametrize(
    "shape", [(1,), (2,), (700, 3), (9, 300), (2, 2049), (4096,), (4097,), (8192,), (3, 4, 5)]
)
def test_sorts_of_any_shape(shape):
    for axis in range(len(shape)):
        check_sort(with_ties(shape, "float32"), axis)


def test_a_sort_with_many_chunks(monkeypatch):
    monkeypatch.setattr(radix, "RESIDENT_BLOCKS", 200)  # so that a chunk has two tiles
    data = sample(257 * 4096 + 5, "int8")
    check(xp.argsort(on_gpu(data)), np.argsort(data, stable=True))


@pytest.mark.parametrize(
    ("values", "passes"),
    [([7], 1), ([-1, 1, 0], 1), ([2**40, 2**47, 0], 1), ([-300, 9, 300], 2), ([0.0, 1.0, 2.0], 2)],
)
def test_bytes_in_which_keys_agree_are_skipped(values, passes, monkeypatch):
    data, seen = np.random.default_rng(0).choice(values, 5000), []
    survey = radix._varying_bytes
    monkeypatch.setattr(radix, "_varying_bytes", lambda *a: seen.append(survey(*a)) or seen[-1])
    check_sort(data)
    assert {len(shifts) for _, shifts in seen} == {passes}


@pytest.mark.parametrize("dtype", ["int64", "float64", "complex64"])
@pytest.mark.parametrize("length", [1, 2, 7, 1000])
def test_searchsorted(dtype, length):
    table, wanted = np.sort(with_ties(length, dtype)), with_ties((3, 400), dtype)
    for side in ("left", "right"):
        result = xp.searchsorted(on_gpu(table), on_gpu(wanted), side=side)
        check(result, np.searchsorted(table, wanted, side))


def test_sets():
    data = sample(5000, "int8").astype("float64")
    for ours, theirs in zip(xp.unique_all(on_gpu(data)), np.unique_all(data), strict=True):
        check(ours, theirs)
    check(xp.isin(on_gpu(data), on_gpu(data[:50])), np.isin(data, data[:50]))


SCANNED = [(1,), (300, 17), (3, 4097), (40_001,), (2, 17_000), (600, 3), (2, 300, 9), (5, 4, 3)]


@pytest.mark.parametrize("shape", SCANNED)
@pytest.mark.parametrize("dtype", ["int16", "float64", "complex128"])
def test_running_sums(dtype, shape):
    data = sample(shape, "int8").astype(dtype) * (1 + 2j if dtype == "complex128" else 1)
    for axis in range(len(shape)):
        result = xp.cumulative_sum(on_gpu(data), axis=axis, dtype=getattr(xp, dtype))
        check(result, np.cumsum(data, axis, dtype))


@pytest.mark.parametrize(("shape", "axis"), [((20, 9), 1), ((20_000,), 0), ((300, 9), 0)])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_running_products(dtype, shape, axis):
    factors = [1, -1, 1j, -1j] if dtype == "complex128" else [1, -1]
    data = np.random.default_rng(0).choice(factors, shape).astype(dtype)
    steps = np.moveaxis(data, axis, 0)
    steps[::2] *= 4
    steps[1::2] /= 4
    check(xp.cumulative_prod(on_gpu(data), axis=axis), np.cumprod(data, axis))


def test_a_running_product_does_not_overflow_in_a_part():
    data = np.arange(20_000, dtype="float32")
    check(xp.cumulative_prod(on_gpu(data)), np.zeros_like(data))
    data = np.float32([2.0**-120] + [1] * 99 + [2.0**100] * 2)
    check(xp.cumulative_prod(on_gpu(data)), np.cumprod(data))


@pytest.mark.parametrize("size", [1, 33, 4096, 13_000])
def test_nonzero(size):
    mask = sample(size, "bool") | (size == 1)
    check(xp.nonzero(on_gpu(mask))[0], np.nonzero(mask)[0])


def keys(count):
    rng = np.random.default_rng(count)
    rows, columns = rng.integers(-7, 7, count), rng.integers(-5, 5, (2, count))
    return [(rows,), (slice(None), columns), (rows[::-1], columns), (..., rows % 3)]


def on_gpu_too(key):
    return tuple(on_gpu(part) if isinstance(part, np.ndarray) else part for part in key)


@pytest.mark.parametrize("count", [1, 20, 700])
@pytest.mark.parametrize("dtype", ["int8", "complex128"])
def test_the_last_write_wins(dtype, count):
    for key in keys(count):
        data = sample((7, 5, 3), dtype)
        x, values = on_gpu(data), sample(data[key].shape, dtype, 1)
        x[on_gpu_too(key)], data[key] = on_gpu(values), values
        check(x, data)


def test_writes_of_one_value_and_by_a_permutation():
    data = sample(700, "float64")
    x, order = on_gpu(data), np.argsort(data)
    x[xp.argsort(x)], data[order] = x * 2, data * 2
    x[on_gpu(order[:300] // 2)] = data[order[:300] // 2] = 5
    check(x, data)


@pytest.mark.parametrize("count", [20, 3000])
@pytest.mark.parametrize(
    ("mode", "dtype"),
    [
        *[("add", dtype) for dtype in ("bool", "int8", "int64", "float32", "complex128")],
        ("multiply", "int16"),
        ("minimum", "float64"),
        ("maximum", "uint64"),
        ("maximum", "complex64"),
    ],
)
def test_updates(mode, dtype, count):
    for key in keys(count)[1:3]:
        data = sample((7, 5, 3), dtype)
        values = sample(data[key].shape, dtype, 1)
        if data.dtype.kind in "fc":  # sums that are exact in any order
            data, values = np.round(data * 8), np.round(values * 8)
            values.flat[5] = np.nan
        elif mode == "multiply":
            values |= 1
        result = getattr(on_gpu(data).at[on_gpu_too(key)], mode)(on_gpu(values))
        with np.errstate(all="ignore"):
            getattr(np, mode).at(data, key, values)
        check(result, data)


def test_updates_in_turn_keep_their_order():
    data, index = np.full(2000, 1.5), np.random.default_rng(0).integers(0, 2000, 5000)
    values = 1 + sample(5000, "float64") / 9
    result = on_gpu(data).at[on_gpu(index)].divide(on_gpu(values))
    np.divide.at(data, index, values)
    check(result, data)


def test_subnormal_terms_are_added():
    tiny = np.full(3, 1e-44, "float32")
    check(on_gpu(tiny).at[[0, 0, 2]].add(on_gpu(tiny)), tiny * np.float32([3, 1, 2]))


@pytest.mark.parametrize("size", [(), 1, 7, (30, 41)])
@pytest.mark.parametrize("dtype", [xp.float32, xp.float64])
def test_a_seed_gives_the_same_draws_as_on_the_cpu(dtype, size):
    ours, cpu = (xp.random.default_rng(3).random(size, dtype, device=d) for d in ("gpu", "cpu"))
    check(ours, np.asarray(cpu))


def test_doubles_are_made_on_the_gpu():
    check(xp.linspace(0, 1, 99, dtype=xp.float64, device="gpu"), np.linspace(0, 1, 99), ulps=2)
    ours, cpu = (
        xp.random.default_rng(3).standard_normal(99, xp.float64, device=d) for d in ("gpu", "cpu")
    )
    check(ours, np.asarray(cpu), ulps=8, scale=1)


@pytest.mark.parametrize("places", [3, 700, 3000, 9000])
@pytest.mark.parametrize("around", [(), (2,)])
def test_the_last_writer_wins_however_many_places_there_are(places, around):
    data = sample((*around, places, *around), "float32")
    index = np.random.default_rng(0).integers(-places, places, 1000)
    values = sample((*around, 1000, *around), "float32") + 1
    x, before = on_gpu(data), (slice(None),) * len(around)
    x[(*before, on_gpu(index))] = on_gpu(values)
    data[(*before, index)] = values
    check(x, data)


def test_labels_are_found_once_until_they_change():
    data = np.arange(5000) % 7
    x = on_gpu(data)
    first = xp.unique_values(x)
    first[0] = 99
    xp.eval(first)
    with xp.profile() as seen:
        again = xp.unique_values(x)
    assert not seen.evaluations
    assert_same(again, np.arange(7))
    x[3] = -1
    assert_same(xp.unique_values(x), np.arange(-1, 7))
