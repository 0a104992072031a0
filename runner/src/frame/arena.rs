//! A frame's share of memory that the host reaches. The frames in flight take turns, so together they make a ring.

use std::sync::Arc;

use crate::memory::{Memory, Purpose};
use crate::{Buffer, HostMemory, Result};

pub struct Arena {
    purpose: Purpose,
    usual_size: usize,
    alignment: usize,
    /// It is allocated when it is first needed, and stays with the frame.
    buffer: Option<Arc<Buffer>>,
    used: usize,
}

pub struct Slot {
    pub buffer: Arc<Buffer>,
    pub host: HostMemory,
    pub offset: usize,
}

impl Arena {
    pub fn new(purpose: Purpose, usual_size: usize, alignment: usize) -> Arena {
        Arena { purpose, usual_size, alignment, buffer: None, used: 0 }
    }

    /// This is always true while nothing is taken, since the storage can then be replaced with a larger one.
    pub fn has_room(&self, bytes: usize) -> bool {
        self.used == 0 || self.buffer.as_ref().is_some_and(|buffer| self.used + bytes <= buffer.size())
    }

    /// The caller must have checked [`Arena::has_room`].
    pub fn take(&mut self, memory: &Arc<Memory>, bytes: usize) -> Result<Slot> {
        let buffer = match self.buffer.take().filter(|buffer| bytes <= buffer.size()) {
            Some(buffer) => buffer,
            None => Buffer::allocate(memory, bytes.max(self.usual_size).next_power_of_two(), self.purpose)?,
        };
        let buffer = self.buffer.insert(buffer).clone();
        let offset = self.used;
        self.used += bytes.next_multiple_of(self.alignment);
        Ok(Slot { host: HostMemory::of(&buffer).expect("an arena's memory is mapped"), buffer, offset })
    }

    pub fn used_bytes(&self) -> usize {
        self.used
    }

    /// Lets the host see what the device has written.
    pub fn invalidate(&self) -> Result<()> {
        self.buffer.iter().filter(|_| self.used > 0).try_for_each(|buffer| buffer.invalidate())
    }

    pub fn reset(&mut self) {
        self.used = 0;
    }
}
