"""Plain array programs, and the functions whose gradients are timed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .case import Case, normal


def gelu(xp: Any, x: Any) -> Any:
    return 0.5 * x * (1.0 + xp.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


def layer_norm(xp: Any, x: Any, gain: Any) -> Any:
    centred = x - xp.mean(x, axis=-1, keepdims=True)
    spread = xp.mean(centred * centred, axis=-1, keepdims=True)
    return centred / xp.sqrt(spread + 1e-5) * gain


def laplacian(xp: Any, u: Any) -> Any:
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4.0 * u[1:-1, 1:-1]


def jacobi(xp: Any, u: Any) -> Any:
    u = u + 0.0
    for _ in range(30):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return u


def conjugate_gradients(xp: Any, b: Any) -> Any:
    """Poisson's equation on a grid, with a fixed number of steps."""
    x, r, p = xp.zeros_like(b), b, b
    size = xp.sum(r * r)
    for _ in range(25):
        product = 4.0 * p
        product[1:] -= p[:-1]
        product[:-1] -= p[1:]
        product[:, 1:] -= p[:, :-1]
        product[:, :-1] -= p[:, 1:]
        step = size / xp.sum(p * product)
        x, r = x + step * p, r - step * product
        size, before = xp.sum(r * r), size
        p = r + size / before * p
    return x


def k_means(xp: Any, x: Any) -> Any:
    centres, labels = x[:16], xp.arange(16, device=x.device)
    for _ in range(5):
        nearest = xp.argmin(xp.sum(centres * centres, axis=1) - 2.0 * (x @ centres.T), axis=1)
        members = xp.astype(nearest[:, None] == labels, x.dtype)
        centres = members.T @ x / xp.sum(members, axis=0)[:, None]
    return centres


def n_body(xp: Any, x: Any) -> Any:
    gaps = x[:, None, :] - x[None, :, :]
    return xp.sum(gaps * (xp.sum(gaps * gaps, axis=-1, keepdims=True) + 0.1) ** -1.5, axis=1)


def mandelbrot(xp: Any, a: Any, b: Any) -> Any:
    c = a + 1j * b
    z, steps = c, xp.zeros_like(a)
    for _ in range(12):
        inside = xp.abs(z) < 2.0
        z, steps = xp.where(inside, z * z + c, z), steps + xp.astype(inside, a.dtype)
    return xp.mean(steps)


def option_price(xp: Any, shocks: Any) -> Any:
    paths = 100.0 * xp.exp(xp.cumulative_sum(0.02 * shocks - 0.0002, axis=1))
    return xp.mean(xp.clip(xp.mean(paths, axis=1) - 100.0, 0.0, None))


def attention(xp: Any, q: Any, k: Any, v: Any) -> Any:
    scores = q @ k.mT / 8.0
    weights = xp.exp(scores - xp.max(scores, axis=-1, keepdims=True))
    return weights / xp.sum(weights, axis=-1, keepdims=True) @ v


def power_iteration(xp: Any, a: Any) -> Any:
    v = a[0]
    for _ in range(20):
        v = a.T @ (a @ v)
        v = v / xp.linalg.vector_norm(v)
    return v


def spectral_diffusion(xp: Any, u: Any) -> Any:
    for _ in range(5):
        u = xp.fft.irfftn(xp.fft.rfftn(u - 0.01 * u**3) * 0.99, s=u.shape, axes=(0, 1))
    return u


def network_loss(xp: Any, w: Any, x: Any) -> Any:
    scores = xp.tanh(x @ w) @ w.T
    top = xp.max(scores, axis=1, keepdims=True)
    return xp.mean(xp.log(xp.sum(xp.exp(scores - top), axis=1)) + top[:, 0] - scores[:, 0])


def gelu_loss(xp: Any, x: Any) -> Any:
    return xp.sum(gelu(xp, x))


def layer_norm_loss(xp: Any, x: Any, gain: Any) -> Any:
    return xp.sum(layer_norm(xp, x, gain) ** 2)


def stencil_loss(xp: Any, u: Any) -> Any:
    return xp.sum(laplacian(xp, u) ** 2)


def fusion(device: str) -> Iterator[Case]:
    """What fusing more than a chain is worth, beside the libraries that compile."""
    side, grid = (2048, 500) if device == "cpu" else (8192, 2500)
    square, rows = (
        normal("float32", (side, side)),
        normal("float32", (side * 8, side // 8), side // 8),
    )
    yield Case("gradient of GELU", square, gelu_loss, compiles=True, gradient=True)
    yield Case("gradient of a stencil", square, stencil_loss, compiles=True, gradient=True)
    yield Case("var", square, lambda xp, x: xp.var(x))
    yield Case("layer norm", rows, layer_norm, compiles=True)
    yield Case("gradient of layer norm", rows, layer_norm_loss, compiles=True, gradient=True)
    yield Case("30 Jacobi steps", normal("float32", (grid, grid)), jacobi)
    yield Case(
        "25 steps of conjugate gradients", normal("float32", (grid, grid)), conjugate_gradients
    )
