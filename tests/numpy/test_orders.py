"""`order` decides which reshapes are views, and so where a write lands."""

import numpy as np
import pytest

import mlx_array_api as xp

pytestmark = pytest.mark.usefixtures("engine")


@pytest.mark.parametrize("shape", [(2, 3), (2, 3, 4), (300, 200)], ids=str)
@pytest.mark.parametrize(
    "made",
    [
        "m.zeros(a.shape, order='F')",
        "m.ones(a.shape, order='f')",
        "m.full(a.shape, a[0], order='F')",
        "m.full(a.shape, 0.5, order='F')",
        "m.zeros_like(a, order='F')",
        "m.eye(*a.shape[:2], order='F')",
        "m.array(a.tolist(), order='F')",
        "m.asarray(a, order='F')",
        "m.asarray(a.T, order='F')",
        "m.asarray(a.T, order='C')",
        "m.asarray(a, order='C')",
        "m.copy(a, 'F')",
        "a.copy('F')",
        "a.T.copy('F')",
        "a.astype('float32', order='F')",
        "a.astype(a.dtype, order='F', copy=False)",
        "a.T.astype(a.dtype, order='F', copy=False)",
        "m.require(a, None, 'F')",
    ],
)
def test_writes_through_a_flattened_array_land_as_in_numpy(made, shape):
    def program(m):
        a = m.arange(float(np.prod(shape))).reshape(shape)
        x = eval(made, {"m": m, "a": a})
        x.ravel("F")[1] = -1
        x.ravel()[2] = -2
        x.T.reshape(-1)[3:5] += 0.5
        return x.tolist(), a.tolist(), x.flags.f_contiguous, x.flags.c_contiguous

    assert program(xp) == program(np)


def test_the_constructor_takes_an_order():
    x = xp.ndarray((2, 3), order="F")
    x.ravel("F")[:] = xp.arange(6)
    assert x.tolist() == [[0, 2, 4], [1, 3, 5]]


def test_another_order_cannot_be_had_without_a_copy():
    x = xp.ones((2, 3))
    assert xp.asarray(x, order="C", copy=False) is x
    with pytest.raises(ValueError, match=r"asarray: Unable to avoid copy.*'F'"):
        xp.asarray(x, order="F", copy=False)


@pytest.mark.parametrize(
    "call",
    [
        "xp.percentile(x, [1, 2], axis=1)",
        "xp.gradient(x, axis=1)",
        "xp.subtract.accumulate(x, 1)",
        "xp.add.reduceat(x, [0, 2], 1)",
        "xp.packbits(x > 3, 0)",
        "xp.unpackbits(x.astype('uint8'), 0)",
        "xp.einsum('ijk,lj->ilk', x, x[0].T)",
        "xp.correlate(x[0, 0, :2], x[1, 1], 'full')",
    ],
)
def test_a_write_through_ravel_reaches_the_result_of_a_routine(call):
    result = eval(call, {"xp": xp, "x": xp.arange(24_000.0).reshape(20, 30, 40)})
    result.ravel()[:] = 7
    assert (result == 7).all()
