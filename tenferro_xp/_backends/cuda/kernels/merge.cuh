// Stable merging in shared memory. The source defines the key T, the Index that is kept between
// passes, ITEMS (odd, so that threads start in different banks), DESCENDING and INDICES.
#pragma once
#include "order.cuh"
#include "staging.cuh"

// Where a pass writes. The last pass of an argsort has `result` alone; a sort has only `keys`.
struct Output {
  T* keys;
  Index* indices;
  i64* result;

  DEVICE void store(i64 at, T key, i64 index) const {
    if (!INDICES || !result) keys[at] = key;
    if (INDICES && !result) indices[at] = Index(index);
    if (INDICES && result) result[at] = index;
  }
};

DEVICE bool before(T a, T b) { return precedes<DESCENDING>(a, b); }

// Yields ITEMS keys of the merge of [begin, middle) and [middle, end), after its first `skip`, and
// where each came from. It reads, and ignores, up to one key past the last that it may yield.
DEVICE void merge(const T* tile, int begin, int middle, int end, int skip, T (&keys)[ITEMS],
                  int (&sources)[ITEMS]) {
  int a = skip > end - middle ? begin + skip - (end - middle) : begin;
  int high = begin + skip < middle ? begin + skip : middle;
  const int diagonal = begin + skip + middle;
  while (a < high) {
    const int probe = (a + high) >> 1;
    if (before(tile[diagonal - 1 - probe], tile[probe])) high = probe;
    else a = probe + 1;
  }
  int b = diagonal - a;
  T x = tile[a], y = tile[b];
#pragma unroll
  for (int k = 0; k < ITEMS; k++) {
    const bool second = (b < end) & ((a >= middle) | before(y, x));
    keys[k] = choose(second, y, x);
    sources[k] = second ? b : a;
    const T next = tile[sources[k] + 1];
    x = choose(second, x, next), a += !second;
    y = choose(second, next, y), b += second;
  }
}
