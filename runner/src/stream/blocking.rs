//! Runs a single command on a stream of its own, and waits for it.

use std::sync::Arc;
use std::time::Duration;

use super::{Outcome, Stream};
use crate::{Buffer, Command, CommandOptions, Device, HostMemory, Place, Rect, Result};

impl Device {
    /// Writes to a range inside a buffer, and waits, as [`Device::run`] does.
    pub fn write(self: &Arc<Self>, buffer: &Arc<Buffer>, offset: usize, bytes: &[u8]) -> Result<()> {
        let whole = Rect::linear(0, bytes.len());
        let to = Place::Buffer(buffer.clone(), whole.moved(offset));
        let write = |host| self.run(Command::Copy { from: Place::Host(host, whole), to }, CommandOptions::default());
        HostMemory::lend(bytes, write).map(drop)
    }

    /// Reads the start of a buffer, and waits, as [`Device::run`] does.
    pub fn read(self: &Arc<Self>, buffer: &Arc<Buffer>, bytes: &mut [u8]) -> Result<()> {
        let whole = Rect::linear(0, bytes.len());
        let from = Place::Buffer(buffer.clone(), whole);
        let read = |host| self.run(Command::Copy { from, to: Place::Host(host, whole) }, CommandOptions::default());
        HostMemory::lend_mut(bytes, read).map(drop)
    }

    /// Runs one command and waits for it. It is not ordered against the commands of any stream.
    pub fn run(self: &Arc<Self>, command: Command, options: CommandOptions) -> Outcome {
        let mut stream = Stream::new(self);
        stream.push(command, options);
        loop {
            stream.advance(Duration::MAX);
            if let Some(outcome) = stream.pop() {
                return outcome;
            }
        }
    }
}
