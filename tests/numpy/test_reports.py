"""NumPy's warnings: always where shapes tell, and for values when `errstate` asks."""

import contextvars
import warnings

import numpy as np
import pytest

import mlx_array_api as xp
from tests.numpy.test_errstate import CASES
from tests.support import LARGE, array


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
    xp.eval(fault(xp))  # which is silent, and must not hide the error next time
    for m in (np, xp):
        with m.errstate(all="raise"), pytest.raises(FloatingPointError):
            fault(m)


@pytest.mark.parametrize(
    "name", ["mean", "var", "std", "median", "nanmean", "nanvar", "nanstd", "nanmedian"]
)
def test_an_empty_slice_warns_unasked(engine, name):
    function, x = getattr(xp, name), xp.zeros((0, 3))
    assert len(warned(lambda: function(x, axis=0))) == 1
    assert not warned(lambda: function(x, axis=1))


def test_too_few_degrees_of_freedom_warn_unasked(engine):
    for function in (xp.var, xp.nanstd, xp.cov):
        with pytest.warns(RuntimeWarning, match="Degrees of freedom <= 0"):
            assert xp.isnan(function(array([1.0]), ddof=1))


def test_doubtful_arguments_warn_unasked():
    assert len(warned(lambda: xp.isclose(1.0, 2.0, atol=np.inf))) == 1
    assert len(warned(lambda: xp.histogram([True, False]))) == 1


@pytest.mark.parametrize("name", ["nanmax", "nanmin", "nanmean", "nanstd", "nanmedian"])
def test_a_slice_of_nan_warns_when_asked(engine, name):
    function, x = getattr(xp, name), array([[np.nan, np.nan], [np.nan, 1]])
    assert not warned(lambda: function(x, axis=1))
    with xp.errstate(invalid="warn"):
        assert len(warned(lambda: function(x, axis=1))) == 1
        assert not warned(lambda: function(x))
