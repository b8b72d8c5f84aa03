// CUDA's math functions: libm's where it has them, the rest from special.cpp.
#pragma once

#define EMULATED_UNARY(name)                                        \
  extern "C" { double name(double); float name##f(float); }         \
  inline float name(float x) { return name##f(x); }
#define EMULATED_BINARY(name)                                                 \
  extern "C" { double name(double, double); float name##f(float, float); }    \
  inline float name(float x, float y) { return name##f(x, y); }
#define EMULATED_WITH(name, T)                                            \
  extern "C" { double name(double, T); float name##f(float, T); }         \
  inline float name(float x, T y) { return name##f(x, y); }
#define EMULATED_SPECIAL(name)                                    \
  extern "C" double emulated_##name(double);                      \
  inline double name(double x) { return emulated_##name(x); }     \
  inline float name##f(float x) { return emulated_##name(x); }    \
  inline float name(float x) { return emulated_##name(x); }

EMULATED_UNARY(sin) EMULATED_UNARY(cos) EMULATED_UNARY(tan) EMULATED_UNARY(asin)
EMULATED_UNARY(acos) EMULATED_UNARY(atan) EMULATED_UNARY(sinh) EMULATED_UNARY(cosh)
EMULATED_UNARY(tanh) EMULATED_UNARY(asinh) EMULATED_UNARY(acosh) EMULATED_UNARY(atanh)
EMULATED_UNARY(exp) EMULATED_UNARY(exp2) EMULATED_UNARY(exp10) EMULATED_UNARY(expm1)
EMULATED_UNARY(log) EMULATED_UNARY(log2) EMULATED_UNARY(log10) EMULATED_UNARY(log1p)
EMULATED_UNARY(logb) EMULATED_UNARY(sqrt) EMULATED_UNARY(cbrt) EMULATED_UNARY(fabs)
EMULATED_UNARY(floor) EMULATED_UNARY(ceil) EMULATED_UNARY(trunc) EMULATED_UNARY(round)
EMULATED_UNARY(rint) EMULATED_UNARY(nearbyint) EMULATED_UNARY(erf) EMULATED_UNARY(erfc)
EMULATED_UNARY(lgamma) EMULATED_UNARY(tgamma)
EMULATED_UNARY(j0) EMULATED_UNARY(j1) EMULATED_UNARY(y0) EMULATED_UNARY(y1)
EMULATED_BINARY(pow) EMULATED_BINARY(atan2) EMULATED_BINARY(hypot) EMULATED_BINARY(fmod)
EMULATED_BINARY(remainder) EMULATED_BINARY(copysign) EMULATED_BINARY(nextafter)
EMULATED_BINARY(fdim)
EMULATED_WITH(ldexp, int) EMULATED_WITH(scalbn, int) EMULATED_WITH(frexp, int*)
EMULATED_SPECIAL(rsqrt) EMULATED_SPECIAL(rcbrt) EMULATED_SPECIAL(sinpi) EMULATED_SPECIAL(cospi)
EMULATED_SPECIAL(erfinv) EMULATED_SPECIAL(erfcinv) EMULATED_SPECIAL(erfcx)
EMULATED_SPECIAL(normcdf) EMULATED_SPECIAL(normcdfinv)
EMULATED_SPECIAL(cyl_bessel_i0) EMULATED_SPECIAL(cyl_bessel_i1)

extern "C" {
double fma(double, double, double);
float fmaf(float, float, float);
double modf(double, double*);
float modff(float, float*);
double jn(int, double), yn(int, double);
float jnf(int, float), ynf(int, float);
int ilogb(double), ilogbf(float);
long long llrint(double), llrintf(float), llround(double), llroundf(float);
}
inline float fma(float x, float y, float z) { return fmaf(x, y, z); }
inline float modf(float x, float* whole) { return modff(x, whole); }
inline float jn(int n, float x) { return jnf(n, x); }
inline float yn(int n, float x) { return ynf(n, x); }
inline int ilogb(float x) { return ilogbf(x); }
inline double pow(double x, int n) { return pow(x, double(n)); }
inline float pow(float x, int n) { return powf(x, float(n)); }

#define EMULATED_REAL(T, f)                                                            \
  inline T fmax##f(T x, T y) { return x != x || y > x || (y == x && signbit(x)) ? y : x; } \
  inline T fmin##f(T x, T y) { return x != x || y < x || (y == x && signbit(y)) ? y : x; } \
  inline T rhypot##f(T x, T y) { return 1 / hypot(x, y); }                             \
  inline void sincos##f(T x, T* s, T* c) { *s = sin(x), *c = cos(x); }                 \
  inline void sincospi##f(T x, T* s, T* c) { *s = sinpi(x), *c = cospi(x); }
#define EMULATED_CLASSIFY(T)                                     \
  inline bool isnan(T x) { return x != x; }                      \
  inline bool isinf(T x) { return __builtin_isinf(x); }          \
  inline bool isfinite(T x) { return __builtin_isfinite(x); }    \
  inline bool signbit(T x) { return __builtin_signbit(x); }
EMULATED_CLASSIFY(float) EMULATED_CLASSIFY(double)
EMULATED_REAL(double, ) EMULATED_REAL(float, ) EMULATED_REAL(float, f)

#define EMULATED_EXTREMES(Result, A, B)                                                \
  inline Result min(A x, B y) { return (Result)x < (Result)y ? x : y; }                \
  inline Result max(A x, B y) { return (Result)x < (Result)y ? y : x; }
#define EMULATED_INTEGER(T)                                                                    \
  EMULATED_EXTREMES(T, T, T) EMULATED_EXTREMES(unsigned T, unsigned T, unsigned T)             \
  EMULATED_EXTREMES(unsigned T, T, unsigned T) EMULATED_EXTREMES(unsigned T, unsigned T, T)    \
  inline T abs(T x) { return x < 0 ? -x : x; }
EMULATED_INTEGER(int) EMULATED_INTEGER(long) EMULATED_INTEGER(long long)
inline long long llabs(long long x) { return abs(x); }

#define EMULATED_ROUNDED(T, prefix)                                         \
  inline T abs(T x) { return fabs(x); }                                     \
  inline T min(T x, T y) { return fmin(x, y); }                             \
  inline T max(T x, T y) { return fmax(x, y); }                             \
  inline T prefix##add_rn(T x, T y) { return x + y; }                       \
  inline T prefix##sub_rn(T x, T y) { return x - y; }                       \
  inline T prefix##mul_rn(T x, T y) { return x * y; }                       \
  inline T prefix##div_rn(T x, T y) { return x / y; }                       \
  inline T prefix##rcp_rn(T x) { return 1 / x; }                            \
  inline T prefix##sqrt_rn(T x) { return sqrt(x); }
EMULATED_ROUNDED(float, __f) EMULATED_ROUNDED(double, __d)
inline float __fmaf_rn(float x, float y, float z) { return fma(x, y, z); }
inline double __fma_rn(double x, double y, double z) { return fma(x, y, z); }
inline float __frsqrt_rn(float x) { return rsqrt(x); }
inline float __fdividef(float x, float y) { return x / y; }
inline float __expf(float x) { return exp(x); }
inline float __logf(float x) { return log(x); }

inline int __float_as_int(float x) { return emulated::bits<int>(x); }
inline unsigned __float_as_uint(float x) { return emulated::bits<unsigned>(x); }
inline float __int_as_float(int x) { return emulated::bits<float>(x); }
inline float __uint_as_float(unsigned x) { return emulated::bits<float>(x); }
inline long long __double_as_longlong(double x) { return emulated::bits<long long>(x); }
inline double __longlong_as_double(long long x) { return emulated::bits<double>(x); }
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double((unsigned long long)high << 32 | unsigned(low));
}
inline float __double2float_rn(double x) { return x; }
inline float __double2float_rz(double x) {
  float y = x;
  return fabs(double(y)) > fabs(x) ? nextafter(y, 0.f) : y;
}

#define EMULATED_CONVERSION(From, name, To)                                             \
  inline To __##From##2##name##_rz(From x) { return emulated::saturate<To>(x); }        \
  inline To __##From##2##name##_rn(From x) { return emulated::saturate<To>(rint(x)); }  \
  inline To __##From##2##name##_rd(From x) { return emulated::saturate<To>(floor(x)); }
#define EMULATED_CONVERSIONS(From)                                                   \
  EMULATED_CONVERSION(From, int, int) EMULATED_CONVERSION(From, uint, unsigned)      \
  EMULATED_CONVERSION(From, ll, long long) EMULATED_CONVERSION(From, ull, unsigned long long)
EMULATED_CONVERSIONS(float) EMULATED_CONVERSIONS(double)
