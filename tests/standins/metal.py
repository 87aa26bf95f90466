"""Metal's refusals and distortions, as MLX's source has them, on one of MLX's CPU streams.

Each lowering is traced, and judged by the primitives that MLX would be given.
"""

import ctypes
import io
import platform
import re
from collections import defaultdict
from contextlib import contextmanager
from functools import partial
from math import prod

import mlx.core as mx
import numpy as np
import pytest

from mlx_array_api._backends import base
from mlx_array_api._backends.metal import Metal
from mlx_array_api._backends.metal.lowerings import LOWERINGS
from mlx_array_api._primitives.base import to_complex
from mlx_array_api._primitives.real_math import in_double

CPU_ONLY = {"QRF", "SVD", "Inverse", "Cholesky", "Eig", "Eigh", "LUF"}
NOT_FOR_COMPLEX = {"ArcCosh", "ArcSinh", "ArcTanh", "Expm1"}
BUFFERS = 31
FIRST_INDEX_BUFFER = 20
LONGEST_PAIRED_FFT = 4096
#: How wrong a result is made that comes from a fast-math function.
FAST_MATH_ERROR = 2**-13

#: Where C's `fenv_t` has the processor's control word, and the bits that flush subnormals.
_FLUSH_BITS = {
    ("Linux", "x86_64"): (7, 0x8040),
    ("Linux", "aarch64"): (0, 1 << 24),
    ("Darwin", "arm64"): (2, 1 << 24),
}


def flushing_stream():
    """A new thread inherits the floating-point mode of the one that starts it."""
    if (machine := (platform.system(), platform.machine())) not in _FLUSH_BITS:
        pytest.skip(f"no way is known to flush subnormals on {machine}")
    word, bits = _FLUSH_BITS[machine]
    c, usual, flushing = ctypes.CDLL(None), (ctypes.c_uint32 * 16)(), (ctypes.c_uint32 * 16)()
    c.fegetenv(usual)
    c.fegetenv(flushing)
    flushing[word] |= bits
    one = mx.array(1.0)
    c.fesetenv(flushing)
    try:
        stream = mx.new_thread_unsafe_stream(mx.cpu)
        mx.eval(mx.negative(one, stream=stream))
    finally:
        c.fesetenv(usual)
    return stream


#: Metal's precise functions are good to a few ULP. These of MLX's CPU are not.
_PRECISE = {name: in_double(getattr(mx, name)) for name in ("exp", "expm1", "sin", "cos")}
_ORIGINAL = {name: getattr(mx, name) for name in (*_PRECISE, "sum")}


def _sum(x, *args, **options):
    """A GPU adds in a tree of threads, and MLX's CPU one by one."""
    total = partial(_ORIGINAL["sum"], **options)
    if x.dtype == mx.complex64:
        return to_complex(*[_sum(part(x), *args, **options) for part in (mx.real, mx.imag)])
    return in_double(lambda x: total(x, *args))(x)


_PRECISE["sum"] = _sum


@contextmanager
def _in_mlx(**functions):
    before = {name: getattr(mx, name) for name in functions}
    vars(mx).update(functions)
    try:
        yield
    finally:
        vars(mx).update(before)


def _primitives(lowering, arrays, params):
    """What the lowering asks of MLX. Of one that reads values, what it asks after its last read."""
    events = []
    with _in_mlx(contiguous=lambda x: x):  # which MLX cannot export
        try:
            blanks = [mx.zeros(x.shape, x.dtype) for x in arrays]
            mx.export_function(events.append, lambda *xs: lowering(*xs, *params), blanks)
        except ValueError as error:
            if "eval" in str(error):
                mx.eval(arrays)
                results = lowering(*arrays, *params)
                mx.export_function(events.append, lambda _: results, mx.array(0))
            elif "BitwiseInvert" not in str(error):  # nor that, which ends its lowerings
                raise
    return [event for event in events if event["type"] == "primitive"]


def _refuse(primitive):
    name, inputs, outputs = primitive["name"], primitive["inputs"], primitive["outputs"]
    dtype = outputs[0][2]
    if any(each == mx.float64 for *_, each in inputs + outputs):
        raise ValueError(f"[{name}] float64 is not supported on the GPU")
    if name in CPU_ONLY or (name in NOT_FOR_COMPLEX and dtype == mx.complex64):
        raise ValueError(f"[{name}] Metal has no kernel for {dtype}")
    if "Scatter" in name and dtype.size == 8:
        raise ValueError(f"[{name}] GPU scatter does not yet support {dtype}")
    indices = len(inputs) - {"Gather": 1, "Scatter": 2}.get(name, len(inputs))
    if FIRST_INDEX_BUFFER + indices > BUFFERS:
        raise RuntimeError(f"[{name}] Metal has no buffers for {indices} index arrays")


