"""One call of each function, and more at special points. A key may go on after a space."""

# mypy: disable-error-code="import-untyped"
from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np
import scipy
import scipy.differentiate
import scipy.optimize.elementwise
from scipy import integrate, interpolate, signal, special, stats
from scipy._lib._array_api import array_namespace
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from scipy.spatial.transform import RigidTransform, Rotation, Slerp

from .comparison import Case

CASES: dict[str, Case] = {}

_rng = np.random.default_rng(0)


def _spaced(*shape: int) -> Any:
    """Numbers from -1.5 to 1.5 in random order, too far apart for a small step to swap two."""
    size = int(np.prod(shape))
    return (3 * (_rng.permutation(size) + _rng.uniform(0.2, 0.8, size)) / size - 1.5).reshape(shape)


X, Y, Z, LONG = _spaced(9), _spaced(9) * 1.3 + 0.4, _spaced(9) * 0.8, _spaced(21) ** 3
POSITIVE, WEIGHTS, TIMES = X + 2, Z + 1.5, np.sort(Y)
SHARES = POSITIVE / 3.6
MATRIX, OTHER, SQUARE = _spaced(4, 3), _spaced(4, 3), _spaced(3, 3)


def call(name: str, function: Callable[..., Any], *arguments: Any) -> None:
    CASES[name] = Case(function, arguments)


def each(module: str, names: str, *arguments: Any, then: str = "", **keywords: Any) -> None:
    """Plain calls of several functions. `then` names the attributes of the result that count."""
    for name in names.split():
        function = attrgetter(f"{module}.{name}")(scipy)

        def run(*args: Any, function: Any = function) -> Any:
            result = function(*args, **keywords)
            return attrgetter(*then.split())(result) if then else result

        call(f"{module}.{name}", run, *arguments)


def _like(x: Any, value: Any) -> Any:
    return array_namespace(x).asarray(value, dtype=x.dtype)


def _exp(x: Any) -> Any:
    return array_namespace(x).exp(x)


# special
UNIT, REAL, OVER_0 = [0.2, 0.7], [-1.3, 0.4, 2.6], [0.3, 1.7, 6.2]
A, B = [0.8, 3.5], [2.5, 1.2]
each("special", "cbrt cosdg cosm1 cotdg erf erfc erfcx exp10 exp2 exprel expi expit", REAL)
each("special", "gamma gammaln gammasgn i0 i0e i1 i1e j0 j1 log_ndtr ndtr psi digamma", REAL)
each("special", "rgamma sinc sindg tandg logsumexp softmax log_softmax", REAL)
each("special", "entr exp1 k0 k0e k1 k1e loggamma spence y0 y1 zetac", OVER_0)
each("special", "ellipk ellipkm1 erfinv logit ndtri", UNIT)
each("special", "betaln binom boxcox boxcox1p chdtr chdtrc gammainc gammaincc huber", A, B)
each("special", "inv_boxcox inv_boxcox1p kl_div pdtr pdtrc poch pseudo_huber rel_entr", A, B)
each("special", "stdtr xlog1py xlogy", A, B)
each("special", "zeta", B, A)
each("special", "chdtri gammainccinv gammaincinv stdtrit", A, UNIT)
each("special", "betainc betaincc betaincinv fdtr fdtrc fdtri gdtr gdtrc hyp1f1", A, B, UNIT)
each("special", "radian", A, B, UNIT)
for _name in ("bdtr", "bdtrc", "bdtri", "nbdtr", "nbdtrc", "nbdtri"):
    call(f"special.{_name}", lambda p, name=_name: getattr(special, name)(2, 5, p), UNIT)
for _name in ("expn", "pdtri", "polygamma", "yn"):
    call(f"special.{_name}", lambda x, name=_name: getattr(special, name)(2, x), UNIT)
call("special.lpmv", lambda x: special.lpmv(1, 2, x), UNIT)
call("special.multigammaln", lambda a: special.multigammaln(a, 2), A)
call("special.logsumexp with weights", lambda a, b: special.logsumexp(a, b=b), X, WEIGHTS)

