"""Random programs that any array namespace can run.

A program works on a list of arrays. The result of an exact step joins the list, so that every
engine must keep the same bits all along. That of a rounded step is only compared at the end.
"""

import operator
import platform
from dataclasses import dataclass
from math import prod

import numpy as np
from hypothesis import strategies as st

from tests.support import DTYPES, default_device, sample

SMALL_SHAPES = [(), (1,), (7,), (0,), (3, 0), (4, 4), (5, 1), (2, 3, 4), (40, 33)]
#: Over the thresholds for routing and for tiles.
LARGE_SHAPES = [(20_001,), (140_001,), (375, 375), (3, 47_001), (47_001, 3), (37, 61, 63)]


def data(shape, dtype, seed):
    """Seeded values, of which a third are special unless the seed is a multiple of three."""
    dtype = np.dtype(dtype)
    values = sample(shape, dtype, seed)
    if dtype.kind == "b" or seed % 3 == 0:
        return values
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        special = [0, 1, 2, 3, 7, info.max, info.min, -1 if info.min else 5]
    else:
        special = [0.0, -0.0, 1, -1, 0.1, 0.5, 2.5, -3, np.inf, -np.inf, np.nan]
        if dtype.kind == "f":
            special += [np.finfo(dtype).max, np.finfo(dtype).smallest_normal]
    rng = np.random.default_rng(seed)
    chosen = rng.choice(np.array(special, dtype), shape)
    return np.where(rng.random(shape) < 1 / 3, chosen, values)


class Unfit(Exception):
    """The step means nothing for these operands, or libraries are free to differ on it."""


def need(condition):
    if not condition:
        raise Unfit


def kind(x):
    return x.dtype.kind


def axis_of(x, k):
    need(x.ndim)
    return k % x.ndim


def call(name, arity, kinds="biufc"):
    def step(m, x, y, k):
        operands = (x, y)[:arity]
        need(all(kind(each) in kinds for each in operands))
        result = getattr(m, name)(*operands)
        # NumPy 2.3 rounds integers by returning the operand, which a later write would then reach.
        return result.copy() if m is np and result is x else result

    return step


def finite(m, x):
    return m.where(m.isfinite(x) & (m.abs(x) < 1000), x, m.ones_like(x))


def cast(m, x, y, k):
    dtype = np.dtype(DTYPES[k % len(DTYPES)])
    need(kind(x) != "c" or dtype.kind in "bc")
    if kind(x) == "f" and dtype.kind in "iu":  # out of range, the result is undefined
        x = m.abs(finite(m, x)) % 100
    return m.astype(x, dtype)


def floor_divide(m, x, y, k):
    need("c" not in kind(x) + kind(y))
    # With an infinite operand the standard and NumPy disagree.
    return operator.floordiv(*[finite(m, each) if kind(each) == "f" else each for each in (x, y)])


def by_bits(name):
    def step(m, x, y, k):
        need(kind(x) == "f" and y.dtype == x.dtype)
        return getattr(m, name)(x, m.where(m.isnan(y), m.ones_like(y), y))  # NaN has any sign

    return step


def unsigned_zero(step):
    """For a step that may give a zero of either sign."""

    def normalised(m, x, y, k):
        result = step(m, x, y, k)
        return result + 0 if kind(result) == "f" else result

    return normalised


def along_axis(name, kinds):
    def step(m, x, y, k):
        need(kind(x) in kinds)
        return getattr(m, name)(x, axis=axis_of(x, k))

    return step


def reduction(name, kinds):
    def step(m, x, y, k):
        need(kind(x) in kinds)
        axis = None if k % 4 == 3 else axis_of(x, k)
        return getattr(m, name)(x, axis=axis, keepdims=k % 3 == 0)

    return step


