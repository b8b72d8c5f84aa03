// What the two scan kernels share. The source defines In, Out, the accumulator T and PRODUCT.
// The array is (outer, length, inner), and is scanned along the middle axis.
#pragma once
#include "prelude.cuh"

template <class U> DEVICE U combine(U a, U b) { return PRODUCT ? a * b : a + b; }

template <class U> DEVICE Complex<U> combine(Complex<U> a, Complex<U> b) {
  if (PRODUCT) return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  return {a.re + b.re, a.im + b.im};
}

// Only -0.0 leaves every number as it is when added.
template <class U = T> DEVICE U neutral() {
  if constexpr (is_complex<U>) return PRODUCT ? U{1.0f, 0.0f} : U{-0.0f, -0.0f};
  else return PRODUCT ? U(1) : U(-0.0f);
}

DEVICE T widen(In x) { return cast<T>(cast<Out>(x)); }
DEVICE Out initial_value() { return cast<Out>(i32(PRODUCT)); }
