//! Decides which calls fail.

use std::sync::{LazyLock, Mutex};

use crate::counts::Count;
use crate::lock;
use crate::settings::SETTINGS;

#[derive(Clone, Copy, Default)]
pub struct Countdown {
    /// The next call is number 1. With 0, none fails.
    pub call: u64,
    pub and_later_ones: bool,
}

impl Countdown {
    /// Counts a call, and tells whether it fails.
    fn strikes(&mut self) -> bool {
        let strikes = self.call == 1;
        if !(strikes && self.and_later_ones) {
            self.call = self.call.saturating_sub(1);
        }
        strikes
    }
}

static FAILURE: LazyLock<Mutex<Countdown>> = LazyLock::new(|| Mutex::new(SETTINGS.failure));
static LOSS: LazyLock<Mutex<Countdown>> = LazyLock::new(|| Mutex::new(SETTINGS.loss));

pub fn fail_at(call: u64, and_later_ones: bool) {
    *lock(&FAILURE) = Countdown { call, and_later_ones };
}

pub fn lose_at(call: u64) {
    *lock(&LOSS) = Countdown { call, and_later_ones: false };
}

pub fn disarm() {
    fail_at(0, false);
    lose_at(0);
}

pub fn runs_out_of_memory(call: &str) -> bool {
    Count::FallibleCalls.add(1);
    let strikes = lock(&FAILURE).strikes();
    if strikes {
        Count::Failures.add(1);
        eprintln!("layer: {call} runs out of memory");
    }
    strikes
}

/// A program whose waits fail for good can never learn that its work has ended, so a wait only ever fails once.
pub fn wait_runs_out_of_memory(call: &str) -> bool {
    let is_for_good = lock(&FAILURE).and_later_ones;
    !is_for_good && runs_out_of_memory(call)
}

pub fn loses_device(call: &str) -> bool {
    Count::LosableCalls.add(1);
    let strikes = lock(&LOSS).strikes();
    if strikes {
        eprintln!("layer: {call} loses the device");
    }
    strikes
}
