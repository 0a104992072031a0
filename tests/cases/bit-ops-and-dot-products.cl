/*!
[config]
name: Bit fields and dot products of bytes
clc_version_min: 30
require_device_extensions: cl_khr_extended_bit_ops cl_khr_integer_dot_product
global_size: 1 0 0

[test]
name: bit fields
kernel_name: fields
arg_in: 0 buffer uint[2] 0x12345688 0xff020304
arg_out: 1 buffer int[4] 0x12345048 0x68 -120 0x116a2c48

[test]
name: dot products
kernel_name: products
arg_in: 0 buffer uint[2] 0x12345688 0xff020304
arg_out: 1 buffer int[4] 5496 -136 5496 2147483647
!*/

kernel void fields(global const uint *in, global int *out)
{
    uint x = in[0];
    uint y = in[1];
    out[0] = bitfield_insert(x, y, 4, 8);
    out[1] = bitfield_extract_unsigned(x, 4, 8);
    out[2] = bitfield_extract_signed(x, 0, 8);
    out[3] = bit_reverse(x);
}

kernel void products(global const uint *in, global int *out)
{
    uint x = in[0];
    uint y = in[1];
    out[0] = dot(as_uchar4(x), as_uchar4(y));
    out[1] = dot(as_char4(x), as_char4(y));
    out[2] = dot_4x8packed_uu_uint(x, y);
    out[3] = dot_acc_sat(as_char4(x), as_char4(x), INT_MAX - 1);
}
