// Copies from global to shared memory. Where the GPU can, they bypass the registers, so that a
// thread has all of its share in flight at once.
#pragma once
#include "prelude.cuh"

template <class U> DEVICE void stage(U* to, const U* from) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(U) >= 4)
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(u32(__cvta_generic_to_shared(to))),
                 "l"(__cvta_generic_to_global(from)), "n"(sizeof(U)) : "memory");
  else
#endif
    *to = *from;
}

// A barrier after which the block sees all that its threads have staged.
DEVICE void finish_staging() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}