# stats
each("stats", "circmean circstd circvar describe differential_entropy iqr kstat kstatvar", X)
each("stats", "kurtosis lmoment median_abs_deviation mode rankdata sem shapiro skew zscore", X)
each("stats", "tmax tmean tmin tsem tstd tvar obrientransform sigmaclip", X)
each("stats", "jarque_bera kurtosistest normaltest skewtest", LONG)
each("stats", "chisquare entropy gmean gstd gzscore hmean power_divergence variation", POSITIVE)
each("stats", "combine_pvalues false_discovery_control", SHARES)
each("stats", "cumfreq relfreq", X, numbins=4)
each("stats", "moment", X, order=3)
each("stats", "trim_mean", X, proportiontocut=0.2)
each("stats", "pmean", POSITIVE, p=2.5)
each("stats", "expectile", X, alpha=0.3)
each("stats", "quantile", X, UNIT)
each("stats", "estimated_cdf", X, UNIT)
each("stats", "directional_stats", MATRIX, then="mean_direction mean_resultant_length")
each("stats", "chatterjeexi epps_singleton_2samp linregress pearsonr siegelslopes", X, Y)
each("stats", "spearmanrho theilslopes ttest_ind ttest_rel zmap ansari brunnermunzel", X, Y)
each("stats", "cramervonmises_2samp kendalltau ks_2samp mannwhitneyu wilcoxon", X, Y)
each("stats", "bws_test", X[:4], Y[:4])
each("stats", "mood", X, Y)
each("stats", "alexandergovern bartlett f_oneway friedmanchisquare kruskal", X, Y, Z)
each("stats", "fligner levene", X, Y, Z, center="mean")
each("stats", "ttest_1samp", X, 0.3)
each("stats", "boxcox_llf", 0.7, POSITIVE)
each("stats", "yeojohnson_llf", 0.7, X)
for _name in ("cramervonmises", "ks_1samp", "kstest"):
    call(f"stats.{_name}", lambda x, name=_name: getattr(stats, name)(x, special.ndtr), X)
call("stats.pointbiserialr", lambda y: stats.pointbiserialr(_like(y, X > 0), y), Y)
call("stats.entropy of two", stats.entropy, POSITIVE, WEIGHTS)
call("stats.gmean with weights", lambda x, w: stats.gmean(x, weights=w), POSITIVE, WEIGHTS)
call(
    "stats.ttest_ind_from_stats",
    lambda mean, deviation: stats.ttest_ind_from_stats(mean, deviation, 9, 0.1, 1.2, 12),
    A,
    B,
)


def _mean(x: Any, axis: int = -1) -> Any:
    return array_namespace(x).mean(x, axis=axis)


def _normal_like(x: Any) -> Callable[..., Any]:
    rng = np.random.default_rng(0)
    return lambda size: _like(x, rng.normal(size=size))


call(
    "stats.bootstrap",
    lambda x: attrgetter("confidence_interval", "standard_error")(
        stats.bootstrap((x,), _mean, n_resamples=20, method="percentile", rng=0)
    ),
    X,
)
call(
    "stats.monte_carlo_test",
    lambda x: stats.monte_carlo_test(x, _normal_like(x), _mean, n_resamples=20),
    X,
)
call(
    "stats.permutation_test",
    lambda x, y: stats.permutation_test((x, y), lambda a, b, axis: _mean(a, axis) - _mean(b, axis)),
    X[:3],
    Y[:3],
)
call(
    "stats.power",
    lambda shift: (
        stats.power(
            lambda x, axis: stats.ttest_1samp(x + shift, 0.0, axis=axis).pvalue,
            _normal_like(shift),
            array_namespace(shift).asarray(8),
            n_resamples=5,
        ).pvalues
    ),
    0.4,
)

# fft
each("fft", "fft ifft rfft irfft hfft ihfft fftshift ifftshift dct idct dst idst", X)
each("fft", "fft2 ifft2 fftn ifftn rfft2 irfft2 rfftn irfftn hfft2 ihfft2 hfftn ihfftn", MATRIX)
each("fft", "dctn idctn dstn idstn", MATRIX)
each("fft", "fht ifht", X, dln=0.3, mu=0.5)

