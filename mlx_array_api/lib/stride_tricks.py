"""Views whose elements may overlap."""

from .._api.dispatch import publish as _publish
from .._numpy.routines.strides import as_strided, sliding_window_view

__all__ = ["as_strided", "sliding_window_view"]

_publish(globals())
