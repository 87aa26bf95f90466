"""Exact values of the special functions by mpmath, and the arguments at which to compare."""

from functools import cache

import mpmath as mp
import numpy as np
import scipy.special

from mlx_array_api._primitives.special.kernels import from_scipy

DIGITS = 40


def _tail(log_density, end, side, rate):
    """The integral beyond `end` of a log-concave density, which falls there at about `rate`."""
    top = log_density(end)
    points = [0, 1, 3, 8, 20, 50, 130]
    total = mp.quad(
        lambda s: mp.exp(log_density(end + side * s / rate) - top), points, method="gauss-legendre"
    )
    return mp.exp(top) * total / rate


def gamma_tails(a, x):
    if a < 1000:
        if x < a:
            lower = mp.gammainc(a, 0, x, regularized=True)
            return lower, 1 - lower
        upper = mp.gammainc(a, x, mp.inf, regularized=True)
        return 1 - upper, upper
    side, scale = (-1 if x < a else 1), mp.loggamma(a)
    tail = _tail(lambda u: a * u - mp.exp(u) - scale, mp.log(x), side, abs(a - x) + mp.sqrt(a))
    return (tail, 1 - tail)[::-side]


def beta_tails(a, b, x, y=None):
    y = 1 - x if y is None else y
    if (a + 1) * y < (b + 1) * x:
        return beta_tails(b, a, y, x)[::-1]
    scale = mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)
    front = a * mp.log(x) + b * mp.log(y) - scale
    if front < -1500:  # far below every double
        lower = mp.mpf(0)
    elif min(a, b) > 1000:
        rate = abs(a * y - b * x) + mp.sqrt(a * b / (a + b))
        lower = _tail(
            lambda u: a * u - (a + b) * mp.log1p(mp.exp(u)) - scale, mp.log(x / y), -1, rate
        )
    elif a > 1000 and y < 0.1:  # the series below is slow, and this one cancels
        with mp.extradps(int(abs(front) / 2) + 10):
            lower = 1 - mp.betainc(b, a, 0, y, regularized=True)
    else:  # DLMF 8.17.8
        series = mp.hyp2f1(a + b, 1, a + 1, x) if x < 0.8 else mp.hyp2f1(a, 1 - b, a + 1, x) / y**b
        lower = mp.exp(front) / a * series
    return lower, 1 - lower


def _stdtr(df, t):
    outside = (
        beta_tails(df / 2, mp.mpf(0.5), df / (df + t * t), t * t / (df + t * t))[0] if t else 1
    )
    return outside / mp.mpf(2) if t < 0 else 1 - outside / mp.mpf(2)


def _f_tails(top, bottom, x):
    return beta_tails(
        top / 2, bottom / 2, top * x / (top * x + bottom), bottom / (top * x + bottom)
    )


def _hurwitz(s, q):
    with mp.extradps(int(s * max(mp.log10(abs(q)), 0))):  # mpmath's error is absolute
        return mp.zeta(s, q)


def _log_boxcox(y, power):
    return mp.log1p(power * y) / power if power else y


def _boxcox(logarithm, power):
    return mp.expm1(power * logarithm) / power if power else logarithm


def _inverse_of_erfc(q):
    start = scipy.special.ndtri_exp(float(mp.log(q / 2))) / -mp.sqrt(2)
    return mp.findroot(lambda x: mp.log(mp.erfc(x) / q), (start, start + 1e-9))


def _ndtri(p):
    return mp.sqrt(2) * (mp.erfinv(2 * p - 1) if p > 1e-9 else -_inverse_of_erfc(2 * p))


