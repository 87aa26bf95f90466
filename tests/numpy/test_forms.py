"""NumPy's spellings, positional arguments and keywords, against NumPy."""

import inspect
import pickle

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._numpy import MODULES
from tests.api.harness import DTYPE, Call, Row, X, check, each_row, few, rows, some_special
from tests.support import array, assert_same

pytestmark = pytest.mark.usefixtures("engine")

KINDS = ("bool", "int32", "float32", "float64")
FLOATS = ("float32", "float64")
M, NANS, EMPTY = X(3, 4), X(3, 4, then=some_special), X(0, 4)
MASK, INDEX = X(3, 4, dtype="bool"), X(5, then=lambda i: i % 19 - 9, dtype="int64")
SMALL = X(3, 4, then=few)


def some_nan(x):
    return np.where(x > 1, np.nan, x) if x.dtype.kind == "f" else x


def table(names, *calls, dtypes=KINDS, **how):
    return rows(names, list(calls), dtypes=dtypes, **how)


ROWS = [
    *table(
        "sum prod",
        Call(SMALL, 0),
        Call(SMALL, 1, np.float64, None, True),
        Call(SMALL, 0, where=MASK, initial=2),
        Call(NANS, where=X(4, dtype="bool")),
        Call(EMPTY, 0, initial=3),
        ulps=4,
        signed_zeros=False,
    ),
    *table(
        "max min amax amin",
        Call(NANS, 0, None, True),
        Call(M, 1, initial=1),
        Call(NANS, 0, where=MASK, initial=0),
        Call(EMPTY, 0, initial=1),
        signed_zeros=False,
    ),
    *table(
        "all any",
        Call(SMALL, 1, None, True),
        Call(SMALL, 0, where=MASK),
        Call(EMPTY, 0, where=False),
    ),
    *table(
        "mean var std",
        Call(M, 0),
        Call(M, 1, np.float64),
        Call(M, 0, where=MASK, keepdims=True),
        Call(X(3, 4, then=some_nan), 1, where=MASK),
        Call(EMPTY, 0, where=X(4, dtype="bool")),
        ulps=8,
        normwise=True,
    ),
    *table(
        "var std",
        Call(M, 1, None, None, 1, True),
        Call(M, 1, mean=X(3, 1)),
        Call(X(20), ddof=1, where=X(20, dtype="bool")),
        ulps=8,
        dtypes=(*FLOATS, "complex64"),
    ),
    *table(
        "argmax argmin count_nonzero flip argsort sort", Call(NANS, 0), Call(M, None), dtypes=FLOATS
    ),
    *table("sort argsort", Call(SMALL, 0, "stable"), Call(SMALL, kind="mergesort")),
    *table(
        "cumsum cumprod",
        Call(SMALL),
        Call(SMALL, 1, np.float64),
        Call(EMPTY, 0),
        Call([1, 2]),
        signed_zeros=False,
    ),
    *table("diff", Call(M, 2), Call(M, 1, 0), Call(M, 1, -1, X(3, 1))),
    *table("round around", Call(NANS, 2), Call(M, decimals=-1), Call(EMPTY, 1), dtypes=FLOATS),
    *table("clip", Call(NANS, a_min=0, a_max=1), dtypes=KINDS[1:], signed_zeros=False),
    *table("where", Call(SMALL), Call(EMPTY), Call([True, False], [1, 2], 5)),
    *table(
        "take",
        Call(M, INDEX, 1, None, "wrap"),
        Call(M, indices=INDEX, mode="clip"),
        Call(M, [1], 0),
    ),
    *table("take_along_axis", Call(M, X(3, 2, then=few, dtype="int64"), 1)),
    *table("searchsorted", Call(X(9, then=np.sort), X(4), "right")),
    *table(
        "concat stack",
        Call([M, M], 1),
        Call([M, M], dtype=np.float64),
        Call([M, M], dtype=np.int8),
        Call([EMPTY, EMPTY]),
    ),
    *table("repeat roll", Call(M, 2, 1)),
    *table("tile", Call(M, reps=2)),
    *table(
        "squeeze transpose permute_dims ravel copy", Call(X(2, 1, 3)), Call(EMPTY), Call([[1, 2]])
    ),
    *table("transpose", Call(X(2, 1, 3), (1, 2, 0))),
    *table("moveaxis", Call(X(2, 1, 3), source=0, destination=2)),
    *table("ravel", Call(M, "F")),
    *table("reshape", Call(M, (2, -1), "F"), Call(M, 12, order="F")),
    *table("tril triu", Call(M, 1)),
    *table("tensordot", Call(SMALL, X(4, 2, then=few), 1), dtypes=KINDS[1:], signed_zeros=False),
    *table("zeros ones", Call(3, DTYPE), Call((2, 3), DTYPE, "F")),
    *table("full", Call(3, 1, DTYPE, "C")),
    *table("zeros_like ones_like", Call(M, int), Call(M, shape=(2,), order="C")),
    *table("eye", Call(2, 3, 1, DTYPE), Call(N=3, M=2, dtype=DTYPE)),
    *table(
        "arange",
        Call(1, 9, 2, DTYPE),
        Call(start=1, stop=4, dtype=DTYPE),
        Call(stop=3, dtype=DTYPE),
        dtypes=KINDS[1:],
    ),
    *table(
        "linspace",
        Call(0, 1, dtype=DTYPE),
        Call(X(2), X(2), 5, False, True),
        Call(X(2), X(2), 2, retstep=True),
        Call(X(2), X(2), num=3, axis=-1),
        dtypes=FLOATS,
        ulps=2,
    ),
    *table("logspace", Call(X(2), X(2), 4, False, 2.0, DTYPE, 1), dtypes=FLOATS, ulps=8),
    *table(
        "meshgrid",
        Call(X(2), X(3), X(4), sparse=True),
        Call(X(2), X(3), indexing="ij", sparse=True, copy=False),
        reference=lambda *args, **kwargs: tuple(np.meshgrid(*args, **kwargs)),  # 2.3's is a list
    ),
    *table(
        "array",
        Call(NANS),
        Call(M, ndmin=4),
        Call([1, 0], DTYPE),
        Call([X(2), X(2)]),
        Call(EMPTY, float),
    ),
    *table(
        "asarray asanyarray asarray_chkfinite ascontiguousarray asfortranarray require",
        Call(M),
        Call(X()),
        Call([1, 0], DTYPE),
    ),
    *table(
        "shape ndim size",
        Call(M),
        Call(3),
        Call([]),
        Call([X(2), X(2)]),
        Call([[1, 2]]),
        Call("ab"),
    ),
    *table("size", Call(M, 1)),
    *table("iterable", Call(M), Call(X()), Call(3)),
    *table("array_str array2string", Call(M), Call(NANS, precision=2)),
    *table(
        "can_cast", *[Call(DTYPE, "f4", rule) for rule in ("no", "safe", "same_kind", "unsafe")]
    ),
    *table("promote_types", Call(DTYPE, "u1"), Call(DTYPE, "c8")),
    *table("min_scalar_type", Call(M), Call(X()), Call(300), Call(-1.5)),
    *table(
        "add pow",
        Call(SMALL, 2, dtype=np.float64),
        Call(SMALL, SMALL, dtype=np.int16),
        dtypes=KINDS[1:],
        ulps=1,
    ),
    *table("sqrt", Call(SMALL, dtype=np.float32), ulps=1),
    *table("less", Call(M, 0.5, dtype=bool)),
    *table("add.outer subtract.outer", Call(M, X(2)), Call(EMPTY, X()), dtypes=KINDS[1:]),
]
FOLDS = """
    add multiply maximum minimum fmax logical_and logical_or logical_xor
    bitwise_and bitwise_xor subtract
"""
for name in FOLDS.split():
    data = X(5, 7, then=lambda x: some_nan(few(x)))
    how = {
        "dtypes": ("int32",) if "bitwise" in name else ("int32", "float32"),
        "signed_zeros": False,
    }
    ROWS += [
        Row(
            f"{name}.reduce",
            [
                Call(data),
                Call(data, 1, keepdims=True),
                Call(data, -1, initial=1),
                Call(EMPTY, initial=1),
            ],
            **how,
        ),
        Row(f"{name}.accumulate", [Call(data), Call(data, 1), Call(EMPTY)], **how),
        Row(f"{name}.reduceat", [Call(data, [0, 4, 2, 2, 3], 1), Call(data, [1])], **how),
    ]
