// A scaled copy of half spectra (batch, n0, n1, n2 / 2 + 1), in C order. The planes that are
// their own mirror image are made Hermitian, which drops what NumPy's inverse ignores.
struct Params {
  const T* in;
  T* out;
  i64 size, n0, n1, n2;
  f64 scale;
};

extern "C" __global__ void kernel(Params p) {
  i64 half = p.n2 / 2 + 1;
  decltype(T::re) scale = p.scale;
  FOR_EACH_THREAD(index, p.size) {
    Value<T> x = value(p.in[index]) * scale;
    i64 rest = index, k = take_digit(rest, half);
    if (k == 0 || 2 * k == p.n2) {
      i64 j = take_digit(rest, p.n1), i = take_digit(rest, p.n0);
      i64 row = (rest * p.n0 + (i ? p.n0 - i : 0)) * p.n1 + (j ? p.n1 - j : 0);
      i64 mirror = row * half + k;
      if (mirror == index) x.im = 0;
      else x = x * 0.5f + value(p.in[mirror]).conjugate() * scale * 0.5f;
    }
    x.store(p.out + index);
  }
}
