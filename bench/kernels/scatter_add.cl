// How OpenCL C 1.2 adds to a float atomically.
void add_float(volatile global float *place, float value)
{
    uint expected, found = as_uint(*place);
    do {
        expected = found;
        found = atomic_cmpxchg((volatile global uint *)place, expected, as_uint(as_float(expected) + value));
    } while (found != expected);
}

kernel void scatter_add(global float *out, global const uint *places, global const float *values, int n)
{
    size_t i = get_global_id(0);
    add_float(&out[places[i]], values[i]);
}
