"""SciPy's special functions, as its users call them."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import scipy.special

from .case import Case

#: For each function, a letter for each argument: large, positive, a share, or normal.
_ARGUMENTS = {
    "l": "gamma gammaln gammasgn rgamma psi i0 i0e i1 i1e j0 j1 k0 k0e k1 k1e exp1 expi cbrt",
    "n": "erf erfc log_ndtr expit sinc exprel exp2 exp10 cosm1",
    "s": "ndtri erfinv entr",
    "lp": "gammainc gammaincc chdtrc betaln zeta kl_div pseudo_huber",
    "ls": "gammaincinv poch binom",
    "ln": "stdtr boxcox huber",
    "lps": "betainc betaincinv",
}

_MODULES = {"CuPy": "cupyx.scipy.special", "PyTorch": "torch.special"}


@cache
def _data(dtype: str, size: int, letters: str) -> Any:
    def make(rng: np.random.Generator) -> list[Any]:
        draws = {
            "l": partial(rng.uniform, 1.01, 20),
            "p": partial(rng.uniform, 0.1, 20),
            "s": partial(rng.uniform, 0.001, 0.999),
            "n": rng.standard_normal,
        }
        return [draws[letter](size).astype(dtype) for letter in letters]

    return make


def _call(function: Any, xp: Any, *arrays: Any) -> Any:
    return function(*arrays)


def _lacking(name: str) -> frozenset[str]:
    """The peers for which SciPy would compute a function on the CPU, which takes seconds."""
    return frozenset(
        peer
        for peer, module in _MODULES.items()
        if not importlib.util.find_spec(module.partition(".")[0])
        or not hasattr(importlib.import_module(module), name)
    )


def special(device: str) -> Iterator[Case]:
    size = 2**19 if device == "cpu" else 2**24
    for dtype in ("float32", "float64"):
        for letters, names in _ARGUMENTS.items():
            for name in names.split():
                run = partial(_call, getattr(scipy.special, name))
                data = _data(dtype, size, letters)
                lacking = _lacking(name) if device == "gpu" else frozenset()
                if lacking != set(_MODULES):
                    yield Case(f"{name}, {dtype}", data, run, None, True, left_out=lacking)
