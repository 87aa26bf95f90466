"""Record a function once for each form of its arguments, and then repeat that in a few nodes.

Recording a node and keying it in a run cost the host more than a GPU needs for its arithmetic. So
all the nodes that a back end would fuse become one, which holds their steps.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, wraps
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from .._array.array import Array, wrap
from .._array.handle import load
from .._backends.base import HUGE_SIZE, TINY_SIZE, Backend, Executable
from .._backends.registry import backends
from .._base.config import current, override
from .._base.devices import Device
from .._base.dtypes import DType
from .._base.errors import Unrepeatable
from .._compiler.targets import Target
from .._ir.locking import lock
from .._ir.node import DATA, PICK, Node, Route, pending, pending_nodes, placeholder
from .._ir.program import Program, Run, Step
from .._ir.signature import Signature
from .._primitives.base import REGISTRY, Primitive, Value
from .._primitives.indexing import GATHER
from .._primitives.movement import VIEW
from .._runtime.fuse import by_serial
from .._runtime.record import MAX_DEPTH, make, watch
from .._runtime.routing import is_cpu_work, most_light, thread

F = TypeVar("F", bound=Callable[..., Array])

#: A replay of more steps would take too long to plan, and a longer recording could lie too deep.
_MOST_STEPS, _MOST_STAGES = 512, MAX_DEPTH // 4
_DEEPEST_INPUT = MAX_DEPTH - _MOST_STAGES
_MOST_RECORDINGS = 128
#: NumPy's arrays of up to so many elements are keyed by their values.
_KEYED_SIZE = 2**12
#: A GPU, and a CPU, pass over so many elements while a few steps are recorded.
_QUICK_SIZE, _QUICK_CPU_SIZE = 2**25, 2**21

REPLAY = Primitive("replay", DATA.rule, DATA.mlx, None)
del REGISTRY[REPLAY.name]  # neither a back end nor a transform meets it


@dataclass(frozen=True, eq=False, slots=True)
class _Body:
    """The parameter of a replay. It is interned, so that a run's key need not hash its steps."""

    steps: tuple[Step, ...]


_body = lru_cache(maxsize=1024)(_Body)


class _Expanded(Run):
    """The run of a replay as its back end sees it, with a member for each step."""

    def __init__(self, run: Run, count: int) -> None:
        self.members, self.inputs, self._uses = run.members * count, run.inputs, run._uses
        self.write = self.result_strides = None


class _Replayer(Backend):
    """Fuses each replay by itself, and hands its steps to the back end that fused those."""

    def __init__(self, backend: Backend) -> None:
        super().__init__(Target(max_members=1))
        self.backend, self.name, self.place = backend, backend.name, backend.place

    def fuses(self, node: Node) -> bool:
        return node.op is REPLAY

    def bind(self, run: Run) -> tuple[list[Any], Any]:
        return self.backend.bind(run)

    def prepare(self, program: Program) -> Executable:
        ((_, operands, (body,), _, _),), first = program.steps, len(program.inputs)
        slots = [*operands, *range(first, first + len(body.steps))]  # an input may come twice
        steps = [x._replace(operands=tuple([slots[k] for k in x.operands])) for x in body.steps]
        executable = self.backend.prepare(Program(program.inputs, tuple(steps), (len(steps) - 1,)))
        return lambda run, bound: executable(_Expanded(run, len(steps)), bound)

    def compute(self, node: Node) -> None:
        raise AssertionError("a replay is always a run")

    def upload(self, node: Node) -> Value:
        return self.backend.upload(node)

    def detach(self, view: Node) -> None:
        self.backend.detach(view)


_replayer = lru_cache(maxsize=8)(_Replayer)


class _Stage(NamedTuple):
    """A node to record again. Slots number the arguments, the constants, and then the stages."""

    op: Primitive
    operands: list[int]
    params: tuple[Any, ...]
    signature: Signature
    #: Of a replay. Any other node is routed anew.
    route: Route
    fuser: Backend | None


class _Recording(NamedTuple):
    constants: list[Node]
    stages: list[_Stage]
    result: int

    def repeat(self, arguments: list[Node]) -> Node:
        thread.loop = 0, 0  # this is large work
        values = arguments + self.constants
        for op, operands, params, signature, route, fuser in self.stages:
            inputs = tuple([values[k] for k in operands])
            if op is REPLAY:
                depth = 1 + max([source.depth for source in inputs], default=0)
                node = pending(op, inputs, params, signature, current(), depth)
                node.route, node.fuser = route, fuser
                watch(node)
            else:
                spec = signature.shape, signature.size, signature.dtype, signature.device
                node = make(op, inputs, params, *spec)
            values.append(node)
        return values[self.result]


def _takes_in(reader: Node, node: Node) -> bool:
    """Views are left out of runs only because their offsets vary, which here they do not."""
    backend = reader.fuser or (backends[reader.route.place] if reader.op is VIEW else None)
    if backend is None or not backend.target.indexes:
        return False
    if reader.op is GATHER and reader.inputs and node is reader.inputs[0] and node.op is not VIEW:
        return False  # it is stored anyway, so a long function is best cut here
    return node.fuser is backend or (node.op is VIEW and node.route.place == backend.place)


