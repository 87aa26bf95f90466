"""Seeing it work: `profile`, `config(device=)`, DOT output and `show_config`."""

import pickle
import re
import sys
import threading
import time

import mlx.core as mx
import numpy as np
import pytest

import mlx_array_api as xp
from tests.standins import standing_in
from tests.support import LARGE, array, default_device, sample

pytestmark = pytest.mark.usefixtures("engine")

DEVICES = xp.__array_namespace_info__().devices()
FUSED = 2 * LARGE  # enough elements for a GPU too


def ready(size=FUSED, dtype="float32"):
    x = array(sample(size, dtype))
    xp.eval(x)
    return x


def previous_line():
    return f"{__file__}:{sys._getframe(1).f_lineno - 1}"


def test_recording_costs_nothing():
    x = ready()
    with xp.profile() as profile:
        xp.sum(xp.exp(x) + 1)
    assert (profile.operations.total(), profile.evaluations, profile.fused_runs) == (0, 0, 0)
    assert not profile.reads


@pytest.mark.parametrize("size", [3, LARGE])
@pytest.mark.usefixtures("lazily")
def test_each_operation_counts_once_under_the_engine_that_explain_names(size):
    x = ready(size)
    y = xp.sort(xp.exp(x * 2 + 1))
    forecast = xp.explain(y)
    with xp.profile() as profile:
        xp.eval(y)
        xp.eval(y)
    assert (profile.operations.total(), profile.evaluations) == (4, 1)
    assert profile.operations["mlx"] == forecast.count("  mlx on ")
    assert f"fused runs: {profile.fused_runs}" in forecast


def test_a_chain_is_one_fused_run():
    x = ready()
    with xp.profile() as profile:
        xp.eval(xp.sqrt(x * x + 1))
    assert (profile.operations.total(), profile.fused_runs) == (3, 1)


def test_work_that_mlx_cannot_do_counts_for_the_host():
    with xp.config(device="cpu"):
        z, x = ready(dtype="complex128"), ready()
    with xp.profile() as profile, xp.config(engine="mlx"):
        xp.eval(z + z, x + x)
    assert profile.operations == {"host": 1, "mlx": 1}


@pytest.mark.parametrize("read", [float, bool, repr, xp.eval, np.asarray, xp.Array.tolist])
def test_the_line_that_forces_a_read_is_named(read):
    total = xp.sum(ready())
    with xp.profile() as profile:
        read(total)
        assert profile.reads == {previous_line(): 1}


@pytest.mark.parametrize("export", [np.asarray, np.array, np.from_dlpack])
def test_the_line_that_leaves_for_numpy_is_named(export):
    x = ready()
    with xp.profile() as profile:
        export(x)
        assert profile.exports == {previous_line(): 1}


def test_a_call_site_inside_scipy_is_named():
    ndimage = pytest.importorskip("scipy.ndimage")
    x = ready()
    with xp.profile() as profile:
        ndimage.uniform_filter1d(x, 3)
    assert {"scipy" in site for site in profile.exports} == {True}


def test_bytes_copied():
    data = sample(LARGE, "float32")
    with xp.profile() as coming:
        x = array(data)
    with xp.profile() as going:
        x.to_numpy(copy=True)
    assert coming.bytes_copied == data.nbytes
    assert going.bytes_copied == data.nbytes


def test_sharing_memory_copies_nothing():
    data = sample(LARGE, "float32")
    with xp.config(device="cpu"), xp.profile() as profile:
        np.asarray(xp.asarray(data, copy=False))
        xp.to_mlx(xp.asarray(mx.zeros(LARGE)))
    assert profile.bytes_copied == 0


@pytest.mark.usefixtures("lazily")
def test_profiles_nest_and_stop_counting_after_an_error():
    x = ready(3)
    with xp.profile() as outer:
        with pytest.raises(ZeroDivisionError), xp.profile() as inner:
            xp.eval(x + 1)
            raise ZeroDivisionError
        xp.eval(x + 2)
    xp.eval(x + 3)
    assert (inner.evaluations, outer.evaluations) == (1, 2)


@pytest.mark.usefixtures("lazily")
def test_other_threads_count_too():
    worker = threading.Thread(target=xp.eval, args=[ready(3) + 1])
    with xp.profile() as profile:
        worker.start()
        worker.join()
    assert profile.operations.total() == 1


def test_the_summary_has_every_count_and_site():
    x = ready()
    with xp.profile() as profile, xp.config(engine="mlx"):
        np.array(x * 2 + 1)
        site = previous_line()
    assert str(profile).splitlines()[:8] == [
        "operations: 2 on mlx, 0 on the host",
        "fused runs: 1",
        "evaluations: 1",
        f"bytes copied: {profile.bytes_copied:,}",
        "forced a read:",
        f"       1  {site}",
        "left for NumPy:",
        f"       1  {site}",
    ]
    (row,) = [row for row in str(profile).splitlines()[10:] if row.endswith(site)]
    assert row.split()[2:4] == ["1", "1"]


