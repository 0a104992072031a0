//! Host memory that a command reads or writes after its call has returned.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ptr::NonNull;
use std::sync::Arc;

use vulclan_runtime::Buffer;

use super::pointers::Address;
use super::shell::FromC;

/// That of the largest OpenCL type.
const ALIGNMENT: usize = 128;

/// A place in the program's memory, which OpenCL has it keep alive and leave alone until the command is done; or in
/// memory that the driver lends to it. Callers keep their ranges within what the call describes.
#[derive(Clone)]
pub struct HostPointer {
    address: usize,
    /// Keeps lent memory alive.
    _owner: Option<Arc<dyn Send + Sync>>,
}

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

impl HostPointer {
    pub const NULL: HostPointer = HostPointer { address: 0, _owner: None };

    /// Zeroed memory that lives as long as a pointer into it does.
    pub fn allocate(size: usize) -> Option<HostPointer> {
        let layout = Layout::from_size_align(size.max(1), ALIGNMENT).ok()?;
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc_zeroed(layout) })?;
        Some(HostPointer { address: start.expose_provenance().get(), _owner: Some(Arc::new(Lent { start, layout })) })
    }

    /// A buffer's own bytes, if the host can reach them.
    pub fn of(buffer: &Buffer) -> Option<HostPointer> {
        Some(HostPointer {
            address: buffer.host_pointer()?.expose_provenance().get(),
            _owner: Some(Arc::new(buffer.clone())),
        })
    }

    pub fn is_null(&self) -> bool {
        self.address == 0
    }

    pub fn address(&self) -> Address {
        Address(self.address)
    }

    /// Null stays null.
    pub fn add(&self, offset: usize) -> HostPointer {
        HostPointer { address: if self.is_null() { 0 } else { self.address.wrapping_add(offset) }, ..self.clone() }
    }

    pub fn read<T>(&self, size: usize, read: impl FnOnce(&[u8]) -> T) -> T {
        assert!(!self.is_null(), "the call has refused a null pointer");
        // SAFETY: by the type's contract the bytes are alive, and nothing writes to them meanwhile.
        read(unsafe { std::slice::from_raw_parts(self.address().to_c().cast(), size) })
    }

    pub fn write<T>(&self, size: usize, write: impl FnOnce(&mut [u8]) -> T) -> T {
        assert!(!self.is_null(), "the call has refused a null pointer");
        // SAFETY: by the type's contract the bytes are alive, and nothing else uses them meanwhile.
        write(unsafe { std::slice::from_raw_parts_mut(self.address().to_c().cast(), size) })
    }
}

impl<C> FromC<C> for HostPointer
where
    Address: FromC<C>,
{
    unsafe fn from_c(pointer: C) -> HostPointer {
        // SAFETY: an address asks nothing.
        HostPointer { address: unsafe { Address::from_c(pointer) }.0, _owner: None }
    }
}
