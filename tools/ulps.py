"""Measure elementwise functions against mpmath, in units in the last place."""

import itertools
from functools import cache

import mpmath
import numpy as np

import mlx_array_api as xp

BOUND = 4
DTYPES = ("float32", "float64", "complex64", "complex128")

_SATURATED = 2000  # beyond this every exponential is 0 or infinite, and mpmath is slow


def _clip(x):
    return max(-_SATURATED, min(x, _SATURATED))


def _grows(function, part="real"):
    """A function that is exponential in one part of its argument."""

    def exact(z):
        if isinstance(z, mpmath.mpf):
            return function(_clip(z) if part == "real" else z)
        x, y = (_clip(z.real), z.imag) if part == "real" else (z.real, _clip(z.imag))
        return function(mpmath.mpc(x, y))

    return exact


def _pow(x, y):
    power = y * mpmath.log(x if isinstance(x, mpmath.mpc) else abs(x))
    if isinstance(x, mpmath.mpc) or x > 0:
        return _grows(mpmath.exp)(power)
    return (-1) ** int(y) * mpmath.exp(_clip(power)) if y == int(y) else mpmath.nan


def _logaddexp(x, y):
    return max(x, y) + mpmath.log1p(mpmath.exp(_clip(-abs(x - y))))


#: name: the exact function, and how many operands it takes
FUNCTIONS = {
    "abs": (abs, 1),
    "acos": (mpmath.acos, 1),
    "acosh": (mpmath.acosh, 1),
    "add": (lambda x, y: x + y, 2),
    "asin": (mpmath.asin, 1),
    "asinh": (mpmath.asinh, 1),
    "atan": (mpmath.atan, 1),
    "atan2": (mpmath.atan2, 2),
    "atanh": (mpmath.atanh, 1),
    "cos": (_grows(mpmath.cos, "imag"), 1),
    "cosh": (_grows(mpmath.cosh), 1),
    "divide": (lambda x, y: x / y, 2),
    "exp": (_grows(mpmath.exp), 1),
    "expm1": (_grows(mpmath.expm1), 1),
    "floor_divide": (lambda x, y: mpmath.floor(x / y), 2),
    "hypot": (mpmath.hypot, 2),
    "log": (mpmath.log, 1),
    "log10": (lambda x: mpmath.log(x, 10), 1),
    "log1p": (mpmath.log1p, 1),
    "log2": (lambda x: mpmath.log(x, 2), 1),
    "logaddexp": (_logaddexp, 2),
    "multiply": (lambda x, y: x * y, 2),
    "pow": (_pow, 2),
    "reciprocal": (lambda x: 1 / x, 1),
    "remainder": (mpmath.fmod, 2),
    "sign": (mpmath.sign, 1),
    "sin": (_grows(mpmath.sin, "imag"), 1),
    "sinh": (_grows(mpmath.sinh), 1),
    "sqrt": (mpmath.sqrt, 1),
    "square": (lambda x: x * x, 1),
    "subtract": (lambda x, y: x - y, 2),
    "tan": (_grows(mpmath.tan, "imag"), 1),
    "tanh": (_grows(mpmath.tanh), 1),
}
_REAL_ONLY = {"atan2", "floor_divide", "hypot", "logaddexp", "remainder"}
CASES = [
    (name, dtype)
    for name, dtype in itertools.product(FUNCTIONS, DTYPES)
    if name not in _REAL_ONLY or dtype.startswith("float")
]