ROWS += [
    *table(
        "logaddexp.reduce hypot.reduce",
        Call(M, None),
        Call(M, where=MASK),
        Call(EMPTY),
        dtypes=FLOATS,
        ulps=8,
        normwise=True,
    ),
    *table(
        "emath.sqrt emath.log emath.log2 emath.log10 emath.arccos emath.arcsin emath.arctanh",
        Call(M),
        Call(X(5, then=lambda x: abs(np.sin(x)))),
        Call(EMPTY),
        Call(np.array([np.nan, 0.5])),
        dtypes=FLOATS,
        ulps=8,
    ),
    *table(
        "emath.power emath.logn",
        Call(M, X(4)),
        Call(X(3, then=abs), 2),
        dtypes=["float64"],
        ulps=16,
    ),
    *table("emath.power", Call(X(3, then=lambda x: x % 5 + 1), -2), dtypes=["int64"], ulps=2),
    *table("gcd.reduce lcm.reduce", Call([12, 18, 30]), dtypes=["int32"]),
]


@each_row(ROWS)
def test_agrees_with_numpy(row):
    check(row)


def test_an_alias_is_the_function_that_numpy_gives_both_names():
    for name in set(MODULES["aliases"].split()) - {
        "ndarray",
        "euler_gamma",
        "amax",
        "amin",
        "around",
    }:
        assert getattr(np, getattr(xp, name).__name__) is getattr(np, name)
    assert (xp.ndarray, xp.euler_gamma) == (xp.Array, np.euler_gamma)


