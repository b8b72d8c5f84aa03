// det, slogdet, inv and solve by elimination with partial pivoting, and Cholesky's factor.
// Like every factorization of small_matrices.cuh, each returns whether it succeeded.
#pragma once
#include "small_views.cuh"

// Makes `a` upper triangular, and does the same to the rows of `b`. Returns the permutation's sign.
DEVICE R eliminate(Matrix a, Matrix b) {
  R sign = 1;
  ACROSS(k, 0, a.rows - 1) {
    int best = k;
    R largest = 0;
    ALONG(i, k, a.rows) {
      const R size = size_of(a(i, k));
      if (size > largest || size != size) best = i, largest = size;
    }
    swap_rows(a, k, best);
    swap_rows(b, k, best);
    sign = best == k ? sign : -sign;
    const T pivot = largest == 0 ? T{1} : T(a(k, k));
    const Vector left(a.row(k), k + 1, a.columns), right(b.row(k));
    ACROSS(i, k + 1, a.rows) {
      const T factor = divide(a(i, k), pivot);
      left.subtract_from(a.row(i), factor);
      right.subtract_from(b.row(i), factor);
    }
  }
  return sign;
}

// The determinant as fraction * 2^exponent, so that no partial product overflows or underflows.
struct Determinant {
  T fraction;
  int exponent = 0;

  DEVICE T take_exponent(T x) {
    const int taken = exponent_of(size_of(x));
    exponent += taken;
    return x * power_of_two(-taken);
  }

  DEVICE explicit Determinant(Matrix a) {
    fraction = T{eliminate(a, {a.data, a.rows, 0, 0, 0})};
    ACROSS(k, 0, a.rows) fraction = take_exponent(fraction * take_exponent(a(k, k)));
  }
};

DEVICE bool det(Matrix a, Matrix result) {
  const Determinant d(a);
  result(0, 0) = is_zero(d.fraction) ? T{} : times_power_of_two(d.fraction, d.exponent);
  return true;
}

DEVICE bool slogdet(Matrix a, Matrix sign, Matrix logarithm) {
  const Determinant d(a);
  sign(0, 0) = is_zero(d.fraction) ? T{} : direction(d.fraction);
  logarithm(0, 0) = T{fma(R(d.exponent), R(0.6931471805599453), log(squared(d.fraction)) / 2)};
  return true;
}

// The solution takes the place of b.
DEVICE bool solve(Matrix a, Matrix b, Matrix) {
  eliminate(a, b);
  bool regular = true;
  ACROSS(step, 0, a.rows) {
    const int k = a.rows - 1 - step;
    const T pivot = a(k, k);
    regular &= !is_zero(pivot);
    Vector x(b.row(k));
    ALONG(j, 0, b.columns) x.at[j] = divide(x.at[j], pivot);
    x.store(b.row(k));
    ACROSS(i, 0, k) x.subtract_from(b.row(i), a(i, k));
  }
  return regular;
}

DEVICE bool inv(Matrix a, Matrix inverse) {
  set_to_identity(inverse);
  return solve(a, inverse, inverse);
}

// The factor takes the place of a.
DEVICE bool cholesky(Matrix a, Matrix) {
  bool definite = true;
  ACROSS(k, 0, a.rows) {
    const Vector known(a.row(k), 0, k);
    const R pivot = real_part(a(k, k)) - known.squared_length(), root = sqrt(pivot);
    definite &= !(pivot <= 0);
    a(k, k) = T{root};
    ACROSS(i, k + 1, a.rows) {
      a(i, k) = (a(i, k) - known.dot(a.row(i))) / root;
      a(k, i) = T{};
    }
  }
  return definite;
}
