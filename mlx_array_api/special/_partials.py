"""The partial derivatives of the special functions.

Most have a closed form. The others, such as that of `gammainc` by its shape, are primitives of
their own, which the catalog lists up to the second order.
"""

from __future__ import annotations

from collections.abc import Callable
from math import log, nan, pi, sqrt

from .._api import elementwise as xp
from .._api.creation import full_like
from .._api.searching import where
from .._array.array import Array
from .._primitives.special.catalog import DIFFERENTIATED, ENTRIES, name_of
from .._transforms.chain_rule import not_differentiable, scale
from .._transforms.rules import Partial
from ._calls import PARTIALS, call

Rule = Callable[..., Array]


def _quotient(x: Array, y: Array) -> Array:
    """``x / y``, but 0 for 0 / 0."""
    return where(y == 0, scale(x, 1 / y), x / y)


def _of(name: str) -> Rule:
    """The derivative that is another entry of the catalog, of the same arguments."""
    return lambda out, *inputs: call(name, *inputs)


def _negated(partials: tuple[Rule | None, ...]) -> tuple[Rule | None, ...]:
    def negate(derivative: Rule) -> Rule:
        return lambda *args: -derivative(*args)

    return tuple([derivative and negate(derivative) for derivative in partials])


def _inverse(partials: tuple[Rule | None, ...]) -> tuple[Rule | None, ...]:
    """The partials of a function's inverse in its last argument, by implicit differentiation."""
    *others, last = partials

    def by_value(out: Array, *inputs: Array) -> Array:
        assert last is not None
        return 1 / last(inputs[-1], *inputs[:-1], out)

    def by_parameter(derivative: Rule) -> Rule:
        return lambda out, *x: -scale(derivative(x[-1], *x[:-1], out), by_value(out, *x))

    return (*[derivative and by_parameter(derivative) for derivative in others], by_value)


def _polygamma(n: int, x: Array) -> Array:
    return call("polygamma", full_like(x, n), x)


def _boxcox_by_power(out: Array, logarithm: Array, power: Array) -> Array:
    general = logarithm * logarithm * call("exprel_d0", power * logarithm)
    return where(xp.isinf(logarithm), out * out, general)


def _inv_boxcox_by_value(out: Array, y: Array, power: Array) -> Array:
    return call("inv_boxcox", y, power) / (1 + power * y)


def _inv_boxcox_by_power(out: Array, y: Array, power: Array) -> Array:
    return call("inv_boxcox", y, power) * y * y * call("log1p_ratio_d0", power * y)


def _pseudo_huber_by_delta(out: Array, delta: Array, r: Array) -> Array:
    length = xp.hypot(delta, r)
    excess = r * _quotient(r, length + delta)
    return where(delta < 0, nan, excess * _quotient(excess, length))


def _pseudo_huber_by_residual(out: Array, delta: Array, r: Array) -> Array:
    inside = abs(r) < delta
    ratio = _quotient(where(inside, r, delta), where(inside, delta, r))
    derivative = where(inside, r, delta * xp.sign(r)) / xp.sqrt(1 + ratio * ratio)
    return where(delta < 0, nan, derivative)


def _binomial_density(out: Array, k: Array, n: Array, p: Array) -> Array:
    k, n = xp.floor(k), xp.trunc(n)
    return where((k < 0) | (k == n), 0.0, call("beta_density", k + 1, n - k, p))


def _rgamma(out: Array, x: Array) -> Array:
    return -out * call("psi", x) if x.dtype.kind == "c" else call("rgamma_d0", x)


def _erfcx(out: Array, x: Array) -> Array:
    plain = 2 * x * out - 2 / sqrt(pi)  # which cancels for large x
    return plain if x.dtype.kind == "c" else where(x > 0.5, call("positive_erfcx_d0", x), plain)


