//! The clock that programs see.

use std::sync::LazyLock;
use std::time::Instant;

/// The one clock of the host and of every device. It starts at the first call.
pub fn nanoseconds(time: Instant) -> u64 {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    // Programs take 0 for a time that was never set.
    time.saturating_duration_since(*ORIGIN).as_nanos() as u64 + 1
}
