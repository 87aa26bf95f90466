"""Decide where a new node is computed. That depends on the program alone, and never on timing."""

from __future__ import annotations

import threading
from contextlib import suppress
from functools import lru_cache

from .._backends.base import HUGE_SIZE, TINY_SIZE, Backend, Row
from .._backends.registry import backends
from .._base import dtypes as dt
from .._base.config import Settings
from .._base.devices import CPU, GPU, Device
from .._ir import counters
from .._ir.node import ON_CPU, ON_GPU, Node, Route
from .._primitives.base import Primitive
from .._primitives.movement import VIEW
from .evaluate import read

#: Work on a part of a large array suits the host if the part is this many times smaller than usual.
PARTIAL = 4
#: On the CPU, work that would not be fused is done at once up to this many times the usual size.
UNFUSED = 8
#: A small step that must go to a GPU costs as much as fetching this many bytes. Any fetch costs as
#: much as this many steps, for the GPU must be waited for.
_STEP_BYTES, _FETCH_STEPS = 2**17, 32
#: A loop's arrays must move together, or each would pull the others back. So after a fetch, this
#: many further steps fetch their operands without having paid for it, until large work comes.
_FOLLOWERS = 8
thread = threading.local()

TINY_ROW = Row(
    "tiny",
    "",
    f"on the CPU: no operand or result over {TINY_SIZE:,} elements. The table of a gather or of "
    "`searchsorted` does not count if the result is small. Plain arithmetic, a write in place, or "
    f"a matrix that multiplies a vector, may have {Settings('auto').small * UNFUSED:,} if the "
    "host holds them",
    "MLX's round trip costs more than the work",
)
SMALL_ROW = Row(
    "tiny",
    "",
    f"on a GPU: up to {Settings('auto').small:,} elements, or fewer of costly work, if the host "
    "has the operands or loops of such steps have paid for fetching them",
    counters.SMALL_WORK,
)
CHECKED_ROW = Row(
    "asked",
    "",
    'arithmetic under `errstate(...="raise")` or `"warn"`',
    "Only NumPy's kernels report floating-point errors",
)
TINY, SMALL, CHECKED = TINY_ROW.route, SMALL_ROW.route, CHECKED_ROW.route


@lru_cache(maxsize=4096)
def _rows(backend: Backend, op: Primitive, dtypes: int, slow: bool, huge: bool) -> tuple[Row, ...]:
    """Those that may apply, given a bit for each dtype."""
    return tuple(
        row
        for row in (backend.rows + backend.slow_rows if slow else backend.rows)
        if row.covers(op)
        and (row.dtype is None or dtypes & row.dtype._bit)
        and (huge or not row.huge)
    )


def _first(rows: tuple[Row, ...], node: Node, otherwise: Route) -> Route:
    for row in rows:
        if row.test is None or row.test(node):
            return row.route
    return otherwise


def is_cpu_work(device: Device, dtype: dt.DType) -> bool:
    """Whether the CPU does all work in this dtype, as it does a Mac's doubles."""
    return device is CPU or any(
        row.dtype is dtype and not (row.primitives or row.test) for row in backends["gpu"].rows
    )


def is_small(op: Primitive, size: int, dtypes: int, device: Device, settings: Settings) -> bool:
    """Whether the host, if it has the operands, is done before the work has been put off."""
    if device is not CPU:
        return size * op.weight <= settings.at_once
    return size <= settings.at_once or size <= settings.at_once * dt.per_double(dtypes)


def is_bulky(route: Route, touched: int, settings: Settings) -> bool:
    """Whether work stays pending for a reader that cannot be fused with it.

    Other work is then done, since planning its order, and all that follows, would cost more.
    """
    return touched > UNFUSED * settings.small or route.place == "gpu"


def is_free_to_hurry(node: Node) -> bool:
    """Whether a node that is fused with none is the host's own work, which may be done early."""
    if node.device is not CPU or node.route.place != "host" or node.op.write:
        return False
    return node.settings.at_once > 0 and node.settings.fusion != "off"


def gains_nothing(node: Node, touched: int) -> bool:
    """As `is_small`, for such a node. Small work on a small result need not wait."""
    most = node.settings.at_once
    return (touched <= UNFUSED * most or node.size <= most) and is_free_to_hurry(node)


def _has_operands(node: Node, size: int) -> bool:
    """Whether the host has the operands of a small node, or now fetches them.

    Each step that an array keeps on the GPU counts against it. It is fetched once these steps have
    cost what that does, so a loop neither stays on the wrong side nor goes to and fro.
    """
    inputs = node.inputs or ()
    away = [x for x in inputs if x.host is None and (x.inputs is None or x.route.place == "gpu")]
    if not away or PARTIAL * size > node.settings.at_once:
        return not away
    for x in away:
        x.visits = getattr(x, "visits", 0) + 1
    followers = getattr(thread, "followers", 0)
    owed = max([_FETCH_STEPS + x.nbytes // _STEP_BYTES - x.visits for x in away])
    thread.followers = _FOLLOWERS if owed < 0 else max(followers - 1, 0)
    if owed < 0 or (followers and owed < 2 * _FETCH_STEPS):
        with suppress(IndexError, ValueError):  # whoever reads the result is told
            for x in away:
                x.visits = 0
                read(x)
            return True
    if node.op.write is not None:  # it is the same array
        node.visits = away[0].visits if away[0] is inputs[0] else 0
    elif not node.op.partial or (node.op is VIEW and away[0].inputs is None):
        node.visits = min([x.visits for x in away])
    return False


def choose(node: Node, size: int, dtypes: int) -> Route:
    """The route of a new node that touches `size` elements, given a bit for each of its dtypes."""
    op = node.op
    # NumPy has no bfloat16, so no host kernel can round to it.
    is_free = node.settings.engine == "auto" and op.host and node.dtype is not dt.bfloat16
    route = ON_CPU
    if node.device is GPU:
        if not (is_free and size * op.weight <= node.settings.at_once):
            thread.followers = 0
        elif _has_operands(node, size):
            return SMALL
        if not (rows := _rows(backends["gpu"], op, dtypes, False, size >= HUGE_SIZE)):
            return ON_GPU
        route = _first(rows, node, ON_GPU)
        if counters.active and route is not ON_GPU:
            counters.leaves_device(node, route.why)
        if route.place != "cpu":
            return route
    if is_free and size <= TINY_SIZE:
        return TINY
    return _first(_rows(backends["cpu"], op, dtypes, bool(is_free), False), node, route)
