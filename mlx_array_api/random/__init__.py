"""Seeded random numbers, drawn lazily on the device, in the style of NumPy's `default_rng`."""

from ._generator import Generator, default_rng

__all__ = ["Generator", "default_rng"]
