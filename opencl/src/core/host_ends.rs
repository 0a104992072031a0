//! The host's end of a transfer. A pointer into memory that the device reaches needs no staging.

use std::collections::btree_map::Entry;

use vulclan_ir::usage::Access;
use vulclan_runtime::{Buffer, Command, HostMemory, Place, Rect, lock};

use super::Context;
use crate::abi::host_memory::HostPointer;
use crate::abi::object::Ref;

/// Keeps memory among a context's [`Context::mapped`].
pub struct Mapped {
    context: Ref<Context>,
    key: (usize, usize),
}

impl Mapped {
    pub fn new(context: &Ref<Context>, memory: &HostMemory) -> Mapped {
        let key = (memory.address(), memory.size());
        lock(&context.mapped).entry(key).or_insert_with(|| (memory.clone(), 0)).1 += 1;
        Mapped { context: context.clone(), key }
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        if let Entry::Occupied(mut entry) = lock(&self.context.mapped).entry(self.key) {
            entry.get_mut().1 -= 1;
            if entry.get().1 == 0 {
                entry.remove();
            }
        }
    }
}

impl Context {
    /// `rect` is counted from `host`.
    pub fn host_place(&self, host: HostPointer, rect: Rect) -> Place {
        let mapped = self.mapped_place(host.address().0, rect);
        match self.allocation_at(host.address()).filter(|(_, rest)| rect.end() <= rest.size()) {
            // While a mirror is mapped, it has the current bytes.
            Some((allocation, rest)) if mapped.is_none() || allocation.memory.mirror().is_none() => {
                Place::Buffer(rest, rect)
            }
            _ => mapped.unwrap_or_else(|| Place::Host(host.memory(rect.end()), rect)),
        }
    }

    fn mapped_place(&self, address: usize, rect: Rect) -> Option<Place> {
        let mapped = lock(&self.mapped);
        let (_, (nearest, _)) = mapped.range(..=(address, usize::MAX)).next_back()?;
        let offset = address - nearest.address();
        (offset.saturating_add(rect.end()) <= nearest.size()).then(|| Place::Host(nearest.clone(), rect.moved(offset)))
    }

    /// The command for a read or a write of a buffer, whose bytes may be the very ones that the program points to.
    pub fn transfer(
        &self,
        access: Access,
        (buffer, rect): (&Buffer, Rect),
        (host, host_rect): (HostPointer, Rect),
    ) -> Command {
        let own = buffer.in_host().map(|(memory, whole)| memory.address() + whole.start + rect.start);
        let has_same_rows = rect.pitches == host_rect.pitches || rect.is_contiguous() && host_rect.is_contiguous();
        if own == Some(host.address().0.wrapping_add(host_rect.start)) && has_same_rows {
            let part = buffer.part(rect.start, rect.extent().len()).expect("the call has checked the range");
            // Where there are gaps, not all of it is overwritten.
            return if access.reads || rect.is_contiguous() {
                Command::HostAccess(part, access)
            } else {
                Command::Marker
            };
        }
        copy_for(access, Place::Buffer(buffer.clone(), rect), self.host_place(host, host_rect))
    }
}

/// The copy by which the host reads or writes a place on the device.
pub fn copy_for(access: Access, on_device: Place, on_host: Place) -> Command {
    match access.reads {
        true => Command::Copy { from: on_device, to: on_host },
        false => Command::Copy { from: on_host, to: on_device },
    }
}
