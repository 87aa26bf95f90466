"""`numpy.testing`, whose assertions are given NumPy's arrays and scalars in place of ours."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from .._array.array import Array


def _plain(x: Any) -> Any:
    if isinstance(x, Array):
        return np.array(x)[()]
    if type(x) in (list, tuple):
        return type(x)(map(_plain, x))
    return {key: _plain(value) for key, value in x.items()} if type(x) is dict else x


def __getattr__(name: str) -> Any:
    if name.startswith("_") and name != "__all__":
        raise AttributeError(f"module 'mlx_array_api.testing' has no attribute {name!r}")
    member = getattr(np.testing, name)
    if not name.startswith("assert_") or name.startswith(
        ("assert_raises", "assert_warns", "assert_no_")
    ):
        return member
    return taking_our_arrays(member)


def taking_our_arrays(member: Any) -> Any:
    @functools.wraps(member)
    def check(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return member(*_plain(args), **_plain(kwargs))

    return check