def _log_ndtr(out: Array, x: Array) -> Array:
    left = sqrt(2 / pi) / call("erfcx", -sqrt(0.5) * x)
    if x.dtype.kind != "c":
        left = where(x < -1e4, -x - 1 / x, left)
    return where(xp.real(x) < 0, left, call("normal_density", x) / call("ndtr", x))


_TAILS: dict[str, tuple[Rule | None, ...]] = {
    "gammainc": (_of("gammainc_d0"), _of("gamma_density")),
    "betainc": (_of("betainc_d0"), _of("betainc_d1"), _of("beta_density")),
    "stdtr": (_of("stdtr_d0"), _of("student_density")),
    "fdtr": (_of("fdtr_d0"), _of("fdtr_d1"), _of("f_density")),
    "chdtr": (
        lambda out, df, x: call("gammainc_d0", df / 2, x / 2) / 2,
        lambda out, df, x: call("gamma_density", df / 2, x / 2) / 2,
    ),
    "gdtr": (
        lambda out, rate, shape, x: scale(x, call("gamma_density", shape, rate * x)),
        lambda out, rate, shape, x: call("gammainc_d0", shape, rate * x),
        lambda out, rate, shape, x: rate * call("gamma_density", shape, rate * x),
    ),
    "pdtr": (None, lambda out, k, mean: -call("gamma_density", xp.floor(k) + 1, mean)),
    "bdtr": (None, None, lambda *args: -_binomial_density(*args)),
    "nbdtr": (
        None,
        None,
        lambda out, k, n, p: call("beta_density", xp.trunc(n), xp.trunc(k) + 1, p),
    ),
}
_TAILS |= {f"{name}c": _negated(partials) for name, partials in _TAILS.items()}
_INVERTS = {
    **{f"{name}inv": name for name in ("gammainc", "gammaincc", "betainc", "betaincc")},
    **{f"{name}i": name for name in ("fdtr", "pdtr", "bdtr")},
    "chdtri": "chdtrc",
    "stdtrit": "stdtr",
}

