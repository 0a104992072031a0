#define GROUP 256

kernel void scan(global uint *out, global const uint *in, global const uint *unused, int n)
{
    local uint sums[2][GROUP];
    uint id = get_local_id(0), side = 0;
    sums[0][id] = in[get_global_id(0)];
    for (uint step = 1; step < GROUP; step *= 2, side ^= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[side ^ 1][id] = sums[side][id] + (id >= step ? sums[side][id - step] : 0);
    }
    out[get_global_id(0)] = sums[side][id];
}
