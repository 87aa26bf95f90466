"""Whichever way a call takes, it gives the same kind of result, on the same device."""

import warnings
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy import special

import mlx_array_api as xp
from tests.api.test_default_float import MATRIX, VECTOR, survey
from tests.standins import standing_in

DATA = {"v": VECTOR, "m": MATRIX, "i": np.array([0, 1, 1, 0]), "b": VECTOR > 0.5}
DATA |= {"n": np.float64(0.4), "k": np.int64(2)}


def functions():
    return {text.partition("(")[0]: (ours, theirs) for text, ours, theirs, _ in survey()}.items()


def results(function, form, convert):
    """The arrays that a call gives, or none if the function does not take such arguments."""
    names = form.split(", ")
    arguments = [convert(k, DATA[x].copy()) if x in DATA else eval(x) for k, x in enumerate(names)]
    try:
        with warnings.catch_warnings(action="ignore"):
            result = function(*arguments)
    except (TypeError, ValueError, LookupError, AttributeError):
        return []
    found = result if isinstance(result, tuple | list) else [result]
    if any(x is arguments[-1] for x in found) and len(arguments) > 1:  # it was taken for `out`
        return []
    return [x for x in found if isinstance(x, xp.Array | np.ndarray | np.generic)]


@pytest.mark.usefixtures("engine")
def test_a_result_is_a_number_wherever_numpys_is():
    arrays, count = [], 0
    for name, (ours, theirs) in functions():
        theirs = theirs or getattr(special, name.removeprefix("special."), None)
        for form in ("n", "k", "n, n", "k, k", "n, n, n", "v", "i", "v, n", "v, v", "n, v, v"):
            expected = results(theirs, form, lambda _, x: x)
            if any(isinstance(x, np.generic) for x in expected):
                actual = results(ours, form, lambda _, x: xp.asarray(x)[()])
                count += bool(actual)
                pairs = zip(actual, expected, strict=False)
                if any(isinstance(b, np.generic) and not xp.isscalar(a) for a, b in pairs):
                    arrays.append(f"{name}({form})")
    assert not arrays and count > 500


@pytest.mark.parametrize("default", ["cpu", "gpu"])
def test_the_engine_does_not_decide_the_device(default):
    forms = ["v, v", "v, i", "i, v", "i, i", "v, 1, v", "b, v, v", "True, v, v", "0.5, v", "v, [1]"]

    def devices(engine, function, form, away):
        def convert(k, x):
            return xp.asarray(x, device="gpu" if k == away else "cpu")

        with xp.config(device=default, engine=engine):
            return [x.device for x in results(function, form, convert) if type(x) is xp.Array]

    differing, count = [], 0
    with standing_in("metal"):
        for (name, (ours, _)), form, away in product(functions(), forms, [None, 0, 1, 2]):
            is_option = name == "isin" and away == 2  # `assume_unique`
            if not is_option and (small := devices("auto", ours, form, away)):
                count += 1
                if devices("mlx", ours, form, away) not in (small, []):
                    differing.append(f"{name}({form}) with operand {away} on the GPU")
    assert not differing and count > 1000


@pytest.mark.usefixtures("engine")
@pytest.mark.parametrize("repeats", [1, 40_000])
def test_integers_give_the_same_at_any_size(repeats):
    assert xp.percentile(xp.asarray([-20_000, 20_000] * repeats, "i2"), [50]).tolist() == [0]
    x = xp.asarray([10, 200] * repeats, "u1")
    assert xp.var(x, mean=105) == xp.nanvar(x, mean=105) == 95**2
    assert (
        xp.pad(x, 1, constant_values=-1)[0] == xp.pad(x[None], 1, constant_values=-1)[0, 0] == 255
    )
    assert xp.choose(x // 200, [x, 300])[:2].tolist() == [10, 44]


@pytest.mark.usefixtures("engine")
@pytest.mark.parametrize("kind", [lambda x: x, lambda x: (xp.full(70_000, x) * 1).max()])
@pytest.mark.parametrize("key", [0, slice(None), (1, ...)])
def test_a_signed_array_refuses_a_number_that_does_not_fit(kind, key):
    x = xp.zeros(3, "int32")
    for target in (x, x[::-1]):
        for value, error in [(2**40, OverflowError), (np.nan, ValueError), (1e30, OverflowError)]:
            with pytest.raises(error, match="setitem: "):
                target[key] = kind(np.array(value)[()])
    assert not x.any()
    x[key] = kind(np.float64(-7.5))
    x[[2]] = kind(np.int64(2**40 + 1))  # NumPy wraps here
    assert x.min() == -7 and x[2] == 1


@pytest.mark.usefixtures("engine")
def test_an_unsafe_cast_of_a_number_wraps():
    x = xp.zeros((), "int8")
    assert xp.max(xp.asarray([300]), out=x) == 44
    xp.copyto(x, np.int64(301), "unsafe")
    assert x == 45


@pytest.mark.usefixtures("engine")
def test_a_number_meets_pythons_quantities():
    three = xp.arange(4)[3]
    assert Fraction(1, 2) * three == three / Fraction(2) == Fraction(3, 2)
    assert timedelta(days=1) * three == three * timedelta(days=1) == timedelta(days=3)
    assert Decimal("0.5") - three == Decimal("-2.5")


@pytest.mark.usefixtures("engine")
def test_the_parts_of_a_complex_number_are_rounded_apart():
    assert xp.round(xp.asarray([complex(np.inf, 0.44)]), 1).tolist() == [complex(np.inf, 0.4)]


@pytest.mark.usefixtures("engine")
@pytest.mark.parametrize("name", ["subtract", "divide", "pow"])
def test_a_reduction_in_order_skips_what_a_mask_drops(name):
    x, kept = np.array([2.0, 7, 3]), np.array([True, False, True])
    actual = getattr(xp, name).reduce(xp.asarray(x), initial=5, where=xp.asarray(kept))
    assert actual == pytest.approx(getattr(np, name).reduce(x, initial=5, where=kept), 1e-14)


@pytest.mark.usefixtures("engine")
@pytest.mark.parametrize("initial", [0, 1e-300])
@pytest.mark.parametrize("axis", [0, (2, 0), None])
@pytest.mark.parametrize("keepdims", [False, True])
def test_a_product_starts_from_its_initial_value(initial, axis, keepdims):
    x = np.arange(1.0, 13).reshape(2, 3, 2)
    x[:, 0, 0] = 1e200
    options = {"axis": axis, "initial": initial, "keepdims": keepdims}
    actual = np.asarray(xp.prod(xp.asarray(x), **options))
    np.testing.assert_allclose(actual, np.prod(x, **options), rtol=1e-14, strict=True)


@pytest.mark.usefixtures("engine")
@pytest.mark.parametrize(
    "call",
    [
        lambda m, x, axis: m.take(x, [0, 0], axis=axis),
        lambda m, x, axis: m.repeat(x, 2, axis=axis),
        lambda m, x, axis: m.argsort(x, axis=axis),
        lambda m, x, axis: m.argpartition(x, 0, axis=axis),
        lambda m, x, axis: m.compress([True], x, axis=axis),
        lambda m, x, axis: m.packbits(x, axis=axis),
        lambda m, x, axis: m.unpackbits(x, axis=axis),
    ],
)
def test_a_0d_array_serves_as_a_vector_where_it_does_in_numpy(call):
    x = np.array(3, np.uint8)
    for axis in (0, -1):
        assert call(xp, xp.asarray(x), axis).tolist() == call(np, x, axis).tolist()
    with pytest.raises(np.exceptions.AxisError):
        call(xp, xp.asarray(x), 1)
