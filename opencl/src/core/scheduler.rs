//! Decides when a queue's commands run, and on which thread.
//!
//! A queue has a thread of its own, which gives the program a moment to enqueue more, so that launches share submits.
//! A program that waits runs the commands itself, which saves two changes of thread.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use opencl_sys::{CL_COMPLETE, CL_OUT_OF_HOST_MEMORY, cl_int};

use super::queue::{self, Command};
use super::{Event, lock};
use crate::abi::callback;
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
    /// One thread at a time runs a batch.
    is_running: bool,
    /// How many of the first pending commands are known to wait for events.
    blocked: usize,
    failure: Option<Arc<Failure>>,
    is_closed: bool,
}

impl State {
    /// The commands that may be able to run.
    fn backlog(&self) -> usize {
        let is_held = self.blocked > 0 && self.pending[self.blocked - 1].holds_back_later;
        if is_held { 0 } else { self.pending.len() - self.blocked }
    }
}

/// Until the program has seen a command's failure, later commands share it: they might hand over wrong results.
pub struct Failure {
    pub code: cl_int,
    pub is_seen: AtomicBool,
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
        // The caller may hold a lock that a callback needs, so it neither runs commands nor waits for a callback.
        while state.backlog() > MAX_PENDING && !callback::any_is_running() && !state.is_closed {
            state.due = Some(Instant::now());
            self.for_worker.notify_one();
            state = self.batch_ended.wait_timeout(state, GRACE).unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    /// Has the pending commands looked at now.
    pub fn flush(&self) {
        let mut state = lock(&self.state);
        if state.backlog() > 0 {
            state.due = Some(Instant::now());
            self.for_worker.notify_one();
        }
    }

    /// An event that a command waits for has ended.
    pub fn wake(&self) {
        lock(&self.state).blocked = 0;
        self.flush();
    }

    /// Runs commands until `event`, which is this queue's, has ended, or another thread must go on with them.
    pub fn help_until(self: &Arc<Self>, event: &Event) {
        while event.status() > CL_COMPLETE {
            let state = lock(&self.state);
            if state.is_running {
                drop(state);
                return self.flush();
            }
            if !self.run_ready(state, Some(event)).1 {
                return;
            }
        }
    }

    pub fn fail(&self, code: cl_int) -> Arc<Failure> {
        lock(&self.state).failure.insert(Arc::new(Failure { code, is_seen: AtomicBool::new(false) })).clone()
    }

    pub fn unseen_failure(&self) -> Option<Arc<Failure>> {
        lock(&self.state).failure.clone().filter(|failure| !failure.is_seen.load(Ordering::SeqCst))
    }

    fn work(self: &Arc<Self>) {
        let mut state = lock(&self.state);
        let mut was_busy = false;
        while !state.is_closed {
            let left = state.due.filter(|_| !state.is_running).map(|due| due.saturating_duration_since(Instant::now()));
            state = match left {
                Some(Duration::ZERO) => {
                    WORKERS_RUNNING.fetch_add(1, Ordering::SeqCst);
                    state.is_closed |= IS_EXITING.load(Ordering::SeqCst);
                    let state = if state.is_closed { state } else { self.run_ready(state, None).0 };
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
    fn run_ready<'s>(self: &'s Arc<Self>, mut state: Guard<'s>, awaited: Option<&Event>) -> (Guard<'s>, bool) {
        state.due = None;
        let batch = self.take_ready(&mut state, awaited);
        if batch.is_empty() {
            return (state, false);
        }
        state.is_running = true;
        drop(state);
        queue::run(batch, self);

        let mut state = lock(&self.state);
        state.is_running = false;
        state.due = (state.backlog() > 0).then(Instant::now);
        if state.due.is_some() {
            self.for_worker.notify_one();
        }
        self.batch_ended.notify_all();
        (state, true)
    }

    /// A batch ends with the `awaited` command, so that whoever waits for that need not run the rest.
    fn take_ready(self: &Arc<Self>, state: &mut State, awaited: Option<&Event>) -> Vec<Command> {
        let mut batch = Vec::<Command>::new();
        let is_awaited = |command: &Command| awaited.is_some_and(|awaited| std::ptr::eq(awaited, &**command.event));
        while state.backlog() > 0 && batch.len() < MAX_BATCH && !batch.last().is_some_and(is_awaited) {
            let command = &state.pending[state.blocked];
            let is_ahead = |event: &_| batch.iter().rev().any(|earlier| Arc::ptr_eq(&earlier.event, event));
            let is_ready = (state.blocked == 0 || !command.waits_for_earlier)
                && command.waits.iter().all(|event| is_ahead(event) || event.has_ended_or_wakes(self));
            match is_ready {
                true => batch.extend(state.pending.remove(state.blocked)),
                false => state.blocked += 1,
            }
        }
        batch
    }
}
