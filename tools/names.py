"""Count NumPy's names that this namespace and `jax.numpy` have, and write that in the manual.

Run ``python -m tools.names`` from the repository's root. JAX's list of names is read from its
source, so ``pip install --no-deps jax`` is enough.
"""

import ast
import textwrap
from importlib.metadata import distribution

import numpy as np

import mlx_array_api as xp

from . import sections

PAGE = sections.DOCS / "from-numpy.md"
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


def counted(ours):
    return f"We have {len(ours)} of the {len(NUMPY)} names that NumPy {np.__version__} exports"


def section():
    jax = distribution("jax")
    theirs = names_of_jax(jax.locate_file("jax/numpy/__init__.py").read_text(encoding="utf-8"))
    ours = NUMPY & set(xp.__all__)
    return f"""
{counted(ours)}, and {len(ours & theirs)} of the {len(theirs)} that
`jax.numpy` {jax.version} has. `python -m tools.names` counts them. These are left out:

{listed(NUMPY - ours)}.
"""


if __name__ == "__main__":
    sections.write(PAGE, "python -m tools.names", section())
