//! Runs commands as if in order, with several submits in flight.
//!
//! A stream is a state machine with one owner and no thread of its own. [`Stream::advance`] records as much as it can,
//! submits that, and waits a while for the oldest submit. A command becomes steps (`plan`), a step becomes Vulkan
//! commands in a frame (`transfer`, `launch`), and a frame ([`crate::frame`]) is one submit with all that it needs.
//!
//! Fences are enough. The host must see a submit end in any case, to read its status words and hand over its reads.

mod blocking;
mod hazards;
mod launch;
mod plan;
mod recorder;
mod retire;
mod transfer;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use self::plan::{Plan, Step};
use self::recorder::{Obstacle, Recorder, Stop};
use crate::pacing::Pacer;
use crate::{Command, CommandOptions, Device, Error, Result, trim};

pub(crate) const MAX_IN_FLIGHT: usize = 4;
/// A watched command ends its submit once that holds this much work.
const WATCHED_LOAD: Duration = Duration::from_millis(1);
/// The longest single wait, after which a stream looks whether another has lost the device.
const WAIT_SLICE: Duration = Duration::from_millis(100);

/// When a command ran, or why it failed. A failure is shared by every command that was in the stream behind it, and any
/// of those may have run.
pub type Outcome = Result<Range<Instant>>;

pub struct Stream {
    recorder: Recorder,
    /// The commands that have not ended. They keep alive what the submits in flight use.
    commands: VecDeque<Active>,
    /// How many of those commands are wholly recorded.
    recorded_count: usize,
    /// The remaining steps of the next command, once it has been planned.
    steps: Option<VecDeque<Step>>,
    /// The earliest failure. After one, nothing more is recorded until every submit has ended.
    failure: Option<Failure>,
    outcomes: VecDeque<Outcome>,
    next_number: u64,
    /// When a submit was last seen to end.
    last_end: Instant,
    failed_waits: u32,
}

struct Failure {
    command_number: u64,
    error: Error,
}

/// A command that has not ended.
struct Active {
    number: u64,
    command: Command,
    options: CommandOptions,
    /// The serial number of its last op, or 0.
    last_op: u64,
    pushed_at: Instant,
    time: Option<Range<Instant>>,
    pacer: Option<Pacer>,
    /// Set for a launch that may report wrong results, if no launch with its signature has succeeded yet.
    unproven_signature: Option<u64>,
    /// How much of its timeout it has used.
    spent: Duration,
}

impl Stream {
    pub fn new(device: &Arc<Device>) -> Stream {
        Stream {
            recorder: Recorder::new(device),
            commands: VecDeque::new(),
            recorded_count: 0,
            steps: None,
            failure: None,
            outcomes: VecDeque::new(),
            next_number: 0,
            last_end: Instant::now(),
            failed_waits: 0,
        }
    }

    pub fn push(&mut self, command: Command, options: CommandOptions) {
        let number = self.next_number;
        self.next_number += 1;
        self.commands.push_back(Active {
            number,
            command,
            options,
            last_op: 0,
            pushed_at: Instant::now(),
            time: None,
            pacer: None,
            unproven_signature: None,
            spent: Duration::ZERO,
        });
    }

    /// The outcomes come in the order of the commands. The stream has dropped a command by then.
    pub fn pop(&mut self) -> Option<Outcome> {
        trim(&mut self.outcomes);
        self.outcomes.pop_front()
    }

    /// How many commands wait to be recorded.
    pub fn backlog(&self) -> usize {
        self.commands.len() - self.recorded_count
    }

