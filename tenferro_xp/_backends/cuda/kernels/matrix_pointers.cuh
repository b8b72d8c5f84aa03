// The array of addresses that a batched call takes.
struct Params {
  u64* out;
  u64 first, step;
  i64 count;
};

extern "C" __global__ void kernel(Params p) {
  FOR_EACH_THREAD(i, p.count) p.out[i] = p.first + i * p.step;
}
