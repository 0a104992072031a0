//! Buffers, their addresses, and copies between them and the host.

use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::Allocation;
use vulclan_ir::interface::KernelInterface;

use crate::device::lock;
use crate::queue::Queue;
use crate::{Device, Error, Result, failed};

/// Working programs do read, and even write, a little past the end.
const PADDING: u64 = 1024;
/// A large copy goes through a staging buffer of this size, piece by piece.
const STAGING_BYTES: usize = 16 << 20;

/// One range of a copy between buffers.
#[derive(Clone, Copy, Debug)]
pub struct CopyRange {
    pub from: u64,
    pub to: u64,
    pub size: u64,
}

pub struct Buffer {
    device: Arc<Device>,
    pub(crate) raw: vk::Buffer,
    allocation: Mutex<Allocation>,
    /// Where the caller's bytes start in the Vulkan buffer, so that their address is aligned.
    start: u64,
    address: u64,
    number: u32,
    size: u64,
    is_mapped: bool,
}

impl Buffer {
    /// Enough for any OpenCL type, and for any view of texels.
    pub const ALIGNMENT: u64 = 256;
    /// What a buffer takes beyond its size.
    pub(crate) const OVERHEAD: u64 = Self::ALIGNMENT + PADDING;

    /// A buffer in the memory that kernels reach fastest. Its content is undefined.
    pub fn new(device: &Arc<Device>, size: u64) -> Result<Buffer> {
        Buffer::allocate(device, size, if device.stages { MemoryLocation::GpuOnly } else { MemoryLocation::CpuToGpu })
    }

    /// A buffer that the host reads and writes directly.
    pub(crate) fn mapped(device: &Arc<Device>, size: u64) -> Result<Buffer> {
        Buffer::allocate(device, size, MemoryLocation::GpuToCpu)
    }

    fn allocate(device: &Arc<Device>, size: u64, location: MemoryLocation) -> Result<Buffer> {
        let limit = device.adapter.limits.allocation_bytes;
        if size > limit {
            return Err(Error::Allocation { size, problem: format!("its largest buffer has {limit} bytes") });
        }
        use vk::BufferUsageFlags as Usage;
        let has_addresses = !device.adapter.target.is_portable();
        let mut usage = Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        if has_addresses {
            usage |= Usage::SHADER_DEVICE_ADDRESS | Usage::UNIFORM_TEXEL_BUFFER | Usage::STORAGE_TEXEL_BUFFER;
        }
        let info = vk::BufferCreateInfo::default().size(size + Self::OVERHEAD).usage(usage);
        // SAFETY: the size is not zero and is within the limit.
        let raw = unsafe { device.raw.create_buffer(&info, None) }.map_err(failed("vkCreateBuffer"))?;
        let is_mapped = location != MemoryLocation::GpuOnly;
        let (allocation, number) = (Mutex::default(), lock(&device.numbers).take());
        let mut buffer =
            Buffer { device: device.clone(), raw, allocation, start: 0, address: 0, number, size, is_mapped };
        // SAFETY: the buffer was just made on this device.
        let requirements = unsafe { device.raw.get_buffer_memory_requirements(raw) };
        let alignment = requirements.alignment.max(Self::ALIGNMENT);
        let allocation = device.allocate(vk::MemoryRequirements { alignment, ..requirements }, location, true)?;
        // SAFETY: the allocation meets the buffer's requirements, and lives as long as the buffer.
        let base = unsafe {
            let bound = device.raw.bind_buffer_memory(raw, allocation.memory(), allocation.offset());
            buffer.allocation = Mutex::new(allocation);
            bound.map_err(failed("vkBindBufferMemory"))?;
            let info = vk::BufferDeviceAddressInfo::default().buffer(raw);
            if has_addresses { device.raw.get_buffer_device_address(&info) } else { buffer.portable_address() }
        };
        buffer.address = base.next_multiple_of(Self::ALIGNMENT);
        buffer.start = buffer.address - base;
        Ok(buffer)
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub(crate) fn portable_address(&self) -> u64 {
        u64::from(self.number) << 32
    }

    /// Where a kernel with this interface finds it.
    pub(crate) fn address_for(&self, interface: &KernelInterface) -> u64 {
        if interface.buffers.is_some() { self.portable_address() } else { self.address }
    }

    /// The whole of it as a storage buffer, with the padding that the device's limit leaves room for.
    pub(crate) fn descriptor(&self) -> Result<vk::DescriptorBufferInfo> {
        let (size, limit) = (self.size, self.device.adapter.limits.bound_bytes);
        if size > limit {
            return Err(Error::Allocation {
                size,
                problem: format!("the largest buffer that it binds has {limit} bytes"),
            });
        }
        Ok(vk::DescriptorBufferInfo { buffer: self.raw, offset: self.start, range: limit.min(size + PADDING) / 4 * 4 })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Where the host finds the bytes, if it can reach them.
    pub fn host_pointer(&self) -> Option<NonNull<u8>> {
        let start = lock(&self.allocation).mapped_ptr().filter(|_| self.is_mapped)?;
        NonNull::new(start.as_ptr().cast::<u8>().wrapping_add(self.start as usize))
    }

    /// The range must be inside the buffer.
    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        let mut queue = self.device.queue()?;
        let Some(staging) = self.staging(bytes.len())? else {
            self.with_mapping(&queue, offset, bytes.len(), |mapped| mapped.copy_from_slice(bytes));
            return Ok(());
        };
        for (piece, to) in bytes.chunks(STAGING_BYTES).zip((offset..).step_by(STAGING_BYTES)) {
            staging.with_mapping(&queue, 0, piece.len(), |mapped| mapped.copy_from_slice(piece));
            staging.copy_on(&mut queue, self, &[CopyRange { from: 0, to, size: piece.len() as u64 }])?;
        }
        Ok(())
    }

    /// The range must be inside the buffer.
    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let mut queue = self.device.queue()?;
        let Some(staging) = self.staging(bytes.len())? else {
            self.with_mapping(&queue, offset, bytes.len(), |mapped| bytes.copy_from_slice(mapped));
            return Ok(());
        };
        for (piece, from) in bytes.chunks_mut(STAGING_BYTES).zip((offset..).step_by(STAGING_BYTES)) {
            self.copy_on(&mut queue, &staging, &[CopyRange { from, to: 0, size: piece.len() as u64 }])?;
            staging.with_mapping(&queue, 0, piece.len(), |mapped| piece.copy_from_slice(mapped));
        }
        Ok(())
    }