def test_costs_go_to_the_users_line_and_not_the_librarys():
    stats = pytest.importorskip("scipy.stats")
    x = ready()
    with xp.profile() as profile:
        stats.zscore(x + 1, nan_policy="raise")
        site = previous_line()
    assert all("scipy" in where or "array_api" in where for where in profile.reads)
    assert profile.lines[site].reads == profile.evaluations > 0
    assert 0 < profile.lines[site].waiting <= profile.lines[site].seconds
    assert profile.lines[site].waiting <= profile.seconds


def test_time_outside_the_library_is_charged_to_its_line():
    site = f"{__file__}:{sys._getframe().f_lineno + 3}"
    with xp.profile() as profile:
        for _ in range(1000):
            time.sleep(0.01)
            if site in profile.lines:
                break
    assert profile.lines[site].seconds > profile.lines[site].waiting == 0


def test_transfers_and_work_that_left_the_gpu():
    data = sample((300, 300), "float32")
    with standing_in("cuda"), xp.config(device="gpu"), xp.profile() as profile:
        x = xp.asarray(data)
        upload = previous_line()
        np.array(x + 1)
        download = previous_line()
    for site in (upload, download):
        line = profile.lines[site]
        assert (line.transfers, line.bytes_transferred, line.off_device) == (1, data.nbytes, 0)
    with standing_in("metal"), xp.config(device="gpu"), xp.profile() as profile:
        y = xp.exp(xp.asarray(data, dtype=xp.float64))
        recorded = previous_line()
        xp.eval(y)
    assert profile.lines[recorded].off_device == 1
    assert profile.off_device == {"exp: MLX's GPUs have no float64": 1}
    assert "left the GPU:" in str(profile)


@pytest.mark.usefixtures("lazily")
def test_a_profile_pickled_without_times_still_prints():
    with xp.profile() as profile:
        xp.eval(ready(3) + 1)
    assert pickle.loads(pickle.dumps(profile)).lines == profile.lines
    del profile.seconds, profile.lines, profile.off_device
    old = pickle.loads(pickle.dumps(profile))
    assert (old.evaluations, old.lines) == (1, {})
    assert "evaluations: 1" in str(old)


@pytest.mark.parametrize("chosen", DEVICES, ids=str)
def test_config_sets_the_device_of_new_arrays_only(chosen):
    outside, old = default_device(), ready(3)
    for spelling in (chosen, str(chosen), getattr(mx, str(chosen))):
        with xp.config(device=spelling):
            assert default_device() == chosen
            floats = [xp.zeros(2), xp.asarray([1.5]), xp.random.default_rng(0).random(2)]
            others = [xp.arange(3), xp.eye(2), xp.frombuffer(b"a", xp.uint8), xp.fft.fftfreq(4)]
            assert {x.device for x in floats + others} == {chosen}
            assert {x.dtype.name for x in floats} == {"float64"}
            assert (old + 1).device == xp.zeros_like(old).device == outside
            assert xp.zeros(2, device="cpu").device == "cpu"
        assert default_device() == outside


def test_config_refuses_a_device_that_is_not_there():
    with pytest.raises(ValueError, match=r"config: Device not understood. Only .cpu.*: tpu"):
        xp.config(device="tpu")


def test_dot_output_is_the_pending_graph():
    x = ready()
    y = xp.sort(xp.exp(x) * x)
    dot = xp.explain(y, format="dot")
    assert not xp.is_evaluated(y)
    assert re.fullmatch(r"digraph \w+ \{\n(  .*[;}]\n)+\}", dot)
    labels = dict(re.findall(r'^  "([^"]+)" \[label="(\w+)', dot, re.MULTILINE))
    edges = {(labels[a], labels[b]) for a, b in re.findall(r'"([^"]+)" -> "([^"]+)"', dot)}
    assert edges == {
        ("float32", "exp"),
        ("float32", "multiply"),
        ("exp", "multiply"),
        ("multiply", "sort"),
    }
    (cluster,) = re.findall(r"subgraph cluster.*", dot)
    assert [labels[name] for name in labels if f'"{name}"' in cluster] == ["exp", "multiply"]


def test_show_config(engine, capsys):
    assert xp.show_config() is None
    lines = capsys.readouterr().out.splitlines()
    rows = {name: value.strip() for name, value in (line.split(":", 1) for line in lines)}
    assert (rows["mlx_array_api"], rows["NumPy"]) == (xp.__version__, np.__version__)
    assert rows["MLX"].startswith(mx.__version__)
    assert (rows["engine"], rows["default device"]) == (engine, default_device())
    assert all(rows[f"device {device}"] for device in DEVICES)
