"""The calls by which each function of `fft` is compared with NumPy."""

from dataclasses import replace

import numpy as np

from tests.api.harness import BIG, DTYPE, Call, Row, X, rows
from tests.api.rows import ANY_SHAPE, CUBE, EMPTY, INEXACT, VECTOR
from tests.support import FLOATS, LARGE

CLOSE = {"ulps": 8, "normwise": True}
NORMS = ("backward", "ortho", "forward")
ONE_AXIS = "fft ifft rfft irfft hfft ihfft"
TWO_AXES = "fft2 ifft2 rfft2 irfft2"
MANY_AXES = "fftn ifftn rfftn irfftn"


def frequencies(function):
    return lambda n, d, dtype: function(n, d).astype(dtype)


TABLE = [
    *rows(
        ONE_AXIS,
        [
            *[Call(VECTOR, norm=norm) for norm in NORMS],
            *[Call(CUBE, n=n, axis=1, norm="ortho") for n in (1, 3, 4, 11)],
            Call(X(2)),
            Call(EMPTY),
        ],
        **CLOSE,
    ),
    *rows(ONE_AXIS, [Call(X(*BIG), axis=0)], dtypes=INEXACT, **CLOSE),
    *rows(
        MANY_AXES,
        [
            *[Call(CUBE, norm=norm) for norm in NORMS],
            Call(VECTOR),
            Call(CUBE, axes=(2, 0)),
            Call(CUBE, s=(2, 7), axes=(-1, 1), norm="forward"),
            Call(CUBE, s=(5, -1), axes=(0, 1)),
            Call(CUBE, s=(6, 3), axes=(-2, -1)),
            Call(EMPTY, axes=(0, 2)),
        ],
        **CLOSE,
    ),
    *rows(MANY_AXES, [Call(X(*BIG))], dtypes=INEXACT, **CLOSE),
    *[
        Row(
            function.__name__,
            [Call(n, d=d, dtype=DTYPE) for n, d in [(1, 1), (2, 1), (7, 0.1), (8, -3), (LARGE, 2)]],
            reference=frequencies(function),
            dtypes=FLOATS,
        )
        for function in (np.fft.fftfreq, np.fft.rfftfreq)
    ],
    *rows(
        "fftshift ifftshift",
        [*map(Call, ANY_SHAPE[1:]), *[Call(CUBE, axes=axes) for axes in (0, (2, 1), [-1])]],
    ),
]
ROWS = [replace(row, name=f"fft.{row.name}") for row in TABLE]
