// The Bessel functions that CUDA lacks, in f64 whatever the dtype. `order` is 0 or 1.
#pragma once
#include "reals.cuh"

namespace bessel {

// I(x) exp(-|x|)
template <int order> __device__ __noinline__ f64 scaled_i(f64 x) {
  f64 size = fabs(x);
  if (size < 500) return (order ? cyl_bessel_i1(x) : cyl_bessel_i0(x)) * exp(-size);
  f64 term = 1, sum = 1;  // I itself is about to overflow, and its asymptotic series is short.
  for (int k = 1; k < 7; ++k) sum += term *= ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * size);
  return (order ? copysign(sum, x) : sum) * rsqrt(size) / sqrt(2 * reals::PI);
}

// K(x) for x up to 1, by the power series (DLMF 10.31).
template <int order> DEVICE f64 small_k(f64 x) {
  if (x == 0) return infinity<f64>();
  f64 factor = 0.11593151565841244881 - log(x);  // log(2 / x) + digamma(1)
  f64 term = 1, sum = 0;
  for (int k = 1; k < 12; ++k) {
    sum += term * (factor + 0.5 * order / k);
    factor += 1. / k, term *= x * x / (4 * k * (k + order));
  }
  return order ? 1 / x - x / 2 * sum : sum;
}

// K(x) exp(x) for x from 1: the integral over all s of exp(-s**2) (1 + order s**2 / x) / sqrt(2 x + s**2).
// The integrand is so smooth that the trapezoidal rule reaches full precision.
template <int order> DEVICE f64 large_scaled_k(f64 x) {
  constexpr f64 step = 0.21875;
  f64 sum = 0;
  for (int k = 29; k >= 0; --k) {
    f64 square = k * k * (step * step);
    sum += (k ? 2 : 1) * exp(-square) * (order ? 1 + square / x : 1) * rsqrt(x + square / 2);
  }
  return sum * (step * 0.70710678118654752440);
}

template <int order, bool scaled> __device__ __noinline__ f64 k(f64 x) {
  if (x <= 1) return small_k<order>(x) * (scaled ? exp(x) : 1);
  return large_scaled_k<order>(x) * (scaled ? 1 : exp(-x));
}

// Y of any whole order, by the upward recurrence, which is stable.
static __device__ __noinline__ f64 y(f64 order, f64 x) {
  constexpr f64 max_order = 1 << 20;  // One thread takes a step for each order.
  f64 n = trunc(fabs(order)), before = y0(x), current = y1(x);
  if (n == 0) return before;
  for (f64 k = 1; k < fmin(n, max_order) && isfinite(current); ++k) {
    f64 next = 2 * k / x * current - before;
    before = current, current = next;
  }
  if (n != n || (n > max_order && isfinite(current))) return not_a_number<f64>();
  return order < 0 && n != 2 * floor(n / 2) ? -current : current;
}

}  // namespace bessel
