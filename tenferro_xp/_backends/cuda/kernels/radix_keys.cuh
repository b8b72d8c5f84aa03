// Before and after a radix sort, which orders ascending and ties -0.0 with 0.0, but would scatter
// NaNs by their bits. All NaNs become one key, and afterwards get their own bits back, in order.
// A block takes `piece` consecutive elements.
#include "block.cuh"

struct Params {
  const T* x;
  T* keys;
  i64* tally;  // The NaNs in each piece.
  i64 size, piece;
  bool descending, restore;
};

constexpr int IN_FLIGHT = 8;

template <class U> DEVICE U reversed(U x) {
  if constexpr (is_real<U>) return -x;
  else return U(~x);
}

// Writes the keys of [begin, end), and returns how many NaNs this thread met.
template <class U> DEVICE i64 encode(const U* x, U* keys, i64 begin, i64 end, bool descending) {
  i64 nans = 0;
  for (i64 at = begin + threadIdx.x; at < end; at += IN_FLIGHT * THREADS) {
    U loaded[IN_FLIGHT] = {};
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
      if (at + k * THREADS < end) loaded[k] = x[at + k * THREADS];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
      U key = descending ? reversed(loaded[k]) : loaded[k];
      if constexpr (is_real<U>)
        if (key != key) key = not_a_number<U>(), nans++;
      if (at + k * THREADS < end) keys[at + k * THREADS] = key;
    }
  }
  return nans;
}

extern "C" __global__ void __launch_bounds__(THREADS) kernel(Params p) {
  const i64 begin = blockIdx.x * p.piece, end = begin + p.piece < p.size ? begin + p.piece : p.size;
  if (!p.restore) {
    const i64 nans = block_counts(encode(p.x, p.keys, begin, end, p.descending)).total;
    if (threadIdx.x == 0) p.tally[blockIdx.x] = nans;
    return;
  }
  const i64 numbers = p.size - block_sum(p.tally, gridDim.x);
  if (p.descending) encode(p.keys, p.keys, begin, end < numbers ? end : numbers, true);
  if (!p.tally[blockIdx.x]) return;
  T* out = p.keys + numbers + block_sum(p.tally, blockIdx.x);
  for (i64 tile = begin; tile < end; tile += IN_FLIGHT * THREADS) {
    const i64 at = tile + threadIdx.x * IN_FLIGHT;
    T loaded[IN_FLIGHT];
    int nans = 0;
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
      loaded[k] = at + k < end ? p.x[at + k] : T(0);
      nans += loaded[k] != loaded[k];
    }
    Counts<int> counts = block_counts(nans);
#pragma unroll
    for (const T value : loaded)
      if (value != value) out[counts.before++] = value;
    out += counts.total;
  }
}
