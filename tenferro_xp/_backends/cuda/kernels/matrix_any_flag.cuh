// Sets `failed` if any matrix has a flag in either set.
struct Params {
  const int *first, *second;
  int* failed;
  i64 count;
};

extern "C" __global__ void kernel(Params p) {
  FOR_EACH_THREAD(i, p.count) {
    if (p.first[i] || p.second[i]) atomicMax(p.failed, 1);
  }
}
