// The order of sorts and searches. NaN comes last in both directions, and -0.0 ties with 0.0.
#pragma once
#include "prelude.cuh"

// `?:` on two variables may choose between their addresses, which takes them out of registers.
template <class U> DEVICE U choose(bool first, U a, U b) {
  if constexpr (is_same<U, f16>) return {choose(first, a.bits, b.bits)};
  else if constexpr (is_complex<U>) return {choose(first, a.re, b.re), choose(first, a.im, b.im)};
  else return first ? U(a) : U(b);
}

template <bool DOWN = false, class U> DEVICE bool precedes(U a, U b) {
  if constexpr (is_same<U, f16>) {
    return precedes<DOWN>(cast<f32>(a), cast<f32>(b));
  } else if constexpr (is_complex<U>) {
    // Numbers, then x + NaN j, then NaN + y j, then NaN + NaN j.
    const int a_class = 2 * (a.re != a.re) + (a.im != a.im);
    const int b_class = 2 * (b.re != b.re) + (b.im != b.im);
    const U x = DOWN ? b : a, y = DOWN ? a : b;
    const bool less = (x.re < y.re) | (!(x.re > y.re) & (x.im < y.im));
    return (a_class < b_class) | ((a_class == b_class) & less);
  } else {
    return !(DOWN ? a <= b : a >= b) & (a == a);
  }
}

template <class U> DEVICE bool equals(U a, U b) {
  if constexpr (is_same<U, f16>) return cast<f32>(a) == cast<f32>(b);
  else if constexpr (is_complex<U>) return a.re == b.re && a.im == b.im;
  else return a == b;
}

// A value that precedes no other.
template <bool DOWN, class U> DEVICE U last_value() {
  if constexpr (is_same<U, f16>) {
    return {0x7e00};
  } else if constexpr (is_complex<U>) {
    return {not_a_number<f32>(), not_a_number<f32>()};
  } else if constexpr (is_real<U>) {
    return not_a_number<U>();
  } else {
    const U least = U(-1) < U(0) ? U(1ull << (8 * sizeof(U) - 1)) : U(0);
    return DOWN ? least : U(~least);
  }
}
