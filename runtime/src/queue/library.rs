//! The queue of the `vulclan` crate: in order, and taking turns with all else that uses the same memory.

use super::{Event, Queue, Task, turns};
use crate::{Arg, Command, Device, Error, ErrorKind, Kernel, Result, WorkSize};

pub struct LibraryQueue {
    queue: Queue,
    is_profiled: bool,
}

impl LibraryQueue {
    pub fn new(device: &Device) -> Result<LibraryQueue> {
        Ok(LibraryQueue { queue: Queue::new(device)?, is_profiled: false })
    }

    pub fn profiled(self) -> LibraryQueue {
        LibraryQueue { is_profiled: true, ..self }
    }

    pub fn launch(&self, kernel: &Kernel, size: &WorkSize, args: &[Arg]) -> Result<Event> {
        if !kernel.is_for(&self.queue.device) {
            let problem = "it was compiled for another device than the queue's, or only one of the two is checked";
            return Err(Error::new(ErrorKind::InvalidArgument, problem).in_kernel(kernel.name()));
        }
        self.enqueue(Command::Launch(kernel.prepare(size, args, &[])?))
    }

    pub fn enqueue(&self, command: Command) -> Result<Event> {
        let waiting = self.queue.admit(Task { is_profiled: self.is_profiled, ..Task::in_order(command) });
        if waiting.uses.iter().any(|used| used.allocation.engine.id() != self.queue.device.engine.id()) {
            return Err(Error::new(ErrorKind::InvalidArgument, "the memory is of another device than the queue"));
        }
        let event = waiting.event.clone();
        turns::enqueue(&self.queue.scheduler, waiting);
        self.queue.throttle(|| false);
        Ok(event)
    }

    pub fn flush(&self) {
        self.queue.flush();
    }

    pub fn wait(event: &Event) -> Result<()> {
        event.wait().map_err(|failure| failure.error().expect("the library has no way to call a command off").clone())
    }
}
