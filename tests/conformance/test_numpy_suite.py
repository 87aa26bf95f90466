"""NumPy's own tests: what their `np` is, which are left out, and which may fail."""

import numpy as np
import pytest

import mlx_array_api as xp
from conformance import expected
from conformance.numpy_suite import scope
from conformance.numpy_suite.binding import Binding
from conformance.results import Result, Target


def imported(source, file="numpy/lib/tests/test_example.py"):
    binding = Binding()
    binding.collecting = False
    names = {"__file__": file, "__builtins__": {"__import__": binding._bound_import}}
    exec(source, names)
    return names


def test_a_test_file_gets_our_names_by_any_path():
    names = imported(
        "import numpy as np; from numpy.linalg import svd; from numpy._core.umath import sqrt"
    )
    assert (names["np"].fft.fft, names["svd"], names["sqrt"]) == (
        xp.fft.fft,
        xp.linalg.svd,
        xp.sqrt,
    )
    with pytest.raises(AttributeError, match="left out"):  # and never NumPy's in place of ours
        names["np"].nested_iters  # noqa: B018
    assert imported("import numpy as np", "numpy/testing/utils.py")["np"] is np


@pytest.mark.parametrize("name", ["longdouble", "matrix", "_core.multiarray._reconstruct"])
def test_a_name_out_of_scope_skips_the_test(name):
    with pytest.raises(pytest.skip.Exception):
        imported(f"import numpy as np; np.{name}")


@pytest.mark.parametrize(
    ("data", "dtype", "refused"),
    [
        (["a"], None, True),
        ([2**70], None, True),
        (1, "M8", True),
        (1, ">f4", True),
        (1, "float7", False),
        (300, "int8", False),
    ],
)
def test_only_dtypes_that_numpy_has_and_we_lack_are_out_of_scope(data, dtype, refused):
    with pytest.raises((TypeError, OverflowError)) as caught:
        xp.asarray(data, dtype)
    assert scope.is_refusal(caught.value) == refused


def test_an_unlisted_failure_is_not_expected():
    result = Result("numpy", Target(engine="auto"), {}, {})
    pattern = next(name for name in expected.listed(result) if name.endswith("[*]"))
    result.failures = dict.fromkeys([pattern.replace("*", "x"), "numpy/new.py::test"], "")
    assert expected.unexpected(result) == ["numpy/new.py::test"]
