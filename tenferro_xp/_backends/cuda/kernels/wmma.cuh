// The tensor cores' m16n16k16 product of unsigned bytes. Every lane of a warp makes each call.
//
// An operand is 256 contiguous bytes of shared memory, with k fastest, aligned to 32 bytes. Which
// lane holds which of the sums is unspecified.
#pragma once
#include "prelude.cuh"

struct Sums { u32 at[8]; };

#ifdef __CUDA_ARCH__

struct Fragment { u32 low, high; };

DEVICE Fragment load_left(const u8* shared) {
  Fragment x;
  asm volatile("wmma.load.a.sync.aligned.row.m16n16k16.shared.u8 {%0, %1}, [%2], 16;"
               : "=r"(x.low), "=r"(x.high)
               : "r"(u32(__cvta_generic_to_shared(shared)))
               : "memory");
  return x;
}

DEVICE Fragment load_right(const u8* shared) {
  Fragment x;
  asm volatile("wmma.load.b.sync.aligned.col.m16n16k16.shared.u8 {%0, %1}, [%2], 16;"
               : "=r"(x.low), "=r"(x.high)
               : "r"(u32(__cvta_generic_to_shared(shared)))
               : "memory");
  return x;
}

// Without `.satfinite` the sums wrap.
DEVICE void multiply_add(Sums& s, Fragment a, Fragment b) {
  asm volatile(
      "wmma.mma.sync.aligned.row.col.m16n16k16.s32.u8.u8.s32 {%0, %1, %2, %3, %4, %5, %6, %7}, "
      "{%8, %9}, {%10, %11}, {%0, %1, %2, %3, %4, %5, %6, %7};"
      : "+r"(s.at[0]), "+r"(s.at[1]), "+r"(s.at[2]), "+r"(s.at[3]), "+r"(s.at[4]), "+r"(s.at[5]),
        "+r"(s.at[6]), "+r"(s.at[7])
      : "r"(a.low), "r"(a.high), "r"(b.low), "r"(b.high));
}

// Each row must start at a multiple of 32 bytes.
DEVICE void store_rows(u32* shared, u32 stride, const Sums& s) {
  asm volatile(
      "wmma.store.d.sync.aligned.row.m16n16k16.shared.s32 [%0], "
      "{%1, %2, %3, %4, %5, %6, %7, %8}, %9;"
      :
      : "r"(u32(__cvta_generic_to_shared(shared))), "r"(s.at[0]), "r"(s.at[1]), "r"(s.at[2]),
        "r"(s.at[3]), "r"(s.at[4]), "r"(s.at[5]), "r"(s.at[6]), "r"(s.at[7]), "r"(stride)
      : "memory");
}

#else  // The same in plain C++, with half a row of sums to a lane.

typedef const u8* Fragment;

DEVICE Fragment load_left(const u8* shared) { return shared + threadIdx.x % 32 / 2 * 16; }
DEVICE Fragment load_right(const u8* shared) { return shared + threadIdx.x % 2 * 8 * 16; }

DEVICE void multiply_add(Sums& s, Fragment a, Fragment b) {
  for (int j = 0; j < 8; ++j) {
    for (int k = 0; k < 16; ++k) s.at[j] += a[k] * b[16 * j + k];
  }
}

DEVICE void store_rows(u32* shared, u32 stride, const Sums& s) {
  u32* half_row = shared + threadIdx.x % 32 / 2 * stride + threadIdx.x % 2 * 8;
  for (int j = 0; j < 8; ++j) half_row[j] = s.at[j];
}

#endif
