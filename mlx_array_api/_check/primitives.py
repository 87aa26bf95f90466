"""Check the primitives that are not elementwise against NumPy, under both engines."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import mlx.core as mx
import numpy as np

from .._api.creation import asarray
from .._base import config
from .._base import dtypes as dt
from .._bridge import lift
from .._ir.node import DATA, PICK
from .._primitives.base import REGISTRY, Kernel, Value
from .._primitives.elementwise import Elementwise
from .._runtime.evaluate import read
from .._runtime.record import record, record_many
from .values import Check, as_node, compare, sample, widened

#: The evaluator's own markers, which have no kernel.
_MARKERS = (DATA.name, PICK.name, "failed")
_FLOATS = "float32 float64"
_INEXACT = f"{_FLOATS} complex64"
_ORDERED = f"int64 uint8 {_FLOATS}"
_NUMBERS = f"{_ORDERED} complex64"


class Case(NamedTuple):
    """Operands and parameters of a primitive, and what NumPy makes of them."""

    operands: tuple[Value, ...]
    params: tuple[Any, ...]
    expected: Value
    #: In epsilons of the greatest expected value.
    ulps: float = 0
    #: What is compared, where the results themselves are not unique.
    seen: Kernel = lambda result: result


#: By the primitive's name: the dtypes to try, and the cases for one of them.
_CASES: dict[str, tuple[str, Callable[[str, str], Iterator[Case]]]] = {}


def _for(names: str, dtypes: str) -> Callable[[Kernel], None]:
    return lambda cases: _CASES.update(dict.fromkeys(names.split(), (dtypes, cases)))


def _near_one(x: Value) -> Value:
    """Factors whose product stays in range."""
    return x | 1 if x.dtype.kind in "iu" else 1 + x / 1000


@_for("sum prod max min", _ORDERED)
def _reductions(name: str, dtype: str) -> Iterator[Case]:
    for shape, axes in [((70_001,), (0,)), ((301, 257), (0,)), ((301, 257), (1,))]:
        x = _near_one(sample(shape, dtype))
        wide = widened(x)
        expected = getattr(wide, name)(axes).astype(wide.dtype)
        yield Case((x,), (axes, False), expected, {"sum": 16, "prod": 4096}.get(name, 0))


@_for("all any count_nonzero", "bool")
def _truths(name: str, dtype: str) -> Iterator[Case]:
    rare = sample((301, 257), "float32") > 2.8
    x = ~rare if name == "all" else rare
    for axes in [(0,), (1,), (0, 1)]:
        yield Case((x,), (axes, False), getattr(np, name)(x, axes))


@_for("variance", "float32")
def _variance(name: str, dtype: str) -> Iterator[Case]:
    x = sample((301, 257), dtype) + 10
    for axes, count in [((0,), 301), ((1,), 257), ((0, 1), x.size)]:
        yield Case((x,), (axes, False, count - 1.0), widened(x).var(axes, ddof=1), 64)


@_for("argmax argmin", _ORDERED)
def _extremes(name: str, dtype: str) -> Iterator[Case]:
    for shape in [(70_001,), (301, 257)]:
        x = sample(shape, dtype)
        yield Case((x,), (0, shape[0]), getattr(np, name)(x, 0))


@_for("cumulative_sum cumulative_prod", _NUMBERS)
def _scans(name: str, dtype: str) -> Iterator[Case]:
    for shape in [(70_001,), (301, 257)]:
        x = sample(shape, dtype)
        x = _near_one(x) if name == "cumulative_prod" else x
        yield Case((x,), (0,), getattr(np, name)(widened(x), axis=0, dtype=widened(x).dtype), 4096)


@_for("full", _NUMBERS)
def _full(name: str, dtype: str) -> Iterator[Case]:
    value = sample((1,), dtype).reshape(())
    yield Case((value,), ((3, 50),), np.full((3, 50), value))


@_for("iota", "int64")
def _iota(name: str, dtype: str) -> Iterator[Case]:
    yield Case((), (70_001,), np.arange(70_001))


@_for("view update", _NUMBERS)
def _windows(name: str, dtype: str) -> Iterator[Case]:
    x = sample((30, 30), dtype)
    # Transposed, reversed, and one that no slice gives.
    for layout in [((30, 30), (1, 30), 0), ((9, 5), (-60, 2), 870), ((20, 3), (29, 1), 31)]:
        shape, strides, offset = layout
        positions = offset + np.tensordot(strides, np.indices(shape), 1)
        if name == "view":
            yield Case((x,), (layout,), x.ravel()[positions])
        else:
            values, expected = sample(shape, dtype, 1), x.copy()
            expected.flat[positions] = values
            yield Case((x, values), (layout,), expected)


@_for("concat", _NUMBERS)
def _concat(name: str, dtype: str) -> Iterator[Case]:
    parts = sample((7, 5), dtype), sample((7, 9), dtype, 1)
    yield Case(parts, (1,), np.concatenate(parts, 1))


@_for("bitcast", _NUMBERS)
def _bitcast(name: str, dtype: str) -> Iterator[Case]:
    x = sample((7, 8), dtype)
    yield Case((x,), (dt.uint32,), x.view("uint32"))


@_for("transfer", _NUMBERS)
def _transfer(name: str, dtype: str) -> Iterator[Case]:
    x = sample((7, 8), dtype)
    yield Case((x,), (), x)


@_for("gather scatter accumulate accumulate_in_turn", _NUMBERS)
def _indexing(name: str, dtype: str) -> Iterator[Case]:
    x, index = sample((50, 3), dtype), sample((200,), "int64") % 100 - 50
    values, expected = sample((200, 3), dtype, 1), x.copy()
    if name == "gather":
        yield Case((x, index), (0,), x[index])
    elif name == "scatter":
        expected[index] = values
        yield Case((x, values, index), (0, "set"), expected)
    else:
        mode = "add" if name == "accumulate" else "maximum"
        getattr(np, mode).at(expected, index, values)
        yield Case((x, values, index), (0, mode), expected, 16)


@_for("nonzero", "bool")
def _nonzero(name: str, dtype: str) -> Iterator[Case]:
    mask = sample((301, 257), dtype)
    yield Case((mask,), (int(mask.sum()), mask.size), np.flatnonzero(mask))


@_for("check_range", "int64")
def _check_range(name: str, dtype: str) -> Iterator[Case]:
    x = sample((500,), dtype) % 100
    yield Case((x,), (0, 99, IndexError), x)


@_for("sort argsort searchsorted", _NUMBERS)
def _sorting(name: str, dtype: str) -> Iterator[Case]:
    for shape in [(70_001,), (31, 57)]:
        x = sample(shape, dtype)
        if x.dtype.kind == "f":
            x.flat[[3, 40, 41, 900]] = np.nan, np.inf, -np.inf, np.nan
        if name == "sort":
            yield Case((x,), (0,), np.sort(x, 0))
        elif name == "argsort":
            yield Case((x,), (0, True, shape[0]), np.argsort(x, 0, stable=True))
        else:
            table = np.sort(x.ravel()[:1000])
            yield Case((table, x), ("left",), np.searchsorted(table, x))


@_for("matmul", _NUMBERS)
def _products(name: str, dtype: str) -> Iterator[Case]:
    for left, right in [((65, 300), (300, 33)), ((5, 4, 3), (3, 2)), ((5000,), (5000,))]:
        a, b = abs(sample(left, dtype)).astype(dtype), sample(right, dtype, 1)
        yield Case((a, b), (), widened(a) @ widened(b), 256)


@_for("fftn ifftn rfftn irfftn", _FLOATS)
def _transforms(name: str, dtype: str) -> Iterator[Case]:
    # A power of two, a prime, and two axes at once.
    for shape, axes in [((3, 8192), (1,)), ((5, 1009), (1,)), ((30, 21), (0, 1))]:
        x, lengths = sample(shape, dtype), tuple([shape[axis] for axis in axes])
        if name != "rfftn":
            x = (np.fft.rfftn if name == "irfftn" else np.fft.fftn)(x, axes=axes)
        expected = getattr(np.fft, name)(widened(x), lengths, axes)
        yield Case((x,), (lengths, axes, "backward"), expected, 64)


def _positive(dtype: str) -> Value:
    """A stack of Hermitian matrices that are far from singular."""
    x = sample((2, 12, 12), dtype)
    return x @ x.conj().mT / 12 + np.eye(12, dtype=dtype)


@_for("cholesky det svdvals eigvalsh", _INEXACT)
def _unique_results(name: str, dtype: str) -> Iterator[Case]:
    x = _positive(dtype)
    yield Case((x,), (), getattr(np.linalg, name)(widened(x)), 256)


@_for("solve solve_triangular", _INEXACT)
def _systems(name: str, dtype: str) -> Iterator[Case]:
    a, b = _positive(dtype), sample((2, 12, 3), dtype, 1)
    if name == "solve":
        yield Case((a, b), (name,), np.linalg.solve(widened(a), b), 256)
    else:
        yield Case((a, b), (True, False), np.linalg.solve(np.tril(widened(a)), b), 256)


def _from_lu(packed: Value, rows: Value) -> Value:
    product = (np.tril(packed, -1) + np.eye(len(rows), dtype=packed.dtype)) @ np.triu(packed)
    return product[np.argsort(rows)]


@_for("lu_factor qr svd eigh eig eigvals slogdet", _INEXACT)
def _factors(name: str, dtype: str) -> Iterator[Case]:
    x, h = sample((12, 12), dtype), _positive(dtype)[0]
    if name == "lu_factor":
        yield Case((x,), (), x, 256, _from_lu)
    elif name == "qr":
        for a in (x, sample((4100, 3), dtype)):
            yield Case((a,), (False,), a, 256, lambda q, r: q @ np.triu(r))
    elif name == "svd":
        yield Case((x,), (False,), x, 256, lambda u, s, vh: u * s @ vh)
    elif name == "eigvals":
        yield Case((h,), (), np.linalg.eigvalsh(widened(h)), 256, np.sort)
    elif name == "slogdet":
        yield Case((h,), (), np.linalg.det(widened(h)), 256, lambda sign, log: sign * np.exp(log))
    else:
        yield Case((h,), (), h, 256, lambda w, v: v * w @ np.linalg.inv(v))


@_for("recurrence recurrence_from", _INEXACT)
def _recurrence(name: str, dtype: str) -> Iterator[Case]:
    x, zi = sample((2, 700), dtype), sample((2, 1, 1), dtype, 1) * (name != "recurrence")
    b, a = np.array([[2, 0]], dtype), np.array([[1, -0.99]], dtype)
    powers = widened(-a[0, 1]) ** np.arange(700)
    y = powers * (zi[:, 0] + np.cumsum(2 * x / powers, 1))
    if name == "recurrence":
        yield Case((x, b, a), (), y, 64)
    else:
        yield Case((x, b, a, zi), (), np.c_[y, powers[1] * y[:, -1]], 64, _with_states)


def _with_states(y: Value, states: Value) -> Value:
    return np.c_[y, states[:, 0]]


@_for("sparse_product", _INEXACT)
def _sparse_product(name: str, dtype: str) -> Iterator[Case]:
    a = np.tril(sample((70, 50), dtype), -3)
    rows, columns = np.nonzero(a)
    stored = a[rows, columns], columns, np.searchsorted(rows, np.arange(71))
    for matrix, shape in [(a, (50,)), (a, (50, 3)), (a.T, (70,)), (a.T, (70, 3))]:
        x = sample(shape, dtype, 1)
        yield Case((*stored, x), (len(matrix), matrix is not a), widened(matrix) @ x, 16)


@_for("random_bits", "uint32")
def _random_bits(name: str, dtype: str) -> Iterator[Case]:
    # NumPy has no Threefry. These are the bits that a seed must give on every device.
    yield Case((), (7, (4,), dt.uint32), [966301609, 989289821, 1948237315, 1058547403])


def _run(name: str, case: Case) -> Value:
    op, nodes = REGISTRY[name], tuple(map(as_node, case.operands))
    if isinstance(op.rule(*nodes, *case.params), list):
        return case.seen(*map(read, record_many(op, nodes, *case.params)))
    return case.seen(read(record(op, nodes, *case.params)))


def _check(name: str) -> None:
    if name not in _CASES:
        raise NotImplementedError(f"there is no check for the primitive {name}")
    dtypes, cases = _CASES[name]
    for dtype in dtypes.split():
        for case in cases(name, dtype):
            shapes = [x.shape for x in case.operands]
            scale = float(np.abs(case.expected).max()) if case.ulps else 0
            for engine in ("mlx", "auto"):
                with config.override(engine=engine):
                    result = _run(name, case)
                what = f"{name} of {dtype} {shapes}, with engine={engine!r}"
                compare(what, result, case.expected, case.ulps, scale)


def _check_lift() -> None:
    x = sample((7, 8), "float32")
    compare("lift", lift(lambda y: mx.abs(y).T)(asarray(x)), np.abs(x).T)


def checks() -> Iterator[tuple[str, Check]]:
    """One for each primitive. That of a primitive without cases fails."""
    for name, op in REGISTRY.items():
        if not isinstance(op, Elementwise) and name not in _MARKERS and op.mlx is not None:
            yield f"primitive/{name}", _check_lift if name == "lift" else partial(_check, name)
