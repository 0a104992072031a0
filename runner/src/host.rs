//! Host memory that a command reads or writes, perhaps long after it was enqueued.
//!
//! It is only ever touched through raw pointers. The order of commands, and not a borrow, keeps the accesses apart.

use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use crate::{Buffer, Rect};

/// A fill repeats its pattern in a tile of about this size, which stays in the cache, and then copies the tile.
const TILE_BYTES: usize = 32 << 10;

#[derive(Clone)]
pub struct HostMemory {
    address: usize,
    size: usize,
    is_writable: bool,
    keeper: Keeper,
}

/// What keeps the bytes alive.
#[derive(Clone)]
enum Keeper {
    Owner { _owner: Option<Arc<dyn Send + Sync>> },
    Loan(Arc<Loan>),
    Buffer(Arc<Buffer>),
}

struct Loan {
    /// Each access to the bytes holds this lock, so none can outlast the loan.
    is_lent: RwLock<bool>,
}

struct LoanEnd(Arc<Loan>);

impl Drop for LoanEnd {
    fn drop(&mut self) {
        *self.0.is_lent.write().unwrap_or_else(PoisonError::into_inner) = false;
    }
}

/// Takes back the vector of [`HostMemory::owning`].
pub struct Reclaim<T> {
    // The loan must end before the values are freed, and fields are dropped in order.
    _end: LoanEnd,
    values: Vec<T>,
}

impl<T> Reclaim<T> {
    pub fn take(self) -> Vec<T> {
        self.values
    }
}

impl HostMemory {
    /// # Safety
    ///
    /// The bytes stay valid for as long as a command uses them, by `owner` or otherwise, and nothing else writes to
    /// them meanwhile. If a command writes to them, they are writable and nothing else reads them.
    pub unsafe fn from_raw(start: *mut u8, size: usize, owner: Option<Arc<dyn Send + Sync>>) -> HostMemory {
        let keeper = Keeper::Owner { _owner: owner };
        HostMemory { address: start.expose_provenance(), size, is_writable: true, keeper }
    }

    /// The bytes of a buffer that the host can reach. A device then copies to and from them with no staging.
    pub fn of(buffer: &Arc<Buffer>) -> Option<HostMemory> {
        let keeper = Keeper::Buffer(buffer.clone());
        Some(HostMemory { address: buffer.host_address()?, size: buffer.size(), is_writable: true, keeper })
    }

    /// Memory that commands may only read.
    pub fn sharing(bytes: Vec<u8>) -> HostMemory {
        let bytes = Arc::new(bytes);
        let address = bytes.as_ptr().expose_provenance();
        HostMemory { address, size: bytes.len(), is_writable: false, keeper: Keeper::Owner { _owner: Some(bytes) } }
    }

    /// Memory that commands may write to. Once the vector is taken back or dropped, their writes do nothing.
    pub fn owning<T: bytemuck::Pod>(mut values: Vec<T>) -> (HostMemory, Reclaim<T>) {
        let (memory, end) = HostMemory::loan(values.as_mut_ptr().expose_provenance(), size_of_val(&values[..]), true);
        (memory, Reclaim { _end: end, values })
    }

    /// Lets commands read `bytes` until `work` returns.
    pub fn lend<T>(bytes: &[u8], work: impl FnOnce(HostMemory) -> T) -> T {
        let (memory, _end) = HostMemory::loan(bytes.as_ptr().expose_provenance(), bytes.len(), false);
        work(memory)
    }

    /// Lets commands read and write `bytes` until `work` returns.
    pub fn lend_mut<T>(bytes: &mut [u8], work: impl FnOnce(HostMemory) -> T) -> T {
        let (memory, _end) = HostMemory::loan(bytes.as_mut_ptr().expose_provenance(), bytes.len(), true);
        work(memory)
    }

