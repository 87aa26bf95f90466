"""The error for a name of NumPy's that this namespace leaves out."""

import numpy as np

_GROUPS = {
    "arrays hold only numbers, so keep text in NumPy's arrays or in lists": """
        bytes_ char str_ strings
    """,
    "arrays hold only numbers, so keep dates in NumPy's arrays or in pandas": """
        busday_count busday_offset busdaycalendar datetime64 datetime_as_string datetime_data
        is_busday isnat timedelta64
    """,
    "arrays hold only numbers, so keep objects in NumPy's arrays or in lists": "object_",
    "there are no records, so use a dict of arrays": "fromregex rec recarray record void",
    "use two-dimensional arrays, with @ for the product": "asmatrix bmat matlib matrix",
    "there is no extended precision, so use float64 or complex128": """
        clongdouble complex256 float128 longdouble
    """,
    "iterate over x.flat, ndindex or ndenumerate": "nested_iters",
    "use asarray(numpy.memmap(...), copy=False), which shares its memory": "memmap",
}
_ADVICE = {name: advice for advice, names in _GROUPS.items() for name in names.split()}


def error_for(name: str) -> AttributeError:
    message = f"module 'mlx_array_api' has no attribute {name!r}"
    if name in _ADVICE:
        message += f". NumPy's {name} is left out: {_ADVICE[name]}"
    elif name in np.__all__ and not name.startswith("_"):
        message += f". NumPy's {name} is left out: use numpy.{name}, and asarray on what it gives"
    return AttributeError(message)