WRITES = [
    "np.add(x, 1, x)",
    "np.exp(x[0] * 0, out=x)",
    "np.negative(x[::-1], out=(x,))",
    "np.divide(1, x, out=x, where=x != 0)",
    "np.multiply(i, 2, out=x[:, 1], where=[True, False, True])",
    "np.multiply(i, 1.5, out=i, casting='unsafe')",
    "np.clip(x, 2, 5, out=x)",
    "np.round(x / 3, 1, x)",
    "np.sum(x, 1, out=i)",
    "np.mean(x, 0, out=x[0])",
    "np.max(x, 0, x[0])",
    "np.argmax(x, 1, i)",
    "np.cumsum(x, 1, out=x)",
    "np.take(x, i, out=x[0, :3])",
    "np.matmul(x[:, :3], x, out=x)",
    "np.concatenate([x[2:] + 1, x[:2] + 1], out=x)",
    "np.modf(x[0] / 4, out=(x[1], x[2]))",
    "np.nan_to_num(np.subtract(x, np.inf, out=x), copy=False, neginf=7)",
    "np.add.at(x, (i, 1), 2.5)",
    "np.add.at(i, [0, 0, 1], 1)",
    "np.add.at(x[1], i, i)",
    "np.maximum.at(x, i, x[1])",
    "np.subtract.at(x, x > 3, 1)",
    "np.negative.at(x, i)",
    "np.bitwise_xor.at(i, [0, 1, 0, 0], [1, 2, 4, 8])",
    "np.power.at(x, (i, i), [2, 1, 2])",
    "x.flat[::5] += 1",
    "x.T.flat[[1, 7]] = [-1, -2]",
    "x[:, ::2].flat = [1, 2, 3, 4]",
    "x.flat[3] = x.flat[-1]",
    "x.flat[(x > 6).ravel()] = 0",
    "x.resize(2, 6)",
    "x.resize((4, 4), refcheck=False)",
    "x.resize(5, refcheck=False)",
    "i.byteswap(True)",
    "s = i.sum(); s += 0.5; s += x[0]; x[1] = s",
    "i[0] += 1.5",
    "for v in np.nditer(x, op_flags=['readwrite']): v[...] = 2 * v",
    "for a, b in np.nditer([x, i[:, None]], [], [['readwrite'], ['readonly']]): a += b",
    "it = np.nditer(x, ['multi_index'])\nfor v in it: x[it.multi_index] = v + it.multi_index[0]",
    "it = np.nditer(i, ['c_index'], ['readwrite'])\n"
    "while not it.finished: it[0] = it[0] + it.index; it.iternext()",
    "b = np.broadcast(x, i[:, None]); i[:] = b.size, b.ndim, sum(p * q for p, q in b)",
]


