//! Keeps freed buffers for a while, since programs allocate the same sizes again and again.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use vulclan_process::exit::Busy;
use vulclan_process::signals::without_signals;

use super::{Block, Memory, Purpose};
use crate::alignment::{BUFFER_ALIGNMENT, BUFFER_OVERHEAD};
use crate::{Result, lock};

const MAX_BLOCKS: usize = 256;
/// The pool keeps this many bytes for as long as the device is open.
const ALWAYS_KEPT_BYTES: u64 = 32 << 20;
/// Blocks beyond that amount go back to the device after this time.
const KEEP_TIME: Duration = Duration::from_secs(2);
/// Sizes are rounded up so that similar ones can share blocks: by an eighth at most, and by no more than this.
const MAX_ROUNDING_BYTES: u64 = 64 << 10;

#[derive(Default)]
pub(super) struct Pool {
    /// Oldest first.
    blocks: VecDeque<FreedBlock>,
    bytes: u64,
    has_sweeper: bool,
}

struct FreedBlock {
    freed_at: Instant,
    block: Block,
}

impl Pool {
    fn remove(&mut self, index: usize) -> Option<Block> {
        let block = self.blocks.remove(index)?.block;
        self.bytes -= block.capacity;
        Some(block)
    }
}

impl Memory {
    /// A block with room for `size` bytes, which is within the device's limit.
    pub fn take_block(&self, size: u64, purpose: Purpose) -> Result<Block> {
        let step = (size / 16).next_power_of_two().clamp(BUFFER_ALIGNMENT, MAX_ROUNDING_BYTES);
        let capacity = size.next_multiple_of(step).min(self.logical.adapter.limits.allocation_bytes) + BUFFER_OVERHEAD;
        let mut pool = lock(&self.pool);
        let fits = |freed: &FreedBlock| freed.block.capacity == capacity && freed.block.purpose == Some(purpose);
        let kept = pool.blocks.iter().rposition(fits).and_then(|index| pool.remove(index));
        drop(pool);
        kept.map_or_else(|| self.create_block(capacity, purpose), Ok)
    }

    /// Puts a block in the pool, or destroys it. It must not be in use by any submit, unless the device is hung.
    pub fn give_back(self: &Arc<Self>, block: Block) {
        if self.logical.is_hung() {
            return;
        }
        self.destroy_views(&block);
        let room = self.logical.adapter.limits.memory_bytes / 4;
        if block.purpose.is_none() || block.capacity > room {
            return self.destroy_block(block);
        }
        let mut pool = lock(&self.pool);
        pool.bytes += block.capacity;
        pool.blocks.push_back(FreedBlock { freed_at: Instant::now(), block });
        if pool.bytes > ALWAYS_KEPT_BYTES && !pool.has_sweeper {
            let memory = Arc::downgrade(self);
            let builder = std::thread::Builder::new().name("vulclan pool".into());
            pool.has_sweeper = without_signals(|| builder.spawn(move || sweep(&memory))).is_ok();
        }
        drop(pool);
        self.release_while(|pool| pool.blocks.len() > MAX_BLOCKS || pool.bytes > room);
    }

    /// Destroys every block in the pool, and returns whether there were any.
    pub(super) fn release_kept(&self) -> bool {
        self.release_while(|_| true)
    }

    fn release_while(&self, wanted: impl Fn(&Pool) -> bool) -> bool {
        let oldest = || Some(lock(&self.pool)).filter(|pool| wanted(pool))?.remove(0);
        std::iter::from_fn(oldest).map(|block| self.destroy_block(block)).count() > 0
    }
}

/// Runs on its own thread, so that old blocks are released even while the program makes no calls.
fn sweep(memory: &Weak<Memory>) {
    loop {
        std::thread::sleep(KEEP_TIME);
        let Some(_busy) = Busy::enter() else { return };
        let Some(memory) = memory.upgrade().filter(|memory| !memory.logical.is_hung()) else { return };
        let is_old = |freed: &FreedBlock| freed.freed_at.elapsed() >= KEEP_TIME;
        memory.release_while(|pool| pool.bytes > ALWAYS_KEPT_BYTES && pool.blocks.front().is_some_and(is_old));
        let mut pool = lock(&memory.pool);
        pool.has_sweeper = pool.bytes > ALWAYS_KEPT_BYTES;
        if !pool.has_sweeper {
            return;
        }
    }
}
