"""Show pending work without doing it."""

from __future__ import annotations

from typing import Literal

from ._array.array import Array, as_array
from ._array.handle import load
from ._base.devices import GPU
from ._ir.locking import lock
from ._ir.node import PICK, Node, pending_nodes
from ._runtime import fuse
from ._runtime.schedule import schedule, survey


class Explanation(str):
    """Text that an interactive prompt shows as it is, without quotes."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def _runs(root: Node) -> list[list[Node]]:
    """The runs of several nodes, found in the order in which the evaluator would find them."""
    done: set[Node] = set()
    runs = []
    stack = schedule(survey([root]))
    while stack:
        node = stack[-1]
        if node.inputs is None or node in done:
            stack.pop()
            continue
        inputs = node.inputs
        writes = fuse.is_written_through(node) and inputs[1] not in done
        members, waiting = fuse.collect([inputs[1]] if writes else stack, done)
        if writes and inputs[0].inputs is not None and inputs[0] not in done:
            waiting = [inputs[0]]
        if waiting:
            stack += waiting
            continue
        found = fuse.split(members, members[-1].fuser) if members[-1].fuser else [members]
        found[0] += [node] * writes
        done.update(*found)
        runs += [run for run in found[::-1] if len(run) > 1]
    return runs


def _type(node: Node) -> str:
    return f"{node.dtype}[{', '.join(map(str, node.shape))}]"


def _operation(node: Node) -> str:
    return f"result {node.params[0]} of" if node.op is PICK else node.op.name


def _engine(node: Node) -> str:
    """Where a node runs."""
    route = node.route
    if route.place == "host":
        return f"host ({route.reason}: {route.why})" if route.reason else "host"
    return f"mlx on {route.place}" + (f" ({route.why})" if route.why else "")


def _state(node: Node) -> str:
    is_away = node.device is GPU and node.stored is None and node.host is not None and node.size > 1
    return "evaluated, on the host" if is_away else "evaluated"


def _as_text(nodes: list[Node], names: dict[Node, str], runs: list[list[Node]]) -> str:
    number = {node: i for i, run in enumerate(runs) for node in run}
    rows = []
    for node in names:
        if node.inputs is None:
            rows.append((f"{names[node]} = data", _type(node), _state(node)))
            continue
        call = f"{names[node]} = {_operation(node)}({', '.join(names[x] for x in node.inputs)})"
        engine = _engine(node) + (f", fused in run {number[node] + 1}" if node in number else "")
        rows.append((call, _type(node), engine))
    widths = [max(len(row[column]) for row in rows) for column in (0, 1)]
    lines = [f"{call:<{widths[0]}}  {kind:<{widths[1]}}  {engine}" for call, kind, engine in rows]
    return "\n".join([f"pending operations: {len(nodes)}, fused runs: {len(runs)}", *lines])


def _as_dot(names: dict[Node, str], runs: list[list[Node]]) -> str:
    lines = ["digraph pending {", "  node [shape=box];"]
    for node, name in names.items():
        if node.inputs is None:
            lines.append(f'  "{name}" [label="{_type(node)}", shape=ellipse];')
            continue
        engine = _engine(node).partition(":")[0].replace("(", "- ")
        label = f"{_operation(node)}\\n{_type(node)}\\n{engine.rstrip(')')}".replace('"', "'")
        lines.append(f'  "{name}" [label="{label}"];')
        lines += [f'  "{names[source]}" -> "{name}";' for source in node.inputs]
    for number, run in enumerate(runs, 1):
        members = " ".join(f'"{names[node]}";' for node in run)
        lines.append(f'  subgraph cluster_{number} {{ label="fused run {number}"; {members} }}')
    return "\n".join([*lines, "}"])


def explain(x: Array, /, *, format: Literal["text", "dot"] = "text") -> str:
    """Describe the work that reading `x` would do, without doing any.

    Each pending operation is listed with its engine, ``mlx`` or ``host``, the reason for a host
    kernel, and the fused run that it is part of. ``format="dot"`` gives a graph for Graphviz.
    """
    if format not in ("text", "dot"):
        raise ValueError(f"explain: format must be 'text' or 'dot', not {format!r}")
    with lock:
        root = load(as_array("explain", x))
        nodes = pending_nodes(root)
        names: dict[Node, str] = {}
        for node in nodes or [root]:
            for each in (*(node.inputs or ()), node):
                names.setdefault(each, f"%{len(names)}")
        runs = _runs(root)
        return Explanation(
            _as_dot(names, runs) if format == "dot" else _as_text(nodes, names, runs)
        )
