// Accumulators. A generated reducer has a Value, a `start()` and a `step(a, b)`.
#pragma once

template <class T, bool GREATEST> DEVICE T extreme() {
  if constexpr (is_complex<T>) return {extreme<decltype(T::re), GREATEST>(), extreme<decltype(T::re), GREATEST>()};
  else if constexpr (is_real<T>) return GREATEST ? infinity<T>() : -infinity<T>();
  else if constexpr (is_same<T, bool>) return GREATEST;
  else if constexpr (T(-1) > 0) return GREATEST ? T(-1) : T(0);
  else return T((1ull << (8 * sizeof(T) - 1)) - GREATEST);
}

template <class T> struct Found { T value; Index position; };

// NaN beats everything, and the earlier position wins a tie.
template <class Order, class T> DEVICE Found<T> better(Found<T> a, Found<T> b) {
  const bool earlier = b.position < a.position, a_nan = Order::is_nan(a.value), b_nan = Order::is_nan(b.value);
  const bool ahead = Order::beats(b.value, a.value) | (earlier & !Order::beats(a.value, b.value));
  const bool take = a_nan ? b_nan & earlier : b_nan | ahead;
  return take ? b : a;
}

// The step for a thread's next element. Where positions only grow, a tie needs no look at them.
template <class Reducer, class T> DEVICE T next(T a, T b) { return Reducer::step(a, b); }
template <class Order, class T> DEVICE Found<T> next(Found<T> a, Found<T> b) {
  if constexpr (!Order::IN_ORDER) return better<Order>(a, b);
  else return !Order::is_nan(a.value) & (Order::is_nan(b.value) | Order::beats(b.value, a.value)) ? b : a;
}

template <class T> DEVICE T result(T x) { return x; }
// If nothing beat the start, all elements equal it, and the first one wins.
template <class T> DEVICE Index result(Found<T> x) { return x.position == extreme<Index, true>() ? 0 : x.position; }

// The threads that share a row: `size` of them, `spacing` apart. Both are powers of two.
struct Team { int size, spacing; };

// The lower lane is always the left operand, so that every thread ends with the same bits.
template <class Reducer> DEVICE auto butterfly(typename Reducer::Value mine, int from, int to) {
#pragma unroll 1
  for (int mask = from; mask < to; mask *= 2) {
    const auto theirs = shuffle_xor(mine, mask);
    const bool upper = threadIdx.x & mask;
    mine = Reducer::step(upper ? theirs : mine, upper ? mine : theirs);
  }
  return mine;
}

DEVICE void* staging() {
  __shared__ c128 memory[STAGING_BYTES / 16];
  return memory;
}

// Gives every thread of a team the team's result. All threads of the block must call it.
template <class Reducer> DEVICE auto across(typename Reducer::Value mine, Team team) {
  const int span = team.size * team.spacing, thread = threadIdx.x;
  mine = butterfly<Reducer>(mine, team.spacing, span < 32 ? span : 32);
  if (span <= 32) return mine;
  auto* shared = static_cast<typename Reducer::Value*>(staging());
  const int first = thread & -span, warps = span / 32;
  __syncthreads();
  if (COLUMNS || thread % 32 == 0) shared[COLUMNS ? thread : thread / 32] = mine;
  __syncthreads();
  if constexpr (!COLUMNS) return butterfly<Reducer>(shared[first / 32 + (thread & (warps - 1))], 1, warps);
  mine = shared[first + thread % 32];
#pragma unroll 1
  for (int warp = 1; warp < warps; ++warp) mine = Reducer::step(mine, shared[first + 32 * warp + thread % 32]);
  return mine;
}

// In a column reduction each lane is a result of its own; in a row reduction all feed one.
constexpr int RESULTS = COLUMNS ? LANES : 1;

template <class Reducer> struct Accumulator {
  typename Reducer::Value values[RESULTS];

  DEVICE Accumulator() {
#pragma unroll
    for (int k = 0; k < RESULTS; ++k) values[k] = Reducer::start();
  }
  DEVICE void merge(const Accumulator& other) {
#pragma unroll
    for (int k = 0; k < RESULTS; ++k) values[k] = Reducer::step(values[k], other.values[k]);
  }
  DEVICE void share(Team team) {
#pragma unroll
    for (int k = 0; k < RESULTS; ++k) values[k] = across<Reducer>(values[k], team);
  }
};

constexpr int ALONG = COLUMNS ? 1 : LANES;  // Elements of one row in a pack.
constexpr int PACKS_IN_RUN = RUN / ALONG;

// A scan of a row that is one chunk. It first collects the total of each of the thread's runs;
// `share` then turns each into the total of all before it, from which later sweeps count on.
template <class Reducer> struct Scan {
  typedef typename Reducer::Value Value;
  Value values[ROUNDS], running;

  DEVICE Scan() {
#pragma unroll
    for (Value& value : values) value = Reducer::start();
  }
  DEVICE void merge(const Scan& other) { *this = other; }
  DEVICE void share(Team team) {
    Value earlier_rounds = Reducer::start();
#pragma unroll
    for (Value& value : values) {
      const Value before = total_before(value, team);
      const Value start = Reducer::step(earlier_rounds, before);
      earlier_rounds = Reducer::step(earlier_rounds, value);
      value = start;
    }
  }
  DEVICE Value advance(int pack, int lane, Value x) {
    if (lane == 0 && pack % PACKS_IN_RUN == 0) running = values[pack / PACKS_IN_RUN];
    return running = Reducer::step(running, x);
  }

  // Returns the total of the team's earlier threads, and leaves that of all in `total`.
  static DEVICE Value total_before(Value& total, Team team) {
    Value before = Reducer::start();
#pragma unroll 1
    for (int mask = 1; mask < team.size && mask < 32; mask *= 2) {
      const Value theirs = shuffle_xor(total, mask);
      const bool upper = threadIdx.x & mask;
      if (upper) before = Reducer::step(theirs, before);
      total = Reducer::step(upper ? theirs : total, upper ? total : theirs);
    }
    if (team.size <= 32) return before;
    auto* shared = static_cast<Value*>(staging());
    const int warp = threadIdx.x / 32, first = warp & -(team.size / 32);
    __syncthreads();
    if (threadIdx.x % 32 == 0) shared[warp] = total;
    __syncthreads();
    total = Reducer::start();
#pragma unroll 1
    for (int other = first; other < first + team.size / 32; ++other) {
      if (other == warp) before = Reducer::step(total, before);
      total = Reducer::step(total, shared[other]);
    }
    return before;
  }
};

// The accumulators and scans that one sweep over a row feeds.
template <class... Parts> struct Totals : Parts... {
  DEVICE void merge(const Totals& other) { (Parts::merge(other), ...); }
  DEVICE void share(Team team) { (Parts::share(team), ...); }
};

template <class Reducer> DEVICE auto total(const Accumulator<Reducer>& of, int lane) {
  return of.values[COLUMNS ? lane : 0];
}

template <class Reducer> DEVICE void feed(Accumulator<Reducer>& to, int, int lane, typename Reducer::Value x) {
  auto& value = to.values[COLUMNS ? lane : 0];
  value = next<Reducer>(value, x);
}

template <class Reducer> DEVICE void feed(Scan<Reducer>& to, int pack, int, typename Reducer::Value x) {
  auto& value = to.values[pack / PACKS_IN_RUN];
  value = Reducer::step(value, x);
}
