"""The generator: its seed, and all its families of draws in one class."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence

from .._array.array import Array
from .._base import dtypes as dt
from .._base.devices import CPU
from .._base.shapes import as_int
from .._transforms.batching import is_mapping, note_generator
from ._continuous import Continuous
from ._discrete import Discrete
from ._multivariate import Multivariate
from ._sampling import Sampling


def plain_seed(seed: Any) -> Any:
    """A seed with Python's integers in place of our arrays."""
    if type(seed) in (list, tuple):
        return [plain_seed(item) for item in seed]
    return seed.tolist() if isinstance(seed, Array) else seed


@ISeedSequence.register
class Generator(Sampling, Continuous, Discrete, Multivariate):
    """A stream of random arrays. Make one with `default_rng`.

    Each draw takes the next keys, so its values depend on the seed and on the calls before it, but
    not on when it is read. `size` is a shape; by default it is that of the parameters, which may
    be arrays. `dtype` and `device` have the defaults that they have in `zeros`.
    """

    __module__ = "mlx_array_api.random"  # pickles name the public path
    __slots__ = ("_seeds",)

    def __init__(self, seed: Any = None) -> None:
        if seed is not None:  # an unseeded one differs between the examples of vmap
            note_generator(self)
        # Hashing the seed keeps the streams of neighbouring seeds apart.
        try:
            if not isinstance(seed, np.random.SeedSequence):
                seed = np.random.SeedSequence(plain_seed(seed))
        except (TypeError, ValueError) as error:
            raise type(error)(f"default_rng: bad seed {seed!r}: {error}") from None
        self._seeds: np.random.SeedSequence = seed
        self._key = int(seed.generate_state(1, np.uint64)[0])

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        # SciPy and pandas take as `random_state` only what passes `isinstance` for NumPy's.
        return np.random.Generator

    def __dir__(self) -> list[str]:
        return dir(type(self))

    def __reduce__(self) -> Any:
        return object.__new__, (type(self),), self.__getstate__()

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        """Draw a seed for one of NumPy's generators, as ``numpy.random.default_rng(rng)`` asks."""
        words = self._bits("generate_state", (n_words,), dt.as_dtype("generate_state", dtype), CPU)
        return np.array(words)

    @property
    def _bit_generator(self) -> np.random.BitGenerator:
        return np.random.PCG64(self.generate_state(4))  # SciPy spawns its generators from this

    def spawn(self, n_children: int) -> list[Generator]:
        """New generators, independent of this one and of each other. Its stream is unchanged."""
        if is_mapping():
            raise TypeError("spawn: under vmap all examples would share the new generators")
        if (count := as_int("spawn", "n_children", n_children)) < 0:
            raise ValueError(f"spawn: n_children < 0, got {count}")
        if not hasattr(self, "_seeds"):  # a pickle from version 0.1 has only the key
            self._seeds = np.random.SeedSequence(self._key)
        return [Generator(seed) for seed in self._seeds.spawn(count)]

    def bytes(self, length: int) -> bytes:
        """A string of random bytes."""
        if (count := as_int("bytes", "length", length)) < 0:
            raise ValueError(f"bytes: length < 0, got {count}")
        return self._bits("bytes", (-(-count // 8),), dt.uint64, CPU).tobytes()[:count]


def default_rng(seed: Any = None) -> Generator:
    """A generator from a seed: a non-negative integer, several, or NumPy's ``SeedSequence``.

    Without one it is seeded by the operating system. A generator is returned as it is, and a
    `RandomState` gives the one that it draws from.
    """
    seed = getattr(seed, "_generator", seed)
    return seed if isinstance(seed, Generator) else Generator(seed)
