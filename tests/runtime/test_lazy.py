"""Calls only record, and the functions that control when the work is done."""

import threading

import mlx.core as mx
import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._backends.installation import HAS_METAL
from tests.api.everything import ROWS
from tests.api.harness import noting, pending
from tests.support import DTYPES, LARGE, array, assert_same, run_script, sample

#: The shape of the result depends on the data. For `repeat`, only with an array of counts.
DATA_DEPENDENT = "nonzero repeat unique_all unique_counts unique_inverse unique_values"
#: A LinAlgError must come from the call. For the last two, only with some orders and powers.
CAN_FAIL = (
    "cholesky eig eigh eigvals eigvalsh inv matrix_rank pinv solve svd svdvals "
    "matrix_norm matrix_power"
)


def forces(function, *args):
    with xp.profile() as profile:
        function(*args)
    return profile.evaluations > 0


def test_only_the_listed_functions_evaluate(engine):
    eager = set()
    for row in ROWS:
        dtype = "float32" if "float32" in row.dtypes else row.dtypes[0]
        if row.name.startswith("bitwise"):
            dtype = "int32"
        for call in row.calls:
            with noting(row.name, call):
                if forces(row.ours, call, dtype, pending):
                    eager.add(row.name)
    assert eager == {*DATA_DEPENDENT.split(), *[f"linalg.{name}" for name in CAN_FAIL.split()]}


RECORDED = {
    "operators": lambda x: -(x * 2 + 1) / x @ x > 0,
    "integer power": lambda x: 2 ** xp.astype(x, xp.int32),
    "in place": lambda x: x.__iadd__(1),
    "slice": lambda x: x[1:, ::-1].T,
    "element": lambda x: x[0, 0],
    "index array": lambda x: x[xp.argmax(x, axis=0)],
    "assignment": lambda x: x.__setitem__(0, 1),
    "masked assignment": lambda x: x.__setitem__(x > 0, 1),
    "at": lambda x: x.at[xp.argmax(x, axis=0)].add(1),
    "attributes": lambda x: (x.shape, x.dtype, x.device, x.size, len(x)),
    "repeat by a number": lambda x: xp.repeat(x, 2),
    "norm": lambda x: xp.linalg.matrix_norm(x, ord=1),
    "power": lambda x: xp.linalg.matrix_power(x, 3),
    "explain": xp.explain,
}
READS = {
    "float": lambda x: float(x[0, 0]),
    "bool": lambda x: bool(x[0, 0]),
    "tolist": lambda x: x.tolist(),
    "repr": repr,
    "numpy": np.asarray,
    "dlpack": np.from_dlpack,
    "mask": lambda x: x[x > 0],
    "to_mlx": xp.to_mlx,
}


@pytest.mark.parametrize("side", [3, 400])
@pytest.mark.parametrize("how", [*RECORDED, *READS])
def test_only_reads_evaluate(engine, how, side):
    x = pending(sample((side, side), "float32"))
    assert forces({**RECORDED, **READS}[how], x) == (how in READS)


@pytest.mark.parametrize("size", [3, LARGE])
@pytest.mark.parametrize("run", [xp.eval, xp.async_eval])
@pytest.mark.usefixtures("lazily")
def test_eval_takes_trees(engine, run, size):
    values = sample(size, "float32")
    a, b, c, other = (array(values) * factor for factor in (1, 2, 3, 4))
    tree = {"a": [a, (b[1:], None)], "text": "left alone"}
    tree["itself"] = tree
    assert not any(map(xp.is_evaluated, (a, b, b[1:], c)))
    assert run(tree, c, 5) is None
    assert all(map(xp.is_evaluated, (a, b, b[1:], c)))
    assert not xp.is_evaluated(other)
    assert not forces(run, tree)
    assert_same(c, values * 3)
    assert xp.synchronize() is None
    assert_same(b, values * 2)


@pytest.mark.usefixtures("lazily")
def test_a_write_makes_an_array_pending_again(engine):
    x = array([1.0, 2.0])
    assert xp.is_evaluated(x)
    before = x * 2
    x[0] = 5
    assert not xp.is_evaluated(x)
    assert (x.tolist(), before.tolist()) == ([5, 2], [2, 4])


