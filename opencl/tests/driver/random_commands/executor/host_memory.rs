//! Memory of the host that the driver is given pointers into.

use crate::random_commands::generator::PAGE;
use crate::random_commands::program::Area;
use crate::support::Object;

const MARGIN_BYTE: u8 = 0xa5;

/// Bytes at a chosen distance from the start of a page, between margins that nothing may write.
pub struct HostMemory {
    block: Vec<u8>,
    start: usize,
    size: usize,
}

impl HostMemory {
    pub fn new(size: usize, misalignment: usize) -> HostMemory {
        let block = vec![MARGIN_BYTE; size + 4 * PAGE];
        let start = block.as_ptr().align_offset(PAGE) + PAGE + misalignment;
        HostMemory { block, start, size }
    }

    pub fn pointer(&mut self) -> Object {
        self.block.as_mut_ptr().wrapping_add(self.start).cast()
    }

    pub fn has_intact_margins(&self) -> bool {
        let margins = [&self.block[..self.start], &self.block[self.start + self.size..]];
        margins.iter().all(|margin| margin.iter().all(|&byte| byte == MARGIN_BYTE))
    }
}

/// The bytes of an area that counts from `pointer`, with no gaps.
///
/// # Safety
/// The area must be readable, and nothing may be writing it.
pub unsafe fn gather(pointer: Object, area: Area) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(area.bytes());
    for row in area.rows() {
        // SAFETY: the caller's promise covers each row.
        bytes.extend_from_slice(unsafe { std::slice::from_raw_parts(pointer.cast::<u8>().add(row.start), row.len()) });
    }
    bytes
}

/// # Safety
/// The area must be writable, and nothing may be using it.
pub unsafe fn scatter(pointer: Object, area: Area, bytes: &[u8]) {
    for (row, bytes) in area.rows().zip(bytes.chunks_exact(area.size[0])) {
        // SAFETY: the caller's promise covers each row, which is as long as `bytes`.
        unsafe { pointer.cast::<u8>().add(row.start).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }
}
