//! Images, and copies between them and buffers. Every image stays in the general layout.

use std::sync::Arc;

use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::Allocation;
use vulclan_ir::image::{ImageKind, ImageLayout, Region};

use crate::formats::view_format;
use crate::{Buffer, Device, Result, failed};

pub(crate) const EVERY_LAYER: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: vk::REMAINING_ARRAY_LAYERS,
};

pub struct Image {
    device: Arc<Device>,
    pub(crate) raw: vk::Image,
    allocation: Allocation,
    pub(crate) layout: ImageLayout,
}

/// A region as Vulkan names it, with the layers apart from the dimensions.
fn locate(kind: ImageKind, region: Region) -> vk::BufferImageCopy {
    let within =
        |values: [u32; 3], unused| [0, 1, 2].map(|axis| if axis < kind.dimensions() { values[axis] } else { unused });
    let ([x, y, z], [width, height, depth]) = (within(region.origin, 0).map(|at| at as i32), within(region.size, 1));
    let layer = kind.is_array().then(|| kind.dimensions());
    let layers = vk::ImageSubresourceLayers::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .base_array_layer(layer.map_or(0, |axis| region.origin[axis]))
        .layer_count(layer.map_or(1, |axis| region.size[axis]));
    vk::BufferImageCopy::default()
        .image_subresource(layers)
        .image_offset(vk::Offset3D { x, y, z })
        .image_extent(vk::Extent3D { width, height, depth })
}

impl Image {
    /// An image of zeros. The device offers the layout, which is not that of a buffer image.
    pub fn new(device: &Arc<Device>, layout: ImageLayout) -> Result<Image> {
        use vk::ImageUsageFlags as Usage;
        let whole = locate(layout.kind, layout.whole());
        let types = [vk::ImageType::TYPE_1D, vk::ImageType::TYPE_2D, vk::ImageType::TYPE_3D];
        let info = vk::ImageCreateInfo::default()
            .flags(vk::ImageCreateFlags::MUTABLE_FORMAT)
            .image_type(types[layout.kind.dimensions() - 1])
            .format(view_format(layout.format, layout.format.channel_type.is_float()))
            .extent(whole.image_extent)
            .mip_levels(1)
            .array_layers(whole.image_subresource.layer_count)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(Usage::SAMPLED | Usage::STORAGE | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        // SAFETY: the format and the sizes are among those that the device reports.
        let raw = unsafe { device.raw.create_image(&info, None) }.map_err(failed("vkCreateImage"))?;
        let mut image = Image { device: device.clone(), raw, allocation: Allocation::default(), layout };
        // SAFETY: the image was just made on this device. The allocation meets its requirements, and lives as long.
        unsafe {
            let requirements = device.raw.get_image_memory_requirements(raw);
            image.allocation = device.allocate(requirements, MemoryLocation::GpuOnly, false)?;
            let bound = device.raw.bind_image_memory(raw, image.allocation.memory(), image.allocation.offset());
            bound.map_err(failed("vkBindImageMemory"))?;
        }
        image.clear().map(|()| image)
    }

    fn clear(&self) -> Result<()> {
        let general = vk::ImageLayout::GENERAL;
        let transition = vk::ImageMemoryBarrier::default()
            .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .new_layout(general)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(self.raw)
            .subresource_range(EVERY_LAYER);
        let (raw, stage) = (&self.device.raw, vk::PipelineStageFlags::TRANSFER);
        // SAFETY: the image has memory, and outlives the submit.
        self.device.queue()?.run(|commands| unsafe {
            raw.cmd_pipeline_barrier(commands, stage, stage, Default::default(), &[], &[], &[transition]);
            raw.cmd_clear_color_image(commands, self.raw, general, &Default::default(), &[EVERY_LAYER]);
        })
    }

    /// Copies a region that is inside the image to the start of a buffer, with no gaps.
    pub fn copy_to(&self, region: Region, packed: &Buffer) -> Result<()> {
        let (copy, general) = (self.copy_of(region, packed), vk::ImageLayout::GENERAL);
        // SAFETY: the copy is inside both, and both outlive the submit.
        self.device.queue()?.run(|commands| unsafe {
            self.device.raw.cmd_copy_image_to_buffer(commands, self.raw, general, packed.raw, &[copy])
        })
    }

    /// The reverse of [`Image::copy_to`].
    pub fn copy_from(&self, region: Region, packed: &Buffer) -> Result<()> {
        let (copy, general) = (self.copy_of(region, packed), vk::ImageLayout::GENERAL);
        // SAFETY: the copy is inside both, and both outlive the submit.
        self.device.queue()?.run(|commands| unsafe {
            self.device.raw.cmd_copy_buffer_to_image(commands, packed.raw, self.raw, general, &[copy])
        })
    }

    fn copy_of(&self, region: Region, packed: &Buffer) -> vk::BufferImageCopy {
        assert!(self.layout.contains(region), "the caller keeps copies inside the image");
        locate(self.layout.kind, region).buffer_offset(packed.place(0, self.layout.bytes_of(region) as u64))
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        if !self.device.is_abandoned() {
            // SAFETY: every submit that used the image has finished.
            unsafe { self.device.raw.destroy_image(self.raw, None) };
            self.device.free(std::mem::take(&mut self.allocation));
        }
    }
}
