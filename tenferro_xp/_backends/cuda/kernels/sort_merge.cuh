// One pass of a merge sort in memory: in each contiguous line, every two sorted runs become one.
// A block produces one tile of the result.
#include "merge.cuh"

struct Params {
  const T* keys;
  const Index* indices;
  Output out;
  i64 length, run;
  u32 pairs, tiles;  // In a line, and in a pair.
};

constexpr int TILE = THREADS * ITEMS;

// How many of the first `count` merged keys come from `a`. A warp probes 32 places at a time.
DEVICE i64 split(const T* a, i64 a_size, const T* b, i64 b_size, i64 count) {
  i64 low = count > b_size ? count - b_size : 0, high = count < a_size ? count : a_size;
  while (low < high) {
    const i64 gap = (high - low) / 32 + 1, probe = low + (threadIdx.x % 32 + 1) * gap - 1;
    const bool taken = probe < high && !before(b[count - 1 - probe], a[probe]);
    low += __popc(__ballot_sync(0xffffffffu, taken)) * gap;
    if (low + gap - 1 < high) high = low + gap - 1;
  }
  return low;
}

extern "C" __global__ void __launch_bounds__(THREADS, INDICES ? 4 : 5) kernel(Params p) {
  __shared__ T tile[TILE + 1];
  __shared__ u16 origins[INDICES ? TILE : 1];
  __shared__ i64 splits[2];
  const int thread = threadIdx.x;
  const u32 pair = blockIdx.x / p.tiles;
  const i64 start = pair % p.pairs * 2 * p.run, skip = i64(blockIdx.x % p.tiles) * TILE;
  const i64 size = p.length - start < 2 * p.run ? p.length - start : 2 * p.run;
  if (skip >= size) return;
  const i64 a_size = size < p.run ? size : p.run, base = pair / p.pairs * p.length + start;
  const int count = size - skip < TILE ? int(size - skip) : TILE;

  if (thread < 64) {
    const T* const a = p.keys + base;
    const i64 found = split(a, a_size, a + a_size, size - a_size, skip + thread / 32 * count);
    if (thread % 32 == 0) splits[thread / 32] = found;
  }
  __syncthreads();
  const int middle = int(splits[1] - splits[0]);
  const i64 a_base = base + splits[0], b_base = base + a_size + skip - splits[0] - middle;
  const auto address = [=](int slot) { return slot + (slot < middle ? a_base : b_base); };

#pragma unroll 5
  for (int e = thread; e < count; e += THREADS) stage(tile + e, p.keys + address(e));
  finish_staging();
  T keys[ITEMS] = {};
  int sources[ITEMS] = {};
  if (thread * ITEMS < count) merge(tile, 0, middle, count, thread * ITEMS, keys, sources);
  __syncthreads();
#pragma unroll
  for (int k = 0; k < ITEMS; k++) {
    tile[thread * ITEMS + k] = keys[k];
    if (INDICES) origins[thread * ITEMS + k] = u16(sources[k]);
  }
  __syncthreads();

  Index indices[ITEMS] = {};
#pragma unroll
  for (int k = 0; k < ITEMS; k++)
    if (INDICES && thread + k * THREADS < count)
      indices[k] = p.indices[address(origins[thread + k * THREADS])];
#pragma unroll
  for (int k = 0; k < ITEMS; k++) {
    const int e = thread + k * THREADS;
    if (e < count) p.out.store(base + skip + e, tile[e], indices[k]);
  }
}
