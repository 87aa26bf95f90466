"""Fit the rational functions of `xp.special`, and print their module.

python tools/fit_special.py > mlx_array_api/_primitives/special/formulas/rationals.py
"""

import mpmath as mp

mp.mp.dps = 120
POINTS = 160
ROUNDS = 8


def erf_point(t, limit):
    """erf(x) = tanh(x * R(x**2)). The flatter tanh is, the less an error in R matters."""
    x = limit * t
    angle = mp.atanh(mp.erf(x))
    return x * x, angle / x, max(2 * angle / mp.sinh(2 * angle), mp.mpf("1e-7"))


def erfcx_point(t, limit):
    """erfcx(x) = R(x), with points spread over the whole half line."""
    x = 3 * t / (1 - t + 3 / mp.mpf(limit))
    return x, mp.erfc(x) * mp.exp(x * x), 1


def erfinv_point(t, limit):
    """erfinv(y) = y * R(sqrt(16 - log(1 - y**2)) - 4)."""
    x = mp.expm1(t * mp.log1p(limit))
    rest = mp.erfc(x)
    return mp.sqrt(16 - mp.log(rest * (2 - rest))) - 4, x / mp.erf(x), 1


#: For each function and dtype: the greatest x, and the degrees of numerator and denominator.
FITS = {
    "ERF": (erf_point, {"float32": (4.5, 4, 3), "float64": (6.5, 10, 10)}),
    "ERFCX": (erfcx_point, {"float32": (2**12, 4, 5), "float64": (2**30, 10, 11)}),
    "ERFINV": (erfinv_point, {"float32": (10.1, 8, 7), "float64": (27.3, 19, 18)}),
}


def fit(points, top, bottom):
    """P / Q with Q(0) = 1, and its greatest weighted relative error.

    Each round solves P - f * Q = 0 by least squares, scaled by the last round's Q. Later rounds
    also lean on the points that are worst, which levels the error.
    """
    q, emphasis = [1], [1] * len(points)
    for number in range(ROUNDS):
        rows = []
        for (x, f, weight), extra in zip(points, emphasis, strict=True):
            scale = weight * mp.sqrt(extra) / (f * mp.polyval(q, x))
            row = [x**k for k in range(top + 1)] + [-f * x**k for k in range(1, bottom + 1)]
            rows.append([scale * term for term in (*row, f)])
        *columns, target = zip(*rows, strict=True)
        gram = mp.matrix([[mp.fdot(a, b) for b in columns] for a in columns])
        solution = list(mp.lu_solve(gram, [mp.fdot(a, target) for a in columns]))
        p, q = solution[top::-1], [*solution[:top:-1], 1]
        errors = [w * abs(mp.polyval(p, x) / mp.polyval(q, x) / f - 1) for x, f, w in points]
        if number >= ROUNDS // 2:
            emphasis = [old * new / max(errors) for old, new in zip(emphasis, errors, strict=True)]
    poles = [r for r in mp.polyroots(q, 500, extraprec=200) if not mp.im(r)]
    if any(0 <= pole <= points[-1][0] for pole in poles):
        raise ArithmeticError(f"degrees {top} and {bottom} leave a pole between the points")
    return p, q, max(errors)


def main():
    print(
        '"""Written by tools/fit_special.py: numerators and denominators, highest power first."""'
    )
    nodes = [(1 - mp.cospi((k + mp.mpf(0.5)) / POINTS)) / 2 for k in range(POINTS)]
    for name, (point, by_dtype) in FITS.items():
        print(f"\n{name} = {{")
        for dtype, (limit, top, bottom) in by_dtype.items():
            *polynomials, error = fit([point(t, limit) for t in nodes], top, bottom)
            print(f'    "{dtype}": (  # relative error {float(error):.1e} before rounding')
            for coefficients in polynomials:
                lines = "".join(f"            {float(c)!r},\n" for c in coefficients)
                print(f"        (\n{lines}        ),")
            print("    ),")
        print("}")


if __name__ == "__main__":
    main()
