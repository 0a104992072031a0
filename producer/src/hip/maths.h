// The maths functions, and those on the bits of numbers.

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LN2 0.693147180559945309417
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.785398163397448309616
#define M_1_PI 0.318309886183790671538
#define M_2_PI 0.636619772367581343076
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.707106781186547524401

// `name` for floats and for doubles, `namef`, and `std::name`. `parameters` is a macro of the type.
#define __VULCLAN_MATHS(name, builtin, Result, parameters, ...)                                            \
    __device__ Result(float) __cl_##builtin(parameters(float));                                            \
    __device__ Result(double) __cl_##builtin(parameters(double));                                          \
    __VULCLAN_FUNCTION Result(float) name##f(parameters(float)) { return __cl_##builtin(__VA_ARGS__); }    \
    __VULCLAN_FUNCTION Result(float) name(parameters(float)) { return __cl_##builtin(__VA_ARGS__); }       \
    __VULCLAN_FUNCTION Result(double) name(parameters(double)) { return __cl_##builtin(__VA_ARGS__); }

#define __VULCLAN_SAME(T) T
#define __VULCLAN_INT(T) int
#define __VULCLAN_X(T) T x
#define __VULCLAN_XY(T) T x, T y
#define __VULCLAN_XYZ(T) T x, T y, T z
#define __VULCLAN_X_INT(T) T x, int y
#define __VULCLAN_X_OUT(T) T x, T *y
#define __VULCLAN_X_INT_OUT(T) T x, int *y
#define __VULCLAN_XY_INT_OUT(T) T x, T y, int *z

// As in C++, integers and mixed arguments are computed as doubles.
template <class... T> using __vulclan_promoted = decltype((double(T() * 1) + ...));

#define __VULCLAN_UNARY_AS(name, builtin)                                                                \
    __VULCLAN_MATHS(name, builtin, __VULCLAN_SAME, __VULCLAN_X, x)                                       \
    template <class T> __VULCLAN_FUNCTION __vulclan_promoted<T> name(T x) { return name(double(x)); }    \
    namespace std { using ::name, ::name##f; }
#define __VULCLAN_UNARY(name) __VULCLAN_UNARY_AS(name, name)
#define __VULCLAN_BINARY(name)                                                                           \
    __VULCLAN_MATHS(name, name, __VULCLAN_SAME, __VULCLAN_XY, x, y)                                      \
    template <class T, class U> __VULCLAN_FUNCTION __vulclan_promoted<T, U> name(T x, U y) {             \
        return name(double(x), double(y));                                                               \
    }                                                                                                    \
    namespace std { using ::name, ::name##f; }

__VULCLAN_UNARY(acos) __VULCLAN_UNARY(acosh) __VULCLAN_UNARY(asin) __VULCLAN_UNARY(asinh) __VULCLAN_UNARY(atan)
__VULCLAN_UNARY(atanh) __VULCLAN_UNARY(cbrt) __VULCLAN_UNARY(ceil) __VULCLAN_UNARY(cos) __VULCLAN_UNARY(cosh)
__VULCLAN_UNARY(cospi) __VULCLAN_UNARY(erf) __VULCLAN_UNARY(erfc) __VULCLAN_UNARY(exp) __VULCLAN_UNARY(exp10)
__VULCLAN_UNARY(exp2) __VULCLAN_UNARY(expm1) __VULCLAN_UNARY(fabs) __VULCLAN_UNARY(floor) __VULCLAN_UNARY(lgamma)
__VULCLAN_UNARY(log) __VULCLAN_UNARY(log10) __VULCLAN_UNARY(log1p) __VULCLAN_UNARY(log2) __VULCLAN_UNARY(logb)
__VULCLAN_UNARY(rint) __VULCLAN_UNARY(round) __VULCLAN_UNARY(rsqrt) __VULCLAN_UNARY(sin) __VULCLAN_UNARY(sinh)
__VULCLAN_UNARY(sinpi) __VULCLAN_UNARY(sqrt) __VULCLAN_UNARY(tan) __VULCLAN_UNARY(tanh) __VULCLAN_UNARY(tgamma)
__VULCLAN_UNARY(trunc) __VULCLAN_UNARY_AS(nearbyint, rint)

__VULCLAN_BINARY(atan2) __VULCLAN_BINARY(copysign) __VULCLAN_BINARY(fdim) __VULCLAN_BINARY(fmax) __VULCLAN_BINARY(fmin)
__VULCLAN_BINARY(fmod) __VULCLAN_BINARY(hypot) __VULCLAN_BINARY(nextafter) __VULCLAN_BINARY(pow)
__VULCLAN_BINARY(remainder)

__VULCLAN_MATHS(fma, fma, __VULCLAN_SAME, __VULCLAN_XYZ, x, y, z)
__VULCLAN_MATHS(ldexp, ldexp, __VULCLAN_SAME, __VULCLAN_X_INT, x, y)
__VULCLAN_MATHS(scalbn, ldexp, __VULCLAN_SAME, __VULCLAN_X_INT, x, y)
__VULCLAN_MATHS(powi, pown, __VULCLAN_SAME, __VULCLAN_X_INT, x, y)
__VULCLAN_MATHS(frexp, frexp, __VULCLAN_SAME, __VULCLAN_X_INT_OUT, x, y)
__VULCLAN_MATHS(modf, modf, __VULCLAN_SAME, __VULCLAN_X_OUT, x, y)
__VULCLAN_MATHS(remquo, remquo, __VULCLAN_SAME, __VULCLAN_XY_INT_OUT, x, y, z)
__VULCLAN_MATHS(ilogb, ilogb, __VULCLAN_INT, __VULCLAN_X, x)

#define __VULCLAN_DERIVED(T, f)                                                                              \
    __VULCLAN_FUNCTION void sincos##f(T x, T *sine, T *cosine) { *sine = sin(x), *cosine = cos(x); }         \
    __VULCLAN_FUNCTION void sincospi##f(T x, T *sine, T *cosine) { *sine = sinpi(x), *cosine = cospi(x); }   \
    __VULCLAN_FUNCTION T rcbrt##f(T x) { return 1 / cbrt(x); }                                               \
    __VULCLAN_FUNCTION T normcdf##f(T x) { return erfc(x * T(-M_SQRT1_2)) / 2; }                             \
    __VULCLAN_FUNCTION long lrint##f(T x) { return rint(x); }                                                \
    __VULCLAN_FUNCTION long lround##f(T x) { return round(x); }                                              \
    __VULCLAN_FUNCTION long long llrint##f(T x) { return rint(x); }                                          \
    __VULCLAN_FUNCTION long long llround##f(T x) { return round(x); }                                        \
    __VULCLAN_FUNCTION bool isnan(T x) { return __builtin_isnan(x); }                                        \
    __VULCLAN_FUNCTION bool isinf(T x) { return __builtin_isinf(x); }                                        \
    __VULCLAN_FUNCTION bool isfinite(T x) { return __builtin_isfinite(x); }                                  \
    __VULCLAN_FUNCTION bool signbit(T x) { return __builtin_signbit(x); }                                    \
    __VULCLAN_FUNCTION T pow(T x, int y) { return powi(x, y); }                                              \
    __VULCLAN_FUNCTION T abs(T x) { return fabs(x); }                                                        \
    __VULCLAN_FUNCTION T min(T x, T y) { return fmin(x, y); }                                                \
    __VULCLAN_FUNCTION T max(T x, T y) { return fmax(x, y); }

__VULCLAN_DERIVED(float, f)
__VULCLAN_DERIVED(double, )

__VULCLAN_FUNCTION void sincos(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }
__VULCLAN_FUNCTION float norm3df(float x, float y, float z) { return hypot(hypot(x, y), z); }
__VULCLAN_FUNCTION double norm3d(double x, double y, double z) { return hypot(hypot(x, y), z); }
template <class T, class U, class V> __VULCLAN_FUNCTION __vulclan_promoted<T, U, V> fma(T x, U y, V z) {
    return fma(double(x), double(y), double(z));
}
__VULCLAN_FUNCTION double min(float x, double y) { return fmin(double(x), y); }
__VULCLAN_FUNCTION double min(double x, float y) { return fmin(x, double(y)); }
__VULCLAN_FUNCTION double max(float x, double y) { return fmax(double(x), y); }
__VULCLAN_FUNCTION double max(double x, float y) { return fmax(x, double(y)); }

// These take any two numbers, with C's usual conversions.
template <class T, class U> __VULCLAN_ANYWHERE constexpr auto min(T x, U y) -> decltype(+x + +y) { return y < x ? y : x; }
template <class T, class U> __VULCLAN_ANYWHERE constexpr auto max(T x, U y) -> decltype(+x + +y) { return x < y ? y : x; }
__VULCLAN_ANYWHERE int abs(int x) { return x < 0 ? -x : x; }
__VULCLAN_ANYWHERE long abs(long x) { return x < 0 ? -x : x; }
__VULCLAN_ANYWHERE long long abs(long long x) { return x < 0 ? -x : x; }
__VULCLAN_ANYWHERE long labs(long x) { return abs(x); }
__VULCLAN_ANYWHERE long long llabs(long long x) { return abs(x); }

namespace std {
using ::abs, ::fma, ::frexp, ::ilogb, ::isfinite, ::isinf, ::isnan, ::ldexp, ::modf, ::pow, ::remquo, ::scalbn, ::signbit;
template <class T> __VULCLAN_ANYWHERE constexpr const T &min(const T &x, const T &y) { return y < x ? y : x; }
template <class T> __VULCLAN_ANYWHERE constexpr const T &max(const T &x, const T &y) { return x < y ? y : x; }
}

// The fast forms, with the hardware's accuracy

#define __VULCLAN_FAST(name)                       \
    __device__ float __cl_native_##name(float);    \
    __VULCLAN_FUNCTION float __##name##f(float x) { return __cl_native_##name(x); }

__VULCLAN_FAST(cos) __VULCLAN_FAST(exp) __VULCLAN_FAST(exp10) __VULCLAN_FAST(log) __VULCLAN_FAST(log10)
__VULCLAN_FAST(log2) __VULCLAN_FAST(sin) __VULCLAN_FAST(tan)

__device__ float __cl_native_divide(float, float);
__device__ float __cl_native_powr(float, float);
__VULCLAN_FUNCTION float __fdividef(float x, float y) { return __cl_native_divide(x, y); }
__VULCLAN_FUNCTION float fdividef(float x, float y) { return x / y; }
__VULCLAN_FUNCTION float __powf(float x, float y) { return __cl_native_powr(x, y); }
__VULCLAN_FUNCTION void __sincosf(float x, float *sine, float *cosine) { *sine = __sinf(x), *cosine = __cosf(x); }
__VULCLAN_FUNCTION float __saturatef(float x) { return fmin(fmax(x, 0.0f), 1.0f); }

// One operation each, which is never fused with another

#define __VULCLAN_ROUNDED(T, f)                                                  \
    __VULCLAN_FUNCTION T __##f##add_rn(T x, T y) { return x + y; }               \
    __VULCLAN_FUNCTION T __##f##sub_rn(T x, T y) { return x - y; }               \
    __VULCLAN_FUNCTION T __##f##mul_rn(T x, T y) { return x * y; }               \
    __VULCLAN_FUNCTION T __##f##div_rn(T x, T y) { return x / y; }               \
    __VULCLAN_FUNCTION T __##f##rcp_rn(T x) { return 1 / x; }                    \
    __VULCLAN_FUNCTION T __##f##sqrt_rn(T x) { return sqrt(x); }

__VULCLAN_ROUNDED(float, f)
__VULCLAN_ROUNDED(double, d)
__VULCLAN_FUNCTION float __fmaf_rn(float x, float y, float z) { return fma(x, y, z); }
__VULCLAN_FUNCTION double __fma_rn(double x, double y, double z) { return fma(x, y, z); }

// Conversions. Those to integers saturate.

#define __VULCLAN_CONVERSION(name, From, To, builtin)    \
    __device__ To __cl_convert_##builtin(From);          \
    __VULCLAN_FUNCTION To name(From x) { return __cl_convert_##builtin(x); }
#define __VULCLAN_CONVERSIONS(name, From, To, builtin)              \
    __VULCLAN_CONVERSION(name##_rn, From, To, builtin##_rte)        \
    __VULCLAN_CONVERSION(name##_rz, From, To, builtin##_rtz)        \
    __VULCLAN_CONVERSION(name##_ru, From, To, builtin##_rtp)        \
    __VULCLAN_CONVERSION(name##_rd, From, To, builtin##_rtn)

__VULCLAN_CONVERSIONS(__float2int, float, int, int_sat)
__VULCLAN_CONVERSIONS(__float2uint, float, uint, uint_sat)
__VULCLAN_CONVERSIONS(__float2ll, float, long, long_sat)
__VULCLAN_CONVERSIONS(__double2int, double, int, int_sat)
__VULCLAN_CONVERSIONS(__double2ll, double, long, long_sat)
__VULCLAN_CONVERSIONS(__double2float, double, float, float)
__VULCLAN_CONVERSIONS(__int2float, int, float, float)
__VULCLAN_CONVERSIONS(__uint2float, uint, float, float)

#define __VULCLAN_BIT_CAST(name, From, To) __VULCLAN_FUNCTION To name(From x) { return __builtin_bit_cast(To, x); }

__VULCLAN_BIT_CAST(__float_as_int, float, int)
__VULCLAN_BIT_CAST(__float_as_uint, float, uint)
__VULCLAN_BIT_CAST(__int_as_float, int, float)
__VULCLAN_BIT_CAST(__uint_as_float, uint, float)
__VULCLAN_BIT_CAST(__double_as_longlong, double, long long)
__VULCLAN_BIT_CAST(__longlong_as_double, long long, double)

// Integers

#define __VULCLAN_BITS(T, ll)                                                                       \
    __device__ T __cl_clz(T);                                                                       \
    __device__ T __cl_ctz(T);                                                                       \
    __device__ T __cl_popcount(T);                                                                  \
    __device__ T __cl_bit_reverse(T);                                                               \
    __VULCLAN_FUNCTION int __clz##ll(T x) { return __cl_clz(x); }                                   \
    __VULCLAN_FUNCTION int __ffs##ll(T x) { return x == 0 ? 0 : __cl_ctz(x) + 1; }                  \
    __VULCLAN_FUNCTION int __popc##ll(T x) { return __cl_popcount(x); }                             \
    __VULCLAN_FUNCTION T __brev##ll(T x) { return __cl_bit_reverse(x); }
#define __VULCLAN_HIGH_PRODUCT(name, T)   \
    __device__ T __cl_mul_hi(T, T);       \
    __VULCLAN_FUNCTION T name(T x, T y) { return __cl_mul_hi(x, y); }

__VULCLAN_BITS(uint, )
__VULCLAN_BITS(ulong, ll)
__VULCLAN_HIGH_PRODUCT(__mulhi, int)
__VULCLAN_HIGH_PRODUCT(__umulhi, uint)
__VULCLAN_HIGH_PRODUCT(__mul64hi, long)
__VULCLAN_HIGH_PRODUCT(__umul64hi, ulong)

__device__ int __cl_dot_4x8packed_ss_int(uint, uint);
__device__ uint __cl_dot_4x8packed_uu_uint(uint, uint);
__VULCLAN_FUNCTION int __dp4a(int x, int y, int sum) { return uint(sum) + __cl_dot_4x8packed_ss_int(x, y); }
__VULCLAN_FUNCTION uint __dp4a(uint x, uint y, uint sum) { return sum + __cl_dot_4x8packed_uu_uint(x, y); }

__VULCLAN_FUNCTION uint __umul24(uint x, uint y) { return (x & 0xffffff) * (y & 0xffffff); }
__VULCLAN_FUNCTION int __mul24(int x, int y) { return uint(int(uint(x) << 8) >> 8) * uint(int(uint(y) << 8) >> 8); }
__VULCLAN_FUNCTION uint __sad(int x, int y, uint sum) { return sum + (x < y ? uint(y) - x : uint(x) - y); }
__VULCLAN_FUNCTION uint __usad(uint x, uint y, uint sum) { return sum + (x < y ? y - x : x - y); }
// The other word moves in two steps, since a shift by 32 is undefined. 64-bit shifts would be slower.
__VULCLAN_FUNCTION uint __funnelshift_l(uint low, uint high, uint by) { return high << by % 32 | low >> 1 >> (31 - by % 32); }
__VULCLAN_FUNCTION uint __funnelshift_r(uint low, uint high, uint by) { return low >> by % 32 | high << 1 << (31 - by % 32); }
__VULCLAN_FUNCTION uint __byte_perm(uint low, uint high, uint selectors) {
    uint bytes = 0;
    for (int i = 0; i < 4; i++) bytes |= uint((ulong(high) << 32 | low) >> (selectors >> 4 * i & 7) * 8 & 0xff) << 8 * i;
    return bytes;
}
