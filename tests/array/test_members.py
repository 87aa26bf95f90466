"""Operators, methods and Python's protocols, beside NumPy's."""

import operator

import mlx.core as mx
import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import array, assert_same, sample

EXPRESSIONS = """
x.sum(); x.sum(0, keepdims=True); x.prod(axis=-1); x.mean((0, 1)); x.var(ddof=1); x.std(1)
(x > 0).sum(dtype="int8"); (x > 0).mean(dtype="float32"); x.max(); x.min(0); x.argmax(); x.argmin(1)
(x > 0).all(0); (x > 0).any(); x.cumsum(); x.cumprod(1); x.clip(0); x.clip(max=0.5); x.conj()
x.round(); x.round(2); (x * 1000).round(-2); (x * 1000).astype("int32").round(-1); x.astype(int)
x.reshape(4, 3); x.reshape((2, -1)); x.reshape([2, 6], order="F"); x.reshape(12, order="F")
x.ravel(); x.T.ravel(); x.ravel("F"); x.flatten("F"); x.copy(); x.view("uint8"); x.real; x.imag
x.transpose(); x.transpose(1, 0); x.transpose((0, 1)); x.swapaxes(0, 1); x[None, :1].squeeze()
x.repeat(2); x.repeat([1, 0, 2], axis=0); (x > 0).nonzero()[1]; x.dot(x.T); x.dot(x[0])
x.argsort(); x.argsort(None); x.argsort(0, kind="stable"); x.take([5, -1]); x.take([[1], [0]], 1)
x.take(2, axis=-1); x.diagonal(); x.diagonal(1, 1, 0); x.trace(-1); abs(x); -x; +x; ~(x > 0)
abs(x[0]).cumsum().searchsorted(x[1], side="right"); divmod(x, 0.5)[1]; divmod(2, x)[0]
"""
BINARY = "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift matmul".split()  # noqa: SIM905
COMPARISONS = ["lt", "le", "gt", "ge", "eq", "ne"]


@pytest.mark.parametrize("text", EXPRESSIONS.strip().replace("\n", "; ").split("; "))
def test_methods(engine, text):
    a = sample((3, 4), "float32")
    assert_same(eval(text, {"x": array(a)}), eval(text, {"x": a}), ulps=8, scale=1)


def test_methods_that_write(engine):
    a = sample((3, 4), "int16")
    x = array(a)
    for each in (x, a):
        assert each[1:].sort(axis=1) is None
        each[0, :2].fill(7)
        each.max(axis=1, out=each[:, 3])
    assert_same(x, a)


@pytest.mark.parametrize("name", BINARY + COMPARISONS)
def test_operators_take_numpy_and_python_operands_on_either_side(engine, name):
    op = getattr(operator, name)
    a = np.array([[1, 2], [3, 4]], "int16")
    others = [a.T.astype("int32"), a.tolist()] + ([] if name == "matmul" else [3, np.int64(3)])
    for other in others:
        assert_same(op(array(a), other), op(a, other), ulps=2)
        assert_same(op(other, array(a)), op(other, a), ulps=2)
    assert_same(op(array(a), mx.array(a)), op(a, a), ulps=2)


@pytest.mark.parametrize("name", BINARY)
def test_in_place_operators_keep_identity_and_dtype(engine, name):
    op = getattr(operator, f"i{name.rstrip('_')}")
    a = np.array([[1, 2], [3, 4]], "float32" if name == "truediv" else "int16")
    x, other = array(a), np.array([[2, 1], [1, 3]], "int32")
    assert op(x, array(other)) is x
    assert_same(x, op(a, other), ulps=1)


def test_in_place_operators_refuse_to_change_shape_or_kind():
    x = xp.arange(3)
    with pytest.raises(TypeError, match="add: Cannot cast"):
        x += 0.5
    with pytest.raises(ValueError, match=r"\(3,\).*\(2, 3\)"):
        x += xp.ones((2, 3), dtype=x.dtype)
    assert x.tolist() == [0, 1, 2]


def test_foreign_objects_get_their_turn():
    class Foreign:
        def __radd__(self, other):
            return "foreign"

        __rmatmul__ = __radd__

    x = xp.ones(2)
    assert x + Foreign() == x @ Foreign() == "foreign"
    x += Foreign()
    assert x == "foreign"


@pytest.mark.parametrize(
    "function",
    [
        *(len, bool, int, float, complex, operator.index, str, "{:.2f}".format, "{}".format),
        lambda x: [item.tolist() for item in x],
        lambda x: [item.tolist() for item in reversed(x)],
        lambda x: (2 in x, 9 in x),
        lambda x: x.item(),
        lambda x: x.item(0),
        lambda x: (x.tolist(), x.tobytes(), x.nbytes, x.itemsize, x.size, x.ndim),
        hash,
    ],
)
def test_python_protocols(engine, function):
    for data in (2, 2.5, True, 1j, 2**64 - 1, [], [[1, 2], [3, 4]]):
        a = np.array(data)
        try:
            expected = function(a)
        except (TypeError, ValueError, IndexError) as error:
            with pytest.raises(type(error)):
                function(array(a)[...])
        else:
            actual = function(array(a))
            assert (actual, type(actual)) == (expected, type(expected))


@pytest.mark.parametrize(
    "a",
    [np.array(1.5), np.eye(2, dtype="int8"), np.zeros((0, 3)), np.arange(5000.0), np.ones(2) > 0],
)
def test_repr_reads_like_numpys(engine, a):
    assert repr(xp.asarray(a, device="cpu")) == repr(a).replace("array", "Array")


def test_repr_names_bfloat16():
    x = xp.asarray([1.5], dtype=xp.bfloat16, device="cpu")
    assert repr(x) == "Array([1.5], dtype=bfloat16)"


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda x: x.ravel("X"), ValueError, "ravel: order"),
        (lambda x: x.sum(out=xp.zeros(2)), ValueError, "sum: out has wrong shape"),
        (lambda x: x.mT, ValueError, "2-dimensional"),
        (lambda x: x.to_device("tpu"), ValueError, "received: tpu"),
        (lambda x: x.__array_namespace__(api_version="2020.10"), ValueError, "2020.10"),
        (lambda x: xp.Array(x), TypeError, "Array: each dimension must be an integer"),
    ],
)
def test_bad_input(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt(xp.ones(3))
