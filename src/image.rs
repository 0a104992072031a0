//! Images.

use std::fmt;

use crate::{ImageFormat, ImageKind, Result};

/// Pixels on one device, which kernels read through samplers or write. A clone is the same image.
#[derive(Clone)]
pub struct Image(pub(crate) vulclan_runtime::Image);

impl Image {
    /// Which of OpenCL's image types it has.
    pub fn kind(&self) -> ImageKind {
        ImageKind::from_inner(self.0.kind())
    }

    /// The sizes, as [`Device::image`](crate::Device::image) takes them.
    pub fn size(&self) -> &[u32] {
        self.0.size()
    }

    /// How its pixels are stored.
    pub fn format(&self) -> ImageFormat {
        ImageFormat::from_inner(self.0.format())
    }

    /// Replaces every pixel. The rows follow each other with no gap, and so do the layers.
    pub fn write<T: bytemuck::NoUninit>(&self, pixels: &[T]) -> Result<()> {
        self.0.write(pixels)
    }

    /// Every pixel, as [`Image::write`] takes them.
    pub fn to_vec<T: bytemuck::Pod>(&self) -> Result<Vec<T>> {
        self.0.to_vec()
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
