//! How a checked device reports what it finds.

use std::ops::Range;
use std::time::Duration;

use vulclan_interp::{Fault, Restriction};
use vulclan_ir::launch::Launch;

use crate::{Comparison, Error, Program, Result};

pub trait Watcher: Send + Sync {
    /// How long the interpreter may still take. With no time, a launch is not checked.
    fn time_left(&self) -> Duration;
    /// Whether [`Check::memory`] is wanted, which takes one more copy of the buffers.
    fn keeps_cases(&self) -> bool;
    /// Whether the device runs a launch that has failed its check, and its result stands.
    fn lets_launches_go_on(&self) -> bool;
    fn suppresses(&self, program: &Program, kernel: &str, fault: &Fault) -> bool;
    fn suppresses_mismatch(&self, kernel: &str) -> bool;
    /// `done` is from 0 to 1.
    fn progress(&self, launch: &Launch, number: u64, done: f64);
    /// A fault is reported before the device runs the launch, which may crash its driver.
    fn report(&self, check: &Check);
}

pub enum Verdict<'a> {
    Skipped,
    Faulty {
        faults: &'a [Fault],
        /// What the kernel printed in the interpreter.
        printed: &'a str,
    },
    Compared(&'a Comparison),
    /// The interpreter could not finish.
    GaveUp(&'a Error),
    /// The launch's faults were all suppressed, but they leave no results worth comparing.
    Suppressed,
}

pub struct Check<'a> {
    pub verdict: Verdict<'a>,
    pub program: &'a Program,
    pub launch: Launch<'a>,
    /// As [`crate::Job::number`].
    pub number: u64,
    pub suppressed_faults: u64,
    /// The time that checking has taken.
    pub elapsed: Duration,
    pub restrictions: &'a [(Range<u64>, Restriction)],
    pub memory: &'a dyn Fn() -> Result<Vec<Snapshot>>,
}

/// One buffer or image of a launch.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub address: u64,
    pub before: Vec<u8>,
    /// The interpreter's result, which is empty if the interpreter did not finish.
    pub expected: Vec<u8>,
    /// The bytes that nothing had written before the launch.
    pub unwritten: Vec<Range<usize>>,
}