EXACT = {
    "entr": lambda x: -x * mp.log(x),
    "erf": mp.erf,
    "erfc": mp.erfc,
    "erfcx": lambda x: mp.erfc(x) * mp.exp(x * x),
    "erfinv": mp.erfinv,
    "expit": lambda x: 1 / (1 + mp.exp(-x)),
    "log_ndtr": lambda x: mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-x)),
    "logit": lambda p: mp.log(p / (1 - p)),
    "ndtr": mp.ncdf,
    "ndtri": _ndtri,
    "rel_entr": lambda x, y: x * mp.log(x / y),
    "xlog1py": lambda x, y: x * mp.log1p(y),
    "xlogy": lambda x, y: x * mp.log(y),
    "gamma": mp.gamma,
    "gammaln": lambda x: mp.loggamma(x).real,
    "gammasgn": lambda x: mp.sign(mp.gamma(x)),
    "rgamma": mp.rgamma,
    "psi": mp.digamma,
    "polygamma": lambda n, x: (-1) ** (n + 1) * mp.factorial(n) * _hurwitz(n + 1, x),
    "betaln": lambda a, b: (mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)).real,
    "binom": mp.binomial,
    "poch": mp.rf,
    "zeta": _hurwitz,
    "riemann_zeta": mp.zeta,
    "gammainc": lambda a, x: gamma_tails(a, x)[0],
    "gammaincc": lambda a, x: gamma_tails(a, x)[1],
    "betainc": lambda a, b, x: beta_tails(a, b, x)[0],
    "betaincc": lambda a, b, x: beta_tails(a, b, x)[1],
    "chdtr": lambda df, x: gamma_tails(df / 2, x / 2)[0],
    "chdtrc": lambda df, x: gamma_tails(df / 2, x / 2)[1],
    "gdtr": lambda rate, shape, x: gamma_tails(shape, rate * x)[0],
    "gdtrc": lambda rate, shape, x: gamma_tails(shape, rate * x)[1],
    "pdtr": lambda k, mean: gamma_tails(k + 1, mean)[1],
    "pdtrc": lambda k, mean: gamma_tails(k + 1, mean)[0],
    "stdtr": _stdtr,
    "fdtr": lambda *args: _f_tails(*args)[0],
    "fdtrc": lambda *args: _f_tails(*args)[1],
    "bdtr": lambda k, n, p: beta_tails(k + 1, n - k, p)[1],
    "bdtrc": lambda k, n, p: beta_tails(k + 1, n - k, p)[0],
    "nbdtr": lambda k, n, p: beta_tails(n, k + 1, p)[0],
    "nbdtrc": lambda k, n, p: beta_tails(n, k + 1, p)[1],
    **{f"i{n}": lambda x, n=n: mp.besseli(n, x) for n in (0, 1)},
    **{f"i{n}e": lambda x, n=n: mp.besseli(n, x) * mp.exp(-abs(x)) for n in (0, 1)},
    **{f"j{n}": lambda x, n=n: mp.besselj(n, x) for n in (0, 1)},
    **{f"k{n}": lambda x, n=n: mp.besselk(n, x) for n in (0, 1)},
    **{f"k{n}e": lambda x, n=n: mp.besselk(n, x) * mp.exp(x) for n in (0, 1)},
    "exp1": mp.e1,
    "expi": mp.ei,
    "boxcox": lambda x, power: _boxcox(mp.log(x), power),
    "boxcox1p": lambda x, power: _boxcox(mp.log1p(x), power),
    "inv_boxcox": lambda y, power: mp.exp(_log_boxcox(y, power)),
    "inv_boxcox1p": lambda y, power: mp.expm1(_log_boxcox(y, power)),
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "cosm1": lambda x: -2 * mp.sin(x / 2) ** 2,
    "exp2": lambda x: 2**x,
    "exp10": lambda x: 10**x,
    "exprel": lambda x: mp.expm1(x) / x if x else mp.mpf(1),
    "sinc": mp.sincpi,
    "huber": lambda delta, r: r * r / 2 if abs(r) <= delta else delta * (abs(r) - delta / 2),
    "pseudo_huber": lambda delta, r: delta * r * r / (mp.hypot(delta, r) + delta),
    "kl_div": lambda x, y: x * mp.log(x / y) - x + y,
}
#: The function that each inverts, in its last argument.
INVERTS = {
    **{f"{name}inv": name for name in ("gammainc", "gammaincc", "betainc", "betaincc")},
    **{f"{name}i": name for name in ("fdtr", "pdtr", "bdtr")},
    "chdtri": "chdtrc",
    "stdtrit": "stdtr",
}
NAMES = [*EXACT, *INVERTS]


def public(module, name):
    return getattr(module, name.removeprefix("riemann_"))


