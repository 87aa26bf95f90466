"""Single numbers behave as NumPy's scalars: each program gives the same with either import."""

import copy
import json
import numbers
import pickle
from collections import Counter
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import DTYPES, array, assert_same

pytestmark = pytest.mark.usefixtures("engine")


def plain(value):
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def running_total(np):
    loss, log = 0, []
    for row in np.arange(6.0).reshape(3, 2):
        loss += row.sum()
        log.append(loss)
    return log


def a_callers_number(np):
    def step(v):
        v += 1
        v *= 2
        v **= 2
        return v

    x = np.arange(4.0)
    given = [x[1], x.sum(), np.sqrt(x[2] * 2), np.float32(3), x[None].T[2, 0], x[1].copy()]
    given += [x[1].T, x[1].reshape(()), (x[1] * 1j).imag, x[2].astype("f4"), x[2, ...][()]]
    given += [pickle.loads(pickle.dumps(x[3])), copy.deepcopy(x[3])]
    return [step(v) for v in given], given, x


def views_of_a_number_are_of_a_copy(np):
    v = np.arange(4.0).sum()
    for view in (v[...], v[None], v.reshape(1), v.ravel(), np.atleast_2d(v), np.expand_dims(v, 0)):
        view *= 2
        assert view == 12
    return v


def zero_dimensional_views_stay_mutable(np):
    x = np.arange(3.0)
    made = [x[..., 0], x[1:2].reshape(()), x[2, ...].copy(), copy.copy(x[2, ...])]
    made.append(pickle.loads(pickle.dumps(x[2, ...])))
    for alias in made:
        alias += 10
    return made, x


def confusion_matrix(np):
    y, p = np.array([0, 1, 1, 2]), np.array([0, 1, 2, 2])
    counts = np.zeros((3, 3), int)
    for a, b in zip(y, p, strict=True):
        counts[a][b] += 1
    for a, b in zip(y * 1, -p, strict=True):
        counts[a][b] += 10
    return counts


def rows_chosen_by_pending_numbers(np):
    m, x = np.arange(24.0).reshape(2, 3, 4), np.array([1.0, 5.0, 2.0])
    i = lambda: (x * 2).argmax()  # noqa: E731
    row = m[i()]
    row *= 2
    column = m[:, i() - 2]
    column[1:, ::2] = -1
    m[i(), None, :, i()][0, 2] = 50
    m.T[i()][i()][0] = 60
    single = m[0, i(), i(), ...]
    single += 7
    m[0, i()] += 1
    m[1] += 100
    flat = m[i()]
    flat.reshape(-1)[-1] = 70
    return m, row, column, column.strides, single, flat, np.shares_memory(m[i()], m[0])


def zero_dimensional_arrays_subscript_as_arrays(np):
    m = np.ones((2, 2))
    row = m[np.arange(2)[1, ...]]
    row *= 0
    return m


def repetition(np):
    n = (np.arange(5) > 1).sum()
    grown = alias = [1]
    grown *= n
    return [7] + [0] * n, n * (1, 2), "ab" * n, alias, [1, 2] + n, [1, 2] * n[None]


def keys(np):
    x = np.array([3, 1, 3, 2])
    nan = (x * np.nan)[0]
    counts = Counter(x)
    found = {1: "a", 2.5: "b", 1j: "c"}
    looked_up = [found[x[1]], found[x[1] * 2.5], found[x[1] * 1j], found[x[0] > 0]]
    return counts[3], counts[x[1]], sorted(set(x)), looked_up, nan in {nan}


def comparisons_with_other_things(np):
    x = np.arange(3)
    others = [None, "auto", b"", object()]
    compared = [(x == other, x != other, other == x, x[0] == other) for other in others]
    return compared, x[x != None], x[1] / 2 == Fraction(1, 2), Fraction(x[2]) == 2  # noqa: E711


@pytest.mark.parametrize(
    "program",
    [
        running_total,
        a_callers_number,
        views_of_a_number_are_of_a_copy,
        zero_dimensional_views_stay_mutable,
        confusion_matrix,
        rows_chosen_by_pending_numbers,
        zero_dimensional_arrays_subscript_as_arrays,
        repetition,
        keys,
        comparisons_with_other_things,
    ],
)
def test_a_program_gives_what_numpy_gives(program):
    assert plain(program(xp)) == plain(program(np))


@pytest.mark.parametrize("dtype", [*DTYPES, "float16"])
def test_isinstance_answers_as_for_numpys_scalars(dtype):
    kinds = [getattr(numbers, name) for name in numbers.__all__]
    x, a = array([1, 0], dtype), np.array([1, 0], dtype)
    for ours, theirs in [(x[0], a[0]), (x.max(), a.max()), (x[0, ...], a[0, ...]), (x, a)]:
        assert [isinstance(ours, kind) for kind in kinds] == [isinstance(theirs, k) for k in kinds]
        assert type(ours) is xp.Array
        assert "sum" in dir(ours)


