"""Lets `xp.typing` be imported by name, as NumPy's can."""

from numpy.typing import *  # noqa: F403  (for type checkers)

from ._numpy.modules import register

register(__name__)
