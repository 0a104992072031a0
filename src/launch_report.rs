//! What a launch found.

use std::time::Duration;

use crate::Comparison;

/// What a launch found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LaunchReport {
    /// How long the kernel ran. It leaves out the interpreter's time in a check.
    pub elapsed: Duration,
    /// How the results compare with the interpreter's, on a checked device.
    pub comparison: Option<Comparison>,
    /// What the kernel printed with `printf`.
    pub printed: String,
    /// Whether it printed more than the 1 MiB buffer holds, so that the rest is lost.
    pub printed_too_much: bool,
}

impl LaunchReport {
    pub(crate) fn from_inner(inner: vulclan_runtime::LaunchReport) -> LaunchReport {
        let vulclan_runtime::LaunchReport { elapsed, comparison, printed, printed_too_much, .. } = inner;
        LaunchReport { elapsed, comparison, printed, printed_too_much }
    }
}
