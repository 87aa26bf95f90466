"""The libraries that are compared, behind one interface."""

from __future__ import annotations

import importlib
import importlib.util
import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import mlx.core as mx
import numpy as np

import mlx_array_api
from mlx_array_api._backends.registry import backends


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
    #: Compiles a function of arrays. Such a contender takes part only where a case says so.
    compile: Callable[[Callable[..., Any]], Callable[..., Any]] | None = None
    #: Whether SciPy and scikit-learn run on it.
    complete: bool = True
    #: Whether it compiles only elementwise formulas.
    formulas_only: bool = False
    #: Turns a function into its gradient for the first argument.
    grad: Callable[[Callable[..., Any]], Callable[..., Any]] | None = None
    #: On a GPU: how many bytes a call takes from the device, once the library's pool is empty.
    peak: Callable[[Callable[[], object]], int] | None = None

    def finish(self, results: tuple[Any, ...]) -> object:
        return self.wait(results) if self.wait else [self.to_numpy(x) for x in results]


def _mlx_array(data: Any) -> mx.array:
    if data.dtype == np.complex128:
        raise TypeError("MLX has no complex128")
    return mx.array(data, dtype=mx.float64 if data.dtype == np.float64 else None)


def _our_peak(call: Callable[[], object]) -> int:
    backends["gpu"].context.memory.release()
    mx.reset_peak_memory()
    before = mx.get_active_memory()
    call()
    return max(mx.get_peak_memory() - before, 0)


def _ours(engine: str, device: str) -> Contender:
    xp = mlx_array_api
    on_gpu = device == "gpu"
    return Contender(
        "mlx_array_api" if engine == "auto" else 'engine="mlx"',
        xp,
        xp.asarray,
        np.array if on_gpu else np.asarray,
        xp.eval if on_gpu else None,
        lambda: xp.config(engine=engine, device=device),
        grad=xp.grad,
        peak=_our_peak if on_gpu and hasattr(backends["gpu"], "context") else None,
    )


def _raw_mlx(compiled: bool) -> Contender:
    return Contender(
        "mx.compile" if compiled else "raw MLX",
        mx,
        _mlx_array,
        context=lambda: mx.stream(mx.cpu),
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

    def grad(function: Callable[..., Any]) -> Callable[..., Any]:
        def gradient(x: Any, *rest: Any) -> Any:
            x = x.detach().requires_grad_()
            return torch.autograd.grad(function(x, *rest), x)[0]

        return gradient

    return Contender(
        "PyTorch",
        _compat("torch"),
        lambda data: torch.tensor(data, device=target),
        lambda x: x.cpu().resolve_conj().numpy() if torch.is_tensor(x) else np.asarray(x),
        None if device == "cpu" else lambda _: getattr(torch, target).synchronize(),
        grad=grad,
    )


def _torch_compile(device: str) -> Contender:
    torch = importlib.import_module("torch")
    changes = {"name": "torch.compile", "compile": torch.compile, "formulas_only": True}
    return replace(_torch(device), **changes)


def _cupy(device: str) -> Contender:
    cupy = importlib.import_module("cupy")
    wait, pool = cupy.cuda.Device().synchronize, cupy.get_default_memory_pool()

    def peak(call: Callable[[], object]) -> int:
        fresh = cupy.cuda.MemoryPool()
        cupy.cuda.set_allocator(fresh.malloc)
        try:
            call()
        finally:
            cupy.cuda.set_allocator(pool.malloc)
        return int(fresh.total_bytes())

    return Contender(
        "CuPy", _compat("cupy"), cupy.asarray, cupy.asnumpy, lambda _: wait(), peak=peak
    )


def _cupy_fuse(device: str) -> Contender:
    cupy = importlib.import_module("cupy")
    return replace(_cupy(device), name="cupy.fuse", xp=cupy, compile=cupy.fuse, formulas_only=True)


def _jax_jit(device: str) -> Contender:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the GPU is shared
    jax = importlib.import_module("jax")
    if device == "cpu":
        _jax(device)
    wait = jax.block_until_ready
    return Contender(
        "jax.jit", jax.numpy, jax.numpy.asarray, wait=wait, compile=jax.jit, grad=jax.grad
    )


def _jax(device: str) -> Contender:
    jax = importlib.import_module("jax")
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    return Contender("JAX", jax.numpy, jax.numpy.asarray, grad=jax.grad)


def _numexpr(device: str) -> Contender:
    numexpr = importlib.import_module("numexpr")

    def compile(function: Any) -> Callable[..., Any]:
        return lambda a, b, c: numexpr.evaluate(function.formula, {"a": a, "b": b, "c": c})

    return Contender("numexpr", np, np.array, compile=compile, complete=False, formulas_only=True)


#: For each device: each peer's name, the package that it needs, and what sets it up.
_PEERS: dict[str, list[tuple[str, str, Callable[[str], Contender]]]] = {
    "cpu": [
        ("raw MLX", "mlx", lambda _: _raw_mlx(False)),
        ("mx.compile", "mlx", lambda _: _raw_mlx(True)),
        ("PyTorch", "torch", _torch),
        ("JAX", "jax", _jax),
        ("jax.jit", "jax", _jax_jit),
        ("numexpr", "numexpr", _numexpr),
    ],
    "gpu": [
        ("CuPy", "cupy", _cupy),
        ("PyTorch", "torch", _torch),
        ("cupy.fuse", "cupy", _cupy_fuse),
        ("torch.compile", "torch", _torch_compile),
        ("jax.jit", "jax", _jax_jit),
    ],
}


def available(device: str, pattern: str) -> list[Contender]:
    """We, and the installed peers whose names match. The first that runs gives the right answer.

    On a GPU that is not NumPy, which would take most of the time.
    """
    peers = [
        make(device)
        for name, package, make in _PEERS[device]
        if re.search(pattern, name) and importlib.util.find_spec(package)
    ]
    if device == "gpu":
        return [*peers, _ours("auto", device)]
    engines = [_ours("auto", device)] + [_ours("mlx", device)] * bool(re.search(pattern, "engine"))
    return [Contender("NumPy", np, np.array), *engines, *peers]
