"""Write the formula of a special function as a C++ function, with real branches and loops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from itertools import count
from math import frexp, isfinite, isnan

from ..._primitives.special.catalog import ENTRIES
from ..._primitives.special.kernels import formula
from ..._primitives.special.numbers import MAX_TURNS, Block, Machine, Number, Numbers, Turn

_INFIX = {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "less": "<",
    "less_equal": "<=",
    "equal": "==",
    "not_equal": "!=",
    "logical_and": "&&",
    "logical_or": "||",
}
_LIBRARY = "exp expm1 log log1p tanh sqrt sin cos floor rint"
_FORMS = {
    **{name: f"{{}} {sign} {{}}" for name, sign in _INFIX.items()},
    **{name: f"::{name}({{}})" for name in _LIBRARY.split()},
    "negative": "-{}",
    "logical_not": "!{}",
    "abs": "::fabs({})",
    "power": "::pow({}, {})",
    "where": "{} ? {} : {}",
    "multiply_add": "::fma({}, {}, {})",
}
#: An instruction holds so many bits of a double. A longer literal takes two more instructions.
_LITERAL_BITS = 21
_ON_A_CARD = "#if defined(__CUDACC_RTC__) || defined(__NVCC__)"


class _Writer(Machine):
    """Its numbers are the names of variables."""

    def __init__(self, name: str, type_: str) -> None:
        super().__init__(type_ == "float")
        self.type = type_
        self.lines: list[str] = []
        #: The place of each long constant in the function's table.
        self.table: dict[float, int] = {}
        self.table_name = f"{name}_constants"
        self._serials = count()

    def _declare(self, type_: str, value: str = "") -> Number:
        name = f"t{next(self._serials)}"
        self.lines.append(f"{type_} {name} = {value};" if value else f"{type_} {name};")
        return Number(self, name)

    def _assign(self, targets: Sequence[Number], values: Sequence[Number]) -> list[str]:
        return [f"{x.content} = {y.content};" for x, y in zip(targets, values, strict=True)]

    def _either(self, then: Block, otherwise: Block, start: str, middle: str, end: str) -> Numbers:
        outer, sides = self.lines, []
        for block in (then, otherwise):
            self.lines = []
            sides.append((block(), self.lines))
        self.lines = outer
        results = tuple([self._declare(self.type) for _ in sides[0][0]])
        first, second = ([*lines, *self._assign(results, values)] for values, lines in sides)
        outer += [start, *first, middle, *second, end]
        return results

    def constant(self, value: float) -> Number:
        if isfinite(value):
            if not self.single and frexp(value)[0] * 2**_LITERAL_BITS % 1:
                place = self.table.setdefault(float(value), len(self.table))
                return Number(self, f"{self.table_name}[{place}]")
            return Number(self, f"{self.type}({float(value)!r})")
        text = "__int_as_float(0x7fc00000)" if isnan(value) else "-" * (value < 0) + "infinity()"
        return Number(self, f"{self.type}({text})")

    def apply(self, operation: str, *operands: Number) -> Number:
        return self._declare("const auto", _FORMS[operation].format(*[x.content for x in operands]))

    def multiply_add(self, x: Number, y: Number, z: Number) -> Number:
        return self.apply("multiply_add", x, y, z)

    def library(self, name: str, x: Number, formula: Callable[[Number], Number]) -> Number:
        call = Number(self, f"::{name}{'f' * self.single}({x.content})")
        return self._either(lambda: (call,), lambda: (formula(x),), _ON_A_CARD, "#else", "#endif")[
            0
        ]

    def branch(self, condition: Number, then: Block, otherwise: Block) -> Numbers:
        return self._either(then, otherwise, f"if ({condition.content}) {{", "} else {", "}")

    def loop(self, turn: Turn, state: Numbers) -> Numbers:
        variables = tuple([self._declare(self.type, x.content) for x in state])
        k = self._declare(self.type).content
        self.lines += ["#pragma unroll 1", f"for ({k} = 1; {k} <= {MAX_TURNS}; ++{k}) {{"]
        old = [self._declare("const auto", x.content) for x in variables]
        stop, *new = turn(Number(self, k), *old)
        self.lines += [*self._assign(variables, new), f"if ({stop.content}) break;", "}"]
        return variables

    def lookup(self, table: Sequence[float], count: Number) -> Number:
        name = f"t{next(self._serials)}"
        self.lines.append(f"static const {self.type} {name}[] = {{{', '.join(map(repr, table))}}};")
        return self._declare("const auto", f"{name}[(int){count.content} - 1]")


def _function(name: str, type_: str) -> list[str]:
    entry = ENTRIES[name]
    operands = [f"x{k}" for k in range(entry.arity)]
    head = f"{type_} {name}({', '.join(f'{type_} {x}' for x in operands)}) {{"
    if type_ == "float" and entry.wide:
        doubles = ", ".join(f"(double){x}" for x in operands)
        return [f"XP {head}", f"return (float){name}({doubles});", "}"]
    writer = _Writer(name, type_)
    result = formula(name)(*[Number(writer, x) for x in operands])
    # A kernel may hold a call four times, and long code gains nothing from being copied.
    kept_apart = [_ON_A_CARD, "__noinline__", "#endif"] * (entry.loops or bool(entry.by))
    lines = ["__device__", *kept_apart, head, *writer.lines, f"return {result.content};", "}"]
    if writer.table:  # neither static nor const, or the compiler would make literals of it
        values = ", ".join(map(repr, writer.table))
        lines.insert(0, f"__constant__ double {writer.table_name}[] = {{{values}}};")
    return lines


@cache
def source(name: str) -> str:
    lines = [*_function(name, "double"), *_function(name, "float")]
    return "\n".join(["namespace xp { namespace special {", *lines, "} }", ""])
