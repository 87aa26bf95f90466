"""Less usual calls give what NumPy gives, or raise what it raises."""

import collections
import io
from collections.abc import Sequence

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import array, assert_same


class Like:
    def __array__(self, dtype=None, copy=None):
        return np.arange(3.0)


SAME = """
    m.sum(-m.zeros((2, 40)), 1, initial=-0.0)
    m.sum(m.array([[-0.0, 1], [0.0, -0.0], [-1, 1]]), 1, initial=-0.0, where=[True, False])
    m.sum(m.array([[-1.0, 1], [-1, -2]]), 1, initial=m.float64(-0.0))
    m.nansum(-m.zeros(3, complex), initial=-0j)
    m.asarray(None, float)
    x[0] == Like()
    Like() * x
    x @ Like()
    x - collections.deque([1, 2, 3])
    x.ravel() + x.flat
    m.array([0, 1, 0]).choose(*x)
    m.add(x, 0.5, signature="ii->i", casting="unsafe")
    m.ldexp(m.float32(1), 2, signature=(None, None, "d"))
    m.matmul(x, x, axes=[(0, 1), (1, 0), (1, 0)])
    m.matvec(x.T, x.T, axes=[(1, 0), 0, 0])
    m.vecmat(x[0], x, axes=[0, (1, 0), 0])
    m.frexp(x, m.empty((2, 3)), None)[0]
    m.divmod(x, 2, None, m.empty((2, 3)))[1]
    m.arange(3, dtype="uint16").getfield("int8", 0)
    m.linalg.qr(x, "raw")[0]
    m.percentile(x, 50, out=m.empty(1))
"""
EQUAL = """
    repr(m.finfo(m.float32)), repr(m.iinfo(m.int16))
    m.mintypecode([x, "f"]), m.dtype(m.sctypeDict["double"]).name
    [t.name for t in m.add.resolve_dtypes((m.dtype("i4"), m.dtype("f4"), None))]
    x.conj() is x, type(m.real(1j)), type(m.imag(1))
    x.resize(None), x.shape
"""
RAISED = """
    ValueError: m.array([1], copy="always")
    ValueError: m.einsum("ij", x, order="W")
    ValueError: m.cross(1, [1, 2, 3])
    ValueError: x.getfield("int8", 8)
    ValueError: m.matmul(x, x, axes=[(0, 1), (1, 0), 0])
    ValueError: m.add(x, x, out=(x, x))
    ValueError: m.einsum("ij", x, casting="blah")
    TypeError: x.sort(axis=None)
    TypeError: m.convolve([1], [1], None)
    TypeError: m.add(x, x, signature="ii->i")
    IndexError: x.flat[None]
    AttributeError: setattr(x.flat, "index", 1)
"""


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def run(m, code):
    return eval(code, globals() | {"m": m, "x": m.arange(6.0).reshape(2, 3)})


@pytest.mark.parametrize("code", lines(SAME))
def test_values(engine, code):
    actual, expected = run(xp, code), np.asarray(run(np, code))
    assert_same(actual, expected)
    assert np.array(actual).tobytes() == expected.tobytes()  # the signs of zeros too


@pytest.mark.parametrize("code", lines(EQUAL))
def test_other_results(code):
    assert run(xp, code) == run(np, code)


@pytest.mark.parametrize("line", lines(RAISED))
def test_errors(line):
    error, code = line.split(": ")
    for m in (np, xp):
        with pytest.raises(eval(error)):
            run(m, code)


def test_keywords_that_older_numpy_lacks():
    assert xp.array([[1, 2]], ndmax=2).tolist() == [[1, 2]]
    with pytest.raises(ValueError, match="maximum number of dimension"):
        xp.array([[1]], ndmax=1)
    assert array([1, 2]).dot(b=[3, 4]) == 11


def test_none_is_assigned_as_nan(engine):
    x = xp.ones(3)
    x[0] = None
    assert_same(x, np.array([np.nan, 1, 1]))
    with pytest.raises(TypeError):
        xp.arange(3)[0] = None


