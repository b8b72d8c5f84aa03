// Real functions that CUDA lacks.
#pragma once
#include "prelude.cuh"

namespace reals {

template <class T> constexpr T epsilon = is_same<T, f32> ? 0x1p-23 : 0x1p-52;
template <class T> constexpr T smallest_normal = is_same<T, f32> ? 0x1p-126 : 0x1p-1022;
constexpr f64 PI = 3.14159265358979323846, LN2 = 0.69314718055994530942;

template <class T> DEVICE T sign(T x) { return x > 0 ? T(1) : x < 0 ? T(-1) : x == 0 ? T(0) : x; }

// CUDA's may be an ulp off even where one side does not count, which overflows the largest number.
template <class T> DEVICE T hypotenuse(T a, T b) {
  T large = fmax(fabs(a), fabs(b));
  return fmin(fabs(a), fabs(b)) < large * epsilon<T> ? large : hypot(a, b);
}

template <class T> DEVICE T logaddexp(T a, T b) {
  if (a == b) return a + T(LN2);  // Equal infinities have no difference.
  return (a > b ? a : b) + log1p(exp(-fabs(a - b)));
}

DEVICE f16 nextafter_half(f16 from, f16 toward) {
  f32 a = from_half(from), b = from_half(toward);
  if (a != a || b != b) return to_half(a + b);
  if (a == b) return toward;
  if (a == 0) return {u16((toward.bits & 0x8000) | 1)};
  return {u16(from.bits + ((a < b) == (a > 0) ? 1 : -1))};
}

template <class T> struct Division { T quotient, remainder; };

// Python's divmod, for any operands. With an infinite one the quotient is the standard's.
template <class T> __device__ __noinline__ Division<T> divide_by_fmod(T a, T b) {
  T remainder = fmod(a, b), quotient = (a - remainder) / b;
  if (remainder != 0 && (remainder < 0) != (b < 0)) remainder += b, quotient -= 1;
  T whole = floor(quotient);
  if (quotient - whole > T(0.5)) whole += 1;
  return {b == 0 || isinf(a) || isinf(b) ? a / b : whole, copysign(remainder, b)};
}

// The same without fmod's loop, while the rounded quotient is at most one above the true floor.
template <class T> DEVICE Division<T> divide(T a, T b) {
  T quotient = floor(a / b);
  if (!(fabs(quotient) < T(0.125) / epsilon<T>) || isinf(b)) return divide_by_fmod(a, b);
  T excess = fma(-quotient, b, a);
  if (b < 0 ? excess > 0 : excess < 0) quotient -= 1;
  return {quotient, copysign(fma(-quotient, b, a), b)};
}

// Unlike sqrt, pow ignores the sign of -0 and of -inf when the exponent is a fraction.
template <class T> DEVICE T root_base(T x) { return x == -infinity<T>() ? infinity<T>() : x + T(0); }

template <class T> DEVICE T pow_three_halves(T x) { return fabs(x) * sqrt(root_base(x)); }

// Cubing triples the error of rsqrt; one Newton step takes it out again.
template <class T> DEVICE T pow_minus_three_halves(T x) {
  T root = rsqrt(root_base(x)), square = root * root, cube = square * root;
  T corrected = fma(cube, T(1.5) * fma(-x, square, T(1)), cube);
  return corrected == corrected ? corrected : cube;
}

// x to a nonzero whole power, by squaring. `low` carries what each product rounds away.
template <class T> DEVICE T whole_power(T x, int n) {
  T base = x, base_low = 0;
  if (n < 0) n = -n, base = 1 / x, base_low = fma(-base, x, T(1)) * base;
  T high = base, low = base_low;
  for (int bit = 30 - __clz(n); bit >= 0; --bit) {
    T product = high * high;
    low = fma(high + high, low, fma(high, high, -product)), high = product;
    if (n >> bit & 1) {
      product = high * base;
      low = fma(low, base, fma(high, base_low, fma(high, base, -product))), high = product;
    }
  }
  return high == 0 || isinf(high) ? high : high + low;
}

}  // namespace reals
