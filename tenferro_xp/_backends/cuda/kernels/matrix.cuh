// What the kernels around the vendor libraries share. Matrices lie by columns unless said otherwise.
#pragma once
#include "prelude.cuh"

constexpr int WARP = 32;

#define FOR_EACH_THREAD(i, n) \
  for (i64 i = i64(blockIdx.x) * blockDim.x + threadIdx.x; i < (n); i += i64(gridDim.x) * blockDim.x)
#define FOR_EACH_WARP(i, n)                                                    \
  for (i64 i = (i64(blockIdx.x) * blockDim.x + threadIdx.x) / WARP; i < (n); \
       i += i64(gridDim.x) * blockDim.x / WARP)

// Code is written once, for complex numbers; for real ones the compiler drops the other half.
template <class R, bool complex> struct Number {
  R re, im;

  static DEVICE Number of(R x) { return {x, 0}; }
  static DEVICE Number of(Complex<R> x) { return {x.re, x.im}; }
  DEVICE void store(R* to) const { *to = re; }
  DEVICE void store(Complex<R>* to) const { *to = {re, im}; }

  DEVICE Number conjugate() const { return {re, complex ? -im : 0}; }
  DEVICE Number scaled(int power) const { return {ldexp(re, power), complex ? ldexp(im, power) : 0}; }
  DEVICE bool finite() const { return re - re == 0 && im - im == 0; }
  DEVICE int exponent() const {
    int power = 0;
    if (finite()) frexp(fmax(fabs(re), fabs(im)), &power);
    return power;
  }
  DEVICE Number operator+(Number y) const { return {re + y.re, complex ? im + y.im : 0}; }
  DEVICE Number operator-(Number y) const { return {re - y.re, complex ? im - y.im : 0}; }
  DEVICE Number operator*(R y) const { return {re * y, complex ? im * y : 0}; }
  DEVICE Number operator*(Number y) const {
    if (!complex) return {re * y.re, 0};
    return {re * y.re - im * y.im, re * y.im + im * y.re};
  }
  // x / x is exactly 1, so that equal rows cancel exactly.
  DEVICE Number operator/(Number y) const {
    if (!complex) return {re / y.re, 0};
    Number unit = y.scaled(-y.exponent()), x = scaled(-y.exponent()) * unit.conjugate();
    R norm = (unit * unit.conjugate()).re;
    return {x.re / norm, x.im / norm};
  }
};

template <class T> struct NumberOf { typedef Number<T, false> type; };
template <class R> struct NumberOf<Complex<R>> { typedef Number<R, true> type; };
template <class T> using Value = typename NumberOf<T>::type;
template <class T> DEVICE Value<T> value(T x) { return Value<T>::of(x); }

// Added to an exponent so that it is positive, and 0 can stand for a matrix of zeros.
constexpr int EXPONENT_BIAS = 2048;

enum Keep { ALL, LOWER, UPPER, HERMITIAN };

// A strided stack, read through a mask, and continued beyond its edges as an identity matrix.
template <class T> struct Source {
  const T* data;
  i64 step, down, across, rows, columns;
  int keep, conjugated;

  DEVICE Value<T> at(i64 matrix, i64 i, i64 j) const {
    Value<T> x = {};
    if (i >= rows || j >= columns) {
      x.re = i == j;
    } else if (keep == HERMITIAN && i <= j) {
      x = value(data[matrix * step + j * down + i * across]).conjugate();
      if (i == j) x.im = 0;
    } else if (!(keep == LOWER && i < j) && !(keep == UPPER && i > j)) {
      x = value(data[matrix * step + i * down + j * across]);
    }
    return conjugated ? x.conjugate() : x;
  }
};

// Splits off the fastest digit of `index`. A 64-bit division costs several times a 32-bit one.
DEVICE i64 take_digit(i64& index, i64 extent) {
  i64 rest = (index | extent) >> 32 ? index / extent : u32(index) / u32(extent);
  i64 digit = index - rest * extent;
  index = rest;
  return digit;
}