def _stage(end: Node, slots: dict[Node, int]) -> _Stage:
    """What computes a node from those that have slots."""
    members, seen = [end], {end}
    for node in members:
        for source in node.inputs or ():
            if source not in slots and source not in seen:
                seen.add(source)
                members.append(source)
    if len(members) > _MOST_STEPS:
        raise Unrepeatable
    op, inputs, params, fuser = end.op, end.inputs or (), end.params, end.fuser
    if len(members) > 1:
        members.sort(key=by_serial)
        inputs = tuple({x: None for node in members for x in node.inputs or () if x in slots})
        own = {node: k for k, node in enumerate([*inputs, *members])}
        steps = [
            Step(
                x.op, tuple([own[source] for source in x.inputs or ()]), x.params, x.shape, x.dtype
            )
            for x in members
        ]
        op, params, fuser = REPLAY, (_body(tuple(steps)),), _replayer(end.fuser)
    return _Stage(op, [slots[x] for x in inputs], params, end.signature, end.route, fuser)


def _recording(result: Node, arguments: list[Node]) -> _Recording:
    """Small values that no argument affects are constants, and so are computed only once."""
    varying, nodes = set(arguments), []
    for node in pending_nodes(result):
        is_variable = node.size > TINY_SIZE or not varying.isdisjoint(node.inputs or ())
        if is_variable and node not in varying:
            varying.add(node)
            nodes.append(node)
    read = [result, *[source for node in nodes for source in node.inputs or ()]]
    constants = list({node: None for node in read if node not in varying})
    if any([node.op is PICK or node.size >= HUGE_SIZE for node in nodes]) or any(
        [node.size > TINY_SIZE or node.depth >= _DEEPEST_INPUT for node in constants]
    ):
        raise Unrepeatable
    ends = {result}
    for node in reversed(nodes):
        is_alone = node in ends and node.fuser is None
        sources = varying.intersection(node.inputs or ())
        ends.update([x for x in sources if is_alone or not _takes_in(node, x)])
    slots = {node: k for k, node in enumerate(arguments + constants)}
    stages: list[_Stage] = []
    for node in sorted(ends.intersection(nodes), key=by_serial):
        if len(stages) == _MOST_STAGES:
            raise Unrepeatable
        stages.append(_stage(node, slots))
        slots[node] = len(slots)
    return _Recording(constants, stages, slots[result])


def _record(function: Callable[..., Array], args: Sequence[Any]) -> _Recording | None:
    holes = {k: placeholder(load(x)) for k, x in enumerate(args) if type(x) is Array}
    try:
        with override(
            small=0, is_rehearsal=True
        ):  # or small parts of the arguments would be fetched
            given = [wrap(holes[k]) if k in holes else x for k, x in enumerate(args)]
            result = load(function(*given))
        with lock:  # another thread could evaluate the constants meanwhile
            return _recording(result, list(holes.values()))
    except Unrepeatable as error:
        error.__traceback__ = None  # a placeholder holds it, and it would hold the arguments
        return None


def _key(x: Any) -> Any:
    """Equal numbers differ here if their types do, and so do the two zeros."""
    kind = type(x)
    if x is None or kind is str or kind is int or kind is DType:
        return x
    if kind is tuple or kind is list:
        return kind, *map(_key, x)
    if kind is np.ndarray and x.size <= _KEYED_SIZE and not x.dtype.hasobject:
        return x.shape, x.dtype, x.tobytes()
    if kind in (bool, float, complex, range):
        return kind, repr(x)
    if issubclass(kind, np.generic):  # our own numbers would pass `isinstance`
        return kind, x.tobytes()
    if callable(x):
        return x
    raise Unrepeatable


def _form(args: Sequence[Any], nodes: list[Node]) -> tuple[Any, ...]:
    """All that a recording depends on."""
    return (
        current(),
        *backends.values(),
        *[(x.shape, x.dtype._index, x.device) for x in nodes],
        *[Array if type(x) is Array else _key(x) for x in args],
    )


_recordings: dict[Any, _Recording | None] = {}


def _recalled(
    function: Callable[..., Array], args: Sequence[Any], nodes: list[Node]
) -> _Recording | None:
    if any([x.depth >= _DEEPEST_INPUT for x in nodes]):  # as are those that are lent or traced
        return None
    try:
        key = function, _form(args, nodes)
    except Unrepeatable:
        return None
    with suppress(KeyError):
        return _recordings[key]
    recording = _recordings[key] = _record(function, args)
    for oldest in list(_recordings)[:-_MOST_RECORDINGS]:
        _recordings.pop(oldest, None)
    return recording


def replayed(function: F, size_of: Callable[..., int] | None = None) -> F:
    """Spare a function of large arrays from running again for arguments of the same form.

    It must depend on its positional arguments alone, change none of them, and return one array.
    It runs as usual under a transform, if it reads values, or if an argument cannot be keyed.
    `size_of` gives the size of the work, where that exceeds the size of the largest array.
    """

    @wraps(function)
    def run(*args: Any) -> Array:
        nodes, settings = [load(x) for x in args if type(x) is Array], current()
        size = size_of(*args) if size_of else max([x.size for x in nodes], default=0)
        may_wait = size > settings.at_once and not (settings.raises or settings.is_rehearsal)
        if may_wait and (recording := _recalled(function, args, nodes)):
            return wrap(recording.repeat(nodes))
        return function(*args)

    return cast(F, run)


def waits_for_host(size: int, dtype: DType, device: Device) -> bool:
    """Whether a GPU does work of this size sooner than its many steps are recorded."""
    return current().at_once < size <= _QUICK_SIZE and not is_cpu_work(device, dtype)


def replayed_if_quick(function: F) -> F:
    """For a function of its first array that would otherwise be fused with the work around it."""
    replay = replayed(function)

    @wraps(function)
    def run(x: Array, *args: Any) -> Array:
        size, dtype, settings = x.size, x.dtype, current()
        is_quick = waits_for_host(size, dtype, x.device) or (  # a script serves lighter work
            settings.at_once and most_light(dtype._bit, settings) < size <= _QUICK_CPU_SIZE
        )
        return (replay if is_quick else function)(x, *args)

    return cast(F, run)
