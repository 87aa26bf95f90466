"""`scipy.interpolate`: cubic splines, and interpolation on a rectilinear grid."""

from .._delegation import rest_from_scipy
from ._cubic import CubicSpline
from ._grid import RegularGridInterpolator, interpn

__all__ = ["CubicSpline", "RegularGridInterpolator", "interpn"]

__getattr__ = rest_from_scipy(__name__)