# integrate, differentiate and optimize
each("integrate", "cumulative_trapezoid trapezoid simpson", X, TIMES)
each("integrate", "romb", X)
call("integrate.cumulative_simpson", lambda y, x: integrate.cumulative_simpson(y, x=x), X, TIMES)
call("integrate.fixed_quad", lambda a, b: integrate.fixed_quad(_exp, a, b)[0], 0.2, 1.3)
call(
    "integrate.tanhsinh",
    lambda a, b, c: integrate.tanhsinh(lambda x, c: _exp(c * x), a, b, args=(c,)).integral,
    0.2,
    1.3,
    UNIT,
)
call(
    "integrate.nsum",
    lambda c: integrate.nsum(lambda k, c: c**k, _like(c, 0), _like(c, 20), args=(c,)).sum,
    UNIT,
)
call(
    "integrate.cubature",
    lambda a, b, c: integrate.cubature(lambda x: _exp(x @ c), a, b).estimate,
    [0.1, 0.2],
    [0.9, 1.3],
    UNIT,
)
call(
    "integrate.qmc_quad",
    lambda a, b: integrate.qmc_quad(
        lambda x: _exp(x[0] * x[1]), a, b, n_points=16, qrng=stats.qmc.Halton(2, seed=0)
    )[0],
    [0.1, 0.2],
    [0.9, 1.3],
)
call("differentiate.derivative", lambda x: scipy.differentiate.derivative(_exp, x).df, UNIT)
call("differentiate.jacobian", lambda x: scipy.differentiate.jacobian(_exp, x).df, UNIT)
call("differentiate.hessian", lambda x: scipy.differentiate.hessian(scipy.optimize.rosen, x).ddf, A)
each("optimize", "rosen rosen_der rosen_hess", X)
each("optimize", "rosen_hess_prod", X, Y)
_solvers = scipy.optimize.elementwise


def _sloped(x: Any, c: Any) -> Any:
    return _exp(x) - c


def _bowl(x: Any, c: Any) -> Any:
    return _exp(x) - c * x


call(
    "optimize.elementwise.find_root",
    lambda c: _solvers.find_root(_sloped, (_like(c, -2), _like(c, 3)), args=(c,)).x,
    A,
)
call(
    "optimize.elementwise.find_minimum",
    lambda c: _solvers.find_minimum(_bowl, (_like(c, -4), _like(c, 0.5), _like(c, 4)), args=(c,)).x,
    A,
)
call(
    "optimize.elementwise.bracket_root",
    lambda x, c: attrgetter("bracket", "f_bracket")(_solvers.bracket_root(_sloped, x, args=(c,))),
    UNIT,
    A,
)
call(
    "optimize.elementwise.bracket_minimum",
    lambda x, c: attrgetter("bracket", "f_bracket")(_solvers.bracket_minimum(_bowl, x, args=(c,))),
    UNIT,
    A,
)

# signal
TOP, BOTTOM = [0.3, 0.5, -0.2], [1.1, -0.4, 0.25]
ZEROS, POLES, SECTIONS = [-0.6, -2.5], [-0.3, -0.8, -1.4], [[*TOP, 1.0, -0.4, 0.25]]
each("signal", "hilbert sawtooth square envelope detrend", X)
each("signal", "hilbert2", MATRIX)
each("signal", "gauss_spline", X, n=3)
each("signal", "fftconvolve oaconvolve convolve correlate", X, TOP)
each("signal", "convolve2d correlate2d", MATRIX, SQUARE)
each("signal", "wiener", X)
each("signal", "resample", X, num=6)
each("signal", "normalize lp2bp lp2bs lp2hp lp2lp bilinear", TOP, BOTTOM)
each("signal", "freqz", TOP, BOTTOM, worN=4)
each("signal", "freqs", TOP, BOTTOM, OVER_0)
each("signal", "findfreqs", TOP, BOTTOM, N=4)
each("signal", "freqs_zpk", ZEROS, POLES, 1.5, OVER_0)
each("signal", "freqz_zpk", ZEROS, POLES, 1.5, worN=4)
each("signal", "lp2bp_zpk lp2bs_zpk lp2hp_zpk lp2lp_zpk", ZEROS, POLES, 1.5)
each("signal", "bilinear_zpk", ZEROS, POLES, 1.5, fs=2.0)
each("signal", "filtfilt lfilter", TOP, BOTTOM, LONG)
each("signal", "vectorstrength", X, A)
each("signal", "buttord cheb1ord cheb2ord", [0.2, 0.5], [0.1, 0.7], gpass=3, gstop=30)
each("signal", "abcd_normalize", SQUARE, MATRIX.T, OTHER)
call("signal.firwin", lambda cutoff: signal.firwin(7, cutoff), UNIT)
call("signal.iirfilter", lambda band: signal.iirfilter(2, band), UNIT)
call("signal.impulse", lambda b, a: signal.impulse((b, a), T=_like(b, [0, 1]))[1], A, BOTTOM)
call(
    "signal.minimum_phase",
    lambda h: signal.minimum_phase(array_namespace(h).concat([h, h[-2::-1]])),
    [0.1, 0.3, 1.2],
)
for _name in ("freqz_sos", "sosfreqz"):
    call(
        f"signal.{_name}",
        lambda s, name=_name: getattr(signal, name)(s / s[:, 3:4], worN=4),
        SECTIONS,
    )
