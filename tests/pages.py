"""Run the examples of a Markdown page in one namespace: `python -m tests.pages PAGE`.

A `python` block is executed, and a `pycon` block is a doctest. Other blocks, `py` among them,
are left alone.
"""

import ast
import doctest
import re
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import mlx_array_api as xp

FENCE = re.compile(r"^( *)```(\w*)[^\n]*\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    line: int  # how many lines of the page come before the code
    code: str


def blocks(page):
    text = page.read_text(encoding="utf-8")
    return [
        Block(match[2], text.count("\n", 0, match.start(3)), textwrap.dedent(match[3]))
        for match in FENCE.finditer(text)
        if match[2] in ("python", "pycon")
    ]


def imported(page):
    """The top-level packages that the examples of a page import."""
    for language, _, code in blocks(page):
        if language == "pycon":
            code = "".join(example.source for example in doctest.DocTestParser().get_examples(code))
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def run(page):
    """Return how many doctest examples failed. A failure in a `python` block is raised."""
    namespace = {"__name__": "__main__"}
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    for language, line, code in blocks(page):
        if language == "python":
            exec(compile("\n" * line + code, page, "exec"), namespace)
        else:
            test = doctest.DocTestParser().get_doctest(code, {}, page.name, str(page), line)
            test.globs = namespace
            runner.run(test, clear_globs=False)
    return runner.failures


if __name__ == "__main__":
    with xp.config(device="cpu"):  # the pages show arrays as the CPU prints them
        sys.exit(1 if run(Path(sys.argv[1])) else 0)
