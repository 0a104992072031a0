/*!
[config]
name: Addressing and filtering, with values worked out from the specification's formulas
need_image_support: true

[test]
name: nearest, to the edge
kernel_name: line
global_size: 6 0 0
arg_in: 0 image float 10 20 30 40 \
    image_type 1d image_width 4 image_channel_order R image_channel_data_type FLOAT
arg_in: 1 sampler normalized_coords 0 addressing_mode CLAMP_TO_EDGE filter_mode NEAREST
arg_in: 2 buffer float[6] -3 0.99 1 3.99 4 1e20
arg_out: 3 buffer float[6] 10 10 20 40 40 40

[test]
name: nearest, to the border
kernel_name: line
global_size: 6 0 0
arg_in: 0 image float 10 20 30 40 \
    image_type 1d image_width 4 image_channel_order R image_channel_data_type FLOAT
arg_in: 1 sampler normalized_coords 0 addressing_mode CLAMP filter_mode NEAREST
arg_in: 2 buffer float[6] -0.01 0 3.99 4 -1e20 1e20
arg_out: 3 buffer float[6] 0 10 40 0 0 0

[test]
name: nearest, repeating
kernel_name: line
global_size: 6 0 0
arg_in: 0 image float 10 20 30 40 \
    image_type 1d image_width 4 image_channel_order R image_channel_data_type FLOAT
arg_in: 1 sampler normalized_coords 1 addressing_mode REPEAT filter_mode NEAREST
arg_in: 2 buffer float[6] -0.125 0 1 1.375 -1.375 -1e-10
arg_out: 3 buffer float[6] 40 10 10 20 30 10

[test]
name: nearest, mirrored
kernel_name: line
global_size: 6 0 0
arg_in: 0 image float 10 20 30 40 \
    image_type 1d image_width 4 image_channel_order R image_channel_data_type FLOAT
arg_in: 1 sampler normalized_coords 1 addressing_mode MIRRORED_REPEAT filter_mode NEAREST
arg_in: 2 buffer float[6] -0.125 1 1.125 1.875 2.375 -1.375
arg_out: 3 buffer float[6] 10 40 40 10 20 30

[test]
name: linear, to the edge
kernel_name: line
global_size: 6 0 0
arg_in: 0 image float 10 20 30 40 \
    image_type 1d image_width 4 image_channel_order R image_channel_data_type FLOAT
arg_in: 1 sampler normalized_coords 0 addressing_mode CLAMP_TO_EDGE filter_mode LINEAR
arg_in: 2 buffer float[6] -1 0.5 0.75 2 3.75 9
arg_out: 3 buffer float[6] 10 10 12.5 25 40 40

[test]
name: linear, to the border
kernel_name: line
global_size: 6 0 0
arg_in: 0 image float 10 20 30 40 \
    image_type 1d image_width 4 image_channel_order R image_channel_data_type FLOAT
arg_in: 1 sampler normalized_coords 1 addressing_mode CLAMP filter_mode LINEAR
arg_in: 2 buffer float[6] -0.125 0 0.5 1 1.0625 2
arg_out: 3 buffer float[6] 0 5 25 20 10 0

[test]
name: linear, repeating
kernel_name: line
global_size: 6 0 0
arg_in: 0 image float 10 20 30 40 \
    image_type 1d image_width 4 image_channel_order R image_channel_data_type FLOAT
arg_in: 1 sampler normalized_coords 1 addressing_mode REPEAT filter_mode LINEAR
arg_in: 2 buffer float[6] 0 0.0625 1.25 -0.0625 0.875 -2.5
arg_out: 3 buffer float[6] 25 17.5 15 32.5 40 25

[test]
name: linear, mirrored
kernel_name: line
global_size: 6 0 0
arg_in: 0 image float 10 20 30 40 \
    image_type 1d image_width 4 image_channel_order R image_channel_data_type FLOAT
arg_in: 1 sampler normalized_coords 1 addressing_mode MIRRORED_REPEAT filter_mode LINEAR
arg_in: 2 buffer float[6] 0 -0.25 1 1.25 1.5 2.25
arg_out: 3 buffer float[6] 10 15 40 35 25 15

[test]
name: a literal sampler, through a function, between eight pixels
kernel_name: volume
global_size: 1 0 0
arg_in: 0 image float 0 1 2 3 4 5 6 7 \
    image_type 3d image_width 2 image_height 2 image_depth 2 image_channel_order R image_channel_data_type FLOAT
arg_out: 1 buffer float4[2] 3.5 0 0 1   0.25 0 0 1

[test]
name: a layer is rounded to even and clamped, and never filtered
kernel_name: layers
global_size: 1 0 0
arg_in: 0 image float 0 2 10 12 20 22 \
    image_type 1d_array image_width 2 image_array_size 3 image_channel_order R image_channel_data_type FLOAT
arg_in: 1 image uchar2 1 2 3 4 5 6 7 8 \
    image_type 2d_array image_width 2 image_height 1 image_array_size 2 image_channel_order RG image_channel_data_type UNSIGNED_INT8
arg_out: 2 buffer float[4] 1 21 21 1
arg_out: 3 buffer uint4[2] 7 8 0 1   0 0 0 1

[test]
name: the border of an image with alpha is transparent, and BGRA is swapped
kernel_name: border
global_size: 1 0 0
arg_in: 0 image uchar4 0 51 255 255 \
    image_type 2d image_width 1 image_height 1 image_channel_order BGRA image_channel_data_type UNORM_INT8
arg_out: 1 buffer float4[2] 1 0.2 0 1   0 0 0 0 tolerance 1 ulp

[test]
name: sizes and formats
kernel_name: describe
global_size: 1 0 0
arg_in: 0 image char repeat 0 \
    image_type 3d image_width 2 image_height 3 image_depth 4 image_channel_order R image_channel_data_type SNORM_INT8
arg_in: 1 image half2 repeat 0 \
    image_type 1d_array image_width 5 image_array_size 6 image_channel_order RG image_channel_data_type HALF_FLOAT
arg_in: 2 image short repeat 0 \
    image_type 2d_array image_width 7 image_height 8 image_array_size 9 image_channel_order R image_channel_data_type SIGNED_INT16
arg_in: 3 image uint repeat 0 \
    image_type 1d_buffer image_width 10 image_channel_order R image_channel_data_type UNSIGNED_INT32
arg_out: 4 buffer int[16] 2 3 4 0  5 6 7 8 9 10  4 8  1 1 1 1

[test]
name: writes saturate and round
kernel_name: store
global_size: 1 0 0
arg_out: 0 image char4 -128 127 -5 0 \
    image_type 1d image_width 1 image_channel_order RGBA image_channel_data_type SIGNED_INT8
arg_out: 1 image ushort2 65535 7 \
    image_type 1d_buffer image_width 1 image_channel_order RG image_channel_data_type UNSIGNED_INT16
arg_out: 2 image uchar4 0 255 64 0 \
    image_type 3d image_width 1 image_height 1 image_depth 1 image_channel_order BGRA image_channel_data_type UNORM_INT8
arg_out: 3 image short2 -32767 8192 \
    image_type 2d image_width 1 image_height 1 image_channel_order RG image_channel_data_type SNORM_INT16
arg_out: 4 image half -1.5 \
    image_type 2d image_width 1 image_height 1 image_channel_order R image_channel_data_type HALF_FLOAT
!*/
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

