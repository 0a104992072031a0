/*!
[config]
name: Atomic sums and extremes of floats, in global and local memory
clc_version_min: 30
require_device_extensions: cl_ext_float_atomics

[test]
kernel_name: k
global_size: 32 0 0
local_size: 32 0 0
arg_in: 0 buffer float[4] 0.5 100 -100 0
arg_out: 0 buffer float[4] 496.5 -3 31 -16
!*/

kernel void k(global atomic_float *out)
{
    local atomic_float total;
    float own = get_local_id(0);
    if (own == 0)
        atomic_init(&total, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_add_explicit(out, own, memory_order_relaxed);
    atomic_fetch_min_explicit(out + 1, own - 3, memory_order_relaxed);
    atomic_fetch_max_explicit(out + 2, own, memory_order_relaxed);
    atomic_fetch_sub_explicit(&total, 0.5f, memory_order_relaxed);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own == 0)
        atomic_store_explicit(out + 3, atomic_load_explicit(&total, memory_order_relaxed), memory_order_relaxed);
}
