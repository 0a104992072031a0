/*!
[config]
name: offsets-and-partial-groups
clc_version_min: 30

[test]
name: partial groups in three dimensions, past 2^32
kernel_name: mirror
dimensions: 3
global_size: 3 3 3
local_size: 2 2 2
global_offset: 8589934592 5 70
arg_out: 0 buffer long[27] \
  8589934593671 8589934592671 8589934594671 8589934593571 8589934592571 8589934594571 8589934593771 8589934592771 \
  8589934594771 8589934593670 8589934592670 8589934594670 8589934593570 8589934592570 8589934594570 8589934593770 \
  8589934592770 8589934594770 8589934593672 8589934592672 8589934594672 8589934593572 8589934592572 8589934594572 \
  8589934593772 8589934592772 8589934594772
arg_out: 1 buffer int[27] \
  120120120 121120120 210120120 120121120 121121120 210121120 120210120 121210120 210210120 120120121 121120121 \
  210120121 120121121 121121121 210121121 120210121 121210121 210210121 120120210 121120210 210120210 120121210 \
  121121210 210121210 120210210 121210210 210210210

[test]
name: a group larger than the launch
kernel_name: sizes
global_size: 3 0 0
local_size: 8 0 0
global_offset: 9 0 0
arg_out: 0 buffer long[9] 1 3 8 1 3 9 1 0 1

[test]
name: the required size is taken where none is given
kernel_name: required
dimensions: 2
global_size: 6 4 0
global_offset: 2 1 0
arg_out: 0 buffer int[24] \
  3224 3223 3222 3227 3226 3225 3214 3213 3212 3217 3216 3215 3244 3243 3242 3247 3246 3245 3234 3233 3232 3237 \
  3236 3235
!*/

kernel void mirror(global long *out, global int *places)
{
    local long ids[8];
    size_t own = get_local_linear_id(), count = get_local_size(0) * get_local_size(1) * get_local_size(2);
    ids[own] = (get_global_id(0) * 10 + get_global_id(1)) * 100 + get_global_id(2);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_linear_id()] = ids[count - 1 - own];
    int place = 0;
    for (uint dim = 0; dim < get_work_dim(); dim++)
        place = place * 1000 + (get_group_id(dim) + 1) * 100 + get_local_size(dim) * 10 + get_local_id(dim);
    places[get_global_linear_id()] = place;
}

kernel void sizes(global long *out)
{
    if (get_global_id(0) != 11)
        return;
    vstore3((long3)(get_work_dim(), get_local_size(0), get_enqueued_local_size(0)), 0, out);
    vstore3((long3)(get_num_groups(0), get_global_size(0), get_global_offset(0)), 1, out);
    vstore3((long3)(get_enqueued_local_size(1), get_global_offset(2), get_num_groups(2)), 2, out);
}

__attribute__((reqd_work_group_size(3, 2, 1))) kernel void required(global int *out)
{
    local int ids[2][3];
    ids[get_local_id(1)][get_local_id(0)] = get_global_id(1) * 10 + get_global_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    int mirrored = ids[1 - get_local_id(1)][2 - get_local_id(0)];
    out[get_global_linear_id()] = get_local_size(0) * 1000 + get_local_size(1) * 100 + mirrored;
}
