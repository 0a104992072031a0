//! Events.

use opencl_sys::*;
use vulclan_runtime::{Progress, Times};

use super::failure::code_of;
use super::{Context, Queue};
use crate::abi::callback::EventCallback;
use crate::abi::object::{Kind, Object, Ref};
use crate::abi::pointers::Address;

const STATUSES: [(Progress, cl_int); 4] = [
    (Progress::Queued, CL_QUEUED),
    (Progress::Submitted, CL_SUBMITTED),
    (Progress::Running, CL_RUNNING),
    (Progress::Ended, CL_COMPLETE),
];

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
