//! The arguments whose content is read back after a launch.

use vulclan::{Arg, Buffer, Device, Image, ImageFormat, ImageKind, Result};

pub enum Memory {
    Buffer(Buffer),
    Image(Image),
}

impl Memory {
    pub fn arg(&self) -> Arg {
        match self {
            Memory::Buffer(buffer) => Arg::buffer(buffer),
            Memory::Image(image) => Arg::image(image),
        }
    }

    pub fn to_vec(&self) -> Result<Vec<u8>> {
        match self {
            Memory::Buffer(buffer) => buffer.to_vec(),
            Memory::Image(image) => image.to_vec(),
        }
    }
}

/// An image as a user describes one.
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

    pub fn create(&self, device: &Device, pixels: Option<&[u8]>) -> Result<Memory> {
        let image = device.image(self.kind, &self.size, self.format)?;
        pixels.into_iter().try_for_each(|pixels| image.write(pixels))?;
        Ok(Memory::Image(image))
    }
}
