//! The arguments whose content is read back after a launch.

use vulclan_runtime::{Arg, Buffer, Image, Result};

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
