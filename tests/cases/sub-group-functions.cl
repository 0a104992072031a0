/*!
[config]
name: sub-group-functions
clc_version_min: 30
require_device_extensions: cl_khr_fp64

[test]
kernel_name: of_int
dimensions: 2
global_size: 7 3 0
local_size: 7 3 0
arg_out: 0 buffer int[21] repeat 1023

[test]
kernel_name: of_uint
dimensions: 2
global_size: 7 3 0
local_size: 7 3 0
arg_out: 0 buffer int[21] repeat 1023

[test]
kernel_name: of_long
dimensions: 2
global_size: 7 3 0
local_size: 7 3 0
arg_out: 0 buffer int[21] repeat 1023

[test]
kernel_name: of_ulong
dimensions: 2
global_size: 7 3 0
local_size: 7 3 0
arg_out: 0 buffer int[21] repeat 1023

[test]
kernel_name: of_half
dimensions: 2
global_size: 7 3 0
local_size: 7 3 0
arg_out: 0 buffer int[21] repeat 1023

[test]
kernel_name: of_float
dimensions: 2
global_size: 7 3 0
local_size: 7 3 0
arg_out: 0 buffer int[21] repeat 1023

[test]
kernel_name: of_double
dimensions: 2
global_size: 7 3 0
local_size: 7 3 0
arg_out: 0 buffer int[21] repeat 1023

[test]
name: only some work-items take part
kernel_name: among_some
global_size: 21 0 0
local_size: 21 0 0
arg_out: 0 buffer int[21] repeat 4095

[test]
name: shuffles, clusters and masks
kernel_name: exchanges
global_size: 21 0 0
local_size: 21 0 0
arg_out: 0 buffer int[21] repeat 2047
!*/

/* The size of a sub-group is the device's choice, so each result is compared with a plain loop. A bit says that one
 * agrees. */

/* Another compiler may declare the functions of an extension only where its macro is defined. */
#define cl_khr_subgroup_ballot 1
#define cl_khr_subgroup_clustered_reduce 1
#define cl_khr_subgroup_non_uniform_arithmetic 1
#define cl_khr_subgroup_non_uniform_vote 1
#define cl_khr_subgroup_shuffle 1
#define cl_khr_subgroup_shuffle_relative 1

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define VALUE(T, lane) (T)((int)((lane) * 7 + get_sub_group_id()) % 11 - 4)
#define FACT(truth) facts = facts << 1 | ((truth) ? 1 : 0)
#define ADD(a, b) ((a) + (b))

#define THREE(T, name, op, identity)                      \
    total = before = identity;                            \
    for (uint i = 0; i < get_sub_group_size(); i++) {     \
        before = i == lane ? total : before;              \
        total = op(total, VALUE(T, i));                   \
    }                                                     \
    FACT(sub_group_reduce_##name(v) == total);            \
    FACT(sub_group_scan_exclusive_##name(v) == before);   \
    FACT(sub_group_scan_inclusive_##name(v) == op(before, v));

#define KERNEL(T, least, most)                                      \
    kernel void of_##T(global int *out)                             \
    {                                                               \
        uint lane = get_sub_group_local_id(), facts = 0;            \
        T v = VALUE(T, lane), total, before;                        \
        THREE(T, add, ADD, 0)                                       \
        THREE(T, min, min, most)                                    \
        THREE(T, max, max, least)                                   \
        FACT(sub_group_broadcast(v, 0) == VALUE(T, 0));             \
        out[get_global_linear_id()] = facts;                        \
    }

KERNEL(int, INT_MIN, INT_MAX)
KERNEL(uint, 0, UINT_MAX)
KERNEL(long, LONG_MIN, LONG_MAX)
KERNEL(ulong, 0, ULONG_MAX)
KERNEL(half, -INFINITY, INFINITY)
KERNEL(float, -INFINITY, INFINITY)
KERNEL(double, -INFINITY, INFINITY)

kernel void among_some(global int *out)
{
    uint lane = get_sub_group_local_id(), facts = 0, first = lane % 3, last = 0, count = 0, word = 0;
    char product = 1, bits = 0;
    for (uint i = first; i < get_sub_group_size(); i += 3) {
        last = i;
        count++;
        word |= i < 32 ? 1u << i : 0;
        product *= i + 3;
        bits ^= i < lane ? i + 3 : 0;
    }
    for (uint turn = 0; turn < 3; turn++) {
        if (turn != first)
            continue;
        uint4 active = sub_group_ballot(1);
        FACT(active.x == word);
        FACT(sub_group_ballot_bit_count(active) == count);
        FACT(sub_group_ballot_exclusive_scan(active) == lane / 3 & sub_group_ballot_inclusive_scan(active) == lane / 3 + 1);
        FACT(sub_group_ballot_find_lsb(active) == first & sub_group_ballot_find_msb(active) == last);
        FACT(sub_group_inverse_ballot(active) && (count == get_sub_group_size() || !sub_group_ballot_bit_extract(active, lane ^ 1)));
        FACT(!sub_group_elect() == (lane != first));
        FACT(sub_group_broadcast_first(lane + 0.5f) == first + 0.5f);
        FACT(sub_group_non_uniform_broadcast((long)lane << 33, last) == (long)last << 33);
        FACT(!!sub_group_non_uniform_all_equal(first) & !sub_group_non_uniform_all_equal(lane) == (count > 1));
        FACT(!!sub_group_non_uniform_all(lane % 3 == turn) & !sub_group_non_uniform_any(lane % 3 != turn));
        FACT(sub_group_non_uniform_reduce_mul((char)(lane + 3)) == product);
        FACT(sub_group_non_uniform_scan_exclusive_xor((char)(lane + 3)) == bits);
    }
    out[get_global_id(0)] = facts;
}

kernel void exchanges(global int *out)
{
    uint lane = get_sub_group_local_id(), size = get_sub_group_size(), facts = 0, sum = 0;
    for (uint i = lane & ~3; i < min(size, (lane | 3) + 1); i++)
        sum += i;
    FACT(sub_group_shuffle(lane * 1.5f, size - 1 - lane) == (size - 1 - lane) * 1.5f);
    /* A value from past either end is undefined. */
    short across = sub_group_shuffle_xor((short)-lane, 1);
    uint above = sub_group_shuffle_up(lane, 2);
    ulong below = sub_group_shuffle_down((ulong)lane, 1);
    FACT((lane ^ 1) >= size || across == -(int)(lane ^ 1));
    FACT(lane < 2 || above == lane - 2);
    FACT(lane + 1 >= size || below == lane + 1);
    FACT(sub_group_clustered_reduce_add(lane, 4) == sum);
    FACT(sub_group_clustered_reduce_min(lane + 1.0f, 2) == (lane & ~1) + 1);
    FACT(!!sub_group_non_uniform_scan_inclusive_logical_xor(1) == !(lane & 1));
    FACT(sub_group_ballot_find_lsb(get_sub_group_eq_mask()) == lane & sub_group_ballot_bit_count(get_sub_group_eq_mask()) == 1);
    FACT(sub_group_ballot_bit_count(get_sub_group_lt_mask()) == lane & sub_group_ballot_bit_count(get_sub_group_le_mask()) == lane + 1);
    FACT(sub_group_ballot_find_lsb(get_sub_group_ge_mask()) == lane);
    FACT(all((get_sub_group_gt_mask() | get_sub_group_eq_mask()) == get_sub_group_ge_mask()));
    out[get_global_id(0)] = facts;
}
