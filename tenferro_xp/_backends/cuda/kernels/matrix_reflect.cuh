// Q from Householder reflectors, for which no library has a batched call. A warp takes a column.
struct Params {
  const T *reflectors, *tau;
  T* q;
  i64 count, m, n, width;
};

extern "C" __global__ void kernel(Params p) {
  int lane = threadIdx.x % WARP;
  i64 k = p.m < p.n ? p.m : p.n;
  FOR_EACH_WARP(index, p.count * p.width) {
    i64 matrix = index / p.width, column = index % p.width;
    const Value<T> zero = {0, 0}, one = {1, 0};
    T* q = p.q + index * p.m;  // A lane only ever touches its own rows of it.
    for (i64 i = lane; i < p.m; i += WARP) (i == column ? one : zero).store(q + i);
    for (i64 j = column < k ? column : k - 1; j >= 0; j--) {
      const T* stored = p.reflectors + (matrix * p.n + j) * p.m;
      auto v = [&](i64 i) { return i < j ? zero : i == j ? one : value(stored[i]); };
      i64 first = j / WARP * WARP + lane;
      Value<T> dot = zero;
      for (i64 i = first; i < p.m; i += WARP) dot = dot + v(i).conjugate() * value(q[i]);
      for (int mask = WARP / 2; mask; mask /= 2) dot = dot + shuffle_xor(dot, mask);
      dot = dot * value(p.tau[matrix * k + j]);
      for (i64 i = first; i < p.m; i += WARP) (value(q[i]) - v(i) * dot).store(q + i);
    }
  }
}
