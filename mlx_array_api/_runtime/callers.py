"""Who asked for the value of a traced array, and what for: to word an error, or to spare it."""

from __future__ import annotations

import ast
import dis
import linecache
import sys
from functools import lru_cache
from inspect import CO_NESTED
from itertools import islice
from types import FrameType, FunctionType

import numpy as np

_PACKAGE = __name__.partition(".")[0]
_TO_INTEGERS = ("int", "math.ceil", "math.floor", "math.trunc")


def _public_name(frame: FrameType, library: str) -> str | None:
    if not frame.f_code.co_flags & CO_NESTED:
        return frame.f_code.co_name if frame.f_code.co_name[0].isalpha() else None
    # A library's way to NumPy is often one anonymous wrapper round any of its functions.
    for value in frame.f_locals.values():
        own = isinstance(value, FunctionType) and str(value.__module__).startswith(f"{library}.")
        if (own or isinstance(value, np.ufunc)) and value.__name__[0].isalpha():
            return value.__name__
    return None


def asker() -> str:
    """A clause such as ", in scipy's dct", or nothing if no public function is found."""
    frame: FrameType | None = sys._getframe()
    library = None
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        package = module.partition(".")[0]
        if "array_api" not in module and package != "numpy":  # these are mere go-betweens
            library = library or package
            if package != library:
                break
            if name := _public_name(frame, library):
                return f", in {name}" if library == "__main__" else f", in {library}'s {name}"
        frame = frame.f_back
    return ""


def _outside() -> FrameType:
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == _PACKAGE:
        frame = frame.f_back
    return frame


def line() -> str:
    """The file and the number of the line, outside this package, that is running."""
    frame = _outside()
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def _is_formatting(frame: FrameType) -> bool:
    """Whether the frame is at ``"%f" % x``: no other `%` asks an array for a float."""
    at = (i for i in dis.get_instructions(frame.f_code) if i.offset == frame.f_lasti)
    return any([i.opname == "BINARY_OP" and i.argrepr in ("%", "%=") for i in at])


def _passes_on(node: ast.AST) -> bool:
    """Whether an expression does nothing with floats but compute another."""
    if isinstance(node, ast.Call):
        name = ast.unparse(node.func)
        return name in ("abs", "float") or name.startswith("math.")
    return isinstance(node, ast.BinOp | ast.UnaryOp)


def _is_rounding(frame: FrameType) -> bool:
    """Whether the frame is inside an expression such as ``math.ceil(math.log(x) / 2)``."""
    place = next(islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))
    for parent in _roundings(frame.f_code.co_filename):
        inner: list[ast.AST] = [parent.args[0]]
        while inner:
            if _passes_on(node := inner.pop()):
                assert isinstance(node, ast.expr)
                if (node.lineno, node.end_lineno, node.col_offset, node.end_col_offset) == place:
                    return True
                inner += ast.iter_child_nodes(node)
    return False


@lru_cache(maxsize=8)
def _roundings(file: str) -> list[ast.Call]:
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:  # the file has changed since it was imported
        return []
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and node.args]
    return [call for call in calls if ast.unparse(call.func) in _TO_INTEGERS]


def keeps_no_float() -> bool:
    """Whether the float that is being asked for only becomes text or an integer, and so loses no
    derivative. Python asks for these just as it does for ``float(x)``, so only the caller's code
    can tell. It decides whether an error is raised, and never a value.
    """
    frame = _outside()
    return _is_formatting(frame) or _is_rounding(frame)
