// Integer matmul on the tensor cores, from the slabs of integer_planes.cuh. A block computes
// EXTENT x EXTENT outputs, and each of its warps 64 x 32 of them.
//
// Wider elements are multiplied byte by byte, as on paper: planes i and j weigh 256^(i + j), and
// the pairs that weigh 2^bits or more vanish. The rest are summed by Horner's rule.
#include "integer_product.cuh"
#include "wmma.cuh"

struct alignas(16) Bytes { u32 words[4]; };

struct Slabs {
  const Bytes* data;
  i64 bands_per_matrix;  // 0 if the whole stack shares one matrix.
};

struct Params {
  Product product;
  Slabs a, b;
};

constexpr int PLANES = sizeof(T), SLAB = EXTENT * DEPTH / 16, CARRIED = SLAB / THREADS;
constexpr int DOWN = 4, ACROSS = 2;  // A warp's fragments.
constexpr int WARPS_ACROSS = EXTENT / (16 * ACROSS), WARPS = THREADS / 32;
constexpr int PITCH = 16 * ACROSS + 8;  // Rows of results start in different banks.
static_assert(WARPS / WARPS_ACROSS * 16 * DOWN == EXTENT && 16 * ACROSS == 32);

union alignas(128) Shared {
  Bytes slabs[2][2][SLAB];  // Two steps of two operands.
  u32 results[WARPS][16][PITCH];
};

extern "C" __global__ void __launch_bounds__(THREADS, 2) kernel(Params params) {
  __shared__ Shared shared;
  const Product& p = params.product;
  const Tile tile = my_tile<EXTENT, EXTENT>(p);
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int top = warp / WARPS_ACROSS * 16 * DOWN, left = warp % WARPS_ACROSS * 16 * ACROSS;
  const int steps = (tile.depth + DEPTH - 1) / DEPTH;
  const auto first_slab = [&](const Slabs& x, i64 row) {
    const i64 band = tile.matrix * x.bands_per_matrix + row / EXTENT;
    const i64 step = band * ((p.k + DEPTH - 1) / DEPTH) + tile.first / DEPTH;
    return x.data + step * PLANES * SLAB + threadIdx.x;
  };
  const Bytes *a = first_slab(params.a, tile.row), *b = first_slab(params.b, tile.column);

  Sums sums[DOWN][ACROSS] = {};
  int turn = 0;
#pragma unroll 1
  for (int weight = PLANES - 1; weight >= 0; --weight) {
#pragma unroll
    for (int i = 0; i < DOWN * ACROSS; ++i) {
#pragma unroll
      for (u32& sum : sums[i / ACROSS][i % ACROSS].at) sum <<= 8;
    }
#pragma unroll 1
    for (int plane = 0; plane <= weight; ++plane) {
      const Bytes* next[2] = {a + plane * SLAB, b + (weight - plane) * SLAB};
      Bytes carried[2][CARRIED];
      const auto fetch = [&] {
#pragma unroll
        for (int x = 0; x < 2; ++x) {
#pragma unroll
          for (int i = 0; i < CARRIED; ++i) carried[x][i] = next[x][i * THREADS];
          next[x] += PLANES * SLAB;
        }
      };
      fetch();
      // One barrier is enough: by the time a buffer is written again, every warp has passed the
      // barrier of the step between, and so has finished reading it.
#pragma unroll 1
      for (int step = 1; step <= steps; ++step, turn ^= 1) {
#pragma unroll
        for (int i = 0; i < 2 * CARRIED; ++i) {
          shared.slabs[turn][i % 2][i / 2 * THREADS + threadIdx.x] = carried[i % 2][i / 2];
        }
        __syncthreads();
        if (step < steps) fetch();
        const u8* x = reinterpret_cast<const u8*>(shared.slabs[turn][0] + top);
        const u8* y = reinterpret_cast<const u8*>(shared.slabs[turn][1] + left);
#pragma unroll
        for (int k = 0; k < DEPTH; k += 16) {
          Fragment columns[ACROSS];
#pragma unroll
          for (int j = 0; j < ACROSS; ++j) columns[j] = load_right(y + k * EXTENT + j * 256);
#pragma unroll
          for (int i = 0; i < DOWN; ++i) {
            const Fragment rows = load_left(x + k * EXTENT + i * 256);
#pragma unroll
            for (int j = 0; j < ACROSS; ++j) multiply_add(sums[i][j], rows, columns[j]);
          }
        }
      }
    }
  }
  __syncthreads();

  auto& results = shared.results[warp];
  const int column = left + lane, rows = column < tile.columns ? tile.rows : 0;
#pragma unroll
  for (int i = 0; i < DOWN; ++i) {
#pragma unroll
    for (int j = 0; j < ACROSS; ++j) store_rows(results[0] + 16 * j, PITCH, sums[i][j]);
    __syncwarp();
#pragma unroll 4
    for (int r = 0; r < 16; ++r) {
      const int row = top + 16 * i + r;
      if (row < rows) emit(p, tile.corner + row * p.n + column, results[r][lane]);
    }
    __syncwarp();
  }
}
