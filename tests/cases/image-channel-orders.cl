/*!
[config]
name: The optional channel orders, read, at the border and written
need_image_support: true
clc_version_min: 30

[test]
name: A
kernel_name: read_and_write
global_size: 1 0 0
arg_in: 0 image float 7 \
    image_type 2d image_width 1 image_height 1 image_channel_order A image_channel_data_type FLOAT
arg_out: 1 buffer float[8] 0 0 0 7 0 0 0 0
arg_out: 2 image float 4 \
    image_type 2d image_width 1 image_height 1 image_channel_order A image_channel_data_type FLOAT

[test]
name: INTENSITY
kernel_name: read_and_write
global_size: 1 0 0
arg_in: 0 image float 7 \
    image_type 2d image_width 1 image_height 1 image_channel_order INTENSITY image_channel_data_type FLOAT
arg_out: 1 buffer float[8] 7 7 7 7 0 0 0 0
arg_out: 2 image float 1 \
    image_type 2d image_width 1 image_height 1 image_channel_order INTENSITY image_channel_data_type FLOAT

[test]
name: LUMINANCE
kernel_name: read_and_write
global_size: 1 0 0
arg_in: 0 image float 7 \
    image_type 2d image_width 1 image_height 1 image_channel_order LUMINANCE image_channel_data_type FLOAT
arg_out: 1 buffer float[8] 7 7 7 1 0 0 0 1
arg_out: 2 image float 1 \
    image_type 2d image_width 1 image_height 1 image_channel_order LUMINANCE image_channel_data_type FLOAT

[test]
name: sRGBA
kernel_name: in_tenths
global_size: 1 0 0
arg_in: 0 image uchar4 10 128 255 51 \
    image_type 2d image_width 1 image_height 1 image_channel_order sRGBA image_channel_data_type UNORM_INT8
arg_out: 1 buffer int[4] 0 2 10 2
arg_out: 2 image uchar4 7 188 255 128 \
    image_type 2d image_width 1 image_height 1 image_channel_order sRGBA image_channel_data_type UNORM_INT8

[test]
name: sBGRA
kernel_name: in_tenths
global_size: 1 0 0
arg_in: 0 image uchar4 10 128 255 51 \
    image_type 2d image_width 1 image_height 1 image_channel_order sBGRA image_channel_data_type UNORM_INT8
arg_out: 1 buffer int[4] 10 2 0 2
arg_out: 2 image uchar4 255 188 7 128 \
    image_type 2d image_width 1 image_height 1 image_channel_order sBGRA image_channel_data_type UNORM_INT8

[test]
name: DEPTH
kernel_name: depth
global_size: 1 0 0
arg_in: 0 image float 0.25 0.75 \
    image_type 2d image_width 2 image_height 1 image_channel_order DEPTH image_channel_data_type FLOAT
arg_out: 1 image ushort 32768 \
    image_type 2d image_width 1 image_height 1 image_channel_order DEPTH image_channel_data_type UNORM_INT16
!*/

kernel void read_and_write(read_only image2d_t from, global float4 *out, write_only image2d_t to)
{
    const sampler_t with_border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    out[0] = read_imagef(from, with_border, (int2)0);
    out[1] = read_imagef(from, with_border, (int2)-1);
    write_imagef(to, (int2)0, (float4)(1, 2, 3, 4));
}

kernel void in_tenths(read_only image2d_t from, global int4 *out, write_only image2d_t to)
{
    *out = convert_int4_rte(10 * read_imagef(from, (int2)0));
    write_imagef(to, (int2)0, (float4)(0.002125f, 0.5029f, 2, 0.502f));
}

kernel void depth(read_only image2d_depth_t from, write_only image2d_depth_t to)
{
    const sampler_t linear = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
    write_imagef(to, (int2)0, read_imagef(from, linear, (float2)(1, 0.5f)) + 0.5f / 65535);
}
