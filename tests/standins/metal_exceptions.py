"""The tests that fail on Metal, or on its stand-in, and why. They still run."""

import re

_SUBNORMALS = "Metal flushes float32 subnormals to zero, and these operands or results have some"


def _cases(test, names, suffix=""):
    """The cases of a test that follow its engine with one of these names."""
    return rf"{test}\[(auto|mlx)-({'|'.join(names.split())}){suffix}[-\]]"


#: Patterns for the names of tests under `tests/`, with the reason that each fails.
EXCEPTIONS = dict.fromkeys(
    [
        _cases(
            "api/test_values.py::test_agrees_with_numpy",
            "atan2 divide0 exp multiply0 pow1 reciprocal0",
        ),
        _cases("numpy/test_elementwise.py::test_agrees_with_numpy", "deg2rad ldexp spacing"),
        # tests/backends/metal/test_accuracy.py holds these to the same bound on normal numbers.
        _cases(
            "properties/test_accuracy.py::test_within_the_bound",
            "add atan2 divide exp expm1 floor_divide hypot log log10 log2 logaddexp multiply pow "
            "reciprocal remainder sign sin sqrt subtract tanh",
            "-float32",
        ),
        _cases(
            "properties/test_accuracy.py::test_within_the_bound",
            "abs divide exp multiply reciprocal",
            "-complex64",
        ),
        "properties/test_programs.py::test_(small|large)_programs",
        _cases("special/test_special.py::test_the_fit_for_the_inverses_holds_\\w+", "float32"),
        _cases("special/test_special.py::test_special_values", "erfcx erfinv", "-float32"),
        _cases("special/test_special.py::test_two_arguments", "xlog1py xlogy", "-float32"),
        _cases("traps/test_values.py::test_elementwise", "exp-operands1 logaddexp-operands6"),
    ],
    _SUBNORMALS,
)


def reason_to_fail(test):
    return next((why for name, why in EXCEPTIONS.items() if re.match(f"tests/{name}", test)), None)
