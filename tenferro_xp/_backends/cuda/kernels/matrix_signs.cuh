// Gives a Cholesky QR the signs that Householder's method would. They are those that keep the
// pivots of an elimination of (top square of Q) - diag(signs) away from zero. One block.
struct Params {
  T* top;     // Overwritten.
  T* factor;  // Its columns take the signs.
  i64 n;
};

extern "C" __global__ void __launch_bounds__(1024) kernel(Params p) {
  int n = p.n, lane = threadIdx.x % WARP;
  for (int k = 0; k < n; k++) {
    Value<T> pivot = value(p.top[k * n + k]);
    decltype(pivot.re) sign = pivot.re < 0 ? 1 : -1;
    pivot.re -= sign;
    Value<T> inverse = Value<T>{1, 0} / pivot;
    for (int i = k + threadIdx.x; i < n; i += blockDim.x) {
      (value(p.factor[k * n + i]) * sign).store(p.factor + k * n + i);
    }
    for (int j = k + 1 + threadIdx.x / WARP; j < n; j += blockDim.x / WARP) {
      Value<T> ratio = value(p.top[j * n + k]) * inverse;
      for (int i = k + 1 + lane; i < n; i += WARP) {
        (value(p.top[j * n + i]) - value(p.top[k * n + i]) * ratio).store(p.top + j * n + i);
      }
    }
    __syncthreads();
  }
}
