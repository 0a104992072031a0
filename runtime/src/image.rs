//! Images.

use std::fmt;
use std::sync::Arc;

use vulclan_ir::image::{ImageLayout, Region};
use vulclan_runner::{HostMemory, Reclaim, Rect};

use crate::allocation::Allocation;
use crate::buffer::{copy_of, room_for};
use crate::queue::run_in_turn;
use crate::{Buffer, ChannelOrder, Command, Device, Error, ErrorKind, ImageFormat, ImageKind, Place, Result};

#[derive(Clone)]
pub struct Image {
    pub(crate) layout: ImageLayout,
    /// A texture, or a buffer with the pixels where the layout says.
    pub(crate) allocation: Arc<Allocation>,
    /// Where in the allocation the pixels start.
    start: usize,
}

fn invalid<T>(problem: String) -> Result<T> {
    Err(Error::new(ErrorKind::InvalidArgument, problem))
}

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

    /// The same pixels in an order that differs only in being sRGB's or a depth, or not. Gives nothing for any other.
    pub fn with_order(&self, order: ChannelOrder) -> Option<Image> {
        let format = ImageFormat { order, ..self.format() };
        let layout = ImageLayout { format, ..self.layout };
        let as_color =
            |order: ChannelOrder| if order == ChannelOrder::Depth { ChannelOrder::R } else { order.linear() };
        (as_color(order) == as_color(self.format().order)).then(|| Image { layout, ..self.clone() })
    }

    pub fn write<T: bytemuck::NoUninit>(&self, pixels: &[T]) -> Result<()> {
        HostMemory::lend(bytemuck::cast_slice(pixels), |pixels| self.run(self.writing(pixels)?))
    }

    pub fn to_vec<T: bytemuck::Pod>(&self) -> Result<Vec<T>> {
        let (command, pixels) = self.reading()?;
        self.run(command).map(|()| pixels.take())
    }

    /// The command that replaces every pixel with a copy of these.
    pub fn writing_copy<T: bytemuck::NoUninit>(&self, pixels: &[T]) -> Result<Command> {
        self.writing(copy_of(pixels)?)
    }

    fn writing(&self, pixels: HostMemory) -> Result<Command> {
        let size = self.layout.bytes_of(self.layout.whole());
        if pixels.size() != size {
            return invalid(format!("the pixels take {size} bytes, not {}", pixels.size()));
        }
        Ok(Command::Copy { from: Place::packed_like(pixels, &self.whole()), to: self.whole() })
    }

    /// The command that reads every pixel, and what gives them once it has run.
    pub fn reading<T: bytemuck::Pod>(&self) -> Result<(Command, Reclaim<T>)> {
        let (memory, pixels) = HostMemory::owning(room_for(self.layout.bytes_of(self.layout.whole()))?);
        Ok((Command::Copy { from: self.whole(), to: Place::packed_like(memory, &self.whole()) }, pixels))
    }

    fn run(&self, command: Command) -> Result<()> {
        run_in_turn(&self.allocation.engine, command).map(drop)
    }

    pub(crate) fn whole(&self) -> Place {
        Place::Image(self.clone(), self.layout.whole())
    }

    /// The buffer that holds the pixels, unless they are in a texture.
    pub(crate) fn buffer(&self) -> Option<Buffer> {
        Buffer::all_of(&self.allocation)?.part(self.start, self.layout.extent()).ok()
    }

    /// Fails unless the region is inside the image, and has pixels.
    pub fn bytes_of(&self, region: Region) -> Result<usize> {
        match self.layout.bytes_of(region) {
            size if size > 0 && self.layout.contains(region) => Ok(size),
            _ => invalid("the region is empty, or not inside the image".into()),
        }
    }

    /// Where a region lies in the allocation.
    pub(crate) fn rect_of(&self, region: Region) -> Rect {
        let in_bytes = |[x, y, z]: [u32; 3]| [x as usize * self.layout.format.pixel_bytes(), y as usize, z as usize];
        let [width, height, depth] = self.layout.size;
        let pitches = Rect::packed(in_bytes([self.layout.row_pitch.unwrap_or(width), height, depth])).pitches;
        Rect { start: self.start + self.layout.offset_of(region.origin), size: in_bytes(region.size), pitches }
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = f.debug_struct("Image");
        fields.field("kind", &self.kind()).field("size", &self.size()).field("format", &self.format()).finish()
    }
}
