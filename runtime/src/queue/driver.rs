//! Gives commands to a queue's executor, and turns what comes back into the ends of their events.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use vulclan_runner::{CommandOptions, trim};

use super::event::{Notification, call_back};
use super::pending::Waiting;
use super::{Cause, Event, Failure, OnEnd};
use crate::engine::Engine;
use crate::executor::{Ended, Executor, Refused, spoil};
use crate::{Error, ErrorKind, LaunchReport};

pub struct Driver {
    pub executor: Executor,
    /// One for each of the executor's commands.
    started: VecDeque<Started>,
    latest_failure: Option<Arc<Failure>>,
    /// When the latest profiled command ended, by its own time.
    last_end: Instant,
    /// When a command was last given to an idle executor, or seen to end.
    pub last_change: Instant,
}

struct Started {
    event: Event,
    on_end: Option<OnEnd>,
    /// The command failed by itself, and did not inherit another's failure.
    is_origin_of_failure: bool,
    is_profiled: bool,
}

/// A command that has ended, of which the program has not been told.
pub struct Finished {
    started: Started,
    report: Option<Box<LaunchReport>>,
}

impl Driver {
    pub fn new(engine: &Arc<dyn Engine>) -> Box<Driver> {
        Box::new(Driver {
            executor: Executor::new(engine),
            started: VecDeque::new(),
            latest_failure: None,
            last_end: Instant::now(),
            last_change: Instant::now(),
        })
    }

    pub fn start(&mut self, Waiting { task, uses, event, .. }: Waiting) {
        if self.executor.is_idle() {
            self.last_change = Instant::now();
        }
        let failed_wait = || {
            let failure = task.waits.iter().find_map(Event::failure)?;
            Some(Failure::new(Cause::Dependency(failure.error().cloned())))
        };
        let mut is_origin_of_failure = false;
        let refusal = match self.latest_failure.clone().filter(|failure| !failure.is_seen()).or_else(failed_wait) {
            Some(failure) => Some((failure, uses)),
            None => {
                let options = CommandOptions { is_profiled: task.is_profiled, is_watched: event.is_watched() };
                self.executor.push(task.command, uses, options).err().map(|refused| {
                    let Refused { error, uses } = *refused;
                    is_origin_of_failure = true;
                    (Failure::new(Cause::Error(error)), uses)
                })
            }
        };
        if let Some((failure, uses)) = refusal {
            // A program that missed the error must not take the old content for the result.
            failure.error().inspect(|error| spoil(&uses, error));
            self.executor.push_marker();
            event.set_failure(failure.clone());
            self.latest_failure = Some(failure);
        }
        self.started.push_back(Started {
            event,
            on_end: task.on_end,
            is_origin_of_failure,
            is_profiled: task.is_profiled,
        });
    }

    /// Marks the oldest command as running, since that is the one the device works on.
    pub fn mark_oldest_running(&self) -> Option<Notification> {
        self.started.front()?.event.start()
    }

    pub fn advance(&mut self, patience: Duration) -> Vec<Finished> {
        let ended = catch_unwind(AssertUnwindSafe(|| self.executor.advance(patience)));
        let ended =
            ended.unwrap_or_else(|_| self.executor.abort(&Error::new(ErrorKind::Internal, "a command panicked")));
        if !ended.is_empty() {
            self.last_change = Instant::now();
        }
        let mut failure = None;
        let finished = ended.into_iter().map(|ended| self.finish(ended, &mut failure)).collect();
        trim(&mut self.started);
        finished
    }

    /// `shared` is the failure of an earlier command that ended in the same step.
    fn finish(&mut self, Ended { outcome, uses }: Ended, shared: &mut Option<Arc<Failure>>) -> Finished {
        let mut started = self.started.pop_front().expect("each of the executor's commands was started");
        let report = match outcome {
            Ok(report) => Some(Box::new(report)).filter(|_| started.event.failure().is_none()),
            Err(error) => {
                started.is_origin_of_failure = shared.is_none();
                let failure = shared.get_or_insert_with(|| Failure::new(Cause::Error(error)));
                failure.error().inspect(|error| spoil(&uses, error));
                started.event.set_failure(failure.clone());
                self.latest_failure = Some(failure.clone());
                None
            }
        };
        if let Some(report) = &report {
            let end = started.event.set_time(report, self.last_end);
            // Any other command has the time of its whole submit, which may hold later commands too.
            if started.is_profiled {
                self.last_end = end;
            }
        }
        Finished { started, report }
    }
}

impl Finished {
    /// Ends the command's event. What the command holds is dropped first, so that a program which then releases an
    /// object destroys it at once.
    pub fn end(self) -> Option<Notification> {
        let Finished { started: Started { event, on_end, is_origin_of_failure, .. }, report } = self;
        let Some(on_end) = on_end else { return event.end(report) };
        let failure = event.failure().filter(|_| is_origin_of_failure);
        call_back(|| on_end(report.as_deref().ok_or(failure.as_deref().and_then(Failure::error))));
        event.end(None)
    }
}
