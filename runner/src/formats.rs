//! The Vulkan formats that stand for OpenCL's.

use ash::vk::{self, Format as F};
use vulclan_ir::image::{ChannelType, ImageFormat};

/// The format in which a descriptor shows an image. Code that the launch never reaches may read an integer image as
/// floats, or the reverse; it gets a format that merely has the right size.
pub fn view_format(format: ImageFormat, is_float: bool) -> vk::Format {
    let by_channels = match (format.channel_type, format.channel_type.bits()) {
        (_, 8) if !is_float => [F::R8_UINT, F::R8G8_UINT, F::R8G8B8A8_UINT],
        (_, 16) if !is_float => [F::R16_UINT, F::R16G16_UINT, F::R16G16B16A16_UINT],
        _ if !is_float => [F::R32_UINT, F::R32G32_UINT, F::R32G32B32A32_UINT],
        (ChannelType::SnormInt8, _) => [F::R8_SNORM, F::R8G8_SNORM, F::R8G8B8A8_SNORM],
        (ChannelType::SnormInt16, _) => [F::R16_SNORM, F::R16G16_SNORM, F::R16G16B16A16_SNORM],
        (ChannelType::UnormInt16, _) => [F::R16_UNORM, F::R16G16_UNORM, F::R16G16B16A16_UNORM],
        (_, 8) => [F::R8_UNORM, F::R8G8_UNORM, F::R8G8B8A8_UNORM],
        (_, 16) => [F::R16_SFLOAT, F::R16G16_SFLOAT, F::R16G16B16A16_SFLOAT],
        _ => [F::R32_SFLOAT, F::R32G32_SFLOAT, F::R32G32B32A32_SFLOAT],
    };
    by_channels[format.order.channels().ilog2() as usize]
}

/// The formats that can be read, written and copied, as images and as buffers.
pub fn offered(properties_of: impl Fn(vk::Format) -> vk::FormatProperties) -> Vec<ImageFormat> {
    use vk::FormatFeatureFlags as Can;
    let as_image = Can::SAMPLED_IMAGE | Can::STORAGE_IMAGE | Can::TRANSFER_SRC | Can::TRANSFER_DST;
    let as_buffer = Can::UNIFORM_TEXEL_BUFFER | Can::STORAGE_TEXEL_BUFFER;
    let is_complete = |has: vk::FormatProperties| {
        has.optimal_tiling_features.contains(as_image) && has.buffer_features.contains(as_buffer)
    };
    let is_offered = |&format: &ImageFormat| {
        [false, true].into_iter().all(|is_float| is_complete(properties_of(view_format(format, is_float))))
    };
    ImageFormat::all().filter(is_offered).collect()
}
