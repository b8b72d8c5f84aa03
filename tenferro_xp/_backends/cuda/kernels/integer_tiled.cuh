// Integer matmul in registers. A block of SIDE x SIDE threads computes ROWS x COLUMNS outputs,
// taking SIDE values of k at a step.
#include "integer_product.cuh"

struct Params {
  Product product;
  Operand a, b;
};

// One operand's part of a step, on its way from global memory through registers to shared memory.
template <int EXTENT> struct Panel {
  static constexpr int OWNED = EXTENT / SIDE;
  static constexpr int WIDEST = 16 / sizeof(Sum), RUN = OWNED < WIDEST ? OWNED : WIDEST;
  struct alignas(RUN * sizeof(Sum)) Run { Sum at[RUN]; };
  // The spare run spreads a column over the banks.
  typedef Run Shared[SIDE][EXTENT / RUN + 1];

  const T* source;
  i64 row_step, k_step;
  u32 row;
  int k, rows_left;
  T fetched[OWNED];

  // Neighbouring threads go along whichever axis is closer in memory.
  DEVICE Panel(const Operand& x, const Tile& tile, i64 first_row, int rows) {
    const auto size = [](i64 stride) { return stride < 0 ? -stride : stride; };
    const bool along_k = size(x.k_stride) < size(x.row_stride);
    row = along_k ? threadIdx.x / SIDE : threadIdx.x % SIDE;
    k = along_k ? threadIdx.x % SIDE : threadIdx.x / SIDE;
    rows_left = rows - row;
    source = x.data + tile.matrix * x.batch_stride + (first_row + row) * x.row_stride;
    source += (tile.first + k) * x.k_stride;
    row_step = SIDE * x.row_stride;
    k_step = SIDE * x.k_stride;
  }

  DEVICE void fetch_next(int depth_left) {
    const T* from = source;
    const int left = k < depth_left ? rows_left : 0;
    source += k_step;
#pragma unroll
    for (int i = 0; i < OWNED; ++i, from += row_step) fetched[i] = i * SIDE < left ? *from : T(0);
  }

  DEVICE void publish(Shared& shared) const {
#pragma unroll
    for (int i = 0; i < OWNED; ++i) {
      shared[k][row / RUN + i * SIDE / RUN].at[row % RUN] = fetched[i];
    }
  }

  // A thread owns runs that lie SIDE runs apart, so that a warp reads adjacent ones.
  static DEVICE int owned(int thread, int i) { return (i / RUN * SIDE + thread) * RUN + i % RUN; }

  static DEVICE void read(const Shared& shared, int k, int thread, Sum (&values)[OWNED]) {
#pragma unroll
    for (int i = 0; i < OWNED; i += RUN) {
      const Run run = shared[k][i / RUN * SIDE + thread];
#pragma unroll
      for (int j = 0; j < RUN; ++j) values[i + j] = run.at[j];
    }
  }
};

typedef Panel<ROWS> Left;
typedef Panel<COLUMNS> Right;

extern "C" __global__ void __launch_bounds__(SIDE * SIDE, 2) kernel(Params params) {
  __shared__ Left::Shared left_shared;
  __shared__ Right::Shared right_shared;
  const Product& p = params.product;
  const Tile tile = my_tile<ROWS, COLUMNS>(p);
  const int down = threadIdx.x / SIDE, across = threadIdx.x % SIDE;
  Left left(params.a, tile, tile.row, tile.rows);
  Right right(params.b, tile, tile.column, tile.columns);
  Sum sums[Left::OWNED][Right::OWNED] = {};

  left.fetch_next(tile.depth);
  right.fetch_next(tile.depth);
  for (int depth = tile.depth; depth > 0; depth -= SIDE) {
    left.publish(left_shared);
    right.publish(right_shared);
    __syncthreads();
    left.fetch_next(depth - SIDE);
    right.fetch_next(depth - SIDE);
#pragma unroll 2
    for (int k = 0; k < SIDE; ++k) {
      Sum x[Left::OWNED], y[Right::OWNED];
      Left::read(left_shared, k, down, x);
      Right::read(right_shared, k, across, y);
#pragma unroll
      for (int i = 0; i < Left::OWNED; ++i) {
#pragma unroll
        for (int j = 0; j < Right::OWNED; ++j) sums[i][j] += x[i] * y[j];
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < Left::OWNED; ++i) {
    const int row = Left::owned(down, i);
    if (row >= tile.rows) break;
#pragma unroll
    for (int j = 0; j < Right::OWNED; ++j) {
      const int column = Right::owned(across, j);
      if (column < tile.columns) emit(p, tile.corner + row * p.n + column, sums[i][j]);
    }
  }
}
