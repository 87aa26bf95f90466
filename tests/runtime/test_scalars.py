"""Single numbers and elements are computed at once on the host, and come out as arrays would."""

import itertools
import operator

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._base.config import override
from tests.support import DTYPES, FLOATS, assert_same

OPERATORS = "add sub mul truediv mod pow eq ne lt ge"
BINARY = [*[getattr(operator, name) for name in OPERATORS.split()], xp.maximum, xp.minimum]
NUMBERS = [0, 2, -3, 300, 2**70, 0.1, -0.0, 1e300, float("nan"), True]


@pytest.fixture(autouse=True)
def on_the_host():
    with xp.config(device="cpu", engine="auto"):
        yield


def samples(dtype):
    values = [0, 7, -3, 127] if np.dtype(dtype).kind in "biu" else [-0.0, 0.1, -7.5, np.inf]
    return xp.asarray(np.array(values).astype(dtype))


def outcome(function, *operands):
    try:
        result = np.array(function(*operands))
    except (OverflowError, TypeError, ValueError) as error:
        return type(error), str(error)
    return result.dtype, repr(result.item())


@pytest.mark.parametrize("dtype", [*DTYPES, "float16"])
def test_operations_on_numbers_are_those_on_arrays(dtype):
    x = samples(dtype)
    others = [(n, n) for n in NUMBERS]
    others += [(y[k], y[k : k + 1]) for y in (x, *map(samples, ["i8", "f8", "f4"])) for k in (0, 2)]
    for function, i, (number, array) in itertools.product(BINARY, range(4), others):
        where = (function, x[i], number)
        if function is operator.pow and outcome(function, x[i], number)[0] in FLOATS:
            # The C library's power, as for NumPy's scalars, whose arrays have a vector loop.
            plain = np.array(number)[()] if isinstance(number, xp.Array) else number
            for pair, theirs in (
                ((x[i], number), (np.array(x)[i], plain)),
                ((number, x[i]), (plain, np.array(x)[i])),
            ):
                assert outcome(function, *pair) == outcome(function, *theirs), where
            continue
        assert outcome(function, x[i], number) == outcome(function, x[i : i + 1], array), where
        assert outcome(function, number, x[i]) == outcome(function, array, x[i : i + 1]), where
    for function, i in itertools.product([xp.exp, xp.abs, xp.sign, xp.isnan, xp.square], range(4)):
        assert outcome(function, x[i]) == outcome(function, x[i : i + 1]), (function, x[i])


@pytest.mark.filterwarnings("ignore:.*discards the imaginary part")
@pytest.mark.parametrize("dtype", [*DTYPES, "float16"])
@pytest.mark.parametrize("shape", [(2,), (1, 2)])
def test_an_element_is_assigned_as_a_slice_is(dtype, shape):
    def assigned(key, value):
        x = xp.asarray(np.zeros(shape, dtype))
        x[(0,) * (len(shape) - 1) + (key,)] = value
        return xp.reshape(x, -1)[1]

    values = [*NUMBERS, 1j, np.float32(2.5), np.int64(-1), *[samples(d)[2] for d in DTYPES]]
    for value in values:
        assert outcome(assigned, 1, value) == outcome(assigned, slice(1, 2), value), value


def test_a_loop_over_elements_leaves_nothing_pending():
    def table(m):
        x = m.zeros((12, 12))
        for i, j in itertools.product(np.arange(1, 12), range(1, 12)):
            x.T[j, i] = x[i - 1, j] * 0.5 + x[i][j - 1] + 1
            x[-i, 0] += j
        return x

    result = table(xp)
    assert xp.is_evaluated(result)
    assert_same(result, table(np))


def test_a_write_in_place_is_not_seen_by_earlier_results():
    x = xp.asarray([1.0, 2.0, 3.0])
    first = x[0]
    x[0] = 4
    copy, tail = x.copy(), x[1:].copy()
    xp.eval(tail)
    x[1] = 5
    assert (first.item(), copy.tolist(), tail.tolist()) == (1, [4, 2, 3], [2, 3])
    assert x.tolist() == [4, 5, 3]


def test_a_write_in_place_drops_what_was_known_of_the_values():
    x, mask = xp.arange(3) * 10, xp.asarray([True, False, False])
    order = xp.argsort(x)
    assert (x[mask].tolist(), x[order].tolist()) == ([0], [0, 10, 20])
    mask[2], order[0] = True, 3
    assert x[mask].tolist() == [0, 20]
    with pytest.raises(IndexError):
        x[order].tolist()


def test_the_engine_mlx_computes_numbers_too():
    x = xp.asarray([1.0, 2.0])
    with xp.config(engine="mlx"), xp.profile() as profile:
        x[0] = xp.exp(x[1] - 2)
        assert x.tolist() == [1, 2]
    assert profile.operations == {"mlx": 4}


@pytest.mark.parametrize("dtype", ["float64", "float32", "int64"])
def test_a_write_to_an_element_reaches_no_copy_and_no_earlier_read(dtype):
    def program(m):
        x = m.asarray(np.arange(5).astype(dtype))
        x[0] = 7.0
        first, copy, pending = x[0], x.copy(), x[1:] + 1
        x[0] += x[-1]
        x[-2] = 2.5
        x[1] = x[0] * 2
        for index in (5, -6, 2**70):
            with pytest.raises((IndexError, OverflowError)):
                x[index] = 1.0
            with pytest.raises((IndexError, OverflowError)):
                x[index]
        return x, first, copy, pending

    for actual, expected in zip(program(xp), program(np), strict=True):
        assert_same(actual, np.asarray(expected))


@pytest.mark.parametrize("fusion", ["auto", "now"])
@pytest.mark.parametrize("chosen", [0, 3, 70_000, 140_000])
def test_a_selection_with_a_filled_operand_or_a_constant_mask(chosen, fusion):
    def program(m):
        x = m.asarray(np.arange(140_000.0))
        least = m.min(m.where(x < chosen, m.full_like(x, np.inf), x))
        y = m.where(x >= chosen, x, 2 * x) + 1
        x[x < chosen] = -1
        return least, y, x

    with override(fusion=fusion):
        for actual, expected in zip(program(xp), program(np), strict=True):
            assert_same(actual, np.asarray(expected))
