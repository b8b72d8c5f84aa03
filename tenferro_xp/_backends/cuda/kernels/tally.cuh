// Each block counts the true elements of its piece of a mask.
#include "mask.cuh"

struct Params {
  const u8* mask;
  i64* tally;
  i64 size, piece;
};

extern "C" __global__ void __launch_bounds__(THREADS) kernel(Params p) {
  const i64 begin = blockIdx.x * p.piece, end = begin + p.piece < p.size ? begin + p.piece : p.size;
  i64 count = 0;
  for (i64 at = begin + threadIdx.x * FLAGS; at < end; at += 2 * TILE) {
    const Flags first = load_flags(p.mask, at, end), second = load_flags(p.mask, at + TILE, end);
    count += __popc(first.bits()) + __popc(second.bits());
  }
  count = block_counts(count).total;
  if (threadIdx.x == 0) p.tally[blockIdx.x] = count;
}
