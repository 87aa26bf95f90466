"""0-d arrays serve as numbers, and dtypes as NumPy's scalar types and dtypes."""

import copy
import io
import math
import pickle
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import mlx_array_api as xp
from mlx_array_api._array import interop
from mlx_array_api._numpy import MODULES
from tests.support import DTYPES, array, assert_same, run_script

ABSTRACT = """
    generic number integer signedinteger unsignedinteger inexact floating complexfloating
    flexible character
"""


@pytest.mark.parametrize("value", [-2.5, 3.0, 2**62 + 1, -7])
def test_a_result_is_used_as_a_number(value):
    x = array([value])[0]
    uses = [
        math.trunc,
        math.floor,
        math.ceil,
        round,
        lambda v: v.as_integer_ratio(),
        "{:.2f}".format,
    ]
    uses.append((lambda v: v.bit_count()) if type(value) is int else lambda v: v.hex())
    assert [use(x) for use in uses] == [use(value) for use in uses]
    assert x.is_integer() == (value % 1 == 0)
    assert Fraction(*x.as_integer_ratio()) == value
    assert xp.isscalar(x)
    assert not xp.isscalar(x[None])
    with pytest.raises(TypeError, match="is_integer: only 0-dimensional"):
        x[None].is_integer()


def test_a_truth_value_or_an_integer_leaves_grad_quietly():
    assert xp.grad(lambda x: x * int(x) * bool(x))(array(2.0)) == 2


@pytest.mark.parametrize("name", [*DTYPES, "float16"])
def test_a_dtype_is_a_scalar_type_and_one_of_numpys_dtypes(name):
    ours, theirs = getattr(xp, name), np.dtype(name)
    assert_same(ours(1), theirs.type(1))
    assert_same(ours([1, 0]), theirs.type([1, 0]))
    assert isinstance(ours(), ours)
    assert not isinstance(ours([1]), ours)
    assert isinstance(ours, np.dtype) and isinstance(ours, xp.dtype) and type(ours) is xp.DType
    assert xp.dtype(name) is copy.deepcopy(ours) is pickle.loads(pickle.dumps(ours)) is ours
    assert (ours.char, ours.str, ours.names) == (theirs.char, theirs.str, None)
    for kind in ABSTRACT.split():
        expected = np.issubdtype(theirs, getattr(np, kind))
        for module in (np, xp):
            assert module.issubdtype(ours, getattr(xp, kind)) == expected
        assert isinstance(ours(1), getattr(xp, kind)) == expected
        assert isinstance(theirs.type(1), getattr(xp, kind)) == expected


def test_the_other_names_of_dtypes_are_numpys():
    named = [name for name in MODULES["types"].split() if type(getattr(xp, name)) is xp.DType]
    assert len(named) == 20
    for name in named:
        assert getattr(xp, name).name == np.dtype(getattr(np, name)).name
    assert xp.float64("1.5") == 1.5
    assert xp.complex128(1, 2) == 1 + 2j
    assert (xp.float32 | None).__args__ == (xp.float32, type(None))
    assert xp.issubdtype(xp.bfloat16, xp.floating)
    assert not xp.issubdtype(xp.bfloat16, xp.float32)
    assert not isinstance(xp.bfloat16, np.dtype)


@pytest.mark.parametrize("name", ["float16", "float32", "float64"])
def test_finfo_has_numpys_attributes(name):
    ours, theirs = xp.finfo(name), np.finfo(name)
    for field in (
        "epsneg",
        "smallest_subnormal",
        "precision",
        "resolution",
        "nmant",
        "nexp",
        "maxexp",
        "minexp",
    ):
        assert getattr(ours, field) == getattr(theirs, field), field


def test_pandas_takes_our_dtypes():
    frame = pd.DataFrame({"a": [1, 2]})
    made = [
        frame.astype(xp.float32).a,
        frame.a.astype(xp.float32),
        pd.Series([1, 2], dtype=xp.float32),
        pd.Series(array([1, 2], "float32")),
        pd.Series(pd.Index([1, 2], dtype=xp.float32)),
        pd.DataFrame(np.ones((2, 2)), dtype=xp.float32)[0],
        pd.Series(frame.a.to_numpy(xp.float32)),
    ]
    for column in made:
        assert type(column.dtype) is type(np.dtype("float32"))
    assert list(frame.select_dtypes(xp.number)) == list(frame.select_dtypes(xp.int64)) == ["a"]


@pytest.mark.skipif(sys.version_info < (3, 12), reason="Python classes have no buffers before it")
def test_compiled_code_reads_and_writes_the_memory():
    x = array([[1, 2], [3, 4]], "uint8")
    assert b"".join([x, x.T]) == bytes([1, 2, 3, 4, 1, 3, 2, 4])
    io.BytesIO(b"\x09\x08").readinto(x[1])
    assert x.tolist() == x.data.tolist() == [[1, 2], [9, 8]]
    assert memoryview(xp.asarray(x.T, device="cpu")).tolist() == [[1, 9], [2, 8]]


@pytest.mark.skipif(sys.version_info < (3, 12), reason="Python classes have no buffers before it")
def test_numpy_does_not_swallow_an_interrupt_of_a_loan(monkeypatch):
    def interrupt(*_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    x = xp.ones(2, device="cpu")
    monkeypatch.setattr(interop, "to_numpy", interrupt)
    with pytest.raises(KeyboardInterrupt):
        np.asarray(x)
    assert memoryview(x).tolist() == [1, 1]


def test_an_array_is_written_to_files(tmp_path):
    x = array([[1.0, 2.0], [3.0, 4.0]]).T
    x.tofile(tmp_path / "raw")
    x.dump(tmp_path / "pickle")
    assert (tmp_path / "raw").read_bytes() == x.tobytes() == x.T.tobytes("F")
    assert_same(pickle.loads((tmp_path / "pickle").read_bytes()), x)


def test_the_shape_changes_in_place_unless_a_view_would_break():
    x = array(np.arange(6))
    tail = x[2:]
    x.shape, tail.shape = (2, -1), (2, 2)
    tail[0, 1] = 9
    assert x.tolist() == [[0, 1, 2], [9, 4, 5]]
    with pytest.raises(ValueError, match="has views"):
        x.resize(2)
    with pytest.raises(ValueError, match="does not own"):
        tail.resize(2)


def test_an_array_can_be_made_read_only():
    x = array(np.arange(3)) + 1
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        x[0] = 7
    assert (x.flags.writeable, (x * 2).tolist()) == (False, [2, 4, 6])
    x.setflags(write=True)
    x[0] = 7
    assert (x.flags.writeable, x.tolist()) == (True, [7, 2, 3])


def test_numpys_own_functions_take_our_arrays():
    def results(x):
        found = [np.take(x, [0]), np.choose(x, [4, 5]), np.compress([1], x), np.argsort(x)]
        return [result.tolist() for result in found]

    assert results(array([1, 0, 2]) % 2) == results(np.array([1, 0, 0]))


def test_the_further_names_are_loaded_when_they_are_used():
    script = """
        import sys
        late = ["_numpy.bits", "_transforms", "_io", "linalg", "special"]
        print(any(f"mlx_array_api.{name}" in sys.modules for name in late))
        print("gcd" in dir(xp), xp.gcd(4, 6))
    """
    assert run_script(script).split() == ["False", "True", "2"]
