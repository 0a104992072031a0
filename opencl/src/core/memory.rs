//! Memory objects: buffers and images.

use std::sync::{Mutex, OnceLock};

use opencl_sys::*;
use vulclan_runtime::{Buffer, Command, HostMemory, Image, Pitches};

use super::host_ends::Mapped;
use super::{Addressed, Context, MappedRange};
use crate::abi::host_memory::HostPointer;
use crate::abi::object::{Kind, Object, Ref};
use crate::abi::pointers::Address;
use crate::status::{Result, require};

pub struct Memory {
    pub context: Ref<Context>,
    pub flags: cl_mem_flags,
    /// As the program gave them.
    pub properties: Vec<cl_mem_properties>,
    pub content: Content,
    /// The buffer that this is part of, or an image of, and where in it this starts.
    pub parent: Option<(Ref<Memory>, usize)>,
    /// With `CL_MEM_USE_HOST_PTR`, and otherwise null. Unless the device works on these very bytes, it has a copy, and
    /// mapping brings the two together.
    pub host: HostPointer,
    /// Where a buffer with `CL_MEM_USE_HOST_PTR` or `CL_MEM_ALLOC_HOST_PTR` is mapped to, with the offset in that.
    shadow: OnceLock<Option<(HostMemory, usize)>>,
    pub mappings: Mutex<Vec<Mapping>>,
    addressed: Option<Addressed>,
}

pub enum Content {
    Buffer(Buffer),
    /// With the pitches of the host's memory.
    Image(Image, Pitches),
    /// The object is being destroyed.
    Released,
}

pub struct Mapping {
    pub pointer: Address,
    pub fetched: vulclan_runtime::Event,
    /// What unmapping does.
    pub write_back: Option<Command>,
    pub _mapped: Mapped,
    pub _restricted: Option<MappedRange>,
}

pub fn asks_for_address(properties: &[cl_mem_properties]) -> bool {
    properties.starts_with(&[CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, CL_TRUE.into()])
}

impl Kind for Memory {
    const INVALID: cl_int = CL_INVALID_MEM_OBJECT;

    /// The program may free the memory that the device has imported.
    fn before_destructors(&mut self) {
        self.content = Content::Released;
        self.shadow.take();
        self.addressed = None;
        self.mappings = Mutex::default();
    }
}

impl Memory {
    pub fn create(
        context: Ref<Context>,
        flags: cl_mem_flags,
        properties: Vec<cl_mem_properties>,
        content: Content,
        parent: Option<(Ref<Memory>, usize)>,
        host: HostPointer,
    ) -> Ref<Memory> {
        let host = if flags & CL_MEM_USE_HOST_PTR != 0 { host } else { HostPointer::NULL };
        let addressed = match &content {
            Content::Buffer(buffer) if asks_for_address(&properties) => Addressed::new(&context, buffer),
            _ => None,
        };
        Object::new(Memory {
            addressed,
            context,
            flags,
            properties,
            content,
            parent,
            host,
            shadow: OnceLock::new(),
            mappings: Mutex::default(),
        })
    }

    pub fn has_device_address(&self) -> bool {
        asks_for_address(&self.properties) || self.parent.as_ref().is_some_and(|parent| parent.0.has_device_address())
    }

    pub fn buffer(&self) -> Result<&Buffer> {
        if let Content::Buffer(buffer) = &self.content { Ok(buffer) } else { Err(CL_INVALID_MEM_OBJECT) }
    }

    pub fn image(&self) -> Result<&Image> {
        if let Content::Image(image, _) = &self.content { Ok(image) } else { Err(CL_INVALID_MEM_OBJECT) }
    }

    /// Pinned memory for all of a buffer that the program means to map, and where in that the buffer starts. The
    /// buffer itself stays on the device, since kernels would crawl in the host's memory.
    pub fn shadow(&self) -> Option<(HostMemory, usize)> {
        if let Some((parent, origin)) = &self.parent {
            return parent.shadow().map(|(memory, start)| (memory, start + origin));
        }
        let size = self.buffer().ok()?.size();
        let device = &self.context.runtime;
        let pin = || match self.host.is_null() {
            true => {
                (self.flags & CL_MEM_ALLOC_HOST_PTR != 0).then(|| device.pinned_memory(size))?.map(|memory| (memory, 0))
            }
            false => {
                let (aligned, start) = self.host.aligned_memory(size);
                Some((device.pin(&aligned)?, start))
            }
        };
        self.shadow.get_or_init(pin).clone()
    }

    pub fn require_host_access(&self, reads: bool, writes: bool) -> Result {
        let refused = CL_MEM_HOST_NO_ACCESS
            | if reads { CL_MEM_HOST_WRITE_ONLY } else { 0 }
            | if writes { CL_MEM_HOST_READ_ONLY } else { 0 };
        require(self.flags & refused == 0, CL_INVALID_OPERATION)
    }
}
