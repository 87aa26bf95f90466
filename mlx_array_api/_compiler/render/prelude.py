"""The C++ types and functions that generated kernels build on. It includes no header.

Each dtype is a C++ type of the same name.
"""

from functools import lru_cache

from . import complex_math, special

TYPES = """
typedef signed char int8; typedef short int16; typedef int int32; typedef long long int64;
typedef unsigned char uint8; typedef unsigned short uint16; typedef unsigned uint32;
typedef unsigned long long uint64; typedef float float32; typedef double float64;
"""

_CUDA = """
#define XP __device__ inline

struct float16 {
  uint16 bits;
  float16() = default;
  XP float16(float x) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); }
  XP operator float() const {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
  }
};

struct bfloat16 {
  uint16 bits;
  bfloat16() = default;
  XP bfloat16(float x) {
    const uint32 wide = __float_as_int(x);
    bits = x != x ? 0x7fc0 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  }
  XP operator float() const { return __int_as_float((uint32)bits << 16); }
};
"""

#: It needs the types, the macro `XP`, and a few functions under CUDA's names.
BASICS = """
template <class T> struct alignas(2 * sizeof(T)) complex {
  T re, im;
  complex() = default;
  XP complex(T re, T im = 0) : re(re), im(im) {}
  template <class U> XP explicit complex(complex<U> z) : re(z.re), im(z.im) {}
  XP explicit operator bool() const { return re != 0 || im != 0; }
  XP complex operator-() const { return {-re, -im}; }
  XP complex operator+(complex b) const { return {re + b.re, im + b.im}; }
  XP complex operator-(complex b) const { return {re - b.re, im - b.im}; }
  XP complex operator*(complex b) const { return {re * b.re - im * b.im, re * b.im + im * b.re}; }
  XP bool operator==(complex b) const { return re == b.re && im == b.im; }
  XP bool operator!=(complex b) const { return re != b.re || im != b.im; }
  // By the real part and then the imaginary, as in NumPy. A NaN in either part is unordered.
  XP bool operator<(complex b) const {
    return re == b.re ? im < b.im : re < b.re && im == im && b.im == b.im;
  }
  XP bool operator<=(complex b) const { return *this < b || *this == b; }
  XP bool operator>(complex b) const { return b < *this; }
  XP bool operator>=(complex b) const { return b <= *this; }
};
typedef complex<float> complex64; typedef complex<double> complex128;

namespace xp {
XP float infinity() { return __int_as_float(0x7f800000); }
template <class T> XP bool is_finite(T x) { return fabs(x) < infinity(); }
template <class T> XP bool is_inf(T x) { return fabs(x) == infinity(); }
XP bool sign_bit(float x) { return __float_as_int(x) < 0; }
XP bool sign_bit(double x) { return __double_as_longlong(x) < 0; }
// As two selections, which compilers vectorise.
template <class T> XP T maximum(T a, T b) { const T c = a > b ? a : b; return a != a ? a : c; }
template <class T> XP T minimum(T a, T b) { const T c = a < b ? a : b; return a != a ? a : c; }
// A scalar from the 32-bit parameters that carried it.
template <class T> XP T from_words(uint32 a, uint32 b = 0, uint32 c = 0, uint32 d = 0) {
  const uint32 words[4] = {a, b, c, d};
  T x;
  memcpy(&x, words, sizeof x);
  return x;
}
}
"""

_DIVISION = """
namespace xp {
// Smith's method, as in NumPy, on operands that are scaled away from the ends of the range.
XP double safe_scale(complex128 z) {
  const double size = fmax(fabs(z.re), fabs(z.im));
  return size > 0x1p1020 ? 0.125 : size < 0x1p-970 ? 0x1p104 : 1;
}
template <class T> XP complex<T> divide(complex<T> z, complex<T> w) {
  if (!w) return {z.re / fabs(w.re), z.im / fabs(w.im)};
  complex128 a(z), b(w);
  double back = 1;
  if (sizeof(T) == 8) {
    const double top = safe_scale(a), bottom = safe_scale(b);
    a = {a.re * top, a.im * top}, b = {b.re * bottom, b.im * bottom}, back = bottom / top;
  }
  const bool flat = fabs(b.re) >= fabs(b.im);
  const double great = flat ? b.re : b.im, small = flat ? b.im : b.re;
  const double ratio = small / great, scale = 1 / (great + small * ratio);
  return {(T)((flat ? a.re + a.im * ratio : a.re * ratio + a.im) * scale * back),
          (T)((flat ? a.im - a.re * ratio : a.im * ratio - a.re) * scale * back)};
}
}
"""

