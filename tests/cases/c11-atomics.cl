/*!
[config]
name: c11-atomics
clc_version_min: 30

[test]
kernel_name: update
global_size: 32 0 0
local_size: 16 0 0
arg_in: 0 buffer int[8] 0 0 0 0 0 0 0 0
arg_out: 0 buffer int[8] 496 -31 -1 1 0x42000000 240 7 9
!*/

kernel void update(global int *data)
{
    global atomic_int *ints = (global atomic_int *)data;
    local atomic_int in_group;
    int id = get_global_id(0);
    if (get_local_id(0) == 0)
        atomic_init(&in_group, 0);
    work_group_barrier(CLK_LOCAL_MEM_FENCE);

    atomic_fetch_add(&ints[0], id);
    atomic_fetch_min_explicit(&ints[1], -id, memory_order_relaxed, memory_scope_device);
    atomic_fetch_max_explicit((global atomic_uint *)&ints[2], -id, memory_order_release);
    atomic_flag_test_and_set((global atomic_flag *)&ints[3]);
    global atomic_float *real = (global atomic_float *)&ints[4];
    float seen = atomic_load_explicit(real, memory_order_acquire);
    while (!atomic_compare_exchange_weak(real, &seen, seen + 1))
        ;
    atomic_fetch_sub_explicit(&in_group, -(id % 16), memory_order_acq_rel, memory_scope_work_group);
    work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_device);
    if (get_local_id(0) == 0)
        atomic_fetch_add(&ints[5], atomic_load(&in_group));
    if (id == 0) {
        int expected = 5;
        atomic_store(&ints[6], 9);
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
        if (!atomic_compare_exchange_strong(&ints[6], &expected, 1) && atomic_exchange(&ints[6], 7) == 9)
            data[7] = expected;
    }
}
