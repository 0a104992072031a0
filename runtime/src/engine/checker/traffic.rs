//! Tells whether a launch had the device to itself. If not, other commands may have changed the rest of its buffers.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

/// Counts the commands of all of a device's queues.
#[derive(Default)]
pub struct Traffic {
    begun: AtomicUsize,
    ended: AtomicUsize,
}

impl Traffic {
    pub fn note_beginning(&self) {
        self.begun.fetch_add(1, SeqCst);
    }

    pub fn note_ends(&self, count: usize) {
        self.ended.fetch_add(count, SeqCst);
    }

    /// For a command that has begun. The function that this gives tells whether it has been the only one since.
    pub fn watch(&self) -> impl Fn() -> bool {
        let ended = self.ended.load(SeqCst);
        move || self.begun.load(SeqCst) == ended + 1
    }
}
