"""The small language in which the formulas are written.

A `Number` stands for one element. Its machine may hold a whole array for it, or a variable of a
kernel, so Python cannot branch on it: use `where`, `cases` and `iterate`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import reduce
from math import inf
from typing import Any, TypeAlias

Real: TypeAlias = "Number | float"
Numbers: TypeAlias = "tuple[Number, ...]"
Block: TypeAlias = "Callable[[], Numbers]"
#: From the count of this turn, which starts at 1, and the state: whether to stop, and a new state.
Turn: TypeAlias = "Callable[..., Numbers]"

#: No loop needs nearly as many turns.
MAX_TURNS = 400


class Machine(ABC):
    """Computes with numbers of one precision."""

    def __init__(self, single: bool) -> None:
        self.single = single
        self.eps = 2.0**-23 if single else 2.0**-52
        self.tiny = 2.0**-126 if single else 2.0**-1022
        #: Whether fits with only a float32's digits will do.
        self.coarse = single

    @abstractmethod
    def constant(self, value: float) -> Number: ...

    @abstractmethod
    def apply(self, operation: str, *operands: Number) -> Number:
        """An elementwise operation, by NumPy's name for it."""

    @abstractmethod
    def branch(self, condition: Number, then: Block, otherwise: Block) -> Numbers: ...

    @abstractmethod
    def loop(self, turn: Turn, state: Numbers) -> Numbers: ...

    @abstractmethod
    def lookup(self, table: Sequence[float], count: Number) -> Number:
        """The entry for a loop's count, which is 1 for the first."""

    def multiply_add(self, x: Number, y: Number, z: Number) -> Number:
        return x * y + z

    def library(self, name: str, x: Number, formula: Callable[[Number], Number]) -> Number:
        """The function of this name in the machine's own maths library, or else the formula."""
        return formula(x)

    def negligible(self, term: Number, total: Number) -> Number:
        return ~(abs(term) > abs(total) * (self.eps / 4))  # a NaN ends a series too

    def number(self, x: Real) -> Number:
        return x if isinstance(x, Number) else self.constant(x)


def _operator(operation: str, reflected: bool = False) -> Callable[[Number, Real], Number]:
    def method(self: Number, other: Real) -> Number:
        machine = self.machine
        if reflected:
            return machine.apply(operation, machine.number(other), self)
        return machine.apply(operation, self, machine.number(other))

    return method


def _function(operation: str) -> Callable[[Number], Number]:
    return lambda x: x.machine.apply(operation, x)


class Number:
    """A real number or a truth value. Only its machine knows what `content` is."""

    __slots__ = ("content", "machine")

    def __init__(self, machine: Machine, content: Any) -> None:
        self.machine, self.content = machine, content

    def __bool__(self) -> bool:
        raise TypeError("a formula cannot branch on a number in Python")

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __pow__, __rpow__ = _operator("power"), _operator("power", True)
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("less", True), _operator("less_equal", True)
    __eq__ = _operator("equal")  # type: ignore[assignment]
    __ne__ = _operator("not_equal")  # type: ignore[assignment]
    __and__, __or__ = _operator("logical_and"), _operator("logical_or")
    __neg__, __abs__, __invert__ = _function("negative"), _function("abs"), _function("logical_not")


exp, expm1, log, log1p, tanh = map(_function, ("exp", "expm1", "log", "log1p", "tanh"))
sqrt, sin, cos, floor, rint = map(_function, ("sqrt", "sin", "cos", "floor", "rint"))


def where(condition: Number, x: Real, y: Real) -> Number:
    machine = condition.machine
    return machine.apply("where", condition, machine.number(x), machine.number(y))


def at_most(x: Number, bound: Real) -> Number:
    return where(x > bound, bound, x)


def at_least(x: Number, bound: Real) -> Number:
    return where(x < bound, bound, x)


def is_nan(*numbers: Number) -> Number:
    """Whether any of them is."""
    return reduce(lambda x, y: x | y, [x != x for x in numbers])


def is_whole(x: Number) -> Number:
    return (floor(x) == x) & (abs(x) < inf)


def negligible(term: Number, total: Number) -> Number:
    return term.machine.negligible(term, total)


def horner(x: Number, coefficients: Sequence[Real]) -> Number:
    """A polynomial, highest power first."""
    machine = x.machine
    terms = [machine.number(coefficient) for coefficient in coefficients]
    return reduce(lambda total, term: machine.multiply_add(total, x, term), terms)


def _numbers(machine: Machine, outcome: Any) -> Numbers:
    return tuple(map(machine.number, outcome if isinstance(outcome, tuple) else (outcome,)))


def cases(*pairs: tuple[Number, Any], otherwise: Any) -> Any:
    """The outcome beside the first condition that holds: a number, or a tuple of them.

    An outcome may be a function without arguments, which is then computed only where needed.
    """
    machine = pairs[0][0].machine

    def block(outcome: Any) -> Numbers:
        return _numbers(machine, outcome() if callable(outcome) else outcome)

    def starting_at(k: int) -> Numbers:
        if k == len(pairs):
            return block(otherwise)
        return machine.branch(pairs[k][0], lambda: block(pairs[k][1]), lambda: starting_at(k + 1))

    results = starting_at(0)
    return results if len(results) > 1 else results[0]


def iterate(turn: Callable[..., tuple[Real, ...]], first: Number, *rest: Real) -> Numbers:
    """The state after the turn that says to stop."""
    machine = first.machine
    return machine.loop(
        lambda *state: _numbers(machine, turn(*state)), _numbers(machine, (first, *rest))
    )


def in_library(name: str) -> Callable[[Callable[[Number], Number]], Callable[[Number], Number]]:
    """Mark a formula as a stand-in for the function of this name in C's maths library."""
    return lambda formula: lambda x: x.machine.library(name, x, formula)
