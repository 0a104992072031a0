//! Any OpenCL driver, through the loader.

#![allow(unsafe_code)]

use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use opencl3::command_queue::{CommandQueue, enqueue_nd_range_kernel};
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::error_codes::ClError;
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

use super::{Engine, Loaded};
use crate::kit::Kit;
use crate::workloads::Task;

pub struct OpenCl {
    device: Device,
    context: Context,
    queue: CommandQueue,
}

struct Launch<'q> {
    queue: &'q CommandQueue,
    kernel: Kernel,
    sizes: [[usize; 2]; 2],
    buffers: Vec<Buffer<u32>>,
}

impl OpenCl {
    pub fn open() -> Result<OpenCl> {
        let devices = get_all_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
        let device = Device::new(*devices.first().context("the OpenCL loader found no device")?);
        let context = Context::from_device(&device)?;
        Ok(OpenCl { queue: CommandQueue::create_default(&context, 0)?, device, context })
    }

    fn kernel(&self, task: &Task) -> Result<Kernel> {
        let program = Program::create_and_build_from_source(&self.context, task.workload.source, "");
        Ok(Kernel::create(&program.map_err(anyhow::Error::msg)?, task.workload.name)?)
    }
}

impl Engine for OpenCl {
    fn driver(&self) -> String {
        self.device.driver_version().unwrap_or_default()
    }

    fn load(&self, task: &Task, _: &Kit) -> Result<Box<dyn Loaded + '_>> {
        let (kernel, mut buffers) = (self.kernel(task)?, Vec::new());
        // SAFETY: each write is blocking and fits its buffer, and every kernel takes three buffers and an `int`.
        unsafe {
            for (index, words) in (0..).zip([&task.blank()].into_iter().chain(&task.data.inputs)) {
                let mut buffer = Buffer::create(&self.context, CL_MEM_READ_WRITE, words.len(), null_mut())?;
                self.queue.enqueue_write_buffer(&mut buffer, CL_BLOCKING, 0, words, &[])?;
                kernel.set_arg(index, &buffer.get())?;
                buffers.push(buffer);
            }
            kernel.set_arg(3, &task.n)?;
        }
        Ok(Box::new(Launch { queue: &self.queue, kernel, sizes: [task.global, task.workload.local], buffers }))
    }

    fn build(&self, task: &Task) -> Result<Duration> {
        let started = Instant::now();
        // Only a compiled kernel can answer this.
        self.kernel(task)?.get_local_mem_size(self.device.id())?;
        Ok(started.elapsed())
    }
}

impl Loaded for Launch<'_> {
    fn launch(&mut self) -> Result<Duration> {
        let (started, [global, local]) = (Instant::now(), self.sizes.each_ref().map(|sizes| sizes.as_ptr()));
        // SAFETY: both sizes have two dimensions, and the arguments are set and alive.
        let event = unsafe {
            enqueue_nd_range_kernel(self.queue.get(), self.kernel.get(), 2, null(), global, local, 0, null())
        };
        drop(Event::new(event.map_err(ClError)?));
        self.queue.finish()?;
        Ok(started.elapsed())
    }

    fn launch_on(&mut self, output: &mut [u32]) -> Result<()> {
        // SAFETY: the write is blocking, and `output` has the buffer's size.
        unsafe { self.queue.enqueue_write_buffer(&mut self.buffers[0], CL_BLOCKING, 0, output, &[]) }?;
        self.launch()?;
        // SAFETY: the same holds for the read.
        unsafe { self.queue.enqueue_read_buffer(&self.buffers[0], CL_BLOCKING, 0, output, &[]) }?;
        Ok(())
    }
}
