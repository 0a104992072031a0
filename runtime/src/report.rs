//! What a command found.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::{Comparison, Footprint};

/// What a command found. For anything but a launch, only the times are set.
#[derive(Clone, Debug)]
pub struct LaunchReport {
    pub started: Instant,
    pub elapsed: Duration,
    pub comparison: Option<Comparison>,
    /// The bytes that the launch touched. Only a launch that the sanitizer ran has this.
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
