"""The shape of the package: its layers, its public names, its types and its requirements."""

import ast
import os
import re
import subprocess
import sys
import textwrap
import tomllib
from graphlib import TopologicalSorter
from importlib.util import find_spec, resolve_name

import pytest

from tests.support import ROOT, run_script

PACKAGE = "mlx_array_api"
#: A module may import from its own layer and from those before it.
LAYERS = [
    "_base _old_pickles",
    "_primitives",
    "_ir",
    "_compiler",
    "_backends",
    "_runtime",
    "_graph",
    "_array",
    "_api",
    "linalg fft special random _transforms _bridge _io _explain _lazy _show_config",
    "_numpy lib dtypes exceptions ma polynomial testing typing",
    "__init__",
    "scipy _check __main__",
]
LAYER_OF = {name: index for index, layer in enumerate(LAYERS) for name in layer.split()}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted((ROOT / PACKAGE).rglob("*.py"))
}


def imports_of(module, walk):
    """The modules of ours that one imports, among the nodes that `walk` finds in its source."""
    path = MODULES[module]
    parent = module if path.name == "__init__.py" else module.rpartition(".")[0]
    names = set()
    for node in walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), parent)
            children = (f"{base}.{alias.name}" for alias in node.names)
            names |= {child if child in MODULES else base for child in children}
    return names & MODULES.keys()


def layer_of(module):
    return LAYER_OF["__init__" if module == PACKAGE else module.split(".")[1]]


def test_every_module_has_a_layer():
    assert {module.split(".")[1] for module in MODULES if module != PACKAGE} <= LAYER_OF.keys()


def test_imports_point_one_way():
    graph = {module: imports_of(module, ast.walk) for module in MODULES}
    assert f"{PACKAGE}._ir.node" in graph[f"{PACKAGE}._array.array"]
    assert not [(a, b) for a in graph for b in graph[a] if layer_of(b) > layer_of(a)]


def outside_functions(node):
    """This takes in the imports under `if TYPE_CHECKING`."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.FunctionDef):
            yield child
            yield from outside_functions(child)


def test_imports_form_no_cycle():
    # Low layers load some modules inside functions, such as a back end when it is first needed.
    low = [module for module in MODULES if layer_of(module) <= LAYER_OF["_backends"]]
    graph = {
        module: imports_of(module, outside_functions if module in low else ast.walk)
        for module in MODULES
    }
    assert set(TopologicalSorter(graph).static_order()) == MODULES.keys()


def code_of(path):
    """A module's source without its comments and docstrings."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return ast.unparse(tree)


def modules_that_say(pattern):
    return {name for name, path in MODULES.items() if re.search(pattern, code_of(path))}


def test_only_back_ends_and_the_compiler_name_cuda_or_metal():
    naming = modules_that_say("(?i)cuda|metal")
    assert {name.split(".")[1] for name in naming} == {"_backends", "_compiler"}


def test_one_module_reads_reference_counts():
    assert modules_that_say("getrefcount") == {f"{PACKAGE}._ir.ownership"}


def test_import_needs_only_mlx_and_numpy():
    script = """
        import sys
        print(*{name.partition(".")[0] for name in sys.modules} - sys.stdlib_module_names)
    """
    loaded = {name for name in run_script(script).split() if not name.startswith("_")}
    at_start = subprocess.check_output([sys.executable, "-c", textwrap.dedent(script)], text=True)
    assert loaded - {"cython_runtime", *at_start.split()} == {"mlx", "numpy", PACKAGE}


def test_ci_runs_on_the_lower_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    plain = [line for line in project["dependencies"] if ";" not in line]
    bounds = {line.partition(",")[0].replace(">=", "==") for line in plain}
    pins = (ROOT / ".ci" / "oldest.txt").read_text().splitlines()
    assert bounds == {line for line in pins if not line.startswith("#")}


USER_CODE = """
from typing import assert_type

import mlx_array_api as xp

def standardize(x: xp.Array) -> xp.Array:
    return (x - xp.mean(x, axis=0)) / xp.std(x, axis=0, correction=1)

x = standardize(xp.asarray([[1.0, 2.0], [3.0, 5.0]], dtype=xp.float32))
assert_type(x.shape, tuple[int, ...])
assert_type(x.dtype, xp.DType)
assert_type(2 * x[0] @ x.T, xp.Array)
assert_type(x.at[0].set(1), xp.Array)
assert_type(xp.linalg.svd(x).S, xp.Array)
assert_type(xp.fft.rfft(x), xp.Array)
assert_type(xp.unique_counts(x).counts, xp.Array)
with xp.config(engine="mlx", device="cpu"):
    total: float = float(x.sum())

gradient, lifted = xp.grad(standardize), xp.lift

# Strict mypy reports an ignore that is not needed, so each of these must be an error.
xp.sum(x, axes=0)  # type: ignore[call-arg]
xp.config(engine="numpy")  # type: ignore[arg-type]
xp.no_such_function  # type: ignore[attr-defined]
"""


@pytest.mark.skipif(not find_spec("mypy"), reason="needs mypy")
def test_mypy_understands_user_code(tmp_path):
    # On PYTHONPATH the package counts as installed, so mypy reads it only if it has py.typed.
    (tmp_path / "user.py").write_text(USER_CODE)
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "user.py"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_threads_may_load_different_parts_at_once():
    run_script(
        """
        from concurrent.futures import ThreadPoolExecutor
        import mlx_array_api as xp
        names = ["median", "grad", "linalg", "lift", "cov"]
        with ThreadPoolExecutor(6) as pool:
            drawn = pool.submit(lambda: xp.random.rand(3))
            list(pool.map(lambda name: getattr(xp, name), names))
        assert drawn.result().shape == (3,)
        """
    )
