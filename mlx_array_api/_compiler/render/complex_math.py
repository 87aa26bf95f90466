"""The C++ for the functions of complex numbers, which are computed in doubles.

Their special values are those of the array API standard, and where it is silent, of C99.
"""

_NAMES = "sqrt sign exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh"
EXPRESSIONS = {
    **{name: f"xp::z::{name}(complex128({{0}}))" for name in f"{_NAMES} asinh acosh atanh".split()},
    "pow": "xp::z::pow(complex128({0}), complex128({1}), sizeof({0}) > 8)",
}

# A number with guard digits, as the sum of two doubles (Dekker, 1971).
_LONG = """
struct Long {
  double high, low;
  XP Long(double high = 0, double low = 0) : high(high), low(low) {}
  XP Long operator-() const { return {-high, -low}; }
};
XP Long tidy(double great, double small) {
  const double high = great + small;
  return {high, small - (high - great)};
}
XP Long operator+(Long a, Long b) {
  const double high = a.high + b.high, share = high - a.high;
  return tidy(high, (a.high - (high - share)) + (b.high - share) + (a.low + b.low));
}
XP Long operator-(Long a, Long b) { return a + -b; }
XP Long operator*(Long a, Long b) {
  const double high = a.high * b.high;
  return tidy(high, fma(a.low, b.high, fma(a.high, b.low, fma(a.high, b.high, -high))));
}
XP Long operator/(Long a, Long b) {
  const double high = a.high / b.high;
  return tidy(high, (a - b * high).high / b.high);
}
XP Long squared(Long a) { return a * a; }
typedef complex<Long> LongZ;
"""

_BASICS = """
typedef complex128 Z;
constexpr double LN2 = 0.6931471805599453, PI = 3.141592653589793;
XP double nan() { return __longlong_as_double(0x7ff8000000000000); }
XP Z swapped(Z z) { return {z.im, z.re}; }
XP double size_of(Z z) { return fmax(fabs(z.re), fabs(z.im)); }
XP bool is_ordinary(Z z) { return is_finite(z.re) && is_finite(z.im); }
XP Z times(Z z, double factor) { return {z.re * factor, z.im * factor}; }

XP Z sign(Z z) {
  if (z != z) return {nan(), nan()};
  if (!z) return 0;
  if (is_inf(z.re) != is_inf(z.im))
    return is_inf(z.re) ? Z(copysign(1.0, z.re), 0) : Z(0, copysign(1.0, z.im));
  z = times(z, size_of(z) > 1e300 ? 0.25 : size_of(z) < 1e-290 ? 0x1p108 : 1);
  const double size = hypot(z.re, z.im);
  return {z.re / size, z.im / size};
}

XP Z sqrt(Z z) {
  if (is_inf(z.im)) return {infinity(), z.im};
  if (!z) return {0, z.im};
  const double scale = size_of(z) > 1e300 ? 0.5 : size_of(z) < 1e-290 ? 0x1p54 : 1;
  const Z w = times(z, scale * scale);
  const double great = ::sqrt((fabs(w.re) + hypot(w.re, w.im)) / 2) * (1 / scale);
  const double small = fabs(z.im) / (2 * great);
  return z.re < 0 ? Z(small, copysign(great, z.im)) : Z(great, copysign(small, z.im));
}
"""

