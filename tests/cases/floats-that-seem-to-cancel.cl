/*!
[config]
name: floats-that-seem-to-cancel
clc_version_min: 12

[test]
kernel_name: cancel
dimensions: 1
global_size: 4 0 0
local_size: 4 0 0
arg_in:  1 buffer uint[4] 0x7f800000 0xff800000 0x7fc00000 0x40000000
arg_out: 0 buffer int[4] 63 63 63 0
!*/

/* A driver may take x - x for 0 and x / x for 1, which is wrong for infinities and NaN. */

kernel void cancel(global int *out, global const float *in)
{
    size_t i = get_global_id(0);
    float x = in[i], y = x * 3.0f;
    out[i] = isnan(x - x) | isnan(x + -x) << 1 | isnan(fma(x, 1.0f, -x)) << 2 | isnan(y - y) << 3 |
             isnan(x / x) << 4 | isnan(-y + y) << 5;
}
