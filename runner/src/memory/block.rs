//! A Vulkan buffer with its memory, as plain handles. It may serve several of the runner's buffers in turn.

use std::sync::Mutex;
use std::sync::atomic::Ordering;

use ash::vk;
use gpu_allocator::vulkan::Allocation;

use super::{Memory, Purpose};
use crate::alignment::BUFFER_ALIGNMENT;
use crate::error::failed;
use crate::{Result, lock};

/// Marks the hazard keys of memory that the host cannot reach. No host address has this bit.
const DEVICE_KEYS: u64 = 1 << 63;

/// What tells one texel view of a buffer from another.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct ViewKey {
    pub offset: u64,
    pub size: u64,
    pub format: vk::Format,
}

#[derive(Default)]
pub(crate) struct Block {
    pub raw: vk::Buffer,
    pub backing: Backing,
    /// Absent for imported memory, which never goes into the pool.
    pub purpose: Option<Purpose>,
    pub capacity: u64,
    /// Where the user's bytes start in the Vulkan buffer, so that their address is aligned.
    pub start: u64,
    pub address: u64,
    pub host_address: Option<usize>,
    pub flags: vk::MemoryPropertyFlags,
    /// The key by which hazard tracking knows the first byte. If the host can reach the memory, this is the host's
    /// address, so that a host pointer into the block is recognised as the same bytes.
    pub key: u64,
    /// The high word of its addresses in the portable profile.
    pub number: u32,
    pub views: Mutex<Vec<(ViewKey, vk::BufferView)>>,
}

impl Block {
    /// Moves the user's first byte.
    pub fn shift(&mut self, bytes: i64) {
        self.start = self.start.wrapping_add_signed(bytes);
        self.address = self.address.wrapping_add_signed(bytes);
        self.key = self.key.wrapping_add_signed(bytes);
        self.host_address = self.host_address.map(|address| address.wrapping_add_signed(bytes as isize));
    }
}

#[derive(Default)]
pub(crate) enum Backing {
    #[default]
    None,
    Allocated(Allocation),
    Imported(vk::DeviceMemory),
}

/// Hands out hazard keys for blocks and images, and the numbers of blocks.
#[derive(Default)]
pub(crate) struct Identifiers {
    next_key: u64,
    highest_number: u32,
    /// Numbers are used again, so that they stay far below the tags of the other address spaces.
    free_numbers: Vec<u32>,
}

impl Identifiers {
    /// The first of `size` keys. They repeat after 2^62, which at worst costs a barrier.
    pub fn keys(&mut self, size: u64) -> u64 {
        let first = self.next_key;
        self.next_key = (first + size) % (DEVICE_KEYS / 2);
        DEVICE_KEYS | first
    }

    fn number(&mut self) -> u32 {
        self.free_numbers.pop().unwrap_or_else(|| {
            self.highest_number += 1;
            self.highest_number
        })
    }
}

impl Memory {
    pub(super) fn create_block(&self, capacity: u64, purpose: Purpose) -> Result<Block> {
        let mut block = self.unbound_block(vk::BufferCreateInfo::default().size(capacity))?;
        block.purpose = Some(purpose);
        if purpose == Purpose::Window {
            self.window_bytes.fetch_add(capacity, Ordering::Relaxed);
        }
        match self.allocate_and_bind(&mut block, purpose) {
            Ok(()) => Ok(block),
            Err(error) => {
                self.destroy_block(block);
                Err(error)
            }
        }
    }

    pub(super) fn unbound_block(&self, info: vk::BufferCreateInfo) -> Result<Block> {
        use vk::BufferUsageFlags as Usage;
        let mut usage = Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        if !self.logical.adapter.target.is_portable() {
            usage |= Usage::SHADER_DEVICE_ADDRESS | Usage::UNIFORM_TEXEL_BUFFER | Usage::STORAGE_TEXEL_BUFFER;
        }
        // SAFETY: the size is not zero and is within the limit.
        let raw = unsafe { self.logical.raw.create_buffer(&info.usage(usage), None) };
        let raw = raw.map_err(failed("vkCreateBuffer"))?;
        Ok(Block { raw, capacity: info.size, number: lock(&self.identifiers).number(), ..Block::default() })
    }

