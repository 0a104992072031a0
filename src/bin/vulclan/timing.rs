//! Times a launch by the device's clock, for `run --time` and `run --sweep`.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZero;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;
use vulclan_diagnostics::text::{counted, duration};
use vulclan_runtime::{Command, Device, WorkSize, lock, watch_preparations};

use crate::launch::Launch;

/// With no count given, launches go on for this long, within these two counts.
const USUAL_TIME: Duration = Duration::from_millis(500);
const LEAST_LAUNCHES: usize = 5;
const MOST_LAUNCHES: usize = 1000;

static COMPILING: Mutex<BTreeMap<&str, Duration>> = Mutex::new(BTreeMap::new());

/// It must come before the device is opened.
pub fn watch_compiling() {
    watch_preparations(|done| *lock(&COMPILING).entry(done.stage).or_default() += done.time.end - done.time.start);
}

/// The time of each compiler since the last call.
pub fn take_compiling() -> String {
    let stages = std::mem::take(&mut *lock(&COMPILING));
    let stages: Vec<String> = stages.into_iter().map(|(stage, time)| format!("{stage} {}", duration(time))).collect();
    if stages.is_empty() { "nothing".into() } else { stages.join("; ") }
}

/// In rising order.
pub struct Times(Vec<Duration>);

impl Times {
    /// The launch has run once, so that nothing is left to compile. Each run starts from the same buffers.
    pub fn measure(launch: &Launch, size: &WorkSize, device: &Device, count: Option<NonZero<u32>>) -> Result<Times> {
        let mut job = launch.kernel.prepare(size, &launch.arguments, &[])?;
        job.skip_check();
        let started = Instant::now();
        let needs_more = |done: usize| match count {
            Some(count) => done < count.get() as usize,
            None => done < LEAST_LAUNCHES || done < MOST_LAUNCHES && started.elapsed() < USUAL_TIME,
        };
        let mut times = Vec::new();
        while needs_more(times.len()) {
            launch.restore()?;
            times.push(device.run(Command::Launch(job.clone()))?.elapsed);
        }
        times.sort_unstable();
        Ok(Times(times))
    }

    fn at_quarter(&self, quarters: usize) -> Duration {
        self.0[((self.0.len() - 1) * quarters + 2) / 4]
    }

    pub fn median(&self) -> Duration {
        self.at_quarter(2)
    }

    /// The middle half of the launches.
    pub fn spread(&self) -> String {
        format!("{} to {}", duration(self.at_quarter(1)), duration(self.at_quarter(3)))
    }
}

impl fmt::Display for Times {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [least, median, most] = [0, 2, 4].map(|quarters| duration(self.at_quarter(quarters)));
        let launches = counted(self.0.len() as u64, "launch");
        write!(f, "{median}, the median of {launches}; half took {}, and all {least} to {most}", self.spread())
    }
}
