"""The Python array API standard on lazy MLX arrays."""

import importlib as _importlib
import typing as _typing
from math import e, inf, nan, pi

from ._backends import installation as _installation  # noqa: F401  (it must be first to load MLX)

# isort: split
from . import _numpy, _old_pickles
from ._api import dispatch as _dispatch
from ._api.creation import (
    arange,
    asarray,
    diag,
    empty,
    empty_like,
    eye,
    from_dlpack,
    full,
    full_like,
    linspace,
    logspace,
    meshgrid,
    ones,
    ones_like,
    tril,
    triu,
    zeros,
    zeros_like,
)
from ._api.data_types import astype, can_cast, finfo, iinfo, isdtype, result_type
from ._api.elementwise import (
    abs,
    acos,
    acosh,
    add,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    bitwise_and,
    bitwise_invert,
    bitwise_left_shift,
    bitwise_or,
    bitwise_right_shift,
    bitwise_xor,
    ceil,
    clip,
    conj,
    copysign,
    cos,
    cosh,
    divide,
    equal,
    exp,
    expm1,
    floor,
    floor_divide,
    greater,
    greater_equal,
    hypot,
    imag,
    isfinite,
    isinf,
    isnan,
    less,
    less_equal,
    log,
    log1p,
    log2,
    log10,
    logaddexp,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    maximum,
    minimum,
    multiply,
    negative,
    nextafter,
    not_equal,
    positive,
    pow,
    real,
    reciprocal,
    remainder,
    round,
    sign,
    signbit,
    sin,
    sinh,
    sqrt,
    square,
    subtract,
    tan,
    tanh,
    trunc,
)
from ._api.indexing import take, take_along_axis
from ._api.info import __array_namespace_info__
from ._api.linear_algebra import matmul, matrix_transpose, tensordot, vecdot
from ._api.manipulation import (
    broadcast_arrays,
    broadcast_shapes,
    broadcast_to,
    concat,
    expand_dims,
    flip,
    moveaxis,
    permute_dims,
    repeat,
    reshape,
    roll,
    squeeze,
    stack,
    swapaxes,
    tile,
    unstack,
)
from ._api.nan_statistics import nanmax, nanmean, nanmin, nanprod, nanstd, nansum, nanvar
from ._api.searching import argmax, argmin, count_nonzero, nonzero, searchsorted, where
from ._api.sets import isin, unique_all, unique_counts, unique_inverse, unique_values
from ._api.sorting import argsort, sort
from ._api.statistics import cumulative_prod, cumulative_sum, max, mean, min, prod, std, sum, var
from ._api.utility import all, any, diff
from ._array.array import Array
from ._base.config import config
from ._base.devices import Device
from ._base.dtypes import (
    DType,
    bfloat16,
    bool,
    complex64,
    complex128,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)
from ._explain import explain
from ._numpy import missing as _missing
from ._runtime.profile import profile
from ._show_config import show_config

__version__ = "0.3.0"
__array_api_version__ = "2025.12"
newaxis = None

