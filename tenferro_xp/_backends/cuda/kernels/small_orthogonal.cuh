// qr by Householder's reflections; eigh and svd by Jacobi's rotations.
#pragma once
#include "small_views.cuh"

// Jacobi's method converges quadratically, in under 10 sweeps as a rule. A column that is exactly
// dependent on the others takes about 10 more to vanish.
constexpr int MAX_SWEEPS = 60;

// Applies I - tau v v^H to the columns of `a` from `first` on.
DEVICE void reflect(Matrix a, int first, const Vector& v, T tau) {
  ACROSS(j, first, a.columns) v.subtract_from(a.column(j), tau * v.dot(a.column(j)));
}

// r takes the place of a. Until they are applied to q, the reflections' vectors are kept below the
// diagonal of a, and their factors tau on the diagonal of q.
DEVICE bool qr(Matrix a, Matrix q, Matrix) {
  const int m = a.rows, steps = m < a.columns ? m : a.columns;
  ACROSS(k, 0, steps) {
    const T corner = a(k, k);
    Vector v(a.column(k), k, m);
    bool reduced = is_zero(corner - T{real_part(corner)});
    ALONG(i, k + 1, m) reduced &= is_zero(v.at[i]);
    q(k, k) = T{};
    if (!reduced) {
      const R scale = v.rescale();
      const T alpha = corner / scale;
      const R beta = -copysign(sqrt(v.squared_length()), real_part(alpha));
      const T tau = (T{beta} - alpha) / beta, factor = divide(T{1}, alpha - T{beta});
      ALONG(i, k, m) v.at[i] = i == k ? T{1} : v.at[i] * factor;
      v.store(a.column(k));
      a(k, k) = T{beta * scale};
      q(k, k) = tau;
      reflect(a, k + 1, v, conjugate(tau));
    }
  }
  ACROSS(j, steps, q.columns) set_to_axis(q.column(j), j);
  ACROSS(step, 0, steps) {
    const int k = steps - 1 - step;
    const T tau = q(k, k);
    Vector v(a.column(k), k, m);
    ALONG(i, k, m) {
      if (i == k) v.at[i] = T{1};
      else a(i, k) = T{};
    }
    set_to_axis(q.column(k), k);
    reflect(q, k, v, tau);
  }
  return true;
}

// The rotation of two columns that makes [[alpha, gamma], [conjugate(gamma), beta]] diagonal.
struct Rotation {
  R cosine, shift;  // alpha falls by `shift`, and beta rises by it.
  T sine;

  static DEVICE bool needed(R alpha, R beta, T gamma, R tolerance_squared) {
    return squared(gamma) > fmax(tolerance_squared * fabs(alpha * beta), SMALLEST_NORMAL);
  }

  DEVICE Rotation(R alpha, R beta, T gamma) {
    const R gap = (beta - alpha) / 2;
    const T tangent = gamma / (gap + copysign(sqrt(squared(gamma, gap * gap)), gap));
    cosine = 1 / sqrt(squared(tangent, 1));
    sine = tangent * cosine;
    shift = real_part(conjugate(tangent) * gamma);
  }

  DEVICE void apply(T& x, T& y) const {
    const T old = x;
    x = multiply_add(conjugate(sine) * R(-1), y, old * cosine);
    y = multiply_add(sine, old, y * cosine);
  }

  // Rotates the copies x and y of two columns, and stores them.
  DEVICE void apply(Matrix a, int p, int q, Vector x, Vector y) const {
    ALONG(i, 0, a.rows) apply(x.at[i], y.at[i]);
    x.store(a.column(p));
    y.store(a.column(q));
  }

  DEVICE void apply(Matrix a, int p, int q) const {
    apply(a, p, q, Vector(a.column(p)), Vector(a.column(q)));
  }
};

// Brings the largest element near 1. Returns the factor taken out, or 0 if `a` is not finite.
DEVICE R rescale(Matrix a) {
  R largest = 0;
  bool finite = true;
  ACROSS(i, 0, a.rows) ALONG(j, 0, a.columns) {
    largest = fmax(largest, size_of(a(i, j)));
    finite &= is_finite(a(i, j));
  }
  const int exponent = exponent_of(largest);
  ACROSS(i, 0, a.rows) ALONG(j, 0, a.columns) a(i, j) = a(i, j) * power_of_two(-exponent);
  return finite ? power_of_two(exponent) : 0;
}

// Sorts a column of values by `order` * value, and the columns of x and y with them.
DEVICE void sort(Matrix values, R order, Matrix x, Matrix y) {
  ACROSS(k, 0, values.rows - 1) {
    int best = k;
    R least = order * real_part(values(k, 0));
    ALONG(i, k + 1, values.rows) {
      const R key = order * real_part(values(i, 0));
      if (key < least) best = i, least = key;
    }
    swap_rows(values, k, best);
    swap_rows(x.transposed(), k, best);
    swap_rows(y.transposed(), k, best);
  }
}

