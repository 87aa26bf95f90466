"""Keep the modules of ``mlx.nn`` intact while a lifted function is called again and again."""

from __future__ import annotations

import copy
import gc
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import mlx.core as mx

from .._ir.ownership import others
from .._primitives.base import Value
from . import trees
from .captures import is_module

#: A module keeps arrays and containers as its items, and everything else as attributes.
Table = dict[str, Any]


@dataclass(slots=True)
class Write:
    """An entry of a module that a call replaced: the arrays in it, and the rest."""

    table: Table
    key: str
    arrays: list[Value]
    structure: trees.Structure


def _fill(table: Table, entries: Table) -> None:
    dict.clear(table)
    dict.update(table, entries)


def _with_new_handles(entries: Table) -> Table:
    """A copy that a write in place, to a container or to an array, does not reach."""
    arrays, structure = trees.split(entries, (mx.array,))
    return structure.fill(map(copy.copy, arrays))


def _is_pending(arrays: list[Value]) -> bool:
    """Whether any of these evaluated arrays has since been assigned to. Only the graph tells."""
    graph = io.StringIO()
    mx.export_to_dot(graph, arrays)
    return "->" in graph.getvalue()


def _leaves(tree: Any) -> list[Any]:
    return trees.split(tree, (object,))[0]


class ModuleState:
    """Some modules as they are now."""

    def __init__(self, modules: list[Any]) -> None:
        self._tables: list[Table] = [table for each in modules for table in (each, vars(each))]
        self._entries = [_with_new_handles(dict(table)) for table in self._tables]
        if modules:
            mx.eval(trees.split(self._entries, (mx.array,))[0])  # it belongs to this thread

    @contextmanager
    def restored(self, arguments: Sequence[Value]) -> Iterator[list[Write]]:
        """Run a block on the modules as they were, undo what it does to them, and list that.

        Putting `arguments` in the place of parameters, as ``update`` does, is not listed.
        """
        present = [dict(table) for table in self._tables]
        writes: list[Write] = []
        try:
            before = []
            for table, entries in zip(self._tables, self._entries, strict=True):
                _fill(table, _with_new_handles(entries))
                before.append({key: _leaves(item) for key, item in dict.items(table)})
            yield writes
            if self._tables:
                writes += self._writes(before, set(map(id, arguments)))
        finally:
            for table, entries in zip(self._tables, present, strict=True):
                _fill(table, entries)

    def _writes(self, before: list[dict[str, list[Any]]], arguments: set[int]) -> Iterator[Write]:
        assigned = _is_pending(trees.split(before, (mx.array,))[0])
        for table, entries in zip(self._tables, before, strict=True):
            for key, item in dict.items(table):
                old, new = entries.get(key), _leaves(item)
                arrays, structure = trees.split(item, (mx.array,))
                if (
                    old is None
                    or len(old) != len(new)
                    or any(
                        a is not b and id(b) not in arguments for a, b in zip(old, new, strict=True)
                    )
                    or (assigned and _is_pending([x for x in arrays if id(x) not in arguments]))
                ):
                    yield Write(table, key, arrays, structure)


def references(arrays: Sequence[Value]) -> list[int]:
    return [others(arrays, i) for i in range(len(arrays))]


def refuse_leaks(
    name: str, placeholders: Sequence[Value], before: list[int], results: list[Value]
) -> None:
    """Raise if a module that was not found in advance now holds a placeholder."""
    returned = Counter(map(id, results))
    counts = zip(references(placeholders), before, placeholders, strict=True)
    kept = [x for now, then, x in counts if now - then > returned[id(x)]]
    if kept and any(map(is_module, gc.get_referrers(*kept))):  # a slow search, seldom needed
        raise TypeError(
            f"{name}: the lifted function stored an argument in a module that lift cannot see, "
            "where a placeholder is left. Restore it, and pass the module as an argument"
        )
