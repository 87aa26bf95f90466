"""Files and bytes. Modules that only these functions need are imported when they are called."""

from .loading import frombuffer, load
from .saving import save, save_safetensors, savez, savez_compressed

__all__ = ["frombuffer", "load", "save", "save_safetensors", "savez", "savez_compressed"]
