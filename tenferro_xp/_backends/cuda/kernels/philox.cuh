// Random numbers as pure functions of a counter and a key. cpu/philox.py gives the same bits.
#pragma once
#include "prelude.cuh"

namespace philox {

// Philox2x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
DEVICE u64 bits(u64 counter, u32 key) {
  u32 left = u32(counter), right = u32(counter >> 32);
#pragma unroll
  for (u32 round = 0; round < 10; ++round) {
    u64 product = u64(left) * 0xd256d193u;
    left = u32(product >> 32) ^ (key + round * 0x9e3779b9u) ^ right, right = u32(product);
  }
  return u64(right) << 32 | left;
}

DEVICE f32 uniform32(u64 word) { return f32(u32(word >> 40)) * 0x1p-24f; }
DEVICE f64 uniform64(u64 word) { return f64(word >> 11) * 0x1p-53; }

// Box and Muller's transform. The radius gets 40 bits of the word here, so that the tails reach 7.4.
DEVICE f32 normal32(u64 counter, u32 key) {
  u64 word = bits(counter, key);
  return sqrt(-2 * log(f32((word >> 24) + 1) * 0x1p-40f)) * cospi(2 * uniform32(word << 40));
}

DEVICE f64 normal64(u64 counter, u32 key) {
  return sqrt(-2 * log(1 - uniform64(bits(counter, key)))) * cospi(2 * uniform64(bits(counter, ~key)));
}

}  // namespace philox
