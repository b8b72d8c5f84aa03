// The math functions that CUDA has and libm lacks, worked out in long double.
#include <math.h>

typedef long double Wide;

static const Wide PI = 3.141592653589793238462643383279502884L;

// sin(pi x) for x in [-1, 1].
static Wide sin_of_turn(Wide x) { return sinl(PI * (fabsl(x) > 0.5L ? copysignl(1, x) - x : x)); }

static Wide scaled_erfc(Wide x) {
  if (x < 25) return expl(x * x) * erfcl(x);
  Wide term = 1, sum = 1;
  for (int k = 1; k < 20; ++k) sum += term *= (1 - 2 * k) / (2 * x * x);
  return sum / (x * sqrtl(PI));
}

// Both inverses use Newton's method on a concave function, where it cannot diverge.
static Wide central_inverse(Wide y) {
  Wide x = y * sqrtl(PI) / 2;
  for (int k = 0; k < 7 && x != 0; ++k) x -= (erfl(x) - y) * expl(x * x) * sqrtl(PI) / 2;
  return x;
}

static Wide inverse_erfc(Wide y) {
  if (!(y > 0 && y < 2)) return y == 0 ? INFINITY : y == 2 ? -INFINITY : NAN;
  if (y > 1.5L) return -inverse_erfc(2 - y);
  if (y > 0.5L) return central_inverse(1 - y);
  Wide x = sqrtl(-logl(y));
  for (int k = 0; k < 8; ++k) x += logl(erfcl(x) / y) * scaled_erfc(x) * sqrtl(PI) / 2;
  return x;
}

static Wide bessel_i(int order, Wide x) {
  Wide term = order ? x / 2 : 1, sum = term;
  if (!(fabsl(x) < 1000)) return order ? x * INFINITY : fabsl(x) * INFINITY;
  for (int k = 1; fabsl(term) > 1e-22L * fabsl(sum); ++k)
    sum += term *= x * x / (4.0L * k * (k + order));
  return sum;
}

extern "C" {
double emulated_rsqrt(double x) { return 1 / sqrtl(x); }
double emulated_rcbrt(double x) { return 1 / cbrtl(x); }
double emulated_sinpi(double x) {
  return isfinite(x) && x == rint(x) ? copysign(0, x) : sin_of_turn(remainderl(x, 2));
}
double emulated_cospi(double x) { return sin_of_turn(0.5L - fabsl(remainderl(x, 2))); }
double emulated_erfcx(double x) { return scaled_erfc(x); }
double emulated_erfcinv(double y) { return inverse_erfc(y); }
double emulated_erfinv(double y) {
  return fabs(y) < 0.5 ? central_inverse(y) : copysignl(inverse_erfc(1 - fabsl(y)), y);
}
double emulated_normcdf(double x) { return erfcl(-x / sqrtl(2)) / 2; }
double emulated_normcdfinv(double p) { return 0 - sqrtl(2) * inverse_erfc(2.0L * p); }
double emulated_cyl_bessel_i0(double x) { return bessel_i(0, x); }
double emulated_cyl_bessel_i1(double x) { return bessel_i(1, x); }
}
