"""Run our generated CUDA kernels on a CPU, by compiling their text as plain C++.

The threads of a block are coroutines that take turns between barriers. This checks indices,
arithmetic and the order of barriers. It says nothing of races, or of CUDA's maths library.
"""

import ctypes
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import mlx.core as mx
import numpy as np

_FUNCTIONS = "sqrt floor ceil trunc exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh "
_FUNCTIONS += "cosh tanh asinh acosh atanh fabs rint pow atan2 hypot copysign fmod"
_BEFORE = "".join(f"#define {name}f __builtin_{name}f\n" for name in _FUNCTIONS.split())
_BEFORE += """
#include <ucontext.h>
#define sqrt __builtin_sqrt
#define copysign __builtin_copysign
#define __global__
#define __device__
#define __shared__ static
#define __fadd_rn(a, b) ((a) + (b))
#define __fsub_rn(a, b) ((a) - (b))
#define __fmul_rn(a, b) ((a) * (b))
#define __fdiv_rn(a, b) ((a) / (b))
#define __float_as_int(x) __builtin_bit_cast(int, (float)(x))
#define __int_as_float(x) __builtin_bit_cast(float, (int)(x))
static struct { unsigned x; } threadIdx, blockIdx;
static ucontext_t scheduler, threads[256];
static void __syncthreads() { swapcontext(&threads[threadIdx.x], &scheduler); }
static unsigned min(unsigned a, unsigned b) { return a < b ? a : b; }
static unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
"""
_AFTER = """
static void** arguments;
static unsigned running;
static void body() { kernel(ARGUMENTS); --running; }
extern "C" int launch(void** given, unsigned blocks, unsigned count) {
  static char stacks[256][16384];
  arguments = given;
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
    for (threadIdx.x = 0; threadIdx.x < count; ++threadIdx.x) {
      if (!HAS_BARRIERS) { body(); continue; }
      ucontext_t* thread = &threads[threadIdx.x];
      getcontext(thread);
      thread->uc_stack = {stacks[threadIdx.x], 0, sizeof stacks[0]};
      thread->uc_link = &scheduler;
      makecontext(thread, body, 0);
    }
    for (running = count * HAS_BARRIERS; running;) {
      for (unsigned t = 0; t < count; ++t) {
        threadIdx.x = blockIdx.x % 2 ? t : count - 1 - t;
        swapcontext(&scheduler, &threads[threadIdx.x]);
      }
      if (running && running != count) return 1;
    }
  }
  return 0;
}
"""
_ASSEMBLY = {
    r'asm\("cvt.rn.f16.f32.*?\)\);': "bits = __builtin_bit_cast(uint16, (_Float16)x);",
    r'asm\("cvt.f32.f16.*?\)\);': "x = __builtin_bit_cast(_Float16, bits);",
}
_MARGIN, _POISON = 4096, 0xA5


@cache
def build(source):
    for pattern, replacement in _ASSEMBLY.items():
        source = re.sub(pattern, replacement, source)
    parameters = re.search(r"void kernel\(\s*(.*?)\)", source)[1].split(", ")
    types = [parameter.rpartition(" ")[0] for parameter in parameters]
    arguments = ", ".join(f"*({kind}*)arguments[{k}]" for k, kind in enumerate(types))
    after = _AFTER.replace("ARGUMENTS", arguments)
    after = after.replace("HAS_BARRIERS", str(int("__syncthreads" in source)))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.so")
        command = ["g++", "-xc++", "-w", "-shared", "-fPIC", "-ffp-contract=off", "-o", path, "-"]
        subprocess.run(command, input=_BEFORE + source + after, text=True, check=True)
        return ctypes.CDLL(str(path)), types


def _padded(nbytes):
    memory = np.full(nbytes + 2 * _MARGIN, _POISON, np.uint8)
    return memory, memory[_MARGIN:-_MARGIN]


def launch(binary, inputs, shapes, dtypes, scalars, blocks, threads, stream=None):
    library, types = binary
    assert blocks > 0 and 0 < threads <= 256 and blocks * threads < 2**31
    buffers = [_padded(x.nbytes) for x in inputs]
    for (_, inner), x in zip(buffers, inputs, strict=True):
        inner[:] = np.array(mx.contiguous(x).reshape(-1).view(mx.uint8))
    sizes = [int(np.prod(shape)) * dtype.size for shape, dtype in zip(shapes, dtypes, strict=True)]
    outputs = [_padded(nbytes) for nbytes in sizes]
    values = [ctypes.c_void_p(inner.ctypes.data) for _, inner in buffers + outputs]
    for kind, scalar in zip(types[len(values) :], scalars, strict=True):
        assert type(scalar) is (float if kind == "float" else int)
        assert kind == "float" or -(2**31) <= scalar < 2**31
        values.append((ctypes.c_float if kind == "float" else ctypes.c_int)(scalar))
    addresses = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
    assert not library.launch(addresses, blocks, threads), "threads disagree on a barrier"
    for memory, _ in outputs:
        assert (memory[:_MARGIN] == _POISON).all() and (memory[-_MARGIN:] == _POISON).all()
    return [
        mx.array(inner).view(dtype).reshape(shape)
        for (_, inner), shape, dtype in zip(outputs, shapes, dtypes, strict=True)
    ]
