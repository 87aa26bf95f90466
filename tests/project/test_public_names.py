"""Every public name is a promise. To add or drop one, change its list here on purpose."""

import inspect

import numpy as np
import pytest

import mlx_array_api as xp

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
    Array DType __version__ async_eval bfloat16 checkpoint compile config custom_function diag
    eval explain float16 frombuffer grad is_evaluated jvp lift load logspace nanmax nanmean
    nanmin nanprod nanstd nansum nanvar profile random save save_safetensors savez
    savez_compressed show_config special swapaxes synchronize to_mlx value_and_grad vjp vmap
"""
LINALG = """
    LinAlgError cholesky cross det diagonal eig eigh eigvals eigvalsh inv matmul matrix_norm
    matrix_power matrix_rank matrix_transpose outer pinv qr slogdet solve svd svdvals tensordot
    trace vecdot vector_norm
"""
FFT = """
    fft fftfreq fftn fftshift hfft ifft ifftn ifftshift ihfft irfft irfftn rfft rfftfreq rfftn
"""
SPECIAL = """
    entr erf erfc erfcx erfinv expit log_ndtr logit ndtr ndtri rel_entr xlog1py xlogy
"""
RANDOM = """
    Generator default_rng
"""
ARRAY = """
    T all any argmax argmin argsort astype at clip conj conjugate copy cumprod cumsum device
    diagonal dot dtype fill flatten imag item itemsize mT max mean min nbytes ndim nonzero prod
    ravel real repeat reshape round searchsorted shape size sort squeeze std sum swapaxes take
    to_device tobytes tolist trace transpose var view
"""
# It knows one of our dtypes by an attribute `dtype`, where later ones use `__numpy_dtype__`.
OLD_NUMPY = np.lib.NumpyVersion(np.__version__) < "2.4.0"

MODULES = {
    xp: STANDARD + BEYOND_THE_STANDARD,
    xp.linalg: LINALG,
    xp.fft: FFT,
    xp.special: SPECIAL,
    xp.random: RANDOM,
}
CLASSES = {
    xp.Array: ARRAY,
    xp.DType: "itemsize kind name type" + " dtype" * OLD_NUMPY,
    xp.Device: "name",
    xp.custom_function: "jvp vjp vmap",
    xp.random.Generator: "integers normal permutation random standard_normal uniform",
    type(xp.zeros(1).at[0]): "add divide get max maximum min minimum multiply power set subtract",
}


def visible(owner):
    return [name for name in dir(owner) if not name.startswith("_")]


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_a_module_has_its_listed_names_and_no_others(module):
    names = sorted(MODULES[module].split())
    assert sorted(module.__all__) == names
    assert [name for name in names if not hasattr(module, name)] == []
    assert [name for name in visible(module) if name not in names] == []


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
def test_a_class_has_its_listed_members_and_no_others(cls):
    assert visible(cls) == sorted(CLASSES[cls].split())


@pytest.mark.parametrize("owner", [*MODULES, *CLASSES], ids=lambda owner: owner.__name__)
def test_every_function_class_and_property_has_a_docstring(owner):
    members = {name: getattr(owner, name) for name in (MODULES | CLASSES)[owner].split()}
    documentable = {
        name: member
        for name, member in {**members, owner.__name__: owner}.items()
        if callable(member) or inspect.ismodule(member) or isinstance(member, property)
    }
    assert [name for name, member in documentable.items() if not member.__doc__] == []
