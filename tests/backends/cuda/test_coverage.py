"""No primitive is forgotten: the GPU computes it, or a row of the routing table says why not."""

import pytest

import mlx_array_api as xp  # noqa: F401  (defines every primitive)
from mlx_array_api._backends.cuda import backend, kernels, rows
from mlx_array_api._base import dtypes as dt
from mlx_array_api._compiler.render import expressions
from mlx_array_api._primitives.base import REGISTRY
from mlx_array_api._primitives.elementwise import Elementwise
from mlx_array_api._primitives.special.catalog import ENTRIES
from mlx_array_api.special._recording import primitive

#: States of a node, and what the back end itself does.
NOT_KERNELS = {"data", "failed", "pick", "check_range"}
#: Left to MLX's own kernels on purpose, for the dtypes that those have.
LOWERED = {"lift"}


def takes(op, dtype):
    if op.name in ("cosine", "partition"):  # which are composed, unless the CPU does the work
        return False
    if op.name == "lift":
        return dtype is not dt.complex128
    if op.name == "polynomial" or op.name in ENTRIES:  # complex ones are composed, or on the CPU
        return dtype.kind == "f"
    return not isinstance(op, Elementwise) or dtype.kind in op.kinds


def is_handled(op, dtype):
    if op.name in NOT_KERNELS or op in kernels.KERNELS or op in backend._ALWAYS_FUSED:
        return True
    if op.name in expressions.PARAMETRIC or op.name in expressions.BY_KIND[dtype.kind]:
        return True
    if op.name in LOWERED and not dt.is_double(dtype):
        return True
    always = [row for row in rows.ROWS if row.test is None]
    return any([row.covers(op) and row.dtype in (None, dtype) for row in always])


def forgotten():
    for name in ENTRIES:  # each is defined when it is first used
        primitive(name)
    pairs = [(op, dtype) for op in REGISTRY.values() for dtype in dt.ALL if takes(op, dtype)]
    return {(op.name, dtype.name) for op, dtype in pairs if not is_handled(op, dtype)}


def test_every_primitive_has_a_way_for_every_dtype():
    assert not forgotten()


@pytest.mark.parametrize(
    ("table", "key", "missed"),
    [
        (expressions.BY_KIND["c"], "scale", ("scale", "complex64")),
        (kernels.KERNELS, REGISTRY["sort"], ("sort", "float64")),
    ],
)
def test_a_gap_is_noticed(monkeypatch, table, key, missed):
    monkeypatch.delitem(table, key)
    assert missed in forgotten()


def test_every_kernel_that_is_not_generated_has_its_row():
    named = {name for row in rows.OWN for name in row.primitives.split()}
    assert named == {op.name for op in kernels.KERNELS}
