"""Conjugate gradients, and the restarted method of generalised minimal residuals."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import hypot, sqrt
from typing import Any

import numpy as np

import mlx_array_api as xp

from ...._array.array import Array
from ...._base import dtypes as dt
from ...._base.errors import warn
from ...._numpy.routines._common import is_traced
from ..._arguments import operand
from ..._delegation import Unsupported
from ..._refusals import Invalid, checked
from .._products import in_rows
from .._storage import device_of, issparse, sparse_operand
from ._implicit import Constant, derivatives_in, linear, one_by_one
from ._operators import LinearOperator, aslinearoperator

Product = Callable[[Array], Array]

_RTOL = 1e-5
_CANCELLED = 0.25  # a vector that shrinks by more than this is made orthogonal a second time


@dataclass(frozen=True)
class _Task:
    """A system but for its right-hand side, and when to stop."""

    times: Product
    precondition: Product | None
    rtol: float
    atol: float
    maxiter: int | None
    callback: Callable[[Any], Any] | None


#: From the task, `b`, a first guess, the norm of `b` and the goal: the solution, and `info`.
Method = Callable[[_Task, Array, Array | None, float, float], tuple[Array, int]]


def _square(x: Array) -> Array:
    return (xp.conj(x) * x).sum().real if x.dtype.kind == "c" else (x * x).sum()


def _inner(x: Array, y: Array) -> Array:
    return ((xp.conj(x) if x.dtype.kind == "c" else x) * y).sum()


def _norm(x: Array) -> float:
    return sqrt(float(_square(x)))


def _conjugate_gradients(
    task: _Task, b: Array, guess: Array | None, size: float, goal: float
) -> tuple[Array, int]:
    x, r = (xp.zeros_like(b), b) if guess is None else (guess, b - task.times(guess))
    steps = 10 * b.size if task.maxiter is None else task.maxiter
    square, direction, last = _square(r), None, None
    for _ in range(steps):
        xp.eval(x, r, square)
        if not sqrt(float(square)) > goal:  # an iteration never recovers from a NaN
            return x, 0 if float(square) >= 0 else steps
        z = r if task.precondition is None else task.precondition(r)
        rho = square if z is r else _inner(r, z)
        direction = z if direction is None else z + rho / last * direction
        image = task.times(direction)
        length, last = rho / _inner(direction, image), rho
        x, r = x + length * direction, r - length * image
        square = _square(r)
        if task.callback is not None:
            task.callback(x)
    return x, steps


def _orthogonal(w: Array, basis: Array) -> tuple[Array, Any, float]:
    """What is left of `w` outside the span of the rows, its coefficients in them, and its norm."""
    column = np.zeros(len(basis), w.dtype)
    for _ in range(2):
        shares = xp.conj(basis @ xp.conj(w)) if w.dtype.kind == "c" else basis @ w
        w = w - shares @ basis
        found = np.array(xp.concat([shares, _square(w)[None].astype(w.dtype)]))
        column, norm = column + found[:-1], sqrt(found[-1].real)
        if norm > _CANCELLED * np.linalg.norm(found[:-1]):
            break
    return w, column, norm


def _cycle(
    apply: Product, start: Array, norm: float, steps: int, is_done: Callable[[float], bool]
) -> tuple[Array, bool]:
    """The correction with the least residual in a Krylov space, and whether that space is spent."""
    basis = xp.empty((steps, start.size), dtype=start.dtype, device=start.device)
    wide = np.promote_types(start.dtype, np.float64)
    triangle, residuals = np.zeros((steps, steps), wide), np.zeros(steps + 1, wide)
    rotations: list[tuple[Any, float]] = []
    residuals[0], w, eps = norm, start, float(xp.finfo(start.dtype).eps)
    for k in range(steps):
        basis[k] = vector = w / norm
        w, found, norm = _orthogonal(apply(vector).astype(start.dtype, copy=False), basis[: k + 1])
        is_spent, column = not norm > eps * np.linalg.norm(found), found.tolist()
        for i, (c, s) in enumerate(rotations):
            top, bottom = column[i : i + 2]
            column[i : i + 2] = c.conjugate() * top + s * bottom, c * bottom - s * top
        below = 0.0 if is_spent else norm
        length = hypot(abs(column[k]), below)
        c, s = (column[k] / length, below / length) if length else (0.0, 1.0)
        rotations.append((c, s))
        triangle[: k + 1, k] = *column[:k], length
        residuals[k : k + 2] = c.conjugate() * residuals[k], -s * residuals[k]
        if is_done(float(abs(residuals[k + 1]))) or is_spent:
            break
    weights = residuals[: k + 1]
    for i in range(k, -1, -1):
        weights[i] = weights[i] / triangle[i, i] if triangle[i, i] else 0
        weights[:i] -= weights[i] * triangle[:i, i]
    return xp.asarray(weights, dtype=start.dtype, device=start.device) @ basis[: k + 1], is_spent


def _minimal_residuals(
    restart: int, report: str, task: _Task, b: Array, guess: Array | None, size: float, goal: float
) -> tuple[Array, int]:
    x, r = (xp.zeros_like(b), b) if guess is None else (guess, b - task.times(guess))
    limit = 10 * b.size if task.maxiter is None else task.maxiter
    precondition = task.precondition or (lambda v: v)
    counts_steps = report == "legacy" and task.callback is not None
    steps, margin, inner_goal, estimate, norm = 0, 1.0, 0.0, 0.0, _norm(r)

    def is_done(residual: float) -> bool:
        nonlocal steps, estimate
        steps, estimate = steps + 1, residual
        if task.callback is not None and report != "x":
            task.callback(residual / size)
        return residual <= inner_goal or (counts_steps and steps == limit)

    for _ in range(limit):
        if not norm > goal:
            break
        start = precondition(r).astype(b.dtype, copy=False)
        if not (first := _norm(start)):  # all that is left lies in the preconditioner's null space
            break
        # A cycle sees only the preconditioned residual, which must shrink as the true one must.
        inner_goal = first * margin * goal / norm
        with np.errstate(all="ignore"):
            step, is_spent = _cycle(
                lambda v: precondition(task.times(v)), start, first, restart, is_done
            )
        x = x + step
        r = b - task.times(x)
        last, norm = norm, _norm(r)
        if task.callback is not None and report == "x":
            task.callback(x)
        if (counts_steps and steps == limit) or (is_spent and not norm < last):
            break
        margin = margin / 4 if estimate <= inner_goal else min(1.5 * margin, 1.0)
    return x, 0 if norm <= goal else limit


def _iterate(method: Method, task: _Task, b: Array, guess: Array | None) -> tuple[Array, int]:
    size = _norm(b)
    if size == 0:
        return xp.zeros_like(b), 0
    return method(task, b, guess, size, max(task.rtol * size, task.atol))


def _for_derivative(method: Method, task: _Task, has_converged: bool, b: Array) -> Array:
    x, info = _iterate(method, task, b, None)
    if info and has_converged:
        warn("the linear solve for a derivative did not converge", RuntimeWarning)
    return x


def _operator(given: Any) -> LinearOperator:
    result = aslinearoperator(in_rows(sparse_operand(given)) if issparse(given) else given)
    if LinearOperator not in type(result).__mro__ or result.ndim > 2:
        raise Unsupported("batches")
    return result


def _vector(what: str, given: Any, length: int, beside: Array) -> Array:
    x = operand(np.asarray(given) if isinstance(given, np.matrix) else given, beside)
    if x.shape not in ((length,), (length, 1)):
        raise Invalid(f"{what} of shape {x.shape} does not fit a matrix of order {length}")
    return x.reshape(length).copy()


def _solve(
    method: Method,
    A: Any,
    b: Any,
    x0: Any,
    M: Any,
    rtol: Any,
    atol: Any,
    maxiter: Any,
    callback: Any,
) -> tuple[Array, Any]:
    if atol is None or isinstance(atol, str) or atol < 0:
        raise Invalid(f"atol must be a number that is not negative, not {atol!r}")
    if M is None and (hasattr(A, "psolve") or hasattr(A, "rpsolve")):
        raise Unsupported("a matrix with psolve")
    a, m = Constant(_operator(A)), None if M is None else Constant(_operator(M))
    length = a.operator.shape[0]
    if a.operator.shape != (length, length) or (m and m.operator.shape != (length, length)):
        raise Invalid("A and M must be square matrices of one shape")
    b = _vector("b", b, length, xp.empty(0, device=device_of(b, A)))
    dtypes = [np.dtype(each) for each in (a.operator.dtype or b.dtype, b.dtype)]
    dtype = np.result_type(*[each if each.char in "fdFD" else np.float64 for each in dtypes])
    b = b.astype(dt.FROM_NUMPY[dtype], copy=False)
    if isinstance(x0, str):
        if x0 != "Mb":
            raise Invalid(f"x0 must be an array or 'Mb', not {x0!r}")
        x0 = m(b) if m else b
    guess = None if x0 is None else _vector("x0", x0, length, b).astype(b.dtype)
    task = _Task(a, m, float(rtol), float(atol), maxiter, callback)

    def solve(b: Array, guess: Array | None) -> tuple[Array, Array]:
        x, info = _iterate(method, task, b, guess)
        return x, xp.asarray(info, device=x.device)

    x, info = one_by_one(solve)(*xp.stop_gradient((b, guess)))
    status = info if is_traced(info) else int(info)
    if not (a.traces or derivatives_in(b)):
        return x.copy(), status
    if m:  # so that it knows its transforms before the backward pass
        m(xp.zeros(length, dtype=b.dtype, device=b.device))
    has_converged = is_traced(info) or not status
    # A derivative has a scale of its own, and no first guess.
    floor = 100 * float(xp.finfo(b.dtype).eps)
    rtol = max(min(rtol, _RTOL) if rtol or atol else 0, floor)
    task = replace(
        task, rtol=rtol, atol=0.0, callback=None, maxiter=None if has_converged else maxiter
    )
    tasks = task, replace(task, times=a.adjoint, precondition=m and m.adjoint)
    if method is _conjugate_gradients:  # whose matrices are their own adjoints
        tasks = task, task
    inverse = linear(*[partial(_for_derivative, method, each, has_converged) for each in tasks])
    residual = b - a.operator.matvec(x)
    a.traces |= derivatives_in(residual)
    for order in range(len(derivatives_in(residual))):
        residual = b - a.operator.matvec(x) if order else residual
        x = x + inverse(residual - xp.stop_gradient(residual))
    return x, status


@checked("sparse.linalg")
def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = _RTOL,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Array], Any] | None = None,
) -> tuple[Array, int]:
    """Solve ``A @ x = b`` for a Hermitian, positive definite `A`, which `M` may nearly invert.

    Returns `x`, and 0 if the residual is below ``max(rtol * norm(b), atol)`` or else `maxiter`.
    Derivatives are those of the exact solution, and take one more solve.
    """
    return _solve(_conjugate_gradients, A, b, x0, M, rtol, atol, maxiter, callback)


@checked("sparse.linalg")
def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = _RTOL,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Any], Any] | None = None,
    callback_type: str | None = None,
) -> tuple[Array, int]:
    """Solve ``A @ x = b`` in at most `maxiter` cycles of `restart` steps. Otherwise as `cg`.

    `callback` gets the solution after each cycle ("x"), or the relative, preconditioned residual
    after each step ("pr_norm"; or "legacy", with which `maxiter` counts steps).
    """
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise Invalid(f"unknown callback_type {callback_type!r}")
    if callback is not None and callback_type is None:
        message = "gmres called without specifying `callback_type`, whose default will change"
        warn(message, DeprecationWarning)
    steps = min(20 if restart is None else restart, max(getattr(A, "shape", None) or (1,)))
    method = partial(_minimal_residuals, steps, callback_type or "legacy")
    return _solve(method, A, b, x0, M, rtol, atol, maxiter, callback)
