// Sets `failed` if any matrix has a zero pivot. cuSOLVER also reports, and may store, a zero where it
// found only NaN to choose from; such a matrix is not singular, and its results are NaN.
struct Params {
  const T* lu;
  int* failed;
  i64 count, n;
};

extern "C" __global__ void kernel(Params p) {
  FOR_EACH_THREAD(index, p.count * p.n) {
    Value<T> x = value(p.lu[index * p.n + index % p.n]);
    if (x.re != 0 || x.im != 0) continue;
    const i64 pivot = index % p.n;
    const T* matrix = p.lu + (index - pivot) * p.n;
    bool has_nan = false;
    for (i64 k = 0; k < p.n; ++k) {
      const i64 places[] = {pivot * p.n + k, k * p.n + pivot, k * p.n + k};
      for (i64 place : places) has_nan |= isnan(value(matrix[place]).re);
    }
    if (!has_nan) atomicMax(p.failed, 1);
  }
}
