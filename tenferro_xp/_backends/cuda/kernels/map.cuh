// Runs a generated Element at every point. A thread loads all its PACKS before it uses the first.
// Threads past the end repeat the last pack and store nothing, so that loads need no branch.

extern "C" __global__ void __launch_bounds__(THREADS) kernel(const Params p) {
  const Index first = (Index(blockIdx.x) * (THREADS * PACKS) + threadIdx.x) * LANES;
  Element elements[PACKS];
#pragma unroll
  for (int k = 0; k < PACKS; ++k) {
    elements[k].locate(p, smaller(first + k * THREADS * LANES, p.last));
    elements[k].load(p);
  }
#pragma unroll
  for (int k = 0; k < PACKS; ++k) elements[k].compute(p);
#pragma unroll
  for (int k = 0; k < PACKS; ++k) {
    if (first + k * THREADS * LANES <= p.last) elements[k].store(p);
  }
}
