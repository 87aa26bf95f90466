"""Every public name is a promise. To add or drop one, change its list here on purpose."""

import inspect
from importlib import import_module

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api import _bridge
from mlx_array_api._numpy import MODULES, routines
from mlx_array_api._transforms import public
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
NUMPY = """
    False_ True_ absolute allclose amax amin angle arccos arccosh arcsin arcsinh arctan arctan2
    arctanh around array array2string array_equal array_equiv array_repr array_str asanyarray
    asarray_chkfinite ascontiguousarray asfortranarray base_repr binary_repr bitwise_count
    bitwise_not bool_ byte cbrt cdouble character complexfloating concatenate conjugate copy
    csingle cumprod cumsum deg2rad degrees divmod double dtype errstate euler_gamma
    exceptions exp2 fabs fix flexible float_power floating fmax fmin fmod format_float_positional
    format_float_scientific frexp frompyfunc gcd generic get_printoptions geterr half heaviside
    inexact int_ intc integer intp invert isclose iscomplex iscomplexobj isfortran isneginf
    isposinf isreal isrealobj isscalar issubdtype iterable lcm ldexp left_shift logaddexp2 long
    longlong may_share_memory min_scalar_type mod modf nan_to_num ndarray ndim
    number power printoptions promote_types rad2deg radians ravel real_if_close require
    right_shift rint set_printoptions seterr shape shares_memory short signedinteger sinc single
    size spacing testing transpose true_divide typing ubyte ufunc uint uintc uintp ulong ulonglong
    unsignedinteger ushort
    getbufsize geterrcall mintypecode sctypeDict setbufsize seterrcall
    broadcast common_type dtypes emath flatiter little_endian ma nditer polynomial
"""
ARRAY = """
    T all any argmax argmin argpartition argsort as_integer_ratio astype at base bit_count
    getfield
    byteswap choose clip compress conj conjugate copy ctypes cumprod cumsum data device diagonal
    dot dtype dump dumps fill flags flat flatten hex imag is_integer item itemsize mT max mean min
    nbytes ndim nonzero partition prod put ravel real repeat reshape resize round searchsorted
    setflags shape size sort squeeze std strides sum swapaxes take to_device tobytes tofile tolist
    trace transpose var view denominator numerator to_numpy
"""
DTYPE = """
    alignment base byteorder char descr fields flags hasobject isalignedstruct isbuiltin isnative
    itemsize kind metadata name names ndim newbyteorder num shape str subdtype type
"""
# It knows one of our dtypes by an attribute `dtype`, where later ones use `__numpy_dtype__`.
OLD_NUMPY = np.lib.NumpyVersion(np.__version__) < "2.4.0"

CLASSES = {
    xp.Array: ARRAY,
    xp.DType: DTYPE + " dtype" * OLD_NUMPY,
    xp.Device: "name",
    type(xp.zeros(1).at[0]): "add divide get max maximum min minimum multiply power set subtract",
}


def test_the_namespace_has_its_listed_names():
    # The tests of the routines and of the transforms list theirs.
    elsewhere = [*routines.MODULES.values(), *public.__all__]
    elsewhere += getattr(_bridge, "__all__", ["lift"])
    check_module(xp, " ".join([STANDARD, BEYOND_THE_STANDARD, NUMPY, *elsewhere]))


@pytest.mark.parametrize("module", MODULES)
def test_type_checkers_see_the_names_that_are_loaded_late(module):
    assert sorted(import_module(f"mlx_array_api._numpy.{module}").__all__) == sorted(
        MODULES[module].split()
    )
    assert f"from ._numpy.{module} import *" in inspect.getsource(xp)


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
def test_a_class_has_its_listed_members(cls):
    check_class(cls, CLASSES[cls])
