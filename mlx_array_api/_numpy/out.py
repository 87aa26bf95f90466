"""NumPy's ``out=``: end a function with ``return deliver(name, result, out)``."""

from .._array.output import deliver

__all__ = ["deliver"]
