/*!
[config]
[test]
group_count: 2 2
arg_in: 0:0 image float 0 4 8 16 \
    image_type 2d image_width 2 image_height 2 image_channel_order R image_channel_data_type FLOAT
arg_in: 1 sampler normalized_coords 1 addressing_mode CLAMP_TO_EDGE filter_mode LINEAR
arg_out: 0:2 image float4 16 7 2 1  8 7 2 1  4 7 2 1  0 7 2 1 \
    image_type 2d image_width 2 image_height 2 image_channel_order RGBA image_channel_data_type FLOAT
!*/
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) uniform sampler2D source;
layout(binding = 2, rgba32f) uniform image2D result;

void main() {
    ivec2 id = ivec2(gl_GlobalInvocationID.xy);
    vec4 opposite = texelFetch(source, textureSize(source, 0) - 1 - id, 0);
    imageStore(result, id, vec4(opposite.r, texture(source, vec2(0.5)).r, imageSize(result).y, opposite.a));
}
