//! Queues: commands that run in the background, with events that tell how they fare.
//!
//! A queue has an executor, and a scheduler that feeds it the commands whose turn has come. Events of other queues are
//! waited for on the host, since a command must not run if one of them failed.

mod driver;
mod event;
mod pending;
mod scheduler;
mod turns;

use std::sync::Arc;

pub use event::{Cause, Event, Failure, Progress, Times};
pub(crate) use turns::{Users, run_in_turn};

use self::pending::Waiting;
use self::scheduler::Scheduler;
use crate::engine::Engine;
use crate::{Command, Error, ErrorKind, LaunchReport, Result};

/// Dropping it lets its commands finish in the background.
pub struct Queue {
    pub(crate) engine: Arc<dyn Engine>,
    scheduler: Arc<Scheduler>,
}

/// Called when a command ends, before its event does. The error is absent if the command only shares another's failure.
pub type OnEnd = Box<dyn FnOnce(std::result::Result<&LaunchReport, Option<&Error>>) + Send>;

/// A command, and when it may run.
pub struct Task {
    pub command: Command,
    /// If one of these fails, so does the command.
    pub waits: Vec<Event>,
    pub waits_for_earlier: bool,
    pub holds_back_later: bool,
    pub is_profiled: bool,
    pub on_end: Option<OnEnd>,
}

impl Task {
    pub fn in_order(command: Command) -> Task {
        Task {
            command,
            waits: Vec::new(),
            waits_for_earlier: true,
            holds_back_later: true,
            is_profiled: false,
            on_end: None,
        }
    }
}

impl Queue {
    pub(crate) fn on(engine: &Arc<dyn Engine>) -> Result<Queue> {
        Ok(Queue { engine: engine.clone(), scheduler: Scheduler::start(engine)? })
    }

    /// Only the task's events order it against the commands of other queues.
    pub fn enqueue(&self, task: Task) -> Event {
        task.waits.iter().filter(|event| !event.is_of(&self.scheduler)).for_each(Event::flush_its_queue);
        let waiting = self.admit(task);
        let event = waiting.event.clone();
        self.scheduler.push([waiting]);
        event
    }

    /// Enqueues all at once, so that they share submits. Each waits for the one before it, and fails if that does.
    pub fn enqueue_series(&self, tasks: impl IntoIterator<Item = Task>) -> Vec<Event> {
        let mut events = Vec::new();
        let admit = |mut task: Task| {
            task.waits.iter().filter(|event| !event.is_of(&self.scheduler)).for_each(Event::flush_its_queue);
            task.waits.extend(events.last().cloned());
            let waiting = self.admit(task);
            events.push(waiting.event.clone());
            waiting
        };
        let series: Vec<Waiting> = tasks.into_iter().map(admit).collect();
        self.scheduler.push(series);
        events
    }

    /// Enqueues a command that also comes after those of any queue or thread that used its memory earlier.
    pub(crate) fn enqueue_in_turn(&self, task: Task) -> Result<Event> {
        let waiting = self.admit(task);
        if waiting.uses.iter().any(|used| used.allocation.engine.id() != self.engine.id()) {
            return Err(Error::new(ErrorKind::InvalidArgument, "the memory is of another device than the queue"));
        }
        let event = waiting.event.clone();
        turns::enqueue(&self.scheduler, waiting);
        self.throttle(|| false);
        Ok(event)
    }

    fn admit(&self, task: Task) -> Waiting {
        if let Command::Launch(job) = &task.command {
            self.engine.prepare(job);
        }
        let uses = task.command.uses();
        let event = Event::queued(&self.scheduler);
        uses.iter().for_each(|used| used.allocation.note_command(&event));
        Waiting { uses, task, after: Vec::new(), event }
    }

    /// Waits while very many commands are pending, so that a program which never waits cannot fill its memory.
    pub fn throttle(&self, must_not_wait: impl Fn() -> bool) {
        self.scheduler.throttle(must_not_wait);
    }

    /// Starts the commands now, instead of waiting a moment for more to share their submit.
    pub fn flush(&self) {
        self.scheduler.flush();
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.scheduler.close();
    }
}
