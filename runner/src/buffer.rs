//! Buffers with device addresses, and copies between them and the host.

use std::sync::{Arc, Mutex};

use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};

use crate::device::{Queue, lock};
use crate::{Device, Error, Result, failed};

/// Enough for any OpenCL type.
const ALIGNMENT: u64 = 256;
/// Working programs do read, and even write, a little past the end.
const PADDING: u64 = 1024;
/// A large copy goes through a staging buffer of this size, piece by piece.
const STAGING_BYTES: usize = 16 << 20;

pub struct Buffer {
    device: Arc<Device>,
    raw: vk::Buffer,
    allocation: Mutex<Allocation>,
    /// Where the caller's bytes start in the Vulkan buffer, so that their address is aligned.
    start: u64,
    address: u64,
    size: u64,
    is_mapped: bool,
}

impl Buffer {
    /// A buffer in the memory that kernels reach fastest. Its content is undefined.
    pub fn new(device: &Arc<Device>, size: u64) -> Result<Buffer> {
        Buffer::allocate(device, size, if device.stages { MemoryLocation::GpuOnly } else { MemoryLocation::CpuToGpu })
    }

    /// A buffer that the host reads and writes directly.
    pub(crate) fn mapped(device: &Arc<Device>, size: u64) -> Result<Buffer> {
        Buffer::allocate(device, size, MemoryLocation::GpuToCpu)
    }

    fn allocate(device: &Arc<Device>, size: u64, location: MemoryLocation) -> Result<Buffer> {
        let limit = device.adapter.limits.allocation_bytes.saturating_sub(ALIGNMENT + PADDING);
        if size > limit {
            return Err(Error::Allocation { size, problem: format!("its largest buffer has {limit} bytes") });
        }
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::STORAGE_BUFFER | Usage::SHADER_DEVICE_ADDRESS | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(size + ALIGNMENT + PADDING).usage(usage);
        // SAFETY: the size is not zero and is within the limit.
        let raw = unsafe { device.raw.create_buffer(&info, None) }.map_err(failed("vkCreateBuffer"))?;
        let is_mapped = location != MemoryLocation::GpuOnly;
        let mut buffer =
            Buffer { device: device.clone(), raw, allocation: Mutex::default(), start: 0, address: 0, size, is_mapped };
        // SAFETY: the buffer was just made on this device.
        let requirements = unsafe { device.raw.get_buffer_memory_requirements(raw) };
        let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
        let request = AllocationCreateDesc { name: "buffer", requirements, location, linear: true, allocation_scheme };
        let allocation = device
            .allocator()
            .allocate(&request)
            .map_err(|error| Error::Allocation { size, problem: error.to_string() })?;
        // SAFETY: the allocation meets the buffer's requirements, and lives as long as the buffer.
        let base = unsafe {
            let bound = device.raw.bind_buffer_memory(raw, allocation.memory(), allocation.offset());
            buffer.allocation = Mutex::new(allocation);
            bound.map_err(failed("vkBindBufferMemory"))?;
            device.raw.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(raw))
        };
        buffer.address = base.next_multiple_of(ALIGNMENT);
        buffer.start = buffer.address - base;
        Ok(buffer)
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// The range must be inside the buffer.
    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.check_range(offset, bytes.len());
        let mut queue = self.device.queue()?;
        let Some(staging) = self.staging(bytes.len())? else {
            self.with_mapping(&mut queue, offset, bytes.len(), |mapped| mapped.copy_from_slice(bytes));
            return Ok(());
        };
        for (piece, at) in bytes.chunks(STAGING_BYTES).zip((offset..).step_by(STAGING_BYTES)) {
            staging.with_mapping(&mut queue, 0, piece.len(), |mapped| mapped.copy_from_slice(piece));
            staging.copy_to(&mut queue, 0, self, at, piece.len())?;
        }
        Ok(())
    }

    /// The range must be inside the buffer.
    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.check_range(offset, bytes.len());
        let mut queue = self.device.queue()?;
        let Some(staging) = self.staging(bytes.len())? else {
            self.with_mapping(&mut queue, offset, bytes.len(), |mapped| bytes.copy_from_slice(mapped));
            return Ok(());
        };
        for (piece, at) in bytes.chunks_mut(STAGING_BYTES).zip((offset..).step_by(STAGING_BYTES)) {
            self.copy_to(&mut queue, at, &staging, 0, piece.len())?;
            staging.with_mapping(&mut queue, 0, piece.len(), |mapped| piece.copy_from_slice(mapped));
        }
        Ok(())
    }

    fn check_range(&self, offset: u64, size: usize) {
        assert!(offset <= self.size && size as u64 <= self.size - offset, "the caller keeps copies inside the buffer");
    }

    fn staging(&self, size: usize) -> Result<Option<Buffer>> {
        (!self.is_mapped).then(|| Buffer::mapped(&self.device, size.min(STAGING_BYTES) as u64)).transpose()
    }

    /// Holding the queue shows that no kernel is using the bytes. gpu-allocator maps coherent memory only.
    pub(crate) fn with_mapping<T>(
        &self,
        _idle: &mut Queue,
        offset: u64,
        size: usize,
        access: impl FnOnce(&mut [u8]) -> T,
    ) -> T {
        let mut allocation = lock(&self.allocation);
        let mapped = allocation.mapped_slice_mut().expect("the buffer was allocated for the host");
        access(&mut mapped[(self.start + offset) as usize..][..size])
    }

    fn copy_to(&self, queue: &mut Queue, from: u64, target: &Buffer, to: u64, size: usize) -> Result<()> {
        let region = vk::BufferCopy { src_offset: self.start + from, dst_offset: target.start + to, size: size as u64 };
        self.device.submit(queue, None, |commands| {
            // SAFETY: the buffers differ, the region is inside both, and both outlive the submit.
            unsafe { self.device.raw.cmd_copy_buffer(commands, self.raw, target.raw, &[region]) }
        })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if !self.device.is_abandoned() {
            // SAFETY: every submit that used the buffer has finished.
            unsafe { self.device.raw.destroy_buffer(self.raw, None) };
            // This only fails for an allocation that is not the allocator's.
            _ = self.device.allocator().free(std::mem::take(&mut *lock(&self.allocation)));
        }
    }
}
