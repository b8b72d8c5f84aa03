// Special functions that are a few elementary ones, arranged so as not to cancel.
// Outside its domain each gives what SciPy's does.
#pragma once
#include "reals.cuh"

namespace special {

template <class T> DEVICE T log_ndtr(T x) {
  if (x < -1) return log(erfcx(x * T(-0.70710678118654752440)) / 2) - x / 2 * x;
  return log1p(-normcdf(-x));
}

template <class T> DEVICE T logit(T p) {
  return p < T(0.25) ? log(p / (1 - p)) : p > 1 ? not_a_number<T>() : log1p((2 * p - 1) / (1 - p));
}

template <class T> DEVICE T log_expit(T x) { return (x < 0 ? x : 0) - log1p(exp(-fabs(x))); }
template <class T> DEVICE T entr(T x) { return x == 0 ? 0 : x < 0 ? -infinity<T>() : -x * log(x); }

// log(x / y) for positive operands, given x - y.
template <class T> DEVICE T log_ratio(T x, T y, T difference) {
  T ratio = x / y;
  if (ratio > T(0.5) && ratio < 2) return log1p(difference / y);
  return ratio >= reals::smallest_normal<T> && !isinf(ratio) ? log(ratio) : log(x) - log(y);
}

template <class T> DEVICE T rel_entr(T x, T y) {
  if (x > 0 && y > 0) return x * log_ratio(x, y, x - y);
  return x != x || y != y ? x + y : x == 0 && y >= 0 ? 0 : infinity<T>();
}

// x log(x / y) - (x - y) for positive operands, given x - y. The two terms cancel as y nears x.
template <class T> DEVICE T deviance(T x, T y, T difference) {
  T v = (difference / 2) / (x / 2 + y / 2);
  if (!(fabs(v) < T(1. / 3))) return x * log_ratio(x, y, difference) - difference;
  T sum = 0;  // Of the series of (atanh(v) - v) / v**3.
#pragma unroll
  for (int n = is_same<T, f32> ? 17 : 35; n > 1; n -= 2) sum = fma(sum, v * v, T(1) / n);
  return v * (difference + x * (2 * v * v * sum));
}

template <class T> DEVICE T kl_div(T x, T y) {
  if (x > 0 && y > 0) return deviance(x, y, x - y);
  return x != x || y != y ? x + y : x == 0 && y >= 0 ? y : infinity<T>();
}

// (exp(lambda * logarithm) - 1) / lambda
DEVICE f64 boxcox(f64 logarithm, f64 lambda) {
  f64 exponent = lambda * logarithm;
  if (lambda == 0 || fabs(exponent) < reals::epsilon<f64>) return logarithm;
  return exponent > 709 ? copysign(exp(exponent - log(fabs(lambda))), lambda) : expm1(exponent) / lambda;
}

template <class T> DEVICE T exprel(T x) { return x == 0 ? 1 : x == infinity<T>() ? x : expm1(x) / x; }

template <class T> DEVICE T gammasgn(T x) {
  if (x >= 0) return copysign(T(1), x);
  return x != x || x == floor(x) ? not_a_number<T>() : floor(x) == 2 * floor(x / 2) ? 1 : -1;
}

DEVICE f64 rgamma(f64 x) {
  if (x <= 0 && x == floor(x)) return x == 0 ? x : 0;
  return fabs(x) < reals::epsilon<f64> ? x : x > 171 ? exp(-lgamma(x)) : 1 / tgamma(x);
}

}  // namespace special
