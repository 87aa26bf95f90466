"""The random programs again, with thresholds so low that tiles, reuse and kernels do the work."""

import pytest
from hypothesis import given, settings

import mlx_array_api as xp
from mlx_array_api._ir import ownership
from tests.hosting import on_host
from tests.properties.programs import SMALL_SHAPES, programs
from tests.properties.test_aliasing import Program
from tests.properties.test_programs import check
from tests.properties.thresholds import lowered
from tests.standins import standing_in

SHAPES = [*SMALL_SHAPES[2:], (101,), (9, 11), (3, 5, 7)]
DTYPES = ["int64", "float32", "float64", "complex64", "complex128"]
REUSE = ["_spare", "_may_overwrite"]


def run_programs(count, length, modes):
    @settings(max_examples=count)
    @given(programs(SHAPES, length))
    def run(program):
        check(program, modes)

    run()


def test_random_programs_on_the_host():
    with on_host(), lowered() as taken:
        run_programs(150, 40, [("auto", "auto"), ("auto", "now")])
    assert taken["run"] > 100
    assert all([taken[name] > 10 for name in REUSE]) == ownership.COUNTS_ARE_EXACT


def test_random_programs_on_mlx():
    with lowered():
        run_programs(50, 40, [("mlx", "auto")])


@pytest.mark.parametrize(("standin", "count", "length"), [("metal", 30, 30), ("cuda", 4, 12)])
def test_random_programs_on_a_gpu(standin, count, length):
    with standing_in(standin), xp.config(device="gpu"), lowered():
        run_programs(count, length, [("auto", "auto")])


def test_aliasing(engine):
    with lowered() as taken:
        for seed in range(80):
            Program(seed, (4, 5, 6), DTYPES[seed % 5]).run(60)
    assert taken["_compute_unasked"] > 0


def test_aliasing_on_cuda():
    with standing_in("cuda"), xp.config(device="gpu"), lowered():
        Program(1, (4, 5, 6), "float64").run(30)


def test_nothing_is_overwritten_where_counts_cannot_be_trusted(monkeypatch):
    """As on a build of Python without the GIL."""
    monkeypatch.setattr(ownership, "COUNTS_ARE_EXACT", False)
    with on_host(), lowered() as taken:
        run_programs(20, 40, [("auto", "now")])
        for seed in range(10):
            Program(seed, (4, 5, 6), DTYPES[seed % 5]).run(60)
    assert taken["run"] > 0
    assert not any([taken[name] for name in REUSE])
