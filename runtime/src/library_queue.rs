//! The queue of the `vulclan` crate: in order, and taking turns with all else that uses the same memory.

use crate::{Arg, Command, Device, Error, ErrorKind, Event, Kernel, Queue, Result, Task, WorkSize};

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
        if !kernel.is_for(&self.queue.engine) {
            let problem = "it was compiled for another device than the queue's, or only one of the two is checked";
            return Err(Error::new(ErrorKind::InvalidArgument, problem).in_kernel(kernel.name()));
        }
        self.enqueue(Command::Launch(kernel.prepare(size, args, &[])?))
    }

    pub fn enqueue(&self, command: Command) -> Result<Event> {
        self.queue.enqueue_in_turn(Task { is_profiled: self.is_profiled, ..Task::in_order(command) })
    }

    pub fn flush(&self) {
        self.queue.flush();
    }

    pub fn wait(event: &Event) -> Result<()> {
        event.wait().map_err(|failure| failure.error().expect("the library has no way to call a command off").clone())
    }
}
