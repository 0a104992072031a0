#define GROUP 256

kernel void scan_shuffle(global uint *out, global const uint *in, global const uint *unused, int n)
{
    local uint totals[GROUP];
    uint lane = get_sub_group_local_id(), sum = in[get_global_id(0)];
    for (uint step = 1; step < get_sub_group_size(); step *= 2) {
        uint before = sub_group_shuffle_up(sum, step);
        if (lane >= step)
            sum += before;
    }
    if (lane == get_sub_group_size() - 1)
        totals[get_sub_group_id()] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = 0; i < get_sub_group_id(); i++)
        sum += totals[i];
    out[get_global_id(0)] = sum;
}
