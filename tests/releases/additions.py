"""The lines of the program for the names that 0.2.0 added. See `program`."""

from .lines import each

_ELEMENTWISE = [
    *each(
        "xp.@(x)",
        """absolute arccos arcsin arcsinh arctan arctanh around cbrt deg2rad degrees exp2 fabs fix
        frexp i0 isneginf isposinf modf rad2deg radians rint sinc spacing""",
    ),
    *each("xp.@(z)", "angle conjugate iscomplex iscomplexobj isreal isrealobj real_if_close"),
    *each("xp.@(n)", "bitwise_count bitwise_not invert"),
    *each("xp.@(n, 2)", "gcd lcm ldexp left_shift right_shift"),
    *each(
        "xp.@(x, v)",
        """allclose arctan2 array_equal array_equiv divmod float_power fmax fmin fmod heaviside
        isclose logaddexp2 may_share_memory mod power shares_memory true_divide""",
    ),
    *each("xp.emath.@(v)", "arccos arcsin arctanh log log2 log10 sqrt"),
    *each(
        "xp.special.@(x)",
        """cbrt cosm1 digamma exp1 exp2 exp10 expi exprel gamma gammaln gammasgn i0 i0e i1 i1e j0 j1
        k0 k0e k1 k1e psi rgamma sinc""",
    ),
    *each(
        "xp.special.@(2, x)",
        """betaln binom boxcox boxcox1p chdtr chdtrc chdtri gammainc gammaincc gammainccinv
        gammaincinv huber inv_boxcox inv_boxcox1p kl_div pdtr pdtrc pdtri poch polygamma
        pseudo_huber stdtr stdtrit zeta""",
    ),
    *each(
        "xp.special.@(2, 5, x)",
        """bdtr bdtrc bdtri betainc betaincc betainccinv betaincinv fdtr fdtrc fdtri gdtr gdtrc
        nbdtr nbdtrc""",
    ),
]