@pytest.mark.usefixtures("lazily")
def test_operations_on_lent_memory_run_at_once(engine):
    with xp.config(device="cpu"):
        x = array([1.0, 2.0])
        loan = np.asarray(x)
        assert xp.is_evaluated(x + 1)
        del loan
        assert not xp.is_evaluated(x + 1)


@pytest.mark.usefixtures("lazily")
def test_a_long_chain_is_evaluated_unasked(engine):
    x = array([0, 1], "int32")
    with xp.profile() as profile:
        for _ in range(3000):
            x = x + 1
    assert 0 < profile.evaluations < 10
    assert x.tolist() == [3000, 3001]


def address(x):
    return np.asarray(x).__array_interface__["data"][0]


@pytest.mark.parametrize("dtype", DTYPES[:-1])
@pytest.mark.parametrize("copy", [None, False])
def test_mlx_arrays_cross_both_ways_without_a_copy(engine, dtype, copy):
    values = sample(LARGE, dtype)
    raw = mx.array(values, dtype=getattr(mx, "bool_" if dtype == "bool" else dtype))
    # A GPU gets a copy of a large array that MLX has left in the host's memory.
    with xp.profile() as profile, xp.config(device=None if HAS_METAL else "cpu"):
        x = xp.asarray(raw, copy=copy)
        back = xp.to_mlx(x)
    assert (back.dtype, address(back), profile.bytes_copied) == (raw.dtype, address(raw), 0)
    assert_same(x, values)


def test_writes_do_not_cross_to_or_from_mlx(engine):
    raw = mx.zeros(LARGE)
    x = xp.asarray(raw)
    back = xp.to_mlx(x)
    raw[0], back[1], x[2] = 1, 2, 3
    assert [each[:3].tolist() for each in (raw, back, x)] == [[1, 0, 0], [0, 2, 0], [0, 0, 3]]


def test_to_mlx_evaluates_views_and_keeps_doubles(engine):
    raw = xp.to_mlx((array([0.1, 0.2, 1e300]) * 1)[::-2])
    assert (raw.dtype, raw.tolist()) == (mx.float64, [1e300, 0.1])
    with pytest.raises(TypeError, match=r"^to_mlx: .*complex128"):
        xp.to_mlx(array([1j]))


def engine_of(make):
    """Where the one pending operation of a new array runs."""
    x = make()
    with xp.profile() as profile:
        xp.eval(x)
    (name,) = +profile.operations
    return name


def tiny():
    return xp.asarray([1.0], device="cpu") + 1


@pytest.mark.usefixtures("lazily")
def test_config_nests_and_is_undone_by_an_error():
    with xp.config(engine="auto"):
        with pytest.raises(KeyError), xp.config(engine="mlx"):
            with xp.config(device="cpu"):
                assert engine_of(tiny) == "mlx"
            raise KeyError
        assert engine_of(tiny) == "host"


def test_the_engine_is_chosen_when_an_operation_is_recorded():
    with xp.config(engine="mlx"):
        x = tiny()
    with xp.config(engine="auto"):
        assert engine_of(lambda: x) == "mlx"


@pytest.mark.usefixtures("lazily")
def test_config_leaves_other_threads_alone():
    entered, done = threading.Event(), threading.Event()

    def hold():
        with xp.config(engine="mlx"):
            entered.set()
            done.wait()

    with xp.config(engine="auto"):
        thread = threading.Thread(target=hold)
        thread.start()
        entered.wait()
        try:
            assert engine_of(tiny) == "host"
        finally:
            done.set()
            thread.join()


def test_config_refuses_unknown_settings():
    with pytest.raises(ValueError, match=r"^config: .*'numpy'"):
        xp.config(engine="numpy")
    with pytest.raises(ValueError, match=r"^config: .*tpu"):
        xp.config(device="tpu")


@pytest.mark.parametrize(("setting", "expected"), [("mlx", "mlx on cpu"), ("", "evaluated")])
def test_the_environment_sets_the_default_engine(setting, expected):
    assert expected in run_script("print(xp.explain(xp.ones(2, device='cpu')))", setting)


def test_a_bad_engine_in_the_environment_stops_the_import():
    with pytest.raises(AssertionError, match=r"ValueError: MLX_ARRAY_API_ENGINE: .*'fast'"):
        run_script("", "fast")
