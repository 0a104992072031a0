//! Images. Every image stays in the general layout.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use ash::vk;
use gpu_allocator::vulkan::Allocation;
use vulclan_ir::image::{ImageKind, ImageLayout, Region};

use crate::error::failed;
use crate::formats::view_format;
use crate::memory::{Memory, Purpose};
use crate::{Result, lock};

pub(crate) const EVERY_LAYER: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: vk::REMAINING_ARRAY_LAYERS,
};

/// Each command keeps its images alive, so an image is never dropped while the device uses it.
pub struct Image {
    memory: Arc<Memory>,
    pub(crate) raw: vk::Image,
    allocation: Allocation,
    pub(crate) layout: ImageLayout,
    key: u64,
    /// One view shows the pixels as unsigned integers, and the other as floats. Each is made when it is first needed.
    views: Mutex<[vk::ImageView; 2]>,
}

/// A region as Vulkan names it, with the layers apart from the dimensions.
fn locate(kind: ImageKind, region: Region) -> vk::BufferImageCopy {
    let within =
        |values: [u32; 3], unused| [0, 1, 2].map(|axis| if axis < kind.dimensions() { values[axis] } else { unused });
    let [x, y, z] = within(region.origin, 0).map(|at| at as i32);
    let [width, height, depth] = within(region.size, 1);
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
    pub(crate) fn allocate(memory: &Arc<Memory>, layout: ImageLayout) -> Result<Arc<Image>> {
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
        let logical = &memory.logical.raw;
        // SAFETY: the format and the sizes are among those that the device reports.
        let raw = unsafe { logical.create_image(&info, None) }.map_err(failed("vkCreateImage"))?;
        let mut image = Image {
            memory: memory.clone(),
            raw,
            allocation: Allocation::default(),
            layout,
            key: lock(&memory.identifiers).keys(1),
            views: Mutex::default(),
        };
        // SAFETY: the image was just made on this device. The allocation meets its requirements, and lives as long.
        unsafe {
            image.allocation = memory.allocate(logical.get_image_memory_requirements(raw), Purpose::Image)?;
            let bound = logical.bind_image_memory(raw, image.allocation.memory(), image.allocation.offset());
            bound.map_err(failed("vkBindImageMemory"))?;
        }
        Ok(Arc::new(image))
    }

    pub(crate) fn pixel_bytes(&self) -> usize {
        self.layout.format.pixel_bytes()
    }

    /// The keys by which hazard tracking knows this memory.
    pub(crate) fn span(&self) -> Range<u64> {
        self.key..self.key + 1
    }

    pub(crate) fn locate(&self, region: Region) -> vk::BufferImageCopy {
        assert!(self.layout.contains(region), "the caller keeps copies inside the image");
        locate(self.layout.kind, region)
    }

    pub(crate) fn view(&self, is_float: bool) -> Result<vk::ImageView> {
        let view = &mut lock(&self.views)[usize::from(is_float)];
        if *view != vk::ImageView::null() {
            return Ok(*view);
        }
        let view_type = match self.layout.kind {
            ImageKind::Image1dArray => vk::ImageViewType::TYPE_1D_ARRAY,
            ImageKind::Image2d => vk::ImageViewType::TYPE_2D,
            ImageKind::Image2dArray => vk::ImageViewType::TYPE_2D_ARRAY,
            ImageKind::Image3d => vk::ImageViewType::TYPE_3D,
            _ => vk::ImageViewType::TYPE_1D,
        };
        let info = vk::ImageViewCreateInfo::default()
            .image(self.raw)
            .view_type(view_type)
            .format(view_format(self.layout.format, is_float))
            .subresource_range(EVERY_LAYER);
        // SAFETY: the image is alive, and its format is mutable.
        *view =
            unsafe { self.memory.logical.raw.create_image_view(&info, None) }.map_err(failed("vkCreateImageView"))?;
        Ok(*view)
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        let logical = &self.memory.logical;
        if logical.is_hung() {
            return;
        }
        // SAFETY: no submit uses the image, and destroying a null handle does nothing.
        unsafe {
            lock(&self.views).iter().for_each(|&view| logical.raw.destroy_image_view(view, None));
            logical.raw.destroy_image(self.raw, None);
        }
        self.memory.free(std::mem::take(&mut self.allocation));
    }
}
