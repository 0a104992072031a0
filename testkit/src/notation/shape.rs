//! An image as a user describes one.

use vulclan_runtime::{Device, Image, ImageFormat, ImageKind, Result};

#[derive(Clone, PartialEq)]
pub struct Shape {
    pub kind: ImageKind,
    pub size: Vec<u32>,
    pub format: ImageFormat,
}

impl Shape {
    pub fn pixels(&self) -> usize {
        self.size.iter().fold(1, |count, &size| count.saturating_mul(size as usize))
    }

    pub fn create(&self, device: &Device, pixels: Option<&[u8]>) -> Result<Image> {
        let image = device.image(self.kind, &self.size, self.format)?;
        pixels.into_iter().try_for_each(|pixels| image.write(pixels))?;
        Ok(image)
    }
}
