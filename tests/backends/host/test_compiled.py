"""Compiled loops give the very bits of the tiles, whatever becomes of the compiler."""

import gc
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._backends import registry
from mlx_array_api._backends.host.backend import Host
from mlx_array_api._backends.host.toolchain import _FLAGS, Toolchain
from mlx_array_api._base import dtypes as dt
from mlx_array_api._base.config import override
from mlx_array_api._compiler.cache import KernelCache
from mlx_array_api._compiler.render import cpu
from mlx_array_api._compiler.targets import CPU
from mlx_array_api._primitives import elementwise as ew
from mlx_array_api._runtime.record import record
from mlx_array_api.random import _floats
from tests.hosting import on_host
from tests.properties.programs import data
from tests.properties.stencils import run_stencils
from tests.properties.thresholds import small_cpu
from tests.support import DTYPES, assert_same, run_script

COMPILERS = [name for name in ("g++", "clang++") if shutil.which(name)]
pytestmark = pytest.mark.skipif(not COMPILERS, reason="needs a C++ compiler")


@pytest.fixture(autouse=True)
def on_the_host():
    with xp.config(device="cpu", engine="auto"):
        yield


class Noting(Toolchain):
    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self.sources, self.compiled = [], 0

    def request(self, source, deliver, wait):
        self.sources.append(source)
        super().request(source, deliver, wait)

    def _compile(self, source):
        self.compiled += 1
        return super()._compile(source)


def bits(x):
    """The bytes of an array, but for the sign and payload of NaN."""
    x = np.array(x)
    if x.dtype.kind in "fc":
        x = x.reshape(-1).view(x.real.dtype)
        x[np.isnan(x)] = np.nan
    return x.tobytes()


def in_both_ways(program, compiler=None, **changes):
    """The results of a program in tiles, after checking that compiled loops give the same."""
    toolchain = Noting([compiler or COMPILERS[0]])
    with small_cpu(planned_cost=0, **changes):
        tiled = [np.array(x) for x in program()]
    with small_cpu(toolchain, **changes), override(fusion="now"):
        compiled = [np.array(x) for x in program()]
    assert toolchain.sources and not toolchain.failures
    for k, (a, b) in enumerate(zip(tiled, compiled, strict=True)):
        assert bits(a) == bits(b), (k, a, b)
    return tiled


def rendered(dtype):
    """Each primitive that a loop can hold for a dtype, with its parameters and its arity."""
    for op in [x for x in vars(ew).values() if isinstance(x, ew.Elementwise)]:
        if op is ew.CAST:
            targets = [x for x in dt.STANDARD if dtype.kind != "c" or x.kind in "bc"]
            forms = [(x, (x,)) for x in targets]
        else:
            forms = [(dtype if op is ew.WHERE else op.results[dtype._index], ())]
        arity = op.real_ufunc.nin if op.real_ufunc else 3 if op in (ew.WHERE, ew.CLIP) else 1
        for result, params in forms:
            if result and cpu.can_render(op, dtype, result):
                yield op, params, 2 if op in (ew.SCALE, ew.COMPLEX, ew.FLOOR_DIVIDE) else arity


def every_primitive(dtype):
    """They are all one kernel, for what they are joined into."""
    operands = [xp.asarray(data(1500, dtype, seed))._node for seed in (1, 2, 4)]
    mask, results = xp.asarray(data(1500, "bool", 0))._node, []
    for op, params, arity in rendered(operands[0].dtype):
        given = (mask, *operands[:2]) if op is ew.WHERE else tuple(operands[:arity])
        results.append(xp._array.array.wrap(record(op, given, *params)))
    xp.eval(results)
    return results


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_primitive_of_a_loop_gives_numpys_bits(dtype):
    compiler = COMPILERS[DTYPES.index(dtype) % len(COMPILERS)]
    wide = {"tile_bytes": 2**13, "max_roots": 99, "max_members": 99}
    assert len(in_both_ways(lambda: every_primitive(dtype), compiler, **wide)) > 8


