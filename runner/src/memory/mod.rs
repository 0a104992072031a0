//! Device memory: choosing it, binding it to buffers, and keeping freed buffers for a while.

mod block;
mod import;
mod pool;
mod types;

use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use ash::vk;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc};
use gpu_allocator::{AllocationError, AllocationSizes, MemoryLocation};

use block::Identifiers;
pub(crate) use block::{Block, ViewKey};
use pool::Pool;
pub(crate) use types::Purpose;
use types::Types;

use crate::logical::Logical;
use crate::{Error, Result, lock};

const MEMORY_BLOCK_BYTES: u64 = 32 << 20;
/// The host can often map only 256 MiB of a discrete GPU's memory, for all processes together. So only small buffers go
/// in that window, and not many.
const WINDOW_BUFFER_BYTES: usize = 64 << 10;
const WINDOW_BYTES: u64 = 16 << 20;

pub(crate) struct Memory {
    pub logical: Arc<Logical>,
    /// The host does not map kernels' buffers, but copies through staging ones.
    pub is_staged: bool,
    pub types: Types,
    allocator: ManuallyDrop<Mutex<Allocator>>,
    pool: Mutex<Pool>,
    pub identifiers: Mutex<Identifiers>,
    imports: AtomicUsize,
    max_allocations: usize,
    window_bytes: AtomicU64,
}

impl Memory {
    pub fn new(logical: &Arc<Logical>, is_staged: bool) -> Result<Arc<Memory>> {
        let adapter = &logical.adapter;
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: adapter.instance.raw.clone(),
            device: logical.raw.clone(),
            physical_device: adapter.raw,
            debug_settings: Default::default(),
            buffer_device_address: !adapter.target.is_portable(),
            allocation_sizes: AllocationSizes::new(MEMORY_BLOCK_BYTES, MEMORY_BLOCK_BYTES),
        });
        let allocator =
            allocator.map_err(|error| Error::Unavailable(format!("{} cannot be used: {error}", adapter.name)))?;
        // SAFETY: the handle came from this instance.
        let properties = unsafe { adapter.instance.raw.get_physical_device_memory_properties(adapter.raw) };
        // SAFETY: as above.
        let limits = unsafe { adapter.instance.raw.get_physical_device_properties(adapter.raw) }.limits;
        Ok(Arc::new(Memory {
            logical: logical.clone(),
            is_staged,
            types: Types::new(properties.memory_types_as_slice(), is_staged),
            allocator: ManuallyDrop::new(Mutex::new(allocator)),
            pool: Mutex::default(),
            identifiers: Mutex::default(),
            imports: AtomicUsize::new(0),
            max_allocations: limits.max_memory_allocation_count as usize,
            window_bytes: AtomicU64::new(0),
        }))
    }

    /// Whether a kernel's buffer of this size should be allocated for [`Purpose::Window`].
    pub fn fits_window(&self, size: usize) -> bool {
        self.types.has_window()
            && size <= WINDOW_BUFFER_BYTES
            && self.window_bytes.load(Ordering::Relaxed) < WINDOW_BYTES
    }

    /// Allocates from the best memory type that has room. If none has, it releases the pool's blocks and tries again.
    pub fn allocate(&self, requirements: vk::MemoryRequirements, purpose: Purpose) -> Result<Allocation> {
        let attempt = || {
            let mut outcome = Err(AllocationError::NoCompatibleMemoryTypeFound);
            for index in self.types.ranked(purpose, requirements.memory_type_bits) {
                let only_this = vk::MemoryRequirements { memory_type_bits: 1 << index, ..requirements };
                outcome = outcome.or_else(|_| self.allocate_exactly(only_this, purpose));
            }
            outcome
        };
        let outcome = attempt().or_else(|error| if self.release_kept() { attempt() } else { Err(error) });
        outcome.map_err(|error| Error::Allocation { size: requirements.size, problem: error.to_string() })
    }

    fn allocate_exactly(
        &self,
        requirements: vk::MemoryRequirements,
        purpose: Purpose,
    ) -> std::result::Result<Allocation, AllocationError> {
        let allocation = lock(&self.allocator).allocate(&AllocationCreateDesc {
            name: "",
            requirements,
            location: MemoryLocation::Unknown,
            linear: purpose != Purpose::Image,
            allocation_scheme: AllocationScheme::GpuAllocatorManaged,
        })?;
        // lavapipe 26.2 reports success when `mmap` fails, and hands out that call's -1.
        let block = allocation.mapped_ptr().map(|start| (start.addr().get() as u64).wrapping_sub(allocation.offset()));
        if block == Some(u64::MAX) {
            self.free(allocation);
            return Err(AllocationError::OutOfMemory);
        }
        Ok(allocation)
    }

    pub fn free(&self, allocation: Allocation) {
        // This only fails for an allocation that is not the allocator's.
        _ = lock(&self.allocator).free(allocation);
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if !self.logical.is_hung() {
            self.release_kept();
            // SAFETY: every buffer and image holds a reference to this, so none is left. It is not used again.
            unsafe { ManuallyDrop::drop(&mut self.allocator) }
        }
    }
}