    fn loan(address: usize, size: usize, is_writable: bool) -> (HostMemory, LoanEnd) {
        let loan = Arc::new(Loan { is_lent: RwLock::new(true) });
        (HostMemory { address, size, is_writable, keeper: Keeper::Loan(loan.clone()) }, LoanEnd(loan))
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// A part of this memory, which must not belong to a buffer.
    pub fn part(&self, offset: usize, size: usize) -> HostMemory {
        assert!(offset + size <= self.size && self.buffer().is_none(), "the caller keeps ranges inside the memory");
        HostMemory { address: self.address + offset, size, ..self.clone() }
    }

    pub(crate) fn addresses(&self) -> Range<usize> {
        self.address..self.address + self.size
    }

    pub(crate) fn buffer(&self) -> Option<&Arc<Buffer>> {
        if let Keeper::Buffer(buffer) = &self.keeper { Some(buffer) } else { None }
    }

    /// The keys by which hazard tracking knows a range of these bytes.
    pub(crate) fn span(&self, range: Range<usize>) -> Range<u64> {
        (self.address + range.start) as u64..(self.address + range.end) as u64
    }

    /// Returns the first byte, and a guard that keeps any loan from ending. Returns `None` if the loan has ended
    /// already.
    fn hold(&self, end: usize) -> Option<(*mut u8, Option<RwLockReadGuard<'_, bool>>)> {
        assert!(end <= self.size, "the caller keeps ranges inside the memory");
        let start = std::ptr::with_exposed_provenance_mut(self.address);
        let Keeper::Loan(loan) = &self.keeper else { return Some((start, None)) };
        let is_lent = loan.is_lent.read().unwrap_or_else(PoisonError::into_inner);
        is_lent.then_some((start, Some(is_lent)))
    }

    /// Copies one box to another of the same size.
    pub fn copy_to(&self, from: Rect, target: &HostMemory, to: Rect) {
        assert!(target.is_writable && from.size == to.size, "the caller copies to a box that fits");
        let [from, to] = Rect::flatten(from, to);
        let held_source = self.hold(from.end());
        let held_target = target.hold(to.end());
        let Some((source, _read)) = held_source else { return };
        let Some((target, _written)) = held_target else { return };
        if source.wrapping_add(from.start) == target.wrapping_add(to.start) && from.pitches == to.pitches {
            return;
        }
        let [width, rows, slices] = from.size;
        for slice in 0..slices {
            let source = source.wrapping_add(from.start + slice * from.pitches.slice);
            let target = target.wrapping_add(to.start + slice * to.pitches.slice);
            for row in 0..rows {
                // SAFETY: both boxes are inside memory that is held, and rows that overlap are allowed.
                unsafe { source.add(row * from.pitches.row).copy_to(target.add(row * to.pitches.row), width) }
            }
        }
    }

    /// The range's length is a multiple of the pattern's.
    pub fn fill(&self, range: Range<usize>, pattern: &[u8]) {
        assert!(self.is_writable && range.len().is_multiple_of(pattern.len()), "the caller fills with whole patterns");
        // The memory may be uncached, so it is never read.
        let tile = pattern.repeat(range.len().min(TILE_BYTES).div_ceil(pattern.len()));
        let Some((target, _written)) = self.hold(range.end) else { return };
        for start in range.clone().step_by(tile.len().max(1)) {
            // SAFETY: the range is inside memory that is held, and the tile is no part of it.
            unsafe { tile.as_ptr().copy_to_nonoverlapping(target.add(start), tile.len().min(range.end - start)) }
        }
    }

    pub(crate) fn write(&self, offset: usize, bytes: &[u8]) {
        let size = bytes.len();
        // SAFETY: the bytes are borrowed until the copy is done, and it only reads them.
        let source = unsafe { HostMemory::from_raw(bytes.as_ptr().cast_mut(), size, None) };
        source.copy_to(Rect::linear(0, size), self, Rect::linear(offset, size));
    }

    pub(crate) fn read_word(&self, offset: usize) -> u32 {
        let mut word = [0; 4];
        // SAFETY: the word is borrowed until the copy is done.
        let target = unsafe { HostMemory::from_raw(word.as_mut_ptr(), word.len(), None) };
        self.copy_to(Rect::linear(offset, 4), &target, Rect::linear(0, 4));
        u32::from_le_bytes(word)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_that_was_taken_back_is_left_alone() {
        let mut bytes = [0; 4];
        let kept = HostMemory::lend_mut(&mut bytes, |memory| {
            memory.fill(0..2, &[1]);
            memory
        });
        kept.fill(0..4, &[2]);
        assert_eq!(bytes, [1, 1, 0, 0]);
    }
}
