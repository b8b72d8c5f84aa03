// A scan in which each thread walks down one column: for columns that are many or short.
#include "scan.cuh"

struct Params {
  const In* x;
  Out* out;
  void* unused;  // Where the tiled kernel has its board.
  i64 step, columns, length, inner, initial;
};

extern "C" __global__ void __launch_bounds__(THREADS, 4) kernel(Params p) {
  const i64 column = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (column >= p.columns) return;
  const i64 outer = column / p.inner;
  const i64 first = column + outer * (p.length - 1) * p.inner;
  const In* x = p.x + first * p.step;
  Out* out = p.out + first + outer * p.initial * p.inner;
  if (p.initial) {
    *out = initial_value();
    out += p.inner;
  }
  T total = neutral();
  for (i64 left = p.length; left > 0; left -= IN_FLIGHT) {
    const int count = left < IN_FLIGHT ? int(left) : IN_FLIGHT;
    In loaded[IN_FLIGHT] = {};
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++, x += p.inner * p.step)
      if (k < count) loaded[k] = *x;
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++, out += p.inner) {
      total = k == 0 && left == p.length ? widen(loaded[k]) : combine(total, widen(loaded[k]));
      if (k < count) *out = cast<Out>(total);
    }
  }
}