_WHOLE = """
namespace xp { namespace whole {
template <class T> XP T remainder(T a, T b) {
  if (b == 0 || (b < 0 && b == (T)-1)) return 0;
  const T r = a % b;
  return r != 0 && (r < 0) != (b < 0) ? r + b : r;
}
template <class T> XP T floor_divide(T a, T b) {
  if (b == 0 || (b < 0 && b == (T)-1)) return (uint64)a * (uint64)b;
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}
template <class T> XP T pow(T a, T b) {
  uint64 result = 1;
  for (uint64 base = a; b > 0; b >>= 1, base *= base) result *= b & 1 ? base : 1;
  return result;
}
} }
"""

QUOTIENTS = """
namespace xp { namespace real {
// floor(a / b) is wrong when the quotient rounds up to an integer, as in 1 // 0.1.
template <class T> XP T floor_divide(T a, T b) {
  if (!is_finite(a) || !is_finite(b) || a == 0 || b == 0) return a / b;
  const T rest = fmod(a, b);
  const T whole = (a - rest) / b - (rest != 0 && (a < 0) != (b < 0));
  const T below = floor(whole);
  return whole == 0 ? 0 * (a / b) : below + (whole - below > (T)0.5);
}
template <class T> XP T remainder(T a, T b) {
  const T r = fmod(a, b);
  return copysign(r != 0 && (r < 0) != (b < 0) ? r + b : r, b);
}
} }
"""

_REAL = """
namespace xp { namespace real {
// exp magnifies the rounding error of the difference, so that error is recovered and applied.
template <class T> XP T logaddexp(T a, T b) {
  const T high = a > b ? a : b, low = a > b ? b : a, gap = a == b ? 0 : low - high;
  const T share = gap - low, lost = (low - (gap - share)) - (high + share), term = exp(gap);
  return high + log1p(term + term * (fabs(lost) < 1 ? lost : 0));
}
// The powers that moments need are multiplied out, as on the host. Other whole ones keep the
// rounding errors of their products, for CUDA's pow misses even 3 ** 1.
template <class W = double, class T> XP T pow(T a, T b) {
  const T square = a * a;
  if (b == 2) return square;
  if (b == 3 || b == 4) return square * (b == 3 ? a : square);
  if (b == floor(b) && fabs(b) <= 64) {
    W high = 1, low = 0;
    for (int n = fabs(b), bit = 64; bit; bit /= 2) {
      if (bit > n) continue;
      const W twice = high * high;
      low = fma(high, high, -twice) + 2 * high * low, high = twice;
      const W next = n & bit ? high * a : high;
      if (n & bit) low = fma(high, (W)a, -next) + low * a, high = next;
    }
    const W limit = sizeof(W) == 8 ? 0x1p900 : 0x1p90;
    if (fabs(high) > 1 / limit && fabs(high) < limit) {
      if (b >= 0) return high + low;
      const W guess = 1 / high;
      return guess + guess * (fma(-guess, high, (W)1) - guess * low);
    }
  }
  return ::pow(a, b);
}
XP float hypot(float a, float b) { return ::hypot(a, b); }
// CUDA's overflows at the greatest double. This takes one Newton step on the exact residual.
XP double hypot(double a, double b) {
  if (is_inf(a) || is_inf(b)) return infinity();
  if (a != a || b != b) return a + b;
  double x = fmax(fabs(a), fabs(b)), y = fmin(fabs(a), fabs(b));
  if (y <= x * 0x1p-54) return x;
  const double scale = x > 0x1p450 ? 0x1p-600 : y < 0x1p-450 ? 0x1p600 : 1;
  x *= scale, y *= scale;
  const double root = sqrt(fma(x, x, y * y)), square = root * root, first = x * x;
  const double excess = fma(-y, y, square - first) + fma(root, root, -square) - fma(x, x, -first);
  return (root - excess / (2 * root)) / scale;
}
} }
"""