def _reals(rng, count, dtype):
    """Finite, non-zero numbers from every binade, and from where functions are hard."""
    info = np.finfo(dtype)
    least, most = np.log2(float(info.smallest_subnormal)), float(info.maxexp)
    small = np.exp2(rng.uniform(-info.nmant, 0, count))
    families = [
        np.exp2(rng.uniform(least, most, count)),
        np.exp2(rng.uniform(least, info.minexp + 2, count)),
        np.exp2(rng.uniform(most - 2, most, count)),
        small,
        rng.uniform(0, 1, count),
        rng.uniform(0, 10, count),
        1 + small * rng.choice([-1, 1], count),
        rng.uniform(0, -least * np.log(2) + 1, count),  # all that exp can take
        most * np.log(2) + rng.uniform(-1, 1, count),  # where it overflows
        np.round(np.exp2(rng.uniform(0, 20, count))) * np.pi / 2,
        rng.integers(1, 100, count),
    ]
    size = np.choose(rng.integers(len(families), size=count), families)
    size = size.clip(info.smallest_subnormal, info.max)
    return (size * rng.choice([-1, 1], count)).astype(dtype)


def _points(rng, count, dtype):
    if dtype.startswith("float"):
        return _reals(rng, count, dtype)
    z = np.empty(count, dtype)
    z.real, z.imag = (_reals(rng, count, z.real.dtype) for _ in range(2))
    circle = np.exp(1j * rng.uniform(-np.pi, np.pi, count // 8))
    z[: circle.size] = circle - rng.integers(2, size=circle.size)  # where log and log1p cancel
    return rng.permutation(z)


def _exact(function, operands):
    # Formulas cancel by as many bits as the operands' exponents span, squared.
    parts = [part for x in operands for part in (x.real, x.imag) if part]
    span = max(abs(int(np.frexp(part)[1])) for part in parts)
    with mpmath.workprec(160 + 2 * span):
        value = function(*[mpmath.mpmathify(x) for x in operands])
    outside = isinstance(value, mpmath.mpc) and not isinstance(operands[0], complex)
    return mpmath.nan if outside else value


@cache
def problem(name, dtype, count):
    """Seeded operands, and the exact results."""
    function, arity = FUNCTIONS[name]
    rng = np.random.default_rng(0)
    operands = [_points(rng, count, dtype) for _ in range(arity)]
    if name == "pow" and dtype.startswith("complex"):
        # Beyond such exponents the result spins so fast that no digit of it means anything.
        half = count // 2
        operands[1][:half] = rng.integers(-20, 100, half)
        operands[1][half:] = rng.normal(0, 3, (count - half, 2)) @ [1, 1j]
    rows = zip(*[x.tolist() for x in operands], strict=True)
    return operands, [_exact(function, row) for row in rows]


def _distance(value, exact, info):
    """The error of one real part. An infinity stands for every number too great to hold."""
    if np.isnan(value):
        return mpmath.inf
    if np.isinf(value):
        return max(0, float(info.max) - exact * np.sign(value).item())
    return abs(exact - value)


def _error(value, exact, floor, info):
    if mpmath.isnan(exact):
        return 0.0 if np.isnan(value) else np.inf
    size = max(abs(exact), floor, float(info.smallest_normal))
    if isinstance(value, complex) and size > float(info.max) and np.isinf(value):
        return 0.0  # a complex infinity has no direction to get right
    parts = _distance(value.real, exact.real, info), _distance(value.imag, exact.imag, info)
    unit = mpmath.ldexp(1, mpmath.frexp(min(size, float(info.max)))[1] - 1 - info.nmant)
    return float(mpmath.hypot(*parts) / unit)


def worst(name, dtype, count, device="cpu"):
    """The greatest error under the current settings, and the operands that gave it."""
    operands, exact = problem(name, dtype, count)
    values = np.array(getattr(xp, name)(*[xp.asarray(x, device=device) for x in operands]))
    floors = np.zeros(count)
    if name == "logaddexp":  # near its zeros the result is the difference of two greater terms
        floors = np.abs(np.maximum(*operands))
    info = np.finfo(dtype)
    rows = zip(values.tolist(), exact, floors.tolist(), strict=True)
    errors = [_error(*row, info) for row in rows]
    at = int(np.argmax(errors))
    return errors[at], tuple(x[at].item() for x in operands)