// Stands for vectors that nobody asked for: it has no rows, so work on its columns compiles away.
DEVICE Matrix unwanted(Matrix like) { return {like.data, 0, like.columns, 0, 0}; }

// Only the lower triangle is kept up to date.
DEVICE bool eigh(Matrix a, Matrix values, Matrix vectors) {
  const int n = a.rows;
  const auto get = [&](int i, int j) { return i > j ? T(a(i, j)) : conjugate(a(j, i)); };
  const auto set = [&](int i, int j, T x) {
    if (i > j) a(i, j) = x;
    else a(j, i) = conjugate(x);
  };
  ACROSS(i, 0, n) ALONG(j, i, n) a(i, j) = T{i == j ? real_part(a(i, i)) : 0};
  const R scale = rescale(a);
  if (scale == 0) return false;
  set_to_identity(vectors);
  bool converged = false;
#pragma unroll 1
  for (int sweep = 0; sweep < MAX_SWEEPS && !converged; ++sweep) {
    converged = true;
    ACROSS(p, 0, n - 1) ACROSS(q, p + 1, n) {
      const R alpha = real_part(a(p, p)), beta = real_part(a(q, q));
      const T gamma = conjugate(a(q, p));
      if (!Rotation::needed(alpha, beta, gamma, EPSILON * EPSILON)) continue;
      converged = false;
      T x[LONGEST] = {}, y[LONGEST] = {};
      ALONG(i, 0, n) x[i] = get(i, p), y[i] = get(i, q);
      const Rotation rotation(alpha, beta, gamma);
      ALONG(i, 0, n) {
        rotation.apply(x[i], y[i]);
        set(i, p, x[i]);
        set(i, q, y[i]);
      }
      a(p, p) = T{alpha - rotation.shift};
      a(q, q) = T{beta + rotation.shift};
      a(q, p) = T{};
      rotation.apply(vectors, p, q);
    }
  }
  ALONG(i, 0, n) values(i, 0) = a(i, i) * scale;
  sort(values, 1, vectors, unwanted(a));
  return converged;
}

DEVICE bool eigvalsh(Matrix a, Matrix values) { return eigh(a, values, unwanted(a)); }

// Rotates the columns of a tall `a` until they are orthogonal: their lengths are then its singular
// values. `right` becomes the transpose of vh.
DEVICE bool orthogonalize(Matrix a, Matrix values, Matrix right) {
  const int n = a.columns;
  const R scale = rescale(a);
  if (scale == 0) return false;
  set_to_identity(right);
  bool converged = false;
#pragma unroll 1
  for (int sweep = 0; sweep < MAX_SWEEPS && !converged; ++sweep) {
    converged = true;
    ACROSS(p, 0, n - 1) ACROSS(q, p + 1, n) {
      const Vector x(a.column(p)), y(a.column(q));
      const R alpha = x.squared_length(), beta = y.squared_length();
      const T gamma = x.dot(y.at);
      // The rounding error of gamma itself grows with the root of the number of rows.
      if (!Rotation::needed(alpha, beta, gamma, a.rows * EPSILON * EPSILON)) continue;
      converged = false;
      Rotation rotation(alpha, beta, gamma);
      rotation.apply(a, p, q, x, y);
      rotation.sine = conjugate(rotation.sine);
      rotation.apply(right, p, q);
    }
  }
  ACROSS(j, 0, n) {
    Vector x(a.column(j));
    const R size = x.rescale();
    values(j, 0) = T{sqrt(x.squared_length()) * size * scale};
  }
  return converged;
}

// Field by field: a choice between whole structs would keep the elements out of registers.
DEVICE Matrix choose(bool first, Matrix x, Matrix y) {
  return {first ? x.data : y.data, first ? x.rows : y.rows, first ? x.columns : y.columns,
          first ? x.down : y.down, first ? x.across : y.across};
}

DEVICE Matrix upright(Matrix a) { return choose(a.rows < a.columns, a.transposed(), a); }

DEVICE bool svdvals(Matrix a, Matrix values) {
  const Matrix tall = upright(a);
  const bool converged = orthogonalize(tall, values, unwanted(tall));
  sort(values, -1, unwanted(tall), unwanted(tall));
  return converged;
}

// Dividing each column by its length would give no vector for a zero singular value, and none
// beyond the n-th. Their QR factorization gives all of them, orthonormal whatever the rank.
DEVICE bool svd(Matrix a, Matrix u, Matrix values, Matrix vh) {
  const bool wide = a.rows < a.columns;
  const Matrix tall = upright(a), v = vh.transposed();
  const Matrix left = choose(wide, v, u), right = choose(wide, u, v);
  if (!orthogonalize(tall, values, right)) return false;
  sort(values, -1, tall, right);
  qr(tall, left, tall);
  ACROSS(j, 0, tall.columns) {
    const R sign = real_part(tall(j, j)) < 0 ? -1 : 1;
    ALONG(i, 0, left.rows) left(i, j) = left(i, j) * sign;
  }
  return true;
}
