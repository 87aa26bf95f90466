"""The default float is a setting, the same on every device, and never reaches typed data."""

import inspect
import warnings

import numpy as np
import pytest

import mlx_array_api as xp
from tests.standins import standing_in
from tests.support import array, run_script

VECTOR = np.array([0.1, 0.7, 0.3, 0.9])
MATRIX = np.eye(4) + np.outer(VECTOR, VECTOR) / 3
#: The survey calls every function in each of these ways that it accepts.
FORMS = ["v", "m", "v, v", "m, m", "m, v", "v, v, v", "v, 2", "m, 1", "v, 0.25", "v, 0.25, 0.5"]
#: They use files, print, change settings, or leave memory unset.
NOT_SURVEYED = ("save", "load", "set_", "show_", "empty", "fromfile", "genfromtxt", "memmap")
#: These take a Python number for an array of its own, but for the last, which follows SciPy.
WIDENING = ("correlate(v, ", "setxor1d(v, ", "union1d(v, ", "union1d(m, 1", "special.multigammaln")
MODULES = {"": (xp, np), "linalg.": (xp.linalg, np.linalg), "fft.": (xp.fft, np.fft)}
MODULES["special."] = (xp.special, None)


def floats_in(result):
    if isinstance(result, list | tuple):
        return [x for item in result for x in floats_in(item)]
    is_array = isinstance(result, xp.Array | np.ndarray | np.generic)
    return [np.array(result)] if is_array and result.dtype.kind in "fc" else []


def call(function, form, dtype, convert=array):
    """The floating results, or none if the function does not take such arguments."""
    data = {"v": VECTOR.astype(dtype), "m": MATRIX.astype(dtype)}
    arguments = [convert(data[x]) if x in data else eval(x) for x in form.split(", ")]
    try:
        with warnings.catch_warnings(action="ignore"):
            return floats_in(function(*arguments))
    except (TypeError, ValueError, IndexError, AttributeError):
        return []


def survey():
    for prefix, (ours, theirs) in MODULES.items():
        for name in ours.__all__:
            function = getattr(ours, name)
            is_function = callable(function) and not inspect.isclass(function)
            if is_function and not isinstance(function, xp.DType):
                for form in () if name.startswith(NOT_SURVEYED) else FORMS:
                    yield f"{prefix}{name}({form})", function, getattr(theirs, name, None), form


def is_double(x):
    return x.dtype.char in "dD"


@pytest.mark.parametrize("default", ["float64", "float32"])
def test_single_data_stays_single_wherever_it_does_in_numpy(default):
    widened, count = [], 0
    for text, ours, theirs, form in survey():
        with xp.config(default_float=default):
            results = call(ours, form, "float32")
        count += bool(results)
        if any(map(is_double, results)) and not text.startswith(WIDENING):
            expected = call(theirs, form, "float32", np.array) if theirs else []
            if not any(map(is_double, expected)):
                widened.append(text)
    assert not widened and count > 1000


def test_double_data_keeps_all_its_digits_under_a_single_default():
    changed = []
    for text, ours, _, form in survey():
        expected = call(ours, form, "float64")
        with xp.config(default_float="float32"):
            results = call(ours, form, "float64") if expected else []
        if not all(np.array_equal(*pair, True) for pair in zip(results, expected, strict=True)):
            changed.append(text)
    assert not changed


@pytest.mark.parametrize(
    "call",
    """matmul(v, w) | vecdot(w, v) | linalg.solve(m, w) | linalg.lstsq(m, w)[0] | linspace(v, w, 3)
    | linalg.outer(v, w) | clip(w, 0, v) | diff(v, prepend=0.1) | diff(v, append=w)
    | isclose(v, w, 0, 0) | asarray(w @ m)""".split("|"),  # noqa: SIM905
    ids=str.strip,
)
def test_python_floats_that_meet_doubles_keep_their_digits(call, engine):
    expected = eval(f"np.{call.strip()}", {"np": np, "v": VECTOR, "m": MATRIX, "w": [0.1] * 4})
    names = {"xp": xp, "v": array(VECTOR), "m": array(MATRIX), "w": [0.1] * 4}
    with xp.config(default_float="float32"):
        for _ in range(11):  # in the end by a script
            np.testing.assert_allclose(eval(f"xp.{call.strip()}", names), expected, 1e-14)


def test_close_python_floats_differ_on_a_gpu():
    with standing_in("metal"), xp.config(device="gpu"):
        assert xp.diff(xp.array([1.7e9, 1.7e9 + 1])).tolist() == [1]


def test_the_environment_sets_the_default():
    source = "print(xp.ones(1).dtype, xp.asarray(1j).dtype)"
    assert run_script(source, MLX_ARRAY_API_DEFAULT_FLOAT="float32") == "float32 complex64\n"
    with pytest.raises(AssertionError, match=r"MLX_ARRAY_API_DEFAULT_FLOAT: .* not 'single-ish'"):
        run_script(source, MLX_ARRAY_API_DEFAULT_FLOAT="single-ish")


@pytest.mark.parametrize("dtype", [xp.float16, "int32", 32])
def test_other_defaults_are_refused(dtype):
    with pytest.raises(ValueError, match=r"^config: the default float must be"):
        xp.config(default_float=dtype)


@pytest.mark.parametrize(
    "call", ["sqrt(0.1)", "maximum(0, 0.1)", "pow(0.9, 3)", "interp(0.2, v, v)"]
)
def test_pythons_floats_alone_or_beside_singles_are_single(call, engine):
    names = {"v": array(np.sort(VECTOR), "float32"), "xp": xp}
    expected = eval(f"xp.{call}", names | {"xp": np})
    with xp.config(default_float="float32"):
        actual = eval(f"xp.{call}", names)
    assert actual.dtype == xp.float32
    np.testing.assert_allclose(actual, expected, 3e-7)
