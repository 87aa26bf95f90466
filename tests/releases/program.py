"""A program that uses the whole public surface of the last release, in independent lines.

Each line runs after `PRELUDE`, and its last expression is its result. Lines may be added for a
new release, but one that a release has run must stay as it is.
"""

from . import additions
from .lines import each

PRELUDE = """
import copy, io, operator, pickle
import mlx.core as mx, numpy as np, mlx_array_api as xp

x = xp.asarray([[0.5, 0.25, 0.875], [0.75, 0.125, 0.375]])
v = xp.asarray([0.75, -1.5, 2.25])
n = xp.asarray([3, 1, 2, 1])
s = xp.asarray([[4.0, 1.0], [1.0, 3.0]])
z = xp.asarray([1 + 2j, -0.5j, 3])
one, gaps = xp.asarray(2), xp.asarray([[1.0, xp.nan, 4.0], [2.0, 8.0, xp.nan]])
at, file, info = v.at[xp.asarray([0, 0, 2])], io.BytesIO(), xp.__array_namespace_info__()
dtype, device, finfo, iinfo = xp.float32, x.device, xp.finfo(xp.float32), xp.iinfo(xp.int8)
rng, custom = xp.random.default_rng(1), xp.custom_function(lambda a: a * a)
f32, cpu = xp.float32, "cpu"

def cube(a, b=1.0):
    return xp.sum(a**3 * b)

def reread():
    return io.BytesIO(file.getvalue())

def inside(context, work):
    with context as entered:
        result = work()
    return entered, result

def profiled():
    return inside(xp.profile(), lambda: np.asarray(xp.exp(v)))[0]
"""


_DTYPES = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64
    complex64 complex128"""

_FUNCTIONS = [
    *each("xp.@, xp.astype(n, xp.@)", _DTYPES),
    *each("xp.@", "e pi inf nan newaxis __array_api_version__"),
    *each(
        "xp.@(x)",
        """abs acos asin asinh atan atanh ceil cos cosh exp expm1 floor isfinite isinf isnan log
        log1p log2 log10 matrix_transpose negative positive reciprocal round sign signbit sin sinh
        sqrt square tan tanh trunc""",
    ),
    *each("xp.@(z)", "abs conj real imag exp sqrt sign"),
    *each(
        "xp.@(x, v), xp.@(2, v)",
        """add atan2 copysign divide equal floor_divide greater greater_equal hypot less less_equal
        logaddexp maximum minimum multiply nextafter not_equal remainder subtract""",
    ),
    *each("xp.bitwise_@(n, 2)", "and or xor left_shift right_shift"),
    *each("xp.logical_@(x > 0.3, v > 0)", "and or xor"),
    *each("xp.@(x), xp.@(x, axis=1, keepdims=True)", "all any argmax argmin count_nonzero max min"),
    *each("xp.@(n), xp.@(x, axis=0, dtype=f32, keepdims=True)", "sum prod mean"),
    *each("xp.@(x, axis=1, correction=1, keepdims=True), xp.@(x, ddof=1)", "std var"),
    *each("xp.nan@(gaps, axis=1, keepdims=True)", "max min"),
    *each("xp.nan@(gaps, axis=1, dtype=f32, keepdims=True)", "mean prod sum"),
    *each("xp.nan@(gaps, axis=1, dtype=f32, ddof=1, keepdims=True)", "std var"),
    *each("xp.cumulative_@(x, axis=1, dtype=f32, include_initial=True)", "sum prod"),
    *each("xp.@(n), xp.@(x, axis=0, descending=True, stable=True)", "sort argsort"),
    *each("xp.unique_@(n)", "all counts inverse values"),
    *each("xp.@(2), xp.@(shape=(1, 2), dtype=f32, device=cpu)", "zeros ones"),
    *each("xp.@_like(n), xp.@_like(x, dtype=f32, device=cpu)", "zeros ones"),
    *each("xp.@(x, k=1)", "tril triu diag"),
    *each("xp.linalg.@(s)", "det eigvalsh inv matrix_transpose slogdet svdvals"),
    *each("xp.linalg.@(s, s + 1)", "matmul solve"),
    *each("xp.fft.@(z), xp.fft.@(z, n=4, axis=0, norm='ortho')", "fft ifft hfft irfft"),
    *each("xp.fft.@(v), xp.fft.@(x, n=4, axis=0, norm='forward')", "rfft ihfft"),
    *each("xp.fft.@(x + 1j, s=(2, 4), axes=(0, 1), norm='ortho')", "fftn ifftn irfftn"),
    *each("xp.fft.@(5), xp.fft.@(4, d=0.5, dtype=f32, device=cpu)", "fftfreq rfftfreq"),
    *each("xp.fft.@(x, axes=1)", "fftshift ifftshift"),
    *each("xp.special.@(x)", "entr erf erfc erfcx erfinv expit log_ndtr logit ndtr ndtri"),
    *each("xp.special.@(v, x)", "rel_entr xlog1py xlogy"),
    *each("xp.@(file, v, count=n); xp.load(reread())", "savez savez_compressed"),
    *"""
