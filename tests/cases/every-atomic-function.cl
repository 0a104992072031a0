/*!
[config]
name: every-atomic-function
require_device_extensions: cl_khr_int64_base_atomics cl_khr_int64_extended_atomics

[test]
name: int, in global and then in local memory
kernel_name: on_int
global_size: 12 0 0
local_size: 12 0 0
arg_in: 0 buffer int[24] -1 0 -3 3 0 0 -1 0 0 5 0 0 -1 0 -3 3 0 0 -1 0 0 5 0 0
arg_out: 0 buffer int[24] \
  973525913 -973525914 9 -9 -1985229329 1985229329 1431655935 -1431655936 -973525920 973525919 973525914 30 \
  973525913 -973525914 9 -9 -1985229329 1985229329 1431655935 -1431655936 -973525920 973525919 973525914 30

[test]
name: uint, in global and then in local memory
kernel_name: on_uint
global_size: 12 0 0
local_size: 12 0 0
arg_in: 0 buffer uint[24] \
  4294967295 0 4294967293 3 0 0 4294967295 0 0 5 0 0 4294967295 0 4294967293 3 0 0 4294967295 0 0 5 0 0
arg_out: 0 buffer uint[24] \
  973525913 3321441382 9 4294967287 0 3970458658 1431655935 2863311360 3321441376 973525919 973525914 30 973525913 \
  3321441382 9 4294967287 0 3970458658 1431655935 2863311360 3321441376 973525919 973525914 30

[test]
name: long, in global and then in local memory
kernel_name: on_long
global_size: 12 0 0
local_size: 12 0 0
arg_in: 0 buffer long[24] -1 0 -3 3 0 0 -1 0 0 5 0 0 -1 0 -3 3 0 0 -1 0 0 5 0 0
arg_out: 0 buffer long[24] \
  491913175298921369 -491913175298921370 9 -9 -409927646082434475 491913175298921370 6148915424244269055 \
  -6148915424244269056 -491913175298921376 491913175298921375 491913175298921370 30 491913175298921369 \
  -491913175298921370 9 -9 -409927646082434475 491913175298921370 6148915424244269055 -6148915424244269056 \
  -491913175298921376 491913175298921375 491913175298921370 30

[test]
name: ulong, in global and then in local memory
kernel_name: on_ulong
global_size: 12 0 0
local_size: 12 0 0
arg_in: 0 buffer ulong[24] \
  18446744073709551615 0 18446744073709551613 3 0 0 18446744073709551615 0 0 5 0 0 18446744073709551615 0 \
  18446744073709551613 3 0 0 18446744073709551615 0 0 5 0 0
arg_out: 0 buffer ulong[24] \
  491913175298921369 17954830898410630246 9 18446744073709551607 0 18364758544493064721 6148915424244269055 \
  12297828649465282560 17954830898410630240 491913175298921375 491913175298921370 30 491913175298921369 \
  17954830898410630246 9 18446744073709551607 0 18364758544493064721 6148915424244269055 12297828649465282560 \
  17954830898410630240 491913175298921375 491913175298921370 30

[test]
kernel_name: swap_floats
global_size: 1 0 0
arg_in: 0 buffer float[3] 1.5 0 0
arg_out: 0 buffer float[3] -2.25 1.5 1.5
!*/

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

/* No total depends on the order of the work-items. The old values that come back are added up too. */
#define UPDATE(T, f, p)                                                                  \
    f##add(p, v);                                                                        \
    f##sub(p + 1, v);                                                                    \
    f##add(p + 11, f##inc(p + 2));                                                       \
    f##dec(p + 3);                                                                       \
    f##min(p + 4, v);                                                                    \
    f##max(p + 5, v);                                                                    \
    f##and(p + 6, ~bit);                                                                 \
    f##or(p + 7, bit);                                                                   \
    f##xor(p + 8, v);                                                                    \
    for (T seen = 0, found; (found = f##cmpxchg(p + 9, seen, (T)((ulong)seen + v))) != seen;) \
        seen = found;                                                                    \
    f##add(p + 10, v);                                                                   \
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);                                 \
    if (id == 3)                                                                         \
        f##add(p + 10, f##xchg(p + 10, (T)0));

#define KERNEL(T, f)                                                                     \
    kernel void on_##T(global T *data)                                                   \
    {                                                                                    \
        local T shared[12];                                                              \
        int id = get_local_id(0);                                                        \
        T v = (id - 5) * 0x0123456789abcdefL, bit = 1UL << (8 * sizeof(T) - 1 - 2 * id); \
        shared[id] = data[12 + id];                                                      \
        UPDATE(T, f, data)                                                               \
        UPDATE(T, f, shared)                                                             \
        barrier(CLK_LOCAL_MEM_FENCE);                                                    \
        data[12 + id] = shared[id];                                                      \
    }

KERNEL(int, atomic_)
KERNEL(uint, atomic_)
KERNEL(long, atom_)
KERNEL(ulong, atom_)

kernel void swap_floats(global float *data)
{
    local float shared;
    shared = data[0];
    data[1] = atomic_xchg(data, -2.25f);
    data[2] = atomic_xchg(&shared, 7.0f);
}
