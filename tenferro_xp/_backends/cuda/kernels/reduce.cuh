// Runs a generated Row and its Elements: SWEEPS passes over each row, each using the last's results.
//
// The order of a sum is fixed by RUN, ROUNDS, the team's size and the number of splits, which come
// from the operand's shape alone. A thread takes RUN neighbours, skips those of its team, and does so
// ROUNDS times; that chunk is summed by itself and then added to the thread's total. LANES, BATCH
// and RESIDENT follow the fused code, and change only how the same elements are fetched.

constexpr int PACKS = ROUNDS * PACKS_IN_RUN;

struct Place {
  Team team;
  int number, member;  // Of the team in its block, and of this thread in the team.
  Index tile, split;
  bool active;  // Teams past the last row repeat it and store nothing.
};

// The last block of a tile to finish adds up all their totals, in the order of the splits.
template <class SplitParams, class Sums> DEVICE bool gather_splits(const SplitParams& p, const Place& place, Sums& sums) {
  constexpr int WORDS = (sizeof(Sums) + 7) / 8;
  constexpr int SPLITS_IN_FLIGHT = WORDS > 4 ? 2 : 4;
  const int teams = blockDim.x >> p.team_bits;
  u64* const partial = reinterpret_cast<u64*>(p.partials) + (place.tile * p.splits * teams + place.number) * WORDS;
  u64 words[WORDS] = {};
  if (place.member == 0) {
    memcpy(words, &sums, sizeof sums);
#pragma unroll
    for (int k = 0; k < WORDS; ++k) partial[place.split * teams * WORDS + k] = words[k];
    __threadfence();
  }
  __shared__ bool is_last;
  __syncthreads();
  if (threadIdx.x == 0) {  // The count wraps to 0, ready for the next launch.
    __threadfence();
    is_last = atomicInc(p.tickets + place.tile, u32(p.splits - 1)) == u32(p.splits - 1);
    __threadfence();
  }
  __syncthreads();
  if (!is_last) return false;
  sums = Sums();
#pragma unroll SPLITS_IN_FLIGHT
  for (Index split = place.member; split < p.splits; split += place.team.size) {
#pragma unroll
    for (int k = 0; k < WORDS; ++k) words[k] = __ldcg(partial + split * teams * WORDS + k);
    Sums theirs;
    memcpy(&theirs, words, sizeof theirs);
    sums.merge(theirs);
  }
  return true;
}

template <int SWEEP> DEVICE void sweep(const Params& p, const Place& place, Row& row, Element (&elements)[BATCH]) {
  typedef typename Sweep<SWEEP>::Sums Sums;
  const Index chunk = Index(ROUNDS * RUN) * place.team.size;
  Sums sums;
  Index start = place.split * chunk;
  do {
    Sums part;
    auto position = [&](int pack) {
      return start + (pack / PACKS_IN_RUN * place.team.size + place.member) * RUN + pack % PACKS_IN_RUN * ALONG;
    };
#pragma unroll 1
    for (int first = 0; first < PACKS; first += BATCH) {
#pragma unroll
      for (int k = 0; k < BATCH; ++k) {
        if (SWEEP == 0 || !RESIDENT) elements[k].locate(p, smaller(position(first + k), p.last));
        elements[k].template load<SWEEP>(p, row);
      }
#pragma unroll
      for (int k = 0; k < BATCH; ++k) {
        if (position(first + k) > p.last) continue;
        elements[k].template compute<SWEEP>(p, row, part, first + k);
        if (SWEEP == SWEEPS - 1 && place.active) elements[k].store(p, row);
      }
    }
    sums.merge(part);
    start += SPLIT ? chunk * p.splits : chunk;
  } while (!RESIDENT && start <= p.last);

  // A loop, so that the code of `share` is compiled once.
#pragma unroll 1
  for (bool whole = !SPLIT;; whole = true) {
    sums.share(place.team);
    if (whole) break;
    if constexpr (SPLIT) {
      if (!gather_splits(p, place, sums)) return;
    }
  }
  row.template advance<SWEEP>(p, sums);
  if constexpr (SWEEP + 1 < SWEEPS) sweep<SWEEP + 1>(p, place, row, elements);
  else if (place.active && place.member == 0) row.store(p);
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_AT_ONCE) kernel(const Params p) {
  const int spacing_bits = COLUMNS ? p.spacing_bits : 0, thread = threadIdx.x;
  Place place;
  place.team = {1 << p.team_bits, 1 << spacing_bits};
  place.member = thread >> spacing_bits & (place.team.size - 1);
  place.split = SPLIT ? blockIdx.x : 0;
  place.tile = blockIdx.x;
  if constexpr (SPLIT) place.tile = peel(place.split, p.tiles);
  place.number = thread >> (spacing_bits + p.team_bits) << spacing_bits | (thread & (place.team.spacing - 1));
  const Index first = (place.tile * (blockDim.x >> p.team_bits) + place.number) * RESULTS;
  place.active = first <= p.last_row;

  Row row;
  row.locate(p, smaller(first, p.last_row));
  row.begin(p);
  Element elements[BATCH];
  sweep<0>(p, place, row, elements);
}
