//! Command queues.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use opencl_sys::*;
use vulclan_runtime::{Command, Error, LaunchReport, Task};

use super::{Context, Memory, lock, restrictions_on, wait_for};
use crate::abi::callback;
use crate::abi::object::{Kind, Ref};
use crate::abi::process::print;
use crate::check::{self, Turn};
use crate::command_name::CommandName;
use crate::status::{Result, warn};
use crate::times;

pub struct Queue {
    pub context: Ref<Context>,
    /// Among those of the process, from 1.
    number: u32,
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

/// A command that a command buffer holds, to be enqueued any number of times.
#[derive(Clone)]
pub struct Recorded {
    pub command: Command,
    pub uses: Vec<Ref<Memory>>,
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
        static CREATED: AtomicU32 = AtomicU32::new(0);
        let number = CREATED.fetch_add(1, Ordering::Relaxed).wrapping_add(1);
        Ok(Queue { context, number, flags: AtomicU64::new(flags), properties, inner })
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
        let event = self.start(command_type, self.task(command_type, work));
        self.throttle();
        event
    }

    fn start(&self, command_type: cl_command_type, mut task: Task) -> vulclan_runtime::Event {
        let turn = self.observe(command_type, &mut task, None);
        let event = self.inner.enqueue(task);
        turn.into_iter().for_each(|turn| _ = turn.event.set(event.clone()));
        event
    }

    /// Has a command timed, or its order checked, if the program is.
    fn observe(
        &self,
        command_type: cl_command_type,
        task: &mut Task,
        previous: Option<&Arc<Turn>>,
    ) -> Option<Arc<Turn>> {
        let queue = self.number;
        if times::recorder().is_some() && !matches!(task.command, Command::Marker) {
            let name = CommandName::of(&task.command, command_type);
            let bytes = times::bytes_moved_by(&task.command);
            task.is_profiled = true;
            on_success(task, move |report| times::record_command(&name, queue, bytes, report));
        }
        let session = check::session().filter(|session| session.sanitizes())?;
        let turn = lock(&self.context.followed.order).admit(
            CommandName::of(&task.command, command_type),
            queue,
            task,
            previous,
        );
        let footprint = task.command.footprint().map(Arc::new);
        let context = self.context.clone();
        let own = turn.clone();
        on_success(task, move |report| {
            lock(&context.followed.order).end(&own, footprint.or(report.footprint.clone()), session)
        });
        Some(turn)
    }

    /// Runs a command buffer's commands between two markers, and gives the events of those.
    pub fn replay(&self, commands: Vec<Recorded>, waits: Vec<vulclan_runtime::Event>) -> [vulclan_runtime::Event; 2] {
        let task = |command, waits, uses| {
            self.task(CL_COMMAND_COMMAND_BUFFER_KHR, Work { command, waits, uses, sequel: None })
        };
        // Timing the last command gives the end of them all, and lets the others overlap.
        let last = commands.iter().rposition(|recorded| !matches!(recorded.command, Command::Marker));
        let mut tasks = vec![task(Command::Marker, waits, Vec::new())];
        for (position, Recorded { command, uses }) in commands.into_iter().enumerate() {
            let task = tasks.push_mut(task(command, Vec::new(), uses));
            task.is_profiled &= Some(position) == last;
        }
        tasks.push(task(Command::Marker, Vec::new(), Vec::new()));
        let mut turns = Vec::new();
        for task in &mut tasks {
            turns.extend(self.observe(CL_COMMAND_COMMAND_BUFFER_KHR, task, turns.last()));
        }
        let events = self.inner.enqueue_series(tasks);
        turns.iter().zip(&events).for_each(|(turn, event)| _ = turn.event.set(event.clone()));
        self.throttle();
        [0, events.len() - 1].map(|position| events[position].clone())
    }

    fn throttle(&self) {
        // The caller may hold a lock that a callback needs.
        self.inner.throttle(callback::any_is_running);
    }

    fn task(&self, command_type: cl_command_type, work: Work) -> Task {
        let Work { mut command, waits, uses, sequel } = work;
        if let Command::Launch(job) = &mut command {
            check::session().into_iter().for_each(|session| session.admit(job));
            // Programs often leave pointers undeclared, so a kernel that follows any may reach all shared memory.
            if job.follows_stored_pointers() || job.is_checked() {
                job.reach(lock(&self.context.allocations).buffers());
            }
            if job.is_checked() {
                job.restrictions = restrictions_on(&self.context, &uses);
            }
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
        wait_for(&self.start(CL_COMMAND_MARKER, Task { holds_back_later: false, ..Task::in_order(Command::Marker) }))
    }
}

impl Drop for Queue {
    /// OpenCL has a release flush the queue.
    fn drop(&mut self) {
        self.flush();
    }
}

fn on_success(task: &mut Task, first: impl FnOnce(&LaunchReport) + Send + 'static) {
    let rest = task.on_end.take();
    task.on_end = Some(Box::new(move |outcome| {
        if let Ok(report) = outcome {
            first(report);
        }
        rest.into_iter().for_each(|rest| rest(outcome));
    }));
}

fn show_output(report: &LaunchReport) {
    if !report.printed.is_empty() {
        print(&report.printed);
    }
    if report.printed_too_much {
        warn("a kernel printed more than its buffer holds, and the rest is lost");
    }
}
