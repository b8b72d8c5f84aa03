// One thread's matrices, and the operations on their rows and columns.
//
// Loops along a line always unroll, to LONGEST guarded steps, so a Vector is always in registers.
// Loops across lines unroll only IN_REGISTERS, where every index has to be a constant.
#pragma once
#include "small_numbers.cuh"

constexpr int UNROLLED_STEPS = IN_REGISTERS ? LONGEST : 1;

#define ALONG(i, first, last) \
  _Pragma("unroll") for (int i = 0; i < LONGEST; ++i) if (i >= (first) && i < (last))
#define ACROSS(i, first, last)                                                               \
  _Pragma("unroll UNROLLED_STEPS") for (int i = IN_REGISTERS ? 0 : (first);                  \
                                        i < (IN_REGISTERS ? LONGEST : (last)); ++i)          \
  if (i >= (first) && i < (last))

struct Line {
  T* data;
  int size, step;
  DEVICE T& operator[](int i) const { return data[i * step]; }
};

struct Matrix {
  T* data;
  int rows, columns, down, across;
  DEVICE T& operator()(int i, int j) const { return data[i * down + j * across]; }
  DEVICE Line row(int i) const { return {data + i * down, columns, across}; }
  DEVICE Line column(int j) const { return {data + j * across, rows, down}; }
  DEVICE Matrix transposed() const { return {data, columns, rows, across, down}; }
};

// A copy of the elements [first, last) of a line.
struct Vector {
  T at[LONGEST] = {};
  int first, last;

  DEVICE Vector(Line x, int first, int last) : first(first), last(last) {
    ALONG(i, first, last) at[i] = x[i];
  }
  DEVICE explicit Vector(Line x) : Vector(x, 0, x.size) {}

  DEVICE void store(Line x) const { ALONG(i, first, last) x[i] = at[i]; }

  // The sum of conjugate(this) * x.
  template <class X> DEVICE T dot(const X& x) const {
    T sum = {};
    ALONG(i, first, last) sum = multiply_add(conjugate(at[i]), x[i], sum);
    return sum;
  }

  // x -= this * factor. The product is rounded, so that more proportional rows cancel exactly.
  DEVICE void subtract_from(Line x, T factor) const {
    ALONG(i, first, last) x[i] = x[i] - at[i] * factor;
  }

  DEVICE R squared_length() const {
    R sum = 0;
    ALONG(i, first, last) sum = squared(at[i], sum);
    return sum;
  }

  // Brings the largest element near 1, so that squares are safe. Returns the factor taken out.
  DEVICE R rescale() {
    R largest = 0;
    ALONG(i, first, last) largest = fmax(largest, size_of(at[i]));
    const int exponent = exponent_of(largest);
    ALONG(i, first, last) at[i] = at[i] * power_of_two(-exponent);
    return power_of_two(exponent);
  }
};

DEVICE void set_to_axis(Line x, int axis) { ALONG(i, 0, x.size) x[i] = T{R(i == axis)}; }

DEVICE void set_to_identity(Matrix a) { ACROSS(i, 0, a.rows) set_to_axis(a.row(i), i); }

// Exchanges row k with the row `other` >= k, which depends on the data.
DEVICE void swap_rows(Matrix a, int k, int other) {
  if constexpr (IN_REGISTERS) {
    ACROSS(i, k + 1, a.rows) ALONG(j, 0, a.columns) {
      const T x = a(k, j), y = a(i, j);
      a(k, j) = i == other ? T(y) : T(x);
      a(i, j) = i == other ? T(x) : T(y);
    }
  } else if (other != k) {
    const Vector x(a.row(k)), y(a.row(other));
    x.store(a.row(other));
    y.store(a.row(k));
  }
}
