"""``x.flat``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .array import Array


class Flat:
    """An array's elements in row-major order, to iterate over, subscript and assign to."""

    __slots__ = ("base", "index")
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, base: Array) -> None:
        self.base = base
        self.index = 0

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Flat:
        return self

    def __next__(self) -> Array:
        if self.index >= self.base.size:
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    def __getitem__(self, key: Any) -> Array:
        return self.base.reshape(-1)[key].copy()

    def __setitem__(self, key: Any, value: Any) -> None:
        flat = self.base.reshape(-1)
        if type(value) not in (bool, int, float, complex):
            value = flat.__array_namespace__().asarray(value, flat.dtype)
            if value.ndim:  # NumPy repeats or cuts the values to fit
                if not value.size:
                    return
                shape = flat[key].shape
                count = flat[key].size
                if value.size < count:
                    value = flat.__array_namespace__().tile(value.ravel(), -(-count // value.size))
                value = value.reshape(-1)[:count].reshape(shape)
        # A reshape that had to copy, or that of a broadcast, does not reach the array.
        link = self.base._link if self.base._node is None else None
        reaches = flat._node is None and not getattr(link, "detaches", False)
        flat[key] = value
        if not reaches:
            self.base[...] = flat.reshape(self.base.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.base.reshape(-1).__array__(dtype, copy)

    def __eq__(self, other: Any) -> Array:  # type: ignore[override]
        return self.copy() == other

    def __ne__(self, other: Any) -> Array:  # type: ignore[override]
        return self.copy() != other

    def copy(self) -> Array:
        """The elements as a new vector."""
        return self.base.flatten()
