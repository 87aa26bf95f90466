"""A driver that runs our CUDA kernels on a CPU, by compiling their text as plain C++.

The threads of a block are coroutines that take turns between barriers. This checks indices,
arithmetic and the order of barriers. It says nothing of races, or of CUDA's maths library.
"""

import _ctypes
import ctypes
import re
import subprocess
import tempfile
import weakref
from functools import lru_cache
from hashlib import sha256
from math import prod
from pathlib import Path

import mlx.core as mx
import numpy as np

from mlx_array_api._backends.cuda.memory import Memory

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
#define __constant__ const
#define __launch_bounds__(...)
#define __shared__ static
#define __threadfence_system()
#define __threadfence()
#define memcpy __builtin_memcpy
#define __float_as_int(x) __builtin_bit_cast(int, (float)(x))
#define __int_as_float(x) __builtin_bit_cast(float, (int)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, (double)(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
static struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim;
static unsigned min(unsigned a, unsigned b) { return a < b ? a : b; }
static unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
#define __popc __builtin_popcount
#define __clz(x) ((x) ? __builtin_clz(x) : 32)
#define __ffs __builtin_ffs
inline void sincos(double x, double* s, double* c) { *s = sin(x), *c = cos(x); }
inline float ldexp(float x, int n) { return __builtin_ldexpf(x, n); }
inline double ldexp(double x, int n) { return __builtin_ldexp(x, n); }
inline float frexp(float x, int* n) { return __builtin_frexpf(x, n); }
inline double frexp(double x, int* n) { return __builtin_frexp(x, n); }

#define ATOMIC(name, result) \\
  template <class T> T name(T* at, T x) { const T old = *at; *at = result; return old; }
ATOMIC(atomicAdd, old + x) ATOMIC(atomicOr, old | x) ATOMIC(atomicExch, x)
ATOMIC(atomicMin, x < old ? x : old) ATOMIC(atomicMax, x > old ? x : old)
ATOMIC(atomicInc, old < x ? old + 1 : 0)
template <class T> T atomicCAS(T* at, T seen, T x) { return atomicExch(at, *at == seen ? x : *at); }

