//! What a launch needs besides its arguments: other memory, the pointers into that, and what it must not do.
//!
//! Memory is numbered by argument, and the other buffers follow.

use std::ops::Range;

use vulclan_runtime::Restriction;

#[derive(Clone, Default)]
pub struct Surroundings {
    pub buffers: Vec<Vec<u8>>,
    /// The memory that is the program's variables.
    pub variables: Option<usize>,
    /// The addresses that memory had when the values were taken.
    pub addresses: Vec<(usize, Range<u64>)>,
    /// Bytes with no restriction are ones that nothing has written.
    pub restrictions: Vec<(usize, Range<usize>, Option<Restriction>)>,
}

/// Takes pointers along with the memory that they point into. Each entry is the old addresses and the new start.
pub struct Moves(Vec<(Range<u64>, u64)>);

impl Surroundings {
    pub fn is_empty(&self) -> bool {
        self.buffers.is_empty() && self.addresses.is_empty()
    }

    pub fn moves(&self, address_of: impl Fn(usize) -> u64) -> Moves {
        Moves(self.addresses.iter().map(|(memory, old)| (old.clone(), address_of(*memory))).collect())
    }
}

impl Moves {
    pub fn reversed(&self) -> Moves {
        Moves(self.0.iter().map(|(old, new)| (*new..new + (old.end - old.start), old.start)).collect())
    }

    /// Any aligned 64 bits with such an address count as a pointer. It may be just past the end.
    pub fn apply(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        for word in bytes.as_chunks_mut().0.iter_mut().filter(|_| !self.0.is_empty()) {
            let pointer = u64::from_le_bytes(*word);
            let inside = self.0.iter().find(|(old, _)| old.contains(&pointer));
            if let Some((old, new)) = inside.or_else(|| self.0.iter().find(|(old, _)| old.end == pointer)) {
                *word = (new + (pointer - old.start)).to_le_bytes();
            }
        }
        bytes
    }
}
