// The determinant, or its sign and logarithm, from LU factors. A warp takes a matrix, and keeps the
// product's exponent apart so that nothing overflows on the way.
typedef decltype(Value<T>::re) Real;
typedef Number<f64, is_complex<T>> Wide;

struct Params {
  const T *a, *lu;
  const char* pivots;
  T* out;
  Real* logarithms;  // Null for the determinant itself.
  i64 count, n, pivot_bytes;
};

struct Product {
  Wide mantissa;
  int exponent;

  DEVICE void multiply(Wide x, int power) {
    mantissa = mantissa * x.scaled(-x.exponent());
    exponent += power + x.exponent() + mantissa.exponent();
    mantissa = mantissa.scaled(-mantissa.exponent());
  }
};

extern "C" __global__ void kernel(Params p) {
  int lane = threadIdx.x % WARP;
  FOR_EACH_WARP(matrix, p.count) {
    Product product = {{1, 0}, 0};
    for (i64 i = lane; i < p.n; i += WARP) {
      Value<T> x = value(p.lu[(matrix * p.n + i) * p.n + i]);
      // The low half of a pivot comes first, and holds all of it.
      bool swapped = *(const int*)(p.pivots + (matrix * p.n + i) * p.pivot_bytes) != i + 1;
      product.multiply(Wide{x.re, x.im} * (swapped ? -1.0 : 1.0), 0);
    }
    for (int mask = WARP / 2; mask; mask /= 2) {
      Product other = shuffle_xor(product, mask);
      product.multiply(other.mantissa, other.exponent);
    }
    // cuSOLVER may turn a column of NaN into a zero pivot.
    bool has_nan = false;
    if (product.mantissa.re == 0 && product.mantissa.im == 0) {
      for (i64 i = lane; i < p.n * p.n; i += WARP) {
        Value<T> x = value(p.a[matrix * p.n * p.n + i]);
        has_nan |= isnan(x.re) || isnan(x.im);
      }
    }
    if (__ballot_sync(0xffffffffu, has_nan)) product.mantissa = {not_a_number<f64>(), 0};
    if (lane) continue;
    Wide x = product.mantissa;
    f64 size = hypot(x.re, x.im);
    if (size == 0) {
      x = {};
    } else if (!p.logarithms) {
      x = x.scaled(product.exponent);
    } else {
      x = {is_complex<T> ? x.re / size : copysign(1.0, x.re), is_complex<T> ? x.im / size : 0};
    }
    Value<T>{Real(x.re), Real(x.im)}.store(p.out + matrix);
    if (p.logarithms) p.logarithms[matrix] = log(2 * size) + (product.exponent - 1) * log(2.0);
  }
}