def _inverse(name, *args):
    """Newton's steps in log(x), from SciPy's answer. None if that is no place to start."""
    *parameters, target = args
    x = mp.mpf(float(from_scipy(name)(*np.array(args, float))))
    is_share = INVERTS[name].startswith("b")
    if not 1e-150 < abs(x) < (1 - 1e-9 if is_share else 1e150):
        return None
    step = mp.mpf(10) ** (-mp.mp.dps // 2)
    for _ in range(8):
        here, beside = (EXACT[INVERTS[name]](*parameters, x * (1 + h)) for h in (0, step))
        if not here or abs(here - target) > min(target, 1 - target) / 10:
            return None
        change = (target - here) / (beside - here) * step
        x *= 1 + change
        if abs(change) < step * 1e6:
            return x
    return None


def exact(name, *args):
    return _inverse(name, *args) if name in INVERTS else EXACT[name](*args)


def arguments(name, count, dtype):
    """Seeded columns: half of everyday size, and half from the tails and for large parameters."""
    rng = np.random.default_rng(0)
    reach = 30 if dtype == "float32" else 300
    usual = np.arange(count) % 2 == 0

    def spread(low, high):
        return 10 ** rng.uniform(low, high, count)

    def mixed(top, low, high):
        return np.where(usual, rng.uniform(0, top, count), spread(low, high))

    def sign():
        return rng.choice([-1, 1], count)

    def shape(high=9):
        return np.where(usual, spread(-0.5, 1.5), spread(-4, high))

    def whole():
        return np.floor(shape(6))

    def score():
        return rng.standard_normal(count) * np.where(usual, 1, spread(0, 1.2))

    def variate(a):
        return a * np.exp(score() / np.sqrt(a + 0.2))

    def odds(a, b):
        return a / b * np.exp(score() * np.sqrt(1 / (a + 0.2) + 1 / (b + 0.2)))

    def share(a, b):
        return np.clip(1 / (1 + 1 / odds(a, b)), 1e-30, 1 - 1e-7)

    def last(variable):
        tail = np.where(rng.random(count) < 0.7, spread(-reach / 1.5, 0), 1 - spread(-6, 0))
        return np.where(usual, rng.random(count), tail) if name in INVERTS else variable

    a, b, k, n = shape(), shape(), whole(), whole() + 1
    makers = {
        "gamma rgamma gammasgn": lambda: [sign() * mixed(35, -3, 2.3)],
        "gammaln psi": lambda: [np.where(usual & (k < 2), -1, 1) * mixed(15, -reach, reach)],
        "polygamma": lambda: [rng.integers(1, 7, count), mixed(15, -4, 12)],
        "betaln": lambda: [a, b],
        "binom": lambda: [k + n * np.where(usual, 1, 0.7), np.where(usual, k, spread(-2, 2))],
        "poch": lambda: [a, rng.uniform(-0.9, 1, count) * np.minimum(a + 3, 12)],
        "zeta": lambda: [1 + mixed(8, -5, 1.7), shape(6)],
        "riemann_zeta": lambda: [sign() * mixed(10, -6, 2)],
        "gammainc gammaincc gammaincinv gammainccinv": lambda: [a, last(variate(a))],
        "chdtr chdtrc chdtri": lambda: [2 * a, last(2 * variate(a))],
        "gdtr gdtrc": lambda: [2.0 ** (k % 5 - 2), a, variate(a) / 2.0 ** (k % 5 - 2)],
        "pdtr pdtrc pdtri": lambda: [k, last(variate(k + 1))],
        "betainc betaincc betaincinv betainccinv": lambda: [a, b, last(share(a, b))],
        "stdtr stdtrit": lambda: [a + 0.1, last(sign() * mixed(4, -6, 4))],
        "fdtr fdtrc fdtri": lambda: [2 * a, 2 * b, last(odds(a, b) * b / a)],
        "bdtr bdtrc bdtri": lambda: [k, k + n, last(share(k + 1, n))],
        "nbdtr nbdtrc": lambda: [k, n, last(share(n, k + 1))],
        "i0 i1 expi exprel exp2 exp10": lambda: [sign() * mixed(30, -9, 3.1)],
        "i0e i1e j0 j1 cbrt cosm1": lambda: [sign() * mixed(20, -15, 15)],
        "sinc": lambda: [sign() * mixed(5, -9, 4)],
        "k0 k1 exp1": lambda: [mixed(12, -9, 2.9)],
        "k0e k1e": lambda: [mixed(12, -reach, reach)],
        "boxcox boxcox1p": lambda: [mixed(10, -12, 12), sign() * mixed(3, -12, 1)],
        "inv_boxcox inv_boxcox1p": lambda: [mixed(10, -12, 2), mixed(3, -12, 1)],
        "huber pseudo_huber": lambda: [mixed(3, -9, 9), sign() * mixed(5, -9, 9)],
        "erf erfc erfcx ndtr log_ndtr expit": lambda: [sign() * mixed(5, -9, 2)],
        "erfinv ndtri logit entr": lambda: [np.where(usual, rng.random(count), spread(-reach, 0))],
        "kl_div rel_entr xlogy xlog1py": lambda: [a, a * np.exp(sign() * mixed(2, -5, 1.5))],
    }
    (make,) = [maker for names, maker in makers.items() if name in names.split()]
    return [column.astype(dtype) for column in make()]


@cache
def cases(name, count, dtype):
    """The columns of arguments and the exact results, where those are normal numbers."""
    columns, info = arguments(name, count, dtype), np.finfo(dtype)
    with mp.workdps(DIGITS):
        rows = zip(*[column.tolist() for column in columns], strict=True)
        values = [exact(name, *map(mp.mpf, row)) for row in rows]
        values = np.array([np.nan if value is None else float(value) for value in values])
    normal = (abs(values) > 1e4 * info.tiny) & (abs(values) < info.max / 2)
    return [column[normal] for column in columns], values[normal]


def errors(name, columns, values, actual):
    """In epsilons of the result, or for a function with zeros, of its size around them."""
    x = abs(columns[0].astype(float))
    floors = {
        "gammaln": 1.0 * (columns[0] < 0),
        "psi": 1.0 * (columns[0] < 0),
        "betaln": 1,
        **dict.fromkeys(("j0", "j1"), (x > 5) / np.sqrt(x + 1)),
    }
    size = np.maximum(abs(values), floors.get(name, 0))
    error = abs(np.asarray(actual, float) - values) / size / np.finfo(columns[0].dtype).eps
    return np.nan_to_num(error, nan=np.inf)
