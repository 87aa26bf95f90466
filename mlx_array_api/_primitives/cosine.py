"""A whole cosine or sine transform, for the host, where SciPy's kernel needs no temporaries.

Elsewhere, and under a transform, it is composed from Fourier transforms.
"""

from __future__ import annotations

from importlib import import_module

from .._base import parallel
from .base import Primitive, Value, like_first


def _host(
    x: Value, name: str, type: int, axes: tuple[int, ...], norm: str | None, orthogonal: bool
) -> Value:
    kernel = getattr(import_module("scipy.fft"), name)
    return kernel(
        x, type, None, axes, norm, False, parallel.thread_count(), orthogonalize=orthogonal
    )


#: It is recorded only under the engine "auto", and so needs no lowering.
COSINE = Primitive("cosine", like_first, None, _host)  # type: ignore[arg-type]
