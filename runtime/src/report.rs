//! What a command found.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::{Comparison, Footprint};

/// Only a launch has more than its time.
#[derive(Clone, Debug)]
pub struct LaunchReport {
    pub started: Instant,
    pub elapsed: Duration,
    pub comparison: Option<Comparison>,
    /// Only the sanitizer knows it.
    pub footprint: Option<Arc<Footprint>>,
    pub printed: String,
    pub printed_too_much: bool,
}

impl LaunchReport {
    pub(crate) fn of(time: Range<Instant>) -> LaunchReport {
        LaunchReport {
            started: time.start,
            elapsed: time.end - time.start,
            comparison: None,
            footprint: None,
            printed: String::new(),
            printed_too_much: false,
        }
    }
}
