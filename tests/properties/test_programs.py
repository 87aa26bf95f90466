"""Random programs give NumPy's answers on every engine, fused or not."""

import shutil

import numpy as np
import pytest
from hypothesis import given, settings

import mlx_array_api as xp
from mlx_array_api._backends.installation import HAS_CUDA
from mlx_array_api._base import config
from tests.properties.programs import LARGE_SHAPES, SMALL_SHAPES, programs
from tests.support import assert_same

MODES = [("auto", "auto"), ("auto", "off"), ("mlx", "auto"), ("mlx", "off")]


def check(program, modes):
    skipped = set()
    with np.errstate(all="ignore"):
        expected = program.run(np, skipped)
    for engine, fusion in modes:
        with config.override(engine=engine, fusion=fusion):
            results = program.run(xp, skipped)
        for (result, _), (value, rounded) in zip(results[::-1], expected[::-1], strict=True):
            assert_same(result, value, ulps=8 * rounded, scale=rounded and 1)
            if value.dtype.kind == "f" and not rounded:
                zeros = value == 0
                assert (np.signbit(np.array(result)[zeros]) == np.signbit(value[zeros])).all()


# On a real GPU each new program waits for its kernels to compile.
@settings(max_examples=40 if HAS_CUDA else 400)
@given(programs(SMALL_SHAPES, 40))
def test_small_programs(program):
    check(program, MODES)


@settings(max_examples=8 if HAS_CUDA else 25)
@given(programs(LARGE_SHAPES, 24))
def test_large_programs(program):
    check(program, [*MODES, ("auto", "now")])  # "now" cuts every run into tiles


@pytest.mark.skipif(not shutil.which("g++"), reason="MLX compiles for the CPU with g++")
@settings(max_examples=3)
@given(programs([(40, 33)], 12))
def test_compiled_programs(program):
    check(program, [("mlx", "now")])
