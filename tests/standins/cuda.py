"""A driver that runs our CUDA kernels on a CPU, by compiling their text as plain C++.

The threads of a block are coroutines that take turns between barriers. This checks indices,
arithmetic and the order of barriers. It says nothing of races, or of CUDA's maths library.
"""

import ctypes
import re
import subprocess
import tempfile
from functools import cache
from hashlib import sha256
from pathlib import Path

import mlx.core as mx
import numpy as np

_UNARY = "sqrt floor ceil trunc exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh "
_UNARY += "cosh tanh asinh acosh atanh fabs rint cbrt exp2 erf erfc lgamma tgamma"
_BINARY = "pow atan2 hypot copysign fmod nextafter fmax fmin"
# <cmath> would take most of the time to compile.
_BEFORE = "".join(
    f"inline {kind} {name}{alias}({', '.join(f'{kind} {x}' for x in given)})"
    f" {{ return __builtin_{name}{suffix}({', '.join(given)}); }}\n"
    for names, given in ((_UNARY, "x"), (_BINARY, "xy"), ("fma", "xyz"))
    for name in names.split()
    for kind, suffix, alias in (("float", "f", ""), ("float", "f", "f"), ("double", "", ""))
)
_BEFORE = f"namespace math {{\n{_BEFORE}}}\nusing namespace math;\n"
_BEFORE += """
#define __global__
#define __device__
#define __launch_bounds__(...)
#define __shared__ static
#define __threadfence_system()
#define memcpy __builtin_memcpy
#define __float_as_int(x) __builtin_bit_cast(int, (float)(x))
#define __int_as_float(x) __builtin_bit_cast(float, (int)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, (double)(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
static struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim;
static void __syncthreads();
static unsigned min(unsigned a, unsigned b) { return a < b ? a : b; }
static unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
"""
_AFTER = """
static void** arguments;
static unsigned running;
static void body() { kernel(ARGUMENTS); --running; }
extern "C" const char types[] = "TYPES";
#if HAS_BARRIERS
#include <ucontext.h>
static ucontext_t scheduler, threads[1024];
static char stacks[1024][32768];
static void __syncthreads() { swapcontext(&threads[threadIdx.x], &scheduler); }
#endif
extern "C" int launch(void** given, unsigned blocks, unsigned count) {
  arguments = given, gridDim.x = blocks, blockDim.x = count;
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
#if HAS_BARRIERS
    for (unsigned t = 0; t < count; ++t) {
      getcontext(&threads[t]);
      threads[t].uc_stack = {stacks[t], 0, sizeof stacks[0]};
      threads[t].uc_link = &scheduler;
      makecontext(&threads[t], body, 0);
    }
    for (running = count; running;) {
      for (unsigned t = 0; t < count; ++t) {
        threadIdx.x = blockIdx.x % 2 ? t : count - 1 - t;
        swapcontext(&scheduler, &threads[threadIdx.x]);
      }
      if (running && running != count) return 1;
    }
#else
    for (threadIdx.x = 0; threadIdx.x < count; ++threadIdx.x) body();
#endif
  }
  return 0;
}
"""
_ASSEMBLY = {
    r'asm\("cvt.rn.f16.f32.*?\)\);': "bits = __builtin_bit_cast(uint16, (_Float16)x);",
    r'asm\("cvt.f32.f16.*?\)\);': "x = __builtin_bit_cast(_Float16, bits);",
}
_COMMAND = "g++ -xc++ -w -pipe -shared -fPIC -ffp-contract=off -fno-threadsafe-statics -nostdlib -o"
_MARGIN, _POISON = 4096, 0xA5


@cache
def _load(binary):
    with tempfile.NamedTemporaryFile(prefix=sha256(binary).hexdigest()) as file:
        file.write(binary)
        file.flush()
        library = ctypes.CDLL(file.name)
    types = ctypes.string_at(ctypes.addressof(ctypes.c_char.in_dll(library, "types")))
    return library, types.decode().split(",")


def _address(array):
    view = np.asarray(array.view(mx.uint16) if array.dtype == mx.bfloat16 else array)
    assert view.flags.c_contiguous, "kernels take row-major arrays"
    return view.ctypes.data


class EmulatedDriver:
    """See `Driver`. A kernel runs when it is launched, on the memory of MLX's CPU arrays."""

    compiler = sha256((_COMMAND + _BEFORE + _AFTER).encode()).hexdigest()

    def __init__(self):
        self.stream = mx.new_thread_unsafe_stream(mx.cpu)
        self.launches = 0

    def compile(self, source):
        for pattern, replacement in _ASSEMBLY.items():
            source = re.sub(pattern, replacement, source)
        parameters = re.search(r" kernel\((.*?)\)\s*\{", source, re.DOTALL)[1].split(",")
        types = [" ".join(parameter.split()[:-1]) for parameter in parameters]
        arguments = ", ".join(f"*({kind}*)arguments[{k}]" for k, kind in enumerate(types))
        after = _AFTER.replace("ARGUMENTS", arguments).replace("TYPES", ",".join(types))
        after = after.replace("HAS_BARRIERS", str(int("__syncthreads" in source)))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "kernel.so")
            command = [*_COMMAND.split(), path, "-", "-lm", "-lc", "-lgcc"]
            done = subprocess.run(
                command, input=_BEFORE + source + after, text=True, capture_output=True
            )
            if done.returncode:
                raise RuntimeError(f"g++ cannot compile a kernel: {done.stderr[:3000]}")
            return path.read_bytes()

    def launch(self, binary, inputs, shapes, dtypes, scalars, blocks, threads, shared):
        library, types = _load(binary)
        self.launches += 1
        assert blocks > 0 and 0 < threads <= 1024 and blocks * threads < 2**31
        assert mx.float64 not in [*dtypes, *[x.dtype for x in inputs]], "MLX's GPUs refuse doubles"
        with mx.stream(self.stream):
            sizes = [int(np.prod(s)) * dtype.size for s, dtype in zip(shapes, dtypes, strict=True)]
            padded = [mx.array(np.full(-(-n // 8) * 8 + 2 * _MARGIN, _POISON, "u1")) for n in sizes]
            addresses = [_address(x) for x in inputs] + [_address(x) + _MARGIN for x in padded]
            values = [ctypes.c_void_p(address) for address in addresses]
            assert all(["*" in kind for kind in types[: len(values)]])
            for kind, scalar in zip(types[len(values) :], scalars, strict=True):
                assert "*" not in kind and type(scalar) is (float if kind == "float" else int)
                assert kind == "float" or -(2**31) <= scalar < 2**31
                values.append((ctypes.c_float if kind == "float" else ctypes.c_int)(scalar))
            given = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
            assert not library.launch(given, blocks, threads), "threads disagree on a barrier"
            results = []
            for memory, n, shape, dtype in zip(padded, sizes, shapes, dtypes, strict=True):
                margins = (
                    np.asarray(memory)[:_MARGIN],
                    np.asarray(memory)[_MARGIN - (-n // 4) * 4 :],
                )
                assert all([(margin == _POISON).all() for margin in margins]), "a stray write"
                results.append(memory.view(dtype)[_MARGIN // dtype.size :][: n // dtype.size])
                results[-1] = results[-1].reshape(shape)
            mx.eval(results)
        return results

    def host_memory(self, nbytes):
        return np.empty(nbytes, np.uint8)

    def copy(self, target, source, nbytes):
        ctypes.memmove(target, source, nbytes)

    def finish(self):
        pass

    def is_on_card(self, address):
        return True
