"""Turn a fused run into one CUDA kernel, launched through `mx.fast.cuda_kernel`.

`mx.compile` would do, but on CUDA it builds 42 variants of each kernel, which takes twice as long
for a short run and far longer for one with many functions. It also splits runs more than 11
operations deep, and contracts arithmetic into FMAs.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import mlx.core as mx

from .. import _dtypes as dt
from .._primitives.base import Value
from .node import Node

_THREADS = 256
_PER_THREAD = 4  # loads in flight for each thread, which is what fills the memory bus

_TYPES = {
    "bool": "bool",
    "float32": "float",
    "float16": "__half",
    "bfloat16": "__nv_bfloat16",
    **{dtype.name: f"{dtype.name}_t" for dtype in dt.ALL if dtype.kind in "iu"},
}

_HEADER = """
namespace xp {
__device__ inline float remainder(float a, float b) {
  float r = fmodf(a, b);
  return copysignf(r != 0 && (r < 0) != (b < 0) ? r + b : r, b);
}
__device__ inline float logaddexp(float a, float b) {
  return (a > b ? a : b) + log1pf(expf(a == b ? 0.0f : -fabsf(a - b)));
}
}
"""

_ANY_KIND = {
    "where": "{0} ? {1} : {2}",
    "equal": "{0} == {1}",
    "not_equal": "{0} != {1}",
    "less": "{0} < {1}",
    "less_equal": "{0} <= {1}",
    "greater": "{0} > {1}",
    "greater_equal": "{0} >= {1}",
    "maximum": "{0} != {0} || {0} > {1} ? {0} : {1}",
    "minimum": "{0} != {0} || {0} < {1} ? {0} : {1}",
    "sign": "{0} != {0} ? {0} : ({0} > 0) - ({0} < 0)",
    "isnan": "{0} != {0}",
}
_LIBRARY = "sqrt floor ceil trunc exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh"
# The _rn forms are never contracted into an FMA, so fusing does not change a result.
_FLOAT = {
    **_ANY_KIND,
    **{name: name + "f({0})" for name in f"{_LIBRARY} cosh tanh asinh acosh atanh".split()},
    **{name: name + "f({0}, {1})" for name in ("pow", "atan2", "hypot", "copysign")},
    "add": "__fadd_rn({0}, {1})",
    "subtract": "__fsub_rn({0}, {1})",
    "multiply": "__fmul_rn({0}, {1})",
    "divide": "__fdiv_rn({0}, {1})",
    "square": "__fmul_rn({0}, {0})",
    "negative": "-{0}",
    "abs": "fabsf({0})",
    "round": "rintf({0})",
    "signbit": "__float_as_int({0}) < 0",
    "isinf": "(__float_as_int({0}) & 0x7fffffff) == 0x7f800000",
    "isfinite": "(__float_as_int({0}) & 0x7fffffff) < 0x7f800000",
    "remainder": "xp::remainder({0}, {1})",
    "logaddexp": "xp::logaddexp({0}, {1})",
}
# Unsigned arithmetic wraps, where signed overflow would be undefined.
_INTEGER = {
    **_ANY_KIND,
    "add": "(uint64_t){0} + (uint64_t){1}",
    "subtract": "(uint64_t){0} - (uint64_t){1}",
    "multiply": "(uint64_t){0} * (uint64_t){1}",
    "square": "(uint64_t){0} * (uint64_t){0}",
    "negative": "0 - (uint64_t){0}",
    "abs": "{0} < 0 ? 0 - (uint64_t){0} : (uint64_t){0}",
    "bitwise_and": "{0} & {1}",
    "bitwise_or": "{0} | {1}",
    "bitwise_xor": "{0} ^ {1}",
    "bitwise_invert": "~{0}",
}
_BOOL = {
    **_INTEGER,
    "bitwise_invert": "!{0}",
    "logical_not": "!{0}",
    "logical_and": "{0} && {1}",
    "logical_or": "{0} || {1}",
    "logical_xor": "{0} != {1}",
}
_BY_KIND = {"f": _FLOAT, "i": _INTEGER, "u": _INTEGER, "b": _BOOL}


def supports(name: str, operand: dt.DType, result: dt.DType) -> bool:
    """Whether a kernel can hold this elementwise primitive."""
    if operand.name not in _TYPES or result.name not in _TYPES:
        return False
    if name == "polynomial":
        return operand is dt.float32
    return name == "cast" or name in _BY_KIND[operand.kind]


def _expression(node: Node) -> str:
    """C++ for a pending node, with its operands left open."""
    assert node.inputs
    dtype = node.inputs[-1].dtype
    if node.op.name == "cast":
        return "(float){0}" if dt.is_half(dtype) or dt.is_half(node.dtype) else "{0}"
    if node.op.name == "polynomial":
        first, *rest = (f"(float){float(coefficient)!r}" for coefficient in node.params[0])
        return reduce(lambda so_far, c: f"__fadd_rn(__fmul_rn({so_far}, {{0}}), {c})", rest, first)
    return _BY_KIND[dtype.kind][node.op.name]


def source(
    inputs: list[Node], members: list[Node], wiring: list[tuple[int, ...]], outputs: tuple[int, ...]
) -> str:
    """The kernel's body. Inputs of more than one element are broadcast to the run's shape."""
    axes = range(len(members[-1].shape))
    arrays = [k for k, node in enumerate(inputs) if node.size > 1]
    types = [_TYPES[node.dtype.name] for node in (*inputs, *members)]
    shape = f"in{arrays[0]}_shape"
    loop = f"#pragma unroll\nfor (int j = 0; j < {_PER_THREAD}; ++j) {{"

    lines = ["unsigned n = 1;", "bool dense = true;"]
    for axis in reversed(axes):
        steps = " && ".join(f"in{k}_strides[{axis}] == n" for k in arrays)
        lines += [f"dense &= {shape}[{axis}] == 1 || ({steps});", f"n *= {shape}[{axis}];"]
    lines.append(f"const unsigned first = blockIdx.x * {_THREADS * _PER_THREAD} + threadIdx.x;")
    for k in range(len(inputs)):
        lines.append(
            f"{types[k]} a{k}[{_PER_THREAD}];"
            if k in arrays
            else f"const {types[k]} v{k} = in{k}[0];"
        )

    index = f"unsigned i = min(first + j * {_THREADS}, n - 1);"
    lines += ["if (dense) {", loop, index, *[f"a{k}[j] = in{k}[i];" for k in arrays], "}"]
    lines += ["} else {", loop, index]
    for axis in reversed(axes[1:]):
        lines.append(f"const unsigned c{axis} = i % {shape}[{axis}]; i /= {shape}[{axis}];")
    lines.append("const unsigned c0 = i;")
    for k in arrays:
        offset = " + ".join(f"c{axis} * in{k}_strides[{axis}]" for axis in axes)
        lines.append(f"a{k}[j] = in{k}[{offset}];")
    lines += ["}", "}"]

    lines += [loop, f"const unsigned i = first + j * {_THREADS};", "if (i >= n) break;"]
    lines += [f"const {types[k]} v{k} = a{k}[j];" for k in arrays]
    for slot, (member, operands) in enumerate(zip(members, wiring, strict=True), len(inputs)):
        value = _expression(member).format(*[f"v{k}" for k in operands])
        lines.append(f"const {types[slot]} v{slot} = static_cast<{types[slot]}>({value});")
    lines += [f"out{k}[i] = v{len(inputs) + member};" for k, member in enumerate(outputs)]
    return "\n".join([*lines, "}"])


def build(
    inputs: list[Node], members: list[Node], wiring: list[tuple[int, ...]], outputs: tuple[int, ...]
) -> Callable[..., list[Value]]:
    """A function from the run's inputs to its outputs. MLX compiles each source only once."""
    shape, size = members[-1].shape, members[-1].size
    kernel: Any = mx.fast.cuda_kernel(
        name="fused",
        input_names=[f"in{k}" for k in range(len(inputs))],
        output_names=[f"out{k}" for k in range(len(outputs))],
        source=source(inputs, members, wiring, outputs),
        header=_HEADER,
        ensure_row_contiguous=False,
    )
    spread = [node.size > 1 and node.shape != shape for node in inputs]
    launch = {
        "output_shapes": [shape] * len(outputs),
        "output_dtypes": [members[member].dtype._mlx for member in outputs],
        "grid": (-(-size // (_THREADS * _PER_THREAD)) * _THREADS, 1, 1),
        "threadgroup": (_THREADS, 1, 1),
    }

    def run(*values: Value) -> list[Value]:
        pairs = zip(values, spread, strict=True)
        return kernel(inputs=[mx.broadcast_to(x, shape) if b else x for x, b in pairs], **launch)

    return run
