// Stream compaction: each block writes what its piece of a mask selects. That is elements of type
// T or, with INDICES, their index along each of RESULTS axes.
#include "mask.cuh"

struct Params {
  const u8* mask;
  const i64* tally;  // Null if there is one piece.
  const T* x;
  T* out[RESULTS];
  i64* selected;  // Without a tally, the count is written here.
  i64 step, size, piece;
  i64 shape[RESULTS];
};

constexpr int IN_FLIGHT = INDICES ? 1 : sizeof(T) > 4 ? 4 : 8;

template <class U> DEVICE void unravel(U* const* out, const i64* shape, i64 to, u64 at) {
  if constexpr (is_same<U, i64>) {
#pragma unroll
    for (int axis = RESULTS - 1; axis > 0; axis--) {
      const u64 extent = shape[axis], quotient = at / extent;
      out[axis][to] = at - quotient * extent;
      at = quotient;
    }
    out[0][to] = at;
  }
}

extern "C" __global__ void __launch_bounds__(THREADS) kernel(Params p) {
  // The chosen positions of a tile are listed first, so that the stores are coalesced.
  __shared__ u16 chosen[TILE];
  if (p.tally && !p.tally[blockIdx.x]) return;
  const int thread = threadIdx.x;
  const i64 begin = blockIdx.x * p.piece, end = begin + p.piece < p.size ? begin + p.piece : p.size;
  i64 to = p.tally ? block_sum(p.tally, blockIdx.x) : 0;
  Flags next = load_flags(p.mask, begin + thread * FLAGS, end);
  for (i64 tile = begin; tile < end; tile += TILE) {
    const u32 bits = next.bits();
    next = load_flags(p.mask, tile + TILE + thread * FLAGS, end);
    Counts<int> counts = block_counts(int(__popc(bits)));
#pragma unroll
    for (int k = 0; k < FLAGS; k++)
      if (bits >> k & 1) chosen[counts.before++] = u16(thread * FLAGS + k);
    __syncthreads();
    for (int first = thread; first < counts.total; first += IN_FLIGHT * THREADS) {
      if (INDICES) {
        unravel(p.out, p.shape, to + first, tile + chosen[first]);
        continue;
      }
      T loaded[IN_FLIGHT] = {};
#pragma unroll
      for (int k = 0; k < IN_FLIGHT; k++)
        if (first + k * THREADS < counts.total)
          loaded[k] = p.x[(tile + chosen[first + k * THREADS]) * p.step];
#pragma unroll
      for (int k = 0; k < IN_FLIGHT; k++)
        if (first + k * THREADS < counts.total) p.out[0][to + first + k * THREADS] = loaded[k];
    }
    to += counts.total;
  }
  if (!p.tally && thread == 0) *p.selected = to;
}
