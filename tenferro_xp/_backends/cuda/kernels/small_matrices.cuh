// Factorizes a stack of small matrices, COUNT to a block and one to a thread.
//
// A matrix's operands and results, its "parts", lie in one slot of SLOT elements of shared memory.
// All THREADS move them in and out, so that global memory is accessed in order. SLOT is odd, so
// that threads at the same place in their slots use different banks.
#include "small_elimination.cuh"
#include "small_orthogonal.cuh"

struct Part { int rows, columns, offset, real; };

struct Params {
  i64 matrices;
  int* failed;
  void* arrays[PARTS];  // The OPERANDS, then the results.
  Part parts[PARTS];
};

// Loads that a thread has in flight at once.
constexpr int BURST = sizeof(T) < 16 ? 16 : 8;

DEVICE void load(T* slots, Part part, const void* array, i64 first, u32 count) {
  const u32 size = part.rows * part.columns;
  const T* from = static_cast<const T*>(array) + first * size;
#pragma unroll 1
  for (u32 start = 0; start < COUNT * size; start += BURST * THREADS) {
    T held[BURST] = {};
#pragma unroll
    for (u32 i = 0; i < BURST; ++i) {
      const u32 at = start + i * THREADS + threadIdx.x;
      if (i * THREADS < COUNT * size && at < count * size) held[i] = from[at];
    }
#pragma unroll
    for (u32 i = 0; i < BURST; ++i) {
      const u32 at = start + i * THREADS + threadIdx.x;
      if (i * THREADS < COUNT * size && at < count * size) {
        slots[at / size * SLOT + part.offset + at % size] = held[i];
      }
    }
  }
}

DEVICE void store(const T* slots, Part part, void* array, i64 first, u32 count) {
  const u32 size = part.rows * part.columns;
#pragma unroll 2
  for (u32 at = threadIdx.x; at < count * size; at += THREADS) {
    const T value = slots[at / size * SLOT + part.offset + at % size];
    if (part.real) static_cast<R*>(array)[first * size + at] = real_part(value);
    else static_cast<T*>(array)[first * size + at] = value;
  }
}

DEVICE void copy(T* to, const T* from, Part part) {
  ACROSS(i, 0, part.rows) ALONG(j, 0, part.columns) {
    to[part.offset + i * part.columns + j] = from[part.offset + i * part.columns + j];
  }
}

// Calls the operation with one Matrix for each part.
template <class... Matrices>
DEVICE bool factorize(T* slot, const Part (&parts)[PARTS], Matrices... done) {
  if constexpr (sizeof...(done) == PARTS) {
    return OPERATION(done...);
  } else {
    const Part part = parts[sizeof...(done)];
    const Matrix next = {slot + part.offset, part.rows, part.columns, part.columns, 1};
    return factorize(slot, parts, done..., next);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS) kernel(Params p) {
  __shared__ T slots[COUNT * SLOT];
#ifdef COMPILED_PARTS
  constexpr Part parts[PARTS] = COMPILED_PARTS;
#else
  const Part(&parts)[PARTS] = p.parts;
#endif
  const i64 first = i64(blockIdx.x) * COUNT;
  const u32 count = p.matrices - first < COUNT ? p.matrices - first : COUNT;
#pragma unroll
  for (int i = 0; i < OPERANDS; ++i) load(slots, parts[i], p.arrays[i], first, count);
  __syncthreads();
  if (threadIdx.x < count) {
    T* slot = slots + threadIdx.x * SLOT;
    bool succeeded;
    if constexpr (IN_REGISTERS) {
      T own[SLOT] = {};
#pragma unroll
      for (int i = 0; i < OPERANDS; ++i) copy(own, slot, parts[i]);
      succeeded = factorize(own, parts);
#pragma unroll
      for (int i = OPERANDS; i < PARTS; ++i) copy(slot, own, parts[i]);
    } else {
      succeeded = factorize(slot, parts);
    }
    if (!succeeded) *p.failed = 1;
  }
  __syncthreads();
#pragma unroll
  for (int i = OPERANDS; i < PARTS; ++i) store(slots, parts[i], p.arrays[i], first, count);
}
