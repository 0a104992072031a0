//! Images and samplers as plain data.

mod format;
mod sampler;
pub mod srgb;

pub use format::{ChannelOrder, ChannelType, Encoding, ImageFormat};
pub use sampler::{Addressing, Filter, Sampler, sampler_bits};

/// Which of OpenCL's image types an image has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageKind {
    Image1d,
    Image1dBuffer,
    Image1dArray,
    Image2d,
    Image2dArray,
    Image3d,
}

impl ImageKind {
    pub const ALL: [ImageKind; 6] =
        [Self::Image1d, Self::Image1dBuffer, Self::Image1dArray, Self::Image2d, Self::Image2dArray, Self::Image3d];
    pub const NAMES: &[&str] = &["1d", "1d_buffer", "1d_array", "2d", "2d_array", "3d"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// The coordinates that a sampler acts on.
    pub fn dimensions(self) -> usize {
        [1, 1, 1, 2, 2, 3][self as usize]
    }

    pub fn is_array(self) -> bool {
        matches!(self, Self::Image1dArray | Self::Image2dArray)
    }

    /// What OpenCL calls the size along each coordinate.
    pub fn size_names(self) -> impl Iterator<Item = &'static str> {
        ["width", "height", "depth"].into_iter().take(self.dimensions()).chain(self.is_array().then_some("array_size"))
    }

    /// The dimensions, and then the layer of an array.
    pub fn coordinates(self) -> usize {
        self.dimensions() + usize::from(self.is_array())
    }
}

/// All that a kernel can know of an image but its pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageLayout {
    pub kind: ImageKind,
    pub format: ImageFormat,
    /// Along each coordinate, and 1 after those.
    pub size: [u32; 3],
    /// For a 2D image that lies in a buffer: the pixels from the start of one row to that of the next.
    pub row_pitch: Option<u32>,
}

impl ImageLayout {
    /// The room that an image takes among the arguments.
    pub const ARGUMENT_BYTES: u32 = 16;

    /// The three sizes, then the channel order and the channel type in 16 bits each. A pitch takes the place of the
    /// third size.
    pub fn argument(&self) -> Vec<u8> {
        let format = self.format.order as u32 | (self.format.channel_type as u32) << 16;
        let [width, height, depth] = self.size;
        [width, height, self.row_pitch.unwrap_or(depth), format].into_iter().flat_map(u32::to_le_bytes).collect()
    }

    /// The image that a descriptor shows.
    pub fn on_device(self) -> ImageLayout {
        let format = self.format.on_device();
        if self.row_pitch.is_none() {
            return ImageLayout { format, ..self };
        }
        let pixels = (self.extent() / format.pixel_bytes()) as u32;
        ImageLayout { kind: ImageKind::Image1dBuffer, format, size: [pixels, 1, 1], row_pitch: None }
    }

    pub fn is_in_buffer(&self) -> bool {
        self.kind == ImageKind::Image1dBuffer || self.row_pitch.is_some()
    }

    /// The bytes from the first pixel to the end of the last.
    pub fn extent(&self) -> usize {
        self.offset_of(self.size.map(|size| size - 1)) + self.format.pixel_bytes()
    }

    pub fn whole(&self) -> Region {
        Region { origin: [0; 3], size: self.size }
    }

    pub fn bytes_of(&self, region: Region) -> usize {
        region.size.iter().fold(self.format.pixel_bytes(), |bytes, &size| bytes.saturating_mul(size as usize))
    }

    pub fn contains(&self, region: Region) -> bool {
        (0..3).all(|axis| u64::from(region.origin[axis]) + u64::from(region.size[axis]) <= self.size[axis].into())
    }

    /// Where a pixel starts. Without a pitch, the rows and the layers follow each other with no gap.
    pub fn offset_of(&self, [x, y, z]: [u32; 3]) -> usize {
        let row = z as usize * self.size[1] as usize + y as usize;
        (row * self.row_pitch.unwrap_or(self.size[0]) as usize + x as usize) * self.format.pixel_bytes()
    }
}

/// A box of pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub origin: [u32; 3],
    pub size: [u32; 3],
}

impl Region {
    /// The first pixel of each row.
    pub fn rows(self) -> impl Iterator<Item = [u32; 3]> {
        let along = move |axis: usize| self.origin[axis]..self.origin[axis] + self.size[axis];
        along(2).flat_map(move |z| along(1).map(move |y| [self.origin[0], y, z]))
    }
}
