//! Global memory.

use std::fmt;
use std::sync::Arc;

use vulclan_runner::{HostMemory, Rect};

use crate::allocation::{Allocation, Storage};
use crate::engine::Engine;
use crate::{Error, ErrorKind, Result};

#[derive(Clone)]
pub struct Buffer {
    pub(crate) allocation: Arc<Allocation>,
    /// Where in the allocation it starts.
    pub(crate) start: usize,
    size: usize,
}

impl Buffer {
    pub(crate) fn on(engine: &Arc<dyn Engine>, size: usize) -> Result<Buffer> {
        Ok(Buffer::of(engine, engine.allocate(size, 1)?, size))
    }

    pub(crate) fn of(engine: &Arc<dyn Engine>, storage: Storage, size: usize) -> Buffer {
        Buffer { allocation: Allocation::new(engine, storage), start: 0, size }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Marks these bytes as unwritten, so that a checked device reports a kernel that uses them before they are
    /// written.
    pub fn mark_unwritten(&self) {
        self.allocation.add_unwritten(self.start..self.start + self.size);
    }

    pub fn addresses(&self) -> std::ops::Range<u64> {
        self.address()..self.address() + self.size as u64
    }

    /// Part of the same memory.
    pub fn part(&self, offset: usize, size: usize) -> Result<Buffer> {
        if offset.checked_add(size).is_none_or(|end| end > self.size) {
            let problem = format!("{size} bytes at offset {offset} do not fit a buffer of {} bytes", self.size);
            return Err(Error::new(ErrorKind::InvalidArgument, problem));
        }
        Ok(Buffer { allocation: self.allocation.clone(), start: self.start + offset, size })
    }

    pub fn whole(&self) -> Buffer {
        Buffer::all_of(&self.allocation).expect("a buffer's allocation is no texture")
    }

    pub(crate) fn all_of(allocation: &Arc<Allocation>) -> Option<Buffer> {
        let size = match &allocation.storage {
            Storage::Buffer(buffer) => buffer.size(),
            Storage::Interpreter(memory) => memory.size,
            Storage::Texture(_) => return None,
        };
        Some(Buffer { allocation: allocation.clone(), start: 0, size })
    }

    /// Where kernels find it.
    pub fn address(&self) -> u64 {
        let first = match &self.allocation.storage {
            Storage::Buffer(buffer) => buffer.address(),
            Storage::Interpreter(memory) => memory.address,
            Storage::Texture(_) => unreachable!("a buffer's allocation is no texture"),
        };
        first + self.start as u64
    }

    /// The whole allocation as host memory, and this buffer's place in it. Returns `None` unless the host reads it as
    /// fast as its own memory.
    pub fn in_host(&self) -> Option<(HostMemory, Rect)> {
        let Storage::Buffer(buffer) = &self.allocation.storage else { return None };
        Some((HostMemory::of(buffer).filter(|_| buffer.is_cached())?, Rect::linear(self.start, self.size)))
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Buffer").field("size", &self.size).finish_non_exhaustive()
    }
}