@pytest.mark.parametrize("statement", WRITES)
def test_writes_as_numpy_does(statement):
    theirs = {"np": np, "x": np.arange(12.0).reshape(3, 4).copy(), "i": np.array([2, 0, 2])}
    ours = {"np": xp, "x": array(theirs["x"]), "i": array(theirs["i"])}
    exec(statement, theirs)
    exec(statement, ours)
    for name in "xi":
        assert_same(ours[name], theirs[name], ulps=1)


def test_out_is_returned_and_may_be_numpys():
    for out in (array(np.zeros(2)), np.zeros(2)):
        assert xp.add([1, 2], 1, out=out) is out
        assert out.tolist() == [2, 3]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: xp.add(x, 0.5, out=x), TypeError, "add: Cannot cast"),
        (lambda x: xp.add(x, 0.5, out=x, where=x > 0), TypeError, "add: Cannot cast"),
        (lambda x: xp.add(x, x, out=x[:1]), ValueError, "add: out has a non-broadcastable shape"),
        (lambda x: xp.exp(x, 2), TypeError, "exp: out must be of ArrayType"),
        (lambda x: xp.exp(x, where=x), TypeError, "exp: Cannot cast"),
        (lambda x: xp.max(x, where=x > 0), ValueError, "max: .* needs initial"),
        (lambda x: xp.sum(x, where=[True] * 4), ValueError, "sum: cannot broadcast"),
        (lambda x: xp.where(x, 1), TypeError, "where: either both"),
        (lambda x: xp.take(x, x, mode="nearest"), ValueError, "take: mode"),
        (lambda x: xp.zeros(2, int, "Z"), ValueError, "zeros: order"),
        (lambda x: xp.array(["a"]), TypeError, "^array: Unsupported"),
        (lambda x: xp.add.at(x, [5], 1), IndexError, "out of bounds"),
        (lambda x: xp.add.reduceat(x, [3]), IndexError, "add.reduceat"),
        (lambda x: xp.subtract.reduce(x[:0]), ValueError, "no identity"),
        (lambda x: xp.asarray_chkfinite(x / 0), ValueError, "infs or NaNs"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(call, error, message):
    x = array([0, 1, 2])
    with pytest.raises(error, match=message):
        call(x).tolist()
    assert x.tolist() == [0, 1, 2]


def test_a_ufunc_is_a_plain_function_with_real_parameters():
    assert list(inspect.signature(xp.add).parameters) == [
        "x1",
        "x2",
        "out",
        "where",
        "dtype",
        "casting",
        "order",
        "subok",
        "signature",
    ]
    assert pickle.loads(pickle.dumps([xp.exp, xp.fmax])) == [xp.exp, xp.fmax]
    assert isinstance(xp.add, xp.ufunc)
    assert not isinstance(xp.sum, xp.ufunc)
    assert (xp.add.identity, xp.add.nin, xp.maximum.identity) == (0, 2, None)


def test_array_copies_and_asarray_does_not():
    x = array([1, 2])
    xp.array(x)[0] = xp.copy(x)[0] = 5
    xp.ravel(x)[1] = 7
    assert x.tolist() == [1, 7]
    assert xp.array(x, copy=None) is xp.ascontiguousarray(x) is x


VIEWS = [
    "x",
    "x.T",
    "x[1]",
    "x[:, 1]",
    "x[::-1]",
    "x[:1]",
    "x[:, 1::2]",
    "x.real",
    "x.imag",
    "x.copy()",
]


def test_layouts_and_overlaps_are_numpys():
    data = np.arange(12).reshape(3, 4) + 1j
    x = array(data)
    pairs = [(eval(view, {"x": x}), eval(view, {"x": data})) for view in VIEWS]
    for ours, theirs in pairs:
        assert (ours.strides, ours.base is x) == (theirs.strides, theirs.base is data)
        assert xp.isfortran(ours) == np.isfortran(theirs)
        for flag in ("C_CONTIGUOUS", "F", "OWNDATA", "WRITEABLE"):
            assert ours.flags[flag] == theirs.flags[flag]
        assert xp.require(ours, requirements="F").flags.f_contiguous
        for name in ("shares_memory", "may_share_memory"):
            assert [getattr(xp, name)(ours, y) for y, _ in pairs] == [
                getattr(np, name)(theirs, y) for _, y in pairs
            ]
    assert xp.shares_memory(xp.asarray(data, copy=False), data)
    assert not xp.shares_memory(x, data)


def test_a_python_function_becomes_a_ufunc():
    x, greater = array([1, 3, 2, 5]), xp.frompyfunc(max, 2, 1)
    assert greater(x, 2).tolist() == [2, 3, 2, 5]
    assert greater.accumulate(x).tolist() == [1, 3, 3, 5]
    assert [y.tolist() for y in xp.frompyfunc(divmod, 2, 2)(x, 2)] == [[0, 1, 1, 2], [1, 1, 0, 1]]


def test_methods_that_call_routines():
    data = np.array([2, 0, 1, 1])
    x = array(data)
    assert_same(x.choose([7, 8, 9]), data.choose([7, 8, 9]))
    assert_same(x.compress(data > 0), data.compress(data > 0))
    assert_same(x.reshape(2, 2).take([5], 1, mode="wrap"), [[0], [1]])
    assert [int(v) for v in x.reshape(2, 2).T.flat] == [2, 1, 0, 1]
    assert x.argpartition(0)[0] == 1
    x.put([1, 2], [5, 4])
    x.partition(1)
    assert x[:2].tolist() == [1, 2]


def test_print_options_and_error_states():
    x = xp.asarray([1 / 3], device="cpu")
    with xp.printoptions(precision=2), xp.errstate(divide="ignore"):
        assert (str(x), xp.geterr()["divide"]) == ("[0.33]", "ignore")
    assert xp.array_repr(x, precision=1) == "Array([0.3])"
    assert (x / 0).tolist() == [np.inf]


def test_a_name_that_is_left_out_says_so_and_names_the_way_round():
    for name, advice in [
        ("datetime64", "pandas"),
        ("matrix", "@"),
        ("str_", "lists"),
        ("recarray", "dict"),
    ]:
        with pytest.raises(AttributeError, match=f"left out: .*{advice}"):
            getattr(xp, name)
    for name in set(np.__all__) - set(dir(xp)):
        with pytest.raises(AttributeError, match="no attribute" if name[0] == "_" else "left out"):
            getattr(xp, name)
    with pytest.raises(AttributeError, match=r"no attribute 'nonsense'$"):
        _ = xp.nonsense


def test_testing_takes_a_result_for_the_scalar_that_it_stands_for():
    total = array([1, 2]).sum()
    xp.testing.assert_equal({"a": [total]}, {"a": [3]})
    xp.testing.assert_allclose(array([1.0]), desired=array([1.0]))
    with pytest.raises(AssertionError):
        xp.testing.assert_equal(total, 4)
    assert not xp.array_equal(total, None)
