// Counts over a block of THREADS threads, all of which must call.
#pragma once
#include "prelude.cuh"

template <class U> struct Counts { U before, total; };

// The sum of `count` over the earlier threads, and over all of them.
template <class U> DEVICE Counts<U> block_counts(U count) {
  __shared__ U warps[THREADS / 32];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  U through = count;
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const U other = __shfl_up_sync(0xffffffffu, through, distance);
    if (lane >= distance) through += other;
  }
  __syncthreads();  // The previous call has been read.
  if (lane == 31) warps[warp] = through;
  __syncthreads();
  Counts<U> counts = {U(through - count), 0};
#pragma unroll
  for (int w = 0; w < THREADS / 32; w++) {
    if (w < warp) counts.before += warps[w];
    counts.total += warps[w];
  }
  return counts;
}

DEVICE i64 block_sum(const i64* values, int count) {
  i64 sum = 0;
  for (int k = threadIdx.x; k < count; k += THREADS) sum += values[k];
  return block_counts(sum).total;
}