__all__ = [
    "Array",
    "DType",
    "Device",
    "__array_api_version__",
    "__array_namespace_info__",
    "__version__",
    "abs",
    "acos",
    "acosh",
    "add",
    "all",
    "any",
    "arange",
    "argmax",
    "argmin",
    "argsort",
    "asarray",
    "asin",
    "asinh",
    "astype",
    "async_eval",
    "atan",
    "atan2",
    "atanh",
    "bfloat16",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "bool",
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "can_cast",
    "ceil",
    "clip",
    "complex64",
    "complex128",
    "concat",
    "config",
    "conj",
    "copysign",
    "cos",
    "cosh",
    "count_nonzero",
    "cumulative_prod",
    "cumulative_sum",
    "diag",
    "diff",
    "divide",
    "e",
    "empty",
    "empty_like",
    "equal",
    "eval",
    "exp",
    "expand_dims",
    "explain",
    "expm1",
    "eye",
    "fft",
    "finfo",
    "flip",
    "float16",
    "float32",
    "float64",
    "floor",
    "floor_divide",
    "from_dlpack",
    "frombuffer",
    "full",
    "full_like",
    "greater",
    "greater_equal",
    "hypot",
    "iinfo",
    "imag",
    "inf",
    "int8",
    "int16",
    "int32",
    "int64",
    "is_evaluated",
    "isdtype",
    "isfinite",
    "isin",
    "isinf",
    "isnan",
    "less",
    "less_equal",
    "linalg",
    "linspace",
    "load",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logspace",
    "matmul",
    "matrix_transpose",
    "max",
    "maximum",
    "mean",
    "meshgrid",
    "min",
    "minimum",
    "moveaxis",
    "multiply",
    "nan",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
    "negative",
    "newaxis",
    "nextafter",
    "nonzero",
    "not_equal",
    "ones",
    "ones_like",
    "permute_dims",
    "pi",
    "positive",
    "pow",
    "prod",
    "profile",
    "random",
    "real",
    "reciprocal",
    "remainder",
    "repeat",
    "reshape",
    "result_type",
    "roll",
    "round",
    "save",
    "save_safetensors",
    "savez",
    "savez_compressed",
    "searchsorted",
    "show_config",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sort",
    "special",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "std",
    "subtract",
    "sum",
    "swapaxes",
    "synchronize",
    "take",
    "take_along_axis",
    "tan",
    "tanh",
    "tensordot",
    "tile",
    "to_mlx",
    "tril",
    "triu",
    "trunc",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
    "unstack",
    "var",
    "vecdot",
    "where",
    "zeros",
    "zeros_like",
]

_old_pickles.install()
_dispatch.publish(globals())

# What follows is imported when it is first used, so that importing the package stays quick.
if _typing.TYPE_CHECKING:
    from . import fft, linalg, random, special
    from ._bridge import *  # noqa: F403
    from ._io import frombuffer, load, save, save_safetensors, savez, savez_compressed
    from ._lazy import async_eval, eval, is_evaluated, synchronize, to_mlx
    from ._numpy.aliases import *  # noqa: F403
    from ._numpy.arrays import *  # noqa: F403
    from ._numpy.bits import *  # noqa: F403
    from ._numpy.comparisons import *  # noqa: F403
    from ._numpy.elementwise import *  # noqa: F403
    from ._numpy.iterators import *  # noqa: F403
    from ._numpy.modules import *  # noqa: F403
    from ._numpy.routines import *  # noqa: F403
    from ._numpy.settings import *  # noqa: F403
    from ._numpy.types import *  # noqa: F403
    from ._numpy.vectorizing import *  # noqa: F403
    from ._transforms.public import *  # noqa: F403
else:
    _SUBPACKAGES = ("fft", "linalg", "random", "special")
    _LATE = {
        "._io": "frombuffer load save save_safetensors savez savez_compressed",
        "._lazy": "async_eval eval is_evaluated synchronize to_mlx",
    }
    _HOMES = _numpy.HOMES | {name: home for home in _LATE for name in _LATE[home].split()}
    _LISTED = [*__all__, *_numpy.HOMES]
    del __all__  # `__getattr__` gives it, with the names of the transforms

    def _import(module):
        return _importlib.import_module(module, __name__)

    def _transform_homes():
        return {
            name: home
            for home in ("._transforms.public", "._bridge")
            for name in _import(home).__all__
        }

    def __getattr__(name):
        if name in _SUBPACKAGES:
            value = _import(f".{name}")
        elif name == "__all__":
            value = [*_LISTED, *_transform_homes()]
        elif home := _HOMES.get(name) or (
            not name.startswith("_") and _transform_homes().get(name)
        ):
            value = _dispatch.public(__name__, getattr(_import(home), name))
        else:
            raise _missing.error_for(name)
        globals()[name] = value
        return value

    def __dir__():
        return sorted({*globals(), *__getattr__("__all__")})
