// Binary search in a sorted table. The first `depth` steps read a sample of it in shared memory,
// laid out as a heap, where the probes of one step fall in different banks.
#include "order.cuh"
#include "shared.cuh"

enum Answer { LEFT, RIGHT, MEMBERSHIP };

struct Params {
  const T* table;
  const T* queries;
  void* out;
  i64 table_step, query_step, size, count, depth;
};

constexpr int IN_FLIGHT = 4;

DEVICE bool passes(T entry, T query) {
  return ANSWER == RIGHT ? !precedes(query, entry) : precedes(entry, query);
}

extern "C" __global__ void __launch_bounds__(THREADS) kernel(Params p) {
  T* const heap = dynamic_shared<T>();
  const int depth = int(p.depth);
  // The table is searched as if its last entry were repeated up to `gap << depth`.
  const Index size = Index(p.size), gap = (size >> depth) + 1;
  const auto entry = [=](Index k) { return p.table[(k < size ? k : size - 1) * p.table_step]; };
#pragma unroll 4
  for (int node = threadIdx.x + 1; node < 1 << depth; node += THREADS) {
    const int level = 31 - __clz(node);
    heap[node] = entry(((2 * (node - (1 << level)) + 1) << (depth - 1 - level)) * gap - 1);
  }
  __syncthreads();

  const i64 threads = i64(gridDim.x) * THREADS;
  for (i64 at = i64(blockIdx.x) * THREADS + threadIdx.x; at < p.count; at += IN_FLIGHT * threads) {
    T queries[IN_FLIGHT] = {};
    Index found[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
      if (at + k * threads < p.count) queries[k] = p.queries[(at + k * threads) * p.query_step];
      found[k] = 1;
    }
#pragma unroll 1
    for (int level = 0; level < depth; level++)
#pragma unroll
      for (int k = 0; k < IN_FLIGHT; k++)
        found[k] = 2 * found[k] + passes(heap[found[k]], queries[k]);
#pragma unroll
    for (Index& first : found) first = (first - (1 << depth)) * gap;
#pragma unroll 1
    for (Index candidates = gap; candidates > 1; candidates -= candidates / 2)
#pragma unroll
      for (int k = 0; k < IN_FLIGHT; k++)
        if (passes(entry(found[k] + candidates / 2 - 1), queries[k])) found[k] += candidates / 2;
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
      const i64 to = at + k * threads;
      if (to >= p.count) break;
      if (ANSWER == MEMBERSHIP) static_cast<bool*>(p.out)[to] = equals(entry(found[k]), queries[k]);
      else static_cast<i64*>(p.out)[to] = found[k] < size ? found[k] : size;
    }
  }
}