_EXPONENTIALS = """
// exp(x) may overflow where its product with a sine does not.
XP Z times_exp(Z z, double x) {
  return x > 709 ? times(times(z, ::exp(x - 709)), 8.218407461554972e307) : times(z, ::exp(x));
}
XP Z turn(double angle) {
  Z z;
  sincos(angle, &z.im, &z.re);
  return z;
}
XP Z exp(Z z) {
  if (is_inf(z.re) && !is_finite(z.im)) return z.re < 0 ? Z(0) : Z(z.re, nan());
  const Z w = times_exp(turn(z.im), z.re);
  return {w.re, z.im == 0 ? z.im : w.im};
}
XP Z expm1(Z z) {
  const Z w = exp(z);
  if (!(fabs(z.re) < 1)) return {w.re - 1, w.im};
  const double grown = ::expm1(z.re), fall = 2 * squared(::sin(z.im / 2)).high;
  return {!z ? 0 : fma(-fall, grown, grown - fall), w.im};
}
// cosh(x) and sinh(x), times the first and the second part of a direction.
XP Z stretched(Z direction, double x) {
  if (fabs(x) > 709)
    return times_exp({direction.re / 2, direction.im * copysign(0.5, x)}, fabs(x));
  return {::cosh(x) * direction.re, ::sinh(x) * direction.im};
}
XP Z cosh(Z z) {
  if (!is_finite(z.im) && (z.re == 0 || is_inf(z.re)))
    return z.re == 0 ? Z(nan(), 0) : Z(infinity(), nan());
  const Z w = stretched(turn(z.im), z.re);
  return {w.re, z.im == 0 ? copysign(0.0, z.re) * z.im : w.im};
}
XP Z sinh(Z z) {
  if (!is_finite(z.im) && (z.re == 0 || is_inf(z.re))) return {z.re, nan()};
  const Z w = swapped(stretched(swapped(turn(z.im)), z.re));
  return {w.re, z.im == 0 ? z.im : w.im};
}
// (a + ib) / (1 + iab), where a = tanh(x) and b = tan(y).
XP Z tanh(Z z) {
  if (is_inf(z.re)) return {copysign(1.0, z.re), copysign(0.0, z.im)};
  const double a = ::tanh(z.re), b = ::tan(z.im);
  if (z.re == 0 || z.im == 0) return {a, b};
  const Long divisor = squared(Long(a) * b) + 1;
  const Long rest = fabs(z.re) < 1 ? 1 - squared(a) : squared(1 / ::cosh(z.re));
  return {((squared(b) + 1) * a / divisor).high, copysign((rest * b / divisor).high, b)};
}
XP Z cos(Z z) { return cosh({-z.im, z.re}); }
XP Z sin(Z z) { return swapped(sinh(swapped(z))); }
XP Z tan(Z z) { return swapped(tanh(swapped(z))); }
"""

