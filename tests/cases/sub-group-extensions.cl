/*!
[config]
name: The sub-group extensions, at whatever size the device has. Each bit of a result is one of them
clc_version_min: 30
require_device_extensions: cl_khr_subgroup_ballot cl_khr_subgroup_shuffle

[test]
kernel_name: k
global_size: 128 0 0
local_size: 128 0 0
arg_out: 0 buffer int[128] repeat 127
!*/

kernel void k(global int *out)
{
    uint own = get_sub_group_local_id();
    uint size = get_sub_group_size();
    uint before = sub_group_shuffle_up(own, 1);
    uint even_ones = own % 2 ? (size + 1) / 2 : sub_group_non_uniform_reduce_add(1u);
    uint pair = size > 1 ? (own | 1) + (own & ~1) : own;
    out[get_global_id(0)] = (sub_group_reduce_add((short)-1) == -(short)size)
        | (sub_group_elect() == (own == 0) && sub_group_non_uniform_all_equal(size)) << 1
        | (sub_group_ballot_exclusive_scan(sub_group_ballot(own % 2)) == own / 2) << 2
        | (even_ones == (size + 1) / 2) << 3
        | (sub_group_shuffle(own * 3, size - 1 - own) == (size - 1 - own) * 3) << 4
        | (own == 0 || before == own - 1) << 5
        | (sub_group_clustered_reduce_add(own, 2) == pair) << 6;
}
