/*!
[config]
name: fences-are-not-barriers
clc_version_min: 30
global_size: 32 0 0
local_size: 32 0 0

[test]
kernel_name: fences_in_a_loop
arg_out: 0 buffer int[32] repeat 496

[test]
kernel_name: ordered_atomics_in_a_loop
arg_out: 0 buffer int[32] repeat 496

[test]
kernel_name: barrier_without_flags
arg_out: 0 buffer int[32] repeat 496

[test]
kernel_name: barrier_of_device_scope
arg_out: 0 buffer int[32] repeat 496

[test]
kernel_name: sub_group_barriers_in_a_loop
arg_out: 0 buffer int[32] repeat 496
!*/

// Each work-item counts up to its ID, so later sub-groups go round the loop more often.
#define COUNTING(name, step, wait)                                                 \
    kernel void name(global int *out)                                              \
    {                                                                              \
        local atomic_int total;                                                    \
        int id = get_local_id(0);                                                  \
        if (id == 0)                                                               \
            atomic_init(&total, 0);                                                \
        barrier(CLK_LOCAL_MEM_FENCE);                                              \
        for (int i = 0; i < id; i++) {                                             \
            step;                                                                  \
        }                                                                          \
        wait;                                                                      \
        out[id] = atomic_load_explicit(&total, RELAXED, memory_scope_work_group);  \
    }
#define RELAXED memory_order_relaxed
#define ADD(order) atomic_fetch_add_explicit(&total, 1, order, memory_scope_work_group)

COUNTING(fences_in_a_loop, ADD(RELAXED); mem_fence(CLK_LOCAL_MEM_FENCE), barrier(CLK_LOCAL_MEM_FENCE))
COUNTING(ordered_atomics_in_a_loop, ADD(memory_order_acq_rel), barrier(CLK_LOCAL_MEM_FENCE))
COUNTING(barrier_without_flags, ADD(RELAXED), barrier(0))
COUNTING(barrier_of_device_scope, ADD(RELAXED), work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_device))

void wait_once_for_each_earlier_sub_group(void)
{
    for (uint i = 0; i < get_sub_group_id(); i++)
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void sub_group_barriers_in_a_loop(global int *out)
{
    local int ids[32];
    int id = get_local_id(0);
    wait_once_for_each_earlier_sub_group();
    ids[id] = id;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < 32; i++)
        out[id] += ids[i];
}
