// The shared memory whose size the launch gives. It is aligned for any type, tensor-core tiles too.
#pragma once

#ifdef __CUDA_ARCH__
extern __shared__ __align__(128) unsigned char dynamic_shared_memory[];
#else
extern "C" unsigned char dynamic_shared_memory[];
#endif

template <class T> __device__ __forceinline__ T* dynamic_shared() {
  return reinterpret_cast<T*>(dynamic_shared_memory);
}
