// What NVRTC gives a kernel without headers, for g++. No system header is included: they would
// make each compilation five times slower.
#pragma once

#define __device__
#define __host__
#define __global__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __shared__ static
#define __align__(n) __attribute__((aligned(n)))
#define __builtin_assume(x) ((void)0)
#define __builtin_assume_aligned(p, ...) ((void*)(p))
#define memcpy __builtin_memcpy
#define memset __builtin_memset

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;

#define EMULATED_VECTORS(name, T)                                                            \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                         \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };              \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                 \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
EMULATED_VECTORS(char, signed char) EMULATED_VECTORS(uchar, unsigned char)
EMULATED_VECTORS(short, short) EMULATED_VECTORS(ushort, unsigned short)
EMULATED_VECTORS(int, int) EMULATED_VECTORS(uint, unsigned)
EMULATED_VECTORS(longlong, long long) EMULATED_VECTORS(ulonglong, unsigned long long)
EMULATED_VECTORS(float, float) EMULATED_VECTORS(double, double)

struct uint3 { unsigned x, y, z; };
constexpr int warpSize = 32;

// Defined in machine.cpp.
extern "C" {
extern uint3 threadIdx, blockIdx, blockDim, gridDim;
// Waits for the block; returns how many threads passed a true `vote`, and how many there are.
uint2 emulated_barrier(bool vote);
// Waits for the lanes of `mask`; returns the value of each, and leaves in `mask` those that came.
const unsigned long long* emulated_exchange(unsigned* mask, unsigned long long value);
[[noreturn]] void __trap();
}

namespace emulated {
typedef unsigned long long Word;
template <class T> struct Same { typedef T Type; };
template <class T> using Like = typename Same<T>::Type;

template <class To, class From> To bits(From x) {
  To y = {};
  memcpy(&y, &x, sizeof x < sizeof y ? sizeof x : sizeof y);
  return y;
}

inline int lane() { return threadIdx.x % 32; }

template <class T> T shuffle(unsigned mask, T x, int from) {
  static_assert(sizeof(T) <= 8 && !__is_class(T), "CUDA shuffles only built-in numbers");
  const Word* values = emulated_exchange(&mask, bits<Word>(x));
  return bits<T>(mask >> from & 1 ? values[from] : 0xa5a5a5a5a5a5a5a5);
}

inline unsigned lanes_with(unsigned mask, Word mine, Word wanted) {
  const Word* values = emulated_exchange(&mask, mine);
  unsigned found = 0;
  for (int k = 0; k < 32; ++k) found |= unsigned(mask >> k & 1 && values[k] == wanted) << k;
  return found;
}

template <class T> T swap(T* p, T value) {
  T old = *p;
  *p = value;
  return old;
}

// The conversion intrinsics saturate, where a cast is undefined.
template <class T> T saturate(double x) {
  constexpr T high = T(-1) > 0 ? T(-1) : T(~0ull >> (65 - 8 * sizeof(T))), low = ~high;
  return x != x ? 0 : x <= double(low) ? low : x >= double(high) ? high : T(x);
}

template <class P> constexpr size_t parameter_bytes(void (*)(P)) { return sizeof(P); }
template <class P> void call(void (*kernel)(P), const void* p) { kernel(*(const P*)p); }
}  // namespace emulated

inline void __syncthreads() { emulated_barrier(false); }
inline int __syncthreads_count(int vote) { return emulated_barrier(vote).x; }
inline int __syncthreads_or(int vote) { return emulated_barrier(vote).x != 0; }
inline int __syncthreads_and(int vote) { return emulated_barrier(!vote).x == 0; }
inline void __syncwarp(unsigned mask = ~0u) { emulated_exchange(&mask, 0); }
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}
inline void __nanosleep(unsigned) {}
inline unsigned __activemask() { return 1u << emulated::lane(); }

