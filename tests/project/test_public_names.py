"""Every public name is a promise. To add or drop one, change its list here on purpose."""

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api import _bridge, _transforms
from mlx_array_api._numpy import routines
from tests.names import check_class, check_module

STANDARD = """
    Device __array_api_version__ __array_namespace_info__ abs acos acosh add all any arange
    argmax argmin argsort asarray asin asinh astype atan atan2 atanh bitwise_and bitwise_invert
    bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor bool broadcast_arrays
    broadcast_shapes broadcast_to can_cast ceil clip complex128 complex64 concat conj copysign
    cos cosh count_nonzero cumulative_prod cumulative_sum diff divide e empty empty_like equal
    exp expand_dims expm1 eye fft finfo flip float32 float64 floor floor_divide from_dlpack full
    full_like greater greater_equal hypot iinfo imag inf int16 int32 int64 int8 isdtype isfinite
    isin isinf isnan less less_equal linalg linspace log log10 log1p log2 logaddexp logical_and
    logical_not logical_or logical_xor matmul matrix_transpose max maximum mean meshgrid min
    minimum moveaxis multiply nan negative newaxis nextafter nonzero not_equal ones ones_like
    permute_dims pi positive pow prod real reciprocal remainder repeat reshape result_type roll
    round searchsorted sign signbit sin sinh sort sqrt square squeeze stack std subtract sum
    take take_along_axis tan tanh tensordot tile tril triu trunc uint16 uint32 uint64 uint8
    unique_all unique_counts unique_inverse unique_values unstack var vecdot where zeros
    zeros_like
"""
BEYOND_THE_STANDARD = """
    Array DType __version__ async_eval bfloat16 config diag eval explain float16 frombuffer
    is_evaluated load logspace nanmax nanmean nanmin nanprod nanstd nansum nanvar profile random
    save save_safetensors savez savez_compressed show_config special swapaxes synchronize to_mlx
"""
ARRAY = """
    T all any argmax argmin argsort astype at clip conj conjugate copy cumprod cumsum device
    diagonal dot dtype fill flatten imag item itemsize mT max mean min nbytes ndim nonzero prod
    ravel real repeat reshape round searchsorted shape size sort squeeze std sum swapaxes take
    to_device tobytes tolist trace transpose var view
"""
# It knows one of our dtypes by an attribute `dtype`, where later ones use `__numpy_dtype__`.
OLD_NUMPY = np.lib.NumpyVersion(np.__version__) < "2.4.0"

CLASSES = {
    xp.Array: ARRAY,
    xp.DType: "itemsize kind name type" + " dtype" * OLD_NUMPY,
    xp.Device: "name",
    type(xp.zeros(1).at[0]): "add divide get max maximum min minimum multiply power set subtract",
}


def test_the_namespace_has_its_listed_names():
    # The tests of the routines and of the transforms list theirs.
    elsewhere = [*routines.MODULES.values(), *_transforms.__all__]
    elsewhere += getattr(_bridge, "__all__", ["lift"])
    check_module(xp, " ".join([STANDARD, BEYOND_THE_STANDARD, *elsewhere]))


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
def test_a_class_has_its_listed_members(cls):
    check_class(cls, CLASSES[cls])
