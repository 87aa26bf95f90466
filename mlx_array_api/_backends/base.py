"""What the runtime may ask of a back end, and the rows by which one passes work on."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .._base import dtypes as dt
from .._base.layouts import Layout
from .._ir.node import Node, Place, Route
from .._ir.program import Run
from .._primitives.base import Kernel, Primitive, Value
from . import memory

#: With no more elements than this in any operand, NumPy is done before MLX has started.
TINY_SIZE = 2**16
HIGH_RANK = 8
#: No row has a lower `least`, other than 0.
HUGE_SIZE = 2**30
#: The bytes that pending work may keep alive for nothing: on the CPU, and as a share of a GPU's.
SLACK = 2**21
_GPU_SLACK = 1 / 1024


@dataclass(eq=False)
class Row:
    """A row of the routing table: it sends the named primitives, or else all, elsewhere."""

    reason: str
    primitives: str
    when: str
    why: str
    #: The row applies only if an operand or the result has this dtype,
    dtype: dt.DType | None = None
    #: and only if this holds for the node.
    test: Callable[[Node], bool] | None = None
    place: Place = "host"
    #: It applies only if an operand or the result has more than `HIGH_RANK` dimensions.
    high_rank: bool = False
    #: It applies only if an operand or the result has this many elements.
    least: int = 0
    route: Route = field(init=False)

    def __post_init__(self) -> None:
        self.route = Route(self.place, self.reason, self.why)

    def covers(self, op: Primitive) -> bool:
        return not self.primitives or op.name in self.primitives.split()


def to_cpu(primitives: str, when: str, why: str, *more: Any, **options: Any) -> Row:
    """A row for what a GPU cannot compute."""
    return Row("gpu", primitives, when, why, *more, **{**options, "place": "cpu"})


class Backend(ABC):
    """Computes nodes in one place. All its methods that compute or move need the lock."""

    #: As users know it.
    name: str
    place: Place
    #: What it cannot compute. The first row that fits a node decides.
    rows: tuple[Row, ...] = ()
    #: What the host computes faster, which counts only under ``engine="auto"``.
    slow_rows: tuple[Row, ...] = ()
    #: The primitives that are recorded for it in place of a composition, which it does better.
    composites: frozenset[Primitive] = frozenset()
    #: Primitives, and classes of them, that no row binds and that join any run unless huge.
    always_fused: frozenset[Primitive | type[Primitive]] = frozenset()
    #: A run has no more members than this,
    max_members = 64
    #: and ends once this many whole arrays have been computed just to wait for it.
    max_waiting = 4

    @abstractmethod
    def kernel(self, node: Node) -> Kernel:
        """The function that computes the node's primitive, from values that `upload` gave."""

    @abstractmethod
    def starts_run(self, node: Node) -> bool:
        """Whether a pending node is computed as the root of a run, which may hold just itself."""

    @abstractmethod
    def joins(self, node: Node, reader: Node) -> bool:
        """Whether a pending node may be computed in the run that one of its readers is in."""

    def joins_any_run(self, node: Node) -> bool:
        """Whether a new node starts and joins runs, whatever its readers are."""
        return False

    def shares_run(self, node: Node, root: Node) -> bool:
        """Whether a node that is due next may be computed in the run of one that is due now.

        That saves a launch, and perhaps a pass over an input that both read.
        """
        return (
            self.place == "gpu" == node.route.place
            and self.starts_run(node)
            and self.joins(node, root)
            and self.joins(root, node)
        )

    @abstractmethod
    def compute(self, node: Node) -> None:
        """Give a node its value. Its inputs have theirs."""

    @abstractmethod
    def compute_run(self, run: Run) -> None:
        """Give the outputs of a run their values. Its inputs have theirs.

        A run of ten members or fewer may leave any but its root pending.
        """

    def dispatch(self, node: Node) -> bool:
        """Compute a pending node that `joins_any_run` by a shorter way than a run, if there is one.

        Its inputs may be pending too. Whether it was done.
        """
        return False

    @abstractmethod
    def upload(self, node: Node) -> Value:
        """An evaluated node's value, in the form that this back end's kernels take."""

    @abstractmethod
    def detach(self, view: Node) -> None:
        """Give an evaluated view memory of its own, so that its base's can be reused."""

    def flush(self, wait: bool = True) -> None:  # noqa: B027
        """Start the work that has piled up. With `wait`, its errors are raised too."""

    def expect_wait(self) -> None:  # noqa: B027
        """Take note, before a flush, that `synchronize` will follow."""

    def synchronize(self) -> None:  # noqa: B027
        """Wait until all the work that was started has finished."""

    def capacity(self) -> int:
        """The most bytes that one array could ever get."""
        return memory.host_capacity()

    def slack(self) -> int:
        """How many bytes pending work may keep alive that NumPy would have freed."""
        return int(self.capacity() * _GPU_SLACK) if self.place == "gpu" else SLACK

    def after_fork(self) -> None:  # noqa: B027
        """Called in a forked child, which has none of its parent's threads."""


class Stored:
    """A value in a form that only one back end can read. It stands in a node's `mlx` slot.

    It is no `ABC`, which would make `isinstance` slow.
    """

    __slots__ = ()

    @abstractmethod
    def download(self) -> Value:
        """The value as a new NumPy array."""

    @abstractmethod
    def show(self, layout: Layout) -> Stored | None:
        """A view, if that takes no work."""

    @abstractmethod
    def known(self) -> Value:
        """A single element as a NumPy array, if the host has it already; or else None."""


#: The back ends whose work has piled up, and those whose work nobody has waited for.
queued: list[Backend] = []
in_flight: set[Backend] = set()


def flush(wait: bool = True) -> None:
    while queued:
        queued[-1].flush(wait)


def has_dtype(node: Node, test: Callable[[dt.DType], Any]) -> bool:
    """Whether the test holds for the dtype of a pending node, or of one of its inputs."""
    return any([test(each.dtype) for each in (node, *(node.inputs or ()))])
