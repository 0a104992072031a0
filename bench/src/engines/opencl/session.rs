//! A context and its queue, with the few calls that the benchmark makes. OpenCL itself checks each range of a buffer.

#![allow(unsafe_code)]

use std::ptr::{null, null_mut};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};
use cl3::OpenClRuntime;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::error_codes::{CL_SUCCESS, ClError};
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_bool, cl_event, cl_int, cl_map_flags, cl_mem};

const WORD: usize = size_of::<u32>();

pub struct Session {
    queue: CommandQueue,
    context: Context,
    /// opencl3 asks for an event with every command. Most programs do not, and for a short one it is much of the cost.
    /// These calls are not marked unsafe, but each pointer that they get must last for as long as the driver uses it.
    raw: &'static OpenClRuntime,
}

/// The global and the local size.
pub type Sizes = [[usize; 2]; 2];

/// A whole buffer in the host's memory, until this is dropped.
pub struct Mapping<'s> {
    session: &'s Session,
    buffer: &'s Buffer<u32>,
    start: *mut u32,
    length: usize,
}

fn succeeds(status: Option<cl_int>) -> Result<()> {
    match status.context("the OpenCL loader lacks a call")? {
        CL_SUCCESS => Ok(()),
        error => Err(ClError(error).into()),
    }
}

/// Sets the first arguments. The caller keeps the buffers alive for as long as it launches the kernel with them.
pub fn set_buffers<'b>(kernel: &Kernel, buffers: impl IntoIterator<Item = &'b Buffer<u32>>) -> Result<()> {
    for (index, buffer) in (0..).zip(buffers) {
        // SAFETY: each of the benchmark's kernels takes its buffers first.
        unsafe { kernel.set_arg(index, &buffer.get()) }?;
    }
    Ok(())
}

impl Session {
    pub fn open(device: &Device, profiles: bool) -> Result<Session> {
        let context = Context::from_device(device)?;
        let queue = CommandQueue::create_default(&context, if profiles { CL_QUEUE_PROFILING_ENABLE } else { 0 })?;
        Ok(Session { queue, context, raw: cl3::load_library().as_ref().map_err(|error| anyhow!("{error}"))? })
    }

    pub fn build(&self, source: &str, options: &str) -> Result<Program> {
        Program::create_and_build_from_source(&self.context, source, options).map_err(anyhow::Error::msg)
    }

    pub fn load(&self, binary: &[u8]) -> Result<Program> {
        Ok(Program::create_and_build_from_binary(&self.context, &[binary], "")?)
    }

    pub fn buffer(&self, words: usize) -> Result<Buffer<u32>> {
        // SAFETY: there is no host pointer.
        Ok(unsafe { Buffer::create(&self.context, CL_MEM_READ_WRITE, words, null_mut()) }?)
    }

    /// Mapping such a buffer is how an OpenCL program gets pinned memory.
    pub fn pinned_buffer(&self, words: usize) -> Result<Buffer<u32>> {
        // SAFETY: there is no host pointer.
        Ok(unsafe { Buffer::create(&self.context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, words, null_mut()) }?)
    }

    pub fn buffer_from(&self, words: &[u32]) -> Result<Buffer<u32>> {
        let buffer = self.buffer(words.len())?;
        self.write(&buffer, words)?;
        Ok(buffer)
    }

    fn enqueue_write(&self, buffer: cl_mem, blocks: cl_bool, words: &[u32]) -> Result<()> {
        let queue = self.queue.get();
        let start = words.as_ptr().cast();
        succeeds(self.raw.clEnqueueWriteBuffer(
            queue,
            buffer,
            blocks,
            0,
            size_of_val(words),
            start,
            0,
            null(),
            null_mut(),
        ))
    }

    pub fn write(&self, buffer: &Buffer<u32>, words: &[u32]) -> Result<()> {
        self.enqueue_write(buffer.get(), CL_BLOCKING, words)
    }

    /// The words are static, since the driver may read them at any later time.
    pub fn write_without_waiting(&self, buffer: &Buffer<u32>, words: &'static [u32]) -> Result<()> {
        self.enqueue_write(buffer.get(), CL_NON_BLOCKING, words)
    }

