//! Makes buffers and pinned memory on a device.

use vulclan_runner::{self as runner, HostMemory};

use super::Device;
use crate::allocation::Storage;
use crate::{Buffer, Command, Place, Result};

impl Device {
    pub fn buffer(&self, size: usize) -> Result<Buffer> {
        Buffer::zeroed(self, size)
    }

    pub fn buffer_from<T: bytemuck::NoUninit>(&self, data: &[T]) -> Result<Buffer> {
        let buffer = Buffer::allocate(self, size_of_val(data))?;
        buffer.write(0, data).map(|()| buffer)
    }

    /// Host memory that the device copies to and from with no staging, if it has any. Its content is undefined.
    pub fn pinned_memory(&self, size: usize) -> Option<HostMemory> {
        HostMemory::of(&runner::Buffer::pinned(self.engine.vulkan()?, size)?)
    }

    /// The same bytes as `host`, pinned, if the device can import them.
    pub fn pin(&self, host: &HostMemory) -> Option<HostMemory> {
        HostMemory::of(&runner::Buffer::import(self.engine.vulkan()?, host)?)
    }
}

impl Buffer {
    /// Its content is undefined.
    pub fn allocate(device: &Device, size: usize) -> Result<Buffer> {
        Buffer::on(&device.engine, size)
    }

    pub(crate) fn zeroed(device: &Device, size: usize) -> Result<Buffer> {
        let buffer = Buffer::allocate(device, size)?;
        buffer.run(Command::Fill { pattern: vec![0], to: Place::whole(&buffer) }).map(|()| buffer)
    }

    /// A buffer whose bytes are those of `host`, if kernels reach the host's memory as fast as any.
    pub fn over(device: &Device, host: &HostMemory) -> Option<Buffer> {
        // An imported buffer has no padding. Programs round their launches up and so overrun buffers of odd sizes,
        // which are therefore not imported.
        let is_whole = host.size().is_multiple_of(runner::Buffer::ALIGNMENT as usize);
        let vulkan = device.engine.vulkan().filter(|vulkan| vulkan.is_unified() && is_whole)?;
        let storage = Storage::Buffer(runner::Buffer::import(vulkan, host)?);
        Some(Buffer::of(&device.engine, storage, host.size()))
    }

    pub(crate) fn is_on(&self, device: &Device) -> bool {
        self.allocation.engine.id() == device.engine.id()
    }
}
