"""`explain` tells what will run where, and is right about it."""

import re

import pytest

import mlx_array_api as xp
from tests.support import LARGE, array, sample

PROGRAMS = {
    "chain": lambda x: xp.exp(x * 2) + 1,
    "arithmetic": lambda x: (x + 1) * (x - 1),
    "two runs": lambda x: xp.sqrt(xp.abs(xp.sort(x * 2 + 1))),
    "reduction": lambda x: xp.sum(xp.abs(x - xp.mean(x))),
    "complex128": lambda x: xp.abs(xp.astype(x, xp.complex128) * 1j) + 1,
    "several results": lambda x: xp.linalg.qr(xp.reshape(x[:8], (4, 2))).R * 2,
}


@pytest.fixture
def on_mlx():
    with xp.config(engine="mlx", device="cpu"):
        yield


def test_text(on_mlx):
    x = array([[1, 2]], "float32")
    text = xp.explain(xp.sum(xp.exp(x) * x))
    assert repr(text) == str(text)
    assert text.splitlines() == [
        "pending operations: 3, fused runs: 1",
        "%0 = data              float32[1, 2]  evaluated",
        "%1 = exp(%0)           float32[1, 2]  mlx on cpu, fused in run 1",
        "%2 = multiply(%1, %0)  float32[1, 2]  mlx on cpu, fused in run 1",
        "%3 = sum(%2)           float32[]      mlx on cpu",
    ]


def test_dot(on_mlx):
    x = array([1, 2], "float32")
    lines = xp.explain(xp.sum(xp.exp(x) * x), format="dot").splitlines()
    assert (lines[0], lines[-1]) == ("digraph pending {", "}")
    edges = re.findall(r'"%(\d)" -> "%(\d)"', "".join(lines))
    assert sorted(map("".join, edges)) == ["01", "02", "12", "23"]
    assert r'  "%1" [label="exp\nfloat32[2]\nmlx on cpu"];' in lines
    assert '  subgraph cluster_1 { label="fused run 1"; "%1"; "%2"; }' in lines


@pytest.mark.usefixtures("lazily")
def test_an_evaluated_array_has_nothing_pending(engine):
    x = array([1, 2], "int8") + 1
    xp.eval(x)
    assert xp.explain(x) == "pending operations: 0, fused runs: 0\n%0 = data  int8[2]  evaluated"


@pytest.mark.usefixtures("lazily")
def test_the_host_is_given_with_its_reason():
    with xp.config(engine="auto", device="cpu"):
        assert "host (tiny: " in xp.explain(array([1.0]) + 1)
    with xp.config(engine="mlx", device="cpu"):
        assert "host (missing: MLX has no complex128)" in xp.explain(array([1j]) + 1)


@pytest.mark.parametrize("size", [8, LARGE])
@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.usefixtures("lazily")
def test_the_forecast_comes_true(engine, program, size):
    result = PROGRAMS[program](array(sample(size, "float32")))
    with xp.profile() as profile:
        heading, *lines = xp.explain(result).splitlines()
        dot = xp.explain(result, format="dot")
        assert not xp.is_evaluated(result)
        assert profile.evaluations == 0
        xp.eval(result)
    places = [re.search(r"\]  +(\w+)", line)[1] for line in lines if "result " not in line]
    assert {place: places.count(place) for place in places if place != "evaluated"} == dict(
        +profile.operations
    )
    assert heading.endswith(f"fused runs: {profile.fused_runs}")
    assert dot.count("subgraph") == profile.fused_runs
    assert all(line.count('"') % 2 == 0 for line in dot.splitlines())


@pytest.mark.usefixtures("lazily")
def test_a_deep_graph_needs_no_recursion(engine):
    x = array([1.0, 2.0])
    for _ in range(1000):
        x = x + 1
    assert xp.explain(x).startswith("pending operations: 1000,")


def test_bad_input():
    with pytest.raises(ValueError, match=r"^explain: .*'svg'"):
        xp.explain(array([1]), format="svg")
    with pytest.raises(TypeError, match=r"^explain: .*object"):
        xp.explain(object())
