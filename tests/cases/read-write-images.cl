/*!
[config]
name: A kernel sees its own writes to an image after a fence, and its group's after a barrier
need_image_support: true
clc_version_min: 30

[test]
name: floats
kernel_name: double_twice
global_size: 4 0 0
arg_in: 0 image float 1 2 3 4 \
    image_type 2d image_width 4 image_height 1 image_channel_order R image_channel_data_type FLOAT
arg_out: 0 image float 4 8 12 16 \
    image_type 2d image_width 4 image_height 1 image_channel_order R image_channel_data_type FLOAT

[test]
name: the same kernel on another format
kernel_name: double_twice
global_size: 4 0 0
arg_in: 0 image uchar2 1 2 3 4 5 6 50 100 \
    image_type 2d image_width 4 image_height 1 image_channel_order RG image_channel_data_type UNORM_INT8
arg_out: 0 image uchar2 4 8 12 16 20 24 200 255 \
    image_type 2d image_width 4 image_height 1 image_channel_order RG image_channel_data_type UNORM_INT8

[test]
kernel_name: pass_around
global_size: 4 0 0
local_size: 4 0 0
arg_in: 0 image short -1 -2 3 4 \
    image_type 1d image_width 4 image_channel_order R image_channel_data_type SIGNED_INT16
arg_out: 0 image short -10 -20 30 40 \
    image_type 1d image_width 4 image_channel_order R image_channel_data_type SIGNED_INT16
arg_out: 1 buffer int[4] -20 30 40 -10
!*/

kernel void double_twice(read_write image2d_t image)
{
    int2 at = (int2)(get_global_id(0), 0);
    for (int round = 0; round < 2; round++) {
        write_imagef(image, at, 2 * read_imagef(image, at));
        atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
    }
}

kernel void pass_around(read_write image1d_t image, global int *out)
{
    int own = get_local_id(0);
    write_imagei(image, own, 10 * read_imagei(image, own));
    work_group_barrier(CLK_IMAGE_MEM_FENCE);
    out[own] = read_imagei(image, (own + 1) % 4).x;
}
