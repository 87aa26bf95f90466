"""SciPy's modules, with the commonest functions lazy, differentiable and on the array's device.

Any other name or option is SciPy's own, through NumPy, and shows in ``xp.profile()``.
"""

import sys as _sys

from . import _delegation

__all__: list[str] = []

_sys.meta_path.append(_delegation.ModuleFinder())
__getattr__ = _delegation.rest_from_scipy(__name__)
