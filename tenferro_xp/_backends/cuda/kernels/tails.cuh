// The incomplete gamma and beta functions, and the solver that inverts them.
#pragma once
#include "gammas.cuh"

namespace tails {

using gammas::log_gamma_ratio, gammas::polynomial, gammas::stirling_error, reals::PI, special::deviance;

// The mass of a distribution on each side of a point, each to its own relative precision, and the
// slope of the lower one against the logarithm of the point (for beta, of its odds).
struct Tails { f64 lower, upper, slope; };

constexpr f64 EPSILON = reals::epsilon<f64>;
// Below this shape nearly all the mass is at 0, and 1 - lower would lose the upper tail.
constexpr f64 SMALL_SHAPE = 0.25;
// No series or fraction needs this many terms: it only bounds the work on absurd operands.
constexpr int MAX_TERMS = 100000;

DEVICE Tails undefined() { return {not_a_number<f64>(), not_a_number<f64>(), 0}; }
DEVICE Tails from_lower(f64 lower, f64 slope = 0) { return {lower, 1 - lower, slope}; }
DEVICE Tails mirror(Tails t) { return {t.upper, t.lower, t.slope}; }

// For a lower tail of exp(logarithm) * (1 + correction).
DEVICE Tails from_logarithm(f64 logarithm, f64 correction, f64 slope) {
  f64 leading = exp(logarithm);
  return {fma(leading, correction, leading), -expm1(logarithm) - leading * correction, slope};
}

// b0 + a1 / (b1 + a2 / (b2 + ...)), where term(m, a, b) sets am and bm. Steed's method sums the
// differences between convergents, at one division a term.
template <class Term> DEVICE f64 continued_fraction(f64 b0, Term term) {
  f64 a, b;
  term(1, a, b);
  f64 ratio = 1 / b, change = a * ratio, sum = b0 + change;
  for (int m = 2; m < MAX_TERMS && fabs(change) > EPSILON / 8 * fabs(sum); ++m) {
    term(m, a, b);
    f64 carried = a * ratio;
    ratio = 1 / (b + carried);
    sum += change *= -carried * ratio;
  }
  return sum;
}

// Temme's uniform expansion (DLMF 8.12), for a above 200 and x within 30% of a.
DEVICE Tails gamma_near_mean(f64 a, f64 x, f64 exponent, f64 slope) {
  f64 root = copysign(sqrt(exponent), x - a), eta = root * sqrt(2 / a);
  f64 c0 = polynomial(eta, -0.33333333333333331, 0.083333333333333329, -0.014814814814814815,
      0.0011574074074074073, 0.00035273368606701942, -0.0001787551440329218, 3.9192631785224377e-05,
      -2.185448510679992e-06, -1.85406221071516e-06, 8.2967113409530865e-07,
      -1.7665952736826078e-07, 6.7078535434014984e-09, 1.0261809784240309e-08,
      -4.3820360184533529e-09);
  f64 c1 = polynomial(eta, -0.0018518518518519, -0.0034722222222222, 0.0026455026455026,
      -0.00099022633744856, 0.00020576131687243, -4.0187757201646e-07, -1.809855033449e-05,
      7.6491609160811e-06, -1.6120900894563e-06, 4.6471278028074e-09, 1.3786334469157e-07,
      -5.7525456035177e-08);
  f64 c2 = polynomial(eta, 0.0041335978836, -0.00268132716049, 0.000771604938272, 2.00938786008e-06,
      -0.000107366532264, 5.29234488291e-05, -1.27606351886e-05, 3.4235787341e-08,
      1.37219573091e-06);
  f64 c3 = polynomial(eta, 0.0006494341564, 0.0002294720936, -0.0004691894944, 0.0002677206321,
      -7.561801672e-05, -2.396505114e-07, 1.108265412e-05);
  f64 c4 = polynomial(eta, -0.00086188829, 0.00078403922, -0.00029907248, -1.4638453e-06,
      6.6414982e-05);
  f64 rest = exp(-exponent) * rsqrt(a) / sqrt(2 * PI) * polynomial(1 / a, c0, c1, c2, c3, c4);
  return {erfc(-root) / 2 - rest, erfc(root) / 2 + rest, slope};
}

OUTLINED Tails gamma(f64 a, f64 x) {
  if (!(a >= 0 && x >= 0) || (a == x && (a == 0 || isinf(a)))) return undefined();
  if (a == 0 || isinf(x)) return from_lower(1);
  if (x == 0 || isinf(a)) return from_lower(0);
  f64 exponent = deviance(a, x, a - x);
  f64 slope = sqrt(a / (2 * PI)) * exp(-exponent - stirling_error(a));  // x**a exp(-x) / gamma(a)
  if (a > 200 && fabs(x - a) < 0.3 * a) return gamma_near_mean(a, x, exponent, slope);
  if (x > a + 1) {
    if (slope == 0) return from_lower(1);
    auto term = [=](f64 m, f64& am, f64& bm) { am = m * (a - m), bm = x - a + (2 * m + 1); };
    return mirror(from_lower(slope / continued_fraction(x - a + 1, term), slope));
  }
  f64 term = 1, sum = 0;
  if (a < SMALL_SHAPE) {
    for (f64 n = 1; fabs(term) > EPSILON / 8; ++n) sum += (term *= -x / n) / (a + n);
    return from_logarithm(a * log(x) - log_gamma_ratio(1, a), a * sum, slope);
  }
  for (f64 n = 1; term > EPSILON / 8; ++n) sum += term *= x / (a + n);
  return from_lower(slope / a * (1 + sum), slope);
}

// For x below (a + 1) / (a + b + 2), where this converges quickly. gap is a - (a + b) x.
DEVICE Tails beta_below_mean(f64 a, f64 b, f64 x, f64 y, f64 gap, f64 slope) {
  if (a < SMALL_SHAPE) {
    f64 term = 1, sum = 0;
    for (f64 n = 1; fabs(term) > EPSILON / 8; ++n) sum += (term *= (n - b) * x / n) / (a + n);
    return from_logarithm(a * log(x) + log_gamma_ratio(b, a) - log_gamma_ratio(1, a), a * sum, slope);
  }
  if (slope == 0) return from_lower(0);
  // DiDonato and Morris's fraction, which does not cancel when x is near 1.
  auto term = [=](f64 m, f64& am, f64& bm) {
    f64 scaled = x / (a + (2 * m - 1)), shared = m * ((b - m) * scaled);
    am = (a + (m - 1)) * shared * ((a + b + (m - 1)) * scaled);
    bm = m + shared + (a + m) / (a + (2 * m + 1)) * (gap + 1 + m * (1 + y));
  };
  return from_lower(slope / continued_fraction(a / (a + 1) * (gap + 1), term), slope);
}

// For finite, positive shapes. y is 1 - x, given apart so that it keeps its precision.
OUTLINED Tails beta(f64 a, f64 b, f64 x, f64 y) {
  if (x == 0 || y == 0) return from_lower(y == 0);
  f64 n = a + b, gap = x < y ? fma(-n, x, a) : fma(n, y, -b), spread = sqrt(fmax(a, b) / n * fmin(a, b));
  f64 exponent = deviance(a, n * x, gap) + deviance(b, n * y, -gap);
  f64 errors = stirling_error(n) - stirling_error(a) - stirling_error(b);
  f64 slope = spread / sqrt(2 * PI) * exp(errors - exponent);  // x**a y**b / B(a, b)
  if (fmin(a, b) > 1e11) {  // A skewed normal is now as exact as the rounding of x allows.
    f64 z = (b - a) / n / (3 * spread) - copysign(sqrt(2 * exponent), gap);
    return {normcdf(z), normcdf(-z), slope};
  }
  bool above = gap < x - y;
  Tails t = beta_below_mean(above ? b : a, above ? a : b, above ? y : x, above ? x : y, above ? -gap : gap, slope);
  return above ? mirror(t) : t;
}

// The positive point at which tails_at gives the masses `lower` and `upper`. Its logarithm lies
// about `spread` from that of `centre`. Newton's method runs on logarithms of both the point and the
// smaller tail, where the curve is concave; bisection takes over where that tail underflows.
template <class F> DEVICE f64 solve(F tails_at, f64 lower, f64 upper, f64 centre, f64 spread) {
  constexpr f64 least = reals::smallest_normal<f64>, greatest = 1 / least;
  if (!(lower >= 0 && upper >= 0)) return not_a_number<f64>();
  if (lower == 0 || upper == 0) return lower == 0 ? 0 : infinity<f64>();
  f64 target = fmin(lower, upper), direction = lower < upper ? 1 : -1, low = 0, high = infinity<f64>();
  f64 point = centre * exp(direction * fmax(normcdfinv(target) * spread, -3.));
  for (int attempt = 0; attempt < 200; ++attempt) {
    point = fmin(fmax(point, least), greatest);
    Tails t = tails_at(point);
    f64 tail = lower < upper ? t.lower : t.upper, excess = direction * log(tail / target);
    if (point == (excess > 0 ? least : greatest)) return excess > 0 ? 0 : infinity<f64>();
    (excess > 0 ? high : low) = point;
    f64 step = -excess * (tail / t.slope), next = fabs(step) < 1 ? fma(point, expm1(step), point) : point * exp(step);
    if (fabs(excess) < 1e-9 || fabs(step) < 2 * EPSILON) return next == next ? next : point;
    if (high <= low * (1 + 2 * EPSILON)) break;
    next = next == next ? fmin(fmax(next, least), greatest) : low;
    point = next > low && next < high ? next : sqrt(fmax(low, least)) * sqrt(fmin(high, greatest));
  }
  return point;
}

}  // namespace tails
