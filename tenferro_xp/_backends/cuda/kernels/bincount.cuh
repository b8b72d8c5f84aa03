// Counts in bins. An element of type T is its own bin or, with EDGES, is placed among edges.
// A block counts in shared memory, in several copies of the bins where they are few, so that lanes
// do not queue for one counter. Without room for one copy, it counts straight into the result.
#include "prelude.cuh"
#include "shared.cuh"

struct Params {
  const T* x;
  const Edge* edges;
  u64* counts;  // Zeroed, unless there is one block and it has a copy.
  i64 size, bins;
  int copies;  // Zero or a power of two.
};

constexpr int IN_FLIGHT = 8;

// The bin of a value within the edges. It tries first where evenly spaced edges would put it.
DEVICE i64 place(const Edge* edges, i64 bins, Edge value, f64 position) {
  const i64 guess = position > 0 && position < bins ? i64(position) : 0;
  if (edges[guess] <= value && value < edges[guess + 1]) return guess;
  i64 bin = 0;
#pragma unroll 1
  for (i64 candidates = bins; candidates > 1; candidates -= candidates / 2)
    if (edges[bin + candidates / 2] <= value) bin += candidates / 2;
  return bin;
}

extern "C" __global__ void __launch_bounds__(THREADS) kernel(Params p) {
  u32* const local = dynamic_shared<u32>();
  const int thread = threadIdx.x, copies = p.copies, slots = int(p.bins * copies);
  for (int slot = thread; slot < slots; slot += THREADS) local[slot] = 0;
  __syncthreads();

  const Edge low = EDGES ? p.edges[0] : 0, high = EDGES ? p.edges[p.bins] : 0;
  const f64 scale = EDGES ? p.bins / (f64(high) - f64(low)) : 0;
  // A run of one bin is added once, which keeps a dominant bin from serializing the grid.
  i64 run_bin = 0;
  u64 run = 0;
  const i64 tile = IN_FLIGHT * THREADS;
  for (i64 at = blockIdx.x * tile + thread; at < p.size; at += gridDim.x * tile) {
    T loaded[IN_FLIGHT] = {};
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
      if (at + k * THREADS < p.size) loaded[k] = p.x[at + k * THREADS];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
      const Edge value = cast<Edge>(loaded[k]);
      if (at + k * THREADS >= p.size || (EDGES && !(low <= value && value <= high))) continue;
      const i64 bin = EDGES ? place(p.edges, p.bins, value, (f64(value) - f64(low)) * scale) : i64(value);
      if (copies) {
        atomicAdd(local + int(bin) * copies + (thread & (copies - 1)), 1u);
        continue;
      }
      if (run && bin != run_bin) atomicAdd(p.counts + run_bin, run), run = 0;
      run_bin = bin, run++;
    }
  }
  if (run) atomicAdd(p.counts + run_bin, run);
  __syncthreads();

  for (int bin = thread; copies && bin < p.bins; bin += THREADS) {
    u64 count = 0;
    for (int k = 0; k < copies; k++) count += local[bin * copies + ((k + thread) & (copies - 1))];
    if (gridDim.x == 1) p.counts[bin] = count;
    else if (count) atomicAdd(p.counts + bin, count);
  }
}