_CLOSED_FORMS: dict[str, tuple[Partial, ...]] = {
    **_TAILS,
    **{name: _inverse(_TAILS[forward]) for name, forward in _INVERTS.items()},
    "erf": (_of("erf_density"),),
    "erfc": _negated((_of("erf_density"),)),
    "erf_density": (lambda out, x: scale(out, -2 * x),),
    "erfcx": (_erfcx,),
    "erfinv": (lambda out, y: sqrt(pi) / 2 * xp.exp(out * out),),
    "ndtr": (_of("normal_density"),),
    "normal_density": (lambda out, x: scale(out, -x),),
    "log_ndtr": (_log_ndtr,),
    "ndtri": (lambda out, p: sqrt(2 * pi) * xp.exp(out * out / 2),),
    "expit": (_of("logistic_density"),),
    "logistic_density": (lambda out, x: -out * xp.tanh(x / 2),),
    "logit": (lambda out, p: where(xp.isnan(out), nan, 1 / (p * (1 - p))),),
    "xlogy": (lambda out, x, y: xp.log(y), lambda out, x, y: _quotient(x, y)),
    "xlog1py": (lambda out, x, y: xp.log1p(y), lambda out, x, y: _quotient(x, y + 1)),
    "entr": (lambda out, x: -1 - xp.log(x),),
    "log_ratio": (lambda out, x, y: 1 / x, lambda out, x, y: -1 / y),
    "rel_entr": (
        lambda out, x, y: 1 + call("log_ratio", x, y),
        lambda out, x, y: where((x < 0) | (y < 0), nan, -_quotient(x, y)),
    ),
    "gamma": (lambda out, x: out * call("psi", x),),
    "gammaln": (_of("psi"),),
    "gammasgn": (None,),
    "rgamma": (_rgamma,),
    "psi": (_of("trigamma"),),
    "trigamma": (lambda out, x: _polygamma(2, x),),
    "polygamma": (None, lambda out, n, x: call("polygamma", n + 1, x)),
    "betaln": (lambda out, a, b: -call("psi_gap", a, b), lambda out, a, b: -call("psi_gap", b, a)),
    "poch": (
        lambda out, x, m: out * call("psi_gap", x, m),
        lambda out, x, m: out * call("psi", x + m),
    ),
    "binom": (
        lambda out, n, k: out * call("psi_gap", n - k + 1, k),
        lambda out, n, k: out * call("psi_gap", k + 1, n - 2 * k),
    ),
    "i0": (_of("i1"),),
    # At its kink the two sides are averaged, as for abs, and the curvature is that of both.
    "i0e": (lambda out, x: where(x == 0, 1.5 * x, call("i0e_d0", x)),),
    "j0": (lambda out, x: -call("j1", x),),
    "k0": (lambda out, x: -call("k1", x),),
    "k1": (lambda out, x: -call("k0", x) - out / x,),
    "exp1": (lambda out, x: -xp.exp(-x) / x,),
    "expi": (lambda out, x: xp.exp(x) / x,),
    "cbrt": (lambda out, x: 1 / (3 * out * out),),
    "cosm1": (lambda out, x: -xp.sin(x),),
    "exp2": (lambda out, x: log(2) * out,),
    "exp10": (lambda out, x: log(10) * out,),
    "boxcox": (
        lambda out, x, power: x ** (power - 1),
        lambda out, x, power: _boxcox_by_power(out, xp.log(x), power),
    ),
    "boxcox1p": (
        lambda out, x, power: xp.exp(scale(power - 1, xp.log1p(x))),
        lambda out, x, power: _boxcox_by_power(out, xp.log1p(x), power),
    ),
    **dict.fromkeys(("inv_boxcox", "inv_boxcox1p"), (_inv_boxcox_by_value, _inv_boxcox_by_power)),
    "huber": (
        lambda out, delta, r: where(delta < 0, nan, where(abs(r) <= delta, 0.0, abs(r) - delta)),
        lambda out, delta, r: where(delta < 0, nan, where(abs(r) <= delta, r, delta * xp.sign(r))),
    ),
    "pseudo_huber": (_pseudo_huber_by_delta, _pseudo_huber_by_residual),
    "kl_div": (
        _of("log_ratio"),
        lambda out, x, y: where((x < 0) | (y < 0), nan, 1 - _quotient(x, y)),
    ),
}


def _zeta_by_shift(by: tuple[int, ...], s: Array, q: Array) -> Array:
    derivative = -s * call(name_of("zeta", by), s + 1, q)
    return derivative - len(by) * call(name_of("zeta", by[1:]), s + 1, q) if by else derivative


def _density(name: str) -> Rule:
    return lambda by, *inputs: call(name_of(name, by), *inputs)


#: For the last argument of what dual numbers differentiate only by the others: the partial of the
#: derivative by some of those.
_BY_LAST: dict[str, Rule] = {
    "gammainc": _density("gamma_density"),
    "betainc": _density("beta_density"),
    "stdtr": _density("student_density"),
    "fdtr": _density("f_density"),
    "zeta": _zeta_by_shift,
    "psi_gap": lambda by, a, m: _polygamma(len(by) + 1, a + m),
}


def _partials_of(name: str) -> tuple[Partial, ...]:
    if name in _CLOSED_FORMS:
        return _CLOSED_FORMS[name]
    entry = ENTRIES[name]

    def along(position: int) -> Rule:
        def derivative(out: Array, *inputs: Array) -> Array:
            if position not in DIFFERENTIATED[entry.function]:
                return _BY_LAST[entry.function](entry.by, *inputs)
            further = name_of(entry.function, (*entry.by, position))
            if further not in ENTRIES:
                raise not_differentiable(entry.function, "its rules end at the second order")
            return call(further, *inputs)

        return derivative

    return tuple(map(along, range(entry.arity)))


PARTIALS.update({name: _partials_of(name) for name in ENTRIES})
