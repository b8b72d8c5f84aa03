// Sums of weights in bins, in an order that the data alone decides. Each warp has its own sums, in
// several copies where the bins are few, and lanes that want the same one take turns.
#include "prelude.cuh"
#include "shared.cuh"

struct Params {
  const T* x;
  const f64* weights;
  f64* out;  // A row for each block.
  i64 size;
  int bins, copies;  // The second is a power of two.
};

constexpr int IN_FLIGHT = 8, WARPS = THREADS / 32;

extern "C" __global__ void __launch_bounds__(THREADS) kernel(Params p) {
  f64* const sums = dynamic_shared<f64>();
  const int thread = threadIdx.x, lane = thread % 32, copies = p.copies, slots = p.bins * copies;
  for (int slot = thread; slot < WARPS * slots; slot += THREADS) sums[slot] = 0;
  __syncthreads();

  f64* const mine = sums + thread / 32 * slots + (lane & (copies - 1));
  const i64 tile = IN_FLIGHT * THREADS;
  for (i64 first = blockIdx.x * tile; first < p.size; first += gridDim.x * tile) {
    int bins[IN_FLIGHT];
    f64 weights[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
      const i64 at = first + k * THREADS + thread;
      bins[k] = at < p.size ? int(p.x[at]) : -1;
      weights[k] = at < p.size ? p.weights[at] : 0;
    }
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
      u32 rivals = 0;
      if (copies < 32) rivals = __match_any_sync(0xffffffffu, bins[k] * copies + (lane & (copies - 1)));
      int turn = bins[k] < 0 ? -1 : __popc(rivals & ((1u << lane) - 1));
      do {
        if (turn-- == 0) mine[bins[k] * copies] += weights[k];
        __syncwarp();
      } while (__ballot_sync(0xffffffffu, turn >= 0));
    }
  }
  __syncthreads();

  for (int bin = thread; bin < p.bins; bin += THREADS) {
    f64 total = 0;
    for (int warp = 0; warp < WARPS; warp++)
      for (int k = 0; k < copies; k++)
        total += sums[warp * slots + bin * copies + ((k + thread) & (copies - 1))];
    p.out[i64(blockIdx.x) * p.bins + bin] = total;
  }
}