    /// Makes some progress, and waits for the device or a compiler for `patience` at most.
    pub fn advance(&mut self, patience: Duration) {
        let obstacle = self.record();
        self.submit();
        self.collect();
        let is_yielding = obstacle.is_none() && self.backlog() > 0 && self.failure.is_none();
        if !self.outcomes.is_empty() || is_yielding {
            return;
        }
        let patience = patience.min(WAIT_SLICE);
        match (obstacle, self.recorder.in_flight.is_empty()) {
            (Some(Obstacle::Pipeline(pipeline)), true) => {
                pipeline.compile();
                pipeline.wait(patience);
            }
            (Some(Obstacle::Pipeline(pipeline)), false) => {
                pipeline.start(&self.recorder.device.compilers);
                self.retire(patience.min(WATCHED_LOAD));
            }
            (_, false) => self.retire(patience),
            (_, true) => {}
        }
        self.collect();
    }

    /// Records until the backlog is empty or something is in the way. It also stops after a long copy by the host, so
    /// that the end of that copy is reported without delay.
    fn record(&mut self) -> Option<Obstacle> {
        while self.failure.is_none() && self.backlog() > 0 {
            match self.record_step() {
                Ok(true) => {}
                Ok(false) => break,
                Err(Stop::Blocked(obstacle)) => return Some(obstacle),
                Err(Stop::FullFrame) => self.submit(),
                Err(Stop::Failed(error)) => self.fail(self.commands[self.recorded_count].number, error),
            }
        }
        None
    }

    /// Records one op, and returns whether recording should go on at once.
    fn record_step(&mut self) -> std::result::Result<bool, Stop> {
        self.recorder.device.logical.require_health()?;
        let active = &mut self.commands[self.recorded_count];
        let steps = match &mut self.steps {
            Some(steps) => steps,
            None => match self.recorder.plan(active)? {
                Plan::Steps(steps) => self.steps.insert(steps),
                Plan::DoneByHost { was_long } => {
                    self.recorded_count += 1;
                    return Ok(!was_long);
                }
            },
        };
        if let Some(step) = steps.front_mut() {
            if self.recorder.record(active, step)? {
                steps.pop_front();
            }
            active.last_op = self.recorder.hazards.last_op();
        }
        let mut budget = crate::pacing::SUBMIT_TIME;
        if steps.is_empty() {
            budget = if active.options.is_watched { WATCHED_LOAD } else { budget };
            self.steps = None;
            self.recorded_count += 1;
        }
        if self.recorder.open.as_ref().is_some_and(|frame| frame.is_due(budget)) {
            self.submit();
        }
        Ok(true)
    }

    fn submit(&mut self) {
        if let Err((first_command, error)) = self.recorder.submit() {
            self.fail(first_command, error);
        }
    }

    fn fail(&mut self, command: u64, error: Error) {
        if let Error::Lost = error {
            self.recorder.device.logical.mark_lost();
        }
        if self.failure.as_ref().is_none_or(|earliest| command < earliest.command_number) {
            self.failure = Some(Failure { command_number: command, error });
        }
    }

    /// Turns the commands that have ended into outcomes.
    fn collect(&mut self) {
        let first_failed = self.failure.as_ref().map_or(u64::MAX, |failure| failure.command_number);
        let has_ended =
            |active: &Active| active.number < first_failed && self.recorder.hazards.has_ended(active.last_op);
        let ended = self.commands.iter().take(self.recorded_count).take_while(|active| has_ended(active)).count();
        self.recorded_count -= ended;
        for active in self.commands.drain(..ended) {
            if let Command::Launch(launch) = &active.command
                && let Some(signature) = active.unproven_signature
            {
                launch.kernel.note_success(signature);
            }
            self.outcomes.push_back(Ok(active.time.unwrap_or(active.pushed_at..active.pushed_at)));
        }

        if self.recorder.in_flight.is_empty() {
            if let Some(Failure { error, .. }) = self.failure.take() {
                self.steps = None;
                self.recorded_count = 0;
                self.outcomes.extend(self.commands.drain(..).map(|_| Err(error.clone())));
            }
            self.recorder.release_queue(self.commands.is_empty());
            trim(&mut self.commands);
        }
    }

    fn active(&mut self, number: u64) -> &mut Active {
        let index = number - self.commands[0].number;
        &mut self.commands[index as usize]
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.recorder.abandon_frames();
        self.recorder.release_queue(true);
    }
}