    pub fn read(&self, buffer: &Buffer<u32>, words: &mut [u32]) -> Result<()> {
        let queue = self.queue.get();
        let size = size_of_val(words);
        let start = words.as_mut_ptr().cast();
        succeeds(self.raw.clEnqueueReadBuffer(queue, buffer.get(), CL_BLOCKING, 0, size, start, 0, null(), null_mut()))
    }

    pub fn fill(&self, buffer: &mut Buffer<u32>, value: u32, words: usize) -> Result<()> {
        // SAFETY: the driver copies the pattern before the call returns.
        unsafe { self.queue.enqueue_fill_buffer(buffer, &[value], 0, words * WORD, &[]) }?;
        Ok(())
    }

    /// Copies the first word of each row. The pitches are the source's and the target's, in words.
    pub fn copy_column(
        &self,
        source: &Buffer<u32>,
        target: &mut Buffer<u32>,
        rows: usize,
        pitches: [usize; 2],
    ) -> Result<()> {
        let origin = [0; 3];
        let region = [WORD, rows, 1];
        let [source_pitch, target_pitch] = pitches.map(|pitch| pitch * WORD);
        // SAFETY: the origins and the region have three numbers each.
        unsafe {
            self.queue.enqueue_copy_buffer_rect(
                source,
                target,
                origin.as_ptr(),
                origin.as_ptr(),
                region.as_ptr(),
                source_pitch,
                0,
                target_pitch,
                0,
                &[],
            )
        }?;
        Ok(())
    }

    pub fn map<'s>(&'s self, buffer: &'s Buffer<u32>, flags: cl_map_flags, words: usize) -> Result<Mapping<'s>> {
        let mut start = null_mut();
        // SAFETY: the map is blocking, and the mapping borrows the buffer.
        unsafe { self.queue.enqueue_map_buffer(buffer, CL_BLOCKING, flags, 0, words * WORD, &mut start, &[]) }?;
        Ok(Mapping { session: self, buffer, start: start.cast(), length: words })
    }

    fn enqueue_launch(&self, kernel: &Kernel, sizes: &Sizes, event: *mut cl_event) -> Result<()> {
        let queue = self.queue.get();
        let [global, local] = sizes.each_ref().map(|size| size.as_ptr());
        succeeds(self.raw.clEnqueueNDRangeKernel(queue, kernel.get(), 2, null(), global, local, 0, null(), event))
    }

    pub fn launch(&self, kernel: &Kernel, sizes: &Sizes) -> Result<()> {
        self.enqueue_launch(kernel, sizes, null_mut())
    }

    /// Launches and waits, and gives the time between the device's timestamps. The session must be one that profiles.
    pub fn profile(&self, kernel: &Kernel, sizes: &Sizes) -> Result<Duration> {
        let mut event = null_mut();
        self.enqueue_launch(kernel, sizes, &mut event)?;
        let event = Event::new(event);
        event.wait()?;
        let time =
            Duration::from_nanos(event.profiling_command_end()?.saturating_sub(event.profiling_command_start()?));
        // rusticl 22.3 has no timestamps, and makes up ones that are a nanosecond apart.
        ensure!(time >= Duration::from_micros(1), "its timestamps say that the kernel took {time:?}");
        Ok(time)
    }

    pub fn finish(&self) -> Result<()> {
        Ok(self.queue.finish()?)
    }
}

impl Mapping<'_> {
    pub fn words(&mut self) -> &mut [u32] {
        // SAFETY: the driver mapped this many words, with a buffer's alignment, and they stay until this is dropped.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.length) }
    }
}

impl Drop for Mapping<'_> {
    /// An unmap that fails shows when the buffer is checked.
    fn drop(&mut self) {
        // SAFETY: the pointer is that of this buffer's mapping, and nothing borrows its words any more.
        _ = unsafe { self.session.queue.enqueue_unmap_mem_object(self.buffer.get(), self.start.cast(), &[]) };
    }
}
