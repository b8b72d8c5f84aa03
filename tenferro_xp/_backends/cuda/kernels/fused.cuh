// What every generated kernel uses. Its source first defines Index, and LANES: the number of
// neighbours along the fastest axis, a pack, that a thread handles together.
#pragma once
#include "prelude.cuh"

#define EACH_LANE _Pragma("unroll") for (int lane = 0; lane < LANES; ++lane)

// Divides by a launch argument with a multiplication, for any dividend that is not negative.
struct Divisor { Index extent, magic, shift; };

// Returns the fastest coordinate of a flat index, and leaves the rest in `index`.
DEVICE Index peel(Index& index, const Divisor& by) {
  Index quotient;
  if constexpr (sizeof(Index) == 4) quotient = (__umulhi(index, by.magic) + u32(index)) >> by.shift;
  else quotient = (__umul64hi(index, by.magic) + u64(index)) >> by.shift;
  Index coordinate = index - quotient * by.extent;
  index = quotient;
  return coordinate;
}

DEVICE Index smaller(Index a, Index b) { return a < b ? a : b; }

// Moves a thread from its pack of neighbours to one whose lanes are a warp apart. A warp at the end
// of a row steps back to fit, and must not store the first `repeated` columns a second time.
DEVICE void spread(Index& column, int& repeated, Index length) {
  const Index start = column & -(32 * LANES);
  column = smaller(start, length - 32 * LANES) + threadIdx.x % 32;
  repeated = start - column;
}

DEVICE bool within(Index i, Index extent) {
  if constexpr (sizeof(Index) == 4) return u32(i) < u32(extent);
  else return u64(i) < u64(extent);
}

// Indices were checked at the call. Lanes whose result is dropped may hold any, and must be safe.
DEVICE i64 wrap(i64 i, i64 extent) {
  if (i < 0) i += extent;
  return u64(i) < u64(extent) ? i : 0;
}

// The same bytes as 32-bit words where there are enough, which keeps narrow types in wide accesses.
template <int BYTES> struct alignas(BYTES < 16 ? BYTES : 16) Pack { u32 words[BYTES / 4]; };
template <> struct Pack<2> { u16 words[1]; };

// Any byte but 0 is true, as in NumPy: a view or another library may hold such bools.
template <class T> DEVICE T load_one(const T* from) { return *from; }
DEVICE bool load_one(const bool* from) { return *reinterpret_cast<const u8*>(from) != 0; }
DEVICE u32 as_bools(u32 bytes) { return (bytes | ((bytes & 0x7f7f7f7f) + 0x7f7f7f7f)) >> 7 & 0x01010101; }

template <class T> DEVICE void load_pack(T (&to)[LANES], const T* from, bool valid = true) {
  Pack<sizeof to> pack = {};
  if (valid) pack = *reinterpret_cast<const Pack<sizeof to>*>(from);
  if constexpr (is_same<T, bool>) {
#pragma unroll
    for (auto& word : pack.words) word = as_bools(word);
  }
  memcpy(to, &pack, sizeof to);
}

template <class T> DEVICE void store_pack(T* to, const T (&from)[LANES], int lanes = LANES) {
  if (lanes == LANES) {
    Pack<sizeof from> pack;
    memcpy(&pack, from, sizeof from);
    *reinterpret_cast<Pack<sizeof from>*>(to) = pack;
  } else {
    EACH_LANE if (lane < lanes) to[lane] = from[lane];
  }
}

DEVICE void write_add(i32* to, i32 x) { atomicAdd(to, x); }
DEVICE void write_add(i64* to, i64 x) { atomicAdd(reinterpret_cast<u64*>(to), u64(x)); }
template <class T> DEVICE void write_max(T* to, T x) { if (*to < x) atomicMax(to, x); }
