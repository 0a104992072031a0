kernel void saxpy(global float *out, global const float *x, global const float *y, int n)
{
    size_t i = get_global_id(0);
    out[i] = 2.5f * x[i] + y[i];
}
