//! Command queues, and the running of a batch of their commands.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use opencl_sys::*;
use vulclan_runtime::PreparedLaunch;

use super::scheduler::{Failure, Scheduler};
use super::{Context, Event, Memory, lock};
use crate::abi::object::{Kind, Object, Ref};
use crate::abi::process::print;
use crate::status::{Result, warn};

pub struct Queue {
    pub context: Ref<Context>,
    flags: AtomicU64,
    /// As the program gave them.
    pub properties: Vec<cl_queue_properties>,
    pub(super) scheduler: Arc<Scheduler>,
}

/// Launches share a submit, and so end together, while they are expected to take less than this in all.
const GROUP_TIME: Duration = Duration::from_millis(5);

/// How long a kernel's last launch took, once there has been one.
pub type Pace = Arc<Mutex<Option<Duration>>>;

pub enum Work {
    Nothing,
    Launch(PreparedLaunch, Pace),
    Other(Box<dyn FnOnce() -> vulclan_runtime::Result<()> + Send>),
}

impl Work {
    pub fn transfer(work: impl FnOnce() -> vulclan_runtime::Result<()> + Send + 'static) -> Work {
        Work::Other(Box::new(work))
    }

    /// Work that needs no device, and so cannot fail.
    pub fn on_host(work: impl FnOnce() + Send + 'static) -> Work {
        Work::transfer(|| {
            work();
            Ok(())
        })
    }
}

pub(super) struct Command {
    pub event: Ref<Event>,
    pub waits: Vec<Ref<Event>>,
    pub waits_for_earlier: bool,
    pub holds_back_later: bool,
    work: Work,
    /// Their destructor callbacks must not run before it has ended.
    uses: Vec<Ref<Memory>>,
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
        Ok(Queue { context, flags: AtomicU64::new(flags), properties, scheduler: Scheduler::start()? })
    }

    pub fn flags(&self) -> cl_command_queue_properties {
        self.flags.load(Ordering::Relaxed)
    }

    pub fn set_flags(&self, flags: cl_command_queue_properties) {
        self.flags.store(flags, Ordering::Relaxed);
    }

    pub fn flush(&self) {
        self.scheduler.flush();
    }
}

impl Drop for Queue {
    /// Every command holds its queue, so none is left.
    fn drop(&mut self) {
        self.scheduler.close();
    }
}

impl Object<Queue> {
    pub fn enqueue(
        self: &Arc<Self>,
        command_type: cl_command_type,
        waits: Vec<Ref<Event>>,
        work: Work,
        uses: Vec<Ref<Memory>>,
    ) -> Ref<Event> {
        let event = Event::create(&self.context, Some(self), command_type);
        let is_in_order = self.flags() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        let is_sync_point = matches!(command_type, CL_COMMAND_MARKER | CL_COMMAND_BARRIER);
        let waits_for_earlier = is_in_order || is_sync_point && waits.is_empty();
        let holds_back_later = is_in_order || command_type == CL_COMMAND_BARRIER;
        self.scheduler.push(Command { event: event.clone(), waits, waits_for_earlier, holds_back_later, work, uses });
        event
    }

    pub fn finish(self: &Arc<Self>) -> Result {
        self.enqueue(CL_COMMAND_MARKER, Vec::new(), Work::Nothing, Vec::new()).wait()
    }
}

/// Runs commands in order. What each waits for has ended, or comes earlier among them.
pub(super) fn run(batch: Vec<Command>, scheduler: &Scheduler) {
    batch.iter().for_each(|command| _ = command.event.advance(CL_SUBMITTED));
    let mut commands = batch.into_iter().peekable();
    while let Some(first) = commands.next() {
        let failed_wait =
            || first.has_failed_wait().then(|| scheduler.fail(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
        if let Some(failure) = scheduler.unseen_failure().or_else(failed_wait) {
            first.end(Some(failure));
            continue;
        }
        let mut expected = first.expected_time();
        let mut group = vec![first];
        while let Some(next) = commands.next_if(|next| {
            expected += next.expected_time();
            expected < GROUP_TIME && !next.has_failed_wait()
        }) {
            group.push(next);
        }
        group.iter().for_each(|command| _ = command.event.advance(CL_RUNNING));
        let outcomes = catch_unwind(AssertUnwindSafe(|| run_group(&mut group)));
        let outcomes = outcomes.unwrap_or_else(|_| vec![Err(CL_OUT_OF_HOST_MEMORY); group.len()]);
        let mut failure = None;
        for (command, outcome) in group.into_iter().zip(outcomes) {
            failure = failure.or_else(|| outcome.err().map(|code| scheduler.fail(code)));
            command.end(failure.clone());
        }
    }
}

/// One command, or several launches.
fn run_group(group: &mut [Command]) -> Vec<Result> {
    let queue = group[0].event.queue.clone().expect("a command's event has a queue");
    let (started, mut launches, mut paces) = (Instant::now(), Vec::new(), Vec::new());
    for command in &mut *group {
        let outcome = match std::mem::replace(&mut command.work, Work::Nothing) {
            Work::Launch(launch, pace) => {
                paces.push(pace);
                launches.push(launch);
                continue;
            }
            Work::Other(work) => work(),
            Work::Nothing => Ok(()),
        };
        command.event.set_running_time(&(started..Instant::now()));
        return vec![outcome.map_err(|error| failed(&queue, &error))];
    }
    let reports = queue.context.device.inner.run(launches, queue.flags() & CL_QUEUE_PROFILING_ENABLE != 0);
    let each = started.elapsed() / paces.len() as u32;
    paces.iter().for_each(|pace| *lock(pace) = Some(each));
    let mut has_failed = false;
    let finish = |(command, report): (&Command, vulclan_runtime::Result<vulclan_runtime::LaunchReport>)| match report {
        Ok(report) => {
            command.event.set_running_time(&(report.started..report.started + report.elapsed));
            if !report.printed.is_empty() {
                print(&report.printed);
            }
            if report.printed_too_much {
                warn("a kernel printed more than its buffer holds, and the rest is lost");
            }
            Ok(())
        }
        // The first message stands for the rest of the batch.
        Err(_) if std::mem::replace(&mut has_failed, true) => Err(CL_OUT_OF_RESOURCES),
        Err(error) => Err(failed(&queue, &error)),
    };
    group.iter().zip(reports).map(finish).collect()
}

fn failed(queue: &Queue, error: &vulclan_runtime::Error) -> cl_int {
    queue.context.failure(error);
    CL_OUT_OF_RESOURCES
}

impl Command {
    /// What is not a launch of known length runs alone.
    fn expected_time(&self) -> Duration {
        if let Work::Launch(_, pace) = &self.work { *lock(pace) } else { None }.unwrap_or(GROUP_TIME)
    }

    fn has_failed_wait(&self) -> bool {
        self.waits.iter().any(|event| event.status() < 0)
    }

    /// What it holds goes first, so that a program which then releases an object destroys it at once.
    fn end(self, failure: Option<Arc<Failure>>) {
        let Command { event, waits, work, uses, .. } = self;
        drop((waits, work, uses));
        match failure {
            Some(failure) => event.fail(failure),
            None => _ = event.advance(CL_COMPLETE),
        }
    }
}
