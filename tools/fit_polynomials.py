"""Fit the polynomials of the special functions' formulas, and write their module.

python -m tools.fit_polynomials
"""

import textwrap
from fractions import Fraction
from itertools import zip_longest
from pathlib import Path

import mpmath as mp

MODULE = Path(__file__).parent.parent / "mlx_array_api/_primitives/special/formulas/polynomials.py"
POINTS = 44
#: What may be left out of a function, in float32 and in float64.
TOLERANCES = 2.0**-26, 2.0**-57


def chebyshev(function, low, high):
    """The coefficients of the interpolant, and the function's least magnitude."""
    angles = [(k + mp.mpf(0.5)) / POINTS for k in range(POINTS)]
    values = [function((low + high + (high - low) * mp.cospi(angle)) / 2) for angle in angles]
    terms = [
        mp.fdot(values, [mp.cospi(n * angle) for angle in angles]) * (2 if n else 1) / POINTS
        for n in range(POINTS)
    ]
    return terms, min(map(abs, values))


def monomials(terms, scale, shift):
    """The powers of v, highest first, in a Chebyshev series of ``scale * v + shift``."""
    total, previous, current = [], [shift, scale], [1]
    for term in terms:
        total = [a + term * b for a, b in zip_longest(total, current, fillvalue=0)][: len(terms)]
        parts = zip_longest([0, *current], current, previous, fillvalue=0)
        previous, current = current, [2 * (scale * a + shift * b) - c for a, b, c in parts]
    return [float(c) for c in reversed(total)]


def truncated(terms, tolerance):
    count = 1 + max([0] + [n for n, term in enumerate(terms) if abs(term) > tolerance])
    if count > POINTS - 4:
        raise ArithmeticError("the series converges too slowly")
    return terms[:count]


def fit(function, low, high, centre=None, size=None):
    """A centre, and a polynomial in the distance from it for each precision."""
    low, high = mp.mpf(low), mp.mpf(high)
    centre = (low + high) / 2 if centre is None else centre
    terms, least = chebyshev(function, low, high)
    line = 2 / (high - low), (2 * centre - low - high) / (high - low)
    fits = [monomials(truncated(terms, each * (size or least)), *line) for each in TOLERANCES]
    return float(centre), *fits


def of_root(function):
    return lambda square: function(mp.sqrt(square))


def bessel(n):
    def i_over_power(x):
        return mp.besseli(n, x) / x**n

    def k_rest(x):
        logarithmic = mp.log(x) * mp.besseli(n, x)
        return (mp.besselk(1, x) - 1 / x - logarithmic) / x if n else mp.besselk(0, x) + logarithmic

    def far(function, start, sign):
        return lambda u: function(n, start / u) * mp.exp(sign * start / u) * mp.sqrt(start / u)

    def hankel(u):
        """P + iQ of DLMF 10.17.3."""
        x = 5 / u
        return mp.hankel1(n, x) * mp.expj(mp.pi * (2 * n + 1) / 4 - x) * mp.sqrt(mp.pi * x / 2)

    zero = mp.besseljzero(n, 1)
    return {
        f"i{n}": (of_root(lambda x: (i_over_power(x) - 0.5**n) / x**2), 0, 64, 0),
        f"i{n} near": (of_root(i_over_power), 0, 2.25, 0),
        f"i{n} far": (far(mp.besseli, 8, -1), 0, 1),
        f"k{n}": (of_root(k_rest), 0, 2.25, 0, 0.1),
        f"k{n} far": (far(mp.besselk, mp.mpf(1.5), 1), 0, 1),
        f"j{n}": (of_root(lambda x: mp.besselj(n, x) / x**n / (x * x - zero**2)), 0, 25, 25),
        f"j{n} p": (of_root(lambda u: hankel(u).real), 0, 1),
        f"j{n} q": (of_root(lambda u: hankel(u).imag / u), 0, 1, None, 0.25),
    }


