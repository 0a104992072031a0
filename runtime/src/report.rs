//! What a command found.

use std::ops::Range;
use std::time::{Duration, Instant};

use crate::Comparison;

/// Only a launch has more than its time.
#[derive(Clone, Debug)]
pub struct LaunchReport {
    pub started: Instant,
    pub elapsed: Duration,
    pub comparison: Option<Comparison>,
    pub printed: String,
    pub printed_too_much: bool,
}

impl LaunchReport {
    pub(crate) fn of(time: Range<Instant>) -> LaunchReport {
        LaunchReport {
            started: time.start,
            elapsed: time.end - time.start,
            comparison: None,
            printed: String::new(),
            printed_too_much: false,
        }
    }
}
