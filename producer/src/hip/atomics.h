// The atomic functions. Each is relaxed, and acts across the device whatever scope its name has.

#define __VULCLAN_SCOPES(name, T, parameters, ...)                                     \
    __VULCLAN_FUNCTION T name##_block parameters { return name(__VA_ARGS__); }         \
    __VULCLAN_FUNCTION T name##_system parameters { return name(__VA_ARGS__); }

// OpenCL C has no `long long`, so such a number is passed as the type `As`. The last argument is the relaxed order.
#define __VULCLAN_RELAXED(builtin, As) __cl_atomic_##builtin##_explicit((As *)address, value, 0)
#define __VULCLAN_DECLARE(builtin, As) __device__ As __cl_atomic_##builtin##_explicit(As *, As, int);

#define __VULCLAN_ATOMIC(name, builtin, T, As)                                                   \
    __VULCLAN_DECLARE(builtin, As)                                                               \
    __VULCLAN_FUNCTION T name(T *address, T value) { return __VULCLAN_RELAXED(builtin, As); }    \
    __VULCLAN_SCOPES(name, T, (T *address, T value), address, value)

#define __VULCLAN_NUMBER_ATOMICS(T, As)                \
    __VULCLAN_ATOMIC(atomicAdd, fetch_add, T, As)      \
    __VULCLAN_ATOMIC(atomicSub, fetch_sub, T, As)      \
    __VULCLAN_ATOMIC(atomicExch, exchange, T, As)

#define __VULCLAN_INTEGER_ATOMICS(T, As)                                        \
    __VULCLAN_NUMBER_ATOMICS(T, As)                                             \
    __VULCLAN_ATOMIC(atomicMin, fetch_min, T, As)                               \
    __VULCLAN_ATOMIC(atomicMax, fetch_max, T, As)                               \
    __VULCLAN_ATOMIC(atomicAnd, fetch_and, T, As)                               \
    __VULCLAN_ATOMIC(atomicOr, fetch_or, T, As)                                 \
    __VULCLAN_ATOMIC(atomicXor, fetch_xor, T, As)                               \
    __device__ As __cl_atomic_cmpxchg(As *, As, As);                            \
    __VULCLAN_FUNCTION T atomicCAS(T *address, T expected, T value) {           \
        return __cl_atomic_cmpxchg((As *)address, expected, value);             \
    }                                                                           \
    __VULCLAN_SCOPES(atomicCAS, T, (T *address, T expected, T value), address, expected, value)

// CUDA lacks these two for floats, and its programs define their own. Those win over templates.
#define __VULCLAN_FLOAT_ATOMICS(T)                                                                                   \
    __VULCLAN_NUMBER_ATOMICS(T, T)                                                                                   \
    __VULCLAN_DECLARE(fetch_min, T)                                                                                  \
    __VULCLAN_DECLARE(fetch_max, T)                                                                                  \
    template <int = 0> __VULCLAN_FUNCTION T atomicMin(T *address, T value) { return __VULCLAN_RELAXED(fetch_min, T); } \
    template <int = 0> __VULCLAN_FUNCTION T atomicMax(T *address, T value) { return __VULCLAN_RELAXED(fetch_max, T); }

__VULCLAN_INTEGER_ATOMICS(int, int)
__VULCLAN_INTEGER_ATOMICS(uint, uint)
__VULCLAN_INTEGER_ATOMICS(long, long)
__VULCLAN_INTEGER_ATOMICS(ulong, ulong)
__VULCLAN_INTEGER_ATOMICS(long long, long)
__VULCLAN_INTEGER_ATOMICS(unsigned long long, ulong)
__VULCLAN_FLOAT_ATOMICS(float)
__VULCLAN_FLOAT_ATOMICS(double)

template <class Step> __VULCLAN_FUNCTION uint __vulclan_update(uint *address, Step step) {
    uint seen = atomicOr(address, 0);
    uint expected;
    do {
        expected = seen;
        seen = atomicCAS(address, expected, step(expected));
    } while (seen != expected);
    return seen;
}

__VULCLAN_FUNCTION uint atomicInc(uint *address, uint limit) {
    return __vulclan_update(address, [=](uint old) { return old >= limit ? 0 : old + 1; });
}

__VULCLAN_FUNCTION uint atomicDec(uint *address, uint limit) {
    return __vulclan_update(address, [=](uint old) { return old == 0 || old > limit ? limit : old - 1; });
}
