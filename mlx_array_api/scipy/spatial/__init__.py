"""`scipy.spatial`, of which we compute `distance`."""

from .._delegation import rest_from_scipy
from . import distance as distance

__getattr__ = rest_from_scipy(__name__)
