// Rewrites an operand as the slabs that integer_wmma.cuh reads, one slab of each plane to a block.
//
// Plane i holds byte i of every element. A slab is EXTENT rows by DEPTH values of k, padded with
// zeros, and is stored as [DEPTH / 16][EXTENT][16], so that each 16 x 16 fragment is contiguous.
// Slabs are in the order [matrix][band of rows][step of k][plane].
#include "integer_product.cuh"

struct Params {
  u32* out;
  Operand x;
  i64 rows, k;
};

constexpr int PLANES = sizeof(T), WORDS = EXTENT * DEPTH / 4;

extern "C" __global__ void kernel(Params p) {
  const u32 steps = (p.k + DEPTH - 1) / DEPTH, bands = (p.rows + EXTENT - 1) / EXTENT;
  const i64 step = blockIdx.x % steps, band = blockIdx.x / steps % bands;
  const T* matrix = p.x.data + blockIdx.x / steps / bands * p.x.batch_stride;
  u32* slabs = p.out + i64(blockIdx.x) * PLANES * WORDS;
#pragma unroll 4
  for (int i = 0; i < WORDS; i += THREADS) {
    const u32 word = i + threadIdx.x;
    const i64 row = band * EXTENT + word / 4 % EXTENT;
    const i64 k = step * DEPTH + word / (4 * EXTENT) * 16 + word % 4 * 4;
    u32 planes[PLANES] = {};
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const bool inside = row < p.rows && k + j < p.k;
      const u32 value = inside ? matrix[row * p.x.row_stride + (k + j) * p.x.k_stride] : 0;
#pragma unroll
      for (int plane = 0; plane < PLANES; ++plane) {
        planes[plane] |= (value >> 8 * plane & 255) << 8 * j;
      }
    }
#pragma unroll
    for (int plane = 0; plane < PLANES; ++plane) slabs[plane * WORDS + word] = planes[plane];
  }
}
