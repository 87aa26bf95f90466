"""Decide where a new node is computed. That depends on the program alone, and never on timing."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from sys import maxsize
from typing import Any

from .._backends.base import HUGE_SIZE, TINY_SIZE, Backend, Row
from .._backends.registry import backends
from .._base import dtypes as dt
from .._base.config import Settings, current
from .._base.devices import CPU, GPU, Device
from .._ir import counters
from .._ir.locking import lock
from .._ir.node import ON_CPU, ON_GPU, SIZEABLE, Node, Route
from .._ir.signature import Signature
from .._primitives.base import Primitive
from .._primitives.elementwise import FLOOR_DIVIDE
from .._primitives.movement import VIEW
from .budget import is_awaited
from .evaluate import read

#: Work on a part of a large array suits the host if the part is this many times smaller than usual.
PARTIAL = 4
#: On the CPU, work that would not be fused is done at once up to this many times the usual size.
UNFUSED = 8
#: A view is small if its base has this many times its elements.
SMALL_VIEW = 8
#: A small step that must go to a GPU costs as much as fetching this many bytes. Any fetch costs as
#: much as this many steps, for the GPU must be waited for.
_STEP_BYTES, _FETCH_STEPS = 2**17, 32
#: A loop's arrays must move together, or each would pull the others back. So after a fetch, this
#: many further steps fetch their operands without having paid for it, until large work comes.
_FOLLOWERS = 8
#: After so many small steps in a row a loop is taken to have no large ones, and pays for any array.
_STREAK = 128
#: The `visits` of an array that large work has just read, which is too few to follow others.
KEPT = -_FETCH_STEPS
_UNWATCHED_SIZE = 2**12


class _Thread(threading.local):
    #: The followers that are left, and the length of the streak. Large work ends both.
    loop = 0, 0


thread = _Thread()

TINY_ROW = Row(
    "tiny",
    "",
    f"on the CPU: no operand or result over {TINY_SIZE:,} elements. The table of a gather or of "
    "`searchsorted` does not count if the result is small, nor an array of which a small part is "
    "written, by a subscript or `ufunc.at`. Plain arithmetic or a write in place may have "
    f"{Settings('auto').small * UNFUSED:,} if the host holds them, and a matrix that multiplies a "
    "vector any number if the result is small, as may the product of two real vectors",
    "MLX's round trip costs more than the work",
)
SMALL_ROW = Row(
    "tiny",
    "",
    f"on a GPU: up to {Settings('auto').small:,} elements, or fewer of costly work, if the host "
    "has the operands or loops of such steps have paid for fetching them. That includes reading or "
    "writing a small part of a larger array. A small mask that selects is fetched to be counted",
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


class Way:
    """What signatures alone say of recording an operation. It is remembered, by those.

    Args:
        part: how many elements the result has or, if it is a write, how many that writes.
    """

    __slots__ = (
        "deepest", "dtypes", "is_at_once", "is_free", "is_watched", "large", "op", "route",
        "settings", "signature", "suits_host", "touched", "usual",
    )  # fmt: skip

    def __init__(
        self, op: Primitive, signature: Signature, inputs: Sequence[Node | Signature], part: int
    ) -> None:
        self.op, self.signature, self.settings = op, signature, (settings := current())
        size = largest = signature.size
        #: A bit for each of the dtypes.
        self.dtypes = signature.dtype._bit
        for source in inputs:
            self.dtypes |= source.dtype._bit
            if source.size > largest:
                largest = source.size
        small = settings.small if settings.engine == "auto" else 0  # under `errstate` too
        self.touched = part if op.partial and PARTIAL * part <= small else largest
        #: Whether the host may do it. NumPy has no bfloat16, so no host kernel can round to that.
        self.is_free = settings.engine == "auto" and op.host is not None
        self.is_free &= signature.dtype is not dt.bfloat16
        cost = largest if op.write else self.touched  # a write may yet find that it need not copy
        #: If the host has the operands. A view needs a node all the same, which knows its base.
        self.is_at_once = self.is_free and op is not VIEW
        self.is_at_once &= is_small(op, cost, self.dtypes, signature.device, settings)
        #: Whether a GPU's work goes to the host, if the operands are there.
        self.suits_host = self.is_free and signature.device is GPU
        self.suits_host &= self.touched * op.weight <= small
        #: The operands that it keeps on the GPU. Small steps must then pay anew to fetch them.
        is_large = self.is_free and signature.device is GPU and self.touched > small
        self.large = [k for k, x in enumerate(inputs) if x.size > small] if is_large else ()
        #: Small arrays pile up only beneath results that are smaller still. A large view keeps no
        #: more alive than NumPy's would.
        self.is_watched = largest >= SIZEABLE and (size < largest or size > _UNWATCHED_SIZE)
        self.is_watched &= op is not VIEW or SMALL_VIEW * size <= largest
        #: What the table says, once that is known to hold for all parameters.
        self.route: Route | None = None
        #: With pending inputs, and without: what all such nodes have, up to a depth (`record.py`).
        self.usual: list[Any] = [None, None]
        self.deepest = 0


def most_light(dtypes: int, settings: Settings) -> int:
    """How many elements the CPU's work may touch and not be bulky. More doubles repay threads."""
    return settings.small * min(UNFUSED, UNFUSED // 2 * dt.per_double(dtypes))


def is_bulky(route: Route, way: Way) -> bool:
    """Whether work stays pending for a reader that cannot be fused with it.

    Other work is then done, since planning its order, and all that follows, would cost more.
    """
    return route.place == "gpu" or way.touched > most_light(way.dtypes, way.settings)


def is_free_to_hurry(node: Node) -> bool:
    """Whether a node that is fused with none is the host's own work, which may be done early."""
    if node.device is not CPU or node.route.place != "host" or node.op.write:
        return False
    return node.settings.at_once > 0 and node.settings.fusion != "off"


def is_worth_starting(node: Node, way: Way, backend: Backend) -> bool:
    """Whether a GPU begins a node that is fused with none, whose operands it must store anyway."""
    if way.touched < backend.target.started_size or node.op.partial or node.op.validates:
        return False
    return way.is_free and node.settings.at_once > 0 and node.settings.fusion != "off"


def has_paid(node: Node, way: Way) -> bool:
    """Whether so many small steps have waited for bulky work on the CPU that it is due.

    Otherwise a loop over the parts of a pending array would go on recording nodes to its end.
    An integer number that is divided, as by `unravel_index`, is about to serve as a subscript.
    """
    if node.op is FLOOR_DIVIDE and not node.shape and node.dtype.kind == "i":
        return True
    if way.touched <= way.settings.at_once:
        for x in node.inputs or ():
            if x.inputs is not None:
                x.visits += 1
                node.visits = max(node.visits, x.visits)
    return node.visits > _FETCH_STEPS


def is_due(view: Node, part: int) -> bool:
    """Whether so many small parts were picked through a pending view that storing it is cheaper."""
    if PARTIAL * part > current().at_once:
        return False
    view.visits += 1
    return view.visits > _FETCH_STEPS + view.nbytes // _STEP_BYTES


def gains_nothing(node: Node, way: Way) -> bool:
    """As `is_small`, for such a node. The steps on a result that is not bulky need not wait."""
    is_short = way.touched <= UNFUSED * node.settings.at_once
    is_short |= node.size <= most_light(way.dtypes, node.settings)
    return is_short and way.is_free and node.op is not VIEW and is_free_to_hurry(node)


def _is_needed_on_gpu(written: Node, small: int) -> bool:
    """Whether the host would have to copy an array to write to it, and then send each version."""
    if written.size <= small:
        return False
    with lock:
        return is_awaited(written, small // PARTIAL)


def visits_away(way: Way, inputs: tuple[Node, ...]) -> int | None:
    """The `visits` of a small node that stays on the GPU; or None if the host has its operands.

    Each step that an array keeps on the GPU counts against it. It is fetched once these steps have
    cost what that does, so a loop neither stays on the wrong side nor goes to and fro.
    """
    small = way.settings.small
    if way.op.write and inputs[0].host is not None and _is_needed_on_gpu(inputs[0], small):
        return KEPT
    away, steps, owed, visits, price = [], 1, -maxsize, maxsize, _STREAK
    for x in inputs:
        if x.host is None and (x.inputs is None or x.route.place == "gpu"):
            if PARTIAL * way.touched > small:
                thread.loop = 0, 0
                return 0
            away.append(x)
        elif x.shape and x.stored is None:
            steps += 1  # to send it
    if not away:
        return None
    # A list of results is joined by one launch, where each would be fetched by a wait of its own.
    if len(away) > _FOLLOWERS or (way.op is VIEW and not away[0].shape):
        return away[0].visits
    for x in away:
        x.visits += steps
        unpaid = x.size * x.dtype.itemsize // _STEP_BYTES - x.visits
        if _FETCH_STEPS + unpaid > owed:  # every small step comes here, so `max` is spelt out
            owed = _FETCH_STEPS + unpaid
        if unpaid > 0:
            price += unpaid
        if x.visits < visits:  # or a loop with one large step would go to and fro
            visits = x.visits
    followers, streak = thread.loop
    is_paid = streak + steps > price
    thread.loop = (
        _FOLLOWERS if owed < 0 else followers and followers - 1,
        streak + steps - is_paid * (price - _STREAK),
    )
    if is_paid or owed < 0 or (followers and owed < 2 * _FETCH_STEPS):
        if way.op.write and _is_needed_on_gpu(inputs[0], small):
            return KEPT
        with suppress(IndexError, ValueError):  # whoever reads the result is told
            for x in away:
                x.visits = 0
                read(x)
            return None
    if way.op.write is not None:  # it is the same array
        return inputs[0].visits if away[0] is inputs[0] else 0
    is_part = way.op.partial and away[0] is inputs[0] and away[0].size > small
    if is_part:  # the whole is to be fetched, and not its parts
        return visits if way.op is VIEW and away[0].inputs is None else 0
    return visits if visits > 0 else 0


def _by_table(node: Node, way: Way) -> Route:
    op, route = node.op, ON_CPU
    rows: tuple[Row, ...] = ()
    if node.device is GPU:
        rows = _rows(backends["gpu"], op, way.dtypes, False, way.touched >= HUGE_SIZE)
        route = _first(rows, node, ON_GPU)
        if route is not ON_GPU and counters.active:
            counters.leaves_device(node, route.why)
    if route.place == "cpu" and way.is_free and way.touched <= TINY_SIZE:
        route = TINY
    elif route.place == "cpu":
        cpu_rows = _rows(backends["cpu"], op, way.dtypes, way.is_free, False)
        route, rows = _first(cpu_rows, node, route), rows + cpu_rows
    is_sure = not (node.params and any([row.test for row in rows]))
    if is_sure and (node.device is CPU or route is ON_GPU):  # a profile must hear of any other
        way.route = route
    return route


def choose(node: Node, way: Way) -> Route:
    """The route of a new node."""
    if way.suits_host:
        if (visits := visits_away(way, node.inputs or ())) is None:
            return SMALL
        node.visits = visits
    elif node.device is GPU:
        thread.loop = 0, 0
        for k in way.large:
            (node.inputs or ())[k].visits = KEPT
    return way.route or _by_table(node, way)
