//! Events: the state of a command, and who is to hear of its changes.

use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Condvar, LazyLock, Mutex};
use std::time::Instant;

use opencl_sys::*;

use super::scheduler::{Failure, Scheduler};
use super::{Context, Queue, lock};
use crate::abi::callback::EventCallback;
use crate::abi::object::{Kind, Object, Ref};
use crate::abi::pointers::Address;
use crate::status::{Result, require};

/// The one clock of the host and of every device.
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
    state: Mutex<State>,
    settled: Condvar,
}

#[derive(Default)]
struct State {
    /// It only ever falls. A negative one is an error.
    status: cl_int,
    /// It has ended, and its callbacks have returned.
    is_settled: bool,
    /// When it was queued, submitted, started and ended.
    times: [u64; 4],
    /// Each with the status that it waits for.
    callbacks: Vec<(cl_int, EventCallback, Address)>,
    dependents: Vec<Arc<Scheduler>>,
    failure: Option<Arc<Failure>>,
}

impl Kind for Event {
    const INVALID: cl_int = CL_INVALID_EVENT;
}

impl Event {
    pub fn create(context: &Ref<Context>, queue: Option<&Ref<Queue>>, command_type: cl_command_type) -> Ref<Event> {
        let status = if queue.is_some() { CL_QUEUED } else { CL_SUBMITTED };
        let state = Mutex::new(State { status, times: [nanoseconds(Instant::now()); 4], ..State::default() });
        Object::new(Event {
            context: context.clone(),
            queue: queue.cloned(),
            command_type,
            state,
            settled: Condvar::new(),
        })
    }

    pub fn status(&self) -> cl_int {
        lock(&self.state).status
    }

    pub fn times(&self) -> Option<[u64; 4]> {
        let state = lock(&self.state);
        (state.status == CL_COMPLETE).then_some(state.times)
    }

    pub fn set_running_time(&self, time: &Range<Instant>) {
        let times = &mut lock(&self.state).times;
        times[2] = nanoseconds(time.start).max(times[1]);
        times[3] = nanoseconds(time.end).max(times[2]);
    }

    /// Whether it has ended. If not, `scheduler` will be woken when it does.
    pub(super) fn has_ended_or_wakes(&self, scheduler: &Arc<Scheduler>) -> bool {
        let mut state = lock(&self.state);
        if state.status > CL_COMPLETE && !state.dependents.iter().any(|known| Arc::ptr_eq(known, scheduler)) {
            state.dependents.push(scheduler.clone());
        }
        state.status <= CL_COMPLETE
    }

    pub fn wait(&self) -> Result {
        if let Some(queue) = self.queue.as_ref().filter(|_| self.status() > CL_COMPLETE) {
            queue.scheduler.help_until(self);
        }
        drop(self.settled.wait_while(lock(&self.state), |state| !state.is_settled));
        let status = self.reported_status();
        require(status == CL_COMPLETE, status)
    }

    /// The status, for the program. Once it has learnt of a failure, the queue goes on.
    pub fn reported_status(&self) -> cl_int {
        let state = lock(&self.state);
        state.failure.iter().filter(|_| state.status < 0).for_each(|cause| cause.is_seen.store(true, Ordering::SeqCst));
        state.status
    }
}

impl Object<Event> {
    pub(super) fn fail(&self, failure: Arc<Failure>) {
        let code = lock(&self.state).failure.insert(failure).code;
        self.advance(code);
    }

    /// Returns whether the event had not yet reached `status`, nor ended.
    pub fn advance(&self, status: cl_int) -> bool {
        let mut state = lock(&self.state);
        if state.status <= status.max(CL_COMPLETE) {
            return false;
        }
        if state.status == CL_QUEUED {
            state.times[1] = nanoseconds(Instant::now());
        }
        state.status = status;
        let mut due: Vec<_> = state.callbacks.extract_if(.., |(awaited, ..)| *awaited >= status).collect();
        let dependents = if status <= CL_COMPLETE { std::mem::take(&mut state.dependents) } else { Vec::new() };
        drop(state);

        dependents.iter().for_each(|scheduler| scheduler.wake());
        due.sort_by_key(|(awaited, ..)| -awaited);
        due.into_iter().for_each(|(awaited, callback, data)| self.call(callback, awaited, status, data));
        if status <= CL_COMPLETE {
            lock(&self.state).is_settled = true;
            self.settled.notify_all();
        }
        true
    }

    pub fn add_callback(&self, awaited: cl_int, callback: EventCallback, data: Address) {
        let mut state = lock(&self.state);
        let status = state.status;
        if status > awaited {
            return state.callbacks.push((awaited, callback, data));
        }
        drop(state);
        self.call(callback, awaited, status, data);
    }

    fn call(&self, callback: EventCallback, awaited: cl_int, status: cl_int, data: Address) {
        callback.call(self.address(), if status < 0 { status } else { awaited }, data);
    }
}
