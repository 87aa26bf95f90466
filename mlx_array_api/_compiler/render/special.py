"""The C++ for the special functions of real numbers, written when a kernel first needs it."""

from __future__ import annotations

from typing import Any

from ..._primitives.special.catalog import ENTRIES


class _Section:
    """Stands for a function's text, until it is put in front of a kernel's."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __add__(self, text: str) -> str:
        from .special_writer import source  # which loads the formulas

        return source(self.name) + text


#: By the primitive's name. The operands are {0}, {1}, ...
EXPRESSIONS = {
    name: f"xp::special::{name}({', '.join([f'{{{k}}}' for k in range(entry.arity)])})"
    for name, entry in ENTRIES.items()
}
#: Code that those need, by the text that shows the need.
SECTIONS: dict[str, Any] = {f"xp::special::{name}(": _Section(name) for name in ENTRIES}
