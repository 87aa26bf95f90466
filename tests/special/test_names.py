"""Every public name is a promise. To add or drop one, change its list here on purpose."""

import mlx_array_api as xp
from tests.names import check_module

NAMES = """
    entr erf erfc erfcx erfinv expit log_ndtr logit ndtr ndtri rel_entr xlog1py xlogy
"""


def test_the_module_has_its_listed_names():
    check_module(xp.special, NAMES)
