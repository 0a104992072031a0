// Both roots of x^2 + p x - q, in the way that cancels no digits.
kernel void roots(global float2 *out, global const float *p, global const float *q, int n)
{
    int i = get_global_id(0);
    float larger = -0.5f * (p[i] + sqrt(p[i] * p[i] + 4 * q[i]));
    out[i] = (float2)(larger, -q[i] / larger);
}