call("signal.windows.general_cosine", lambda a: signal.windows.general_cosine(6, a), TOP)

# spatial.transform
QUATERNIONS, VECTORS = MATRIX.T, SQUARE / 1.5
_turned = Rotation.from_rotvec


def _axes(x: Any) -> Any:
    return _like(x, np.eye(3))


def _moved(turns: Any, shifts: Any) -> Any:
    return RigidTransform.from_components(shifts, _turned(turns))


def _methods(cls: str, *arguments: Any, **functions: Callable[..., Any]) -> None:
    for name, function in functions.items():
        call(f"spatial.transform.{cls} {name}", function, *arguments)


_methods(
    "Rotation",
    VECTORS,
    from_rotvec=lambda v: _turned(v).as_matrix(),
    from_euler=lambda v: Rotation.from_euler("xyz", v).as_matrix(),
    from_davenport=lambda v: Rotation.from_davenport(_axes(v), "e", v).as_matrix(),
    from_mrp=lambda v: Rotation.from_mrp(v).as_matrix(),
    from_matrix=lambda v: Rotation.from_matrix(_turned(v).as_matrix()).as_rotvec(),
    as_quat=lambda v: _turned(v).as_quat(canonical=True),
    as_euler=lambda v: _turned(v).as_euler("ZYX"),
    as_davenport=lambda v: _turned(v).as_davenport(_axes(v), "e"),
    as_mrp=lambda v: _turned(v).as_mrp(),
    as_rotvec=lambda v: _turned(v).as_rotvec(),
    concatenate=lambda v: Rotation.concatenate([_turned(v), _turned(2 * v)]).as_matrix(),
    inv=lambda v: _turned(v).inv().as_matrix(),
    magnitude=lambda v: _turned(v).magnitude(),
    mean=lambda v: _turned(v).mean().as_matrix(),
    reduce=lambda v: _turned(v).reduce(_turned(v[:2] / 2), _turned(v[1:] / 3)).as_matrix(),
    power=lambda v: (_turned(v) ** 0.4).as_matrix(),
)
_methods("Rotation", QUATERNIONS, from_quat=lambda q: Rotation.from_quat(q).as_matrix())
_methods(
    "Rotation",
    VECTORS,
    OTHER[:3],
    apply=lambda v, x: _turned(v).apply(x),
    product=lambda v, w: (_turned(v) * _turned(w)).as_matrix(),
    align_vectors=lambda a, b: Rotation.align_vectors(a, b)[0].as_matrix(),
)
for _where, _matrix in (("near", np.eye(3) + SQUARE / 1000), ("far from", np.eye(3) + SQUARE / 4)):
    call(
        f"spatial.transform.Rotation from_matrix {_where} the identity",
        lambda m: Rotation.from_matrix(m).as_rotvec(),
        _matrix,
    )
_methods(
    "RigidTransform",
    VECTORS,
    OTHER[:3],
    from_components=lambda v, t: _moved(v, t).as_matrix(),
    from_rotation=lambda v, t: RigidTransform.from_rotation(_turned(v)).apply(t),
    from_translation=lambda v, t: RigidTransform.from_translation(t).apply(v),
    from_matrix=lambda v, t: RigidTransform.from_matrix(_moved(v, t).as_matrix()).as_matrix(),
    from_exp_coords=lambda v, t: RigidTransform.from_exp_coords(
        array_namespace(v).concat([v, t], axis=1)
    ).as_matrix(),
    from_dual_quat=lambda v, t: RigidTransform.from_dual_quat(
        _moved(v, t).as_dual_quat()
    ).as_matrix(),
    as_exp_coords=lambda v, t: _moved(v, t).as_exp_coords(),
    as_dual_quat=lambda v, t: _moved(v, t).as_dual_quat(),
    as_components=lambda v, t: (_moved(v, t).translation, _moved(v, t).rotation.as_matrix()),
    concatenate=lambda v, t: RigidTransform.concatenate([_moved(v, t), _moved(t, v)]).as_matrix(),
    inv=lambda v, t: _moved(v, t).inv().as_matrix(),
    mean=lambda v, t: _moved(v, t).mean().as_matrix(),
    product=lambda v, t: (_moved(v, t) * _moved(t, v)).as_matrix(),
    power=lambda v, t: (_moved(v, t) ** 0.4).as_matrix(),
)
call(
    "spatial.transform.Slerp",
    lambda times, v, t: Slerp(times, _turned(v))(t).as_matrix(),
    [0.0, 0.5, 1.2],
    VECTORS,
    UNIT,
)

