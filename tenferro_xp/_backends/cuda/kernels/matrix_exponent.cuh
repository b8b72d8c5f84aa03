// Raises each matrix's exponent to that of its largest element, and flags one that is not finite.
struct Params {
  Source<T> source;
  int *exponents, *flags;
  i64 size;
};

extern "C" __global__ void kernel(Params p) {
  FOR_EACH_THREAD(index, p.size) {
    i64 matrix = index, j = take_digit(matrix, p.source.columns);
    i64 i = take_digit(matrix, p.source.rows);
    Value<T> x = p.source.at(matrix, i, j);
    int exponent = x.re == 0 && x.im == 0 ? 0 : x.exponent() + EXPONENT_BIAS;
    if (!x.finite()) atomicMax(p.flags + matrix, 1);
    // Looking first spares nearly all of the atomics.
    if (exponent > *(volatile int*)(p.exponents + matrix)) atomicMax(p.exponents + matrix, exponent);
  }
}
