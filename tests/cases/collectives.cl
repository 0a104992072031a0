/*!
[config]
name: collectives
clc_version_min: 30

[test]
name: a work-group of many sub-groups
kernel_name: across_group
dimensions: 2
global_size: 50 6 0
local_size: 50 6 0
arg_out: 0 buffer long[8] 44850 -299 1 0 107 44551 9223372036854775807 300

[test]
name: sub-groups of any size
kernel_name: across_subgroups
global_size: 20 0 0
local_size: 20 0 0
arg_out: 0 buffer int[20] repeat 63

[test]
name: groups at the edge
kernel_name: edges
dimensions: 2
global_size: 5 3 0
local_size: 4 2 0
global_offset: 10 0 0
arg_out: 0 buffer int[15] 8420 8421 8422 8423 2420 8424 8425 8426 8427 2421 4420 4421 4422 4423 1420
!*/

kernel void across_group(global long *out)
{
    int id = get_local_linear_id();
    long sum = work_group_reduce_add(id), least = work_group_reduce_min(-id);
    int any = work_group_any(id == 299), all = work_group_all(id != 299);
    int picked = work_group_broadcast(id, 7, 2), before = work_group_scan_exclusive_add(id);
    long first = work_group_scan_exclusive_min((long)id);
    float count = work_group_scan_inclusive_add(1.0f);
    if (id == 0)
        out[6] = first;
    if (id == 299) {
        vstore4((long4)(sum, least, any != 0, all), 0, out);
        vstore2((long2)(picked, before), 2, out);
        out[7] = count;
    }
}

/* Each bit is a fact that holds whatever the size of a sub-group is. */
kernel void across_subgroups(global int *out)
{
    uint lane = get_sub_group_local_id(), size = get_sub_group_size(), most = get_max_sub_group_size();
    int facts = sub_group_reduce_add(1) == size;
    facts |= (sub_group_scan_exclusive_add(2u) == 2 * lane) << 1;
    facts |= (sub_group_broadcast((float)lane, size - 1) == size - 1) << 2;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    facts |= (sub_group_all(lane < size) && sub_group_any(lane == 0)) << 3;
    facts |= (get_sub_group_id() * most + lane == get_local_id(0)) << 4;
    facts |= (get_num_sub_groups() == (19 + most) / most && get_enqueued_num_sub_groups() == get_num_sub_groups()) << 5;
    out[get_global_id(0)] = facts;
}

kernel void edges(global int *out)
{
    int enqueued = get_enqueued_local_size(0) * 100 + get_enqueued_local_size(1) * 10;
    out[get_global_linear_id()] = work_group_reduce_add(1000) + enqueued + get_local_linear_id();
}
