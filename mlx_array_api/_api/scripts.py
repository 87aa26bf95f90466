"""A small call that a loop repeats is remembered as a script of host kernels.

Checking arguments and making nodes takes several times as long as such kernels do. So a call of a
form that keeps coming is recorded once, on placeholders, and from then on only its kernels run.
They are the same kernels, so the values are too. Any error is left to the function itself.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextvars import Context
from dataclasses import dataclass
from functools import wraps
from operator import itemgetter
from typing import Any

import numpy as np
from numpy import ndarray

from .._array.array import Array, wrap
from .._array.at_once import holding
from .._array.expressions import is_expression
from .._array.handle import View, is_number, load
from .._backends.base import largest
from .._base import dtypes as dt
from .._base import parallel
from .._base.config import Settings, current, default_device, override
from .._base.contexts import STRICT
from .._base.devices import CPU
from .._base.errors import Unrepeatable
from .._base.layouts import contiguous
from .._ir import counters
from .._ir.locking import lock
from .._ir.node import PICK, Node, computed, pending_nodes, placeholder
from .._ir.signature import Signature
from .._primitives.base import Kernel, Value
from .._primitives.elementwise import Elementwise
from .._primitives.movement import VIEW
from .._runtime.evaluate import evaluate, quiet
from .._runtime.routing import PARTIAL, UNFUSED, is_free_to_hurry, is_small, most_light

#: These depend on their arguments alone, and most often give or write an array without reading.
SCRIPTED = frozenset(
    """
    all angle any append arange argmax argmin argsort astype clip column_stack concat count_nonzero
    cross cumprod cumsum cumulative_prod cumulative_sum diag diff einsum empty empty_like eye fft
    fftfreq fftshift full full_like hstack identity ifft ifftshift indices inner irfft
    isclose kron lexsort linspace logspace max mean min nan_to_num nansum norm ones ones_like outer
    packbits pad place polyval prod ptp putmask repeat rfft rfftfreq roll round searchsorted select
    sinc sort stack std sum take take_along_axis tensordot tile trace trapezoid tril triu unwrap
    vander var vdot vecdot vector_norm vstack where zeros zeros_like
    """.split()  # noqa: SIM905
)
#: Recording costs about as much as this many calls.
_CALLS_BEFORE = 8
_MOST_FORMS = 64  # for each function
_MOST_STEPS = 256
_MOST_HELD = 2**21  # elements, since the values of all steps live to the end
_MOST_UNFUSED = 2  # of the arithmetic steps that are not small
_LONGEST_LIST = 16
_KEPT_SIZE = 2**12  # a larger value that no argument affects is computed each time

#: These are part of a call's form. So are floats, but for the sign of a zero they need more.
_ATOMS = frozenset({type(None), bool, int, str, type, dt.DType})
_FLOATS = frozenset({float, np.float64})

_new = object.__new__


@dataclass(slots=True)
class _Script:
    """Slots number the arrays among the arguments, the constants, and then the steps."""

    constants: list[Any]
    #: A kernel, and what picks its arguments from the slots. The last gives the result.
    steps: list[tuple[Kernel, Callable[[list[Any]], Sequence[Any]]]]
    result: Signature
    #: Whether that is a 0-d array, and no number.
    is_mutable: bool
    #: The position of the argument that takes the result, if one does, and whether it is returned.
    target: tuple[int, bool] | None = None


def _run(values: list[Any], steps: Any) -> Value:
    for kernel, pick in steps:
        values.append(kernel(*pick(values)))
    return values[-1]


def _describe(items: Any, most: int, form: list[Any], values: list[Value], due: list[Node]) -> bool:
    """Add to the form of a call and to the values of its arrays, unless it cannot have a script.

    `due` gets the operands that are pending, but light enough to be computed for a script.
    """
    for x in items:
        if (kind := type(x)) is Array:
            spec = x._node or x._link
            value = spec.peek(x, most * UNFUSED) if x._value is None else x._value
            if value is None:
                is_pending = type(spec) is Node and spec.inputs
                if not is_pending or spec.is_bulky or not is_free_to_hurry(spec):
                    return False
                due.append(spec)
            if not (type(spec) is Signature or spec.signature.shape):
                return False
            form.append(spec.signature)
            values.append(value)
        elif kind in _ATOMS:
            form += kind, x
        elif kind in _FLOATS:
            form += kind, x or repr(x)
        elif (kind is tuple or kind is list) and len(x) <= _LONGEST_LIST:
            form += kind, len(x)
            if not _describe(x, most, form, values, due):
                return False
        else:
            return False
    return True


def _kernel(node: Node, inputs: Sequence[Node]) -> Kernel:
    op = node.op
    if op.host is None or op is PICK or node.dtype is dt.bfloat16:
        raise Unrepeatable
    return op.host_for(inputs[0].dtype.kind) if type(op) is Elementwise else op.host


def _whole(result: Array) -> Node:
    """The node of a view that merely reshapes its base."""
    view = result._link
    if not (isinstance(view, View) and view.is_strided and view.is_writable):
        raise Unrepeatable
    if view.layout != contiguous(view.shape):
        raise Unrepeatable
    return view.read()


def _dtypes(node: Node) -> int:
    return sum({x.dtype._bit for x in (node, *(node.inputs or ()))})


def _script(result: Array, holes: list[Node], settings: Settings) -> _Script:
    root = result._node or _whole(result)
    if root.inputs is None or root in holes or root.op.validates:
        raise Unrepeatable  # it may share memory with an argument
    is_shown = root.op is VIEW and (root.inputs[0] in holes or root.size != root.inputs[0].size)
    if is_shown and not (result._node and root.size > root.inputs[0].size):  # as `tile` spreads it
        raise Unrepeatable
    nodes = [x for x in pending_nodes(root) if x not in holes]
    if len(nodes) > _MOST_STEPS or sum([x.size for x in nodes]) > _MOST_HELD:
        raise Unrepeatable
    large = [x for x in nodes if not is_small(x.op, largest(x), _dtypes(x), x.device, settings)]
    if sum([type(x.op) is Elementwise for x in large]) > _MOST_UNFUSED:
        raise Unrepeatable
    for x in large:  # on the CPU, the host does such work as one kernel anyway
        is_light = largest(x) * x.op.weight <= most_light(_dtypes(x), settings)
        if not (is_light and x.device is CPU and x.route.place == "host"):
            raise Unrepeatable
    known: dict[Node, Value] = {}
    varying: list[Node] = []
    for node in nodes:
        inputs = node.inputs or ()
        for source in [x for x in inputs if x.inputs is None]:
            if source.host is None or source.size > _KEPT_SIZE:
                raise Unrepeatable
            known[source] = np.asarray(source.host)
        if node is not root and node.size <= _KEPT_SIZE and all([x in known for x in inputs]):
            given = [known[x] for x in inputs]
            known[node] = np.asarray(_kernel(node, inputs)(*given, *node.params))
        else:
            varying.append(node)
    read = {x: known[x] for node in varying for x in node.inputs or () if x in known}
    constants = [*read.values(), *[param for node in varying for param in node.params]]
    slots = {x: k for k, x in enumerate([*holes, *read])}
    first_param = len(slots)
    steps: list[Any] = []

    def add(kernel: Kernel, *picked: int) -> int:
        one = slice(picked[0], picked[0] + 1)
        steps.append((kernel, itemgetter(*picked) if len(picked) > 1 else itemgetter(one)))
        return len(holes) + len(constants) + len(steps) - 1

    for node in varying:
        inputs = node.inputs or ()
        kernel, picked = _kernel(node, inputs), [slots[x] for x in inputs]
        if type(kernel) is not np.ufunc:  # ours take no scalars of NumPy's
            pairs = zip(inputs, picked, strict=True)
            picked = [k if x.shape or x in read else add(np.asarray, k) for x, k in pairs]
        slots[node] = add(kernel, *picked, *range(first_param, first_param + len(node.params)))
        first_param += len(node.params)
    if is_shown:
        add(parallel.copy, slots[root])
    signature = root.signature if root.shape else root.signature.number
    return _Script(constants, steps, signature, not (root.shape or is_number(result)))


def _hollow(x: Any, given: list[Array]) -> Any:
    """An argument with placeholders for its arrays, which are added to `given`."""
    if type(x) is Array:
        given.append(wrap(placeholder(x._node or x._link)))
        return given[-1]
    return type(x)([_hollow(item, given) for item in x]) if type(x) in (list, tuple) else x


def _target(items: Sequence[Any], written: list[Array], result: Any) -> tuple[int, bool]:
    """Of a call that has written to an argument. A script writes all of it, so it must be small."""
    (x,) = written
    if not x.shape or PARTIAL * x.size > current().at_once or not (result is None or result is x):
        raise Unrepeatable
    return list(map(id, items)).index(id(x)), result is x


def _write(script: _Script, items: Sequence[Any], most: int, position: int) -> None:
    values: list[Value] = []
    due: list[Node] = []
    with lock:  # or the target's old values would undo what another thread writes meanwhile
        if not _describe(items, most, [], values, due) or due:
            raise LookupError("another thread has moved an argument")
        value = STRICT.copy().run(_run, values + script.constants, script.steps)
        del values  # or the target would look shared
        items[position][...] = holding(Array, value, script.result.dtype, script.result.device)


def _record(function: Callable[..., Any], args: Any, kwargs: Any) -> _Script | None:
    given: list[Array] = []
    args, kwargs = _hollow(args, given), {key: _hollow(x, given) for key, x in kwargs.items()}
    holes = list(map(load, given))
    try:
        with override(small=0, is_rehearsal=True):
            result = function(*args, **kwargs)
        written = [x for x, hole in zip(given, holes, strict=True) if x._node is not hole]
        target = _target((*args, *kwargs.values()), written, result) if written else None
        if not (written or type(result) is Array):
            return None
        script = STRICT.copy().run(_script, written[0] if written else result, holes, current())
        script.target = target
        return script
    except (Unrepeatable, ArithmeticError, LookupError, TypeError, ValueError) as error:
        error.__traceback__ = None  # a placeholder may hold it
        return None


def scripted(
    function: Callable[..., Any], context: Callable[[], Context] = STRICT.copy
) -> Callable[..., Any]:
    """`context` gives NumPy's settings for the kernels. An error there calls the function."""
    #: For each form: its script, None if it can have none, or how often it has come so far.
    forms: dict[Any, _Script | int | None] = {}
    fuses = function.__name__ == "sum"

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if fuses and (kwargs or args[1:]) and args and is_expression(args[0]):
            return function(*args, **kwargs)
        settings: Settings = current()
        form: list[Any] = [settings, *kwargs]
        values: list[Value] = []
        due: list[Node] = []
        items = (*args, *kwargs.values()) if kwargs else args
        if not ((most := settings.at_once) and _describe(items, most, form, values, due)):
            del values, due  # as below
            return function(*args, **kwargs)
        key = tuple(form) if values else (*form, default_device().name)
        script = forms.get(key, 0)
        if type(script) is not _Script:
            if type(script) is int:
                if len(forms) >= _MOST_FORMS and not script:
                    forms.clear()
                is_due = script >= _CALLS_BEFORE
                forms[key] = _record(function, args, kwargs) if is_due else script + 1
            del values, due  # or the arguments would look shared
            return function(*args, **kwargs)
        if due:  # or a loop would go on recording, since the result would be pending too
            evaluate(*due)
            del values, due
            return call(*args, **kwargs)
        link = script.result
        try:
            if target := script.target:
                values.clear()
                _write(script, items, most, target[0])
                return items[target[0]] if target[1] else None
            value = context().run(_run, values + script.constants, script.steps)
        except (ArithmeticError, LookupError, ValueError):
            del values
            return function(*args, **kwargs)
        array = _new(Array)
        if link.shape:
            array._node, array._link, array._value = None, link, value
        elif script.is_mutable:
            array._node = computed(value, link.like[()])
            array._value, array._mutable = None, True
        else:
            array._node, array._link = None, link
            array._value = value[()] if type(value) is ndarray else value
        if counters.active:
            counters.ran_at_once(function.__name__, link.device)
        return array

    return call


def scripted_quietly(function: Callable[..., Array]) -> Callable[..., Array]:
    """For a part of a composed function, whose steps report no floating-point errors."""
    return scripted(function, quiet)
