"""Apple's GPUs. This is written from MLX's source, and has never run on one."""

from .backend import ROWS, Metal

__all__ = ["ROWS", "Metal"]
