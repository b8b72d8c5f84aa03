// Integer matmul with too little reuse for tiles: `1 << lane_bits` neighbouring threads compute one
// split of one output, straight from global memory.
#include "integer_product.cuh"

struct Params {
  Product product;
  Operand a, b;
  i64 lane_bits;
};

extern "C" __global__ void kernel(Params params) {
  const Product& p = params.product;
  const Operand &a = params.a, &b = params.b;
  const int lanes = 1 << params.lane_bits, lane = threadIdx.x & (lanes - 1);
  const i64 item = (i64(blockIdx.x) * blockDim.x + threadIdx.x) >> params.lane_bits;
  const i64 outputs = p.batch * p.m * p.n, split = item / outputs, output = item - split * outputs;
  Sum sum = 0;
  if (split < p.splits) {
    const i64 line = output / p.n, column = output - line * p.n;
    const i64 matrix = line / p.m, row = line - matrix * p.m;
    const i64 first = split * p.depth, last = first + at_most(p.k - first, p.depth);
    const T* x = a.data + matrix * a.batch_stride + row * a.row_stride;
    const T* y = b.data + matrix * b.batch_stride + column * b.row_stride;
#pragma unroll 8
    for (i64 k = first + lane; k < last; k += lanes) {
      sum += Sum(x[k * a.k_stride]) * Sum(y[k * b.k_stride]);
    }
  }
  for (int mask = lanes / 2; mask; mask /= 2) sum += shuffle_xor(sum, mask);
  if (split < p.splits && lane == 0) emit(p, output, sum);
}
