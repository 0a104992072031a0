//! How much work one submit holds. A watchdog kills a submit that runs for seconds, and short ones waste the device.
//!
//! A GPU runs W groups at once, so n groups that each take t take `ceil(n / W) * t`. Each cut in a launch therefore
//! wastes up to one t. The rule is:
//!
//! - A submit holds about [`SUBMIT_TIME`] of work.
//! - A piece of a launch is never smaller than the floor, which is [`FLOOR_WAVES`] times the most that the device could
//!   run at once. That bounds the waste whatever t is. Shrinking below it would not help either: the watchdog has
//!   already let a piece of that size through.
//! - A time is trusted only for a launch with the same signature. Any other starts at the floor, and its pieces grow
//!   as they are timed. Nothing waits for those times, since several submits are in flight.

use std::collections::VecDeque;
use std::time::Duration;

pub const SUBMIT_TIME: Duration = Duration::from_millis(50);
const FLOOR_WAVES: u64 = 12;
/// How many work-items, and how many groups, a compute unit holds at once on the widest GPUs.
const ITEMS_PER_UNIT: u64 = 2048;
const GROUPS_PER_UNIT: u64 = 32;
/// Later groups may have more to do, so a piece is at most this many times as large as the largest that was timed.
const MAX_GROWTH: u64 = 16;
/// At most this many launches of unknown duration share a submit, in case they all turn out to be long.
const MAX_UNTIMED_PER_SUBMIT: u32 = 8;
pub const KEPT_SIGNATURES: usize = 16;

/// The fewest groups in a piece.
pub fn floor(compute_units: u32, group_size: u32) -> u64 {
    let groups_per_unit = (ITEMS_PER_UNIT / u64::from(group_size)).clamp(1, GROUPS_PER_UNIT);
    FLOOR_WAVES * u64::from(compute_units) * groups_per_unit
}

/// How long a work-group of one kernel has taken in recent launches.
#[derive(Default)]
pub struct History {
    /// Oldest first.
    known: VecDeque<Timing>,
    latest_group_seconds: Option<f64>,
}

struct Timing {
    signature: u64,
    group_seconds: f64,
}

/// Cuts one launch into pieces.
pub struct Pacer {
    signature: Option<u64>,
    floor: u64,
    groups_left: u64,
    is_cut: bool,
    /// These three are of the pieces that have ended.
    latest_group_seconds: Option<f64>,
    slowest_group_seconds: f64,
    most_groups_timed: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub groups: u64,
    /// The best guess at its time.
    pub expected: Duration,
    /// How much of a submit it takes up.
    pub load: Duration,
}

impl Pacer {
    pub fn new(groups: u64, floor: u64, signature: Option<u64>) -> Pacer {
        Pacer {
            signature,
            floor,
            groups_left: groups,
            is_cut: false,
            latest_group_seconds: None,
            slowest_group_seconds: 0.0,
            most_groups_timed: 0,
        }
    }

    /// Whether the launch has several pieces. Each is then a submit of its own.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    pub fn next(&mut self, history: &History) -> Piece {
        let known =
            history.known.iter().find(|known| Some(known.signature) == self.signature).map(|known| known.group_seconds);
        let fitting = |seconds: f64| (SUBMIT_TIME.as_secs_f64() / seconds) as u64;
        let wanted = match (known, self.latest_group_seconds) {
            (_, Some(seconds)) => fitting(seconds).min(self.most_groups_timed.saturating_mul(MAX_GROWTH)),
            (Some(seconds), None) => fitting(seconds),
            (None, None) => 0,
        };
        let wanted = wanted.max(self.floor);
        let groups = if self.groups_left < wanted.saturating_add(self.floor) { self.groups_left } else { wanted };
        self.groups_left -= groups;
        self.is_cut |= self.groups_left > 0;

        let time_at =
            |seconds: f64| Duration::from_secs_f64((seconds * groups as f64).min(SUBMIT_TIME.as_secs_f64() * 1e6));
        let expected =
            self.latest_group_seconds.or(known).or(history.latest_group_seconds).map_or(SUBMIT_TIME, time_at);
        let least = match known {
            _ if self.is_cut => SUBMIT_TIME,
            Some(_) => Duration::ZERO,
            None => SUBMIT_TIME / MAX_UNTIMED_PER_SUBMIT,
        };
        Piece { groups, expected, load: expected.max(least) }
    }

    pub fn learn(&mut self, history: &mut History, groups: u64, elapsed: Duration) {
        let seconds = elapsed.as_secs_f64() / groups as f64;
        self.latest_group_seconds = Some(seconds);
        self.slowest_group_seconds = self.slowest_group_seconds.max(seconds);
        self.most_groups_timed = self.most_groups_timed.max(groups);
        history.latest_group_seconds = Some(seconds);
        if let Some(signature) = self.signature {
            history.known.retain(|known| known.signature != signature);
            history.known.drain(..history.known.len().saturating_sub(KEPT_SIGNATURES - 1));
            // The slowest part of the launch counts, since the next one may begin with it.
            history.known.push_back(Timing { signature, group_seconds: self.slowest_group_seconds });
        }
    }
}

#[cfg(test)]
mod tests;
