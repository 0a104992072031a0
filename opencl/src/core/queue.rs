//! Command queues.

use std::sync::atomic::{AtomicU64, Ordering};

use opencl_sys::*;
use vulclan_runtime::{Command, Error, LaunchReport, Task};

use super::{Context, Memory, Recorded, lock, wait_for};
use crate::abi::callback;
use crate::abi::object::{Kind, Ref};
use crate::abi::process::print;
use crate::status::{Result, warn};

pub struct Queue {
    pub context: Ref<Context>,
    flags: AtomicU64,
    /// As the program gave them.
    pub properties: Vec<cl_queue_properties>,
    inner: vulclan_runtime::Queue,
}

/// What a call enqueues.
pub struct Work {
    pub command: Command,
    pub waits: Vec<vulclan_runtime::Event>,
    /// Their destructor callbacks must not run before it has ended.
    pub uses: Vec<Ref<Memory>>,
    /// It runs when the command has ended well, and is kept until it has ended in any case.
    pub sequel: Option<Box<dyn FnOnce() + Send>>,
}

impl Kind for Queue {
    const INVALID: cl_int = CL_INVALID_COMMAND_QUEUE;
}

impl Queue {
    pub fn new(
        context: Ref<Context>,
        flags: cl_command_queue_properties,
        properties: Vec<cl_queue_properties>,
    ) -> Result<Queue> {
        let inner = vulclan_runtime::Queue::new(&context.runtime).or(Err(CL_OUT_OF_HOST_MEMORY))?;
        Ok(Queue { context, flags: AtomicU64::new(flags), properties, inner })
    }

    pub fn flags(&self) -> cl_command_queue_properties {
        self.flags.load(Ordering::Relaxed)
    }

    pub fn set_flags(&self, flags: cl_command_queue_properties) {
        self.flags.store(flags, Ordering::Relaxed);
    }

    pub fn flush(&self) {
        self.inner.flush();
    }

    pub fn enqueue(&self, command_type: cl_command_type, work: Work) -> vulclan_runtime::Event {
        let event = self.inner.enqueue(self.task(command_type, work));
        self.throttle();
        event
    }

    /// Runs a command buffer's commands between two markers, and gives the events of those.
    pub fn replay(&self, commands: Vec<Recorded>, waits: Vec<vulclan_runtime::Event>) -> [vulclan_runtime::Event; 2] {
        let task = |command, waits, uses| {
            self.task(CL_COMMAND_COMMAND_BUFFER_KHR, Work { command, waits, uses, sequel: None })
        };
        let inner = |Recorded { command, uses }| Task { is_profiled: false, ..task(command, Vec::new(), uses) };
        let mut tasks = vec![task(Command::Marker, waits, Vec::new())];
        tasks.extend(commands.into_iter().map(inner));
        tasks.push(task(Command::Marker, Vec::new(), Vec::new()));
        let events = self.inner.enqueue_series(tasks);
        self.throttle();
        [0, events.len() - 1].map(|position| events[position].clone())
    }

    fn throttle(&self) {
        // The caller may hold a lock that a callback needs.
        self.inner.throttle(callback::any_is_running);
    }

    fn task(&self, command_type: cl_command_type, work: Work) -> Task {
        let Work { mut command, waits, uses, sequel } = work;
        // Programs often leave pointers undeclared, so a kernel that follows any may reach all shared memory.
        if let Command::Launch(job) = &mut command
            && (job.follows_stored_pointers() || self.context.device.is_checked)
        {
            job.reach(lock(&self.context.allocations).buffers());
        }
        let is_in_order = self.flags() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        let is_sync_point = matches!(command_type, CL_COMMAND_MARKER | CL_COMMAND_BARRIER);
        let context = self.context.clone();
        let on_end = move |outcome: std::result::Result<&LaunchReport, Option<&Error>>| {
            match outcome {
                Ok(report) => {
                    show_output(report);
                    sequel.into_iter().for_each(|sequel| sequel());
                }
                Err(error) => error.into_iter().for_each(|error| _ = context.failure(error)),
            }
            drop(uses);
        };
        Task {
            command,
            waits_for_earlier: is_in_order || is_sync_point && waits.is_empty(),
            holds_back_later: is_in_order || command_type == CL_COMMAND_BARRIER,
            waits,
            is_profiled: self.flags() & CL_QUEUE_PROFILING_ENABLE != 0,
            on_end: Some(Box::new(on_end)),
        }
    }

    pub fn finish(&self) -> Result {
        wait_for(&self.inner.enqueue(Task { holds_back_later: false, ..Task::in_order(Command::Marker) }))
    }
}

impl Drop for Queue {
    /// OpenCL has a release flush the queue.
    fn drop(&mut self) {
        self.flush();
    }
}

fn show_output(report: &LaunchReport) {
    if !report.printed.is_empty() {
        print(&report.printed);
    }
    if report.printed_too_much {
        warn("a kernel printed more than its buffer holds, and the rest is lost");
    }
}
