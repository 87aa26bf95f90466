"""NumPy's warnings: always where shapes tell, and for values in small work or when asked."""

import contextvars
import operator
import warnings
from functools import partial

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api.scipy import ndimage, stats
from tests.api.harness import each_row, noting
from tests.api.rows import ROWS
from tests.numpy.test_errstate import CASES
from tests.support import LARGE, array, run_script


def warned(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call()
    assert all(each.category is RuntimeWarning for each in caught)
    return caught


@pytest.mark.parametrize(("kind", "fault"), CASES)
def test_a_warning_that_is_asked_for_comes_once_and_names_the_callers_line(engine, kind, fault):
    with xp.errstate(all="ignore", **{kind: "warn"}):
        (warning,) = warned(lambda: fault(xp, array(np.ones(3))))
    assert kind in str(warning.message) and warning.filename == fault.__code__.co_filename


@pytest.mark.parametrize(("kind", "fault"), [case for case in CASES if case[0] != "under"])
def test_small_work_warns_unasked_at_the_callers_line(kind, fault):
    with xp.config(engine="auto"):
        x = array(np.ones(3))
        (warning,) = warned(lambda: fault(xp, x))
        assert kind in str(warning.message) and warning.filename == fault.__code__.co_filename
        for m in np, xp:
            with m.errstate(**{kind: "ignore"}):
                assert not warned(lambda: fault(xp, x))


def test_large_work_stays_lazy_and_gives_no_warning(engine):
    x = array(np.zeros(4 * LARGE))
    assert not xp.is_evaluated(y := 1 / x)
    assert not warned(lambda: xp.eval(y))


def test_a_warning_in_place_comes_after_the_write():
    with xp.config(engine="auto"):
        x = array([1.0, 2.0])
        with warnings.catch_warnings(action="error"), pytest.raises(RuntimeWarning):
            x[:1] /= 0
    assert x.tolist() == [np.inf, 2]


def test_only_an_operator_of_numbers_warns_that_an_integer_wraps():
    with xp.config(engine="auto"):
        for m in np, xp:
            number, held = m.int8(100), m.asarray(100, "int8")
            assert len(warned(lambda: number + number)) == 1  # noqa: B023
            assert not warned(lambda: (m.add(number, number), held + held))  # noqa: B023


@each_row(ROWS)
def test_no_function_warns_of_a_value_unless_numpys_does(row):
    def complaints(call):
        with warnings.catch_warnings(record=True, action="always") as caught:
            call()
        return [str(x.message) for x in caught if "encountered" in str(x.message)]

    theirs = row.reference or operator.attrgetter(row.name)(np)
    for call, dtype, _ in row.cases(["int8", "float32"]):
        args, kwargs = call.bind(dtype, np.array)
        with noting(call, dtype):
            ours = complaints(partial(row.ours, call, dtype))
            assert not ours or complaints(partial(theirs, *args, **kwargs)), ours


def test_the_inner_steps_of_composed_functions_give_no_warning():
    x = array([0.0, -1.0, np.inf, 1e308])
    assert not warned(lambda: (xp.heaviside(x, 0.5), xp.cbrt(x), xp.sinc(x[:2]), xp.isclose(x, x)))
    assert not warned(lambda: xp.grad(lambda v: xp.tanh(v).sum())(x))


def test_restoring_the_old_settings_makes_work_lazy_again(engine):
    def program():
        old = xp.seterr(all="warn")
        assert old == {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"}
        assert len(warned(lambda: x / 0)) == 1
        with xp.errstate(all="ignore"):
            assert not xp.is_evaluated(x / 0)
        xp.seterr(**old)
        assert not xp.is_evaluated(x / 0)

    x = array(np.ones(LARGE))
    contextvars.copy_context().run(program)


@pytest.mark.parametrize(
    "fault",
    [
        lambda m: m.ones(2, "float16") + 70000,
        lambda m: m.array([1e300], "float32"),
        lambda m: m.zeros(2, "float32").fill(1e300),
        lambda m: m.add.reduceat(m.array([np.inf, 0, -np.inf]), [0]),
        lambda m: m.add.at(m.array([np.inf, 0]), [0, 0], -np.inf),
        lambda m: m.spacing(m.array([np.inf], "float16")),
        lambda m: abs(m.int8(-128)),
        lambda m: -m.uint8(1),
    ],
)
def test_errors_outside_plain_arithmetic(engine, fault):
    xp.eval(fault(xp))  # which must not hide the error next time
    for m in (np, xp):
        with m.errstate(all="raise"), pytest.raises(FloatingPointError):
            fault(m)


@pytest.mark.parametrize(
    "call",
    [
        lambda: [xp.random.default_rng(k).integers(-(2**62), 2**62) for k in range(8)],
        lambda: xp.bitwise_count(xp.int64(2**62 - 1)),
        lambda: xp.histogram(xp.arange(20_000), 3, (np.int8(-128), np.int8(127))),
        lambda: xp.special.erfcx(xp.asarray([1e200 + 1j])),
        lambda: stats.gamma.logpdf(xp.asarray([-1.0, 0, 1]), 2),
        lambda: ndimage.map_coordinates(xp.ones(4), xp.asarray([[xp.nan, 1]]), order=1),
    ],
)
def test_steps_that_are_discarded_or_wrap_on_purpose_raise_nothing(engine, call):
    expected = repr(call())
    with xp.errstate(divide="raise", over="raise", invalid="raise"):
        assert repr(call()) == expected


@pytest.mark.parametrize(
    "name", ["mean", "var", "std", "median", "nanmean", "nanvar", "nanstd", "nanmedian"]
)
def test_an_empty_slice_warns_unasked(engine, name):
    function, x = getattr(xp, name), xp.zeros((0, 3))
    ours = warned(lambda: function(x, axis=0))[0]
    theirs = warned(lambda: getattr(np, name)(np.zeros((0, 3)), axis=0))[0]
    assert str(ours.message).rstrip(".") == str(theirs.message).rstrip(".")
    assert not warned(lambda: function(x, axis=1))


def test_too_few_degrees_of_freedom_warn_unasked(engine):
    for function in (xp.var, xp.nanstd, xp.cov):
        with pytest.warns(RuntimeWarning, match="Degrees of freedom <= 0"):
            assert xp.isnan(function(array([1.0]), ddof=1))


def test_filters_that_are_written_for_numpy_apply(engine):
    with warnings.catch_warnings(action="error"):
        for start in ("Casting complex values", "Polyfit may be poorly", "All-NaN slice"):
            warnings.filterwarnings("ignore", start)
        array([1j]).astype(float)
        xp.polyfit(array([1.0, 1.0], "float32"), array([1.0, 2.0], "float32"), 3)
        assert xp.isnan(xp.nanmax(array([np.nan], "complex64")))


def test_doubtful_arguments_warn_unasked():
    assert len(warned(lambda: xp.isclose(1.0, 2.0, atol=np.inf))) == 1
    assert len(warned(lambda: xp.histogram([True, False]))) == 1


@pytest.mark.parametrize("name", ["nanmax", "nanmin", "nanmean", "nanstd", "nanmedian"])
def test_a_slice_of_nan_warns_in_small_work_or_when_asked(engine, name):
    function, x = getattr(xp, name), array([[np.nan, np.nan], [np.nan, 1]])
    assert len(warned(lambda: function(x, axis=1))) == (engine == "auto")
    with xp.errstate(invalid="warn"):
        assert len(warned(lambda: function(x, axis=1))) == 1
        assert not warned(lambda: function(x))


def test_scikit_learn_is_as_silent_as_with_numpy():
    source = """
        import warnings, sklearn.preprocessing
        sklearn.set_config(array_api_dispatch=True)
        warnings.simplefilter("error")
        print(sklearn.preprocessing.StandardScaler().fit(xp.eye(2)).var_.tolist())
    """
    assert run_script(source, SCIPY_ARRAY_API="1") == "[0.25, 0.25]\n"
