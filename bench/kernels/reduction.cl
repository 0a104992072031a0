#define GROUP 256

kernel void reduction(global float *out, global const float *in, global const float *unused, int n)
{
    local float partial[GROUP];
    uint id = get_local_id(0);
    partial[id] = in[get_global_id(0)];
    for (uint width = GROUP / 2; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < width)
            partial[id] += partial[id + width];
    }
    if (id == 0)
        out[get_group_id(0)] = partial[0];
}
