//! Memory that programs hold by its address: shared virtual memory, unified shared memory, and buffers whose device
//! address they may ask for.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use vulclan_runtime::{Arg, Buffer, SharedMemory, Sharing};

use super::{Context, Mapping, lock};
use crate::abi::object::Ref;
use crate::abi::pointers::Address;
use crate::status::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AllocationKind {
    Svm,
    Host,
    Device,
    Shared { has_device: bool },
}

impl AllocationKind {
    pub fn sharing(self) -> Sharing {
        match self {
            AllocationKind::Svm => Sharing::Mirrored,
            AllocationKind::Device => Sharing::DeviceOnly,
            AllocationKind::Host | AllocationKind::Shared { .. } => Sharing::Coherent,
        }
    }
}

pub struct Allocation {
    pub memory: SharedMemory,
    pub kind: AllocationKind,
    /// As the program gave them.
    pub flags: u64,
    pub mappings: Mutex<Vec<Mapping>>,
}

/// Both are by address.
#[derive(Default)]
pub struct Allocations {
    shared: BTreeMap<u64, Arc<Allocation>>,
    /// The host may have something else at these addresses.
    addressed: BTreeMap<u64, Buffer>,
}

/// Keeps a buffer among those that kernels may find by their device address.
pub struct Addressed {
    context: Ref<Context>,
    address: u64,
}

impl Addressed {
    /// Gives nothing if the buffer is there already, as one over shared memory is.
    pub fn new(context: &Ref<Context>, buffer: &Buffer) -> Option<Addressed> {
        let address = buffer.address();
        let mut allocations = lock(&context.allocations);
        if allocations.shared_at(address).is_some() {
            return None;
        }
        allocations.addressed.insert(address, buffer.clone());
        Some(Addressed { context: context.clone(), address })
    }
}

impl Drop for Addressed {
    fn drop(&mut self) {
        lock(&self.context.allocations).addressed.remove(&self.address);
    }
}

/// From `address` to the end. One past the last byte counts as inside.
fn rest_of(buffer: &Buffer, address: u64) -> Option<Buffer> {
    let offset = usize::try_from(address - buffer.address()).ok()?;
    buffer.part(offset, buffer.size().checked_sub(offset)?).ok()
}

impl Allocations {
    fn shared_at(&self, address: u64) -> Option<(Arc<Allocation>, Buffer)> {
        let (_, allocation) = self.shared.range(..=address).next_back()?;
        Some((allocation.clone(), rest_of(&allocation.memory.buffer, address)?))
    }

    /// All that a stored pointer may lead to.
    pub fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.shared.values().map(|allocation| &allocation.memory.buffer).chain(self.addressed.values())
    }

    pub fn svm_flags(&self) -> Vec<(Range<u64>, u64)> {
        let svm = self.shared.values().filter(|allocation| allocation.kind == AllocationKind::Svm);
        svm.map(|allocation| (allocation.memory.buffer.addresses(), allocation.flags)).collect()
    }

    /// The argument for a pointer that is inside an allocation.
    pub fn argument_for(&self, address: u64) -> Option<Arg> {
        let addressed = || rest_of(self.addressed.range(..=address).next_back()?.1, address);
        self.shared_at(address).map(|(_, rest)| rest).or_else(addressed).map(|rest| Arg::pointer(&rest))
    }
}

impl Context {
    pub fn allocate(&self, kind: AllocationKind, flags: u64, size: usize, alignment: u32) -> Result<Address> {
        let memory = SharedMemory::allocate(&self.runtime, kind.sharing(), size, alignment.max(1) as usize);
        let memory = memory.map_err(|error| self.allocation_failure(&error))?;
        // The host writes to coherent memory with no command to show for it.
        if self.device.is_checked && !matches!(kind.sharing(), Sharing::Coherent) {
            memory.buffer.mark_unwritten();
        }
        let address = memory.buffer.address();
        let allocation = Allocation { memory, kind, flags, mappings: Mutex::default() };
        lock(&self.allocations).shared.insert(address, Arc::new(allocation));
        Ok(Address(address as usize))
    }

    /// The commands that use it keep its memory.
    pub fn free(&self, pointer: Address) -> Option<Arc<Allocation>> {
        lock(&self.allocations).shared.remove(&(pointer.0 as u64))
    }

    /// The allocation that a pointer is in, and the part of it from there on.
    pub fn allocation_at(&self, pointer: Address) -> Option<(Arc<Allocation>, Buffer)> {
        lock(&self.allocations).shared_at(pointer.0 as u64)
    }

    pub fn shared_from(&self, pointer: Address) -> Option<Buffer> {
        self.allocation_at(pointer).map(|(_, rest)| rest)
    }

    pub fn offers(&self, kind: AllocationKind) -> bool {
        self.runtime.can_share(kind.sharing())
    }
}
