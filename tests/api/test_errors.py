"""Bad input raises at the call, with NumPy's exception type, naming the function and the fault."""

import inspect
import operator
import re
import warnings
from typing import NamedTuple

import numpy as np
import pytest
from numpy.exceptions import AxisError, ComplexWarning
from numpy.linalg import LinAlgError

import mlx_array_api as xp
from tests.api.everything import FUNCTIONS, ROWS
from tests.api.harness import Call, Data, X, pending
from tests.support import array, assert_same

S, V, M, C = X(), X(3), X(2, 3), X(2, 3, 4)
SQUARE, NOTHING = X(3, 3), X(0, 3)
SINGULAR = X(3, 3, then=np.zeros_like)
WITH_NAN = X(3, 3, then=lambda x: np.where(np.eye(3), np.nan, x))
BOOLS, INTS, COMPLEXES = (X(3, dtype=dtype) for dtype in ("bool", "int8", "complex64"))
HUGE = 2**31


class Bad(NamedTuple):
    name: str
    call: Call
    error: type
    offender: str
    #: False where only the standard, or a limit of MLX, forbids the call.
    numpy_too: bool


def bad(names, call, error, offender, numpy_too=True):
    return [Bad(name, call, error, offender, numpy_too) for name in names.split()]


def within(module, *cases):
    return [case._replace(name=f"{module}.{case.name}") for group in cases for case in group]


ARITHMETIC = "add subtract multiply divide floor_divide remainder pow maximum minimum"
COMPARISONS = "equal not_equal less less_equal greater greater_equal"
REAL_BINARY = "atan2 copysign hypot logaddexp nextafter"
BITWISE = "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"
LOGICAL = "logical_and logical_or logical_xor"
BINARY = " ".join([ARITHMETIC, COMPARISONS, REAL_BINARY, BITWISE, LOGICAL])
SQUARE_ONLY = "cholesky det slogdet inv eig eigvals eigh eigvalsh"

