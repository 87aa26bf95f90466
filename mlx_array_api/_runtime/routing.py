"""Decide where a new node is computed, by the rows of the back ends that could take it."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, lru_cache

from .._backends.base import HIGH_RANK, HUGE_SIZE, TINY_SIZE, Backend, Row
from .._backends.registry import backends
from .._base import dtypes as dt
from .._base.config import Fusion, Settings
from .._base.devices import GPU
from .._ir import counters
from .._ir.node import IN_GPU_RUN, ON_CPU, ON_GPU, Node, Route
from .._primitives.base import Primitive

TINY_ROW = Row(
    "tiny",
    "",
    f"no operand or result over {TINY_SIZE:,} elements",
    "MLX's round trip costs more than the work",
)
TINY = TINY_ROW.route


@lru_cache(maxsize=4096)
def _candidates(
    backend: Backend, op: Primitive, dtypes: int, high_rank: bool, huge: bool = False
) -> tuple[tuple[Row, ...], ...]:
    """The rows that may apply, binding ones and then slow ones, given a bit for each dtype."""

    def matching(rows: tuple[Row, ...]) -> tuple[Row, ...]:
        return tuple(
            row
            for row in rows
            if row.covers(op)
            and (row.dtype is None or dtypes >> row.dtype._index & 1)
            and (high_rank or not row.high_rank)
            and (huge or not row.least)
        )

    return matching(backend.rows), matching(backend.slow_rows)


def choose_on_gpu(node: Node, settings: Settings, largest: int) -> Route:
    """As `choose`, but quicker, for a node on the GPU that may fuse and is not huge."""
    gpu = backends["gpu"]
    if largest == 1 or _candidates(gpu, node.op, -1, True)[0]:
        return choose(node, settings, largest)
    return IN_GPU_RUN if gpu.joins_any_run(node) else ON_GPU


def _first(rows: tuple[Row, ...], node: Node, otherwise: Route) -> Route:
    for row in rows:
        if row.test is None or row.test(node):
            return row.route
    return otherwise


def choose(node: Node, settings: Settings, largest: int) -> Route:
    """The route of a new node, whose largest operand or result has `largest` elements."""
    if settings.fusion != "auto":
        return _with_fusion(choose(node, Settings(settings.engine), largest), settings.fusion)
    dtypes = 1 << node.dtype._index
    high_rank = len(node.shape) > HIGH_RANK
    for source in node.inputs or ():
        dtypes |= 1 << source.dtype._index
        if len(source.shape) > HIGH_RANK:
            high_rank = True
    route = ON_CPU
    if node.device is GPU:
        huge = largest >= HUGE_SIZE
        binding, slow = _candidates(backends["gpu"], node.op, dtypes, high_rank, huge)
        may_use_host = largest == 1 and settings.engine == "auto" and node.dtype is not dt.bfloat16
        if may_use_host and _first(slow, node, ON_GPU) is not ON_GPU:
            return TINY
        if not binding:
            return IN_GPU_RUN if not huge and backends["gpu"].joins_any_run(node) else ON_GPU
        if huge:
            binding = tuple([row for row in binding if row.least <= largest])
        route = _first(binding, node, ON_GPU)
        if counters.active and route is not ON_GPU:
            counters.leaves_device(node, route.why)
        if route.place != "cpu":
            return route
    binding, slow = _candidates(backends["cpu"], node.op, dtypes, high_rank)
    if binding:
        route = _first(binding, node, route)
    # NumPy has no bfloat16, so no host kernel can round to it.
    has_kernel = node.op.host is not None and node.dtype is not dt.bfloat16
    if route.place == "cpu" and has_kernel and settings.engine == "auto":
        return TINY if largest <= TINY_SIZE else _first(slow, node, route)
    return route


@cache
def _with_fusion(route: Route, fusion: Fusion) -> Route:
    return route if route is TINY else replace(route, fusion=fusion)
