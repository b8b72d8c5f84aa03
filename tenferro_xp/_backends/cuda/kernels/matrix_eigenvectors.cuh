// Complex eigenvectors in C order, from LAPACK's packing for real matrices: the two columns of a
// conjugate pair hold the real and the imaginary part of its first vector.
struct Params {
  const T* packed;
  const Complex<T>* values;
  Complex<T>* out;
  i64 size, n;
};

extern "C" __global__ void kernel(Params p) {
  FOR_EACH_THREAD(index, p.size) {
    i64 matrix = index, j = take_digit(matrix, p.n), i = take_digit(matrix, p.n);
    const T* x = p.packed + (matrix * p.n + j) * p.n + i;
    T side = p.values[matrix * p.n + j].im;
    Complex<T> z = {*x, 0};
    if (side > 0 && j + 1 < p.n) z = {*x, x[p.n]};
    if (side < 0 && j > 0) z = {x[-p.n], -*x};
    p.out[index] = z;
  }
}
