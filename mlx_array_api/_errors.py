"""Exception types. They are NumPy's own, so that either library's handlers catch both."""

from numpy.exceptions import AxisError, ComplexWarning
from numpy.linalg import LinAlgError

__all__ = ["AxisError", "ComplexWarning", "LinAlgError"]
