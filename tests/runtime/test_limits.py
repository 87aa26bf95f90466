"""Each limit is a quick, clear refusal."""

import sys

import numpy as np
import pytest

import mlx_array_api as xp
from tests.isolation import isolated
from tests.support import array, assert_same, run_script


def spread(*shape):
    """An array that costs no memory."""
    return xp.broadcast_to(xp.zeros((), dtype=xp.int8), shape)


def nested(depth):
    data = 1
    for _ in range(depth):
        data = [data]
    return data


def cyclic(times):
    data = []
    data += [data] * times
    return data


def deep(rank):
    return xp.ones((1,) * rank)


def outer_sum():
    v = xp.arange(2**21)
    return int(xp.sum(v[:, None] * v))


TOO_DEEP = {
    "zeros": lambda: xp.zeros((1,) * 65),
    "reshape": lambda: xp.reshape(deep(1), (1,) * 65),
    "broadcast_to": lambda: spread(*(1,) * 65),
    "expand_dims": lambda: xp.expand_dims(deep(64), axis=0),
    "stack": lambda: xp.stack([deep(64), deep(64)]),
    "tile": lambda: xp.tile(deep(1), (1,) * 65),
    "tensordot": lambda: xp.tensordot(deep(40), deep(40), axes=0),
    "meshgrid": lambda: xp.meshgrid(*[deep(1)] * 65),
    "newaxis": lambda: deep(64)[None],
    "index array": lambda: deep(40)[xp.zeros((1,) * 40, dtype=xp.int64)],
}
TOO_LONG = {
    "zeros": lambda: xp.zeros(2**31, dtype=xp.int8),
    "empty": lambda: xp.zeros((0, 2**31)),
    "arange": lambda: xp.arange(2**31),
    "linspace": lambda: xp.linspace(0, 1, 2**31),
    "eye": lambda: xp.eye(1, 2**31),
    "broadcast_to": lambda: spread(2**31),
    "reshape": lambda: xp.reshape(spread(2**16, 2**15), (-1,)),
    "concat": lambda: xp.concat([spread(2**30), spread(2**30)]),
    "concat of nothing": lambda: xp.concat([spread(2**30, 0), spread(2**30, 0)]),
    "tile": lambda: xp.tile(spread(2), (2**30,)),
    "repeat": lambda: xp.repeat(spread(2), 2**30),
    "fft": lambda: xp.fft.fft(array([1j]), n=2**31),
    "asarray": lambda: xp.asarray(np.broadcast_to(np.int8(0), 2**31)),
}
TOO_BIG = {
    "zeros": lambda: xp.zeros((10**7, 10**7)),
    "outer broadcast": outer_sum,
    "matmul": lambda: xp.ones((10**7, 1)) @ xp.ones((1, 10**7)),
    "copy of a broadcast": lambda: xp.eval(spread(2**24, 2**24) + 1),
    "gather": lambda: xp.ones((1, 10**7))[xp.zeros(10**7, dtype=xp.int64)],
    "full svd": lambda: xp.linalg.svd(xp.ones((4 * 10**6, 2))),
    "full svd of a wide matrix": lambda: xp.linalg.svd(xp.ones((2, 4 * 10**6))),
    "complete qr": lambda: xp.linalg.qr(xp.ones((4 * 10**6, 2)), mode="complete"),
}
BAD_LISTS = {
    "65 deep": lambda: nested(65),
    "200,000 deep": lambda: nested(200_000),
    "ragged": lambda: [[1, 2], [3]],
    "ragged arrays": lambda: [xp.ones(2), xp.ones(3)],
    "cyclic": lambda: cyclic(1),
    "doubly cyclic": lambda: cyclic(2),
    "cyclic beside an array": lambda: [xp.ones(1), cyclic(1)],
}


@pytest.mark.parametrize("case", TOO_DEEP)
@isolated
def test_rank(engine, case):
    with pytest.raises((ValueError, IndexError), match="64"):
        TOO_DEEP[case]()


@isolated
def test_the_greatest_rank_works(engine):
    shape = (2, *[1] * 62, 3)
    x = xp.reshape(xp.arange(6), shape)
    assert_same(xp.sum(x + x, axis=0), 2 * np.arange(6).reshape(shape).sum(0))


@pytest.mark.parametrize("case", TOO_LONG)
@isolated
def test_length_of_an_axis(engine, case):
    with pytest.raises(ValueError, match=r"2\*\*31"):
        TOO_LONG[case]()


@isolated
def test_a_size_that_overflows(engine):
    with pytest.raises(ValueError, match="too big"):
        xp.zeros((2**30,) * 3)


@pytest.mark.parametrize("case", TOO_BIG)
@isolated
def test_more_than_the_machine_has(engine, case):
    with pytest.raises(MemoryError, match="allocate"):
        TOO_BIG[case]()
    assert int(xp.sum(xp.arange(5))) == 10


@pytest.mark.parametrize("case", BAD_LISTS)
@isolated
def test_lists(engine, case):
    with pytest.raises(ValueError, match="asarray"):
        xp.asarray(BAD_LISTS[case]())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_under_a_memory_cap(engine):
    if engine == "mlx" and xp._backends.installation.HAS_CUDA:
        pytest.skip("CUDA's driver, which serves MLX's CPU too, needs more address space than this")
    run_script(
        """
        import resource, pytest
        with xp.config(device="cpu"):
            v = xp.arange(2**13, dtype=xp.float64)
            kept = xp.ones(2**18) + 1
            xp.eval(v, kept)
            used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + 2**28,) * 2)
            pending = kept * 2
            for make in [
                lambda: xp.ones(2**26),
                lambda: v[:, None] * v,
                lambda: v[:, None] @ v[None, :],
                lambda: xp.concat([kept] * 256),
                lambda: xp.sort(xp.broadcast_to(v, (2**13, 2**13))),
                lambda: xp.fft.rfft(xp.astype(v, xp.float32), n=2**27),
                lambda: xp.linalg.svd(v[:, None]),
                lambda: xp.linalg.svd(v[None, :]),
                lambda: [xp.eval(x := kept + i) or x for i in range(256)],
                lambda: [kept + i for i in range(256)],
            ]:
                with pytest.raises(MemoryError):
                    xp.eval(make())
            assert float(xp.sum(pending)) == 2**20
        """,
        engine,
    )