template <class T> auto __shfl_sync(unsigned mask, T x, int from, int width = 32) {
  return emulated::shuffle(mask, +x, (emulated::lane() & -width) + (from & (width - 1)));
}
template <class T> auto __shfl_up_sync(unsigned mask, T x, unsigned delta, int width = 32) {
  int lane = emulated::lane();
  return emulated::shuffle(mask, +x, unsigned(lane % width) >= delta ? lane - delta : lane);
}
template <class T> auto __shfl_down_sync(unsigned mask, T x, unsigned delta, int width = 32) {
  int lane = emulated::lane();
  return emulated::shuffle(mask, +x, lane % width + delta < width ? lane + delta : lane);
}
template <class T> auto __shfl_xor_sync(unsigned mask, T x, int flip, int width = 32) {
  int lane = emulated::lane(), from = lane ^ (flip & 31);
  return emulated::shuffle(mask, +x, from < (lane & -width) + width ? from : lane);
}
inline unsigned __ballot_sync(unsigned mask, int vote) {
  return emulated::lanes_with(mask, vote != 0, 1);
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
template <class T> unsigned __match_any_sync(unsigned mask, T x) {
  auto word = emulated::bits<emulated::Word>(x);
  return emulated::lanes_with(mask, word, word);
}

template <class T> T __ldg(const T* p) { return *p; }
template <class T> T __ldcg(const T* p) { return *p; }
template <class T> T __ldca(const T* p) { return *p; }
template <class T> T __ldcs(const T* p) { return *p; }
template <class T> T __ldcv(const T* p) { return *p; }
template <class T> void __stcg(T* p, emulated::Like<T> x) { *p = x; }
template <class T> void __stcs(T* p, emulated::Like<T> x) { *p = x; }

// Only the overloads that CUDA has. One thread runs at a time, so they need no locking.
#define EMULATED_ATOMIC(name, T, result) \
  inline T atomic##name(T* p, T x) { return emulated::swap<T>(p, result); }
#define EMULATED_ORDERED_ATOMICS(T)        \
  EMULATED_ATOMIC(Max, T, *p < x ? x : *p) \
  EMULATED_ATOMIC(Min, T, *p < x ? *p : x)
#define EMULATED_ATOMICS(T)                                                                    \
  EMULATED_ORDERED_ATOMICS(T) EMULATED_ATOMIC(Add, T, *p + x) EMULATED_ATOMIC(Exch, T, x)      \
  EMULATED_ATOMIC(And, T, *p & x) EMULATED_ATOMIC(Or, T, *p | x) EMULATED_ATOMIC(Xor, T, *p ^ x) \
  inline T atomicCAS(T* p, T expected, T x) { return emulated::swap(p, *p == expected ? x : *p); }
EMULATED_ATOMICS(int) EMULATED_ATOMICS(unsigned) EMULATED_ATOMICS(unsigned long long)
EMULATED_ORDERED_ATOMICS(long long)
EMULATED_ATOMIC(Sub, int, *p - x) EMULATED_ATOMIC(Sub, unsigned, *p - x)
EMULATED_ATOMIC(Inc, unsigned, *p >= x ? 0 : *p + 1)
EMULATED_ATOMIC(Dec, unsigned, *p == 0 || *p > x ? x : *p - 1)
inline unsigned short atomicCAS(unsigned short* p, unsigned short expected, unsigned short x) {
  return emulated::swap(p, *p == expected ? x : *p);
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline int __mulhi(int a, int b) { return (long long)a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}
inline long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
inline unsigned __brev(unsigned x) {
  unsigned y = 0;
  for (int k = 0; k < 32; ++k) y |= (x >> k & 1) << (31 - k);
  return y;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned n) {
  return ((unsigned long long)high << 32 | low) << (n & 31) >> 32;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned n) {
  return ((unsigned long long)high << 32 | low) >> (n & 31);
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned y = 0;
  for (int k = 0; k < 4; ++k)
    y |= (((unsigned long long)high << 32 | low) >> 8 * (selector >> 4 * k & 7) & 255) << 8 * k;
  return y;
}

#include "cuda_math.h"
