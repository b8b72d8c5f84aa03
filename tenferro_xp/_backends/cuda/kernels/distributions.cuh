// Distribution functions and quantiles, with SciPy's values at and beyond the ends of each domain.
#pragma once
#include "tails.cuh"

namespace distributions {

using tails::from_lower, tails::gamma, tails::solve, tails::Tails, tails::undefined;

OUTLINED f64 gamma_quantile(f64 a, f64 lower, f64 upper) {
  bool at_an_end = lower == 0 || upper == 0;
  if (!(a >= 0) || ((a == 0 || isinf(a)) && !at_an_end)) return not_a_number<f64>();
  return solve([=](f64 x) { return gamma(a, x); }, lower, upper, a, rsqrt(a));
}

DEVICE Tails beta(f64 a, f64 b, f64 x) {
  if (!(a >= 0 && b >= 0 && x >= 0 && x <= 1) || (a == b && (a == 0 || isinf(a)))) return undefined();
  if (a == 0 || isinf(b)) return from_lower(x > 0);
  if (b == 0 || isinf(a)) return from_lower(x == 1);
  return tails::beta(a, b, x, 1 - x);
}

DEVICE Tails beta_at_odds(f64 a, f64 b, f64 odds) {
  return tails::beta(a, b, isinf(odds) ? 1 : odds / (1 + odds), 1 / (1 + odds));
}

DEVICE bool are_shapes(f64 a, f64 b) { return a > 0 && b > 0 && isfinite(a + b); }

OUTLINED f64 beta_odds_quantile(f64 a, f64 b, f64 lower, f64 upper) {
  if (!are_shapes(a, b)) return not_a_number<f64>();
  return solve([=](f64 odds) { return beta_at_odds(a, b, odds); }, lower, upper, a / b, sqrt(1 / a + 1 / b));
}

DEVICE f64 beta_quantile(f64 a, f64 b, f64 lower, f64 upper) {
  f64 odds = beta_odds_quantile(a, b, lower, upper);
  return isinf(odds) ? 1 : odds / (1 + odds);
}

DEVICE Tails fisher(f64 dfn, f64 dfd, f64 x) {
  return are_shapes(dfn, dfd) && x >= 0 ? beta_at_odds(dfn / 2, dfd / 2, dfn / dfd * x) : undefined();
}

DEVICE f64 fisher_quantile(f64 dfn, f64 dfd, f64 p) { return beta_odds_quantile(dfn / 2, dfd / 2, p, 1 - p) * (dfd / dfn); }

// With this many degrees of freedom, Student's distribution is the normal one to the last bit.
constexpr f64 NORMAL_DF = 1e25;

// Of the absolute value of Student's variable.
DEVICE Tails folded_student(f64 df, f64 t) {
  constexpr f64 far = 1e100;  // Beyond it the square may overflow, and the tail is a power of t.
  f64 near = fmin(t, far);
  Tails result = beta_at_odds(0.5, df / 2, near * near / df);
  f64 decay = t > far ? pow(far / t, df) : 1;
  return {result.lower + result.upper * (1 - decay), result.upper * decay, 2 * result.slope * decay};
}

OUTLINED f64 student(f64 df, f64 t) {
  if (!(df > 0) || t != t) return not_a_number<f64>();
  if (df > NORMAL_DF) return normcdf(t);
  f64 tail = folded_student(df, fabs(t)).upper / 2;
  return t < 0 ? tail : 1 - tail;
}

OUTLINED f64 student_quantile(f64 df, f64 p) {
  if (!(df > 0 && p >= 0 && p <= 1)) return not_a_number<f64>();
  if (df > NORMAL_DF) return normcdfinv(p) + 0;
  f64 outside = 2 * fmin(p, 1 - p), normal = -normcdfinv(outside / 2);
  f64 guess = normal + normal * (normal * normal + 1) / (4 * df);
  return copysign(solve([=](f64 t) { return folded_student(df, t); }, 1 - outside, outside, guess, 0), p - 0.5);
}

}  // namespace distributions