_LOGARITHMS = """
// The logarithm of the magnitude, by a function whose base has the natural logarithm `unit`.
template <class F> XP double log_size(Z z, F logarithm, double unit) {
  if (!is_ordinary(z) || !z)
    return !z ? -infinity() : is_inf(z.re) || is_inf(z.im) ? infinity() : nan();
  const int shift = size_of(z) > 1e140 ? 600 : size_of(z) < 1e-140 ? -600 : 0;
  z = times(z, shift > 0 ? 0x1p-600 : shift < 0 ? 0x1p600 : 1);
  const Long norm = squared(z.re) + squared(z.im);
  return fma((double)shift, LN2 / unit, (logarithm(norm.high) + norm.low / norm.high / unit) / 2);
}
template <class F> XP Z log_by(Z z, F logarithm, double unit) {
  return {log_size(z, logarithm, unit), atan2(z.im, z.re) / unit};
}
XP Z log(Z z) { return log_by(z, [](double x) { return ::log(x); }, 1); }
XP Z log2(Z z) { return log_by(z, [](double x) { return ::log2(x); }, LN2); }
XP Z log10(Z z) { return log_by(z, [](double x) { return ::log10(x); }, 2.302585092994046); }
XP Z log1p(Z z) {
  const Z w = log({1 + z.re, z.im});
  if (!(fabs(z.re) < 0.5 && fabs(z.im) < 0.5)) return w;
  return {::log1p((squared(z.re) + 2 * z.re + squared(z.im)).high) / 2, w.im};
}

// The real part of asin(z) is atan2(x, side), and its imaginary part is `height` in size.
// After Hull, Fairgrieve and Tang (1997).
struct Arc { double side, height; };
XP Arc arc_of(Z z) {
  const double x = fabs(z.re), y = fabs(z.im);
  if (x == 0 && y != y) return {1, y};
  if (size_of(z) > 1e9) return {y, log(z).re + LN2};
  if (y < 1e-100) {
    if (x == 1) return {::sqrt(y), ::sqrt(y)};
    const double root = ::sqrt(fabs(fma(x, x, -1.0)));
    return x < 1 ? Arc{root, y / root} : Arc{x * y / root, ::acosh(x)};
  }
  const double far = hypot(x + 1, y), near = hypot(x - 1, y), mean = (far + near) / 2;
  const double common = y * y / (far + (x + 1)), great = near + fabs(x - 1), small = y * y / great;
  const double over_one = (common + (x < 1 ? small : great)) / 2;
  const double over_x = (common + (x < 1 ? great : small)) / 2;
  return {::sqrt((mean + x) * over_x), ::log1p(over_one + ::sqrt(over_one * (over_one + 2)))};
}
XP Z asin(Z z) {
  const Arc arc = arc_of(z);
  return {atan2(z.re, arc.side), copysign(arc.height, z.im)};
}
XP Z acos(Z z) {
  const Arc arc = arc_of(z);
  return {atan2(arc.side, z.re), copysign(arc.height, -z.im)};
}
XP Z asinh(Z z) { return swapped(asin(swapped(z))); }
XP Z acosh(Z z) {
  const Z w = acos(z);
  return {fabs(w.im), copysign(w.re, z.im)};
}

XP Z atanh(Z z) {
  const double x = fabs(z.re), y = fabs(z.im);
  Z w;
  if (is_inf(x) || is_inf(y) || (x == 0 && y != y)) {
    w = {0, y != y ? y : PI / 2};
  } else if (size_of(z) > 1e100) {
    const double size = hypot(x / 2, y / 2);
    w = {x / 4 / size / size, z != z ? nan() : PI / 2};
  } else if (x == 1 && y < 1e-100) {
    w = {(LN2 - ::log(y)) / 2, y == 0 ? 0 : PI / 4};
  } else {
    w = {::log1p((4 * x / (squared(Long(1) - x) + squared(y))).high) / 4,
         atan2(2 * y, (1 - squared(x) - squared(y)).high) / 2};
  }
  return {copysign(w.re, z.re), copysign(w.im, z.im)};
}
XP Z atan(Z z) { return swapped(atanh(swapped(z))); }
"""

_POWERS = """
template <class C> XP C whole_power(C z, unsigned n) {
  C result = z;
  for (int bit = 30 - __clz(n); bit >= 0; --bit) {
    result = result * result;
    if (n >> bit & 1) result = result * z;
  }
  return result;
}
// One step of Newton's method gives the guard digits. Neither part of z may be far above 1.
XP LongZ long_log(Z z) {
  const Z guess = log(z);
  const LongZ small(times(guess, -1.0 / 16));
  LongZ series(1);
  double coefficient = 1;
#pragma unroll 1
  for (int k = 16; k > 0; --k) series = series * small + LongZ(coefficient *= k);
  const LongZ inverse = whole_power(LongZ(series.re / coefficient, series.im / coefficient), 16);
  return LongZ(guess) + (LongZ(z) * inverse - LongZ(1));
}
// As in C99, a product with an infinite factor is infinite even if its other part is NaN.
XP Z product(Z a, Z b) {
  const Z plain = a * b;
  if (plain.re == plain.re || plain.im == plain.im) return plain;
  if (!is_inf(size_of(a)) && !is_inf(size_of(b))) return plain;
  auto direction = [](Z z) {
    auto part = [=](double x) {
      return is_inf(size_of(z)) || x != x ? copysign((double)is_inf(x), x) : x;
    };
    return Z(part(z.re), part(z.im));
  };
  return times(direction(a) * direction(b), infinity());
}
// The error of exp(w log z) grows with w log z, so a result in doubles needs guard digits.
XP Z pow(Z z, Z w, bool guarded) {
  if (!w) return 1;
  if (!z) return w.re > 0 ? Z(0) : Z(nan(), nan());
  if (w == Z(1)) return z;
  const int n = w.im == 0 && fabs(w.re) < 100 && w.re == rint(w.re) ? w.re : 0;
  if (n && !is_ordinary(z)) return n == 2 || n == 3 ? whole_power(z, n) : Z(nan(), nan());
  if (n == 2 && size_of(z) < 1e150) return z * z;
  if (!n && !(guarded && is_ordinary(z) && is_ordinary(w) && size_of(w) < 1e9)) {
    const Z logarithm = log(z), e = product(w, logarithm);
    return exp(is_ordinary(z) && !(e.re < 0) ? w * logarithm : e);
  }
  int shift;
  frexp(size_of(z), &shift);
  z = {ldexp(z.re, -shift), ldexp(z.im, -shift)};
  if (n) {
    LongZ power = whole_power(LongZ(z), n < 0 ? -n : n);
    if (n < 0) {
      const Long norm = squared(power.re) + squared(power.im);
      power = {power.re / norm, -power.im / norm};
    }
    return {ldexp(power.re.high, shift * n), ldexp(power.im.high, shift * n)};
  }
  const LongZ e = LongZ(w) * (long_log(z) + LongZ(Long(LN2, 2.3190468138462996e-17) * shift));
  const Z unit = turn(e.im.high);
  const Z result = times_exp(unit + unit * Z(e.re.low, e.im.low), e.re.high);
  return {result.re, e.im.high == 0 ? 0 : result.im};
}
"""