def test_a_sequence_pattern_matches():
    match array([[1, 2], [3, 4]]):
        case [[a, _], [*rest]]:
            assert [a, *rest] == [1, 3, 4]
        case _:
            pytest.fail("no match")
    assert not isinstance(xp.ones(2), Sequence)
    assert not isinstance(xp.ones(2), collections.abc.Mapping)


@pytest.mark.parametrize("key", [np.s_[1], np.s_[:, ::-2]])
def test_a_view_can_be_made_read_only(engine, key):
    x = xp.zeros((2, 3))
    view = x[key]
    view.flags.writeable = False
    x += 1
    assert (view == 1).all() and x.flags.writeable and not view[:1].flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        view[0] = 5
    view.setflags(write=True)
    view[...] = 5
    assert (x[key] == 5).all()


def test_a_length_of_none_in_a_transform(engine):
    x = np.arange(12.0).reshape(3, 4)
    with pytest.warns(DeprecationWarning, match="None"):
        actual = xp.fft.irfftn(array(x), (None, None), (0, 1))
    np.testing.assert_allclose(np.array(actual), np.fft.irfftn(x), atol=1e-13)


@pytest.mark.parametrize(("dtype", "offset"), [("f8", 1), (">u2", 0), ("?", 0)])
def test_no_write_to_a_buffer_is_lost(dtype, offset):
    x = xp.frombuffer(bytearray(17), dtype, 2, offset)
    with pytest.raises(ValueError, match="read-only"):
        x[0] = 1
    x.copy()[0] = 1


def test_an_archive_shows_its_keys():
    xp.savez(file := io.BytesIO(), a=xp.ones(2), b=xp.ones(3))
    file.seek(0)
    archive = xp.load(file)
    assert repr(archive).endswith("with keys: a, b") and dir(archive.f) == ["a", "b"]


def test_what_numpy_deprecates_warns_and_works(engine):
    x = xp.asarray([[1.5, -2.5], [3.5, 4.5]])
    for call, expected in [
        (lambda: xp.fix(x), xp.trunc(x)),
        (lambda: xp.rot90(x, 2.0), xp.rot90(x, 2)),
        (lambda: xp.fft.fftn(x, s=(3,)), xp.fft.fft(x, 3)),
    ]:
        with pytest.warns(DeprecationWarning):
            assert call().tolist() == expected.tolist()


def test_further_forms_that_numpy_takes(engine):
    class Ours:
        def __array__(self, dtype=None, copy=None):
            return xp.arange(3)

    x = xp.eye(3)
    assert xp.array([Ours(), Ours()]).tolist() == [[0, 1, 2]] * 2
    assert xp.diff(x, 0) is x
    assert not x.diagonal().flags.writeable
    assert xp.dtype(("i4", ())) == xp.int32
    assert xp.empty((0, 0)).take([-1, 0, 1], axis=0, mode="wrap").shape == (3, 0)
    assert xp.finfo[xp.float64].__args__ == (xp.float64,)
    product = xp.frompyfunc(lambda a, b: a * b, 2, 1, identity=None)
    assert product.reduce(x + 1, axis=(0, 1)) == 8


@pytest.mark.parametrize(
    "code",
    [
        "np.abs(np.full(2, 3e38 + 3e38j, 'c8'), dtype='f8')",
        "np.power.reduce(np.array([[2], [70]]), out=np.zeros(1))",
        "np.arange(6.0).reshape(2, 3).flat > 1",
        "np.array(np.arange(6.0).reshape(2, 3).item((4,)))",
    ],
)
def test_rare_arguments(code, engine):
    assert_same(eval(code, {"np": xp}), eval(code, {"np": np}), 2)


def test_an_ellipsis_as_out_gives_an_array_that_can_be_written():
    result = alias = xp.add(xp.asarray(1.0), 2, out=...)
    result += 1
    assert alias == 4


@pytest.mark.parametrize("initial", [np.inf, 300])
def test_an_initial_value_must_fit(initial):
    with pytest.raises(OverflowError):
        xp.fmax.reduce(xp.asarray([3, 4], "int8"), initial=initial)
