"""Subpackages, which the namespace loads on first use as it does the other names."""

import mlx_array_api.lib as lib

__all__ = ["lib"]
