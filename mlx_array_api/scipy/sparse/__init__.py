"""`scipy.sparse`: sparse arrays whose values and indices are our arrays."""

from .._delegation import original as _original
from .._delegation import rest_from_scipy
from ._classes import bsr_array, coo_array, csc_array, csr_array, dia_array
from ._construction import diags_array, eye_array, kron, kronsum, random_array

__all__ = [
    "bsr_array",
    "coo_array",
    "csc_array",
    "csr_array",
    "dia_array",
    "diags_array",
    "eye_array",
    "kron",
    "kronsum",
    "random_array",
]

# These look only at the class, so they need no arrays of NumPy's.
for _name in _original("scipy.sparse.__all__"):
    if _name.startswith("issp"):
        globals()[_name] = _original(f"scipy.sparse.{_name}")

__getattr__ = rest_from_scipy(__name__)