xp.acosh(x + 1), xp.pow(x, v), xp.bitwise_invert(n), xp.logical_not(v > 0)
isinstance(xp.__version__, str), isinstance(x, xp.Array), isinstance(f32, xp.DType)
xp.Device(name="cpu"), xp.__array_namespace_info__().default_device()
xp.arange(3), xp.arange(1, stop=2, step=0.25, dtype=f32, device=cpu)
xp.asarray([1, 2.5]), xp.asarray(np.arange(3), dtype=f32, device=cpu, copy=True)
a = np.zeros(2); b = xp.asarray(a, copy=False); b[0] = 5; a
xp.asarray(mx.array([1, 2])), xp.astype(v, f32, copy=False, device=cpu)
xp.empty(shape=2, dtype=f32, device=cpu).shape, xp.empty_like(x, dtype=f32, device=cpu).dtype
xp.eye(2, 3, k=1, dtype=f32, device=cpu)
xp.full(2, 7), xp.full(shape=2, fill_value=1.5, dtype=f32, device=cpu)
xp.full_like(n, fill_value=2, dtype=f32, device=cpu)
xp.linspace(0, 1, 3), xp.linspace(0, 1, num=4, dtype=f32, device=cpu, endpoint=False)
xp.logspace(0, 2, num=3, endpoint=False, base=2.0, dtype=f32, device=cpu)
xp.meshgrid(v, v[:2]), xp.meshgrid(n[:2], n, indexing="ij")
xp.from_dlpack(np.arange(3.0), device=cpu, copy=True)
xp.frombuffer(bytes(range(8)), dtype=xp.uint8, count=3, offset=2, device=cpu)
xp.broadcast_arrays(x, v), xp.broadcast_shapes((2, 1), (3,)), xp.broadcast_to(v, shape=(2, 3))
xp.can_cast(xp.int8, xp.int16), xp.can_cast(x, f32), xp.result_type(xp.int8, xp.uint8, 1)
xp.isdtype(dtype=f32, kind="real floating"), xp.isdtype(f32, ("integral", xp.bool))
xp.finfo(xp.complex64), xp.iinfo(n)
xp.clip(v, 0), xp.clip(v, min=-1, max=1), xp.where(v > 0, x, 0)
xp.concat([x, x], axis=1), xp.concat([x, v], axis=None), xp.stack([v, v], axis=1)
xp.diff(x, axis=0, n=2, prepend=x, append=x), xp.diag(v)
xp.expand_dims(v, axis=1), xp.squeeze(x[:1], axis=0), xp.flip(x, axis=1), xp.unstack(x, axis=1)
xp.moveaxis(x, 0, 1), xp.permute_dims(x, axes=(1, 0)), xp.swapaxes(x, 0, 1)
xp.repeat(x, 2, axis=0), xp.repeat(n, n), xp.tile(v, (2, 1)), xp.roll(x, shift=1, axis=1)
xp.reshape(x, shape=(3, -1), copy=True)
xp.isin(n, n[:2], invert=True), xp.nonzero(x > 0.4)
xp.searchsorted(n, n, side="right", sorter=xp.argsort(n))
xp.take(x, n[1:], axis=1), xp.take_along_axis(x, xp.argsort(x), axis=1)
xp.matmul(x, v), xp.tensordot(s, x, axes=1), xp.vecdot(x, x, axis=-2)
y = xp.exp(v); xp.eval([y]), xp.is_evaluated(y), xp.async_eval(y + 1), xp.synchronize()
xp.is_evaluated(xp.exp(v)), "exp" in xp.explain(xp.exp(v)), xp.explain(v, format="dot")[:7]
xp.to_mlx(v), xp.show_config(), inside(xp.profile(), list)
inside(xp.config(engine="mlx", device=cpu), lambda: xp.ones(2) + 1)
inside(xp.config(engine="auto"), lambda: xp.ones(2) + 1)
xp.save(file, v); xp.load(reread(), device=cpu)
xp.save_safetensors(file, {"v": v}, metadata={"a": "b"}); xp.load(reread(), return_metadata=True)
xp.grad(cube)(v), xp.grad(fun=cube, argnums=0, argnames="b")(v, b=v)
xp.value_and_grad(cube)(v), xp.value_and_grad(fun=cube, argnums=0, argnames=["b"])(v, b=v)
xp.jvp(fun=xp.sin, primals=[v], tangents=[v]), xp.vjp(fun=xp.sin, primals=[v], cotangents=[v])
xp.vmap(cube)(x), xp.vmap(fun=xp.multiply, in_axes=(0, None), out_axes=1)(x, v)
xp.grad(xp.checkpoint(fun=cube))(v), xp.compile(fun=cube, inputs=[], outputs=[], shapeless=True)(v)
xp.lift(mx.softmax)(xp.astype(x, f32), axis=1), xp.custom_function(f=cube)(v)
xp.linalg.cholesky(s, upper=True), xp.linalg.cross(x, v, axis=-1), xp.linalg.diagonal(x, offset=1)
r = xp.linalg.eig(s); r._fields, xp.sort(xp.real(r[0])), xp.sort(xp.real(xp.linalg.eigvals(s)))
r = xp.linalg.eigh(s); r._fields, r.eigenvalues, abs(r.eigenvectors)
r = xp.linalg.qr(x.T, mode="complete"); r._fields, abs(r.Q), abs(r.R)
r = xp.linalg.svd(x, full_matrices=False); r._fields, abs(r.U), r.S, abs(r.Vh)
xp.linalg.matrix_norm(x, keepdims=True, ord="nuc"), xp.linalg.matrix_power(s, -2)
xp.linalg.vector_norm(x, axis=1, keepdims=True, ord=3), xp.linalg.outer(v, v)
xp.linalg.matrix_rank(x, rtol=0.9), xp.linalg.pinv(x, rtol=1e-9)
xp.linalg.tensordot(s, x, axes=1), xp.linalg.trace(x, offset=1, dtype=f32)
xp.linalg.vecdot(x, x, axis=-2), xp.linalg.LinAlgError is np.linalg.LinAlgError
xp.fft.rfftn(x, s=(2, 4), axes=(0, 1), norm="ortho")
xp.random.default_rng(seed=3).random(), xp.random.Generator(seed=3).random()
""".strip().splitlines(),
]

#: The classes of the variables whose members the lines use.
RECEIVERS = {
    **dict.fromkeys(["x", "v", "n", "z"], "Array"),
    "at": "Updater",
    "info": "Info",
    "dtype": "DType",
    "device": "Device",
    "finfo": "FloatInfo",
    "iinfo": "IntegerInfo",
    "rng": "Generator",
    "custom": "custom_function",
    "archive": "Archive",
    "profile": "Profile",
}

_MEMBERS = [
    *each("x.@", "shape dtype device ndim size itemsize nbytes T mT"),
    *each("x.@(), x.@(axis=1, dtype=f32, out=None, keepdims=True)", "sum prod mean"),
    *each("x.@(1, f32), x.@(axis=1, dtype=f32, out=None, ddof=1, keepdims=True)", "var std"),
    *each("x.@(0), x.@(axis=1, out=None, keepdims=True)", "max min all any argmax argmin"),
    *each("x.@(), x.@(axis=1, dtype=f32, out=None)", "cumsum cumprod"),
    *each("x.@(), x.@(order='C')", "copy ravel flatten"),
    *each("at.@(2.0)", "set add subtract multiply divide power minimum maximum min max"),
    *each("finfo.@", "bits eps max min smallest_normal tiny dtype"),
    *each("iinfo.@", "bits max min dtype"),
    *each("profile = profiled(); profile.@ >= 0", "fused_runs evaluations bytes_copied"),
    *each("profile = profiled(); profile.@.total()", "operations reads exports"),
    *"""
