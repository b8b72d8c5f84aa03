// A dense copy of a stack as Out, perhaps scaled down (sign -1) or back up (+1) by its exponents.
typedef decltype(Value<Out>::re) Real;

struct Params {
  Source<T> source;
  Out* out;
  const int* exponents;
  i64 size, rows, columns, sign;
};

extern "C" __global__ void kernel(Params p) {
  FOR_EACH_THREAD(index, p.size) {
    i64 matrix = index, i = take_digit(matrix, p.rows), j = take_digit(matrix, p.columns);
    Value<T> x = p.source.at(matrix, i, j);
    if (p.sign < 0 && !x.finite()) x = {};
    if (p.sign && p.exponents[matrix]) x = x.scaled(p.sign * (p.exponents[matrix] - EXPONENT_BIAS));
    Value<Out>{Real(x.re), Real(x.im)}.store(p.out + index);
  }
}
