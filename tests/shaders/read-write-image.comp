/*!
[config]

[test]
group_count: 2 1
arg_in: 0:0 image float 3 4 \
    image_type 2d image_width 2 image_height 1 image_channel_order R image_channel_data_type FLOAT
arg_out: 0:0 image float 7 9 \
    image_type 2d image_width 2 image_height 1 image_channel_order R image_channel_data_type FLOAT
!*/
#version 450
layout(local_size_x = 1) in;
layout(binding = 0, r32f) uniform image2D image;

void main() {
    ivec2 id = ivec2(gl_GlobalInvocationID.xy);
    imageStore(image, id, 2.0 * imageLoad(image, id));
    memoryBarrierImage();
    imageStore(image, id, imageLoad(image, id) + 1.0);
}
