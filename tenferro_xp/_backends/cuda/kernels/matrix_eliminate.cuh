// One panel of Gaussian elimination with partial pivoting on [a | b]. A block takes a matrix: it
// factors the panel's columns, then finishes the panel's rows in all the columns to their right.
// What lies below those rows is left to a matrix product.
constexpr int PANEL = 32, THREADS = 256;
typedef decltype(Value<T>::re) Real;

struct Params {
  T *a, *b;
  int* pivots;
  i64 count, n, columns, start;
};

struct Candidate {
  Real size;
  int row;

  DEVICE void consider(Candidate other) {
    if (other.size > size || (other.size == size && other.row < row)) *this = other;
  }
};

// Returns the row, from j down, of the column's largest element. NaN counts as infinite.
DEVICE int find_pivot(const T* column, int j, int n) {
  __shared__ Candidate of_warp[THREADS / WARP];
  Candidate best = {-1, j};
  for (int i = threadIdx.x; i < n; i += THREADS) {
    if (i < j) continue;
    Value<T> x = value(column[i]);
    best.consider({x.finite() ? fabs(x.re) + fabs(x.im) : infinity<Real>(), i});
  }
  for (int mask = WARP / 2; mask; mask /= 2) best.consider(shuffle_xor(best, mask));
  if (threadIdx.x % WARP == 0) of_warp[threadIdx.x / WARP] = best;
  __syncthreads();
  for (Candidate other : of_warp) best.consider(other);
  return best.row;
}

DEVICE void exchange(T* column, int i, int j) {
  T x = column[i];
  column[i] = column[j];
  column[j] = x;
}

extern "C" __global__ void __launch_bounds__(THREADS) kernel(Params p) {
  __shared__ T top[PANEL][PANEL];  // The panel's finished rows.
  __shared__ int swaps[PANEL];
  const int start = p.start, width = p.n - start < PANEL ? p.n - start : PANEL;
  for (i64 matrix = blockIdx.x; matrix < p.count; matrix += gridDim.x) {
    T* panel = p.a + (matrix * p.n + start) * p.n;
    for (int k = 0; k < width; k++) {
      int j = start + k, row = find_pivot(panel + k * p.n, j, p.n);
      if (threadIdx.x < width) {
        exchange(panel + threadIdx.x * p.n, j, row);
        top[k][threadIdx.x] = panel[threadIdx.x * p.n + j];
      }
      if (threadIdx.x == 0) p.pivots[matrix * p.n + j] = (swaps[k] = row) + 1;
      __syncthreads();
      Value<T> pivot = value(top[k][k]);
      if (pivot.re == 0 && pivot.im == 0) continue;
      // A thread keeps to the rows that it searches, so the next search needs no barrier.
      for (int i = threadIdx.x; i < p.n; i += THREADS) {
        if (i <= j) continue;
        Value<T> x[PANEL], ratio = value(panel[k * p.n + i]) / pivot;
#pragma unroll
        for (int c = 0; c < PANEL; c++) {
          if (c > k && c < width) x[c] = value(panel[c * p.n + i]);
        }
        ratio.store(panel + k * p.n + i);
#pragma unroll
        for (int c = 0; c < PANEL; c++) {
          if (c > k && c < width) (x[c] - ratio * value(top[k][c])).store(panel + c * p.n + i);
        }
      }
    }
    i64 rest = p.n - start - width;
    for (i64 c = threadIdx.x; c < rest + p.columns; c += THREADS) {
      T* column = c < rest ? panel + (width + c) * p.n : p.b + (matrix * p.columns + c - rest) * p.n;
      for (int k = 0; k < width; k++) exchange(column, start + k, swaps[k]);
      Value<T> x[PANEL];
#pragma unroll
      for (int k = 0; k < PANEL; k++) x[k] = k < width ? value(column[start + k]) : Value<T>{};
      // Shifting x keeps it in registers without unrolling this loop, which is slow to compile.
#pragma unroll 1
      for (int k = 0; k < width; k++) {
        Value<T> finished = x[0];
        finished.store(column + start + k);
#pragma unroll
        for (int i = 1; i < PANEL; i++) {
          if (k + i < width) x[i - 1] = x[i] - value(top[k + i][k]) * finished;
        }
      }
    }
    __syncthreads();
  }
}
