//! The descriptor set of a dispatch, with the views in it.

use std::sync::Arc;

use ash::vk;
use vulclan_ir::image::{ImageKind, ImageLayout};
use vulclan_ir::interface::KernelInterface;

use crate::formats::view_format;
use crate::image::EVERY_LAYER;
use crate::{Buffer, Device, Image, Result, failed};

/// Where an image argument's pixels are.
#[derive(Clone, Copy)]
pub enum Pixels<'a> {
    Image(&'a Image),
    /// From this offset on, which is a multiple of [`Buffer::ALIGNMENT`].
    Buffer(&'a Buffer, u64, ImageLayout),
}

pub(crate) fn descriptor_types(interface: &KernelInterface) -> Vec<vk::DescriptorType> {
    let images = interface.descriptors.iter().filter_map(|used| interface.arguments[used.argument as usize].image);
    let types = images.map(|image| match (image.kind == ImageKind::Image1dBuffer, image.is_written) {
        (false, false) => vk::DescriptorType::SAMPLED_IMAGE,
        (false, true) => vk::DescriptorType::STORAGE_IMAGE,
        (true, false) => vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
        (true, true) => vk::DescriptorType::STORAGE_TEXEL_BUFFER,
    });
    types.chain(interface.bound_buffers().iter().map(|_| vk::DescriptorType::STORAGE_BUFFER)).collect()
}

pub(crate) struct DescriptorSet {
    device: Arc<Device>,
    pool: vk::DescriptorPool,
    pub raw: vk::DescriptorSet,
    image_views: Vec<vk::ImageView>,
    buffer_views: Vec<vk::BufferView>,
}

impl DescriptorSet {
    /// `pixels` has an entry for each of the interface's descriptors, of the kind that it takes, and `buffers` one for
    /// each that it binds.
    pub fn new(
        device: &Arc<Device>,
        layout: vk::DescriptorSetLayout,
        interface: &KernelInterface,
        pixels: &[Pixels],
        buffers: &[&Buffer],
    ) -> Result<DescriptorSet> {
        let (pool, raw, image_views, buffer_views) = Default::default();
        let mut set = DescriptorSet { device: device.clone(), pool, raw, image_views, buffer_views };
        let types = descriptor_types(interface);
        let sizes: Vec<_> = types.iter().map(|&ty| vk::DescriptorPoolSize { ty, descriptor_count: 1 }).collect();
        // SAFETY: all that the structs point to outlives the calls, and the pool has room for the layout.
        unsafe {
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            set.pool = device.raw.create_descriptor_pool(&info, None).map_err(failed("vkCreateDescriptorPool"))?;
            let layouts = [layout];
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(set.pool).set_layouts(&layouts);
            set.raw = device.raw.allocate_descriptor_sets(&info).map_err(failed("vkAllocateDescriptorSets"))?[0];
        }
        for (binding, ty) in types.into_iter().enumerate() {
            let is_float = interface.descriptors.get(binding).is_some_and(|descriptor| descriptor.is_float);
            let write =
                vk::WriteDescriptorSet::default().dst_set(set.raw).dst_binding(binding as u32).descriptor_type(ty);
            let (image_info, buffer_view, buffer_info);
            let write = match pixels.get(binding).copied() {
                Some(Pixels::Image(image)) => {
                    let image_view = set.view_image(image, is_float)?;
                    image_info = [vk::DescriptorImageInfo::default()
                        .image_view(image_view)
                        .image_layout(vk::ImageLayout::GENERAL)];
                    write.image_info(&image_info)
                }
                None => {
                    buffer_info = [buffers[binding - pixels.len()].descriptor()?];
                    write.buffer_info(&buffer_info)
                }
                Some(Pixels::Buffer(buffer, offset, layout)) => {
                    buffer_view = [set.view_buffer(buffer, offset, layout, is_float)?];
                    write.texel_buffer_view(&buffer_view)
                }
            };
            // SAFETY: no command uses the set yet, and the view has the binding's type.
            unsafe { device.raw.update_descriptor_sets(&[write], &[]) };
        }
        Ok(set)
    }

    fn view_image(&mut self, image: &Image, is_float: bool) -> Result<vk::ImageView> {
        let view_type = match image.layout.kind {
            ImageKind::Image1dArray => vk::ImageViewType::TYPE_1D_ARRAY,
            ImageKind::Image2d => vk::ImageViewType::TYPE_2D,
            ImageKind::Image2dArray => vk::ImageViewType::TYPE_2D_ARRAY,
            ImageKind::Image3d => vk::ImageViewType::TYPE_3D,
            _ => vk::ImageViewType::TYPE_1D,
        };
        let info = vk::ImageViewCreateInfo::default()
            .image(image.raw)
            .view_type(view_type)
            .format(view_format(image.layout.format, is_float))
            .subresource_range(EVERY_LAYER);
        // SAFETY: the image is alive, and its format is mutable.
        let view = unsafe { self.device.raw.create_image_view(&info, None) }.map_err(failed("vkCreateImageView"))?;
        Ok(*self.image_views.push_mut(view))
    }

    fn view_buffer(
        &mut self,
        buffer: &Buffer,
        offset: u64,
        layout: ImageLayout,
        is_float: bool,
    ) -> Result<vk::BufferView> {
        let size = layout.bytes_of(layout.whole()) as u64;
        let info = vk::BufferViewCreateInfo::default()
            .buffer(buffer.raw)
            .format(view_format(layout.format, is_float))
            .offset(buffer.place(offset, size))
            .range(size);
        // SAFETY: the buffer is alive, and the range is inside it and aligned.
        let view = unsafe { self.device.raw.create_buffer_view(&info, None) }.map_err(failed("vkCreateBufferView"))?;
        Ok(*self.buffer_views.push_mut(view))
    }
}

impl Drop for DescriptorSet {
    fn drop(&mut self) {
        if self.device.is_abandoned() {
            return;
        }
        let raw = &self.device.raw;
        // SAFETY: every submit that used these has finished, and destroying a null handle does nothing.
        unsafe {
            raw.destroy_descriptor_pool(self.pool, None);
            self.image_views.iter().for_each(|&view| raw.destroy_image_view(view, None));
            self.buffer_views.iter().for_each(|&view| raw.destroy_buffer_view(view, None));
        }
    }
}
