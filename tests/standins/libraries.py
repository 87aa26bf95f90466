"""cuBLAS, cuSOLVER and cuFFT for the emulated GPU, by NumPy and SciPy.

Each function converts its arguments as ctypes would, reads column-major memory by its leading
dimension, asserts what NVIDIA's manuals demand, and spoils whatever those say it may overwrite.
"""

import ctypes
import re
from collections import Counter
from functools import partial
from itertools import count
from math import prod

import numpy as np

_LETTERS = {"S": "float32", "D": "float64", "C": "complex64", "Z": "complex128"}
_DATA_TYPES = {0: "float32", 1: "float64", 4: "complex64", 5: "complex128"}
_FLOAT16, _BFLOAT16 = 2, 14
_FFT_TYPES = {0x29: "C2C", 0x2A: "R2C", 0x2C: "C2R", 0x69: "Z2Z", 0x6A: "D2Z", 0x6C: "Z2D"}
_BLAS, _SOLVER, _PARAMS = 2**40 + 1, 2**40 + 2, 2**40 + 3  # handles that need all 64 bits
_WORK = 40  # elements of workspace that every function asks for, beyond one for each column


def _vector(address, length, dtype):
    dtype = np.dtype(dtype)
    # MLX's arrays on the CPU are aligned to 8 bytes only.
    assert address and address % min(dtype.itemsize, 8) == 0, "a null or misaligned pointer"
    return np.frombuffer((ctypes.c_char * (length * dtype.itemsize)).from_address(address), dtype)


def _matrix(address, rows, columns, leading, dtype):
    assert min(rows, columns) > 0 and leading >= rows, "a leading dimension is too small"
    flat = _vector(address, leading * (columns - 1) + rows, dtype)
    return np.ndarray(
        (rows, columns), dtype, flat, strides=(flat.itemsize, leading * flat.itemsize)
    )


def _put(address, value, dtype="int32"):
    _vector(address, 1, dtype)[0] = value


def _use(work, size, columns, dtype):
    assert size >= _WORK + columns, "too little workspace"
    _vector(work, size, dtype)[:] = 77


def _real(dtype):
    return np.finfo(dtype).dtype


def _lapack(name, dtype):
    from scipy.linalg import get_lapack_funcs

    return get_lapack_funcs(name, dtype=dtype)


def _finite(a):
    assert np.isfinite(a).all(), "an iteration might never end"
    return a


class _Function:
    def __init__(self, owner, name, body):
        self.owner, self.__name__, self.body, self.argtypes = owner, name, body, None

    def __call__(self, *arguments):
        values = [kind(x).value for kind, x in zip(self.argtypes, arguments, strict=True)]
        assert [x or 0 for x in values] == [x or 0 for x in arguments], "an argument was cut short"
        self.owner.calls[self.__name__] += 1
        if self.__name__ in self.owner.statuses:
            return self.owner.statuses[self.__name__]
        with np.errstate(all="ignore"):
            return self.body(*values) or 0


