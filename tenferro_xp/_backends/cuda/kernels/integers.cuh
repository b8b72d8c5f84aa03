// Integer functions. They wrap, and are defined for every operand, as NumPy's are.
#pragma once
#include "prelude.cuh"

namespace integers {

template <class T> DEVICE bool is_negative(T x) {
  if constexpr (T(-1) > T(0)) return false;
  else return x < 0;
}

// The value in a type whose arithmetic wraps: C++ would compute anything narrower in a signed int.
template <class T> DEVICE auto wrapping(T x) {
  if constexpr (sizeof(T) == 8) return u64(x);
  else return u32(x);
}

template <class T> DEVICE auto abs(T x) { return is_negative(x) ? 0 - wrapping(x) : wrapping(x); }
template <class T> DEVICE int sign(T x) { return is_negative(x) ? -1 : x != 0; }

// The sign of a - b.
DEVICE int compare(i64 a, u64 b) { return a < 0 || u64(a) < b ? -1 : u64(a) != b; }
DEVICE int compare(u64 a, i64 b) { return -compare(b, a); }

template <class T> struct Division { T quotient, remainder; };

// The quotient is floored and the remainder has the divisor's sign. Both are 0 for a divisor of 0.
template <class T> DEVICE Division<T> divide(T a, T b) {
  if (b == 0) return {0, 0};
  auto x = abs(a), y = abs(b);
  // GPUs have no divider, and the 32-bit routine is several times as fast.
  auto quotient = u64(x | y) >> 32 ? x / y : u32(x) / u32(y);
  auto remainder = x - quotient * y;
  if (is_negative(a) != is_negative(b)) {
    quotient = 0 - quotient - (remainder != 0);
    if (remainder) remainder = y - remainder;
  }
  return {T(quotient), T(is_negative(b) ? 0 - remainder : remainder)};
}

template <class T> DEVICE T shift_left(T x, T count) {
  return wrapping(count) < 8 * sizeof(T) ? T(wrapping(x) << count) : T(0);
}

template <class T> DEVICE T shift_right(T x, T count) {
  return wrapping(count) < 8 * sizeof(T) ? T(x >> count) : T(is_negative(x) ? -1 : 0);
}

template <class T> DEVICE T pow(T x, T exponent) {
  auto result = wrapping(T(1)), square = wrapping(x);
  for (auto bits = wrapping(exponent); bits; bits >>= 1, square *= square)
    if (bits & 1) result *= square;
  return T(result);
}

}  // namespace integers
