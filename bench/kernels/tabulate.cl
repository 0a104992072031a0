// The curve whose area from 0 to 1 is pi, at the middles of n steps.
kernel void tabulate(global float *out, global const float *unused, global const float *also_unused, int n)
{
    float x = (get_global_id(0) + 0.5f) / n;
    out[get_global_id(0)] = 4 / (1 + x * x);
}
