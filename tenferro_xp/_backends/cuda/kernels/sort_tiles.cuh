// A merge sort on chip. The array is (outer, length, inner). A block sorts several whole lines, or
// one run of a line that is too long for it. `team` threads share a line, ITEMS keys to each.
#include "merge.cuh"
#include "shared.cuh"

struct Params {
  const T* x;
  Output out;
  i64 lines, length, inner;
  u32 run, runs, team, teams;
};

template <int FIRST> DEVICE void order_pairs(T (&keys)[ITEMS], int (&positions)[ITEMS]) {
#pragma unroll
  for (int k = FIRST; k < ITEMS - 1; k += 2) {
    const T a = keys[k], b = keys[k + 1];
    const int i = positions[k], j = positions[k + 1];
    const bool swap = before(b, a);
    keys[k] = choose(swap, b, a), keys[k + 1] = choose(swap, a, b);
    positions[k] = choose(swap, j, i), positions[k + 1] = choose(swap, i, j);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, 2) kernel(Params p) {
  T* const tile = dynamic_shared<T>();
  u16* const origins = reinterpret_cast<u16*>(tile + blockDim.x * ITEMS + 2);
  const int thread = threadIdx.x, team = p.team, pitch = team * ITEMS;
  const i64 line = i64(blockIdx.x / p.runs) * p.teams, start = i64(blockIdx.x % p.runs) * p.run;
  const int teams = p.lines - line < p.teams ? int(p.lines - line) : int(p.teams);
  const int length = p.length - start < p.run ? int(p.length - start) : int(p.run);

  // To and from memory, neighbouring threads take neighbouring addresses. Element `e` of a
  // thread's share is at `base + e * inner`, and in the tile at `slot(e)`.
  int first = thread, step = blockDim.x, limit = teams * length, first_slot = 0;
  u32 reciprocal = teams > 1 ? 0xffffffffu / length + 1 : 0;
  i64 base = line * p.length + start;
  if (p.inner > 1) {
    const i64 my_line = line + thread % teams;
    first = thread / teams, step = team, limit = first < team ? length : 0;
    first_slot = thread % teams * pitch, reciprocal = 0;
    base = my_line + my_line / p.inner * (p.length - 1) * p.inner;
  }
  const auto slot = [=](int e) { return first_slot + e + __umulhi(e, reciprocal) * (pitch - length); };

  const T* x = p.x + base + first * p.inner;
#pragma unroll 4
  for (int e = first; e < limit; e += step, x += step * p.inner) stage(tile + slot(e), x);
  finish_staging();

  // The padding stays behind the keys that tie with it, because the sort is stable.
  const int member = thread % team, mine = thread * ITEMS;
  const bool active = thread < teams * team;
  T keys[ITEMS];
  int positions[ITEMS];
#pragma unroll
  for (int k = 0; k < ITEMS; k++) {
    positions[k] = member * ITEMS + k;
    keys[k] = active && positions[k] < length ? tile[mine + k] : last_value<DESCENDING, T>();
  }
  // Odd-even transposition: a network that only swaps neighbours is stable.
  order_pairs<0>(keys, positions);
#pragma unroll 1
  for (int round = 0; round < ITEMS / 2; round++) {
    order_pairs<1>(keys, positions);
    order_pairs<0>(keys, positions);
  }

#pragma unroll 1
  for (int half = 1;; half *= 2) {
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
      tile[mine + k] = keys[k];
      if (INDICES) origins[mine + k] = u16(positions[k]);
    }
    __syncthreads();
    if (half >= team) break;
    if (active) {
      const int place = member & (2 * half - 1), members = team - (member - place);
      const int begin = mine - place * ITEMS;
      const int middle = begin + (half < members ? half : members) * ITEMS;
      const int end = begin + (2 * half < members ? 2 * half : members) * ITEMS;
      merge(tile, begin, middle, end, place * ITEMS, keys, positions);
      if (INDICES) {
#pragma unroll
        for (int& position : positions) position = origins[position];
      }
    }
    __syncthreads();
  }

  i64 at = base + first * p.inner;
#pragma unroll 4
  for (int e = first; e < limit; e += step, at += step * p.inner)
    p.out.store(at, tile[slot(e)], INDICES ? start + origins[slot(e)] : 0);
}
