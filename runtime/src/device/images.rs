//! Makes images on a device, within its formats and limits.

use vulclan_ir::image::ImageLayout;

use super::Device;
use crate::allocation::Allocation;
use crate::image::invalid;
use crate::{Buffer, Error, ErrorKind, Image, ImageFormat, ImageKind, Result};

impl Device {
    pub fn image_formats(&self) -> &[ImageFormat] {
        self.properties().image_formats(&self.target)
    }

    pub fn image(&self, kind: ImageKind, size: &[u32], format: ImageFormat) -> Result<Image> {
        let layout = self.image_layout(kind, size, format)?;
        let texture = if kind == ImageKind::Image1dBuffer { None } else { self.engine.texture(layout)? };
        let allocation = match texture {
            Some(texture) => Allocation::new(&self.engine, texture),
            None => self.buffer(layout.bytes_of(layout.whole()))?.allocation,
        };
        Ok(Image { layout, allocation, start: 0 })
    }

    pub fn buffer_image(&self, buffer: &Buffer, format: ImageFormat) -> Result<Image> {
        let width = u32::try_from(buffer.size() / format.pixel_bytes()).unwrap_or(u32::MAX);
        self.image_in(buffer, self.image_layout(ImageKind::Image1dBuffer, &[width], format)?)
    }

    /// A 2D image whose rows start `row_bytes` apart.
    pub fn buffer_image_2d(
        &self,
        buffer: &Buffer,
        size: &[u32],
        format: ImageFormat,
        row_bytes: usize,
    ) -> Result<Image> {
        let packed = self.image_layout(ImageKind::Image2d, size, format)?;
        let pitch = row_bytes / format.pixel_bytes();
        if !row_bytes.is_multiple_of(format.pixel_bytes()) || pitch < size[0] as usize {
            return invalid(format!("a pitch of {row_bytes} bytes is not whole pixels, or is less than a row"));
        }
        let limit = self.properties().limits.buffer_image_pixels;
        if pitch.saturating_mul(size[1] as usize) > limit as usize {
            let problem = format!("the image has more than the {limit} pixels that the device allows in a buffer");
            return Err(Error::new(ErrorKind::Limit, problem));
        }
        self.image_in(buffer, ImageLayout { row_pitch: Some(pitch as u32), ..packed })
    }

    fn image_in(&self, buffer: &Buffer, layout: ImageLayout) -> Result<Image> {
        if layout.extent() > buffer.size() {
            return invalid(format!("its pixels take {} bytes, and the buffer has {}", layout.extent(), buffer.size()));
        }
        if !buffer.is_on(self) {
            return invalid("the buffer is of another device".into());
        }
        if !(buffer.start as u64).is_multiple_of(vulclan_runner::Buffer::ALIGNMENT) {
            return invalid(format!("its pixels must be aligned to {} bytes", vulclan_runner::Buffer::ALIGNMENT));
        }
        Ok(Image { layout, allocation: buffer.allocation.clone(), start: buffer.start })
    }

    /// Fails if the device cannot have such an image.
    pub fn image_layout(&self, kind: ImageKind, size: &[u32], format: ImageFormat) -> Result<ImageLayout> {
        if !self.image_formats().contains(&format) {
            let lacking = if self.image_formats().is_empty() { String::new() } else { format!(" of {format}") };
            return Err(Error::new(ErrorKind::Unsupported, format!("the device has no images{lacking}")));
        }
        if size.len() != kind.coordinates() || size.contains(&0) {
            return invalid(format!("a {} image has {} size(s), each above 0", kind.name(), kind.coordinates()));
        }
        let limits = self.properties().limits;
        for (axis, &size) in size.iter().enumerate() {
            let limit = match kind {
                ImageKind::Image1dBuffer => limits.buffer_image_pixels,
                _ if axis == kind.dimensions() => limits.image_layers,
                _ => limits.image_size[kind.dimensions() - 1],
            };
            if size > limit {
                let problem = format!("an image size of {size} is past the device's limit of {limit}");
                return Err(Error::new(ErrorKind::Limit, problem));
            }
        }
        let size = std::array::from_fn(|axis| size.get(axis).copied().unwrap_or(1));
        let layout = ImageLayout { kind, format, size, row_pitch: None };
        if layout.bytes_of(layout.whole()) as u64 > limits.allocation_bytes {
            let problem = format!("the image is larger than the device's limit of {} bytes", limits.allocation_bytes);
            return Err(Error::new(ErrorKind::Limit, problem));
        }
        Ok(layout)
    }
}