z.real, z.imag, z.conj(), z.conjugate(), v.at[1:].get(), at.get()
x.to_device(cpu, stream=None), x.view(dtype=xp.int64), x.astype(dtype=f32, copy=False)
x.item(1), x.item(1, 2), x.tolist(), v.tobytes()
x.reshape(3, 2), x.reshape((6,), order="C", copy=True), x.transpose(), x.transpose(1, 0)
x.swapaxes(axis1=0, axis2=1), x.squeeze(axis=None), x.repeat(repeats=2, axis=0), v.nonzero()
x.argsort(axis=0, kind="stable"), x.argsort(stable=True)
x.sort(axis=0, kind="stable"), v.sort(stable=True), x, v
n.searchsorted(v=n, side="right", sorter=xp.argsort(n)), x.take(indices=[2], axis=1, out=None)
x.diagonal(offset=1, axis1=0, axis2=1), x.trace(offset=1, axis1=0, axis2=1, dtype=f32)
v.clip(min=0, max=1, out=None), x.round(decimals=1, out=None), x.dot(other=v), v.fill(value=3), v
info.capabilities(), info.default_device(), info.devices()[0], info.default_dtypes(device=cpu)
info.dtypes(device=cpu, kind="integral")
dtype.name, dtype.kind, dtype.itemsize, dtype.type(1.5), np.dtype(dtype).name, device.name
dtype == np.float32, dtype != xp.float64, {dtype: 1}[f32], str(dtype), repr(dtype)
device == "cpu", {device: 1}[xp.Device("cpu")], str(device), repr(device)
rng.random(size=2, dtype=f32, device=cpu), rng.standard_normal(size=2, dtype=f32, device=cpu)
rng.uniform(low=1, high=2, size=2, dtype=f32, device=cpu)
rng.normal(loc=1, scale=2, size=2, dtype=f32, device=cpu)
rng.integers(low=1, high=9, size=4, dtype=xp.int8, endpoint=True, device=cpu)
rng.permutation(x=x, axis=1, device=cpu)
custom.vjp(f=lambda a, back, out: 7 * back); xp.vjp(custom, [v], [v])
custom.jvp(f=lambda a, change: 7 * change); xp.jvp(custom, [v], [v])
custom.vmap(f=lambda a, axis: (7 * a, axis)); xp.vmap(custom)(x)
xp.savez(file, v=v); archive = xp.load(reread()); archive.files, archive.close()
xp.savez(file, v=v); archive = xp.load(reread()); inside(archive, lambda: archive["v"])
x.__array_namespace__(api_version="2024.12") is xp, x.__array__(dtype=np.float32, copy=True)
type(x.__dlpack__(stream=None, max_version=(1, 0), dl_device=(1, 0), copy=True)).__name__
x.__dlpack_device__(), x.__mlx_array__()
y = x[0]; y += 1; x.T[2] = 9; x[x < 0.2] = -1; x
a = np.asarray(v); a[0] = 4; v
""".strip().splitlines(),
]

_OPERATORS = """add + sub - mul * truediv / floordiv // mod % pow ** and & or | xor ^ lshift <<
    rshift >> matmul @"""

#: The special methods of arrays, with the syntax that calls each.
PROTOCOLS = {
    "getitem": "x[1], x[:, ::-2], x[..., None], x[x > 0.4], x[[1, 0], [2, 2]]",
    "setitem": "x[0] = 1; x[:, ::2] = s; x[[1], [1]] = 8; x",
    "len": "len(x)",
    "iter": "list(x)",
    "contains": "2 in n, 5 in n",
    "bool": "bool(one)",
    "int": "int(v[2])",
    "float": "float(one)",
    "complex": "complex(z[0])",
    "index": "'abc'[one]",
    "round": "round(v[0]), round(v[0], ndigits=1)",
    "repr": "repr(x), repr(xp.astype(n, f32))",
    "str": "str(x)",
    "format": "f'{v[0]:.3f}'",
    "copy": "copy.copy(x)",
    "deepcopy": "copy.deepcopy(x)",
    "getstate": "type(pickle.dumps(x)).__name__",
    "setstate": "pickle.loads(pickle.dumps(x))",
    "array_ufunc": "np.exp(v), np.ones(3) + v, np.add.reduce(x)",
    "neg": "-v",
    "pos": "+v",
    "abs": "abs(v)",
    "invert": "~n",
    "divmod": "divmod(v, 2)",
    "rdivmod": "divmod(2, v)",
    **{name: f"operator.{name}(n, 2)" for name in ("lt", "le", "gt", "ge", "eq", "ne")},
}
for _name, _sign in zip(_OPERATORS.split()[::2], _OPERATORS.split()[1::2], strict=True):
    _a, _b = {"/": ("v", "2"), "@": ("s", "[[1.0, 2.0], [3.0, 4.0]]")}.get(_sign, ("n", "2"))
    PROTOCOLS[_name] = f"{_a} {_sign} {_b}"
    PROTOCOLS[f"r{_name}"] = f"{_b} {_sign} {_a}"
    PROTOCOLS[f"i{_name}"] = f"y = {_a}; y {_sign}= {_b}; {_a}"

#: Lines that raise. Their result is the class of the error.
_FAULTS = ["v[3]", "x + n", "xp.sum(x, axis=2)", "xp.linalg.inv(s * 0)", "hash(v)", "del v[0]; v"]

#: Every draw, in every dtype, from several kinds of seed. Large draws are sampled.
DRAWS = [
    *each(
        "rng.random(3, xp.@), rng.uniform(-1, 5, 3, dtype=xp.@), rng.random(None, xp.@)",
        "float16 bfloat16 float32 float64",
    ),
    *each(
        "rng.standard_normal(3, xp.@), rng.normal(1, 2, (2, 2), dtype=xp.@)",
        "float16 bfloat16 float32 float64",
    ),
    *each(
        "rng.integers(2, size=5, dtype=xp.@), rng.integers(0, 1, None, xp.@, True)",
        "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64",
    ),
    *each(
        "xp.random.default_rng(@).integers(2**62, size=2)",
        "0 42 2**100 [1,2] np.random.SeedSequence(5)",
    ),
    *each(
        "[rng.@ for _ in range(70)][::9], rng.integers(1000)",
        """random(dtype=f32) random(dtype=xp.float64) uniform(1,3,dtype=xp.float64) integers(-5,99)
        normal(dtype=f32) normal(1,2,dtype=xp.float64) integers(2**50)""",
    ),
    *each(
        "rng.@[::30011]",
        """random(150001,f32) random(150001,xp.float64) standard_normal(150001,f32)
        standard_normal(150001,xp.float64) integers(-9,1000,150001) integers(0,2**40,150001)
        uniform(1,3,150001,dtype=xp.float64) permutation(150001)""",
    ),
    "rng.integers(2**64, size=3, dtype=xp.uint64), rng.integers([0, 10], [5, 2**40], (2, 2))",
    "rng.uniform(v, 3, dtype=xp.float64), rng.normal(v, x, dtype=xp.float64)",
    "rng.random(0, f32), rng.normal(size=0, dtype=f32), rng.integers(9, size=0), rng.integers(99)",
    "rng.permutation(7), rng.permutation(x, axis=1), rng.permutation([5, 6, 7])",
    *additions.DRAWS,
]

LINES = [*_FUNCTIONS, *_MEMBERS, *PROTOCOLS.values(), *_FAULTS, *additions.LINES]

#: What users may have pickled. Each is stored in the oldest protocol and in the newest.
PICKLED = [
    *each("xp.astype(n, xp.@), xp.@", _DTYPES),
    *each("xp.linalg.@(s)", "eig eigh qr slogdet svd"),
    *each("xp.unique_@(n)", "all counts inverse"),
    "x.T, x[:, ::-2], x[0, 0], x[:0], xp.broadcast_to(v, (2, 3)), z.imag, x.view(xp.uint64)",
    "xp.exp(v), gaps, xp.asarray([0.1, 1e300, -0.0]), xp.asarray(np.ones(2), copy=False)",
    "device, xp.__array_namespace_info__()",
    "finfo, iinfo, xp.finfo(xp.bfloat16), xp.finfo(xp.complex128), xp.iinfo(xp.uint64)",
    "profiled()",
    "xp.savez(file, v=v, n=n); xp.load(reread())",
    "rng.normal(size=3); rng.integers(5); rng",
    "xp.explain(v), at",
    "xp.Array, xp.DType, xp.Device, xp.random.Generator, xp.linalg.LinAlgError",
    *additions.PICKLED,
]

DTYPES = _DTYPES.split()
