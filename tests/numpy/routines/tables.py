"""Tables of calls, written once with `np` and run with NumPy and with us.

A table is text with a call on each line. A line may have statements before its last expression,
parted by semicolons, and may go on in lines that are indented further. It takes its data from
`DATA` by name.
"""

import warnings

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import allowing_empty_slices, array, assert_same, default_device, sample


def _gaps():
    data = sample((5, 6), "float64", 7)
    data[sample((5, 6), "uint8", 1) < 70] = data[1] = np.nan
    data[3] = np.arange(6)
    return data


DATA = {
    "s": np.array(1.5),  # a scalar
    "v": sample(7, "float64"),
    "w": sample(7, "float64", 1),
    "u": sample(3, "float64", 2),
    "t": np.cumsum(np.abs(sample(7, "float64", 3)) + 0.1),  # positive and rising
    "m": sample((4, 5), "float64", 4),
    "q": sample((4, 4), "float64", 5),
    "c": sample((2, 3, 4), "float64", 6),
    "n": _gaps(),  # scattered NaN, a row of nothing else, and a row with none
    "f": np.array([1, np.inf, 2, np.nan, -np.inf, 3, 3]),
    "z": sample(7, "complex128"),
    "i": np.array([3, 1, 4, 1, 5, 0, 2]),
    "k": (sample((4, 5), "uint8") % 4).astype("int32"),
    "b": sample(7, "bool", 2),
    "e": np.zeros(0),
    "o": np.zeros((0, 3)),
    "long": sample(1500, "float64", 8),
}


def lines(table):
    return [line.strip() for line in table.replace("\n" + " " * 8, " ").strip().splitlines()]


def each(table):
    return pytest.mark.parametrize("call", lines(table))


def run(call, namespace, convert=np.array, **given):
    *statements, expression = call.split("; ")
    scope = {name: convert(data) for name, data in DATA.items()}
    scope |= {"np": namespace, "nan": np.nan, "inf": np.inf, **given}
    with allowing_empty_slices():
        exec("\n".join(statements), scope)
        return eval(expression, scope)


def reference(call, convert=np.array, **given):
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return run(call, np, convert, **given)


def assert_agrees(actual, expected, ulps, single=False):
    if isinstance(expected, list | tuple):
        assert (isinstance(actual, list), len(actual)) == (
            isinstance(expected, list),
            len(expected),
        )
        for pair in zip(actual, expected, strict=True):
            assert_agrees(*pair, ulps, single)
    elif not isinstance(expected, np.ndarray | np.generic):
        assert actual == expected
    else:
        assert actual.device == default_device()
        if single and expected.dtype.char in "dD":
            expected = expected.astype(expected.dtype.char.replace("d", "f").replace("D", "F"))
        sizes = np.abs(expected[np.isfinite(expected)].astype(complex))
        assert_same(actual, expected, ulps, sizes.max(initial=0))


def check(call, ulps=32):
    assert_agrees(run(call, xp, array), reference(call), ulps)


def _single(data):
    return data.astype({"d": "f", "D": "F"}.get(data.dtype.char, data.dtype))


def check_error(call):
    """We raise what NumPy does, and name the function."""
    with pytest.raises(Exception) as expected:
        reference(call)
    kind = next(k for k in expected.type.__mro__ if k.__module__ == "builtins")
    name = call.split("; ")[-1].removeprefix("np.").split("(")[0].split("[")[0].split(".")[-1]
    for engine in "auto", "mlx":
        with xp.config(engine=engine), pytest.raises(kind, match=name):
            xp.eval(run(call, xp, array))


def check_composed(call):
    """The call reads nothing, keeps float32, and has the derivative of NumPy's function.

    The derivative is taken along one direction in all the real data at once.
    """
    with xp.profile() as profile:
        result = run(call, xp, lambda data: array(_single(data)))
    assert profile.evaluations == 0
    check_smooth(call, result)


def check_smooth(call, result=None):
    """As `check_composed`, for a call that has to read something."""
    names = [name for name, data in DATA.items() if data.dtype == "float64" and name in call]
    result = run(call, xp, lambda data: array(_single(data))) if result is None else result
    expected = reference(call)
    assert_agrees(result, expected, 256, single=True)

    weights = sample(expected.shape, "float64", 9)
    directions = {name: sample(DATA[name].shape, "float64", 10 + len(name)) for name in names}

    def loss(namespace, convert, given):
        values = run(call, namespace, convert, **given)
        return (namespace.where(namespace.isnan(values), 0, values) * convert(weights)).sum()

    def moved(step):
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return loss(np, np.array, {n: DATA[n] + step * d for n, d in directions.items()})

    slopes = xp.grad(lambda given: loss(xp, array, given))({n: array(DATA[n]) for n in names})
    slope = sum(float((slopes[name] * array(d)).sum()) for name, d in directions.items())
    assert slope == pytest.approx((moved(1e-6) - moved(-1e-6)) / 2e-6, rel=1e-5, abs=1e-7)
