#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// The cosine of the angle of each point (x, y).
kernel void cosine_double(global double *out, global const double *x, global const double *y, int n)
{
    size_t i = get_global_id(0);
    out[i] = x[i] / sqrt(x[i] * x[i] + y[i] * y[i]);
}
