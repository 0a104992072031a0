#define BINS 256

// Each work-group adds up the weights of its share of the samples, bin by bin.
kernel void bin_weights(global float *out, global const uint *samples, global const float *weights, int n)
{
    local atomic_float sums[BINS];
    uint id = get_local_id(0);
    atomic_init(&sums[id], 0.0f);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_global_id(0); i < n; i += get_global_size(0))
        atomic_fetch_add_explicit(&sums[samples[i] >> 24], weights[i], memory_order_relaxed, memory_scope_work_group);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = atomic_load_explicit(&sums[id], memory_order_relaxed, memory_scope_work_group);
}