def _leak(result, axes):
    """Two rows share a transform, so each gets the other's NaN and rounding errors."""
    order = [axis for axis in range(result.ndim) if axis not in axes] + list(axes)
    moved = result.transpose(order)
    rows = moved.reshape(-1, prod(result.shape[axis] for axis in axes))
    pairs = len(rows) // 2 * 2
    others = rows[mx.arange(pairs) ^ 1]
    rows = mx.concatenate([rows[:pairs] + others * 2**-24, rows[pairs:]])
    return rows.reshape(moved.shape).transpose(np.argsort(order).tolist())


def _distortion(primitive):
    if primitive["name"] != "FFT" or not primitive["arguments"][2]:
        return None
    axes, inverse, *_ = primitive["arguments"]
    length = primitive["outputs" if inverse else "inputs"][0][1][axes[-1]]
    if length == 1:  # the input's buffer becomes the result, though their items differ in size
        return lambda result: mx.full(result.shape, float("nan"), result.dtype)
    return partial(_leak, axes=axes) if length <= LONGEST_PAIRED_FFT else None


class StrictLowerings:
    def __init__(self):
        self.distortions = {}

    def get(self, op, default):
        return partial(self.lower, op, LOWERINGS.get(op, default))

    def lower(self, op, lowering, *args):
        if any(other.place != "gpu" for other in (*base.queued, *base.in_flight)):
            raise RuntimeError("[METAL] a command buffer would wait for the CPU, and may time out")
        arrays = [x for x in args if isinstance(x, mx.array)]
        params = args[len(arrays) :]
        key = op, tuple([(x.shape, x.dtype) for x in arrays]), repr(params)
        if key not in self.distortions:
            # The function that a user has lifted is theirs to fit to the device.
            primitives = [] if op.name == "lift" else _primitives(lowering, arrays, params)
            for primitive in primitives:
                _refuse(primitive)
            if len(self.distortions) > 10_000:
                self.distortions.clear()
            self.distortions[key] = list(filter(None, map(_distortion, primitives)))
        name = getattr(lowering, "__name__", None)
        with _in_mlx(**_PRECISE):
            result = (_PRECISE[name] if lowering is _ORIGINAL.get(name) else lowering)(*args)
        for distort in self.distortions[key]:
            result = distort(result)
        return result


def _fast_outputs(function, inputs):
    """For each output, whether it depends on fast math. Too many buffers raise, as on Metal."""
    outputs = mx.compile(function)(*[mx.zeros(x.shape, x.dtype) for x in inputs])
    mx.export_to_dot(text := io.StringIO(), **{f"out{i}": x for i, x in enumerate(outputs)})
    labels = dict(re.findall(r'(\d+) \[label ="(\w+)"', text.getvalue()))
    sources, targets = defaultdict(list), defaultdict(list)
    for source, target in re.findall(r'"?(\w+)"? -> "?(\w+)', text.getvalue()):
        sources[target].append(source)
        targets[source].append(target)
    fast = set()
    for kernel, label in labels.items():  # in the order of evaluation
        if label.startswith("Compiled"):
            # Constants are written into the source. Strides, shape and rank take a buffer each.
            operands = [x for x in sources[kernel] if x in sources]
            if len(operands) + len(targets[kernel]) + 3 > BUFFERS:
                raise RuntimeError("[compile] Too many inputs/outputs fused in the Metal Compiled")
        if re.match("Compiled.*(Log1p|Power|Remainder)", label) or fast & {*sources[kernel]}:
            fast.update(targets[kernel])
    return [f"out{i}" in fast for i in range(len(outputs))]


def strict_compile(function):
    """`mx.compile` as it is on Metal. The steps run one by one, for compiling takes seconds."""
    fast = []

    def compiled(*inputs):
        fast[:] = fast or _fast_outputs(function, inputs)
        return [
            x * (1 + FAST_MATH_ERROR) if wrong and mx.issubdtype(x.dtype, mx.floating) else x
            for x, wrong in zip(function(*inputs), fast, strict=True)
        ]

    return compiled


def strict_metal():
    return Metal(flushing_stream(), strict_compile, StrictLowerings())
