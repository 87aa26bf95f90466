"""What the runtime may ask of a back end, and the rows by which one passes work on."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from .._base import dtypes as dt
from .._base.layouts import Layout
from .._compiler.targets import Target
from .._ir.node import Node, Place, Route
from .._ir.program import Program, Run
from .._primitives.base import Primitive, Value
from . import memory

#: With no more elements than this in any operand, NumPy is done before MLX has started.
TINY_SIZE = 2**16
#: From this size on, the rows that are marked `huge` are tested.
HUGE_SIZE = 2**30
HIGH_RANK = 8
#: The bytes that pending work may keep alive for nothing: on the CPU, and as a share of a GPU's.
SLACK = 2**21
_GPU_SLACK = 1 / 1024
_MAX_EXECUTABLES = 4096

#: Gives the outputs of a run their values, given what `Backend.bind` found.
Executable = Callable[[Run, Any], None]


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
    #: Its test can hold only if an operand or the result has `HUGE_SIZE` elements.
    huge: bool = False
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

    def __init__(self, target: Target) -> None:
        self.target = target
        #: By the keys of their programs.
        self.executables: dict[Any, Executable] = {}

    def remember(self, key: Any, executable: Executable) -> Executable:
        if len(self.executables) >= _MAX_EXECUTABLES:
            del self.executables[next(iter(self.executables))]
        return self.executables.setdefault(key, executable)

    @abstractmethod
    def fuses(self, node: Node) -> bool:
        """Whether a new node is computed in a run, which may hold just itself."""

    def fuses_by_signature(self, node: Node) -> bool:
        """Whether `fuses` asks only for signatures, and whether any input is pending."""
        return True

    def is_light(self, node: Node) -> bool:
        """Whether `compute` is done with a lone node before a run would have started."""
        return False

    @abstractmethod
    def bind(self, run: Run) -> tuple[list[Any], Any]:
        """What a program must know of each of a run's inputs, and what its executable is given."""

    @abstractmethod
    def prepare(self, program: Program) -> Executable:
        """Plan a program, once."""

    @abstractmethod
    def compute(self, node: Node) -> None:
        """Give its value to a node that is in no run. Its inputs have theirs."""

    @abstractmethod
    def upload(self, node: Node) -> Value:
        """An evaluated node's value, in the form that this back end's kernels take."""

    @abstractmethod
    def detach(self, view: Node) -> None:
        """Give an evaluated view memory of its own, so that its base's can be reused."""

    def flush(self, wait: bool = True) -> None:  # noqa: B027
        """Start the work that has piled up. With `wait`, its errors are raised too."""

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
    """A value in a form that only one back end can read. It is what a node has `stored`.

    It is no `ABC`, which would make `isinstance` slow.
    """

    __slots__ = ()
    #: The memory that it shows, which its views share.
    block: Any

    @abstractmethod
    def download(self) -> Value:
        """The value as a new NumPy array."""

    @abstractmethod
    def show(self, layout: Layout) -> Stored | None:
        """A view, if that takes no work."""

    @abstractmethod
    def is_written_apart(self, count: int) -> bool:
        """Whether a write of so many elements is done in place, and not fused into a copy."""

    @abstractmethod
    def is_writable(self) -> bool:
        """Whether no other value shows its memory, and that is in row-major order."""

    @abstractmethod
    def write(self, layout: Layout, values: Any) -> None:
        """Overwrite a part of a value that `is_writable`."""


#: The back ends whose work has piled up, and those whose work nobody has waited for.
queued: list[Backend] = []
in_flight: set[Backend] = set()


def flush(wait: bool = True) -> None:
    while queued:
        queued[-1].flush(wait)


def wait_for_others(backend: Backend | None) -> None:
    """Call this before MLX evaluates on the CPU.

    On CUDA without managed memory, it clears its signal by our stream and sets it by another.
    Behind our kernels the clearing would come last, and MLX would wait for ever.
    """
    if len(in_flight) > (backend in in_flight):
        for other in in_flight - {backend}:
            other.synchronize()


def largest(node: Node, measure: Callable[[Node], int] = attrgetter("size")) -> int:
    """The most elements, or the like, of a pending node and its inputs."""
    return max(map(measure, (node, *(node.inputs or ()))))


def has_high_rank(node: Node) -> bool:
    return largest(node, lambda x: len(x.shape)) > HIGH_RANK


def has_dtype(node: Node, test: Callable[[dt.DType], Any]) -> bool:
    """Whether the test holds for the dtype of a pending node, or of one of its inputs."""
    return any([test(each.dtype) for each in (node, *(node.inputs or ()))])
