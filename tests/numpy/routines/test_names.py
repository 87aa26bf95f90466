"""The table that the namespace loads from, the list for type checkers and the tests agree."""

import ast
import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._numpy import routines

NAMES = sorted(" ".join(routines.MODULES.values()).split())
#: Parameters of NumPy's that mean nothing here.
LEFT_OUT = {"like", "order", "einsum_call", "optimize", "operands", "kwargs"}
#: NumPy 2.3 still has these, though deprecated.
REMOVED = {"corrcoef": {"bias", "ddof"}} | {
    name: {"interpolation"} for name in ("quantile", "percentile", "nanquantile", "nanpercentile")
}


def test_type_checkers_see_the_names_of_the_table():
    block = ast.parse(inspect.getsource(routines)).body[-1]
    *imports, listed = block.body
    imported = {line.module: sorted(alias.name for alias in line.names) for line in imports}
    assert imported == {module: sorted(names.split()) for module, names in routines.MODULES.items()}
    assert ast.literal_eval(listed.value) == NAMES


def test_every_name_is_numpys_and_is_tested():
    text = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
    assert set(NAMES) <= set(np.__all__)
    assert set(NAMES) <= set(re.findall(r"\b[nx]p\.(\w+)", text))


@pytest.mark.parametrize("name", NAMES)
def test_parameters_have_numpys_names_and_order(name):
    ours, theirs = getattr(xp, name), getattr(np, name)
    if inspect.isfunction(ours) and inspect.isfunction(getattr(theirs, "__wrapped__", theirs)):
        left_out = LEFT_OUT | REMOVED.get(name, set())
        mine, numpys = (
            [p for p in inspect.signature(f).parameters if p not in left_out]
            for f in (ours, theirs)
        )
        assert "options" in mine or name == "einsum" or mine == numpys
