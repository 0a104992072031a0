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

[test]
kernel_name: zeros
dimensions: 1
global_size: 4 0 0
local_size: 4 0 0
arg_in:  1 buffer uint[4] 0x7f800000 0x80000000 0 0xc0000000
arg_out: 0 buffer uint4[4] \
  0xffffffff 0x7f800000 0xff800000 0xffffffff  0x80000000 0 0 0x80000000 \
  0 0 0 0x80000000  0x80000000 0xc0000000 0x40000000 0x80000000
!*/

/* A driver may take x - x for 0 and x / x for 1, which is wrong for infinities and NaN. */

kernel void cancel(global int *out, global const float *in)
{
    size_t i = get_global_id(0);
    float x = in[i], y = x * 3.0f;
    out[i] = isnan(x - x) | isnan(x + -x) << 1 | isnan(fma(x, 1.0f, -x)) << 2 | isnan(y - y) << 3 |
             isnan(x / x) << 4 | isnan(-y + y) << 5;
}

/* Nor is x * 0 always 0, x + 0 always x, 0 - x always -x, or -(x - y) always y - x. */

kernel void zeros(global uint4 *out, global const float *in)
{
    size_t i = get_global_id(0);
    float x = in[i], y = in[3 - (3 - i) % 4]; /* The same element, though a compiler cannot tell. */
    float4 result = (float4)(x * 0.0f, x + 0.0f, 0.0f - x, -(x - y));
    out[i] = as_uint4(result) | as_uint4(isnan(result));
}
