// A map with operands that are contiguous along another axis than its results. A block reads
// those along that axis, DOWN, and hands them over through shared memory to be used along ACROSS.

extern "C" __global__ void __launch_bounds__(THREADS) kernel(const Params p) {
  constexpr int STEPS = TILE / THREADS;
  __shared__ Element::Turned turned[TILE + TILE / 4];  // Rows are padded against bank conflicts.
  const int height = 1 << p.height_bits, width = 1 << p.width_bits;

  Element corner;
  corner.locate(p, blockIdx.x);
  const Index top = corner.DOWN * height, left = corner.ACROSS * width;
  auto at = [&](int y, int x) {
    Element element = corner;
    element.DOWN = smaller(top + y, p.rows - 1);
    element.ACROSS = smaller(left + x, p.columns - 1);
    return element;
  };

  Element::Turned mine[STEPS];
  Element elements[STEPS];
#pragma unroll
  for (int k = 0; k < STEPS; ++k) {
    const int i = threadIdx.x + k * THREADS;
    mine[k] = at(i & (height - 1), i >> p.height_bits).load_turned(p);
    elements[k] = at(i >> p.width_bits, i & (width - 1));
    elements[k].load(p);
  }
#pragma unroll
  for (int k = 0; k < STEPS; ++k) {
    const int i = threadIdx.x + k * THREADS;
    turned[(i & (height - 1)) * (width + 1) + (i >> p.height_bits)] = mine[k];
  }
  __syncthreads();
#pragma unroll
  for (int k = 0; k < STEPS; ++k) {
    const int i = threadIdx.x + k * THREADS, y = i >> p.width_bits, x = i & (width - 1);
    elements[k].take(turned[y * (width + 1) + x]);
    elements[k].compute(p);
    if (top + y < p.rows && left + x < p.columns) elements[k].store(p);
  }
}
