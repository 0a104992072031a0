/*!
[config]
name: c11-orders-and-scopes
clc_version_min: 30
require_device_extensions: cl_khr_int64_base_atomics cl_khr_int64_extended_atomics

[test]
name: read, modify and write
kernel_name: updates
global_size: 6 0 0
local_size: 6 0 0
arg_in: 0 buffer int[4] repeat 0
arg_out: 0 buffer int[4] 270 180 6 48

[test]
name: each work-item reads its own stores
kernel_name: loads_and_stores
global_size: 2 0 0
local_size: 2 0 0
arg_in: 0 buffer int[4] repeat 0
arg_out: 0 buffer int[4] 9 45 9 45

[test]
kernel_name: wide_long
global_size: 6 0 0
local_size: 3 0 0
arg_in: 0 buffer long[7] 0 0 0 0 -1 0 0
arg_out: 0 buffer long[7] \
  3298534883343 -3298534883343 -2199023255552 3298534883333 1125899906842624 -1099511627769 1099511627777

[test]
kernel_name: wide_ulong
global_size: 6 0 0
local_size: 3 0 0
arg_in: 0 buffer ulong[7] 0 0 0 0 18446744073709551615 0 0
arg_out: 0 buffer ulong[7] \
  3298534883343 18446740775174668273 0 18446742974197923841 1125899906842624 18446742974197923847 1099511627777

[test]
kernel_name: floats_and_flags
global_size: 1 0 0
arg_in: 0 buffer double[3] 0.5 0 0
arg_out: 0 buffer double[3] 8.25 0.5 -3
arg_in: 1 buffer int[6] repeat 0
arg_out: 1 buffer int[6] 0 0 1 0 0 1

[test]
name: a release is seen by an acquire in another group
kernel_name: last_group_adds
global_size: 24 0 0
local_size: 4 0 0
arg_in: 0 buffer int[8] repeat 0
arg_out: 0 buffer int[8] 6 61 1 2 5 10 17 26
!*/

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

#define ORDERS(p, scope)                                                 \
    atomic_fetch_add_explicit(p, 1, memory_order_relaxed, scope);        \
    atomic_fetch_add_explicit(p, 2, memory_order_acquire, scope);        \
    atomic_fetch_add_explicit(p, 3, memory_order_release, scope);        \
    atomic_fetch_sub_explicit(p, -4, memory_order_acq_rel, scope);       \
    atomic_fetch_add_explicit(p, 5, memory_order_seq_cst, scope);        \
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE, memory_order_seq_cst, scope);

#define STEP(kind, p, success, failure)                                                                      \
    for (int seen = 0; !atomic_compare_exchange_##kind##_explicit(p, &seen, seen + 2, memory_order_##success, \
                                                                  memory_order_##failure, memory_scope_device);)

void count(atomic_int *place, memory_order order, memory_scope scope)
{
    atomic_fetch_add_explicit(place, 1, order, scope);
}

kernel void updates(global atomic_int *data)
{
    local atomic_int shared;
    if (get_local_id(0) == 0)
        atomic_init(&shared, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    ORDERS(data, memory_scope_work_group)
    ORDERS(data, memory_scope_device)
    ORDERS(data, memory_scope_all_svm_devices)
    ORDERS(&shared, memory_scope_work_group)
    ORDERS(&shared, memory_scope_device)
    count(data + 2, get_local_id(0) & 1 ? memory_order_relaxed : memory_order_seq_cst, memory_scope_device);
    STEP(weak, data + 3, relaxed, relaxed);
    STEP(strong, data + 3, acquire, acquire);
    STEP(weak, data + 3, acq_rel, acquire);
    STEP(strong, data + 3, seq_cst, seq_cst);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        atomic_store(data + 1, atomic_load(&shared));
}

#define PAIRS(scope)                                                \
    atomic_store_explicit(own, ++next, memory_order_relaxed, scope); \
    sum += atomic_load_explicit(own, memory_order_relaxed, scope);   \
    atomic_store_explicit(own, ++next, memory_order_release, scope); \
    sum += atomic_load_explicit(own, memory_order_acquire, scope);   \
    atomic_store_explicit(own, ++next, memory_order_seq_cst, scope); \
    sum += atomic_load_explicit(own, memory_order_seq_cst, scope);

kernel void loads_and_stores(global atomic_int *data)
{
    global atomic_int *own = data + 2 * get_global_id(0);
    int next = 0, sum = 0;
    PAIRS(memory_scope_sub_group)
    PAIRS(memory_scope_work_group)
    PAIRS(memory_scope_device)
    atomic_store(own + 1, sum);
}

#define WIDE(T)                                                 \
    kernel void wide_##T(global atomic_##T *data)               \
    {                                                           \
        T v = (get_global_id(0) - 2) << 40 | get_global_id(0);  \
        atomic_fetch_add(data, v);                              \
        atomic_fetch_sub(data + 1, v);                          \
        atomic_fetch_min(data + 2, v);                          \
        atomic_fetch_max(data + 3, v);                          \
        atomic_fetch_and(data + 4, v | 1UL << 50);              \
        atomic_fetch_or(data + 5, v);                           \
        atomic_fetch_xor(data + 6, v);                          \
    }

WIDE(long)
WIDE(ulong)

kernel void floats_and_flags(global double *reals, global int *out)
{
    global atomic_double *real = (global atomic_double *)reals;
    global atomic_flag *flag = (global atomic_flag *)out;
    reals[1] = atomic_exchange(real, -3.0);
    double expected = 1;
    out[4] = atomic_compare_exchange_strong(real, &expected, 2.0);
    reals[2] = expected;
    out[5] = atomic_compare_exchange_strong(real, &expected, 8.25);
    out[1] = atomic_flag_test_and_set_explicit(flag, memory_order_acquire, memory_scope_work_group);
    out[2] = atomic_flag_test_and_set(flag);
    atomic_flag_clear_explicit(flag, memory_order_release);
    out[3] = atomic_flag_test_and_set(flag);
    atomic_flag_clear(flag);
}

kernel void last_group_adds(global int *data)
{
    int group = get_group_id(0), groups = get_num_groups(0);
    if (get_local_id(0) != 0)
        return;
    data[2 + group] = group * group + 1;
    if (atomic_fetch_add_explicit((global atomic_int *)data, 1, memory_order_acq_rel, memory_scope_device) == groups - 1)
        for (int other = 0; other < groups; other++)
            data[1] += data[2 + other];
}