_ROUTINES = [
    *each(
        "xp.@(x)",
        """argwhere array array2string array_repr array_str asanyarray asarray_chkfinite
        ascontiguousarray asfortranarray atleast_1d atleast_2d atleast_3d copy corrcoef cov diagonal
        flatnonzero fliplr flipud gradient isfortran isscalar iterable lexsort ndim ravel require
        rot90 shape size trace transpose tril_indices_from triu_indices_from""",
    ),
    *each("xp.@(v)", "diagflat ediff1d poly polyder polyint sort_complex trim_zeros vander"),
    *each("xp.@(n)", "bincount histogram histogram_bin_edges packbits unique unwrap"),
    *each("xp.@(x, axis=1)", "amax amin average cumprod cumsum median ptp trapezoid"),
    *each("xp.nan@(gaps, axis=1)", "argmax argmin cumprod cumsum median"),
    *each("xp.@(x, 0.25, axis=1, method='hazen')", "nanpercentile nanquantile percentile quantile"),
    *each("xp.@([x, x])", "block column_stack concatenate dstack hstack vstack"),
    *each("xp.@(x, v)", "append cross dot inner kron matvec outer"),
    *each("xp.@(v, z)", "convolve correlate polyadd polydiv polymul polysub polyval vdot"),
    *each("xp.@(n, [2, 5])", "digitize intersect1d ix_ setdiff1d setxor1d union1d"),
    *each("xp.@(x, 1)", "argpartition delete pad partition resize rollaxis"),
    *each("xp.@(n.reshape(2, 1, 2), [1])", "array_split dsplit hsplit split vsplit"),
    *each("xp.@(3)", "diag_indices identity tri tril_indices triu_indices"),
    *each("xp.@(5)", "bartlett base_repr binary_repr blackman hamming hanning min_scalar_type"),
    *each("xp.@(v > 0, v)", "compress extract"),
    *each("xp.@(v, v > 0, [7]); v", "place putmask"),
    *each("xp.@[0:2, 1:2:3j]", "mgrid ogrid r_"),
    *each("x[xp.@[1:, ::2]]", "s_ index_exp"),
    *each("xp.format_float_@(0.125)", "positional scientific"),
    *each("xp.@(io.StringIO('1,2\\n3,4'), delimiter=',')", "genfromtxt loadtxt"),
    *each("xp.linalg.@(s)", "cho_factor cond expm lu norm"),
    *each("xp.linalg.@(s, s[0])", "lstsq solve_triangular tensorsolve"),
    *each("xp.fft.@(x)", "fft2 ifft2 irfft2 rfft2"),
    *each("finfo.@", "epsneg maxexp minexp nexp nmant precision resolution smallest_subnormal"),
    *each("xp.@(cube)(v)", "hessian jacobian"),
    *each(
        "xp.astype(n, xp.@)",
        """bool_ byte cdouble csingle double half int_ intc intp long longlong short single ubyte
        uint uintc uintp ulong ulonglong ushort""",
    ),
    *each(
        "xp.issubdtype(f32, xp.@)",
        """character complexfloating flexible floating generic inexact integer number signedinteger
        unsignedinteger""",
    ),
    *"""
xp.euler_gamma, xp.True_, xp.False_, xp.dtype("f4"), xp.promote_types(xp.int8, f32)
isinstance(x, xp.ndarray), isinstance(xp.add, xp.ufunc), xp.dtypes.Float32DType.__name__
xp.exceptions.AxisError, xp.typing.__name__, xp.testing.assert_allclose(x, x)
xp.arccosh(x + 1), xp.nan_to_num(gaps, nan=7), xp.emath.logn(2, v), xp.emath.power(v, 0.5)
xp.add.reduce(x), xp.add.accumulate(v), xp.add.outer(v, v), xp.add.reduceat(n, [0, 2])
xp.add.at(v, [0, 0], 1); xp.multiply(v, 2, out=v, where=v > 0); v
xp.broadcast(x, v).shape, [float(a) for a in xp.nditer(v)], xp.frompyfunc(abs, 1, 1)(v).tolist()
inside(xp.printoptions(precision=1), lambda: str(x))[1], xp.set_printoptions()
xp.get_printoptions()["precision"], xp.seterr() == xp.geterr()
inside(xp.errstate(divide="ignore"), lambda: 1 / (v * 0))[1]
xp.copyto(x, v, where=v > 0); xp.put(x, [1], 9); xp.fill_diagonal(s, 0); x, s
xp.put_along_axis(x, n[None, 1:3], 5, axis=1); x
xp.unpackbits(xp.astype(n, xp.uint8), count=9), xp.c_[v, v], xp.kaiser(4, 2.0)
xp.interp(v, [0, 1], [2, 4], left=0), xp.geomspace(1, 8, 4), xp.fromfunction(operator.add, (2, 2))
xp.einsum("ij,j->i", x, v), xp.einsum_path("ij,j->i", x, v)[0], xp.vecmat(s[0], x)
xp.histogram2d(v, v, bins=2), xp.histogramdd(x.T, bins=2), xp.insert(v, 1, 7)
xp.diag_indices_from(s), xp.indices((1, 2)), xp.mask_indices(2, xp.triu), list(xp.ndindex(1, 2))
list(xp.ndenumerate(v)), xp.ravel_multi_index((n, n), (4, 4)), xp.unravel_index(n, (2, 2))
xp.apply_along_axis(xp.sort, 1, x), xp.apply_over_axes(xp.sum, x, 0), xp.vectorize(max)(v, 1.0)
xp.poly1d(v)(2), xp.polyfit(v, v * v, 1), xp.sort(xp.roots([1, -3, 2]))
xp.choose(n - 1, v), xp.piecewise(v, [v > 0], [xp.sqrt, 0]), xp.select([v > 0], [v], default=9)
xp.lib.stride_tricks.sliding_window_view(n, 2), xp.lib.stride_tricks.as_strided(n, (2,), (16,))
xp.fromiter(range(2), f32), xp.fromstring("1 2", sep=" "), xp.savetxt(file, s), file.getvalue()
xp.linalg.cho_solve((s, True), s), xp.linalg.multi_dot([s, s, x]), xp.linalg.tensorinv(s, 1)
xp.special.multigammaln(x + 1, 2), xp.grad(lambda a: cube(a, xp.stop_gradient(a)))(v)
mx.grad(xp.mlx_function(cube))(mx.array([1.0, 2.0]))
x.argpartition(1), n.choose(range(4)), v.compress([True, False]), x.partition(1), v.put(0, 4), x, v
x.base is None, x[0].base is x
x.flags.c_contiguous, x.strides, x.flat[4], n.byteswap(), x.data.nbytes
x.ctypes.data > 0, x.setflags(write=True), v.resize(2), v
x, n = v[0], n[0]; x.as_integer_ratio(), x.hex(), x.is_integer(), n.bit_count()
profile = profiled(); [x is None for x in (profile.lines, profile.off_device, profile.seconds)]
x.dump(file); pickle.load(reread()), pickle.loads(x.dumps())
import tempfile; f = tempfile.TemporaryFile(); v.tofile(f); f.seek(0); xp.fromfile(f), f.close()
dtype.alignment, dtype.base, dtype.byteorder, dtype.char, dtype.descr, dtype.fields, dtype.flags
dtype.hasobject, dtype.isalignedstruct, dtype.isbuiltin, dtype.isnative, dtype.metadata, dtype.names
dtype.ndim, dtype.newbyteorder("=") == dtype, dtype.num, dtype.shape, dtype.str, dtype.subdtype
""".strip().splitlines(),
]