SECTION = (
    f"namespace xp {{ namespace z {{{_LONG}{_BASICS}{_EXPONENTIALS}{_LOGARITHMS}{_POWERS}}} }}\n"
)

#: For a GPU that is slow at doubles. They are within 3 epsilons of the result's magnitude.
SINGLE_EXPRESSIONS = {name: f"xp::single::{name}({{0}})" for name in ("exp", "log", "sqrt")}
SINGLE_EXPRESSIONS["divide"] = "xp::single::divide({0}, {1})"
# Special values, and those whose squares could leave the range, still go through doubles.
SINGLE_SECTION = """
namespace xp { namespace single {
XP bool is_plain(complex64 z) {
  const float size = fabs(z.re) + fabs(z.im);
  return size > 0x1p-40f && size < 0x1p40f;
}
XP complex64 exp(complex64 z) {
  if (!(fabs(z.re) < 80 && fabs(z.im) < 1e5f)) return complex64(xp::z::exp(complex128(z)));
  const float size = ::exp(z.re);
  return {size * ::cos(z.im), size * ::sin(z.im)};
}
XP complex64 log(complex64 z) {
  if (!is_plain(z)) return complex64(xp::z::log(complex128(z)));
  const float x = fmax(fabs(z.re), fabs(z.im)), y = fmin(fabs(z.re), fabs(z.im));
  const float norm = fma(x, x, y * y), less_one = fma(y, y, fma(x, x, -1.0f));
  return {(norm > 0.5f && norm < 2 ? ::log1p(less_one) : ::log(norm)) / 2, atan2(z.im, z.re)};
}
XP complex64 sqrt(complex64 z) {
  if (!is_plain(z)) return complex64(xp::z::sqrt(complex128(z)));
  const float great = ::sqrt((fabs(z.re) + ::sqrt(fma(z.re, z.re, z.im * z.im))) / 2);
  const float small = fabs(z.im) / (2 * great);
  return {z.re < 0 ? small : great, copysign(z.re < 0 ? great : small, z.im)};
}
XP complex64 divide(complex64 z, complex64 w) {
  if (!is_plain(w) || (z && !is_plain(z))) return xp::divide(z, w);
  const bool flat = fabs(w.re) >= fabs(w.im);
  const float great = flat ? w.re : w.im, small = flat ? w.im : w.re;
  const float ratio = small / great, divisor = fma(small, ratio, great);
  return {(flat ? fma(z.im, ratio, z.re) : fma(z.re, ratio, z.im)) / divisor,
          (flat ? fma(-z.re, ratio, z.im) : fma(z.im, ratio, -z.re)) / divisor};
}
} }
"""