    /// The ranges must be inside the buffers and not empty, and what is read must not overlap what is written.
    pub fn copy_to(&self, target: &Buffer, ranges: &[CopyRange]) -> Result<()> {
        self.copy_on(&mut self.device.queue()?, target, ranges)
    }

    /// Where a range starts in the Vulkan buffer.
    pub(crate) fn place(&self, offset: u64, size: u64) -> u64 {
        assert!(offset <= self.size && size <= self.size - offset, "the caller keeps ranges inside the buffer");
        self.start + offset
    }

    fn staging(&self, size: usize) -> Result<Option<Buffer>> {
        (!self.is_mapped).then(|| Buffer::mapped(&self.device, size.min(STAGING_BYTES) as u64)).transpose()
    }

    /// Holding the queue shows that no kernel is using the bytes. gpu-allocator maps coherent memory only.
    pub(crate) fn with_mapping<T>(
        &self,
        _idle: &Queue,
        offset: u64,
        size: usize,
        access: impl FnOnce(&mut [u8]) -> T,
    ) -> T {
        let mut allocation = lock(&self.allocation);
        let mapped = allocation.mapped_slice_mut().expect("the buffer was allocated for the host");
        access(&mut mapped[self.place(offset, size as u64) as usize..][..size])
    }

    fn copy_on(&self, queue: &mut Queue, target: &Buffer, ranges: &[CopyRange]) -> Result<()> {
        let region = |&CopyRange { from, to, size }: &CopyRange| vk::BufferCopy {
            src_offset: self.place(from, size),
            dst_offset: target.place(to, size),
            size,
        };
        let regions: Vec<_> = ranges.iter().map(region).collect();
        // SAFETY: the regions are inside the buffers and do not overlap, and both buffers outlive the submit.
        queue.run(|commands| unsafe { self.device.raw.cmd_copy_buffer(commands, self.raw, target.raw, &regions) })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if !self.device.is_abandoned() {
            // SAFETY: every submit that used the buffer has finished.
            unsafe { self.device.raw.destroy_buffer(self.raw, None) };
            self.device.free(std::mem::take(&mut *lock(&self.allocation)));
            lock(&self.device.numbers).give_back(self.number);
        }
    }
}
