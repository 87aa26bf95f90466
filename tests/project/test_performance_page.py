"""The speeds in the manual are those of the saved runs."""

import pytest

from benchmarks import publish
from tools import sections


def times(seconds, first, key="seconds"):
    return {key: seconds, "first": first}


def run(group, cases, **machine):
    command = f"python -m benchmarks {group} --output /somewhere --rounds 2"
    return {"command": command, "machine": {"CPU": "Z80", **machine}, "groups": {group: cases}}


@pytest.fixture
def published(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(publish.PAGE.read_text("utf-8"), "utf-8")

    def rows(device, *saved):
        publish.publish(publish.with_machines(saved, None), tmp_path, page)
        return sections.read(page, publish.mark(device)).splitlines()[2:]

    return rows


@pytest.mark.parametrize("device", publish.DEVICES)
def test_the_page_matches_the_results(device):
    section = publish.section(publish.published(device))
    assert sections.read(publish.PAGE, publish.mark(device)) == section


def test_a_run_replaces_only_its_groups(published):
    ours = {"mlx_array_api": times(1, 8)}
    cases = {
        "a": ours | {"NumPy": times(2, 2)},
        "b": ours | {"NumPy": times(8, 8)},
        "no peer": ours,
        "broken": {"mlx_array_api": {"wrong": 1.0}, "NumPy": times(1, 1)},
    }
    published("cpu", run("chains", cases), run("writes", cases))
    assert published("cpu", run("writes", {"a": cases["a"]})) == [
        "| Elementwise chains | 2, and 1 failed | NumPy | **4** | 2 (a) | 8 (b) | 0.5 |",
        "| Writes | 1 | NumPy | **2** | 2 (a) | 2 (a) | 0.25 |",
        "",
        "Z80. By `python -m benchmarks chains --rounds 2`, `python -m benchmarks writes --rounds 2`.",  # noqa: E501
    ]


def test_a_gpu_is_held_to_its_fastest_peer(published):
    peers = {"CuPy": times(6, 1), "PyTorch": times(3, 4), "torch.compile": times(1, 1)}
    wide = run("wide", {"a, float64": {"mlx_array_api": times(1, 2), **peers}}, GPU="G80")
    ours = {"mlx_array_api": times(1, 1, "warm")}
    arrays = {"gemm": ours | {"numpy": times(99, 99, "warm"), "cupy": times(8, 2, "warm")}}
    loops = {"lu": ours | {"numpy": times(0.5, 0.5, "warm")}}
    assert published("gpu", wide, arrays, loops)[:4] == [
        "| NPBench, all | 2 | CuPy, NumPy | **2** | 0.5 (lu) | 8 (gemm) | 1 |",
        "| NPBench, whole arrays | 1 | CuPy | **8** | 8 (gemm) | 8 (gemm) | 2 |",
        "| NPBench, element loops | 1 | NumPy | **0.5** | 0.5 (lu) | 0.5 (lu) | 0.5 |",
        "| Wide set, float64 | 1 | CuPy, PyTorch | **3** | 3 (a) | 3 (a) | 2 |",
    ]
    with pytest.raises(ValueError, match="names no machine"):
        published("gpu", arrays)
