"""The published routing table is the one in the code."""

import mlx_array_api as xp
from mlx_array_api._primitives.base import REGISTRY
from mlx_array_api._primitives.special.catalog import ENTRIES
from tools import routing


def test_the_page_is_current():
    assert routing.PAGE.read_text() == routing.render(), "run `python -m tools.routing`"


def test_rows_name_real_primitives():
    assert xp.lift  # loads its primitive
    known = {*REGISTRY, *ENTRIES}  # a special function gets its primitive when first called
    assert {name for row in routing.TABLE for name in row.primitives.split()} <= known
