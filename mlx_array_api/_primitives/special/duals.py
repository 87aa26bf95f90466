"""Dual numbers, for the derivatives that have no closed form, or one that cancels.

A series runs until its derivative has converged too.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .numbers import Block, Machine, Number, Numbers, Turn, cos, exp, log, sin, where


def _times(x: Number, y: Number) -> Number:
    """A product in which zero wins over infinity."""
    return where((x == 0) | (y == 0), 0, x * y)


#: What a change `d` in each operand does, given the result and the operands.
_CHANGES: dict[str, tuple[Callable[..., Number], ...]] = {
    "add": (lambda d, out, x, y: d, lambda d, out, x, y: d),
    "subtract": (lambda d, out, x, y: d, lambda d, out, x, y: -d),
    "multiply": (lambda d, out, x, y: d * y, lambda d, out, x, y: d * x),
    "divide": (lambda d, out, x, y: d / y, lambda d, out, x, y: -(out * (d / y))),
    "power": (
        lambda d, out, x, y: _times(d * y, x ** (y - 1)),
        lambda d, out, x, y: _times(d * out, log(x)),
    ),
    "negative": (lambda d, out, x: -d,),
    "abs": (lambda d, out, x: where(x < 0, -d, d),),
    "exp": (lambda d, out, x: where(out == 0, 0, d * out),),
    "expm1": (lambda d, out, x: d * exp(x),),
    "log": (lambda d, out, x: d / x,),
    "log1p": (lambda d, out, x: d / (1 + x),),
    "sqrt": (lambda d, out, x: d / (2 * out),),
    "sin": (lambda d, out, x: d * cos(x),),
    "cos": (lambda d, out, x: -(d * sin(x)),),
}


class Duals(Machine):
    """Its numbers hold two of another machine's: a value, and a change or None."""

    def __init__(self, inner: Machine) -> None:
        super().__init__(inner.single)
        self.inner = inner
        self.coarse = False  # differentiating a fit costs it digits

    def constant(self, value: float) -> Number:
        return Number(self, (self.inner.constant(value), None))

    def _change(self, x: Number) -> Number:
        return self.inner.constant(0) if x.content[1] is None else x.content[1]

    def apply(self, operation: str, *operands: Number) -> Number:
        values, changes = zip(*[x.content for x in operands], strict=True)
        out, total = self.inner.apply(operation, *values), None
        if operation == "where" and (changes[1] is not None or changes[2] is not None):
            total = where(values[0], self._change(operands[1]), self._change(operands[2]))
        for rule, change in zip(_CHANGES.get(operation, ()), changes, strict=False):
            if change is not None:
                term = rule(change, out, *values)
                total = term if total is None else total + term
        return Number(self, (out, total))

    def _split(self, numbers: Sequence[Number]) -> Numbers:
        return tuple([part for x in numbers for part in (x.content[0], self._change(x))])

    def _join(self, parts: Sequence[Number]) -> Numbers:
        return tuple([Number(self, pair) for pair in zip(parts[::2], parts[1::2], strict=True)])

    def branch(self, condition: Number, then: Block, otherwise: Block) -> Numbers:
        sides = (lambda: self._split(then())), (lambda: self._split(otherwise()))
        return self._join(self.inner.branch(condition.content[0], *sides))

    def loop(self, turn: Turn, state: Numbers) -> Numbers:
        def inner_turn(count: Number, *parts: Number) -> Numbers:
            stop, *new = turn(Number(self, (count, None)), *self._join(parts))
            return stop.content[0], *self._split(new)

        return self._join(self.inner.loop(inner_turn, self._split(state)))

    def lookup(self, table: Sequence[float], count: Number) -> Number:
        return Number(self, (self.inner.lookup(table, count.content[0]), None))

    def negligible(self, term: Number, total: Number) -> Number:
        value, change, whole, whole_change = self._split((term, total))
        settled = self.inner.negligible(change, abs(whole_change) + abs(whole))
        return Number(self, (self.inner.negligible(value, whole) & settled, None))


def derivative(formula: Callable[..., Number], position: int) -> Callable[..., Number]:
    """The formula of a partial derivative."""

    def differentiated(*operands: Number) -> Number:
        machine = Duals(operands[0].machine)
        seeds: list[Any] = [None] * len(operands)
        seeds[position] = machine.inner.constant(1)
        result = formula(*[Number(machine, pair) for pair in zip(operands, seeds, strict=True)])
        value, change = machine._split((result,))
        return where(value != value, value, change)

    return differentiated
