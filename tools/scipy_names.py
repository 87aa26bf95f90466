"""Write the manual's table of what `mlx_array_api.scipy` computes.

Run ``python -m tools.scipy_names`` from the repository's root.
"""

from importlib import import_module

from mlx_array_api.scipy._delegation import computed_names

from . import sections

PAGE = sections.DOCS / "scipy.md"


def listed(names):
    return ", ".join(f"`{name}`" for name in sorted(names, key=str.lower))


def ours(module, names):
    if module == "special":
        more = set(names) - set(import_module("mlx_array_api.special").__all__)
        return f"{listed(more)}, and [all of `xp.special`](special.md)"
    return listed(names)


def section():
    rows = [f"| `{module}` | {ours(module, names)} |" for module, names in computed_names().items()]
    return "\n".join(["| Module | Ours |", "|---|---|", *rows])


if __name__ == "__main__":
    sections.write(PAGE, "python -m tools.scipy_names", section())