TABLE = [
    *bad("zeros ones empty", Call((2, -1)), ValueError, "(2, -1)"),
    *bad("zeros ones empty eye", Call(2.5), TypeError, "2.5"),
    *bad("zeros", Call((1,) * 65), ValueError, "65"),
    *bad("zeros", Call((2**30,) * 3), ValueError, "too big"),
    *bad("zeros", Call((HUGE, 0)), ValueError, str(HUGE), False),
    *bad("full", Call(-1, 0), ValueError, "-1"),
    *bad("full", Call(2, V), ValueError, "(3,)"),
    *bad("full", Call(2, 300, dtype="int8"), OverflowError, "300"),
    *bad("full_like", Call(INTS, 300), OverflowError, "300"),
    *bad("asarray", Call([[1], [1, 2]]), ValueError, "inhomogeneous"),
    *bad("asarray", Call([V, M]), ValueError, "(2, 3)"),
    *bad("asarray", Call(-1, dtype="uint8"), OverflowError, "-1"),
    *bad("asarray", Call(1j, dtype="float64"), TypeError, "complex"),
    *bad("asarray", Call([1], copy=False), ValueError, "list"),
    *bad("asarray", Call(V, dtype="float32", copy=False), ValueError, "float32"),
    *bad("asarray", Call(np.array(["a"])), TypeError, "Unsupported dtype <U1", False),
    *bad("from_dlpack", Call([1]), AttributeError, "list"),
    *bad("arange", Call(0, 1, 0), ZeroDivisionError, "step"),
    *bad("arange", Call(0, np.nan), ValueError, "nan"),
    *bad("arange", Call(np.inf), ValueError, "inf"),
    *bad("arange", Call(3, dtype="bool"), TypeError, "bool"),
    *bad("arange", Call(1j), TypeError, "1j", False),
    *bad("arange", Call(299, 300, dtype="int8"), OverflowError, "299", False),
    *bad("diag", Call(C), ValueError, "(2, 3, 4)"),
    *bad("linspace logspace", Call(0, 1, -1), ValueError, "-1"),
    *bad("linspace", Call(0, 1, 2.5), TypeError, "2.5"),
    *bad("linspace", Call(V, X(2), 4), ValueError, "(3,) (2,)"),
    *bad("linspace", Call(0, 1j, 4, dtype="int8"), TypeError, "int8"),
    *bad("eye", Call(2, -3), ValueError, "-3"),
    *bad("tril triu", Call(S), ValueError, "()", False),
    *bad("tril triu", Call(M, k=0.5), TypeError, "0.5", False),
    *bad("meshgrid", Call(V, indexing="yx"), ValueError, "yx"),
    *bad("astype", Call(V, "float7"), TypeError, "float7"),
    *bad("can_cast", Call("int8", "float7"), TypeError, "float7"),
    *bad("can_cast", Call(1, "int8"), TypeError, "1"),
    *bad("finfo", Call(np.int8), ValueError, "int8"),
    *bad("iinfo", Call(np.float32), ValueError, "float32"),
    *bad("isdtype", Call(np.int8, "whole"), ValueError, "whole"),
    *bad("isdtype", Call(np.int8, 3), TypeError, "3"),
    *bad("result_type", Call(), ValueError, "at least one"),
    *bad("result_type", Call("float7"), TypeError, "float7"),
    *bad(BINARY, Call(INTS, X(2, dtype="int8")), ValueError, "(3,) (2,)"),
    *bad(f"{REAL_BINARY} floor_divide remainder", Call(V, COMPLEXES), TypeError, "complex64"),
    *bad(BITWISE, Call(INTS, V), TypeError, "int8 and float64"),
    *bad(BITWISE, Call(INTS, X(3, dtype="uint64")), TypeError, "int8 and uint64"),
    *bad("add subtract multiply bitwise_or maximum", Call(INTS, 300), OverflowError, "300"),
    *bad("add", Call(V, 10**400), OverflowError, "1329 bits"),
    *bad("add", Call(INTS, 2**64), OverflowError, f"{2**64} out of bounds for int8"),
    *bad("ceil floor trunc signbit", Call(COMPLEXES), TypeError, "complex64"),
    *bad("negative positive sign", Call(BOOLS), TypeError, "bool"),
    *bad("bitwise_invert", Call(V), TypeError, "float64"),
    *bad("pow", Call(INTS, -2), ValueError, "-2"),
    *bad("clip", Call(V, min=X(2)), ValueError, "(3,) (2,)"),
    *bad("clip", Call(INTS, min=300), OverflowError, "300"),
    *bad("take", Call(V, [3]), IndexError, "index 3"),
    *bad("take", Call(V, [-4]), IndexError, "index -4"),
    *bad("take", Call(NOTHING, [0], axis=0), IndexError, "size 0"),
    *bad("take", Call(V, V), TypeError, "float64"),
    *bad("take_along_axis", Call(V, np.array([3])), IndexError, "index 3"),
    *bad("take_along_axis", Call(V, V), IndexError, "float64"),
    *bad("take_along_axis", Call(M, INTS), ValueError, "(2, 3) and (3,)"),
    *bad("take_along_axis", Call(M, np.zeros((3, 1), int)), IndexError, "(2, 3) and (3, 1)"),
    *bad("matmul", Call(M, M), ValueError, "(2, 3) and (2, 3)"),
    *bad("matmul", Call(S, V), ValueError, "() and (3,)"),
    *bad("matmul", Call(C, X(3, 4, 1)), ValueError, "(2,) (3,)"),
    *bad("matrix_transpose", Call(V), ValueError, "(3,)"),
    *bad("tensordot", Call(M, M, axes=1), ValueError, "(2, 3)"),
    *bad("tensordot", Call(M, M, axes=([0], [0], [0])), ValueError, "[0], [0], [0]"),
    *bad("tensordot", Call(M, M, axes=-1), ValueError, "-1", False),
    *bad("vecdot", Call(V, X(1)), ValueError, "(3,) and (1,)"),
    *bad("vecdot", Call(M, SQUARE), ValueError, "(2, 3) (3, 3)"),
    *bad("broadcast_arrays", Call(V, X(2)), ValueError, "(3,) (2,)"),
    *bad("broadcast_shapes", Call((3,), (2,)), ValueError, "(3,) (2,)"),
    *bad("broadcast_to", Call(M, (3,)), ValueError, "(2, 3) to (3,)"),
    *bad("concat stack", Call([]), ValueError, "at least one"),
    *bad("concat stack", Call(3), TypeError, "int"),
    *bad("concat stack", Call([M, X(2, 4)]), ValueError, "(2, 3) and (2, 4)"),
    *bad("concat", Call([S, S]), ValueError, "zero-dimensional"),
    *bad("concat", Call([X(HUGE - 1, 0), X(1, 0)]), ValueError, str(HUGE), False),
    *bad("squeeze", Call(M, 0), ValueError, "(2, 3)"),
    *bad("expand_dims flip sum max mean all", Call(M, axis=(0, 0)), ValueError, "(0, 0)"),
    *bad("moveaxis", Call(C, (0, 1), 2), ValueError, "(0, 1)"),
    *bad("moveaxis swapaxes", Call(C, 0, 3), AxisError, "axis 3"),
    *bad("permute_dims", Call(C, (0, 1)), ValueError, "(2, 3, 4)"),
    *bad("permute_dims", Call(M, (1, 1)), ValueError, "(1, 1)"),
    *bad("reshape", Call(M, (4, -1)), ValueError, "(2, 3) into shape (4, -1)"),
    *bad("reshape", Call(M, (-1, -1)), ValueError, "(-1, -1)"),
    *bad("reshape", Call(NOTHING, (0, -1)), ValueError, "(0, -1)"),
    *bad("repeat", Call(V, -1), ValueError, "-1"),
    *bad("repeat", Call(V, [1, -2, 1]), ValueError, "-2"),
    *bad("repeat", Call(V, [1, 2]), ValueError, "(2,)"),
    *bad("repeat", Call(V, V), TypeError, "float64"),
    *bad("tile", Call(V, (-1,)), ValueError, "-1"),
    *bad("roll", Call(C, (1, 2), axis=(0, 1, 2)), ValueError, "(1, 2)"),
    *bad("argmax argmin max min", Call(NOTHING), ValueError, "(0, 3)"),
    *bad("argmax argmin max min", Call(NOTHING, axis=0), ValueError, "(0, 3)"),
    *bad("nonzero", Call(S), ValueError, "0d"),
    *bad("searchsorted", Call(M, V), ValueError, "(2, 3)"),
    *bad("searchsorted", Call(V, V, side="up"), ValueError, "up"),
    *bad("searchsorted", Call(V, V, sorter=[0]), ValueError, "(1,)"),
    *bad("searchsorted", Call(V, V, sorter=V), TypeError, "float64"),
    *bad("searchsorted", Call(V, V, sorter=[0, 3, 1]), ValueError, "index 3"),
    *bad("where", Call(BOOLS, X(2), V), ValueError, "(3,) (2,) (3,)"),
    *bad("sort", Call(S), AxisError, "dimension 0"),
    *bad("var std", Call(V, correction="1"), TypeError, "'1'"),
    *bad("var std", Call(V, correction=1, ddof=2), ValueError, "ddof"),
    *bad("cumulative_sum cumulative_prod", Call(M), ValueError, "(2, 3)"),
    *bad("diff", Call(V, n=-1), ValueError, "-1"),
    *bad("diff", Call(M, prepend=SQUARE), ValueError, "(3, 3) and (2, 3)"),
    *within(
        "linalg",
        bad(SQUARE_ONLY, Call(M), LinAlgError, "(2, 3)"),
        bad(f"{SQUARE_ONLY} qr svd svdvals pinv", Call(V), LinAlgError, "(3,)"),
        bad("inv", Call(SINGULAR), LinAlgError, "Singular"),
        bad("solve", Call(SINGULAR, V), LinAlgError, "Singular"),
        bad("matrix_power", Call(SINGULAR, -1), LinAlgError, "Singular"),
        bad("cholesky", Call(SINGULAR), LinAlgError, "positive definite"),
        bad("eig eigvals svd svdvals pinv matrix_rank", Call(WITH_NAN), LinAlgError, "NaN"),
        bad("matrix_norm", Call(WITH_NAN, ord=2), LinAlgError, "NaN"),
        bad("solve", Call(M, V), LinAlgError, "(2, 3)"),
        bad("solve", Call(SQUARE, M), ValueError, "(3, 3) and (2, 3)"),
        bad("qr", Call(M, mode="thin"), ValueError, "thin"),
        bad("pinv matrix_rank", Call(C, rtol=V), ValueError, "(2,) (3,)"),
        bad("matrix_power", Call(M, 2), LinAlgError, "(2, 3)"),
        bad("matrix_power", Call(SQUARE, 0.5), TypeError, "0.5"),
        bad("cross", Call(V, X(2)), ValueError, "3 and 2"),
        bad("cross", Call(M, SQUARE), ValueError, "(2, 3) (3, 3)"),
        bad("diagonal trace matrix_norm", Call(V), ValueError, "(3,)"),
        bad("outer", Call(M, V), ValueError, "(2, 3)"),
        bad("vector_norm matrix_norm", Call(M, ord="max"), ValueError, "max"),
        bad("matrix_norm", Call(M, ord=3), ValueError, "3"),
        bad("vector_norm", Call(NOTHING, ord=-np.inf), ValueError, "(0, 3)"),
    ),
    *within(
        "fft",
        bad("fft ifft rfft irfft hfft ihfft", Call(V, n=0), ValueError, "0"),
        bad("fft ifft rfft irfft hfft ihfft", Call(V, n=2.5), TypeError, "2.5"),
        bad("fft ifft rfft fftn ifftn rfftn", Call(X(0)), ValueError, "(0,)"),
        bad("irfft hfft", Call(X(1)), ValueError, "(0,)"),
        bad("fft irfft hfft ihfft fftn rfftn", Call(V, norm="unit"), ValueError, "unit"),
        bad("rfft rfftn ihfft", Call(COMPLEXES), TypeError, "complex64"),
        bad("fftn ifftn rfftn irfftn", Call(M, s=(2,), axes=(0, 1)), ValueError, "(2,)"),
        bad("fftn ifftn rfftn irfftn", Call(M, axes=(2,)), IndexError, "axis 2"),
        bad("fftshift ifftshift", Call(M, axes=2), IndexError, "axis 2"),
        bad("fftfreq rfftfreq", Call(0), ValueError, "0", False),
        bad("fftfreq rfftfreq", Call(4, d=0), ZeroDivisionError, "spacing"),
        bad("fftfreq rfftfreq", Call(4, d="1"), TypeError, "'1'"),
        bad("fftfreq rfftfreq", Call(4, dtype="int8"), ValueError, "int8", False),
    ),
]