def functions():
    """By name: the function, its interval, and optionally a centre and the size that matters."""
    psi_root, ei_root = mp.findroot(mp.digamma, 1.46), mp.findroot(mp.ei, 0.37)

    def scaled(integral, start, sign):
        return lambda u: integral(start / u) * mp.exp(sign * start / u) * start / u

    return {
        "sinc": (of_root(mp.sincpi), 0, 0.25, 0, 0.01),
        "exprel": (lambda x: (mp.expm1(x) / x - 1) / x, -0.5, 0.5),
        "atanh": (of_root(lambda u: (mp.atanh(u) - u) / u**3), 0, 1 / 9, 0, 1),
        "gammaln": (lambda t: mp.loggamma(2 + t) / t, -0.5, 0.5),
        "psi": (lambda y: mp.digamma(y) * y / (y - psi_root), 1, 2),
        "zeta": (lambda x: (mp.zeta(x) + 0.5) * (1 - x) / x, -0.5, 0.5),
        "erfcx": (lambda u: mp.erfc(8 / u - 4) * mp.exp((8 / u - 4) ** 2) * 8 / u, 0, 2),
        **bessel(0),
        **bessel(1),
        "exp1": (lambda x: mp.e1(x) + mp.log(x), 0, 1, 1, 0.2),
        **{f"exp1 from {x}": (scaled(mp.e1, x, 1), 0.5 * (x < 4), 1) for x in (1, 2, 4)},
        "expi": (lambda x: (mp.ei(x) - mp.log(x / ei_root)) / (x - ei_root), 0, 6, 0),
        **{f"expi from {x}": (scaled(mp.ei, x, -1), 0.5 * (x < 48), 1) for x in (6, 12, 24, 48)},
    }


def uniform_rows(count=14, length=72):
    """The Taylor series of the c_k(eta) of DLMF 8.12.8-13, lowest power first."""
    # mu(eta) solves mu * mu' = eta * (1 + mu).
    mu = [Fraction(0), Fraction(1)]
    for n in range(2, length + 2):
        mixed = sum(mu[j] * mu[n + 1 - j] * (n + 1 - j) for j in range(2, n))
        mu.append((mu[n - 1] - mixed) / (n + 1))
    inverse = [Fraction(1)]  # eta / mu
    for n in range(1, length):
        inverse.append(-sum(mu[j + 1] * inverse[n - j] for j in range(1, n + 1)))
    rows = [inverse[1:]]
    for _ in range(count):
        last = rows[-1]  # its term of first order gives the multiple of 1 / mu that cancels a pole
        rows.append([(n + 2) * last[n + 2] - last[1] * rows[0][n] for n in range(len(last) - 2)])
    return rows


def uniform(tolerance, least_shape=20, reach=0.625):
    rows = []
    for k, row in enumerate(uniform_rows()):
        series = [mp.mpf(c.numerator) / c.denominator for c in reversed(row)]
        terms, _ = chebyshev(lambda eta, series=series: mp.polyval(series, eta), -reach, reach)
        if max(map(abs, terms)) > tolerance * least_shape**k:
            rows.append(
                monomials(truncated(terms, tolerance * least_shape**k), 1 / mp.mpf(reach), 0)
            )
    return rows[::-1]


def gauss(count=28):
    nodes, weights = mp.gauss_quadrature(count, "legendre")
    return [float((x + 1) / 2) for x in nodes], [float(w / 2) for w in weights]


def literal(items, indent):
    """Nested tuples as source, with as many numbers on a line as fit."""
    inner = indent + "    "
    if all(isinstance(item, float) for item in items):
        text = " ".join(f"{item!r}," for item in items)
        body = textwrap.fill(text, 100, initial_indent=inner, subsequent_indent=inner)
    else:
        parts = [repr(x) if isinstance(x, float) else literal(x, inner) for x in items]
        body = "\n".join(f"{inner}{part}," for part in parts)
    return f"(\n{body}\n{indent})"


def main():
    mp.mp.dps = 50
    fits = [f'    "{name}": {literal(fit(*job), "    ")},' for name, job in functions().items()]
    nodes, weights = gauss()
    lines = [
        '"""Written by tools/fit_polynomials.py. Polynomials have their highest power first."""',
        "\n# fmt: off",
        "#: A centre, and the polynomial in the distance from it for float32 and for float64.",
        "FITS: dict[str, tuple[float, tuple[float, ...], tuple[float, ...]]] = {",
        *fits,
        "}",
        "#: Temme's expansion for each precision: a polynomial in 1 / a of polynomials in eta.",
        "UNIFORM: tuple[tuple[tuple[float, ...], ...], ...] = "
        + literal([uniform(each) for each in TOLERANCES], ""),
        "#: The Gauss-Legendre rule from 0 to 1.",
        f"NODES = {literal(nodes, '')}",
        f"WEIGHTS = {literal(weights, '')}",
    ]
    MODULE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
