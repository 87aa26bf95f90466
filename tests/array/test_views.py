"""What shares storage with what."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import LARGE, array, assert_same, sample

# Each is run on NumPy too, which decides whether a write reaches the base.
DERIVED = {
    "slice": lambda m, x: x[1:, ::-1],
    "row": lambda m, x: x[1],
    "iteration": lambda m, x: next(iter(x)),
    "T": lambda m, x: x.T,
    "mT": lambda m, x: x.mT,
    "reshape": lambda m, x: m.reshape(x, (2, -1)),
    "reshape that must copy": lambda m, x: m.reshape(x.T, (-1,)),
    "reshape copy": lambda m, x: m.reshape(x, (-1,), copy=True),
    "reshape F": lambda m, x: x.T.reshape((2, -1), order="F"),
    "diagonal by stride": lambda m, x: m.reshape(x, (-1,))[::5],
    "ravel": lambda m, x: x.ravel(),
    "ravel of a column": lambda m, x: x[:, 0].ravel(),
    "flatten": lambda m, x: x.flatten(),
    "expand_dims": lambda m, x: m.expand_dims(x, axis=1),
    "squeeze": lambda m, x: m.squeeze(x[:1], axis=0),
    "moveaxis": lambda m, x: m.moveaxis(x, 0, 1),
    "flip": lambda m, x: m.flip(x),
    "unstack": lambda m, x: m.unstack(x, axis=1)[2],
    "real": lambda m, x: m.real(x),
    "imag": lambda m, x: m.imag(x[::2]),
    "view": lambda m, x: x.view(),
    "view narrower": lambda m, x: x[1:].view(m.float32),
    "view of a part": lambda m, x: x.imag.view(m.int32),
    "view wider": lambda m, x: x.view(m.float32)[:, 2:6].view(m.int64),
    "asarray": lambda m, x: m.asarray(x),
    "astype": lambda m, x: m.astype(x, x.dtype),
    "astype without a copy": lambda m, x: m.astype(x, x.dtype, copy=False),
    "from_dlpack": lambda m, x: m.from_dlpack(x),
    "index array": lambda m, x: x[[0, 1]],
    "mask": lambda m, x: x[x.real > 0],
}


@pytest.mark.parametrize("name", DERIVED)
def test_writes_travel_as_in_numpy(engine, name):
    a = sample((4, 4), "complex64")
    x = array(a)
    y, b = DERIVED[name](xp, x), DERIVED[name](np, a)
    y[..., :1] = b[..., :1] = 3
    assert_same(x, a)
    x[1:3] = a[1:3] = 5 + 6j
    assert_same(y, b)


def test_parts_can_be_assigned(engine):
    x = xp.zeros(2, dtype=xp.complex64)
    x.real, x.imag = [1, 2], np.inf
    assert_same(x, np.array([complex(1, np.inf), complex(2, np.inf)], "complex64"))


def test_an_element_is_a_copy(engine):
    x = xp.arange(3)
    x[0], x[2] = x[2], x[0]
    assert x.tolist() == [2, 1, 0]


def test_a_pending_result_keeps_the_old_values(engine):
    x = xp.ones(LARGE, dtype=xp.int32)
    xp.eval(x)
    total = x[::2].sum()
    x[0] = 100
    xp.eval(x)
    assert int(total) == LARGE // 2 + 1


@pytest.mark.parametrize("size", [2, LARGE])
def test_a_broadcast_follows_its_base_and_refuses_writes(engine, size):
    x = xp.zeros(size, dtype=xp.complex64)
    wide = xp.broadcast_to(x, (2, size))
    again = xp.broadcast_to(wide[1], (3, size))
    for view in (wide, wide[1], wide.T, wide.real, wide.view(xp.float32), again, wide[x.argmax()]):
        assert not view.flags.writeable
        for key in (..., 0, [1], view == 0):
            with pytest.raises(ValueError, match="read-only"):
                view[key] = 7
        with pytest.raises(ValueError, match="read-only"):
            view += 1
        with pytest.raises(ValueError, match="read-only"):
            xp.add.at(view, [0], 1)
    x[0] = 1
    assert again[:, :2].tolist() == [[1, 0]] * 3
    assert wide.at[0, 1].add(1)[:, 1].tolist() == [1, 0]


def test_threads_may_write_to_separate_parts(engine):
    x = xp.zeros((4, 50), dtype=xp.int32)

    def fill(row):
        for column in range(50):
            row[column] += column

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fill, x))
    assert x.tolist() == [list(range(50))] * 4


def test_a_view_needs_whole_items():
    with pytest.raises(ValueError, match=r"view.*\(3,\)"):
        xp.zeros(3, dtype=xp.int8).view(xp.int16)


def test_an_unaligned_view_shares_its_bytes(engine):
    def program(m):
        buffer = m.zeros(25, dtype="uint8")
        doubles = buffer[1:].view("float64")
        doubles[1:] = 1.5
        buffer[1:9] = buffer[9:17]
        return buffer, doubles

    for actual, expected in zip(program(xp), program(np), strict=True):
        assert_same(actual, expected)


@pytest.mark.parametrize("write", ["y[0] = 9", "y[:] = 9", "y += 1", "y[y > 0] = 9", "y.fill(9)"])
@pytest.mark.parametrize(
    "show",
    [
        xp.diag,
        xp.diagonal,
        lambda x: xp.lib.stride_tricks.sliding_window_view(x[0], 2),
        lambda x: xp.broadcast_arrays(x[0], x)[0],
    ],
)
def test_a_write_to_a_read_only_view_is_refused_and_not_lost(engine, show, write):
    x = xp.ones((3, 3))
    y = show(x)
    with pytest.raises(ValueError, match="read-only"):
        exec(write, {"y": y})
    x *= 2
    assert {*y.ravel().tolist(), *x.ravel().tolist()} == {2}
