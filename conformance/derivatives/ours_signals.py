"""Cases for our signal, sparse and stats."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .ours import call, exempt
from .ours_images import each

_rng = np.random.default_rng(1)
X, Y, TAPS = _rng.standard_normal(12), _rng.standard_normal(12), _rng.standard_normal(3)
IMAGE, KERNEL = _rng.standard_normal((3, 4)), _rng.standard_normal((2, 2))
B, A = np.array([0.3, 0.5, 0.1]), np.array([1.2, -0.6, 0.25])
#: Two second-order sections, without the column of ones.
SECTIONS = np.array([[0.3, 0.5, 0.1, -0.6, 0.25], [1.0, -0.4, 0.7, 0.3, 0.1]])
_SPREAD, _ONES = np.delete(np.eye(6), 3, 0), np.eye(6)[3]


def _last(name: str, *arguments: Any, **keywords: Any) -> None:
    """A case for a function whose earlier results are frequencies and times."""
    call(
        f"signal.{name} {keywords.get('mode', '')}".strip(),
        lambda sp, *args: getattr(sp.signal, name)(*args, **keywords)[-1],
        *arguments,
    )


each("signal", "convolve correlate fftconvolve oaconvolve", X, TAPS)
each("signal", "convolve correlate convolve2d correlate2d", IMAGE, KERNEL, note="in a plane")
each("signal", "convolve2d", IMAGE, KERNEL, mode="same", boundary="symm")
each("signal", "lfilter filtfilt", B, A, X)
each("signal", "lfilter filtfilt", B, A[:1], X, note="without feedback")
each("signal", "upfirdn", TAPS, X, up=2, down=3, mode="smooth")
each("signal", "resample_poly", X, up=3, down=2)
each("signal", "decimate", X, q=2, n=2)
each("signal", "decimate", X, q=2, ftype="fir", note="by an FIR filter")
each("signal", "detrend hilbert", X)
each("signal", "savgol_filter", X, window_length=5, polyorder=2, deriv=1)
for _k, _what in enumerate(("outputs", "final states")):
    call(
        f"signal.lfilter {_what} from states",
        lambda sp, b, a, x, zi, k=_k: sp.signal.lfilter(b, a, x, zi=zi)[k],
        *(B, A, X[:5], Y[:2]),
    )
    call(
        f"signal.sosfilt {_what} from states",
        lambda sp, s, x, zi, k=_k: sp.signal.sosfilt(s @ _SPREAD + _ONES, x, zi=zi)[k],
        *(SECTIONS, X[:5], KERNEL),
    )
call("signal.sosfilt", lambda sp, s, x: sp.signal.sosfilt(s @ _SPREAD + _ONES, x), SECTIONS, X)
call(
    "signal.sosfiltfilt",
    lambda sp, s, x: sp.signal.sosfiltfilt(s @ _SPREAD + _ONES, x, padlen=4),
    *(SECTIONS, X),
)
_last("welch", X, nperseg=6)
_last("periodogram", X)
_last("csd", X, Y, nperseg=6)
_last("coherence", X, Y, nperseg=6)
_last("spectrogram", X, nperseg=6)
_last("spectrogram", X, nperseg=6, mode="magnitude")
_last("stft", X, nperseg=6)
call("signal.welch by a window", lambda sp, x, w: sp.signal.welch(x, 2.0, w)[1], X, Y[:4] + 3)

ROWS, COLUMNS = np.array([0, 0, 1, 2, 2, 1]), np.array([0, 2, 1, 0, 2, 1])
VALUES, VECTOR = np.array([4.0, 0.7, 2.0, -0.5, 3.0, 1.5]), X[:3]


def _matrix(key: str, function: Callable[..., Any], *more: Any) -> None:
    """A case for a function of a sparse array, whose values have one place twice."""
    kind = key.split()[0].removeprefix("sparse.")
    kind = kind.removesuffix("_array") if kind.endswith("_array") else "csr"

    def run(sp: Any, values: Any, *args: Any) -> Any:
        a = sp.sparse.coo_array((values, (ROWS, COLUMNS)), shape=(3, 3)).asformat(kind)
        result = function(sp.sparse, a, *args)
        return result.toarray() if sp.sparse.issparse(result) else result

    call(key, run, VALUES, *more)


for _format in ("csr", "csc", "coo", "dia", "bsr"):
    _matrix(f"sparse.{_format}_array times a vector", lambda _, a, x: a @ x, VECTOR)
    _matrix(f"sparse.{_format}_array transposed", lambda _, a: a.T)
_matrix("sparse.csr_array times a matrix", lambda _, a, x: a @ x, IMAGE)
_matrix("sparse.csr_array on the right", lambda _, a, x: x.T @ a, IMAGE)
_matrix("sparse.csr_array with itself", lambda _, a: (a @ a - a.T) * a + a / 2)
_matrix("sparse.csr_array with a dense array", lambda _, a, x: a * x - x, VECTOR)
_matrix("sparse.csr_array sums", lambda _, a: a.sum(0) + a.mean(1) + a.diagonal() * a.sum())
_matrix("sparse.csr_array functions", lambda _, a: a.tanh() + abs(a) ** 2)
_matrix("sparse.csr_array subscripts", lambda _, a: a[1:, ::2])
_matrix("sparse.kron", lambda sparse, a: sparse.kron(a, a.T))
_matrix("sparse.kronsum", lambda sparse, a: sparse.kronsum(a, a.T))
_matrix(
    "sparse.linalg.aslinearoperator", lambda s, a, x: s.linalg.aslinearoperator(a).H @ x, VECTOR
)
_matrix("sparse.linalg.cg", lambda s, a, b: s.linalg.cg(a + a.T, b, rtol=1e-13)[0], VECTOR)
_matrix("sparse.linalg.gmres", lambda s, a, b: s.linalg.gmres(a, b, rtol=1e-13)[0], VECTOR)
_matrix(
    "sparse.linalg.LinearOperator in a solver",
    lambda s, a, b: s.linalg.gmres(
        s.linalg.LinearOperator((3, 3), lambda v: a @ v, dtype=float), b, rtol=1e-13
    )[0],
    VECTOR,
)
call(
    "sparse.diags_array",
    lambda sp, u, v: sp.sparse.diags_array([u, v], offsets=[0, 1]).toarray(),
    *(VECTOR, Y[:2]),
)
exempt("sparse", "eye_array random_array")

#: The shape parameters, of which the integers have no derivative.
_SHAPES: dict[str, tuple[float, ...]] = {
    **dict.fromkeys(("norm", "halfnorm", "uniform", "expon", "laplace", "logistic"), ()),
    **dict.fromkeys(("cauchy", "gumbel_r", "rayleigh"), ()),
    **dict.fromkeys(("lognorm", "weibull_min", "pareto", "gamma", "invgamma", "chi2", "t"), (1.7,)),
    **dict.fromkeys(("beta", "f"), (1.7, 2.4)),
}
for _name, _shapes in _SHAPES.items():
    for _method in ("pdf", "logpdf", "cdf", "logcdf", "sf", "logsf", "ppf", "isf"):
        _at = np.array([0.35, 0.8]) + 3 * (_name == "pareto" and _method not in ("ppf", "isf"))
        call(
            f"stats.{_name} {_method}",
            lambda sp, x, p, name=_name, method=_method: getattr(getattr(sp.stats, name), method)(
                x, *p
            ),
            *(_at, np.array([*_shapes, 0.1, 1.3])),
        )
for _name, _whole, _shapes in [
    ("bernoulli", (), (0.3,)),
    ("binom", (5,), (0.3,)),
    ("geom", (), (0.3,)),
    ("nbinom", (), (2.5, 0.3)),
    ("poisson", (), (1.7,)),
]:
    for _method in ("pmf", "logpmf", "cdf", "logcdf", "sf"):
        _counts = np.array([0, 1] if _name == "bernoulli" else [1, 3])
        call(
            f"stats.{_name} {_method}",
            lambda sp, p, name=_name, method=_method, given=(_counts, *_whole): getattr(
                getattr(sp.stats, name), method
            )(*given, *p),
            np.array(_shapes),
        )
