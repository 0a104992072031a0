//! Memory objects: buffers and images.

use std::sync::Mutex;

use opencl_sys::*;
use vulclan_runtime::{Buffer, Image};

use super::transfer::Pitches;
use super::{Context, Work};
use crate::abi::host_memory::HostPointer;
use crate::abi::object::{Kind, Ref};
use crate::status::{Result, require};

pub struct Memory {
    pub context: Ref<Context>,
    pub flags: cl_mem_flags,
    /// As the program gave them.
    pub properties: Vec<cl_mem_properties>,
    pub content: Content,
    /// The buffer that this is part of, or an image of, and where in it this starts.
    pub parent: Option<(Ref<Memory>, usize)>,
    /// With `CL_MEM_USE_HOST_PTR`, and otherwise null. The device has a copy, and mapping brings the two together.
    pub host: HostPointer,
    pub mappings: Mutex<Vec<Mapping>>,
}

pub enum Content {
    Buffer(Buffer),
    /// With the pitches of the host's memory.
    Image(Image, Pitches),
}

pub struct Mapping {
    pub host: HostPointer,
    /// What unmapping does.
    pub write_back: Work,
}

impl Kind for Memory {
    const INVALID: cl_int = CL_INVALID_MEM_OBJECT;
}

impl Memory {
    pub fn buffer(&self) -> Result<&Buffer> {
        if let Content::Buffer(buffer) = &self.content { Ok(buffer) } else { Err(CL_INVALID_MEM_OBJECT) }
    }

    pub fn image(&self) -> Result<&Image> {
        if let Content::Image(image, _) = &self.content { Ok(image) } else { Err(CL_INVALID_MEM_OBJECT) }
    }

    pub fn require_host_access(&self, reads: bool, writes: bool) -> Result {
        let refused = CL_MEM_HOST_NO_ACCESS
            | if reads { CL_MEM_HOST_WRITE_ONLY } else { 0 }
            | if writes { CL_MEM_HOST_READ_ONLY } else { 0 };
        require(self.flags & refused == 0, CL_INVALID_OPERATION)
    }
}