    fn allocate_and_bind(&self, block: &mut Block, purpose: Purpose) -> Result<()> {
        // SAFETY: the buffer was made on this device.
        let requirements = unsafe { self.logical.raw.get_buffer_memory_requirements(block.raw) };
        let alignment = requirements.alignment.max(BUFFER_ALIGNMENT);
        let allocation = self.allocate(vk::MemoryRequirements { alignment, ..requirements }, purpose)?;
        // SAFETY: the block keeps the allocation for as long as the buffer is bound to it.
        let memory = unsafe { allocation.memory() };
        let offset = allocation.offset();
        let mapping = allocation.mapped_ptr().filter(|_| !(self.is_staged && purpose == Purpose::Kernel));
        block.flags = allocation.memory_properties();
        block.backing = Backing::Allocated(allocation);

        let base = self.bind(block, memory, offset)?;
        block.address = base.next_multiple_of(BUFFER_ALIGNMENT);
        block.start = block.address - base;
        block.host_address = mapping.map(|start| start.as_ptr().expose_provenance() + block.start as usize);
        block.key =
            block.host_address.map_or_else(|| lock(&self.identifiers).keys(block.capacity), |start| start as u64);
        Ok(())
    }

    /// Gives the address of the Vulkan buffer's first byte.
    pub(super) fn bind(&self, block: &Block, memory: vk::DeviceMemory, offset: u64) -> Result<u64> {
        let device = &self.logical.raw;
        // SAFETY: the memory meets the buffer's requirements, and only a buffer made for that is asked its address.
        unsafe {
            device.bind_buffer_memory(block.raw, memory, offset).map_err(failed("vkBindBufferMemory"))?;
            Ok(match self.logical.adapter.target.is_portable() {
                true => u64::from(block.number) << 32,
                false => device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(block.raw)),
            })
        }
    }

    /// The block must not be in use by any submit.
    pub(super) fn destroy_views(&self, block: &Block) {
        for (_, view) in lock(&block.views).drain(..) {
            // SAFETY: the view was made on this device, and is not in use.
            unsafe { self.logical.raw.destroy_buffer_view(view, None) }
        }
    }

    /// The block must not be in use by any submit.
    pub(super) fn destroy_block(&self, block: Block) {
        // SAFETY: the buffer was made on this device, and is not in use.
        unsafe { self.logical.raw.destroy_buffer(block.raw, None) };
        match block.backing {
            Backing::None => {}
            Backing::Allocated(allocation) => self.free(allocation),
            Backing::Imported(memory) => {
                // SAFETY: only this buffer was bound to the memory.
                unsafe { self.logical.raw.free_memory(memory, None) };
                self.imports.fetch_sub(1, Ordering::Relaxed);
            }
        }
        if block.purpose == Some(Purpose::Window) {
            self.window_bytes.fetch_sub(block.capacity, Ordering::Relaxed);
        }
        lock(&self.identifiers).free_numbers.push(block.number);
    }

    /// Makes the device's writes visible to the host. Coherent memory needs nothing done.
    pub fn invalidate(&self, block: &Block) -> Result<()> {
        let Backing::Allocated(allocation) = &block.backing else { return Ok(()) };
        if block.flags.contains(vk::MemoryPropertyFlags::HOST_COHERENT) {
            return Ok(());
        }
        // SAFETY: the memory is mapped. The offset and the capacity are multiples of the largest atom that Vulkan allows.
        unsafe {
            let range = vk::MappedMemoryRange::default().memory(allocation.memory());
            let range = range.offset(allocation.offset()).size(block.capacity);
            self.logical.raw.invalidate_mapped_memory_ranges(&[range]).map_err(failed("vkInvalidateMappedMemoryRanges"))
        }
    }
}
