"""Matrices that are known only by their products with vectors."""

from __future__ import annotations

import operator
from collections.abc import Callable
from types import GenericAlias
from typing import Any

import numpy as np

import mlx_array_api as xp

from ...._array.array import Array
from ...._base.errors import warn
from ...._numpy.routines._common import is_traced
from ..._arguments import operand
from ..._delegation import Handover, Unsupported, call, computed, from_scipy, original, to_scipy
from .._storage import Held, issparse, sparse_operand

Function = Callable[[Any], Any]

_NAME = "scipy.sparse.linalg.LinearOperator"
_THEIRS = original(_NAME)
_as_theirs = original("scipy.sparse.linalg.aslinearoperator")
_PRODUCTS = "matvec", "rmatvec", "matmat", "rmatmat"


class _Kind(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        """SciPy's own operators count too, since its functions go on making them."""
        is_theirs = cls is LinearOperator and isinstance(instance, _THEIRS)
        return is_theirs or super().__instancecheck__(instance)


def _is_number(x: Any) -> bool:
    return np.isscalar(x) or (type(x) is Array and not x.ndim)


class LinearOperator(metaclass=_Kind):
    """A matrix of a `shape`, given by functions: ``LinearOperator(shape, matvec, rmatvec, ...)``.

    A subclass defines ``_matvec`` or ``_matmat``, and for the adjoint ``_rmatvec``, ``_rmatmat`` or
    ``_adjoint``. They get our arrays, or NumPy's if they fail on ours.
    """

    __module__ = __package__
    __array_ufunc__ = None  # so that NumPy's arrays leave their operators to ours
    shape: tuple[int, ...]
    dtype: Any
    _needs_numpy = False

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        if cls is not LinearOperator:
            own = [
                getattr(cls, x) is not getattr(LinearOperator, x) for x in ("_matvec", "_matmat")
            ]
            if not any(own) and cls is not _Custom:
                warn("an operator should implement at least _matvec or _matmat", RuntimeWarning)
            return super().__new__(cls)
        if kwargs.get("xp") not in (None, np, xp) or len(args) > 6:
            return _THEIRS(*args, **kwargs)
        return super().__new__(_Custom)

    def __init__(self, dtype: Any, shape: Any, xp: Any = None) -> None:
        self.dtype = None if dtype is None else np.dtype(dtype)
        try:
            self.shape = tuple(map(operator.index, shape))
        except TypeError:
            raise ValueError(f"LinearOperator: invalid shape {shape!r}") from None
        if len(self.shape) < 2 or min(self.shape) < 0:
            raise ValueError(f"LinearOperator: invalid shape {shape!r} (must be at least 2-d)")

    def __class_getitem__(cls, parameters: Any) -> Any:
        return GenericAlias(cls, parameters)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def _init_dtype(self) -> None:
        if self.dtype is None:
            try:
                self.dtype = np.dtype(self.matvec(np.zeros(self.shape[-1], np.int8)).dtype)
            except OverflowError:  # it uses a Python integer that int8 cannot hold
                self.dtype = np.dtype(int)

    def _defines(self, name: str) -> bool:
        return getattr(type(self), name) is not getattr(LinearOperator, name)

    def _matvec(self, x: Any) -> Any:
        if not self._defines("_matmat"):
            raise NotImplementedError("LinearOperator: a subclass needs _matvec or _matmat")
        return self.matmat(x.reshape(-1, 1))

    def _matmat(self, x: Any) -> Any:
        return xp.stack([self.matvec(x[:, k]) for k in range(x.shape[1])], axis=1)

    def _rmatvec(self, x: Any) -> Any:
        if self._defines("_adjoint"):
            return self.H.matvec(x)
        if self._defines("_rmatmat"):
            return self.rmatmat(x.reshape(-1, 1))
        raise NotImplementedError("LinearOperator: rmatvec is not defined")

    def _rmatmat(self, x: Any) -> Any:
        if self._defines("_adjoint"):
            return self.H.matmat(x)
        return xp.stack([self.rmatvec(x[:, k]) for k in range(x.shape[1])], axis=1)

    def _adjoint(self) -> LinearOperator:
        return _Adjoint(self)

    def _transpose(self) -> LinearOperator:
        return _Transposed(self)

    def _run(self, function: Function, x: Array) -> Array:
        if not self._needs_numpy or is_traced(x):
            try:
                return operand(function(x), x).copy()  # it may give one buffer each time
            except (NotImplementedError, Unsupported):
                raise
            except Exception:  # compiled code, such as a factorisation's `solve`, wants NumPy's
                if is_traced(x) or isinstance(self, _Derived):
                    raise
        result = call(f"{_NAME} (a function that needs NumPy)", function, (x,), {})
        self._needs_numpy = True
        return operand(result, x)

    def _product(self, name: str, given: Any) -> Any:
        """One of `_PRODUCTS`. SciPy takes batches, sparse operands and NumPy's matrices."""
        rows, columns = self.shape[-2:][:: -1 if name[0] == "r" else 1]
        try:
            if self.ndim > 2 or issparse(given) or isinstance(given, np.matrix):
                raise Unsupported("batches or matrix classes")
            x = operand(given)
            is_vector = name.endswith("vec")
            shape = (rows, *x.shape[1:])
            if x.shape[:1] != (columns,) or x.ndim != (1 if is_vector else 2):
                if not is_traced(x):  # SciPy's versions differ about columns and batches
                    raise Unsupported("other shapes")
                if x.shape != (columns, 1):
                    raise ValueError(f"{name}: dimension mismatch: {self.shape}, {x.shape}")
            result = self._run(getattr(self, f"_{name}"), x)
            return result if result.shape == shape else result.reshape(shape)
        except Unsupported as reason:
            return call(f"{_NAME}.{name}", getattr(_THEIRS, name), (self, given), {}, str(reason))

    def matvec(self, x: Any) -> Array:
        """``A @ x``, for a vector or a column."""
        return self._product("matvec", x)

    def rmatvec(self, x: Any) -> Array:
        """``A.H @ x``, for a vector or a column."""
        return self._product("rmatvec", x)

    def matmat(self, X: Any) -> Array:
        """``A @ X``, for a matrix."""
        return self._product("matmat", X)

    def rmatmat(self, X: Any) -> Array:
        """``A.H @ X``, for a matrix."""
        return self._product("rmatmat", X)

    def adjoint(self) -> LinearOperator:
        """The conjugate transpose, which is also `H`."""
        return self._adjoint()

    def transpose(self) -> LinearOperator:
        """The transpose, which is also `T`."""
        return self._transpose()

    H = property(adjoint)
    T = property(transpose)

    def _by_scipy(self, name: str, other: Any) -> Any:
        return call(f"{_NAME}.{name}", getattr(_THEIRS, name), (self, other), {}, "batches")

    def dot(self, x: Any) -> Any:
        """The product with an array, an operator or a number."""
        if _is_number(x):
            return _Scaled(self, x)
        rank = x.ndim if hasattr(x, "ndim") else np.ndim(x)
        if max(self.ndim, rank) > 2 or not rank:
            return self._by_scipy("dot", x)
        if isinstance(x, LinearOperator):
            return _Product(self, aslinearoperator(x))
        return self.matvec(x) if rank == 1 else self.matmat(x)

    def rdot(self, x: Any) -> Any:
        """The product with an array, an operator or a number on the left."""
        if _is_number(x):
            return _Scaled(self, x)
        x = x if hasattr(x, "ndim") else np.asarray(x)
        if max(self.ndim, x.ndim) > 2 or not x.ndim:
            return self._by_scipy("__rmul__", x)
        if isinstance(x, LinearOperator):
            return _Product(aslinearoperator(x), self)
        return self.T.dot(x.T).T

    def __call__(self, x: Any) -> Any:
        return self @ x

    def __mul__(self, x: Any) -> Any:
        return self.dot(x)

    def __rmul__(self, x: Any) -> Any:
        return self.rdot(x)

    def __matmul__(self, x: Any) -> Any:
        if _is_number(x):
            raise ValueError("matmul: Scalar operands are not allowed; use '*'")
        return self.dot(x)

    def __rmatmul__(self, x: Any) -> Any:
        if _is_number(x):
            raise ValueError("matmul: Scalar operands are not allowed; use '*'")
        return self.rdot(x)

    def __truediv__(self, x: Any) -> Any:
        if not _is_number(x):
            raise ValueError("divide: Can only divide a linear operator by a scalar")
        return _Scaled(self, 1.0 / x)

    def __neg__(self) -> Any:
        return _Scaled(self, -1)

    def __add__(self, x: Any) -> Any:
        if not isinstance(x, LinearOperator):
            return NotImplemented
        if max(self.ndim, x.ndim) > 2:
            return self._by_scipy("__add__", x)
        return _Sum(self, aslinearoperator(x))

    __radd__ = __add__

    def __sub__(self, x: Any) -> Any:
        return self + -x if isinstance(x, LinearOperator) else NotImplemented

    def __rsub__(self, x: Any) -> Any:
        return -self + x

    def __pow__(self, p: Any) -> Any:
        return _Power(self, p) if _is_number(p) else NotImplemented

    def __repr__(self) -> str:
        dtype = "unspecified dtype" if self.dtype is None else f"dtype={self.dtype}"
        return f"<{'x'.join(map(str, self.shape))} {type(self).__name__} with {dtype}>"


class _Custom(LinearOperator):
    def __init__(
        self,
        shape: Any,
        matvec: Function,
        rmatvec: Function | None = None,
        matmat: Function | None = None,
        dtype: Any = None,
        rmatmat: Function | None = None,
        xp: Any = None,
    ) -> None:
        super().__init__(dtype, shape)
        self.args = ()
        for name, function in zip(_PRODUCTS, (matvec, rmatvec, matmat, rmatmat), strict=True):
            if function is not None:
                setattr(self, f"_{name}", function)
        self._init_dtype()


class _Derived(LinearOperator):
    """An operator made of others, its `args`. One method serves for vectors and matrices."""

    args: tuple[Any, ...]
    #: SciPy's operator, from SciPy's forms of the `args`.
    _rebuild: Callable[..., Any]

    def _apply(self, x: Any, adjoint: bool) -> Any:
        raise NotImplementedError

    def _matvec(self, x: Any) -> Any:
        return self._apply(x, False)

    def _rmatvec(self, x: Any) -> Any:
        return self._apply(x, True)

    _matmat, _rmatmat = _matvec, _rmatvec


def _applied(a: Any, x: Any, adjoint: bool) -> Any:
    return getattr(a, _PRODUCTS[adjoint + 2 * (x.ndim > 1)])(x)


def _conjugate(x: Any) -> Any:
    return x.conjugate() if getattr(x, "dtype", np.dtype(type(x))).kind == "c" else x


class _Matrix(_Derived):
    _rebuild = staticmethod(_as_theirs)

    def __init__(self, matrix: Any) -> None:
        super().__init__(matrix.dtype, matrix.shape)
        self.A, self.args = matrix, (matrix,)

    def _apply(self, x: Any, adjoint: bool) -> Any:
        return _conjugate(self.A.T @ _conjugate(x)) if adjoint else self.A @ x


class _Foreign(_Derived):
    """One of SciPy's operators."""

    _rebuild = staticmethod(_as_theirs)

    def __init__(self, given: Any) -> None:
        super().__init__(given.dtype, given.shape)
        self.args = (given,)

    def _apply(self, x: Any, adjoint: bool) -> Any:
        return call(f"{_NAME} (SciPy's own)", _applied, (self.args[0], x, adjoint), {})

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "args":
            raise AttributeError(name)
        return getattr(self.args[0], name)


class _Adjoint(_Derived):
    _rebuild = staticmethod(operator.attrgetter("H"))

    def __init__(self, a: LinearOperator) -> None:
        super().__init__(a.dtype, (*a.shape[:-2], a.shape[-1], a.shape[-2]))
        self.args = (a,)

    def _apply(self, x: Any, adjoint: bool) -> Any:
        return _applied(self.args[0], x, not adjoint)


class _Transposed(_Adjoint):
    _rebuild = staticmethod(operator.attrgetter("T"))

    def _apply(self, x: Any, adjoint: bool) -> Any:
        return _conjugate(super()._apply(_conjugate(x), adjoint))


def _common_dtype(*given: Any) -> Any:
    dtypes = [getattr(x, "dtype", type(x)) for x in given]
    return np.result_type(
        *[np.dtype(dtype) for dtype in dtypes if dtype is not None] or [np.dtype(float)]
    )


class _Sum(_Derived):
    _rebuild = staticmethod(operator.add)

    def __init__(self, a: LinearOperator, b: LinearOperator) -> None:
        if a.shape != b.shape:
            raise ValueError(f"add: cannot add {a} and {b}: shape mismatch")
        super().__init__(_common_dtype(a, b), a.shape)
        self.args = a, b

    def _apply(self, x: Any, adjoint: bool) -> Any:
        return _applied(self.args[0], x, adjoint) + _applied(self.args[1], x, adjoint)


class _Product(_Derived):
    _rebuild = staticmethod(operator.mul)

    def __init__(self, a: LinearOperator, b: LinearOperator) -> None:
        if a.shape[1] != b.shape[0]:
            raise ValueError(f"matmul: cannot multiply {a} and {b}: shape mismatch")
        super().__init__(_common_dtype(a, b), (a.shape[0], b.shape[1]))
        self.args = a, b

    def _apply(self, x: Any, adjoint: bool) -> Any:
        for factor in self.args if adjoint else self.args[::-1]:
            x = _applied(factor, x, adjoint)
        return x


class _Scaled(_Derived):
    _rebuild = staticmethod(lambda a, factor: a * np.asarray(factor)[()])

    def __init__(self, a: LinearOperator, factor: Any) -> None:
        super().__init__(_common_dtype(a, factor), a.shape)
        self.args = a, factor

    def _apply(self, x: Any, adjoint: bool) -> Any:
        a, factor = self.args
        return (_conjugate(factor) if adjoint else factor) * _applied(a, x, adjoint)


class _Power(_Derived):
    _rebuild = staticmethod(operator.pow)

    def __init__(self, a: LinearOperator, p: Any) -> None:
        if a.shape[-2] != a.shape[-1] or p != int(p) or p < 0:
            raise ValueError(f"pow: needs a square operator and a count, not {a} and {p!r}")
        super().__init__(a.dtype, a.shape)
        self.args = a, p

    def _apply(self, x: Any, adjoint: bool) -> Any:
        for _ in range(int(self.args[1])):
            x = _applied(self.args[0], x, adjoint)
        return x.copy()


@computed("sparse.linalg")
def aslinearoperator(A: Any) -> LinearOperator:
    """The operator for a dense or sparse matrix, or for any object with `shape` and `matvec`."""
    if LinearOperator in type(A).__mro__:
        return A
    if issparse(A):
        return _Matrix(A if isinstance(A, Held) else sparse_operand(A))
    if isinstance(A, Array | np.ndarray) and A.ndim <= 2:
        return _Matrix(xp.atleast_2d(operand(np.asarray(A) if isinstance(A, np.matrix) else A)))
    if not (hasattr(A, "shape") and hasattr(A, "matvec")) or len(A.shape) > 2:
        raise Unsupported("batches, or no matrix")
    if isinstance(A, _THEIRS):
        return _Foreign(A)
    given = {name: getattr(A, name, None) for name in ("rmatvec", "rmatmat", "dtype")}
    return _Custom(A.shape, A.matvec, **given)


def _on_numpy(function: Callable[..., Any]) -> Callable[..., Any]:
    def run(*args: Any) -> Any:
        return to_scipy(function(*args), Handover(_NAME))

    return run


@to_scipy.register(LinearOperator)
def _give(a: LinearOperator, handover: Handover) -> Any:
    if isinstance(a, _Derived):
        return a._rebuild(*to_scipy(a.args, handover))
    names = [f"_{name}" for name in (*_PRODUCTS, "adjoint")]
    if isinstance(a, _Custom):
        given = {name[1:]: _on_numpy(vars(a)[name]) for name in names if name in vars(a)}
        return _THEIRS(a.shape, dtype=a.dtype, **{"matvec": None, **given})
    own = {name: staticmethod(_on_numpy(getattr(a, name))) for name in names if a._defines(name)}
    return type(type(a).__name__, (_THEIRS,), own)(a.dtype, a.shape)


from_scipy.register(_THEIRS, lambda given, handover: _Foreign(given))
