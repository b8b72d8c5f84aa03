// Elementary functions of complex numbers, with the standard's special cases and branch cuts.
#pragma once
#include "complex.cuh"
#include "reals.cuh"

namespace complex_math {

using ::asinh, ::cosh, ::exp, ::expm1, ::log, ::log1p, ::sin, ::sinh, ::sqrt, ::tan;
using complex::larger_part, complex::safe_factor, complex::scale;
using reals::epsilon, reals::LN2, reals::PI;

// From here on exp overflows, though its product with a sine or cosine may not.
template <class T> constexpr T exp_limit = is_same<T, f32> ? 88 : 709;

template <class T> DEVICE Complex<T> times_i(Complex<T> z) { return {-z.im, z.re}; }
template <class T> DEVICE Complex<T> over_i(Complex<T> z) { return {z.im, -z.re}; }

template <class T> DEVICE Complex<T> cis(T angle) {
  Complex<T> z;
  sincos(angle, &z.im, &z.re);
  return z;
}

// z * exp(x) * factor, for x above exp_limit.
template <class T> DEVICE Complex<T> times_large_exp(Complex<T> z, T x, T factor) {
  T root = exp(x / 2);
  return scale(scale(z, root * factor), root);
}

template <class T> __device__ Complex<T> sqrt(Complex<T> z) {
  if (isinf(z.im)) return {infinity<T>(), z.im};
  if (z.re == 0 && z.im == 0) return {0, z.im};
  T factor = safe_factor(larger_part(z));
  T large = sqrt((fabs(z.re * factor) + hypot(z.re * factor, z.im * factor)) / 2);
  if (factor != 1) large /= sqrt(factor);
  T small = fabs(z.im) / (2 * large);
  return z.re < 0 ? Complex<T>{small, copysign(large, z.im)} : Complex<T>{large, copysign(small, z.im)};
}

template <class T> __device__ Complex<T> exp(Complex<T> z) {
  if (isinf(z.re) && !isfinite(z.im)) return z.re < 0 ? Complex<T>{0, 0} : Complex<T>{z.re, z.im - z.im};
  Complex<T> turn = cis(z.im);
  Complex<T> w = z.re > exp_limit<T> ? times_large_exp(turn, z.re, T(1)) : scale(turn, exp(z.re));
  return {w.re, z.im == 0 ? z.im : w.im};
}

template <class T> __device__ Complex<T> expm1(Complex<T> z) {
  Complex<T> w = exp(z);
  if (!(fabs(z.re) < 1)) return {w.re - 1, w.im};
  T sine = sin(z.im / 2), versine = 2 * sine * sine;
  return {expm1(z.re) * (1 - versine) - versine + T(0), w.im};
}

template <class T> __device__ T log_abs(Complex<T> z) {
  T large = larger_part(z);
  if (large > T(0.71) && large < T(1.41)) {  // |z|**2 - 1 may cancel, so keep what the squares lose.
    T small = fabs(z.re) == large ? z.im : z.re;
    T p = large * large, q = small * small;
    return log1p((p - 1 + q) + (fma(large, large, -p) + fma(small, small, -q))) / 2;
  }
  T factor = safe_factor(large), result = log(hypot(z.re * factor, z.im * factor));
  return factor == 1 ? result : result - log(factor);
}

template <class T> DEVICE Complex<T> log(Complex<T> z) { return {log_abs(z), atan2(z.im, z.re)}; }
template <class T> DEVICE Complex<T> log2(Complex<T> z) { return scale(log(z), T(1 / LN2)); }
template <class T> DEVICE Complex<T> log10(Complex<T> z) { return scale(log(z), T(0.43429448190325182765)); }

template <class T> __device__ Complex<T> log1p(Complex<T> z) {
  Complex<T> w = {1 + z.re, z.im};
  bool small = fabs(z.re) < T(0.5) && fabs(z.im) < 1;
  return {small ? log1p(fma(z.im, z.im, fma(z.re, z.re, 2 * z.re))) / 2 : log_abs(w), atan2(w.im, w.re)};
}

template <class T> __device__ Complex<T> pow(Complex<T> z, Complex<T> exponent) {
  constexpr Complex<T> zero = {0, 0}, one = {1, 0};
  constexpr int max_products = 100;  // NumPy's: whole powers below it are exact where they can be.
  if (exponent == zero) return one;
  if (z == zero) return exponent.re > 0 ? zero : Complex<T>{not_a_number<T>(), not_a_number<T>()};
  if (exponent.im != 0 || !(fabs(exponent.re) < max_products) || exponent.re != rint(exponent.re))
    return exp(exponent * log(z));
  int n = int(fabs(exponent.re));
  Complex<T> result = z;
  for (int bit = 30 - __clz(n); bit >= 0; --bit) {
    result = result * result;
    if (n >> bit & 1) result = result * z;
  }
  return exponent.re < 0 ? one / result : result;
}

template <class T> __device__ Complex<T> cosh(Complex<T> z) {
  if (z.im == 0) return {cosh(z.re), z.re < 0 || (z.re == 0 && signbit(z.re)) ? -z.im : z.im};
  if (!isfinite(z.im)) return {isinf(z.re) ? infinity<T>() : z.im - z.im, z.re == 0 ? 0 : z.im - z.im};
  Complex<T> turn = cis(z.im);
  if (fabs(z.re) > exp_limit<T>)
    return times_large_exp({turn.re, z.re < 0 ? -turn.im : turn.im}, fabs(z.re), T(0.5));
  return {cosh(z.re) * turn.re, sinh(z.re) * turn.im};
}

template <class T> __device__ Complex<T> sinh(Complex<T> z) {
  if (z.im == 0) return {sinh(z.re), z.im};
  if (!isfinite(z.im)) return {z.re == 0 || isinf(z.re) ? z.re : z.im - z.im, z.im - z.im};
  Complex<T> turn = cis(z.im);
  if (fabs(z.re) > exp_limit<T>)
    return times_large_exp({z.re < 0 ? -turn.re : turn.re, turn.im}, fabs(z.re), T(0.5));
  return {sinh(z.re) * turn.re, cosh(z.re) * turn.im};
}

// Kahan's form, which does not cancel near the poles.
template <class T> __device__ Complex<T> tanh(Complex<T> z) {
  constexpr T saturated = is_same<T, f32> ? 11 : 22;  // The real part rounds to 1 from here on.
  if (isinf(z.re)) return {copysign(T(1), z.re), copysign(T(0), z.im)};
  if (!isfinite(z.im)) return {z.re == 0 ? z.re : z.im - z.im, z.im - z.im};
  T t = tan(z.im), secant2 = fma(t, t, T(1));
  if (fabs(z.re) > saturated) return {copysign(T(1), z.re), 4 * t / secant2 * exp(-2 * fabs(z.re))};
  T s = sinh(z.re), denominator = fma(secant2 * s, s, T(1));
  return {secant2 * sqrt(fma(s, s, T(1))) * s / denominator, z.im == 0 ? z.im : t / denominator};
}

// Beyond 1 / epsilon the inverse functions are their asymptotes. Within it, Kahan's forms.
template <class T> DEVICE bool is_far(Complex<T> z) { return larger_part(z) > 1 / epsilon<T>; }

template <class T> __device__ Complex<T> acos(Complex<T> z) {
  if (is_far(z)) return {atan2(fabs(z.im), z.re), -copysign(log_abs(z) + T(LN2), z.im)};
  Complex<T> a = sqrt(Complex<T>{1 - z.re, -z.im}), b = sqrt(Complex<T>{1 + z.re, z.im});
  return {z.re == 0 ? T(PI / 2) : 2 * atan2(a.re, b.re), asinh(b.re * a.im - b.im * a.re)};
}

template <class T> __device__ Complex<T> asinh(Complex<T> z) {
  if (is_far(z)) return {copysign(log_abs(z) + T(LN2), z.re), atan2(z.im, fabs(z.re))};
  if (larger_part(z) < epsilon<T> && !complex::has_nan(z)) return z;
  Complex<T> a = sqrt(Complex<T>{1 + z.im, -z.re}), b = sqrt(Complex<T>{1 - z.im, z.re});
  return {asinh(a.re * b.im - b.re * a.im), z.im == 0 ? z.im : atan2(z.im, a.re * b.re - a.im * b.im)};
}

template <class T> __device__ Complex<T> atanh(Complex<T> z) {
  T x = fabs(z.re), y = fabs(z.im), re, im;
  if (larger_part(z) < epsilon<T> && !complex::has_nan(z)) return z;
  if (is_far(z)) {
    T half = hypot(x / 2, y / 2);
    re = isinf(half) ? 0 : x / 4 / half / half;
    im = y != y || (x != x && !isinf(y)) ? x + y : T(PI / 2) - (isinf(half) ? 0 : y / 4 / half / half);
  } else if (x == 1 && y < epsilon<T>) {  // The square of y may underflow.
    re = (T(LN2) - log(y)) / 2, im = y == 0 ? 0 : T(PI / 4);
  } else {
    re = x == 0 ? 0 : log1p(4 * x / fma(1 - x, 1 - x, y * y)) / 4;
    im = atan2(2 * y, fma(-y, y, (1 - x) * (1 + x))) / 2;
  }
  return {copysign(re, z.re), copysign(im, z.im)};
}

template <class T> DEVICE Complex<T> acosh(Complex<T> z) {
  Complex<T> w = acos(z);
  return {fabs(w.im), copysign(w.re, z.im)};
}

template <class T> DEVICE Complex<T> cos(Complex<T> z) { return cosh(times_i(z)); }
template <class T> DEVICE Complex<T> sin(Complex<T> z) { return over_i(sinh(times_i(z))); }
template <class T> DEVICE Complex<T> tan(Complex<T> z) { return over_i(tanh(times_i(z))); }
template <class T> DEVICE Complex<T> asin(Complex<T> z) { return over_i(asinh(times_i(z))); }
template <class T> DEVICE Complex<T> atan(Complex<T> z) { return over_i(atanh(times_i(z))); }

}  // namespace complex_math
