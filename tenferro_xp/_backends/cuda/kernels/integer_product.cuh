// What the three integer matmul kernels share. T is bool or unsigned: modulo 2^bits, signed and
// unsigned products have the same bits, and only unsigned arithmetic may overflow.
#pragma once
#include "prelude.cuh"

typedef decltype(T() + 0u) Sum;  // u32, or u64 for u64.

// Both operands are described with k last: a is (batch, m, k) and b is (batch, n, k).
struct Operand {
  const T* data;
  i64 batch_stride, row_stride, k_stride;
};

// The k axis is cut into `splits` pieces of `depth`, which fits an int.
struct Product {
  void* out;
  i64 batch, m, n, k, splits, depth;
};

// Splits add into zeroed sums. Wrapping addition is associative, so their order changes nothing.
DEVICE void emit(const Product& p, i64 index, Sum sum) {
  if (p.splits == 1) static_cast<T*>(p.out)[index] = T(sum);
  else atomicAdd(static_cast<Sum*>(p.out) + index, Sum(T(sum)));
}

DEVICE int at_most(i64 size, i64 limit) { return size < limit ? size : limit; }

// The outputs, and the range of k, that a block is given.
struct Tile {
  i64 matrix, row, column, first;
  i64 corner;  // The index of the first output.
  int rows, columns, depth;
};

template <int ROWS, int COLUMNS> DEVICE Tile my_tile(const Product& p) {
  const u32 across = (p.n + COLUMNS - 1) / COLUMNS, down = (p.m + ROWS - 1) / ROWS;
  const u32 band = blockIdx.x / across, piece = band / down, batch = p.batch;
  const i64 matrix = piece % batch, first = piece / batch * p.depth;
  const i64 row = i64(band % down) * ROWS, column = i64(blockIdx.x % across) * COLUMNS;
  return {matrix, row, column, first, (matrix * p.m + row) * p.n + column,
          at_most(p.m - row, ROWS), at_most(p.n - column, COLUMNS), at_most(p.k - first, p.depth)};
}