// The functions of a warp need all of its threads, whatever their mask.
enum { END = 1, BLOCK_BARRIER, WARP_BARRIER };
static void stop_at(int state);
static unsigned exchanges[1024];
inline void __syncthreads() { stop_at(BLOCK_BARRIER); }
inline void __syncwarp(unsigned = 0) { stop_at(WARP_BARRIER); }
template <class T> const T* of_all_lanes(T x) {
  static T shown[2][1024];
  T* const values = shown[exchanges[threadIdx.x]++ % 2];
  values[threadIdx.x] = x;
  __syncwarp();
  return values + threadIdx.x / 32 * 32;
}
template <class T> T __shfl_sync(unsigned, T x, unsigned k) { return of_all_lanes(x)[k % 32]; }
template <class T> T __shfl_xor_sync(unsigned all, T x, unsigned bits) {
  return __shfl_sync(all, x, threadIdx.x ^ bits);
}
template <class T> T __shfl_up_sync(unsigned all, T x, unsigned n) {
  return __shfl_sync(all, x, threadIdx.x - (threadIdx.x % 32 >= n ? n : 0));
}
template <class T> T __shfl_down_sync(unsigned all, T x, unsigned n) {
  return __shfl_sync(all, x, threadIdx.x + (threadIdx.x % 32 + n < 32 ? n : 0));
}
inline unsigned __ballot_sync(unsigned, bool vote) {
  static unsigned ballots[2][32];
  unsigned& ballot = ballots[exchanges[threadIdx.x]++ % 2][threadIdx.x / 32];
  ballot = (ballot & ~(1u << threadIdx.x % 32)) | (unsigned)vote << threadIdx.x % 32;
  __syncwarp();
  return ballot;
}
"""
_AFTER = """
static void** arguments;
static void body() { kernel(ARGUMENTS); }
extern "C" const char types[] = "TYPES";
#if HAS_BARRIERS
#include <ucontext.h>
// swapcontext makes a system call, so it serves only to put each thread on its stack.
static void* scheduler[5], * threads[1024][5];
static char stacks[1024][STACK_BYTES];
static int states[1024];
static unsigned started;
static void __attribute__((noinline)) jump(void** to) { __builtin_longjmp(to, 1); }
static void __attribute__((noinline)) pass(void** from, void** to) {
  if (!__builtin_setjmp(from)) jump(to);
}
static void stop_at(int state) {
  states[threadIdx.x] = state;
  pass(threads[threadIdx.x], scheduler);
}
static void serve() { for (;; body()) stop_at(END); }
static void __attribute__((noinline)) start_thread() {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {stacks[threadIdx.x], 0, sizeof stacks[0]};
  makecontext(&context, serve, 0);
  if (!__builtin_setjmp(scheduler)) setcontext(&context);
}
// A warp runs on alone until the block's next barrier. Gives where it stopped, if all agree.
static int run_warp(unsigned first, unsigned count) {
  for (;;) {
    for (unsigned k = 0; k < count; ++k) {
      threadIdx.x = first + (blockIdx.x % 2 ? k : count - 1 - k);
      pass(scheduler, threads[threadIdx.x]);
    }
    for (unsigned k = 1; k < count; ++k) if (states[first + k] != states[first]) return 0;
    if (states[first] != WARP_BARRIER) return states[first];
  }
}
#endif
extern "C" int launch(void** given, unsigned blocks, unsigned count) {
  arguments = given, gridDim.x = blocks, blockDim.x = count;
  for (unsigned block = 0; block < blocks; ++block) {
    blockIdx.x = block % 2 ? block / 2 : blocks - 1 - block / 2;  // blocks have no order
#if HAS_BARRIERS
    for (; started < count; ++started) threadIdx.x = started, start_thread();
    for (unsigned t = 0; t < count; ++t) exchanges[t] = 0;
    for (int state = 0; state != END;) {
      for (unsigned k = 0, warps = (count + 31) / 32; k < warps; ++k) {
        const unsigned first = 32 * (blockIdx.x % 2 ? k : warps - 1 - k);
        const int reached = run_warp(first, min(32, count - first));
        if (!reached || (k && reached != state)) return started = 0, 1;
        state = reached;
      }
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
    r'(?s)asm volatile\("[^\n]*\n *"vote.*?\)\);': (
        "alike = __ballot_sync(~0u, byte & bit) ^ (byte & bit ? 0 : ~0u);"
    ),
}
_COMMAND = "g++ -xc++ -w -pipe -shared -fPIC -ffp-contract=off -fno-threadsafe-statics -nostdlib -o"
_MARGIN, _POISON = 4096, b"\xa5"


@lru_cache(maxsize=128)  # a kernel with barriers maps 32 MiB or more of stacks
def _load(binary):
    with tempfile.NamedTemporaryFile(prefix=sha256(binary).hexdigest()) as file:
        file.write(binary)
        file.flush()
        library = ctypes.CDLL(file.name)
    weakref.finalize(library, _ctypes.dlclose, library._handle).atexit = False
    types = ctypes.string_at(ctypes.addressof(ctypes.c_char.in_dll(library, "types")))
    return library, types.decode().split(",")


def _address(array):
    view = np.asarray(array.view(mx.uint16) if array.dtype == mx.bfloat16 else array)
    assert view.flags.c_contiguous, "kernels take row-major arrays"
    return view.ctypes.data


class _Reference(weakref.ref):
    """A key by identity, since arrays compare by element."""

    __hash__, __eq__ = object.__hash__, object.__eq__


class EmulatedDriver:
    """See `Driver`. A kernel runs at once, on MLX's CPU arrays of `total` bytes in all."""

    compiler = sha256((_COMMAND + _BEFORE + _AFTER).encode()).hexdigest()

    evaluate = staticmethod(mx.eval)

    def __init__(self, double_cost=2, total=2**32):
        self.stream = mx.new_thread_unsafe_stream(mx.cpu)
        self.double_cost, self.total = double_cost, total
        self._blocks = {}
        self.capacity = total
        #: The bytes behind the blocks that are new since the last launch.
        self.margins = []
        self.full_waits = 0

    def compile(self, source):
        for pattern, replacement in _ASSEMBLY.items():
            source = re.sub(pattern, replacement, source)
        parameters = re.search(r" kernel\((.*?)\)\s*\{", source, re.DOTALL)[1].split(",")
        types = [" ".join(parameter.split()[:-1]) for parameter in parameters]
        arguments = ", ".join(f"*({kind}*)arguments[{k}]" for k, kind in enumerate(types))
        after = _AFTER.replace("ARGUMENTS", arguments).replace("TYPES", ",".join(types))
        after = after.replace("HAS_BARRIERS", str(int("_sync" in source)))
        # Unoptimised code gives each variable its own place on the stack.
        after = after.replace("STACK_BYTES", str(2**15 * (1 + len(source) // 2**14)))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "kernel.so")
            command = [*_COMMAND.split(), path, "-", "-lm", "-lc", "-lgcc"]
            done = subprocess.run(
                command, input=_BEFORE + source + after, text=True, capture_output=True
            )
            if done.returncode:
                raise RuntimeError(f"g++ cannot compile a kernel: {done.stderr[:3000]}")
            return path.read_bytes()

    def launch(self, binary, arguments, blocks, threads):
        library, types = _load(binary)
        assert blocks > 0 and 0 < threads <= 1024 and blocks * threads < 2**31
        for kind, value in zip(types, arguments, strict=True):
            assert isinstance(value, int) and kind not in ("float", "double")
            is_wide = "*" in kind or "64" in kind
            assert -(2**63) <= value < 2**63 if is_wide else -(2**31) <= value < 2**32
        values = (ctypes.c_int64 * len(arguments))(*arguments)
        start = ctypes.addressof(values)
        given = (ctypes.c_void_p * len(values))(*range(start, start + 8 * len(values), 8))
        assert not library.launch(given, blocks, threads), "threads disagree on a barrier"
        while self.margins:
            block, address = self.margins.pop()
            is_whole = block() is None or ctypes.string_at(address, _MARGIN) == _POISON * _MARGIN
            assert is_whole, "a stray write"

    @property
    def used(self):
        return sum(self._blocks.values())

    def locate(self, arrays, new):
        made = []
        for shape, dtype in new:
            assert dtype != mx.float64, "MLX's GPUs refuse doubles"
            nbytes, skipped = prod(shape) * dtype.size, _MARGIN // dtype.size
            if nbytes > self.free_memory():
                raise MemoryError("cudaMallocAsync failed: out of memory")
            with mx.stream(self.stream):
                padded = mx.zeros(prod(shape) + 2 * skipped, dtype)
                made.append(padded[skipped:-skipped].reshape(shape))
            # A callback written in Python would swallow a Ctrl-C that struck inside it.
            self._blocks[_Reference(made[-1], self._blocks.pop)] = nbytes
        mx.eval(made)
        return [_address(x) for x in (*arrays, *made)], made

    def free_memory(self):
        return self.total - self.used

    def host_memory(self, nbytes):
        return np.empty(nbytes, np.uint8)

    def copy(self, target, source, nbytes):
        ctypes.memmove(target, source, nbytes)

    def finish(self):
        pass

    def finish_all(self):
        self.full_waits += 1

    def is_on_device(self, address):
        return True


class GuardedMemory(Memory):
    """New blocks are filled with poison, and the next kernel must not write beyond their ends."""

    def allocate(self, wanted):
        block = super().allocate(wanted)
        nbytes = -(-prod(wanted[0]) * wanted[1].size // 4) * 4  # atomics exchange whole words
        ctypes.memset(block.address, _POISON[0], nbytes + _MARGIN)
        self._driver.margins.append((weakref.ref(block), block.address + nbytes))
        return block