class Libraries:
    """Stands for the `ctypes.CDLL`."""

    def __init__(self, driver):
        self.driver = driver
        self.calls = Counter()
        #: Functions that fail, with their status codes.
        self.statuses = {}
        self.plans = {}
        self._next_plan = count(1).__next__

    def __getattr__(self, name):
        if not name.startswith("cu"):
            raise AttributeError(name)
        if name.startswith("cufftExec"):
            body = partial(self._execute, name[-3:])
        elif generic := re.fullmatch(r"cusolverDnX(potrf|geqrf|syevd|gesvd)(_bufferSize)?", name):
            body = self._sizes if generic[2] else partial(self._generic, generic[1])
        elif typed := re.fullmatch(r"(cublas|cusolverDn)([SDCZ])(?!reate|etMath)([a-z]\w+)", name):
            handle = _BLAS if typed[1] == "cublas" else _SOLVER
            body = partial(self._typed, handle, np.dtype(_LETTERS[typed[2]]), typed[3])
        else:
            body = getattr(self, f"_{name}")
        function = self.__dict__[name] = _Function(self, name, body)
        return function

    def _typed(self, expected, dtype, name, handle, *arguments):
        assert handle == expected
        name, _, query = name.removesuffix("_v2").partition("_")
        assert name != ("orgqr" if dtype.kind == "c" else "ungqr")
        name = name.replace("ungqr", "orgqr")
        if query:
            _put(arguments[-1], _WORK + arguments[1])
        else:
            getattr(self, f"_{name}")(dtype, *arguments)

    # cuBLAS

    def _cublasCreate_v2(self, handle):
        _put(handle, _BLAS, "uint64")

    def _cublasSetMathMode(self, handle, mode):
        assert (handle, mode) == (_BLAS, 16), "neither TF32 nor sums in half precision"

    def _cublasGemmStridedBatchedEx(self, handle, turn_a, turn_b, m, n, k, alpha, *rest):
        a, kind, lda, a_step, b, kind_b, ldb, b_step, beta, c, kind_c, ldc, c_step, *rest = rest
        dtype = np.dtype({_FLOAT16: "float16", _BFLOAT16: "uint16", **_DATA_TYPES}[kind])
        (batch, computed, _), wide = rest, np.promote_types(dtype, "float32")
        assert handle == _BLAS and kind == kind_b == kind_c and {turn_a, turn_b} <= {0, 1}
        assert computed == (70 if wide.char in "dD" else 68)
        assert min(a_step, b_step) >= 0 and c_step >= ldc * n
        assert _vector(alpha, 1, wide) == 1 and _vector(beta, 1, wide) == 0

        def operand(address, rows, columns, leading, turn):
            x = _matrix(address, *(rows, columns)[:: -1 if turn else 1], leading, dtype)
            x = (x.astype("uint32") << 16).view(wide) if kind == _BFLOAT16 else x.astype(wide)
            return x.T if turn else x

        for i in range(0, batch * dtype.itemsize, dtype.itemsize):
            x = operand(a + i * a_step, m, k, lda, turn_a) @ operand(
                b + i * b_step, k, n, ldb, turn_b
            )
            if kind == _BFLOAT16:
                x = x.view("uint32") + 0x7FFF + (x.view("uint32") >> 16 & 1) >> 16
            _matrix(c + i * c_step, m, n, ldc, dtype)[:] = x

    def _trsv(self, dtype, upper, turn, unit, n, a, lda, x, step):
        assert step == 1
        one = np.ones(1, dtype)
        self._trsm(dtype, 0, upper, turn, unit, n, 1, one.ctypes.data, a, lda, x, n)

    def _trsm(self, dtype, right, upper, turn, unit, m, n, alpha, a, lda, b, ldb):
        from scipy.linalg import get_blas_funcs

        size, b = n if right else m, _matrix(b, m, n, ldb, dtype)
        a, alpha = _matrix(a, size, size, lda, dtype), _vector(alpha, 1, dtype)[0]
        b[:] = get_blas_funcs("trsm", dtype=dtype)(alpha, a, b, right, 1 - upper, turn, unit)

    # cuSOLVER

    def _cusolverDnCreate(self, handle):
        if self.driver.free_memory() < 2**20:
            return 7  # an "internal error"
        _put(handle, _SOLVER, "uint64")

    def _cusolverDnCreateParams(self, handle):
        _put(handle, _PARAMS, "uint64")

    def _getrf(self, dtype, m, n, a, lda, work, swaps, info):
        _use(work, _WORK + n, n, dtype)
        a = _matrix(a, m, n, lda, dtype)
        a[:], rows, status = _lapack("getrf", dtype)(a)
        _vector(swaps, min(m, n), "int32")[:] = rows + 1
        _put(info, status)

    def _getrs(self, dtype, turn, n, k, a, lda, swaps, b, ldb, info):
        a, b = _matrix(a, n, n, lda, dtype), _matrix(b, n, k, ldb, dtype)
        b[:], status = _lapack("getrs", dtype)(a, _vector(swaps, n, "int32") - 1, b, turn)
        _put(info, status)

    def _generic(self, name, handle, params, *arguments):
        *problem, computed = arguments[:-5]
        assert (handle, params) == (_SOLVER, _PARAMS)
        self._spaces(*arguments[-5:])
        getattr(self, f"_{name}")(np.dtype(_DATA_TYPES[computed]), *problem, arguments[-1])

    def _potrf(self, dtype, upper, n, kind, a, lda, info):
        assert _DATA_TYPES[kind] == dtype
        a = _matrix(a, n, n, lda, dtype)
        a[:], status = _lapack("potrf", dtype)(a, lower=1 - upper, clean=0)
        _put(info, status or np.isnan(a.diagonal()).any())

    def _geqrf(self, dtype, m, n, kind, a, lda, kind_t, taus, info):
        assert _DATA_TYPES[kind] == _DATA_TYPES[kind_t] == dtype
        a = _matrix(a, m, n, lda, dtype)
        a[:], _vector(taus, min(m, n), dtype)[:], _, status = _lapack("geqrf", dtype)(a)
        _put(info, status)

    def _orgqr(self, dtype, m, n, k, a, lda, taus, work, size, info):
        assert m >= n >= k
        _use(work, size, n, dtype)
        a = _matrix(a, m, n, lda, dtype)
        a[:], _, status = _lapack("orgqr", dtype)(a, _vector(taus, k, dtype))
        _put(info, status)

    def _syevd(self, dtype, vectors, upper, n, kind, a, lda, kind_w, values, info):
        assert _DATA_TYPES[kind] == dtype and _DATA_TYPES[kind_w] == _real(dtype)
        a = _finite(_matrix(a, n, n, lda, dtype))
        sizes = abs(np.triu(a, 1) if upper else np.tril(a, -1))
        assert (sizes[sizes > 0] ** 2 >= np.finfo(dtype).tiny).all(), "its norms would underflow"
        _vector(values, n, _real(dtype))[:], basis = np.linalg.eigh(a, "LU"[upper])
        a[:] = basis if vectors else np.nan
        _put(info, 0)

    def _gesvd(self, dtype, job, job_v, m, n, kind, a, lda, *rest):
        kind_s, s, kind_u, u, ldu, kind_v, vh, ldvh, info = rest
        assert kind == kind_u == kind_v and _DATA_TYPES[kind_s] == _real(dtype)
        assert m >= n and chr(job) in "NSA" and job_v == job and ldu >= m and ldvh >= n
        a = _finite(_matrix(a, m, n, lda, dtype))
        left, _vector(s, n, _real(dtype))[:], right = np.linalg.svd(a, chr(job) == "A")
        if chr(job) != "N":
            _matrix(u, *left.shape, ldu, dtype)[:] = left
            _matrix(vh, n, n, ldvh, dtype)[:] = right
        a[:] = np.nan
        _put(info, 0)

    def _sizes(self, handle, params, *arguments):
        assert (handle, params) == (_SOLVER, _PARAMS)
        _put(arguments[-2], 5000, "uint64")
        _put(arguments[-1], 300, "uint64")

    _cusolverDnXgesvdp_bufferSize = _cusolverDnXgeev_bufferSize = _sizes

    def _spaces(self, work, size, host, host_size, info):
        assert (size, host_size) == (5000, 300)
        _vector(work, size, "uint8")[:] = _vector(host, host_size, "uint8")[:] = 77
        _put(info, 0)

    def _cusolverDnXgesvdp(self, handle, params, vectors, thin, m, n, kind, a, lda, *rest):
        kind_s, s, kind_u, u, ldu, kind_v, v, ldv, computed, *spaces, error = rest
        dtype = _DATA_TYPES[kind]
        assert (handle, params, vectors) == (_SOLVER, _PARAMS, 1)
        assert kind == kind_u == kind_v == computed and _DATA_TYPES[kind_s] == _real(dtype)
        self._spaces(*spaces)
        a = _finite(_matrix(a, m, n, lda, dtype))
        left, values, right = np.linalg.svd(a, not thin)
        shift = 1e-5 * (values[-1] < 1e-6 * values[0])  # it perturbs what is nearly singular
        _vector(s, min(m, n), _real(dtype))[:] = values + shift * values[0]
        _matrix(u, *left.shape, ldu, dtype)[:] = left
        _matrix(v, *right.T.shape, ldv, dtype)[:] = right.conj().T
        a[:] = np.nan
        _put(error, shift, "float64")

    def _cusolverDnXgeev(self, handle, params, left, right, n, kind, a, lda, kind_w, w, *rest):
        kind_l, _, ldl, kind_r, v, ldv, computed, *spaces = rest
        dtype = np.dtype(_DATA_TYPES[kind])
        assert (handle, params, left) == (_SOLVER, _PARAMS, 0) and ldl >= 1
        assert kind == kind_l == kind_r == computed and kind_w == kind | 4
        self._spaces(*spaces)
        a = _finite(_matrix(a, n, n, lda, dtype))
        *parts, _, basis, _ = _lapack("geev", dtype)(a, compute_vl=0)
        values = parts[0] if dtype.kind == "c" else parts[0] + 1j * parts[1]
        _vector(w, n, _DATA_TYPES[kind_w])[:] = values
        if right:
            _matrix(v, n, n, ldv, dtype)[:] = basis
        a[:] = np.nan

    # cuFFT

    def _cufftCreate(self, address):
        plan = self._next_plan()
        self.plans[plan] = {}
        _put(address, plan)

    def _cufftDestroy(self, plan):
        del self.plans[plan]

    def _cufftSetAutoAllocation(self, plan, automatic):
        assert not self.plans[plan] and not automatic

    def _cufftMakePlanMany64(self, plan, rank, lengths, *rest):
        *layouts, kind, batch, size = rest
        assert 1 <= rank <= 3 and batch > 0 and layouts[:3] == layouts[3:]
        lengths = tuple(_vector(lengths, rank, "int64").tolist())
        embedding, *steps = layouts[:3]
        if embedding:
            assert tuple(_vector(embedding, rank, "int64")) == lengths and steps == [batch, 1]
        self.plans[plan]["made"] = _FFT_TYPES[kind], lengths, batch, bool(embedding)
        _put(size, 5000, "uint64")

    def _cufftSetWorkArea(self, plan, work):
        self.plans[plan]["work"] = work

    def _execute(self, name, plan, given, result, direction=None):
        kind, lengths, batch, interleaved = self.plans[plan]["made"]
        assert kind == name and given != result
        _vector(self.plans[plan].pop("work"), 5000, "uint8")[:] = 77
        dtypes = [_LETTERS[letter.replace("R", "S")] for letter in name[::2]]
        assert given % 8 == 0, "misaligned input"
        half, axes = (*lengths[:-1], lengths[-1] // 2 + 1), range(1, len(lengths) + 1)

        def signals(address, shape, dtype):
            flat = _vector(address, batch * prod(shape), dtype)
            if interleaved:
                assert direction
                return np.moveaxis(flat.reshape(*shape, batch), -1, 0)
            return flat.reshape(batch, *shape)

        x = signals(given, half if name[2] in "RD" else lengths, dtypes[0])
        y = signals(result, half if name[0] in "RD" else lengths, dtypes[1])
        if name[0] in "RD":
            y[:] = np.fft.rfftn(x, axes=axes)
        elif name[2] in "RD":
            edges = mirrored = x[..., [0, -1] if lengths[-1] % 2 == 0 else [0]]
            for axis in axes[:-1]:
                mirrored = np.roll(np.flip(mirrored, axis), 1, axis)
            assert np.array_equal(edges, mirrored.conj(), True), "the input must be Hermitian"
            y[:] = np.fft.irfftn(x, lengths, axes, "forward")
            x[:] = np.nan
        else:
            inverse = partial(np.fft.ifftn, norm="forward")
            y[:] = {-1: np.fft.fftn, 1: inverse}[direction](x, axes=axes)