def raises(error, name, offender):
    return pytest.raises(error, match=f"^{name.rpartition('.')[2]}: .*{re.escape(offender)}")


@pytest.mark.parametrize("case", TABLE, ids=[f"{case.name}{case.call}" for case in TABLE])
def test_bad_input(engine, case):
    args, kwargs = case.call.bind("float64", pending)
    with raises(case.error, case.name, case.offender):
        FUNCTIONS[case.name](*args, **kwargs)
    if case.numpy_too:
        args, kwargs = case.call.bind("float64", np.array)
        with pytest.raises(case.error), warnings.catch_warnings(action="ignore"):
            operator.attrgetter(case.name)(np)(*args, **kwargs)


def having(parameter):
    """One good call of each function that has the parameter; "x" stands for a leading array."""
    found = {}
    for row in ROWS:
        for call in row.calls:
            if parameter == "x":
                wanted = call.args and isinstance(call.args[0], Data)
            else:
                wanted = parameter in inspect.signature(FUNCTIONS[row.name]).parameters
            if wanted and row.name not in found:
                found[row.name] = call
    return found


def with_each(parameter, *left_out):
    calls = {name: call for name, call in having(parameter).items() if name not in left_out}
    return pytest.mark.parametrize(("name", "call"), calls.items(), ids=list(calls))


