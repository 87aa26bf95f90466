"""Functions that between them reach every differentiable primitive, and points to try them at."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import mlx_array_api as xp
from tests.support import array

la, fft = xp.linalg, xp.fft


@dataclass
class Case:
    function: Any
    shapes: tuple
    #: The kinds of input that it takes: "f" for real and "c" for complex.
    kinds: str
    low: float
    high: float

    def point(self, kind, seed, batch=()):
        """Double-precision NumPy inputs."""
        rng = np.random.default_rng(seed)
        values = [rng.uniform(self.low, self.high, batch + shape) for shape in self.shapes]
        if kind == "c":
            values = [x + 1j * rng.uniform(0.2, 0.7, x.shape) for x in values]
        return values


def case(function, *shapes, kinds="fc", low=-1.0, high=1.0):
    return Case(function, shapes or ((2, 3),), kinds, low, high)


def assigned(key):
    def function(x, values):
        y = x * 2
        y[key] = values
        return y * y

    return function


def through_views(x, y):
    z = x * 1
    row, turned = z[1], z.T
    row *= y
    turned[::-2] += xp.sin(z[:, 0])
    z.reshape(-1)[0] = z[1, 1] * y[2]
    return z * row


def into_a_buffer(x):
    out = xp.zeros(4, dtype=x.dtype, device=x.device)
    for i in range(1, 4):
        out[i] = out[i - 1] * x[0, i - 1] + x[1, i - 1]
    return out


def into_parts(z, w):
    z = z * 1
    z.real[0] = w.imag
    z.imag *= w.real
    return z


def masked_fill(x):
    y = x * x
    y[x.real > 0] = 3
    return y


def shifted(x):
    return x + 3 * xp.eye(*x.shape[-2:], dtype=x.dtype, device=x.device)


def positive_definite(x):
    return shifted(x @ x.mT.conj())


def spread_out(x):
    """A matrix whose eigenvalues and singular values are far apart."""
    return x / 4 + array(np.eye(*x.shape[-2:]) * np.arange(1, x.shape[-1] + 1), x.dtype)


def projectors(result):
    values, vectors = result
    return (vectors * xp.sin(values)[..., None, :]) @ vectors.mT


def reweighted(result):
    u, values, vh = result
    return (u * xp.sin(values)[..., None, :]) @ vh


def joined(arrays):
    return xp.concat([xp.reshape(x, (-1,)) for x in arrays])


def updated(method, key):
    return lambda x, values: getattr(x.at[key], method)(values)


REPEATS = [2, 0, 2, -1, 2]
MASK = np.array([[True, False, True], [False, False, True]])
PAIR = ((2, 3), (3,))
POSITIVE = {"low": 0.5, "high": 1.5}
UNARY = (
    "negative positive square abs sign exp expm1 sin cos tan sinh cosh tanh asinh atan conj real"
)

CASES = {
    **{name: case(getattr(xp, name)) for name in UNARY.split()},
    **{
        name: case(getattr(xp, name), **POSITIVE)
        for name in ("sqrt", "log", "log1p", "log2", "log10", "reciprocal")
    },
    **{name: case(getattr(xp, name), low=-0.8, high=0.8) for name in ("asin", "acos", "atanh")},
    **{name: case(getattr(xp, name), kinds="f") for name in ("floor", "ceil", "trunc", "round")},
    **{name: case(getattr(xp, name), *PAIR) for name in ("add", "subtract", "multiply")},
    **{name: case(getattr(xp, name), *PAIR, **POSITIVE) for name in ("divide", "pow")},
    **{name: case(getattr(xp, name), *PAIR) for name in ("maximum", "minimum")},
    **{
        name: case(getattr(xp, name), *PAIR, kinds="f")
        for name in ("atan2", "hypot", "logaddexp", "copysign", "nextafter")
    },
    "remainder": case(lambda x, y: (5 * x) % -y, *PAIR, kinds="f", **POSITIVE),
    "floor_divide": case(lambda x, y: (5 * x) // y * x, *PAIR, kinds="f", **POSITIVE),
    "polynomials": case(xp.special.erf, kinds="f"),
    "acosh": case(xp.acosh, low=1.5, high=3),
    "imag": case(xp.imag, kinds="c"),
    "whole powers": case(lambda x: x**3 + x**-2 + 2.0**x, low=-2, high=-1),
    "real to complex": case(lambda x, y: xp.exp(x + 1j * y), *PAIR, kinds="f"),
    "parts as reals": case(lambda z: z.view(z.real.dtype) ** 2, kinds="c"),
    "where": case(lambda x, y: xp.where(x.real > 0, x * x, y), *PAIR),
    "clip": case(lambda x, y: xp.clip(x, y - 0.5, 0.6), *PAIR, kinds="f"),
    "full": case(lambda x: xp.full((2, 2), x), ()),
    "linspace": case(lambda x, y: xp.linspace(x, y, 4, dtype=x.dtype), (), (), kinds="f"),
    "asarray of a list": case(lambda x: xp.asarray([x[0, 1] * x[1, 1], x[0, 0]])),
    "slices": case(lambda x: x[::-1, 1:] * x[:, :2] + x[None, 0, 2]),
    "permute": case(lambda x: xp.permute_dims(x, (2, 0, 1)).reshape(4, 6), (2, 3, 4)),
    "broadcast": case(lambda x: xp.broadcast_to(x[:, None, 1:], (3, 2, 4, 2))),
    "diagonal": case(lambda x: la.diagonal(x, offset=1) * la.trace(x), (3, 3)),
    "concat": case(lambda x, y: xp.concat([x, y[None], x[:0], xp.ones_like(x)]), *PAIR),
    "rearrange": case(lambda x: xp.tril(xp.tile(xp.roll(xp.flip(x), 1), (2, 1)))),
    "repeat": case(lambda x: xp.repeat(x, array([2, 0, 1]), axis=1)),
    "diff": case(lambda x: xp.diff(x, n=2)),
    "take": case(lambda x: x[:, REPEATS]),
    "take points": case(lambda x: x[[0, 1, 0], :, [[1], [-1]]], (2, 3, 4)),
    "take by value": case(lambda x: xp.take_along_axis(x, xp.argsort(x.real), axis=1)),
    "take a maximum": case(lambda x, y: x[:, xp.argmax(y.real)], *PAIR),
    "take a search": case(lambda x, y: x[0, xp.searchsorted(xp.sort(y[:2]), x)], *PAIR, kinds="f"),
    "fixed mask": case(lambda x: x[MASK]),
    "write a slice": case(assigned((..., slice(None, None, -2))), (2, 3), (2,)),
    "write repeats": case(assigned((..., REPEATS)), (2, 3), (5,)),
    "write a mask": case(assigned(MASK), *PAIR),
    "write one value": case(assigned(MASK), (2, 3), ()),
    "write by value": case(lambda x, y: x.at[:, xp.argsort(y.real)[:2]].set(y[1:]), *PAIR),
    "write through views": case(through_views, *PAIR),
    "write into a buffer": case(into_a_buffer),
    "write parts": case(into_parts, *PAIR, kinds="c"),
    "write under a mask": case(masked_fill),
    **{
        f"at[{kind}].{method}": case(updated(method, (..., key)), (2, 3), shape, **POSITIVE)
        for method in ("add", "subtract", "multiply", "divide", "minimum", "maximum")
        for kind, key, shape in (("repeats", REPEATS, (5,)), ("slice", slice(2), (2, 1)))
    },
    "at[].power": case(updated("power", (..., REPEATS)), (2, 3), (5,), kinds="f", **POSITIVE),
    **{
        f"{name} over {axis}": case(partial(getattr(xp, name), axis=axis), (2, 3, 2))
        for name in ("sum", "prod", "max", "min", "mean", "std")
        for axis in (None, 1, (2, 0))
    },
    "keepdims": case(
        lambda x: xp.prod(x, axis=0, keepdims=True) * xp.max(x, axis=1, keepdims=True)
    ),
    "counts": case(lambda x: x * xp.count_nonzero(x > 0) * xp.any(x > 0, axis=0), kinds="f"),
    "cumulative_sum": case(lambda x: xp.cumulative_sum(x, axis=0, include_initial=True)),
    "cumulative_prod": case(lambda x: xp.cumulative_prod(x, axis=1), (2, 5)),
    "sort": case(lambda x: xp.sort(x, axis=0, descending=True), (4, 2)),
    **{
        f"matmul {a} {b}": case(xp.matmul, a, b)
        for a in ((3,), (2, 3), (2, 1, 2, 3))
        for b in ((3,), (3, 2), (3, 3, 2))
    },
    "vecdot": case(xp.vecdot, *PAIR),
    "tensordot": case(lambda x, y: xp.tensordot(x, y, axes=((0, 2), (1, 0))), (2, 3, 4), (4, 2)),
    "cross": case(la.cross, *PAIR),
    "vector_norm": case(lambda x: la.vector_norm(x) + la.vector_norm(x, axis=0, ord=3)),
    "matrix_power": case(lambda x: la.matrix_power(shifted(x), -2), (3, 3)),
    "solve a vector": case(lambda a, b: la.solve(shifted(a), b), (2, 3, 3), (3,)),
    "solve a stack": case(lambda a, b: la.solve(shifted(a), b), (3, 3), (2, 3, 2)),
    "inv": case(lambda x: la.inv(shifted(x)), (2, 3, 3)),
    "det": case(la.det, (2, 3, 3)),
    "slogdet": case(lambda x: joined(la.slogdet(-shifted(x))), (2, 3, 3)),
    "cholesky": case(lambda x: la.cholesky(positive_definite(x)), (2, 3, 3)),
    "cholesky of a triangle": case(lambda x: la.cholesky(shifted(x)), (3, 3)),
    "cholesky upper": case(lambda x: la.cholesky(shifted(x), upper=True), (3, 3)),
    "eigvalsh": case(lambda x: la.eigvalsh(spread_out(x)), (2, 3, 3)),
    "eigh": case(lambda x: projectors(la.eigh(spread_out(x))), (2, 3, 3), kinds="f"),
    "svdvals": case(lambda x: la.svdvals(spread_out(x)), (2, 3, 2)),
    "pinv": case(lambda x: la.pinv(spread_out(x)), (3, 2), kinds="f"),
    **{
        f"{name} {shape}": case(function, shape, kinds="f")
        for name, function in (
            ("svd", lambda x: reweighted(la.svd(spread_out(x), full_matrices=False))),
            ("qr", lambda x: joined(la.qr(spread_out(x)))),
        )
        for shape in ((3, 3), (4, 2), (2, 2, 3))
    },
    **{
        f"{name} {n} {norm}": case(
            partial(getattr(fft, name), n=n, axis=0, norm=norm),
            (4, 2),
            kinds="f" if name in ("rfft", "ihfft") else "fc",
        )
        for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
        for n, norm in ((None, "backward"), (3, "ortho"), (10, "forward"))
    },
    "fftn": case(lambda x: fft.fftn(x, s=(2, 3), axes=(1, 0))),
    "rfftn": case(lambda x: fft.rfftn(x, s=(4, 3), axes=(1, 0)), kinds="f"),
    "irfftn": case(lambda x: fft.irfftn(x, s=(3, 4), axes=(-2, -1))),
}

#: Each case with each kind of input that it takes.
EVERY = [(name, kind) for name, each in CASES.items() for kind in each.kinds]
