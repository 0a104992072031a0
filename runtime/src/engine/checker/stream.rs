//! The stream of a checked device. Only a launch that is checked waits for the device to be idle; all else passes through.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use vulclan_runner::CommandOptions;

use super::Checker;
use crate::engine::{Engine, Stream};
use crate::{Command, LaunchReport, Result};

pub struct CheckedStream {
    checker: Arc<Checker>,
    device: Box<dyn Stream>,
    /// How many commands the device's stream has.
    passed_on: usize,
    /// The commands that the device has not been given. The first is a launch that waits for its check.
    held: VecDeque<(Command, CommandOptions)>,
    outcomes: VecDeque<Result<LaunchReport>>,
}

impl CheckedStream {
    pub fn new(checker: Arc<Checker>) -> CheckedStream {
        let device = checker.device.clone().stream();
        CheckedStream { checker, device, passed_on: 0, held: VecDeque::new(), outcomes: VecDeque::new() }
    }

    fn pass_on(&mut self) {
        let is_plain = |(command, _): &mut (Command, _)| !matches!(command, Command::Launch(job) if job.is_checked());
        while let Some((command, options)) = self.held.pop_front_if(is_plain) {
            command.note_written_bytes();
            self.checker.traffic.note_beginning();
            self.device.push(command, options);
            self.passed_on += 1;
        }
    }
}

impl Stream for CheckedStream {
    fn push(&mut self, command: Command, options: CommandOptions) {
        self.held.push_back((command, options));
        self.pass_on();
    }

    fn backlog(&self) -> usize {
        self.held.len() + self.device.backlog()
    }

    fn advance(&mut self, patience: Duration) {
        let first_new = self.outcomes.len();
        if self.passed_on > 0 {
            self.device.advance(patience);
            self.outcomes.extend(std::iter::from_fn(|| self.device.pop()));
            let ended = self.outcomes.len() - first_new;
            self.passed_on -= ended;
            self.checker.traffic.note_ends(ended);
        } else if let Some((launch, options)) = self.held.pop_front() {
            self.outcomes.push_back(self.checker.run(launch, options));
        }
        // The device's stream has already failed the commands that it still had. The held ones fail likewise.
        if let Some(error) = self.outcomes.range(first_new..).find_map(|outcome| outcome.as_ref().err().cloned()) {
            self.outcomes.extend(self.held.drain(..).map(|_| Err(error.clone())));
        }
        self.pass_on();
    }

    fn pop(&mut self) -> Option<Result<LaunchReport>> {
        self.outcomes.pop_front()
    }
}
