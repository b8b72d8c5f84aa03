// A scan in one pass. The array is read as (outer * length) rows of `inner` columns, and a block
// takes a tile of up to 32 columns: either several whole lines, or one link of a chain of tiles
// that make up a line. Each thread scans ITEMS consecutive rows of one column.
#include "scan.cuh"
#include "staging.cuh"

struct Params {
  const In* x;
  Out* out;
  u64* board;  // Zeroed: a ticket counter, then what each link posts. Null without chains.
  i64 step, rows, length, inner, initial;
  u32 width, height, tiles_across, links;
};

// A link learns the total above it from a tree of this radix, at most 7 posts on each level. The
// tree is fixed, so the order of the additions does not depend on which block finishes first.
constexpr int RADIX_BITS = 3, RADIX = 1 << RADIX_BITS, LEVELS = 8;
constexpr int WORDS = sizeof(T) / 4;
// Each 64-bit word of a post carries its own mark, so a post needs no fence.
constexpr u64 POSTED = 1ull << 32;

DEVICE void post(volatile u64* place, T value) {
  u32 words[WORDS];
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (int w = 0; w < WORDS; w++) place[w] = POSTED | words[w];
}

// Waits for `count` posts and combines them in order.
DEVICE T collect(const volatile u64* place, i64 spacing, int count) {
  constexpr int BATCH = WORDS == 1 ? RADIX - 1 : RADIX / WORDS;
  T total = neutral();
#pragma unroll 1
  for (; count > 0; count -= BATCH, place += BATCH * spacing) {
    u32 words[BATCH][WORDS];
    u64 all;
    do {
      all = POSTED;
#pragma unroll
      for (int k = 0; k < BATCH; k++)
#pragma unroll
        for (int w = 0; w < WORDS; w++) {
          const u64 word = k < count ? place[k * spacing + w] : POSTED;
          words[k][w] = u32(word);
          all &= word;
        }
    } while (!all);
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
      T value;
      memcpy(&value, words[k], sizeof value);
      if (k < count) total = combine(total, value);
    }
  }
  return total;
}

// The total of a column from thread `first` to thread `last`, given the scans within each warp.
DEVICE T across_warps(const T* sums, int first, int last, int width) {
  T total = sums[last];
#pragma unroll 1
  while ((last -= (last % 32 / width + 1) * width) >= first) total = combine(sums[last], total);
  return total;
}

// Posts this link's share of the tree, and returns the total of the links above it. `board` is this
// thread's column of the chain's first post. The threads of group g read level g.
DEVICE T look_back(u64* board, u32 link, const T* sums, int group, int column, int width) {
  __shared__ T levels[LEVELS][32];
  const int spacing = width * WORDS;
  const int shift = RADIX_BITS * (group < LEVELS ? group : 0);
  const int count = link >> shift & (RADIX - 1);
  const i64 first = (i64((link >> shift) - count + 1) << shift) - 1;
  // The post covers the levels that this link completes. It must not wait for any higher one, or
  // the whole chain would run in series.
  int completed = 0;
  while ((link >> RADIX_BITS * completed & (RADIX - 1)) == RADIX - 1) completed++;
#pragma unroll 1
  for (int round = 0; round < 2; round++) {
    if (group < LEVELS && (group < completed) == (round == 0))
      levels[group][column] = collect(board + first * spacing, i64(spacing) << shift, count);
    __syncthreads();
    if (round == 0 && group == 0) {
      T total = across_warps(sums, column, (THREADS / width - 1) * width + column, width);
#pragma unroll 1
      for (int level = 0; level < completed; level++) total = combine(levels[level][column], total);
      post(board + i64(link) * spacing, total);
    }
    __syncwarp();
  }
  T above = levels[0][column];
#pragma unroll
  for (int level = 1; level < LEVELS; level++) above = combine(levels[level][column], above);
  return above;
}

