// The gamma function's relatives, in f64 whatever the dtype.
#pragma once
#include "special.cuh"

// One copy serves a whole kernel, however many times it is called there.
#define OUTLINED static __device__ __noinline__

namespace gammas {

using reals::PI;

// From here on, the terms that are kept of Stirling's series give full precision.
constexpr int ASYMPTOTIC = 10;

// The coefficients run from the constant term upward.
DEVICE f64 polynomial(f64, f64 c) { return c; }
template <class... Rest> DEVICE f64 polynomial(f64 x, f64 c, Rest... rest) { return fma(polynomial(x, rest...), x, c); }

// log(gamma(x)) less Stirling's approximation of it.
OUTLINED f64 stirling_error(f64 x) {
  if (x < ASYMPTOTIC) return lgamma(x) - (x - 0.5) * log(x) + x - 0.91893853320467274178;
  f64 u = 1 / x;
  return u * polynomial(u * u, 1. / 12, -1. / 360, 1. / 1260, -1. / 1680, 1. / 1188, -691. / 360360, 1. / 156);
}

// The slope of the chord from u to v of the series of log(x) - 1 / (2 x) - digamma(x) in 1 / x**2.
DEVICE f64 digamma_chord(f64 u, f64 v) {
  constexpr f64 terms[] = {1. / 12, -1. / 120, 1. / 252, -1. / 240, 1. / 132, -691. / 32760, 1. / 12};
  f64 value = 0, slope = 0;
#pragma unroll
  for (int k = 6; k >= 0; --k) value = fma(value, u, terms[k]), slope = fma(slope, v, value);
  return slope;
}

// The sum of that series, for x from ASYMPTOTIC.
DEVICE f64 digamma_error(f64 x) { return digamma_chord(0, 1 / (x * x)) / (x * x); }

// log(gamma(x + step) / gamma(x)) for positive operands, however small the step.
OUTLINED f64 log_gamma_ratio(f64 x, f64 step) {
  f64 shifted = 0;
  for (; x < ASYMPTOTIC; x += 1) shifted += special::log_ratio(x + step, x, step);
  f64 middle = x + step / 2;
  f64 errors = step < 1e-4 ? -step * digamma_error(middle) : stirling_error(x + step) - stirling_error(x);
  return (x - 0.5) * log1p(step / x) + step * (log(x + step) - 1) + errors - shifted;
}

OUTLINED f64 digamma(f64 x) {
  if (x == 0) return -1 / x;
  if (x < 0 && x == floor(x)) return not_a_number<f64>();
  f64 reflection = 0;
  if (x < 0) reflection = -PI * cospi(x) / sinpi(x), x = 1 - x;
  if (!(x < ASYMPTOTIC)) return reflection + log(x) - 0.5 / x - digamma_error(x);
  // As a difference from the value at the positive root, each term is small where the result is.
  constexpr f64 root = 1.4616321449683622, root_rest = 9.549995429965697e-17, far = root + ASYMPTOTIC;
  f64 distance = x - root - root_rest, numerator = 0.5, denominator = (x + ASYMPTOTIC) * far;
  for (int k = ASYMPTOTIC - 1; k >= 0; --k) {
    f64 term = (x + k) * (root + k);
    numerator = fma(numerator, term, denominator), denominator *= term;
  }
  f64 u = 1 / (far * far), v = 1 / ((x + ASYMPTOTIC) * (x + ASYMPTOTIC));
  f64 errors = (2 * far + distance) * u * v * digamma_chord(u, v);
  return reflection + (distance * (numerator / denominator + errors) + log1p(distance / far));
}

// The sum of (x + k)**-s over k from 0, for s > 1 and x > 0, by Euler and Maclaurin's formula.
OUTLINED f64 hurwitz_zeta(f64 s, f64 x) {
  constexpr f64 bernoulli[] = {1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730, 7. / 6, -3617. / 510};
  f64 sum = 0;
  for (; x < 2 * s + ASYMPTOTIC; x += 1) {
    f64 term = pow(x, -s);
    sum += term;
    if (term <= sum * 1e-18) return sum;
  }
  f64 rest = 1 / (s - 1) + 0.5 / x, factor = s / (2 * x * x);
#pragma unroll
  for (int k = 1; k <= 8; ++k) {
    rest += bernoulli[k - 1] * factor;
    factor *= (s + 2 * k - 1) * (s + 2 * k) / ((2 * k + 1) * (2 * k + 2) * x * x);
  }
  return sum + rest * pow(x, 1 - s);
}

OUTLINED f64 polygamma(f64 n, f64 x) {
  if (n == 0) return digamma(x);
  if (!(n > 0) || n != floor(n) || x != x) return not_a_number<f64>();
  f64 s = n + 1, sign = s == 2 * floor(s / 2) ? 1 : -1, part = x - floor(x);
  f64 zeta = x > 0 ? hurwitz_zeta(s, x)
           : !(part > 0) ? infinity<f64>()
           : hurwitz_zeta(s, part) + sign * hurwitz_zeta(s, ceil(x) - x) - sign * hurwitz_zeta(s, 1 - x);
  return sign * tgamma(s) * zeta;
}

DEVICE bool is_pole(f64 x) { return x <= 0 && x == floor(x); }

// The beta function as log(|B(a, b)|) and a sign.
struct SignedLog { f64 magnitude, sign; };

OUTLINED SignedLog log_beta(f64 a, f64 b) {
  if (a != a || b != b || a + b == -infinity<f64>()) return {not_a_number<f64>(), 1};
  f64 small = fmin(a, b), large = fmax(a, b), sign = 1;
  // Two poles cancel. SciPy takes that limit only for whole numbers that fit an int.
  if (is_pole(small) && small >= -0x1p31 && large > 0 && is_pole(small + large)) {
    sign = large == 2 * floor(large / 2) ? 1 : -1;
    f64 mirrored = 1 - small - large;
    small = fmin(mirrored, large), large = fmax(mirrored, large);
  }
  if (is_pole(small) || is_pole(large)) return {infinity<f64>(), 1};
  if (small > 0) return {isinf(large) ? -large : lgamma(small) - log_gamma_ratio(large, small), sign};
  f64 sum = small + large;
  if (is_pole(sum)) return {-infinity<f64>(), 1};
  if (sum > 0) return {lgamma(small) + log_gamma_ratio(sum, -small), special::gammasgn(small)};
  sign = special::gammasgn(small) * special::gammasgn(large) * special::gammasgn(sum);
  return {lgamma(small) + lgamma(large) - lgamma(sum), sign};
}

DEVICE f64 beta(f64 a, f64 b) {
  SignedLog result = log_beta(a, b);
  return result.sign * exp(result.magnitude);
}

}  // namespace gammas
