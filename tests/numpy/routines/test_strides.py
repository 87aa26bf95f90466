"""Views whose elements overlap, beside NumPy's."""

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api.lib.stride_tricks import as_strided, sliding_window_view
from tests.numpy.routines.tables import check, check_composed, check_error, each
from tests.support import array, assert_same, sample

VALUES = """
    W = np.lib.stride_tricks.sliding_window_view;
        W(v, 3), W(m, (2, 3)), W(m, 2, 0), W(v, 7), W(v, 0), W(o, 2, 1)
    W = np.lib.stride_tricks.sliding_window_view;
        W(m, (2, 3), (1, 1)), W(m.T[::-1], (2, 2))[::2, 1], W(z.imag, 2)
    W = np.lib.stride_tricks.sliding_window_view;
        W(v, 3).mean(-1), W(m, (2, 2)).max((2, 3)), W(v, 3) @ u, W(i, 2) * 2
    x = np.lib.stride_tricks.sliding_window_view(np.tile(long, 30) + 1, 4);
        x.sum(1), x.sum(0)[0], x + x[::-1]
    x = np.lib.stride_tricks.sliding_window_view(long + 1, 99) * 2; x += 1;
        np.sort(x)[:, 9], x.T.reshape(-1)
    x = np.lib.stride_tricks.sliding_window_view(v, 3); v[2] = 9; x
    x = np.lib.stride_tricks.sliding_window_view(v, 3, writeable=True); x[1] = 9; x[3:] = 7; v, x
    S = np.lib.stride_tricks.as_strided;
        S(v, (3, 3), (16, 8)), S(v[3:], (4, 4), (-8, 8)), S(v, (2, 7), (0, 8)), S(m.T)
    np.lib.stride_tricks.as_strided(q, (4,), (40,))[:] = 0; q
"""
ERRORS = """
    np.lib.stride_tricks.sliding_window_view(v, 8)
    np.lib.stride_tricks.sliding_window_view(m, 2)
    np.lib.stride_tricks.sliding_window_view(v, -1)
"""
COMPOSED = """
    np.lib.stride_tricks.sliding_window_view(v, 3)
    np.lib.stride_tricks.sliding_window_view(long[:99], 40)[::2]
    np.lib.stride_tricks.sliding_window_view(m.T[1:], (2, 3)).max(-1)
"""


@each(VALUES)
def test_values(call, engine):
    check(call)


@each(ERRORS)
def test_errors(call):
    check_error(call)


@each(COMPOSED)
def test_lazy_single_and_differentiable(call):
    check_composed(call)


def test_windows_are_lent_read_only(engine):
    x = xp.arange(5)
    windows = sliding_window_view(x, 2)
    assert not np.asarray(windows).flags.writeable


def test_windows_can_be_batched(engine):
    data = sample((3, 6), "float32")
    result = xp.vmap(lambda row: sliding_window_view(row, 2))(array(data))
    assert_same(result, np.lib.stride_tricks.sliding_window_view(data, 2, 1))


@pytest.mark.parametrize(("shape", "strides"), [((6,), (8,)), ((2,), (-8,)), ((2,), (3,))])
def test_strides_cannot_leave_the_array(shape, strides):
    with pytest.raises(ValueError, match="as_strided"):
        as_strided(xp.arange(5), shape, strides)
