"""Every function of the standard, and every row that compares one with NumPy."""

import inspect

import mlx_array_api as xp
from mlx_array_api._numpy import HOMES
from tests.api import rows as main_rows
from tests.fft import rows as fft_rows
from tests.linalg import rows as linalg_rows

ROWS = [*main_rows.ROWS, *linalg_rows.ROWS, *fft_rows.ROWS]
#: The extensions' functions that the standard lacks. Their own folders test them.
BEYOND = {*linalg_rows.BEYOND.split(), *fft_rows.TWO_AXES.split()}


def _is_chapter(function):
    """Whether a function comes from one of the standard's chapters or extensions."""
    _, package, *rest = inspect.unwrap(function).__module__.split(".")
    return package in ("_api", "linalg", "fft") and rest not in (["info"], ["nan_statistics"])


FUNCTIONS = {
    prefix + name: function
    for prefix, module in {"": xp, "linalg.": xp.linalg, "fft.": xp.fft}.items()
    for name in module.__all__
    if prefix or name not in HOMES
    if inspect.isroutine(function := getattr(module, name))
    and _is_chapter(function)
    and name not in BEYOND
}