template <class U> DEVICE void load(U* to, int pitch, const In* x, i64 stride, int count) {
  if constexpr (is_same<In, U> && is_same<Out, U>) {
#pragma unroll 4
    for (int k = 0; k < count; k++, to += pitch, x += stride) stage(to, x);
  } else {
    constexpr int BATCH = sizeof(In) > 8 ? 5 : sizeof(In) > 4 || ITEMS < 17 ? 9 : 17;
#pragma unroll 1
    for (; count > 0; count -= BATCH) {
      In loaded[BATCH] = {};
#pragma unroll
      for (int k = 0; k < BATCH; k++, x += stride)
        if (k < count) loaded[k] = *x;
#pragma unroll
      for (int k = 0; k < BATCH; k++, to += pitch)
        if (k < count) *to = widen(loaded[k]);
    }
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, 4) kernel(Params p) {
  __shared__ T tile[THREADS * ITEMS];
  __shared__ T sums[THREADS];
  __shared__ u32 ticket;
  const int thread = threadIdx.x, width = p.width;
  const int group = thread / width, column = thread % width, groups = THREADS / width;

  // Tickets go out in the order in which blocks start, so none waits for one that is not running.
  u32 block = blockIdx.x;
  if (p.board) {
    if (thread == 0) ticket = atomicAdd(reinterpret_cast<u32*>(p.board), 1u);
    __syncthreads();
    block = ticket;
  }
  const u32 down = block / p.tiles_across, across = block % p.tiles_across;
  const u32 chain = down / p.links, link = down % p.links;
  const int period = p.board ? THREADS * ITEMS : int(p.length);  // The rows between two starts.
  const i64 line = p.board ? chain : i64(down) * (p.height / period);
  const i64 top = line * p.length + i64(link) * p.height;
  const i64 left = p.board ? p.length - i64(link) * p.height : p.rows - top;
  const i64 my_column = i64(across) * width + column;
  const bool active = group < groups && my_column < p.inner;
  const int height = !active ? 0 : left < p.height ? int(left) : int(p.height);

  // To and from memory, neighbouring groups take neighbouring rows.
  const i64 first = (top + group) * p.inner + my_column, stride = groups * p.inner;
  const int share = (height - group + groups - 1) / groups, pitch = groups * width;
  load(tile + thread, pitch, p.x + first * p.step, stride * p.step, share);
  finish_staging();

  T* const mine = tile + group * ITEMS * width + column;
  const int count = height - group * ITEMS < ITEMS ? height - group * ITEMS : ITEMS;
  const int into_line = group * ITEMS % period;
  const int into_last_line = (group * ITEMS + ITEMS - 1) % period;
  T total = neutral();
  int k = into_last_line < ITEMS ? ITEMS - 1 - into_last_line : 0;
  if (k < count) total = mine[k++ * width];
#pragma unroll 8
  for (; k < count; k++) total = combine(total, mine[k * width]);
#pragma unroll 1
  for (int distance = 1; distance * width < 32; distance *= 2) {
    u32 words[WORDS];
    memcpy(words, &total, sizeof total);
#pragma unroll
    for (u32& word : words) word = __shfl_up_sync(0xffffffffu, word, distance * width);
    T before;
    memcpy(&before, words, sizeof before);
    if (thread % 32 >= distance * width && distance <= into_last_line / ITEMS)
      total = combine(before, total);
  }
  sums[thread] = total;
  __syncthreads();

  total = neutral();
  if (p.board) {
    const i64 posts = (i64(chain) * p.tiles_across + across) * p.links * width + column;
    total = look_back(p.board + 1 + posts * WORDS, link, sums, group, column, width);
  }
  if (into_line > 0) {
    const int start = (group * ITEMS - into_line) / ITEMS * width + column;
    const T before = across_warps(sums, start, thread - width, width);
    total = link ? combine(total, before) : before;
  }
  int start = link ? -1 : into_line ? period - into_line : 0;
#pragma unroll 4
  for (k = 0; k < count; k++) {
    const T value = mine[k * width];
    mine[k * width] = total = k == start ? value : combine(total, value);
    if (k == start) start += period;
  }
  __syncthreads();

  Out* out = p.out + first;
  const T* from = tile + thread;
  if (!p.initial) {
#pragma unroll 4
    for (k = 0; k < share; k++, out += stride, from += pitch) *out = cast<Out>(*from);
    return;
  }
  const u32 reciprocal = 0xffffffffu / period;
#pragma unroll 1
  for (int row = group; row < height; row += groups, out += stride, from += pitch) {
    const int lines_above = __umulhi(row + 1, reciprocal);
    Out* const place = out + (line + lines_above + 1) * p.inner;
    *place = cast<Out>(*from);
    if (link == 0 && row == lines_above * period) place[-p.inner] = initial_value();
  }
}