def test_a_number_stays_an_array_to_libraries():
    v = (xp.arange(3.0) + 1).sum()
    assert (np.array([v, 0.5]).tolist(), float.__add__(1.0, v)) == ([6, 0.5], NotImplemented)
    assert json.dumps(v, default=float) == "6.0"
    assert pytest.importorskip("array_api_extra").lazy_apply(lambda a: a + 1, v) == 7


def test_numbers_and_the_rows_that_they_choose_stay_lazy():
    m = xp.arange(360_000.0).reshape(600, 600)
    i = xp.sin(m[0]).argmax()
    total = m.sum()
    total += 1
    m[i][0] += total
    assert isinstance(i, numbers.Integral)
    assert not any(map(xp.is_evaluated, (i, total, m)))


def test_numpy_borrows_a_row_but_not_a_number():
    m = xp.zeros((2, 2), dtype=xp.float64)
    np.asarray(m[:, (m[0] + xp.arange(2)).argmax()])[0] = 3
    v = m.sum()
    np.asarray(v)[()] = 9
    assert (m.tolist(), v.item(), hash(v)) == ([[0, 3], [0, 0]], 3, 3)


def test_a_traced_integer_chooses_a_view():
    def cleared(m, i):
        m = m.copy()
        row = m[i]
        row[1:] *= 0
        return m

    result = xp.vmap(cleared, (None, 0))(xp.ones((2, 2), dtype=int), xp.arange(2))
    assert_same(result, [[[1, 0], [1, 1]], [[1, 1], [1, 0]]])


def test_a_number_can_be_assigned_into():
    v = xp.arange(3.0).sum()
    v[v > 0] = 4
    v[...] += 1
    assert v == 5


def test_what_does_not_hash():
    for x in (xp.ones(1), xp.ones(1)[0, ...]):
        with pytest.raises(TypeError, match="unhashable"):
            hash(x)
    with pytest.raises(TypeError, match="traced by grad"):
        xp.grad(lambda v: {v: v}[v])(array(1.0))


def test_an_object_that_compares_itself_is_asked():
    assert (xp.ones(2) == mock.ANY) is True
    with pytest.raises(TypeError, match="equal: cannot compare an array with a Fraction"):
        xp.ones(2) == Fraction(1)  # noqa: B015


def test_the_class_is_called_and_viewed_as_numpys_ndarray():
    x = xp.ndarray((2, 3), "int8")
    x.view(xp.ndarray)[0] = 1
    x.view(type=np.ndarray)[1] = 2
    assert_same(x, np.array([[1] * 3, [2] * 3], "int8"))
    with pytest.raises(TypeError, match="need a buffer"):
        xp.ndarray(2, strides=(16,))
    with pytest.raises(TypeError, match="view: an array cannot be viewed as"):
        x.view(type=np.matrix)


def test_a_mutable_0d_array_refuses_another_dtype_or_shape():
    x = xp.asarray(1)
    with pytest.raises(TypeError, match="Cannot cast"):
        x += 1.5
    with pytest.raises(ValueError, match="non-broadcastable"):
        x += xp.arange(2)
    assert_same(x, np.asarray(1))


@pytest.mark.parametrize("other", [1.5, 2j, 3, np.float64(0.3), np.complex64(1j), np.int8(2)])
@pytest.mark.parametrize("dtype", ["float64", "complex64", "complex128"])
def test_complex_numbers_meet_other_scalars_as_in_numpy(dtype, other):
    def program(np):
        z = np.array([0.3, 0.7]).astype(dtype)[1] * (1 - 0.5j if dtype != "float64" else 1)
        return [z * other, other * z, other - z, z + other, abs(-z)]

    for ours, theirs in zip(program(xp), program(np), strict=True):
        assert_same(ours, np.asarray(theirs, ours.dtype if type(theirs) is complex else None), 2)


@pytest.mark.parametrize("dtype", ["float64", "float32", "int64", "complex64"])
@pytest.mark.parametrize("value", [0.1, -0.0, np.nan])
def test_numpys_double_beside_a_large_array(engine, dtype, value):
    data, number = np.arange(1, 300_001).astype(dtype), np.float64(value)
    x = array(data)
    for call in (lambda v: number * v, lambda v: v - number, lambda v: v == number):
        assert_same(call(x), call(data))


@pytest.mark.parametrize("size", [1, 20_000])
def test_a_complex_power_of_one_half_is_the_square_root(engine, size):
    parts = 0.0, -0.0, -4, 0.3, np.inf, -np.inf
    data = np.repeat([complex(a, b) for a in parts for b in parts], size)
    with xp.config(device="cpu"):
        assert_same(xp.asarray(data) ** 0.5, np.sqrt(data))