constant sampler_t smooth = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

kernel void line(read_only image1d_t image, sampler_t sampler, global float *at, global float *out) {
    out[get_global_id(0)] = read_imagef(image, sampler, at[get_global_id(0)]).x;
}

float4 inner(read_only image3d_t image, sampler_t sampler, float4 at) { return read_imagef(image, sampler, at); }
float4 outer(sampler_t sampler, float4 at, read_only image3d_t image) { return inner(image, sampler, at); }

kernel void volume(read_only image3d_t image, global float4 *out) {
    out[0] = outer(smooth, (float4)(1, 1, 1, 0), image);
    out[1] = convert_float4(read_imageh(image, smooth, (float4)(0.75f, 0, 0, 0)));
}

kernel void layers(read_only image1d_array_t rows, read_only image2d_array_t sheets, global float *out, global uint4 *ints) {
    const sampler_t bordered = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    float layers[] = {0.5f, 1.5f, 7, -3};
    for (int i = 0; i < 4; i++) out[i] = read_imagef(rows, smooth, (float2)(1, layers[i])).x;
    ints[0] = read_imageui(sheets, bordered, (int4)(1, 0, 5, 0));
    ints[1] = read_imageui(sheets, bordered, (int4)(2, 0, 0, 0));
}

kernel void border(read_only image2d_t image, global float4 *out) {
    for (int x = 0; x < 2; x++) out[x] = read_imagef(image, CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, (int2)(x, 0));
}

kernel void describe(read_only image3d_t a, read_only image1d_array_t b, read_only image2d_array_t c,
                     read_only image1d_buffer_t d, global int16 *out) {
    *out = (int16)(get_image_dim(a), get_image_width(b), (int)get_image_array_size(b), get_image_dim(c),
                   (int)get_image_array_size(c), get_image_width(d), get_image_depth(a), get_image_height(c),
                   get_image_channel_order(a) == CLK_R, get_image_channel_order(b) == CLK_RG,
                   get_image_channel_data_type(a) == CLK_SNORM_INT8, get_image_channel_data_type(b) == CLK_HALF_FLOAT);
}

kernel void store(write_only image1d_t a, write_only image1d_buffer_t b, write_only image3d_t c, write_only image2d_t d,
                  write_only image2d_t e) {
    write_imagei(a, 0, (int4)(-300, 300, -5, 0));
    write_imageui(b, 0, (uint4)(70000, 7, 0, 0));
    write_imagef(c, (int4)0, (float4)(0.25f, 2, -1, NAN));
    write_imagef(d, (int2)0, (float4)(-4, 0.25f, 0, 0));
    write_imageh(e, (int2)0, (half4)-1.5f);
}
