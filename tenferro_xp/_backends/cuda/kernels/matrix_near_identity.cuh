// Flags a Gram matrix unless, by Gershgorin's theorem, its eigenvalues are within 1/2 of 1.
struct Params {
  const T* gram;
  int* flag;
  i64 n;
};

extern "C" __global__ void kernel(Params p) {
  FOR_EACH_THREAD(index, p.n * p.n) {
    Value<T> x = value(p.gram[index]);
    f64 distance = fabs(x.re - (index % (p.n + 1) == 0)) + fabs(x.im);
    if (!(distance * p.n < 0.5)) atomicMax(p.flag, 1);
  }
}