def call_with(name, call, **changes):
    args, kwargs = call.bind("float32", array)
    bound = inspect.signature(FUNCTIONS[name]).bind(*args, **kwargs)
    bound.arguments.update(changes)
    FUNCTIONS[name](*bound.args, **bound.kwargs)


@with_each("x", "from_dlpack")
def test_what_is_not_an_array(name, call):
    args, kwargs = call.bind("float32", array)
    with raises(TypeError, name, "object"):
        FUNCTIONS[name](object(), *args[1:], **kwargs)


@with_each("axis")
def test_bad_axis(name, call):
    with raises(AxisError, name, "axis 9"):
        call_with(name, call, axis=9)
    with raises(AxisError, name, "axis -9"):
        call_with(name, call, axis=-9)
    with raises(TypeError, name, "0.5"):
        call_with(name, call, axis=0.5)


@with_each("dtype")
def test_bad_dtype(name, call):
    with raises(TypeError, name, "float7"):
        call_with(name, call, dtype="float7")


@with_each("device")
def test_bad_device(name, call):
    with raises(ValueError, name, "tpu"):
        call_with(name, call, device="tpu")


def test_every_function_is_given_bad_input():
    covered = {FUNCTIONS[name] for name in [*[case.name for case in TABLE], *having("x")]}
    assert [name for name, function in FUNCTIONS.items() if function not in covered] == []


def test_a_pending_index_is_checked_on_every_read(engine):
    result = xp.take(array([1.0, 2.0]), pending([0, 2])) + 1
    for _ in range(2):
        with raises(IndexError, "take", "index 2"):
            result.tolist()


def test_a_pending_negative_exponent_is_checked_when_read(engine):
    result = array([1, 2]) ** pending([1, -3])
    with raises(ValueError, "pow", "-3"):
        result.tolist()


def test_dropping_an_imaginary_part_warns_at_the_callers_line(engine):
    z = array([1 + 2j], "complex64")
    for convert in (
        lambda: xp.astype(z, xp.float32),
        lambda: z.astype(xp.float32),
        lambda: xp.asarray(z, dtype=xp.float32),
        lambda: xp.asarray(np.array([1 + 2j]), dtype=xp.float32),
        lambda: xp.sum(z, dtype=xp.float32, keepdims=True),
    ):
        with pytest.warns(ComplexWarning, match="imaginary") as caught:
            assert_same(convert(), np.float32([1]))
        assert [warning.filename for warning in caught] == [__file__]
