// Reading a boolean mask, 16 elements to a thread.
#pragma once
#include "block.cuh"

constexpr int FLAGS = 16, TILE = THREADS * FLAGS;

struct alignas(16) Flags {
  u32 words[4];

  // Bit k is whether byte k is not zero.
  DEVICE u32 bits() const {
    u32 bits = 0;
#pragma unroll
    for (int w = 0; w < 4; w++) {
      const u32 tops = (((words[w] & 0x7f7f7f7fu) + 0x7f7f7f7fu) | words[w]) & 0x80808080u;
      bits |= tops * 0x00204081u >> 28 << 4 * w;
    }
    return bits;
  }
};

// What lies at `end` or beyond is false.
DEVICE Flags load_flags(const u8* mask, i64 at, i64 end) {
  if (at + FLAGS <= end && reinterpret_cast<u64>(mask) % 16 == 0)
    return *reinterpret_cast<const Flags*>(mask + at);
  Flags flags = {};
  if (at < end) {
    const int count = end - at < FLAGS ? int(end - at) : FLAGS;
#pragma unroll
    for (int k = 0; k < FLAGS; k++)
      if (k < count) flags.words[k / 4] |= u32(mask[at + k]) << k % 4 * 8;
  }
  return flags;
}
