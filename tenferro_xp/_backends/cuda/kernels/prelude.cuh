// Types and casts that every kernel uses. Kernels compile without any system header.
#pragma once

#define DEVICE __device__ __forceinline__

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

// For storage only: arithmetic is done in f32 and rounded back.
struct f16 { u16 bits; };

template <class T> struct alignas(2 * sizeof(T)) Complex { T re, im; };
typedef Complex<f32> c64;
typedef Complex<f64> c128;

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;
template <class T> constexpr bool is_complex = is_same<T, c64> || is_same<T, c128>;
template <class T> constexpr bool is_real = is_same<T, f32> || is_same<T, f64>;

// The same bits as another type.
template <class To, class From> DEVICE To reinterpret(From x) {
  static_assert(sizeof(To) == sizeof(From));
  To y;
  memcpy(&y, &x, sizeof y);
  return y;
}

template <class T> DEVICE T infinity() { return T(reinterpret<f32>(0x7f800000u)); }
template <class T> DEVICE T not_a_number() { return T(reinterpret<f32>(0x7fc00000u)); }

#ifdef __CUDA_ARCH__
DEVICE f32 from_half(f16 h) { f32 x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h.bits)); return x; }
DEVICE f16 to_half(f32 x) { f16 h; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h.bits) : "f"(x)); return h; }
DEVICE f16 to_half(f64 x) { f16 h; asm("cvt.rn.f16.f64 %0, %1;" : "=h"(h.bits) : "d"(x)); return h; }
#else
DEVICE f32 from_half(f16 h) {
  u32 moved = u32(h.bits & 0x7fff) << 13;
  f32 size = moved >> 23 == 31 ? reinterpret<f32>(moved | 0x7f800000u) : reinterpret<f32>(moved) * 0x1p112f;
  return h.bits >> 15 ? -size : size;
}
DEVICE f16 to_half(f64 x) {
  u32 sign = reinterpret<u64>(x) >> 63 << 15;
  f64 size = sign ? -x : x;
  if (!(size < 65520)) return {u16(sign | (x != x ? 0x7e00 : 0x7c00))};
  int exponent = size < 0x1p-14 ? -14 : int(reinterpret<u64>(size) >> 52) - 1023;
  f64 steps = size * reinterpret<f64>(u64(1023 + 10 - exponent) << 52) + 0x1p52 - 0x1p52;
  return {u16(sign | (((exponent + 14) << 10) + int(steps)))};
}
#endif

// Truncates to i32 or i64. What does not fit becomes the nearest limit, and NaN becomes 0.
template <class I, class T> DEVICE I saturate(T x) {
  constexpr u64 limit = 1ull << (8 * sizeof(I) - 1);
  return x >= T(limit) ? I(limit - 1) : x >= -T(limit) ? I(x) : x == x ? I(limit) : 0;
}

// The value as another dtype, as `astype` defines it.
template <class To, class From> DEVICE To cast(From x) {
  if constexpr (is_same<To, From>) return x;
  else if constexpr (is_same<From, f16>) return cast<To>(from_half(x));
  else if constexpr (is_complex<From> && is_complex<To>) return {decltype(To::re)(x.re), decltype(To::re)(x.im)};
  else if constexpr (is_complex<From> && is_same<To, bool>) return x.re != 0 || x.im != 0;
  else if constexpr (is_complex<From>) return cast<To>(x.re);
  else if constexpr (is_complex<To>) return {decltype(To::re)(x), 0};
  else if constexpr (is_same<To, f16> && is_same<From, f64>) return to_half(x);
  else if constexpr (is_same<To, f16>) return to_half(f32(x));  // An integer that f32 rounds is too large anyway.
  else if constexpr (!is_real<From> || is_real<To> || is_same<To, bool>) return To(x);
  // Narrow and unsigned integers wrap from a signed one, as NumPy's do.
  else if constexpr (is_same<To, u64>) return x >= 0x1p64f ? ~0ull : x > 0 ? u64(x) : u64(saturate<i64>(x));
  else if constexpr (is_same<To, u32> || is_same<To, i64>) return To(saturate<i64>(x));
  else return To(saturate<i32>(x));
}

// Any trivially copyable value, from the lane whose number differs from ours by `mask`.
template <class T> DEVICE T shuffle_xor(T x, int mask) {
  u32 words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &x, sizeof x);
#pragma unroll
  for (u32& word : words) word = __shfl_xor_sync(0xffffffffu, word, mask);
  memcpy(&x, words, sizeof x);
  return x;
}
