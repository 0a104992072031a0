#define GROUP 256

// Each work-group moves its odd numbers to the front of its part, in order.
kernel void compact(global uint *out, global const uint *in, global const uint *unused, int n)
{
    local uint counts[GROUP];
    uint value = in[get_global_id(0)];
    uint4 votes = sub_group_ballot(value & 1);
    if (get_sub_group_local_id() == 0)
        counts[get_sub_group_id()] = sub_group_ballot_bit_count(votes);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint place = sub_group_ballot_exclusive_scan(votes);
    for (uint i = 0; i < get_sub_group_id(); i++)
        place += counts[i];
    if (value & 1)
        out[get_group_id(0) * GROUP + place] = value;
}
