"""Every public name is a promise. To add or drop one, change its list here on purpose."""

import mlx_array_api as xp
from tests.names import check_class, check_module

NAMES = """
    Generator default_rng
"""


def test_the_module_has_its_listed_names():
    check_module(xp.random, NAMES)


def test_the_generator_has_its_listed_members():
    check_class(xp.random.Generator, "integers normal permutation random standard_normal uniform")
