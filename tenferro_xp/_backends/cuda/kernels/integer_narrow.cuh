// Narrows the sums of a split integer matmul to its dtype: atomics are no narrower than 32 bits.
#include "integer_product.cuh"

struct Params {
  T* out;
  const Sum* sums;
  i64 size;
};

extern "C" __global__ void kernel(Params p) {
  const i64 i = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < p.size) p.out[i] = T(p.sums[i]);
}
