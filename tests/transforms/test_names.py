"""Every public name is a promise. To add or drop one, change its list here on purpose."""

import ast

import mlx_array_api as xp
from mlx_array_api import _bridge
from mlx_array_api._transforms import public
from tests.names import check_class
from tests.project.test_package import MODULES, imports_of

NAMES = """
    checkpoint compile custom_function grad hessian jacobian jvp lift stop_gradient
    mlx_function value_and_grad vjp vmap
"""


def test_the_transforms_are_the_listed_ones():
    exported = [*public.__all__, *getattr(_bridge, "__all__", ["lift"])]
    assert sorted(exported) == sorted(NAMES.split())


def test_a_custom_function_has_its_listed_members():
    check_class(xp.custom_function, "jvp vjp vmap")


def test_the_transforms_import_none_of_the_packages_that_define_rules_for_them():
    ours = [module for module in MODULES if module.startswith("mlx_array_api._transforms")]
    imported = {name for module in ours for name in imports_of(module, ast.walk)}
    assert "mlx_array_api._transforms.rules" in imported
    assert not {name.split(".")[1] for name in imported} & {"special", "linalg", "random"}