# The smaller modules
each("cluster.vq", "whiten", MATRIX)
call(
    "cluster.hierarchy.to_mlab_linkage",
    lambda d: scipy.cluster.hierarchy.to_mlab_linkage(
        _like(d, [[0, 1, 0, 2], [2, 3, 0, 3]]) + d[:, None] * _like(d, [0, 0, 1, 0])
    ),
    UNIT,
)
each("constants", "lambda2nu nu2lambda", OVER_0)
each("constants", "convert_temperature", X, old_scale="C", new_scale="F")
each("linalg", "block_diag orthogonal_procrustes", MATRIX, OTHER)
each("linalg", "fiedler", X)
call(
    "interpolate.RBFInterpolator",
    lambda y, d, x: interpolate.RBFInterpolator(y, d)(x),
    _spaced(6, 2),
    X[:6],
    _spaced(3, 2),
)
call(
    "ndimage.vectorized_filter",
    lambda x: scipy.ndimage.vectorized_filter(
        x, lambda w, axis: array_namespace(w).sum(w**2, axis=axis), size=3
    ),
    X,
)
call("sparse.linalg.aslinearoperator", lambda a, x: aslinearoperator(a) @ x, MATRIX, TOP)
call(
    "sparse.linalg.LinearOperator",
    lambda a, x: LinearOperator(a.shape, lambda v: a @ v, dtype=a.dtype, xp=array_namespace(a)) @ x,
    MATRIX,
    TOP,
)

# Special points, where the function is smooth but SciPy's code need not be
call("special.logsumexp at a tie", special.logsumexp, [1.0, 1.0, 0.0])
call("special.softmax at a tie", special.softmax, [1.0, 1.0, 0.0])
call("special.log_softmax at a tie", special.log_softmax, [1.0, 1.0, 0.0])
call("special.logsumexp at a weight of 0", lambda a, b: special.logsumexp(a, b=b), TOP, [1, 0, 2])
call("special.xlogy at 0", special.xlogy, 0.0, 2.0)
call("special.xlog1py at 0", special.xlog1py, 0.0, 2.0)
call("special.boxcox at a power of 0", special.boxcox, A, 0.0)
call("special.sinc at 0", special.sinc, 0.0)
call("special.exprel at 0", special.exprel, 0.0)
call("special.stdtr at 0", special.stdtr, 3.0, 0.0)
call("stats.gmean at a weight of 0", lambda x, w: stats.gmean(x, weights=w), OVER_0, [1, 0, 2])
call("stats.boxcox_llf at a power of 0", stats.boxcox_llf, 0.0, POSITIVE)
call("stats.yeojohnson_llf at a power of 0", stats.yeojohnson_llf, 0.0, X)
call("stats.skew of symmetric data", stats.skew, [-2.0, -1.0, 0.0, 1.0, 2.0])
call("stats.zscore at the mean", stats.zscore, [-1.0, 0.0, 1.0])
call(
    "stats.pearsonr of uncorrelated data",
    lambda x, y: stats.pearsonr(x, y).statistic,
    [-1.0, 0.0, 1.0],
    [1.0, -2.0, 1.0],
)
_methods(
    "Rotation",
    np.zeros(3),
    **{
        "from_rotvec at 0": lambda v: _turned(v).as_matrix(),
        "as_rotvec at 0": lambda v: _turned(v).as_rotvec(),
        "as_euler at 0": lambda v: _turned(v).as_euler("xyz"),
    },
)
call(
    "spatial.transform.Rotation from_matrix at the identity",
    lambda m: Rotation.from_matrix(m).as_rotvec(),
    np.eye(3),
)
call(
    "spatial.transform.RigidTransform from_exp_coords at 0",
    lambda v: RigidTransform.from_exp_coords(v).as_matrix(),
    [0, 0, 0, *TOP],
)
