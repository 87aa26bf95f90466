"""The libraries that are compared, behind one interface."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import mlx.core as mx
import numpy as np

import mlx_array_api


@dataclass
class Contender:
    name: str
    xp: Any
    #: Makes one of the library's arrays from NumPy's.
    put: Callable[[Any], Any]
    to_numpy: Callable[[Any], Any] = np.asarray
    #: Waits for results on a GPU. On the CPU they are read with `to_numpy` instead.
    wait: Callable[[Any], object] | None = None
    context: Callable[[], AbstractContextManager[Any]] = nullcontext
    #: Compiles a function of arrays. Such a contender takes part only in the chains.
    compile: Callable[[Callable[..., Any]], Callable[..., Any]] | None = None
    #: Whether SciPy and scikit-learn run on it.
    complete: bool = True

    def finish(self, results: tuple[Any, ...]) -> object:
        return self.wait(results) if self.wait else [self.to_numpy(x) for x in results]


def _mlx_array(data: Any) -> mx.array:
    if data.dtype == np.complex128:
        raise TypeError("MLX has no complex128")
    return mx.array(data, dtype=mx.float64 if data.dtype == np.float64 else None)


def _on_card(data: Any) -> mx.array:
    """Data in the GPU's own memory, as its peers have it, even where MLX would leave it in the
    host's and go on to reuse that buffer for results."""
    host = _mlx_array(data)
    mx.clear_cache()
    array = mx.where(mx.array(True), host, host)
    mx.eval(array)
    mx.synchronize()
    del host
    mx.clear_cache()
    return array


def _ours(engine: str, device: str) -> Contender:
    xp = mlx_array_api
    on_gpu = device == "gpu"
    return Contender(
        "mlx_array_api" if engine == "auto" else 'engine="mlx"',
        xp,
        (lambda data: xp.asarray(_on_card(data))) if on_gpu else xp.asarray,
        np.array if on_gpu else np.asarray,
        xp.eval if on_gpu else None,
        lambda: xp.config(engine=engine, device=device),
    )


def _raw_mlx(device: str, compiled: bool) -> Contender:
    on_gpu = device == "gpu"
    return Contender(
        "mx.compile" if compiled else "raw MLX",
        mx,
        _on_card if on_gpu else _mlx_array,
        wait=mx.eval if on_gpu else None,
        context=lambda: mx.stream(mx.gpu if on_gpu else mx.cpu),
        compile=mx.compile if compiled else None,
        complete=False,
    )


def _compat(library: str) -> Any:
    # SciPy ships a copy of array-api-compat, for machines that lack the package.
    for package in ("array_api_compat", "scipy._external.array_api_compat"):
        try:
            return importlib.import_module(f"{package}.{library}")
        except ModuleNotFoundError:
            continue
    raise ModuleNotFoundError("the benchmarks need array-api-compat")


def _torch(device: str) -> Contender:
    torch = importlib.import_module("torch")
    target = "cpu" if device == "cpu" else "cuda" if torch.cuda.is_available() else "mps"
    return Contender(
        "PyTorch",
        _compat("torch"),
        lambda data: torch.tensor(data, device=target),
        lambda x: x.cpu().resolve_conj().numpy() if torch.is_tensor(x) else np.asarray(x),
        None if device == "cpu" else lambda _: getattr(torch, target).synchronize(),
    )


def _cupy(device: str) -> Contender:
    cupy = importlib.import_module("cupy")
    wait = cupy.cuda.Device().synchronize
    return Contender("CuPy", _compat("cupy"), cupy.asarray, cupy.asnumpy, lambda _: wait())


def _jax(device: str) -> Contender:
    jax = importlib.import_module("jax")
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    return Contender("JAX", jax.numpy, jax.numpy.asarray)


def _numexpr(device: str) -> Contender:
    numexpr = importlib.import_module("numexpr")

    def compile(function: Any) -> Callable[..., Any]:
        return lambda a, b, c: numexpr.evaluate(function.formula, {"a": a, "b": b, "c": c})

    return Contender("numexpr", np, np.array, compile=compile, complete=False)


def available(device: str) -> list[Contender]:
    """NumPy first, then we, then every peer that is installed."""
    found = [Contender("NumPy", np, np.array), _ours("auto", device)]
    if device == "cpu":
        found.append(_ours("mlx", device))
        peers = {"torch": _torch, "jax": _jax, "numexpr": _numexpr}
    else:
        peers = {"cupy": _cupy, "torch": _torch}
    found += [_raw_mlx(device, False), _raw_mlx(device, True)]
    return found + [make(device) for name, make in peers.items() if importlib.util.find_spec(name)]
