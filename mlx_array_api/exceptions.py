"""Lets `xp.exceptions` be imported by name, as NumPy's can."""

from ._numpy.modules import register

register(__name__)
