//! Events, and the codes that their failures have.

use std::sync::LazyLock;
use std::time::Instant;

use opencl_sys::*;
use vulclan_runtime::{Cause, Failure, Progress, Times};

use super::{Context, Queue};
use crate::abi::callback::EventCallback;
use crate::abi::object::{Kind, Object, Ref};
use crate::abi::pointers::Address;
use crate::status::Result;

const STATUSES: [(Progress, cl_int); 4] = [
    (Progress::Queued, CL_QUEUED),
    (Progress::Submitted, CL_SUBMITTED),
    (Progress::Running, CL_RUNNING),
    (Progress::Ended, CL_COMPLETE),
];

/// The one clock of the host and of every device. It starts at the first call.
pub fn nanoseconds(time: Instant) -> u64 {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    // Programs take 0 for a time that was never set.
    time.saturating_duration_since(*ORIGIN).as_nanos() as u64 + 1
}

pub struct Event {
    pub context: Ref<Context>,
    /// Absent for a user event.
    pub queue: Option<Ref<Queue>>,
    pub command_type: cl_command_type,
    pub inner: vulclan_runtime::Event,
    /// That of a command buffer's start. The other is that of its end.
    pub first: Option<vulclan_runtime::Event>,
}

impl Kind for Event {
    const INVALID: cl_int = CL_INVALID_EVENT;
}

fn code_of(failure: &Failure) -> cl_int {
    match failure.cause {
        Cause::Error(_) => CL_OUT_OF_RESOURCES,
        Cause::Dependency(_) => CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
        Cause::Program(code) => code,
    }
}

pub fn wait_for(event: &vulclan_runtime::Event) -> Result {
    event.wait().map_err(|failure| code_of(&failure))
}

impl Event {
    /// Absent unless it has ended well.
    pub fn times(&self) -> Option<Times> {
        let last = self.inner.times()?;
        let first = self.first.as_ref().and_then(vulclan_runtime::Event::times).unwrap_or(last);
        Some(Times { ended: last.ended, ..first })
    }

    /// Once the program has learnt of a failure, the queue goes on.
    pub fn status(&self) -> cl_int {
        self.inner.status().map_or_else(|failure| code_of(&failure), |progress| STATUSES[progress as usize].1)
    }
}

impl Object<Event> {
    /// Tells whether `awaited` is a status that a callback may wait for.
    pub fn add_callback(self: Ref<Event>, awaited: cl_int, callback: EventCallback, data: Address) -> bool {
        let Some(&(progress, _)) = STATUSES[1..].iter().find(|known| known.1 == awaited) else { return false };
        let inner = self.inner.clone();
        inner.on(progress, move |failure| callback.call(self.address(), failure.map_or(awaited, code_of), data));
        true
    }
}
