//! Decides when a queue's commands run, and on which thread.
//!
//! A queue has a thread of its own, which gives the program a moment to enqueue more, so that launches share submits.
//! A program that waits runs the commands itself, which saves two changes of thread.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use opencl_sys::{CL_COMPLETE, CL_OUT_OF_HOST_MEMORY, cl_int};

use super::queue::{self, Command};
use super::{Event, lock};
use crate::status::Result;

const GRACE: Duration = Duration::from_micros(500);
const MAX_BATCH: usize = 256;
/// Past this, enqueueing waits for the device, so that a program which never does cannot fill its memory.
const MAX_PENDING: usize = 2048;
/// Vulkan drivers compile on the thread that launches, and some recurse deeply.
const STACK_BYTES: usize = 16 << 20;
const EXIT_PATIENCE: Duration = Duration::from_secs(10);

static IS_EXITING: AtomicBool = AtomicBool::new(false);
static WORKERS_RUNNING: AtomicUsize = AtomicUsize::new(0);

/// Lets the queues' threads leave the Vulkan driver before the process takes that apart.
pub extern "C" fn stop_all() {
    IS_EXITING.store(true, Ordering::SeqCst);
    let deadline = Instant::now() + EXIT_PATIENCE;
    while WORKERS_RUNNING.load(Ordering::SeqCst) > 0 && Instant::now() < deadline {
        thread::sleep(GRACE);
    }
}

#[derive(Default)]
pub struct Scheduler {
    state: Mutex<State>,
    for_worker: Condvar,
    batch_ended: Condvar,
}

#[derive(Default)]
struct State {
    pending: VecDeque<Command>,
    /// When the worker is to look at the pending commands, if they may have changed since anyone did.
    due: Option<Instant>,
    /// The worker waits with no timeout.
    is_asleep: bool,
    /// The one thread that is running a batch.
    runner: Option<ThreadId>,
    /// Of a command, until the program has been told. Later commands fail too: they might hand it wrong results.
    failure: Option<cl_int>,
    is_closed: bool,
}

type Guard<'s> = MutexGuard<'s, State>;

impl Scheduler {
    pub fn start() -> Result<Arc<Scheduler>> {
        let scheduler = Arc::<Scheduler>::default();
        let own = scheduler.clone();
        let spawned =
            thread::Builder::new().name("vulclan queue".into()).stack_size(STACK_BYTES).spawn(move || own.work());
        spawned.map(|_| scheduler).map_err(|_| CL_OUT_OF_HOST_MEMORY)
    }

    pub fn close(&self) {
        lock(&self.state).is_closed = true;
        self.for_worker.notify_one();
    }

    pub(super) fn push(self: &Arc<Self>, command: Command) {
        let mut state = lock(&self.state);
        state.pending.push_back(command);
        state.due.get_or_insert_with(|| Instant::now() + GRACE);
        if std::mem::take(&mut state.is_asleep) {
            self.for_worker.notify_one();
        }
        if state.pending.len() > MAX_PENDING && state.runner != Some(thread::current().id()) {
            match state.runner {
                Some(_) => drop(self.batch_ended.wait(state)),
                None => drop(self.run_ready(state)),
            }
        }
    }

    /// Has the pending commands looked at now.
    pub fn wake(&self) {
        let mut state = lock(&self.state);
        if !state.pending.is_empty() {
            state.due = Some(Instant::now());
            self.for_worker.notify_one();
        }
    }

    /// Runs commands until `event`, which is this queue's, has ended, or another thread must go on with them.
    pub fn help_until(self: &Arc<Self>, event: &Event) {
        while event.status() > CL_COMPLETE {
            let state = lock(&self.state);
            if state.runner.is_some() {
                drop(state);
                return self.wake();
            }
            if !self.run_ready(state).1 {
                return;
            }
        }
    }

    pub fn fail(&self, code: cl_int) {
        lock(&self.state).failure = Some(code);
    }

    pub fn failure(&self) -> Option<cl_int> {
        lock(&self.state).failure
    }

    pub fn forget_failure(&self, reported: cl_int) {
        if reported < 0 {
            lock(&self.state).failure.take_if(|code| *code == reported);
        }
    }

    fn work(self: &Arc<Self>) {
        let mut state = lock(&self.state);
        let mut was_busy = false;
        while !state.is_closed {
            let left =
                state.due.filter(|_| state.runner.is_none()).map(|due| due.saturating_duration_since(Instant::now()));
            state = match left {
                Some(Duration::ZERO) => {
                    WORKERS_RUNNING.fetch_add(1, Ordering::SeqCst);
                    state.is_closed |= IS_EXITING.load(Ordering::SeqCst);
                    let state = if state.is_closed { state } else { self.run_ready(state).0 };
                    WORKERS_RUNNING.fetch_sub(1, Ordering::SeqCst);
                    state
                }
                // Staying awake a little longer spares a busy program the cost of waking this thread.
                _ if left.is_some() || was_busy => {
                    self.for_worker.wait_timeout(state, left.unwrap_or(GRACE)).unwrap_or_else(PoisonError::into_inner).0
                }
                _ => {
                    state.is_asleep = true;
                    self.for_worker.wait(state).unwrap_or_else(PoisonError::into_inner)
                }
            };
            was_busy = left.is_some() || !state.is_asleep && !was_busy;
            state.is_asleep = false;
        }
    }

    /// Runs one batch, and tells whether there was any. No other thread is running one.
    fn run_ready<'s>(self: &'s Arc<Self>, mut state: Guard<'s>) -> (Guard<'s>, bool) {
        state.due = None;
        let batch = self.take_ready(&mut state.pending);
        if batch.is_empty() {
            return (state, false);
        }
        state.runner = Some(thread::current().id());
        drop(state);
        queue::run(batch, self);

        let mut state = lock(&self.state);
        state.runner = None;
        state.due = (!state.pending.is_empty()).then(Instant::now);
        if state.due.is_some() {
            self.for_worker.notify_one();
        }
        self.batch_ended.notify_all();
        (state, true)
    }

    fn take_ready(self: &Arc<Self>, pending: &mut VecDeque<Command>) -> Vec<Command> {
        let (mut batch, mut skipped) = (Vec::<Command>::new(), 0);
        while let Some(command) = pending.get(skipped).filter(|_| batch.len() < MAX_BATCH) {
            let is_ahead = |event: &_| batch.iter().rev().any(|earlier| Arc::ptr_eq(&earlier.event, event));
            let is_ready = (skipped == 0 || !command.waits_for_earlier)
                && command.waits.iter().all(|event| is_ahead(event) || event.has_ended_or_wakes(self));
            match (is_ready, command.holds_back_later) {
                (true, _) => batch.extend(pending.remove(skipped)),
                (false, true) => break,
                (false, false) => skipped += 1,
            }
        }
        batch
    }
}
