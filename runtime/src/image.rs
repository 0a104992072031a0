//! Images.

use std::fmt;
use std::sync::Arc;

use vulclan_ir::image::{ImageLayout, Region};
use vulclan_runner::CopyRange;

use crate::engine::Texture;
use crate::{Buffer, Device, Error, ErrorKind, ImageFormat, ImageKind, Result};

#[derive(Clone)]
pub struct Image {
    device: Device,
    pub(crate) layout: ImageLayout,
    pub(crate) storage: Storage,
}

#[derive(Clone)]
pub(crate) enum Storage {
    /// The rows follow each other with no gap.
    Linear(Buffer),
    Texture(Arc<dyn Texture>),
}

fn invalid<T>(problem: String) -> Result<T> {
    Err(Error::new(ErrorKind::InvalidArgument, problem))
}

impl Device {
    pub fn image_formats(&self) -> &[ImageFormat] {
        if self.target.0.features.images { &self.properties().image_formats } else { &[] }
    }

    pub fn image(&self, kind: ImageKind, size: &[u32], format: ImageFormat) -> Result<Image> {
        let layout = self.image_layout(kind, size, format)?;
        let texture = if kind == ImageKind::Image1dBuffer { None } else { self.engine.texture(layout)? };
        let storage = match texture {
            Some(texture) => Storage::Texture(texture),
            None => Storage::Linear(self.buffer(layout.bytes_of(layout.whole()))?),
        };
        Ok(Image { device: self.clone(), layout, storage })
    }

    pub fn buffer_image(&self, buffer: &Buffer, format: ImageFormat) -> Result<Image> {
        let width = u32::try_from(buffer.size() / format.pixel_bytes()).unwrap_or(u32::MAX);
        let layout = self.image_layout(ImageKind::Image1dBuffer, &[width], format)?;
        if buffer.owner != self.engine.id() {
            return invalid("the buffer is of another device".into());
        }
        if !(buffer.address() - buffer.whole().address()).is_multiple_of(vulclan_runner::Buffer::ALIGNMENT) {
            return invalid(format!("its pixels must be aligned to {} bytes", vulclan_runner::Buffer::ALIGNMENT));
        }
        Ok(Image { device: self.clone(), layout, storage: Storage::Linear(buffer.clone()) })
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
        let layout =
            ImageLayout { kind, format, size: std::array::from_fn(|axis| size.get(axis).copied().unwrap_or(1)) };
        if layout.bytes_of(layout.whole()) as u64 > limits.allocation_bytes {
            let problem = format!("the image is larger than the device's limit of {} bytes", limits.allocation_bytes);
            return Err(Error::new(ErrorKind::Limit, problem));
        }
        Ok(layout)
    }
}

impl Image {
    pub fn kind(&self) -> ImageKind {
        self.layout.kind
    }

    pub fn size(&self) -> &[u32] {
        &self.layout.size[..self.layout.kind.coordinates()]
    }

    pub fn format(&self) -> ImageFormat {
        self.layout.format
    }

    pub fn write<T: bytemuck::NoUninit>(&self, pixels: &[T]) -> Result<()> {
        self.copy_from(self.layout.whole(), &self.device.buffer_from(pixels)?)
    }

    pub fn to_vec<T: bytemuck::Pod>(&self) -> Result<Vec<T>> {
        self.copy_of(self.layout.whole())?.to_vec()
    }

    /// A new buffer with the pixels of a region.
    pub fn copy_of(&self, region: Region) -> Result<Buffer> {
        let packed = Buffer::allocate(&self.device, self.bytes_of(region)?)?;
        match &self.storage {
            Storage::Linear(pixels) => pixels.copy_to(&packed, &self.rows(region))?,
            Storage::Texture(texture) => texture.copy_to(region, &*packed.memory)?,
        }
        Ok(packed)
    }

    /// The reverse of [`Image::copy_of`]. `packed` is a whole buffer of the same device.
    pub fn copy_from(&self, region: Region, packed: &Buffer) -> Result<()> {
        let size = self.bytes_of(region)?;
        if packed.size() != size {
            return invalid(format!("the pixels take {size} bytes, not {}", packed.size()));
        }
        match &self.storage {
            Storage::Linear(pixels) => {
                let reversed = |row: CopyRange| CopyRange { from: row.to, to: row.from, ..row };
                packed.copy_to(pixels, &self.rows(region).into_iter().map(reversed).collect::<Vec<_>>())
            }
            Storage::Texture(texture) => texture.copy_from(region, &*packed.memory),
        }
    }

    pub(crate) fn owner(&self) -> usize {
        self.device.engine.id()
    }

    /// Fails unless the region is inside the image, and has pixels.
    pub fn bytes_of(&self, region: Region) -> Result<usize> {
        match self.layout.bytes_of(region) {
            size if size > 0 && self.layout.contains(region) => Ok(size),
            _ => invalid("the region is empty, or not inside the image".into()),
        }
    }

    /// From the image's rows to packed ones.
    fn rows(&self, region: Region) -> Vec<CopyRange> {
        let size = u64::from(region.size[0]) * self.layout.format.pixel_bytes() as u64;
        let row = |(first, index)| CopyRange { from: self.layout.offset_of(first) as u64, to: index * size, size };
        region.rows().zip(0u64..).map(row).collect()
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = f.debug_struct("Image");
        fields.field("kind", &self.kind()).field("size", &self.size()).field("format", &self.format()).finish()
    }
}
