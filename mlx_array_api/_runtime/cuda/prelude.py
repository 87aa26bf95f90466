"""The C++ types and functions that generated kernels build on. It includes no header."""

PRELUDE = """
typedef signed char int8; typedef short int16; typedef int int32; typedef long long int64;
typedef unsigned char uint8; typedef unsigned short uint16; typedef unsigned uint32;
typedef unsigned long long uint64; typedef float float32;

struct float16 {
  uint16 bits;
  float16() = default;
  __device__ float16(float x) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); }
  __device__ operator float() const {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
  }
};

struct bfloat16 {
  uint16 bits;
  bfloat16() = default;
  __device__ bfloat16(float x) {
    const uint32 wide = __float_as_int(x);
    bits = x != x ? 0x7fc0 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  }
  __device__ operator float() const { return __int_as_float((uint32)bits << 16); }
};

struct alignas(8) complex64 {
  float re, im;
  complex64() = default;
  __device__ complex64(float re, float im = 0) : re(re), im(im) {}
  __device__ explicit operator bool() const { return re != 0 || im != 0; }
};

namespace xp {
__device__ inline bool is_finite(float x) { return (__float_as_int(x) & 0x7fffffff) < 0x7f800000; }
__device__ inline bool is_inf(float x) { return (__float_as_int(x) & 0x7fffffff) == 0x7f800000; }
__device__ inline complex64 multiply(complex64 a, complex64 b) {
  return {__fsub_rn(__fmul_rn(a.re, b.re), __fmul_rn(a.im, b.im)),
          __fadd_rn(__fmul_rn(a.re, b.im), __fmul_rn(a.im, b.re))};
}
// Smith's method, as in NumPy, but in doubles, where nothing overflows half way.
__device__ inline complex64 divide(complex64 a, complex64 b) {
  if (!b) return {a.re / fabsf(b.re), a.im / fabsf(b.im)};
  const bool flat = fabsf(b.re) >= fabsf(b.im);
  const double great = flat ? b.re : b.im, small = flat ? b.im : b.re;
  const double ratio = small / great, scale = 1 / (great + small * ratio);
  return {(float)((flat ? a.re + a.im * ratio : a.re * ratio + a.im) * scale),
          (float)((flat ? a.im - a.re * ratio : a.im * ratio - a.re) * scale)};
}
template <class T> __device__ inline T remainder(T a, T b) {
  if (b == 0 || (b < 0 && b == (T)-1)) return 0;
  const T r = a % b;
  return r != 0 && (r < 0) != (b < 0) ? r + b : r;
}
template <class T> __device__ inline T floor_divide(T a, T b) {
  if (b == 0 || (b < 0 && b == (T)-1)) return (uint64)a * (uint64)b;
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}
template <class T> __device__ inline T pow(T a, T b) {
  uint64 result = 1;
  for (uint64 base = a; b > 0; b >>= 1, base *= base) result *= b & 1 ? base : 1;
  return result;
}
// floor(a / b) is wrong when the quotient rounds up to an integer, as in 1 // 0.1.
__device__ inline float floor_divide(float a, float b) {
  if (!is_finite(a) || !is_finite(b) || a == 0 || b == 0) return __fdiv_rn(a, b);
  const float rest = fmodf(a, b);
  const float whole = __fdiv_rn(a - rest, b) - (rest != 0 && (a < 0) != (b < 0));
  const float below = floorf(whole);
  return whole == 0 ? 0 * __fdiv_rn(a, b) : below + (whole - below > 0.5f);
}
__device__ inline float remainder(float a, float b) {
  float r = fmodf(a, b);
  return copysignf(r != 0 && (r < 0) != (b < 0) ? r + b : r, b);
}
__device__ inline float logaddexp(float a, float b) {
  return (a > b ? a : b) + log1pf(expf(a == b ? 0.0f : -fabsf(a - b)));
}
// The powers that moments need are multiplied out, as on the host.
__device__ inline float pow(float a, float b) {
  const float square = __fmul_rn(a, a);
  if (b == 2) return square;
  return b == 3 || b == 4 ? __fmul_rn(square, b == 3 ? a : square) : powf(a, b);
}
// Unsigned numbers in the order of the values. A NaN is beyond them all, at the end named.
template <class T> __device__ inline uint32 rank(T x, bool) {
  return (uint32)x ^ ((T)-1 < (T)0 ? 0x80000000u : 0u);
}
__device__ inline uint32 rank(float x, bool nan_is_greatest) {
  const uint32 bits = x == 0 ? 0 : __float_as_int(x);
  return x != x ? (nan_is_greatest ? ~0u : 0u) : x < 0 ? ~bits : bits | 0x80000000u;
}
}
"""
