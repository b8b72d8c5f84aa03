// Sets `failed` if any matrix has a zero on its diagonal. cuSOLVER's own flag counts NaN as zero.
struct Params {
  const T* lu;
  int* failed;
  i64 count, n;
};

extern "C" __global__ void kernel(Params p) {
  FOR_EACH_THREAD(index, p.count * p.n) {
    Value<T> x = value(p.lu[index * p.n + index % p.n]);
    if (x.re == 0 && x.im == 0) atomicMax(p.failed, 1);
  }
}
