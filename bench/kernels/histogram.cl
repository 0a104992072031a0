#define BINS 256

kernel void histogram(global uint *out, global const uint *in, global const uint *unused, int n)
{
    local uint counts[BINS];
    uint id = get_local_id(0);
    counts[id] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_global_id(0); i < n; i += get_global_size(0))
        atomic_inc(&counts[in[i] >> 24]);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&out[id], counts[id]);
}