def test_integers_wrap_and_divide_by_zero_as_in_numpy():
    def program(m):
        x = m.asarray(np.array([-(2**31), 2**31 - 1, -7, 7, 0] * 9, "int32"))
        y = m.asarray(np.array([-1, 0, 0, 2, 0] * 9, "int32"))
        return [(x + 1 > x) + x * x - abs(x), (x + 0) // y + 0, (x + 0) % y + 0, x << (y + 31)]

    with np.errstate(all="ignore"):
        for actual, expected in zip(in_both_ways(lambda: program(xp)), program(np), strict=True):
            np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("whole", ["int32", "int64"])
def test_floats_become_numpys_integers_in_range_or_not(whole, dtype, compiler):
    edges = [np.nan, np.inf, 1e30, 2.0**63, 2.0**62, 2.0**31 + 0.5, 2.0**31, 2.5, 0.9, 0]
    edges = np.array(edges * 5, dtype)
    x = np.concatenate([edges, -edges, np.nextafter(edges, 0)])
    (actual,) = in_both_ways(lambda: [(xp.asarray(x) * 1).astype(whole) + 1], compiler)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(actual, x.astype(whole) + 1, strict=True)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_remainders_and_quotients_are_exact_at_any_scale(dtype, compiler):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    with np.errstate(all="ignore"):
        y = np.ldexp(rng.uniform(-1, 1, 3000), rng.integers(info.minexp - 30, info.maxexp, 3000))
        y = y.astype(dtype)
        x = (y * np.rint(np.ldexp(rng.uniform(-1, 1, 3000), rng.integers(0, 60, 3000)))).astype(
            dtype
        )
        x = np.clip(x, info.min, info.max)
        x = np.stack([x, np.nextafter(x, 0), np.nextafter(x, info.max), x / 3])
        expected = x % y, x // y
    actual = in_both_ways(lambda: [(xp.asarray(x) * 1) % y, (xp.asarray(x) * 1) // y], compiler)
    assert list(map(bits, actual)) == list(map(bits, expected))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_reductions_of_few_terms_are_one_loop_with_numpys_values(dtype):
    values = np.random.default_rng(0).integers(-9, 9, (4100, 2, 3)).astype(dtype)
    if values.dtype.kind == "f":
        values[0], values[1, 0, 1], values[2, 1] = -0.0, np.nan, np.inf

    def program(m):
        x = m.asarray(values)
        windows = m.lib.stride_tricks.sliding_window_view(x[:, 0, 1], 4)
        return [
            (x * 1).sum(-1),
            (x[:, ::-1] * x).sum((1, 2), keepdims=True) + 1,
            (x + 1).max(1),
            (x > 0).sum(2),
            (x.T > -5).all((0, 1)),
            windows.min(1),
        ]

    changes = {"tile_bytes": 2**13, "unrolled_steps": 32}
    for actual, expected in zip(
        in_both_ways(lambda: program(xp), **changes), program(np), strict=True
    ):
        assert bits(actual) == bits(expected) and actual.shape == expected.shape


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "uint32", "int64", "uint64"])
def test_remainders_of_integers_are_exact_at_any_scale(dtype, compiler):
    rng, info = np.random.default_rng(0), np.iinfo(dtype)
    y = rng.integers(info.min, info.max, 300, dtype) >> rng.integers(0, info.bits, 300, dtype)
    y[:7] = [info.min, info.min + 1, info.max, info.max - 1, 0, 1, ~y.dtype.type(0)]
    multiples = y * (info.max // np.where(y, y, 1) >> rng.integers(0, 3, 300, dtype))
    x = np.concatenate([y, multiples, multiples - 1, -multiples])[:, None]

    def program():
        by_numbers = [(xp.asarray(x) * 1) % number for number in y[:12].tolist()]
        return [(xp.asarray(x) * 1) % y, *by_numbers]

    whole, *columns = in_both_ways(program, compiler, tile_bytes=2**16)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(whole, x % y, strict=True)
    np.testing.assert_array_equal(np.hstack(columns), whole[:, :12], strict=True)


STENCILS = {
    "flux": lambda m, x: m.diff(m.diff(x, axis=0) * 2, axis=0)[:, 1:-1] + 1,
    "diagonal neighbours": lambda m, x: m.roll(x, (1, -1), (0, 1)) + m.roll(x, (-1, 1), (0, 1)),
}


@pytest.mark.parametrize("name", STENCILS)
def test_margins_do_not_end_a_run(name):
    given = np.random.default_rng(0).random((600, 500))
    xp.eval(x := xp.array(given))
    with on_host(), xp.profile() as profile:
        xp.eval(result := STENCILS[name](xp, x))
    assert (profile.fused_runs, profile.evaluations) == (1, 1)
    np.testing.assert_array_equal(result, STENCILS[name](np, given), strict=True)


@pytest.mark.parametrize("seed", range(4))
def test_random_programs_with_views_and_overlapping_writes(seed):
    results = in_both_ways(lambda: run_stencils(xp, seed), COMPILERS[seed % len(COMPILERS)])
    for actual, expected in zip(results, run_stencils(np, seed), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-12, atol=1e-12, strict=True)


@pytest.mark.parametrize("seed", range(4, 64, 10))
def test_neither_plans_nor_threads_change_a_bit(seed, monkeypatch):
    found = []
    for planned_cost, threads in ((0, "1"), (0, "2"), (2**60, "2")):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        with small_cpu(planned_cost=planned_cost):
            found.append([np.array(x) for k in range(10) for x in run_stencils(xp, seed + k)])
    assert [*map(bits, found[0])] == [*map(bits, found[1])] == [*map(bits, found[2])]
    wanted = [x for k in range(10) for x in run_stencils(np, seed + k)]
    for actual, expected in zip(found[0], wanted, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-12, atol=1e-12, strict=True)


TOTALS = [
    "xp.sum(x[:-3] * x[3:])",
    "xp.sum(x)",
    "xp.var(x[2:])",
    "xp.mean(x[1:] * x[:-1], axis=0)",
    "xp.sum(abs(x - xp.mean(x, axis=-1, keepdims=True)), axis=-1)",
    "xp.mean(xp.diff(xp.exp(x), axis=0) ** 2, keepdims=True)",
    "xp.max(abs(x - xp.roll(x, 1, 0)))",
    "xp.count_nonzero(abs(x) > 1) + xp.any(abs(x) > 9)",
]


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
@pytest.mark.parametrize("shape", [(100_000,), (300_007,), (701, 1, 500), (5, 140_000)])
def test_a_total_has_the_same_bits_before_it_is_planned(shape, dtype):
    given = np.random.default_rng(0).standard_normal(shape).astype(dtype)
    found = []
    for cost in (0, 2**60):
        with registry.using(host := Host(replace(CPU, planned_cost=cost), Toolchain([]))):
            xp.eval(x := xp.array(given))
            found.append([np.array(eval(text, {"xp": xp, "x": x})) for text in TOTALS])
        assert {bool(x._kernels) for x in host.executables.values()} >= {not cost}
    assert [*map(bits, found[0])] == [*map(bits, found[1])]
    for actual, text in zip(found[1], TOTALS, strict=True):
        wanted = eval(text, {"xp": np, "x": given})
        np.testing.assert_allclose(actual, wanted, rtol=1e-5, atol=1e-3, strict=True)


def test_a_loop_over_slices_that_shrink_makes_few_plans():
    given = np.random.default_rng(0).random(300_000)
    with registry.using(host := Host(CPU, Toolchain([]))):
        x = xp.array(given)
        totals = [float(xp.sum(x[:-k] * x[k:])) for k in range(1, 9)]
        assert [bool(x._kernels) for x in host.executables.values()] == [True] * 2 + [False] * 6
        assert {float(xp.sum(x[:-8] * x[8:])) for _ in range(8)} == {totals[-1]}
        assert sum([bool(x._kernels) for x in host.executables.values()]) == 3
    np.testing.assert_allclose(totals, [given[:-k] @ given[k:] for k in range(1, 9)], rtol=1e-12)


@pytest.mark.skipif("g++" not in COMPILERS or sys.platform != "linux", reason="needs GCC's runtime")
def test_loops_are_clean_under_the_sanitizers():
    runtime = subprocess.check_output(["g++", "-print-file-name=libasan.so"], text=True).strip()
    if not os.path.isabs(runtime):
        pytest.skip("AddressSanitizer is not installed")
    script = """
        from mlx_array_api._base.config import override
        from tests.backends.host import test_compiled as t
        toolchain = t.Noting("g++ -O1 -fsanitize=address,undefined -fno-sanitize-recover".split())
        with xp.config(device="cpu"), t.small_cpu(toolchain, max_roots=99, max_members=99):
            with override(fusion="now"):
                xp.eval(t.run_stencils(xp, 100), *map(t.every_primitive, ["int32", "float32"]))
                x = xp.exp(xp.asarray(np.ones((999, 41), "f4")))
                xp.eval(x.sum(0), x.sum(1), x.max())
        from tests.backends.host import test_strips as s
        with xp.config(device="cpu"), t.small_cpu(toolchain, **s.TARGET), override(fusion="now"):
            xp.eval(s.softmax(xp, xp.asarray(np.ones((999, 41), "f4"))))
        assert toolchain.sources and not toolchain.failures
    """
    # It must find C++'s exceptions when it starts, and leave CUDA's driver its addresses.
    options = "detect_leaks=0:protect_shadow_gap=0"
    run_script(script, LD_PRELOAD=f"{runtime} libstdc++.so.6", ASAN_OPTIONS=options, timeout=300)


def polynomial():
    x = np.linspace(0, 1, 999)
    assert_same((xp.asarray(x) * 3 + 1) * 0.5, (x * 3 + 1) * 0.5)


@pytest.mark.skipif(not shutil.which("aarch64-linux-gnu-g++"), reason="needs a cross-compiler")
def test_loops_compile_for_arm():
    toolchain = Noting([])
    with small_cpu(toolchain, max_roots=99, max_members=99), override(fusion="now"):
        every_primitive("float64")
    flags = [flag for flag in _FLAGS.split() if not flag.startswith("-m")]
    command = ["aarch64-linux-gnu-g++", *flags, "-o", os.devnull, "-"]
    subprocess.run(command, input=max(toolchain.sources, key=len), text=True, check=True)


@pytest.mark.parametrize(
    "script", [None, "exit 1", "exit 0", 'echo junk > "${@: -2:1}"', "sleep 60"]
)
@pytest.mark.parametrize("fusion", ["auto", "now"])
def test_a_compiler_that_is_missing_fails_or_hangs_costs_only_speed(tmp_path, script, fusion):
    if script:
        (tmp_path / "c++").write_text(f"#!/bin/bash\n{script}\n")
        (tmp_path / "c++").chmod(0o700)
    toolchain = Noting([str(tmp_path / "c++")], KernelCache(tmp_path), patience=0.1)
    with small_cpu(toolchain, compiled_cost=0), override(fusion=fusion):
        for _ in range(5):
            polynomial()
            toolchain.finish()
    assert toolchain.failures and toolchain.compiled <= 3
    assert {path.name for path in tmp_path.iterdir()} <= {"c++"}


def test_a_loop_is_compiled_once_it_is_hot_and_then_comes_from_the_disk(tmp_path):
    def compilations(calls):
        toolchain = Noting(COMPILERS[:1], KernelCache(tmp_path))
        with small_cpu(toolchain, compiled_cost=200_000) as host:
            for _ in range(calls):
                polynomial()
                toolchain.finish()
            assert all(x._kernels[0].loops() == [] for x in host.executables.values()) == (
                calls > 1
            )
        return toolchain.compiled

    assert [compilations(1), compilations(20), compilations(20)] == [0, 2, 0]  # with the runner
    entry = min(tmp_path.iterdir())
    entry.write_bytes(entry.read_bytes()[:-100])
    assert [compilations(20), compilations(20)] == [1, 0]


def test_a_program_never_waits_for_the_compiler(tmp_path):
    (tmp_path / "c++").write_text(f"#!/bin/sh\necho $$ > {tmp_path}/pid\nexec sleep 600\n")
    (tmp_path / "c++").chmod(0o700)
    script = f"""
        import os, time
        x = xp.asarray(np.ones(2**22), device="cpu")
        assert float(xp.sum(x * 2 + 1)) == 3 * 2**22
        while not os.path.exists("{tmp_path}/pid") or not os.path.getsize("{tmp_path}/pid"):
            time.sleep(0.01)
    """
    environment = {"MLX_ARRAY_API_CXX": f"{tmp_path}/c++", "TMPDIR": str(tmp_path / "temporary")}
    (tmp_path / "temporary").mkdir()
    run_script(script, timeout=25, **environment)
    assert not list((tmp_path / "temporary").iterdir())


@pytest.mark.parametrize("compiler", COMPILERS)
def test_random_bits_are_the_same_once_their_loop_is_compiled(compiler):
    def draws():
        generator = xp.random.default_rng(5)
        sizes = 601, 5000, 300_001
        found = [generator.random(size, dtype) for size in sizes for dtype in ("f4", "f8")]
        return [bits(x) for x in (*found, generator.integers(1000, size=9001))]

    with registry.using(host := Host(toolchain=Noting([]))):
        expected = draws()
        assert host.threefry.function is None
    with registry.using(host := Host(toolchain=Noting([compiler]))):
        assert draws() == expected  # which earns the loop
        host.toolchain.finish()
        calls, loop = [], host.threefry.function
        host.threefry.function = lambda *args: calls.append(loop(*args))
        assert draws() == expected and len(calls) >= len(expected)


@pytest.mark.parametrize("dtype", [xp.float32, xp.float64])
@pytest.mark.parametrize("compiler", COMPILERS)
def test_normal_draws_are_the_same_once_their_loop_is_compiled(compiler, dtype, monkeypatch):
    monkeypatch.setattr(_floats, "_is_faithful", {})

    def draws():
        generator = xp.random.default_rng(5)
        found = [generator.standard_normal(n, dtype) for n in (1, 65, (7, 11), 9000, (501, 499))]
        for x in found:
            x[0] += 1  # each has memory of its own
        return [(x.shape, bits(x)) for x in found]

    with xp.config(engine="mlx"):
        expected = draws()
    with registry.using(host := Host(toolchain=Noting([]))):
        assert draws() == expected and host.normals[dtype].function is None
    with registry.using(host := Host(toolchain=Noting([compiler]))):
        assert draws() == expected  # which earns the loop
        host.toolchain.finish()
        assert draws() == expected  # which tries it out
        calls, loop = [], host.normals[dtype].function
        host.normals[dtype].function = lambda *args: calls.append(loop(*args))
        assert draws() == expected and bool(calls) == _floats._is_faithful[dtype]
        assert _floats._is_faithful[dtype] or sys.platform != "linux"


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's maps")
def test_a_dead_kernel_is_unloaded_by_the_next_load(tmp_path):
    toolchain, functions = Toolchain(cache=KernelCache(tmp_path)), []

    def loaded():
        lines = Path("/proc/self/maps").read_text().splitlines()
        return len({line.split()[5] for line in lines if str(tmp_path) in line})

    for count in (1, 2):
        toolchain.request('extern "C" void kernel() {}', functions.append, True)
        assert loaded() == count
    del functions[0]
    gc.collect()
    toolchain.request('extern "C" void kernel() {}', functions.append, True)
    assert loaded() == 2
    for function in functions:
        function(None, None, 0)
