#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define GROUP 256

kernel void scan_double(global double *out, global const double *in, global const double *unused, int n)
{
    local double sums[GROUP];
    int id = get_local_id(0);
    sums[id] = in[get_global_id(0)];
    for (int step = 1; step < GROUP; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        double before = id >= step ? sums[id - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[id] += before;
    }
    out[get_global_id(0)] = sums[id];
}