def window(x, k):
    part = [slice(None, None, -1), slice(1, None), slice(None, -1), slice(None, None, 2)][k % 4]
    return (*[slice(None)] * axis_of(x, k // 4), part)


def positions(m, x, k):
    need(x.ndim and x.size)
    return m.asarray(np.random.default_rng(k).integers(-x.shape[0], x.shape[0], x.shape[0]))


EXACT = {
    **{name: call(name, 1) for name in ["negative", "isnan", "isinf", "isfinite", "logical_not"]},
    **{name: call(name, 1, "iuf") for name in ["abs", "sign", "floor", "ceil", "trunc", "round"]},
    **{name: call(name, 2) for name in ["add", "subtract", "equal", "not_equal", "logical_xor"]},
    **{name: call(name, 2, "biuf") for name in ["less", "greater_equal", "remainder", "divide"]},
    **{f"bitwise_{name}": call(f"bitwise_{name}", 2, "biu") for name in ["and", "or", "xor"]},
    **{name: unsigned_zero(call(name, 2, "biuf")) for name in ["maximum", "minimum"]},
    **{name: unsigned_zero(reduction(name, "biuf")) for name in ["max", "min"]},
    **{name: reduction(name, "biuf") for name in ["argmax", "argmin", "any", "all"]},
    **{name: by_bits(name) for name in ["copysign", "nextafter"]},
    "bitwise_left_shift": call("bitwise_left_shift", 2, "iu"),
    "bitwise_right_shift": call("bitwise_right_shift", 2, "iu"),
    "multiply": call("multiply", 2, "biuf"),
    "sqrt": call("sqrt", 1, "f"),
    "floor_divide": floor_divide,
    "astype": cast,
    "scalar": lambda m, x, y, k: x + [1, 100, 0.1, -0.0, True][k % 5],
    "where": lambda m, x, y, k: m.where(x != y, x, y),
    "integer sum": reduction("sum", "biu"),
    "integer prod": reduction("prod", "biu"),
    "cumulative_sum": along_axis("cumulative_sum", "biu"),
    "sort": unsigned_zero(along_axis("sort", "iuf")),
    "argsort": lambda m, x, y, k: m.argsort(x, axis=axis_of(x, k), stable=True),
    "roll": lambda m, x, y, k: m.roll(x, k, axis=axis_of(x, k)),
    "concat": lambda m, x, y, k: m.concat([x, y], axis=axis_of(x, k)),
    "take": lambda m, x, y, k: x[positions(m, x, k)],
    "mask": lambda m, x, y, k: x[x != y],
    "slice": lambda m, x, y, k: x[window(x, k)],
    "transpose": lambda m, x, y, k: m.moveaxis(x, axis_of(x, k), 0),
    "copy": lambda m, x, y, k: m.asarray(x, copy=True),
}


def rounded(name, arity=1):
    def step(m, x, y, k):
        # NumPy's complex special values are not all the standard's.
        operands = [finite(m, each) if kind(each) == "c" else each for each in (x, y)[:arity]]
        need(all(kind(each) in "fc" for each in operands))
        return getattr(m, name)(*operands)

    return step


def total(name):
    def step(m, x, y, k):
        need(kind(x) in "fc" and x.size)
        x = m.abs(finite(m, x)) + 1
        # NumPy adds along leading axes one by one, so it needs more digits to be a reference.
        wide = x.astype(np.longdouble) if m is np else x
        return m.astype(reduction(name, "f")(m, wide, y, k), x.dtype)

    return step


_UNARY = ["exp", "expm1", "log", "log1p", "sin", "cos", "tan", "tanh", "atan", "asinh", "abs"]
ROUNDED = {
    **{f"rounded {name}": rounded(name) for name in _UNARY},
    **{name: rounded(name, 2) for name in ["hypot", "atan2", "logaddexp"]},
    **{name: total(name) for name in ["sum", "mean"]},
}


def assign(m, x, y, k):
    need(kind(y) == kind(x))
    x[window(x, k)] = y[window(y, k)]


def shift(m, x, y, k):
    need(x.ndim)
    x[1:] = x[:-1]


def scatter(m, x, y, k):
    x[positions(m, x, k)[:5]] = x[0] if k % 2 else 1


def fill(m, x, y, k):
    x[x == y] = 0


def increase(m, x, y, k):
    need(x.ndim and y.dtype == x.dtype)
    x += y


WRITES = {each.__name__: each for each in [assign, shift, scatter, fill, increase]}
STEPS = {**EXACT, **ROUNDED, **WRITES}


def contracts():
    """Whether compiled kernels may round a product and a sum only once."""
    return default_device().name == "gpu" or platform.machine() != "x86_64"


@dataclass
class Program:
    shape: tuple
    #: dtype and seed
    inputs: list
    #: name, the two operands' places, a parameter, and what to do with the result
    steps: list

    def run(self, m, skipped):
        """The arrays left at the end, each with whether it was rounded.

        A run on NumPy adds the steps that make no sense to `skipped`, and other runs obey that.
        """
        place = {} if m is np else {"device": default_device()}
        live = [m.asarray(data(self.shape, *each), **place) for each in self.inputs]
        finished = []
        for number, (name, i, j, k, then) in enumerate(self.steps):
            if number in skipped:
                continue
            i, j = i % len(live), j % len(live)
            try:
                if m is np:
                    sizes = np.broadcast_shapes(live[i].shape, live[j].shape)
                    need(prod(sizes) <= 2 * max(prod(self.shape), 100))
                result = STEPS[name](m, live[i], live[j], k)
            except (Unfit, IndexError, OverflowError, TypeError, ValueError):
                if m is not np:
                    raise
                skipped.add(number)
                continue
            if name in WRITES:
                continue
            result = m.asarray(result)
            if name in ROUNDED or (name == "multiply" and kind(result) == "f" and contracts()):
                finished.append((result, True))
            elif then == "replace":  # the operand dies, and its buffer may be reused
                live[i] = result
            else:
                live.append(result)
            if then == "read" and m is not np:
                m.eval(result)
            del result
        return finished + [(x, False) for x in live]


@st.composite
def programs(draw, shapes, length):
    # Hypothesis favours simple values, so it draws only a seed and a length.
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))

    def pick(options):
        return options[rng.integers(len(options))]

    dtypes = DTYPES + 3 * ["float32", "float64"]
    first = pick(dtypes)
    inputs = [(dtype, pick(range(99))) for dtype in (first, first, pick(dtypes))]
    names, fates = [*STEPS, *WRITES, "slice", "transpose"], ["keep", "read", "replace", "replace"]
    steps = [
        (pick(names), pick(range(60)), pick(range(60)), pick(range(156)), pick(fates))
        for _ in range(length)
    ]
    kept = length - draw(st.integers(0, length - 1)) // 2
    return Program(pick(shapes), inputs, steps[:kept])
