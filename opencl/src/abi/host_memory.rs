//! Host memory that a command reads or writes after its call has returned.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ptr::NonNull;
use std::sync::Arc;

use vulclan_runtime::HostMemory;

use super::from_c::FromC;
use super::pointers::Address;

/// That of a buffer.
const ALIGNMENT: usize = 256;

/// A place in the program's memory, which OpenCL has it keep alive and leave alone until the command is done. Callers
/// keep their ranges within what the call describes.
#[derive(Clone, Copy)]
pub struct HostPointer(Address);

struct Lent {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: it owns its allocation, and itself never touches the content.
unsafe impl Send for Lent {}
// SAFETY: as above.
unsafe impl Sync for Lent {}

impl Drop for Lent {
    fn drop(&mut self) {
        // SAFETY: this is the pointer and the layout of the allocation.
        unsafe { dealloc(self.start.as_ptr(), self.layout) }
    }
}

/// Zeroed memory to lend to the program.
pub fn allocate(size: usize) -> Option<HostMemory> {
    let layout = Layout::from_size_align(size.max(1), ALIGNMENT).ok()?;
    // SAFETY: the size is not zero. The owner keeps the bytes alive, and the program leaves them alone while commands
    // use them.
    unsafe {
        let start = NonNull::new(alloc_zeroed(layout))?;
        Some(HostMemory::from_raw(start.as_ptr(), size, Some(Arc::new(Lent { start, layout }))))
    }
}

impl HostPointer {
    pub const NULL: HostPointer = HostPointer(Address::NULL);

    pub fn is_null(self) -> bool {
        self.0 == Address::NULL
    }

    pub fn address(self) -> Address {
        self.0
    }

    /// Null stays null.
    pub fn add(self, offset: usize) -> HostPointer {
        if self.is_null() { self } else { HostPointer(Address(self.0.0.wrapping_add(offset))) }
    }

    pub fn memory(self, size: usize) -> HostMemory {
        assert!(!self.is_null(), "the call has refused a null pointer");
        // SAFETY: by the type's contract.
        unsafe { HostMemory::from_raw(self.0.to_c().cast(), size, None) }
    }

    /// The same from the aligned address before it, and how far that is. The bytes between are in the same page, so a
    /// device can import them, and no command touches them.
    pub fn aligned_memory(self, size: usize) -> (HostMemory, usize) {
        let start = self.0.0 % ALIGNMENT;
        (HostPointer(Address(self.0.0 - start)).memory(start + size), start)
    }
}

impl<C> FromC<C> for HostPointer
where
    Address: FromC<C>,
{
    unsafe fn from_c(pointer: C) -> HostPointer {
        // SAFETY: an address asks nothing.
        HostPointer(unsafe { Address::from_c(pointer) })
    }
}
