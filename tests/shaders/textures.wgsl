/*!
[config]
[test]
group_count: 2 2
arg_in: 0:0 image float 0 4 8 16 \
    image_type 2d image_width 2 image_height 2 image_channel_order R image_channel_data_type FLOAT
arg_in: 0:1 sampler normalized_coords 1 addressing_mode CLAMP_TO_EDGE filter_mode LINEAR
arg_out: 0:2 image float4 16 7 2 1  8 7 2 1  4 7 2 1  0 7 2 1 \
    image_type 2d image_width 2 image_height 2 image_channel_order RGBA image_channel_data_type FLOAT
!*/
@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var blend: sampler;
@group(0) @binding(2) var result: texture_storage_2d<rgba32float, write>;

fn centre(image: texture_2d<f32>, how: sampler) -> f32 { return textureSampleLevel(image, how, vec2(0.5), 0).r; }

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(source);
    let opposite = textureLoad(source, size - 1 - id.xy, 0);
    textureStore(result, id.xy, vec4(opposite.r, centre(source, blend), f32(size.y), opposite.a));
}
