//! Buffers and their addresses.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use vulclan_ir::image::ImageLayout;
use vulclan_ir::interface::KernelInterface;

use crate::error::failed;
use crate::formats::view_format;
use crate::memory::{Block, Memory, Purpose, ViewKey};
use crate::pages::memory_file;
use crate::{Device, Error, HostMemory, Pages, Result, lock, page_size};

/// Working programs do read, and even write, a little past the end.
const PADDING: u64 = 1024;

type Placed = std::result::Result<Arc<Buffer>, Arc<Buffer>>;

/// A command holds each buffer that it uses, so one that is dropped is not in use.
pub struct Buffer {
    memory: Arc<Memory>,
    block: Block,
    size: usize,
    /// How far the block has been shifted for an alignment.
    skipped: i64,
    /// The host's mappings of imported memory.
    _imported: Vec<HostMemory>,
}

impl Buffer {
    /// Enough for any OpenCL type, and for any view of texels.
    pub const ALIGNMENT: u64 = 256;
    /// What a buffer takes beyond its size.
    pub(crate) const OVERHEAD: u64 = Self::ALIGNMENT + PADDING;

    /// A buffer in the memory that kernels reach fastest. Its content is undefined.
    pub fn new(device: &Device, size: usize) -> Result<Arc<Buffer>> {
        let allocate = |purpose| Buffer::allocate(&device.memory, size, purpose);
        let in_window = device.memory.fits_window(size).then(|| allocate(Purpose::Window).ok()).flatten();
        in_window.map_or_else(|| allocate(Purpose::Kernel), Ok)
    }

    /// Host memory that the device copies to and from with no staging, if it has any that is quick to read.
    pub fn pinned(device: &Device, size: usize) -> Option<Arc<Buffer>> {
        let is_cached = device.memory.types.is_cached(Purpose::Pinned);
        is_cached.then(|| Buffer::allocate(&device.memory, size, Purpose::Pinned).ok())?
    }

    /// A buffer whose bytes are those of `host`, if the device can have one. It has no padding.
    pub fn import(device: &Device, host: &HostMemory) -> Option<Arc<Buffer>> {
        let is_fit = (host.address() as u64).is_multiple_of(Self::ALIGNMENT)
            && (1..=device.adapter().limits.allocation_bytes).contains(&(host.size() as u64));
        let block = is_fit.then(|| device.memory.import(host))??;
        Some(Buffer::in_block(&device.memory, block, host.size(), 1, vec![host.clone()]))
    }

    /// One that starts at a multiple of `alignment`, and shares no unit of that size with another.
    pub fn aligned(device: &Device, size: usize, alignment: usize) -> Result<Arc<Buffer>> {
        if alignment as u64 <= Self::ALIGNMENT {
            return Buffer::new(device, size);
        }
        let block = Buffer::take_block(&device.memory, room_for_aligned(size, alignment), Purpose::Kernel)?;
        Ok(Buffer::in_block(&device.memory, block, size, alignment, Vec::new()))
    }

    /// Host memory that the host has at the address where kernels find it. The device learns of the pages at one
    /// address, and they are then mapped a second time at the one that it chose.
    ///
    /// Gives nothing if the device does not import such memory, and the buffer as an error if its address cannot be had.
    pub fn at_one_address(device: &Device, size: usize, alignment: usize) -> Option<Placed> {
        let slack = if alignment > page_size() { alignment } else { 0 };
        let room = size.checked_add(slack + PADDING as usize)?.checked_next_multiple_of(page_size())?;
        let file = memory_file(room).filter(|_| size as u64 <= device.adapter().limits.allocation_bytes)?;
        let first = Arc::new(Pages::of_file(None, room, &file)?).memory()?;
        let mut block = device.memory.import_any(&first)?;
        let is_coherent = block.flags.contains(vk::MemoryPropertyFlags::HOST_COHERENT);
        let second = is_coherent.then(|| Arc::new(Pages::of_file(Some(block.address), room, &file)?).memory());
        let Some(second) = second.flatten() else {
            return Some(Err(Buffer::in_block(&device.memory, block, size, 1, vec![first])));
        };
        block.host_address = Some(second.address());
        block.key = block.address;
        Some(Ok(Buffer::in_block(&device.memory, block, size, alignment, vec![first, second])))
    }

    fn in_block(
        memory: &Arc<Memory>,
        mut block: Block,
        size: usize,
        alignment: usize,
        imported: Vec<HostMemory>,
    ) -> Arc<Buffer> {
        let skipped = (block.address.wrapping_neg() % alignment as u64) as i64;
        block.shift(skipped);
        Arc::new(Buffer { memory: memory.clone(), block, size, skipped, _imported: imported })
    }

    pub(crate) fn allocate(memory: &Arc<Memory>, size: usize, purpose: Purpose) -> Result<Arc<Buffer>> {
        Ok(Buffer::in_block(memory, Buffer::take_block(memory, size, purpose)?, size, 1, Vec::new()))
    }

    fn take_block(memory: &Memory, size: usize, purpose: Purpose) -> Result<Block> {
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

    /// Where a kernel with this interface finds it.
    pub(crate) fn address_for(&self, interface: &KernelInterface) -> u64 {
        if interface.buffers.is_some() { self.portable_address() } else { self.address() }
    }

    pub(crate) fn host_address(&self) -> Option<usize> {
        self.block.host_address
    }

    /// Whether the host reaches it, and reads it as fast as its own memory.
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

    /// What stands for a range of it among the hazards.
    pub(crate) fn span(&self, range: Range<usize>) -> Range<u64> {
        self.block.key + range.start as u64..self.block.key + range.end as u64
    }

    /// The whole of it as a storage buffer, with the padding that the device's limit leaves room for.
    pub(crate) fn descriptor(&self) -> Result<vk::DescriptorBufferInfo> {
        let size = self.size as u64;
        let limit = self.memory.logical.adapter.limits.bound_bytes;
        if size > limit {
            let problem = format!("the largest buffer that it binds has {limit} bytes");
            return Err(Error::Allocation { size, problem });
        }
        let range = limit.min(size + PADDING).min(self.block.capacity - self.block.start) / 4 * 4;
        Ok(vk::DescriptorBufferInfo { buffer: self.block.raw, offset: self.block.start, range })
    }

    /// The pixels from `offset` on, which is a multiple of [`Buffer::ALIGNMENT`].
    pub(crate) fn view(&self, offset: usize, layout: ImageLayout, is_float: bool) -> Result<vk::BufferView> {
        let size = layout.bytes_of(layout.whole());
        let key: ViewKey = (self.place(offset..offset + size), size as u64, view_format(layout.format, is_float));
        let mut views = lock(&self.block.views);
        if let Some(&(_, view)) = views.iter().find(|known| known.0 == key) {
            return Ok(view);
        }
        let info = vk::BufferViewCreateInfo::default().buffer(self.block.raw).offset(key.0).range(key.1).format(key.2);
        // SAFETY: the buffer is alive, and the range is inside it and aligned.
        let view = unsafe { self.memory.logical.raw.create_buffer_view(&info, None) };
        Ok(views.push_mut((key, view.map_err(failed("vkCreateBufferView"))?)).1)
    }
}

fn room_for_aligned(size: usize, alignment: usize) -> usize {
    size.checked_next_multiple_of(alignment).map_or(usize::MAX, |whole| whole.saturating_add(alignment))
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.block.shift(-self.skipped);
        self.memory.give_back(std::mem::take(&mut self.block));
    }
}