LINES = [*_ELEMENTWISE, *_ROUTINES]

_DISTRIBUTIONS = """beta(2,3,3) binomial(90,0.3,3) bytes(5) chisquare(3,3) choice(9,3,False)
    choice(3,4,p=[0.5,0.25,0.25]) dirichlet([1,2]) exponential(2,3) f(3,5,3) gamma([0.5,4],2)
    geometric(0.2,3) gumbel(1,2,3) hypergeometric(30,20,15,3) laplace(1,2,3) logistic(1,2,3)
    lognormal(0,1,3) logseries(0.8,3) multinomial(9,[0.5,0.25,0.25]) multivariate_normal([0,1],s)
    negative_binomial(4,0.3,3) noncentral_chisquare(3,2,3) noncentral_f(3,5,2,3) pareto(3,3)
    poisson([2,500]) power(3,3) rayleigh(2,3) shuffle(n),n standard_cauchy(3)
    standard_exponential(3) standard_gamma(2,3) standard_t(4,3) triangular(0,1,3,3) vonmises(0,2,3)
    wald(1,2,3) weibull(2,3) zipf(2,3)"""
_LEGACY = """normal(1,2,3) permutation(5) rand(3) randint(9,size=3) randn(3) random(3) ranf(3)
    random_integers(9,size=3) random_sample(3) sample(3) standard_normal(3) uniform(1,2,3)"""

DRAWS = [
    *each("rng.@", _DISTRIBUTIONS),
    *each("xp.random.seed(3); xp.random.@", f"{_DISTRIBUTIONS} {_LEGACY}"),
    "rng.multivariate_hypergeometric([5, 9], 6), rng.permuted(x, axis=1), rng.spawn(2)",
    "xp.random.RandomState(4).randint(9, size=3), xp.random.default_rng(xp.random.SeedSequence(5))",
    "xp.random.seed(3); xp.random.set_state(xp.random.get_state()); xp.random.randint(99, size=3)",
]

PICKLED = [
    "xp.poly1d(v), xp.vectorize(xp.negative), xp.add.reduce(x), x.sum() > 0, n.argmax()",
    "legacy = xp.random.RandomState(4); legacy.randn(3); legacy",
    "rng.gamma(2.0); rng.spawn(2)",
]
