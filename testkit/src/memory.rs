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

    pub fn as_buffer(&self) -> Option<&Buffer> {
        if let Memory::Buffer(buffer) = self { Some(buffer) } else { None }
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        match self {
            Memory::Buffer(buffer) => buffer.write(0, bytes),
            Memory::Image(image) => image.write(bytes),
        }
    }

    pub fn to_vec(&self) -> Result<Vec<u8>> {
        match self {
            Memory::Buffer(buffer) => buffer.to_vec(),
            Memory::Image(image) => image.to_vec(),
        }
    }
}
