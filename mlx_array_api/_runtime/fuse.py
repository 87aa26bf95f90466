"""Find the runs of nodes that a back end computes together."""

from __future__ import annotations

from collections.abc import Collection
from functools import lru_cache
from operator import attrgetter

from .._backends.base import Backend
from .._ir.node import Node
from .._primitives.base import Primitive
from .._primitives.elementwise import Elementwise
from .._primitives.movement import UPDATE
from .._primitives.reduction import Reduction

_MAX_REDUCTIONS = 12  # in one run, unless they read little
by_serial, _OP = attrgetter("serial"), attrgetter("op")


def joins(node: Node, reader: Node) -> bool:
    """Whether a pending node may be computed in the run that one of its readers is in."""
    fuser = node.fuser
    if fuser is None or fuser is not reader.fuser:
        return False
    return fuser.target.indexes or node.shape == reader.shape


def is_written_through(node: Node) -> bool:
    """Whether this is an update whose new values can be computed straight into their place."""
    if node.op is not UPDATE or node.fuser is not None or (inputs := node.inputs) is None:
        return False
    value = inputs[1]
    if value.inputs is None or value.fuser is None or value.route.place != node.route.place:
        return False
    is_plain = type(value.op) is Elementwise and value.shape == node.params[0][0]
    return is_plain and value.fuser.target.writes_through and not value.visits


def collect(stack: list[Node], done: Collection[Node] = ()) -> tuple[list[Node], list[Node]]:
    """The nodes to compute with the top of a stack, in the program's order, and what they wait for.

    The nodes in `done` are taken to be evaluated.
    """
    members, fuser = [stack[-1]], stack[-1].fuser
    waiting: list[Node] = []
    # Those that are due next come along, which saves a launch and perhaps a pass over an input.
    for other in stack[-2 : -fuser.target.max_roots - 1 : -1] if fuser and len(stack) > 1 else ():
        if other.inputs is not None and other not in members and other not in done:
            if not joins(other, members[0]):
                break
            members.append(other)
    seen = {*members, *done}
    any_shape = fuser if fuser is not None and fuser.target.indexes else False
    for node in members:
        for source in node.inputs or ():
            if source.inputs is not None and source not in seen:
                seen.add(source)
                if source.fuser is any_shape or joins(source, node):
                    members.append(source)
                else:
                    waiting.append(source)
    if len(members) > 1:
        members.sort(key=by_serial)
    return members, waiting


@lru_cache(maxsize=1024)
def _fitness_as_end(op: Primitive) -> int:
    """A run best ends in a value that would go to memory anyway."""
    if isinstance(op, Reduction):
        return 3
    return 0 if not op.scratch else 1 if isinstance(op, Elementwise) else 2


def _crowded_at(members: list[Node], start: int, stop: int, slack: int) -> int | None:
    """Where a run has so many large reductions that the arrays between them would pile up."""
    if Reduction not in map(type, map(_OP, members[start:stop])):
        return None
    nbytes = 0
    places = [i for i in range(start, stop) if type(members[i].op) is Reduction]
    for count, i in enumerate(places, 1):
        nbytes += sum([source.nbytes for source in members[i].inputs or ()])
        if count >= _MAX_REDUCTIONS and nbytes > 4 * slack:
            return i + 1
    return None


def _best_end(ops: list[Primitive], start: int, most: int) -> int:
    """Where to end a run that is too long. Runs that start alike share a plan and its kernels."""
    last, head = start + most, ops[start : start + most // 2]
    for stop in range(last, start + most // 2, -1):
        repeats = ops[stop] is ops[start] and ops[stop : stop + len(head)] == head
        if repeats and _fitness_as_end(ops[stop - 1]):
            return stop
    fitness = list(map(_fitness_as_end, reversed(ops[last - 1 - most // 8 : last])))
    return last - fitness.index(max(fitness))


def split(members: list[Node], backend: Backend) -> list[list[Node]]:
    """Cut nodes that are in the program's order into runs. The first run comes last."""
    most = backend.target.max_members
    if len(members) <= 2 * _MAX_REDUCTIONS and len(members) <= most:
        return [members]
    runs, start, ops = [], 0, list(map(_OP, members))
    while start < len(members):
        stop = min(start + most, len(members))
        if crowded := _crowded_at(members, start, stop, backend.slack()):
            stop = crowded
        elif stop < len(members):
            stop = _best_end(ops, start, most)
        runs.append(members[start:stop])
        start = stop
    return runs[::-1]
