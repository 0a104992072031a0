//! Images.

use std::fmt;
use std::sync::Arc;

use vulclan_ir::image::{ImageLayout, Region};
use vulclan_runner::Rect;

use crate::allocation::Allocation;
use crate::{Buffer, ChannelOrder, Error, ErrorKind, ImageFormat, ImageKind, Result};

#[derive(Clone)]
pub struct Image {
    pub(crate) layout: ImageLayout,
    /// A texture, or a buffer with the pixels where the layout says.
    pub(crate) allocation: Arc<Allocation>,
    /// Where in the allocation the pixels start.
    pub(crate) start: usize,
}

pub(crate) fn invalid<T>(problem: String) -> Result<T> {
    Err(Error::new(ErrorKind::InvalidArgument, problem))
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

    /// The same pixels with another channel order. Returns `None` unless the orders differ only as sRGB does from
    /// linear, or as depth does from a single channel.
    pub fn with_order(&self, order: ChannelOrder) -> Option<Image> {
        let format = ImageFormat { order, ..self.format() };
        let layout = ImageLayout { format, ..self.layout };
        let as_color =
            |order: ChannelOrder| if order == ChannelOrder::Depth { ChannelOrder::R } else { order.linear() };
        (as_color(order) == as_color(self.format().order)).then(|| Image { layout, ..self.clone() })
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
