//! Commands that run in the background.

use std::fmt;

use vulclan_runtime::{Command, Event, LibraryQueue};

use crate::{Arg, Buffer, Image, Kernel, LaunchReport, Result, WorkSize};

/// Runs commands in order while the program goes on. Commands that follow each other closely share a submit, which
/// keeps a GPU much busier than waiting for each would.
///
/// Commands that use the same buffer or image run in the order of their calls, on whichever queue, and so do the calls
/// that wait, such as [`Buffer::read`]. Others on different queues may overlap. Memory that a kernel reaches only
/// through stored pointers is not followed in this way.
///
/// When a command fails, those after it on its queue fail too, until the program has been given the error. What they
/// would have written cannot be read until it is overwritten. Dropping the queue lets its commands finish.
pub struct Queue(pub(crate) LibraryQueue);

/// A command that has been enqueued, and gives a `T` when it has ended. Dropping it does not stop the command.
pub struct Pending<T> {
    event: Event,
    take: Box<dyn FnOnce(&Event) -> T + Send + Sync>,
}

impl Queue {
    /// The same queue, on which [`LaunchReport::elapsed`] is each launch's own time, by the device's clock. Commands then
    /// do not overlap. Otherwise it is the time of the submit that the launch shared.
    pub fn profiled(self) -> Queue {
        Queue(self.0.profiled())
    }

    /// Enqueues a launch of a kernel that was compiled for the queue's device.
    pub fn launch(&self, kernel: &Kernel, size: &WorkSize, args: &[Arg]) -> Result<Pending<LaunchReport>> {
        let event = self.0.launch(&kernel.inner, size, &Arg::to_inner(args))?;
        let take = |event: &Event| {
            LaunchReport::from_inner(event.take_report().expect("a launch that ends well has a report"))
        };
        Ok(Pending { event, take: Box::new(take) })
    }

    /// Enqueues a write of `data`, which is copied now, starting `offset` bytes into the buffer.
    pub fn write<T: bytemuck::NoUninit>(&self, buffer: &Buffer, offset: usize, data: &[T]) -> Result<Pending<()>> {
        self.enqueue(buffer.0.writing(offset, data)?, || ())
    }

    /// Enqueues a read of `count` values, starting `offset` bytes into the buffer.
    pub fn read<T: bytemuck::Pod + Send + Sync>(
        &self,
        buffer: &Buffer,
        offset: usize,
        count: usize,
    ) -> Result<Pending<Vec<T>>> {
        let (command, values) = buffer.0.reading(offset, count)?;
        self.enqueue(command, || values.take())
    }

    /// Enqueues a copy of `size` bytes, between offsets in bytes. The two ranges must not overlap.
    pub fn copy(&self, source: &Buffer, from: usize, target: &Buffer, to: usize, size: usize) -> Result<Pending<()>> {
        self.enqueue(source.0.part(from, size)?.copying(&target.0.part(to, size)?)?, || ())
    }

    /// Enqueues a fill with `count` copies of `value`, whose size must be a power of two up to 128. `offset` is in bytes,
    /// and must be a multiple of that size.
    pub fn fill<T: bytemuck::NoUninit>(
        &self,
        buffer: &Buffer,
        offset: usize,
        count: usize,
        value: T,
    ) -> Result<Pending<()>> {
        self.enqueue(buffer.0.filling(offset, count, bytemuck::bytes_of(&value))?, || ())
    }

    /// Enqueues what [`Image::write`] does. The pixels are copied now.
    pub fn write_image<T: bytemuck::NoUninit>(&self, image: &Image, pixels: &[T]) -> Result<Pending<()>> {
        self.enqueue(image.0.writing_copy(pixels)?, || ())
    }

    /// Enqueues what [`Image::to_vec`] does.
    pub fn read_image<T: bytemuck::Pod + Send + Sync>(&self, image: &Image) -> Result<Pending<Vec<T>>> {
        let (command, pixels) = image.0.reading()?;
        self.enqueue(command, || pixels.take())
    }

    /// Starts the commands now. They start within a millisecond in any case.
    pub fn flush(&self) {
        self.0.flush();
    }

    /// Waits for every command so far. It fails if one has failed, and the program has not been given that error.
    pub fn finish(&self) -> Result<()> {
        self.enqueue(Command::Marker, || ())?.wait()
    }

    fn enqueue<T>(&self, command: Command, take: impl FnOnce() -> T + Send + Sync + 'static) -> Result<Pending<T>> {
        Ok(Pending { event: self.0.enqueue(command)?, take: Box::new(|_| take()) })
    }
}

impl<T> Pending<T> {
    /// Whether [`Pending::wait`] would return at once.
    pub fn is_done(&self) -> bool {
        self.event.has_ended()
    }

    /// Waits for the command to end.
    pub fn wait(self) -> Result<T> {
        LibraryQueue::wait(&self.event).map(|()| (self.take)(&self.event))
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Queue").finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for Pending<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Pending").field("is_done", &self.is_done()).finish_non_exhaustive()
    }
}
