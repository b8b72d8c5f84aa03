// Complex arithmetic and NumPy's ordering of complex numbers.
#pragma once
#include "extrema.cuh"

template <class T> DEVICE Complex<T> operator-(Complex<T> a) { return {-a.re, -a.im}; }
template <class T> DEVICE Complex<T> operator+(Complex<T> a, Complex<T> b) { return {a.re + b.re, a.im + b.im}; }
template <class T> DEVICE Complex<T> operator-(Complex<T> a, Complex<T> b) { return {a.re - b.re, a.im - b.im}; }

// No fma, so that the product commutes and z * conj(z) is real.
template <class T> DEVICE Complex<T> operator*(Complex<T> a, Complex<T> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

namespace complex {

template <class T> DEVICE Complex<T> scale(Complex<T> z, T factor) { return {z.re * factor, z.im * factor}; }
template <class T> DEVICE bool has_nan(Complex<T> z) { return z.re != z.re || z.im != z.im; }
template <class T> DEVICE T larger_part(Complex<T> z) { return fmax(fabs(z.re), fabs(z.im)); }

// Between these, a sum of a few parts and its reciprocal are both normal numbers.
template <class T> constexpr T safe_low = is_same<T, f32> ? 0x1p-124 : 0x1p-1020;
template <class T> constexpr T safe_high = 1 / safe_low<T>;

// An even power of two that brings a part of this size into that range.
template <class T> DEVICE T safe_factor(T size) {
  return size > safe_high<T> ? T(0x1p-4) : size < safe_low<T> ? T(0x1p56) : T(1);
}

}  // namespace complex

// Smith's method, which squares nothing.
template <class T> DEVICE Complex<T> operator/(Complex<T> a, Complex<T> b) {
  if (fabs(b.re) < fabs(b.im)) a = {a.im, -a.re}, b = {b.im, -b.re};
  T size = fabs(b.re), largest = fmax(size, complex::larger_part(a));
  if (size < complex::safe_low<T> || largest > complex::safe_high<T>) {
    if (size == 0 && b.im == 0) return {a.re / size, a.im / size};
    T factor = complex::safe_factor(size < complex::safe_low<T> ? size : largest);
    a = complex::scale(a, factor), b = complex::scale(b, factor);
  }
  T ratio = b.im / b.re;
  return complex::scale(Complex<T>{a.re + a.im * ratio, a.im - a.re * ratio}, 1 / (b.re + b.im * ratio));
}

// By real part, then by imaginary part. Only != holds where there is a NaN.
template <class T> DEVICE bool operator==(Complex<T> a, Complex<T> b) { return a.re == b.re && a.im == b.im; }
template <class T> DEVICE bool operator!=(Complex<T> a, Complex<T> b) { return !(a == b); }
template <class T> DEVICE bool operator<(Complex<T> a, Complex<T> b) {
  return a.re == b.re ? a.im < b.im : a.re < b.re && a.im == a.im && b.im == b.im;
}
template <class T> DEVICE bool operator>(Complex<T> a, Complex<T> b) { return b < a; }
template <class T> DEVICE bool operator<=(Complex<T> a, Complex<T> b) { return a < b || a == b; }
template <class T> DEVICE bool operator>=(Complex<T> a, Complex<T> b) { return b <= a; }

namespace complex {

// An operand with a NaN wins. Ties go part by part, so that swapping the operands changes no bit.
template <class T> DEVICE Complex<T> maximum(Complex<T> a, Complex<T> b) {
  if (a > b || has_nan(a) > has_nan(b)) return a;
  if (b > a || has_nan(b) > has_nan(a)) return b;
  return {extrema::maximum(a.re, b.re), extrema::maximum(a.im, b.im)};
}

template <class T> DEVICE Complex<T> minimum(Complex<T> a, Complex<T> b) { return -maximum(-a, -b); }

template <class T> DEVICE Complex<T> sign(Complex<T> z) {
  if (has_nan(z) || (isinf(z.re) && isinf(z.im))) return {not_a_number<T>(), not_a_number<T>()};
  if (isinf(z.re)) return {copysign(T(1), z.re), 0};
  if (isinf(z.im)) return {0, copysign(T(1), z.im)};
  z = scale(z, safe_factor(larger_part(z)));
  T size = hypot(z.re, z.im);
  return size == 0 ? Complex<T>{0, 0} : Complex<T>{z.re / size, z.im / size};
}

}  // namespace complex
