// Arithmetic that reads the same for a real and a complex T, whose real type is R.
#pragma once
#include "complex.cuh"

typedef Complex<R> C;

constexpr bool SINGLE = sizeof(R) == 4;
constexpr R EPSILON = SINGLE ? 0x1p-23 : 0x1p-52;
constexpr R SMALLEST_NORMAL = SINGLE ? 0x1p-126 : 0x1p-1022;

DEVICE C operator*(C x, R y) { return complex::scale(x, y); }
DEVICE C operator/(C x, R y) { return {x.re / y, x.im / y}; }

DEVICE R real_part(R x) { return x; }
DEVICE R real_part(C x) { return x.re; }
DEVICE R conjugate(R x) { return x; }
DEVICE C conjugate(C x) { return {x.re, -x.im}; }
DEVICE bool is_zero(R x) { return x == 0; }
DEVICE bool is_zero(C x) { return x.re == 0 && x.im == 0; }
DEVICE bool is_finite(R x) { return x - x == 0; }
DEVICE bool is_finite(C x) { return is_finite(x.re) && is_finite(x.im); }

// x * y + z
DEVICE R multiply_add(R x, R y, R z) { return fma(x, y, z); }
DEVICE C multiply_add(C x, C y, C z) {
  return {fma(x.re, y.re, fma(-x.im, y.im, z.re)), fma(x.re, y.im, fma(x.im, y.re, z.im))};
}

// |x|^2 + sum
DEVICE R squared(R x, R sum = 0) { return fma(x, x, sum); }
DEVICE R squared(C x, R sum = 0) { return squared(x.re, squared(x.im, sum)); }

// Within a factor of two of |x|, and never overflows.
DEVICE R size_of(R x) { return fabs(x); }
DEVICE R size_of(C x) { return complex::larger_part(x); }

// floor(log2(size)), clamped so that two to this power and its reciprocal are normal numbers.
DEVICE int exponent_of(R size) {
  constexpr int BIAS = SINGLE ? 127 : 1023;
  int exponent;
  if constexpr (SINGLE) exponent = int(reinterpret<u32>(f32(size)) >> 23 & 255) - BIAS;
  else exponent = int(reinterpret<u64>(f64(size)) >> 52 & 2047) - BIAS;
  return exponent == -BIAS ? 1 - BIAS : exponent >= BIAS ? BIAS - 1 : exponent;
}

DEVICE R power_of_two(int exponent) {
  if constexpr (SINGLE) return reinterpret<f32>(u32(exponent + 127) << 23);
  else return reinterpret<f64>(u64(exponent + 1023) << 52);
}

DEVICE R times_power_of_two(R x, int exponent) { return ldexp(x, exponent); }
DEVICE C times_power_of_two(C x, int exponent) {
  return {ldexp(x.re, exponent), ldexp(x.im, exponent)};
}

// Unlike with the complex operator, x / x is exactly 1, so that equal rows cancel exactly.
DEVICE R divide(R x, R y) { return x / y; }
DEVICE C divide(C x, C y) {
  const R scale = power_of_two(-exponent_of(size_of(y)));
  const C unit = y * scale;
  return x * scale * conjugate(unit) / (unit * conjugate(unit)).re;
}

// x / |x| for an x that is near 1 in size, or infinite and real.
DEVICE R direction(R x) { return x != x ? x : x < 0 ? -1 : 1; }
DEVICE C direction(C x) { return x / sqrt(squared(x)); }
