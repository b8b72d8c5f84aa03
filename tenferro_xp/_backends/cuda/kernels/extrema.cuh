// maximum and minimum of floats. NaN wins and -0 < +0, so swapping the operands changes no bit.
#pragma once
#include "prelude.cuh"

namespace extrema {

template <class T> DEVICE T maximum(T a, T b) {
#ifdef __CUDA_ARCH__
  return a != a || b != b ? not_a_number<T>() : fmax(a, b);  // The GPU's fmax orders the zeros.
#else
  return a > b ? a : b > a ? b : a != b ? not_a_number<T>() : a == 0 ? a + b : a;
#endif
}

template <class T> DEVICE T minimum(T a, T b) {
#ifdef __CUDA_ARCH__
  return a != a || b != b ? not_a_number<T>() : fmin(a, b);
#else
  return a < b ? a : b < a ? b : a != b ? not_a_number<T>() : a == 0 ? -(-a - b) : a;
#endif
}

#if __CUDA_ARCH__ >= 800
DEVICE f32 maximum(f32 a, f32 b) { asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b)); return a; }
DEVICE f32 minimum(f32 a, f32 b) { asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b)); return a; }
#endif

}  // namespace extrema
