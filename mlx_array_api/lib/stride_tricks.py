"""Views whose elements may overlap."""

from .._numpy.routines.strides import as_strided, sliding_window_view

__all__ = ["as_strided", "sliding_window_view"]