_HALF = """
namespace xp { namespace half {
// Rounding to odd leaves no false tie for the second rounding, to half precision.
XP float rounded_to_odd(double x) {
  const float near = x;
  if (near == x || x != x) return near;
  return __int_as_float((__float_as_int(near) - (fabs((double)near) > fabs(x))) | 1);
}
template <class T> XP T nextafter(T a, T b) {
  const float x = a, y = b;
  if (x != x || y != y) return x + y;
  if (x == y) return b;
  a.bits = x == 0 ? (y < 0 ? 0x8001 : 1) : a.bits + ((y > x) == (x > 0) ? 1 : -1);
  return a;
}
} }
"""

_PLACES = """
namespace xp { namespace place {
// Unsigned numbers in the order of the values. A NaN is beyond them all, at the end named.
template <class T> XP uint32 rank(T x, bool) {
  return (uint32)x ^ ((T)-1 < (T)0 ? 0x80000000u : 0u);
}
XP uint32 rank(float x, bool nan_is_greatest) {
  const uint32 bits = x == 0 ? 0 : __float_as_int(x);
  return x != x ? (nan_is_greatest ? ~0u : 0u) : x < 0 ? ~bits : bits | 0x80000000u;
}
// A value and its position, which is ~0 if there is no value yet.
template <class T> struct alignas(16) Found { T value; uint32 at; };
template <class T> XP Found<T> best(Found<T> a, Found<T> b, bool greatest) {
  const Found<T> first = a.at < b.at ? a : b, second = a.at < b.at ? b : a;
  if (second.at == ~0u || first.value != first.value) return first;
  const bool beats = greatest ? second.value > first.value : second.value < first.value;
  return beats || second.value != second.value ? second : first;
}
} }
"""

_WARP = """
namespace xp { namespace warp {
// The value of the thread so many lanes before, or else this thread's. All 32 must call it.
template <class T> XP T earlier(T x, unsigned lanes) {
  uint32 words[sizeof x / 4];
  memcpy(words, &x, sizeof x);
#pragma unroll
  for (unsigned k = 0; k < sizeof x / 4; ++k) words[k] = __shfl_up_sync(~0u, words[k], lanes);
  memcpy(&x, words, sizeof x);
  return x;
}
// The lanes that have the same byte. The GPU's own matching is slow if many bytes differ.
XP unsigned with_same_byte(unsigned byte) {
  unsigned peers = ~0u;
#pragma unroll
  for (unsigned bit = 1; bit < 256; bit *= 2) {
    unsigned alike;  // the compiler would spend twice the instructions on this
    asm volatile("{ .reg .pred p; and.b32 %0, %1, %2; setp.ne.u32 p, %0, 0;"
                 "vote.sync.ballot.b32 %0, p, 0xffffffff; @!p not.b32 %0, %0; }"
                 : "=r"(alike) : "r"(byte), "r"(bit));
    peers &= alike;
  }
  return peers;
}
} }
"""

_APART = """
namespace xp {
template <class F, class... T> __device__ __attribute__((noinline)) auto apart(F f, T... x) {
  return f(x...);
}
}
"""

#: Further code, by the text that shows a need for it. A section may use those before it.
SECTIONS = {
    "xp::divide": _DIVISION,
    "xp::whole::": _WHOLE,
    "xp::real::": QUOTIENTS + _REAL,
    "xp::half::": _HALF,
    "xp::apart": _APART,
    "xp::place::": _PLACES,
    "xp::warp::": _WARP,
    "xp::z::": complex_math.SECTION,
    "xp::single::": complex_math.SINGLE_SECTION,
    **special.SECTIONS,
}


@lru_cache(maxsize=256)  # loops over growing slices ask for one text again and again
def complete(text: str) -> str:
    """A CUDA kernel's text with what it needs in front. Each section slows compiling."""
    for marker, section in reversed(SECTIONS.items()):
        if marker in text:
            text = section + text
    return TYPES + _CUDA + BASICS + text
