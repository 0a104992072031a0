//! Buffers and their addresses.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use vulclan_ir::image::ImageLayout;
use vulclan_ir::interface::KernelInterface;

use crate::alignment::{BUFFER_ALIGNMENT, BUFFER_PADDING};
use crate::error::failed;
use crate::formats::view_format;
use crate::memory::{Block, Memory, Purpose, ViewKey};
use crate::{Error, Result, lock};

/// Each command keeps its buffers alive, so a buffer is never dropped while the device uses it.
pub struct Buffer {
    memory: Arc<Memory>,
    block: Block,
    size: usize,
    /// How far the block's start was moved to align this buffer. It is moved back when the buffer is dropped.
    alignment_shift: i64,
    /// Keeps the host's mappings of imported memory alive.
    _host_mappings: Option<Box<dyn Send + Sync>>,
}

impl Buffer {
    /// Enough for any OpenCL type, and for any view of texels.
    pub const ALIGNMENT: u64 = BUFFER_ALIGNMENT;

    pub(crate) fn in_block(
        memory: &Arc<Memory>,
        mut block: Block,
        size: usize,
        alignment: usize,
        host_mappings: Option<Box<dyn Send + Sync>>,
    ) -> Arc<Buffer> {
        let alignment_shift = (block.address.wrapping_neg() % alignment as u64) as i64;
        block.shift(alignment_shift);
        Arc::new(Buffer { memory: memory.clone(), block, size, alignment_shift, _host_mappings: host_mappings })
    }

    pub(crate) fn allocate(memory: &Arc<Memory>, size: usize, purpose: Purpose) -> Result<Arc<Buffer>> {
        Ok(Buffer::in_block(memory, Buffer::take_block(memory, size, purpose)?, size, 1, None))
    }

    pub(crate) fn take_block(memory: &Memory, size: usize, purpose: Purpose) -> Result<Block> {
        let limit = memory.logical.adapter.limits.allocation_bytes;
        if size as u64 > limit {
            let problem = format!("its largest buffer has {limit} bytes");
            return Err(Error::Allocation { size: size as u64, problem });
        }
        memory.take_block(size as u64, purpose)
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn address(&self) -> u64 {
        self.block.address
    }

    pub(crate) fn portable_address(&self) -> u64 {
        u64::from(self.block.number) << 32
    }

    /// The address at which a kernel with this interface finds the buffer.
    pub(crate) fn address_for(&self, interface: &KernelInterface) -> u64 {
        if interface.buffers.is_some() { self.portable_address() } else { self.address() }
    }

    pub(crate) fn host_address(&self) -> Option<usize> {
        self.block.host_address
    }

    /// Whether the host can read the buffer directly, and as fast as its own memory.
    pub fn is_cached(&self) -> bool {
        self.block.host_address.is_some() && self.block.flags.contains(vk::MemoryPropertyFlags::HOST_CACHED)
    }

    pub(crate) fn invalidate(&self) -> Result<()> {
        self.memory.invalidate(&self.block)
    }

    pub(crate) fn raw(&self) -> vk::Buffer {
        self.block.raw
    }

    /// Where a range starts in the Vulkan buffer.
    pub(crate) fn place(&self, range: Range<usize>) -> u64 {
        assert!(range.end <= self.size, "the caller keeps ranges inside the buffer");
        self.block.start + range.start as u64
    }

    /// The keys by which hazard tracking knows a range of these bytes.
    pub(crate) fn span(&self, range: Range<usize>) -> Range<u64> {
        self.block.key + range.start as u64..self.block.key + range.end as u64
    }

    /// Describes the whole buffer as a storage buffer, with as much padding as the device's limit allows.
    pub(crate) fn descriptor(&self) -> Result<vk::DescriptorBufferInfo> {
        let size = self.size as u64;
        let limit = self.memory.logical.adapter.limits.bound_bytes;
        if size > limit {
            let problem = format!("the largest buffer that it binds has {limit} bytes");
            return Err(Error::Allocation { size, problem });
        }
        let range = limit.min(size + BUFFER_PADDING).min(self.block.capacity - self.block.start) / 4 * 4;
        Ok(vk::DescriptorBufferInfo { buffer: self.block.raw, offset: self.block.start, range })
    }

    /// A texel view of the pixels from `offset` on. The offset must be a multiple of [`Buffer::ALIGNMENT`].
    pub(crate) fn view(&self, offset: usize, layout: ImageLayout, is_float: bool) -> Result<vk::BufferView> {
        let size = layout.bytes_of(layout.whole());
        let key = ViewKey {
            offset: self.place(offset..offset + size),
            size: size as u64,
            format: view_format(layout.format, is_float),
        };
        let mut views = lock(&self.block.views);
        if let Some(&(_, view)) = views.iter().find(|(known, _)| *known == key) {
            return Ok(view);
        }
        let info = vk::BufferViewCreateInfo::default()
            .buffer(self.block.raw)
            .offset(key.offset)
            .range(key.size)
            .format(key.format);
        // SAFETY: the buffer is alive, and the range is inside it and aligned.
        let view = unsafe { self.memory.logical.raw.create_buffer_view(&info, None) };
        Ok(views.push_mut((key, view.map_err(failed("vkCreateBufferView"))?)).1)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.block.shift(-self.alignment_shift);
        self.memory.give_back(std::mem::take(&mut self.block));
    }
}
