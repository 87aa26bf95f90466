"""Count NumPy's names that this namespace and `jax.numpy` have, and write that in the manual.

Run ``python -m tools.names`` from the repository's root. JAX's list of names is read from its
source, so ``pip install --no-deps jax`` is enough.
"""

import ast
import textwrap
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

import mlx_array_api as xp

PAGE = Path(__file__).parent.parent / "docs" / "from-numpy.md"
MARK = "<!-- Written by python -m tools.names -->\n"
NUMPY = set(np.__all__)


def names_of_jax(source):
    names = set()
    for node in ast.parse(source).body:
        if isinstance(node, ast.ImportFrom):
            names |= {alias.asname or alias.name for alias in node.names}
        elif isinstance(node, ast.Assign):
            names |= {target.id for target in node.targets if isinstance(target, ast.Name)}
    return names & NUMPY


def listed(names):
    return textwrap.fill(", ".join(f"`{name}`" for name in sorted(names, key=str.lower)), 100)


def section():
    jax = distribution("jax")
    theirs = names_of_jax(jax.locate_file("jax/numpy/__init__.py").read_text(encoding="utf-8"))
    ours = NUMPY & set(xp.__all__)
    return f"""
| Namespace | Of the {len(NUMPY)} names of NumPy {np.__version__} | Of those that `jax.numpy` has |
| --- | --- | --- |
| `mlx_array_api` | {len(ours)} | {len(ours & theirs)} |
| `jax.numpy` {jax.version} | {len(theirs)} | {len(theirs)} |

The names are those of `numpy.__all__`, counted by `python -m tools.names`. These are left out:

{listed(NUMPY - ours)}.
"""


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text(encoding="utf-8").split(MARK)[0] + MARK + section(), "utf-8")
