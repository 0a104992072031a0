//! Decides when a queue's commands start, and on which thread.
//!
//! One thread at a time drives the queue, and holds no lock while it does. The queue has a thread of its own for that,
//! which gives the program a moment to enqueue more, so that commands share submits. A program that waits drives the
//! queue itself, which saves two changes of thread.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use vulclan_process::exit::{self, Busy};
use vulclan_process::signals::without_signals;
use vulclan_runner::{STACK_BYTES, lock, trim};

use super::driver::{Driver, Finished};
use super::event::{Notification, is_calling_back};
use super::pending::{Pending, Waiting};
use super::{Event, Progress};
use crate::engine::Engine;
use crate::{Error, ErrorKind, Result};

/// How long a command waits for others to share its submit.
const BATCHING_DELAY: Duration = Duration::from_micros(500);
/// This many commands make a submit worth its cost, so they start without delay.
const FULL_BATCH: usize = 128;
/// The most commands that may wait in the executor.
const MAX_BATCH: usize = 256;
const MAX_PENDING: usize = 2048;
/// While the device is busy, new commands are looked for at least this often.
const MAX_PATIENCE: Duration = Duration::from_millis(5);

pub struct Scheduler {
    engine: Arc<dyn Engine>,
    state: Mutex<State>,
    for_worker: Condvar,
    for_throttled: Condvar,
}

struct State {
    pending: Pending,
    /// When the pending commands are to be looked at, if they may have changed since anyone did.
    due: Option<Instant>,
    /// The thread that drives the queue.
    owner: Option<ThreadId>,
    /// The owner takes the driver out for each step. It puts it back before any callback, since a callback may wait,
    /// and so drive the queue itself.
    driver: Option<Box<Driver>>,
    /// The changes that the program has yet to hear of, oldest first. A waiting thread delivers them up to its own
    /// event, and leaves the rest to the queue's thread.
    undelivered: VecDeque<Undelivered>,
    /// Held from when a command starts until its end has been delivered. An exiting process waits for it to be
    /// released.
    busy: Option<Busy>,
    /// The worker waits with no timeout.
    is_asleep: bool,
    is_throttling: bool,
    is_closed: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Waiter,
    Worker { is_due: bool },
}

enum Undelivered {
    Progress(Notification),
    End(Finished),
}

type Guard<'s> = MutexGuard<'s, State>;

impl Scheduler {
    pub fn start(engine: &Arc<dyn Engine>) -> Result<Arc<Scheduler>> {
        let state = State {
            pending: Pending::default(),
            due: None,
            owner: None,
            driver: Some(Driver::new(engine)),
            undelivered: VecDeque::new(),
            busy: None,
            is_asleep: false,
            is_throttling: false,
            is_closed: false,
        };
        let scheduler = Arc::new(Scheduler {
            engine: engine.clone(),
            state: Mutex::new(state),
            for_worker: Condvar::new(),
            for_throttled: Condvar::new(),
        });
        let own = scheduler.clone();
        let builder = thread::Builder::new().name("vulclan queue".into()).stack_size(STACK_BYTES);
        let spawned = without_signals(|| builder.spawn(move || own.work()));
        spawned
            .map(|_| scheduler)
            .map_err(|error| Error::new(ErrorKind::Limit, format!("cannot start a thread: {error}")))
    }

    pub fn close(&self) {
        lock(&self.state).is_closed = true;
        self.for_worker.notify_one();
    }

    /// No other thread's command comes between these, and none of them starts before all are there.
    pub fn push(&self, commands: impl IntoIterator<Item = Waiting>) {
        let mut state = lock(&self.state);
        let had_few = state.pending.backlog() < FULL_BATCH;
        commands.into_iter().for_each(|waiting| state.pending.push(waiting));
        if had_few && state.pending.backlog() >= FULL_BATCH {
            return self.make_due(&mut state);
        }
        state.due.get_or_insert_with(|| Instant::now() + BATCHING_DELAY);
        if std::mem::take(&mut state.is_asleep) {
            self.for_worker.notify_one();
        }
    }

    fn make_due(&self, state: &mut State) {
        if state.pending.backlog() > 0 {
            state.due = Some(Instant::now());
            self.for_worker.notify_one();
        }
    }

    /// The caller may hold a lock that a callback needs, so it does not drive the queue.
    pub fn throttle(&self, must_not_wait: impl Fn() -> bool) {
        let mut state = lock(&self.state);
        while state.pending.backlog() > MAX_PENDING && !must_not_wait() && !exit::is_exiting() {
            self.make_due(&mut state);
            state.is_throttling = true;
            state = self.for_throttled.wait_timeout(state, MAX_PATIENCE).unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    pub fn flush(self: &Arc<Self>) {
        // While the process exits, the queue's thread starts nothing, but the program's exit handlers may still
        // enqueue.
        if exit::is_exiting() { self.drive(None) } else { self.make_due(&mut lock(&self.state)) }
    }

    /// Called when an event that one of the commands waits for has ended.
    pub fn wake(&self) {
        let mut state = lock(&self.state);
        state.pending.forget_blocked();
        self.make_due(&mut state);
    }

    /// Drives the queue until `awaited` has ended, nothing can run, or it turns out that another thread must.
    pub fn drive(self: &Arc<Self>, awaited: Option<&Event>) {
        self.drive_visiting(awaited, &mut Vec::new());
    }

    /// `visited` are the queues that this thread has found to be held up.
    fn drive_visiting(self: &Arc<Self>, awaited: Option<&Event>, visited: &mut Vec<Arc<Scheduler>>) {
        let mut state = lock(&self.state);
        let this_thread = thread::current().id();
        if state.owner.is_some_and(|owner| owner != this_thread) || state.driver.is_none() {
            return self.make_due(&mut state);
        }
        // No other thread can be relied on in two cases: in a callback, this may be the queue's own thread, and at exit
        // that thread starts nothing.
        let is_alone = is_calling_back() || exit::is_exiting();
        let outer_owner = state.owner.replace(this_thread);
        let mut has_work = true;
        while has_work && awaited.is_none_or(|event| event.progress() < Progress::Ended) {
            (state, has_work) = match state.undelivered.front() {
                // The waiter may hold a lock that the callbacks of later commands take.
                Some(Undelivered::Progress(_)) if !is_alone => (state, false),
                Some(_) => (self.deliver(state), true),
                None => self.step(state, Role::Waiter),
            };
        }
        state.owner = outer_owner;
        if state.busy.is_some() || state.due.is_some() || state.is_closed {
            self.for_worker.notify_one();
        }
        if !has_work && is_alone {
            let obstacles = state.pending.obstacles();
            drop(state);
            visited.push(self.clone());
            for event in obstacles {
                let is_new = |other: &Arc<Scheduler>| !visited.iter().any(|known| Arc::ptr_eq(known, other));
                event.scheduler().filter(is_new).inspect(|other| other.drive_visiting(Some(&event), visited));
            }
        }
    }

    fn work(self: Arc<Self>) {
        let mut state = lock(&self.state);
        let mut stays_awake = false;
        while !(state.is_closed && state.pending.is_empty() && state.busy.is_none() && state.owner.is_none()) {
            let left = state.due.map(|due| due.saturating_duration_since(Instant::now()));
            let guard = (state.owner.is_none() && left == Some(Duration::ZERO)).then(Busy::enter).flatten();
            if guard.is_some() || state.owner.is_none() && state.busy.is_some() {
                let guard = guard.unwrap_or_else(Busy::regardless);
                state.owner = Some(thread::current().id());
                let is_due = left == Some(Duration::ZERO) && !exit::is_exiting();
                if state.undelivered.is_empty() {
                    state = self.step(state, Role::Worker { is_due }).0;
                }
                // From here on `state.busy` holds off the exit. A callback that calls `exit` could not release this
                // guard.
                drop(guard);
                while !state.undelivered.is_empty() {
                    state = self.deliver(state);
                }
                state.owner = None;
                stays_awake = true;
                continue;
            }
            // Staying awake a little longer spares a busy program the cost of waking this thread.
            state = match left.filter(|left| !left.is_zero()).or(stays_awake.then_some(BATCHING_DELAY)) {
                Some(timeout) => self.for_worker.wait_timeout(state, timeout).unwrap_or_else(PoisonError::into_inner).0,
                None => {
                    state.is_asleep = true;
                    self.for_worker.wait(state).unwrap_or_else(PoisonError::into_inner)
                }
            };
            stays_awake = left.is_some_and(|left| !left.is_zero()) || !stays_awake;
            state.is_asleep = false;
        }
        drop(state);
        // This may be the last reference to the device.
        match Busy::enter() {
            Some(_busy) => drop(self),
            None => std::mem::forget(self),
        }
    }

    /// Delivers the oldest change to the program, with the lock released.
    fn deliver<'s>(self: &'s Arc<Self>, mut state: Guard<'s>) -> Guard<'s> {
        let undelivered = state.undelivered.pop_front();
        drop(state);
        exit::calling_back(&|| self.wind_down(), || {
            let notification = undelivered.and_then(|change| match change {
                Undelivered::Progress(notification) => Some(notification),
                Undelivered::End(finished) => finished.end(),
            });
            notification.into_iter().for_each(Notification::deliver);
        });

        let mut state = lock(&self.state);
        if state.undelivered.is_empty() && state.driver.as_ref().is_some_and(|driver| driver.executor.is_idle()) {
            trim(&mut state.undelivered);
            state.busy = None;
        }
        state
    }

    /// Finishes the commands that the device already has. The owner calls this when the process exits from a callback.
    fn wind_down(self: &Arc<Self>) {
        let mut state = lock(&self.state);
        let mut has_work = true;
        while has_work {
            (state, has_work) = self.step(state, Role::Worker { is_due: false });
        }
        state.busy = None;
    }

    /// Starts what is ready and due, and lets the executor go on. Tells whether there was anything to do.
    fn step<'s>(self: &'s Arc<Self>, mut state: Guard<'s>, role: Role) -> (Guard<'s>, bool) {
        let mut driver = state.driver.take().expect("the owner finds the driver");
        let mut notifications = Vec::new();
        let room = MAX_BATCH.saturating_sub(driver.executor.backlog());
        let mut ready = Vec::new();
        if role != (Role::Worker { is_due: false }) && room > 0 {
            let is_lost = self.engine.vulkan().is_some_and(|device| device.is_lost());
            ready =
                state.pending.take_ready(|event| event.is_ahead_or_subscribe(self), room, is_lost, &mut notifications);
            state.due = (state.pending.backlog() > 0).then(Instant::now);
            if std::mem::take(&mut state.is_throttling) {
                self.for_throttled.notify_all();
            }
        }
        if ready.is_empty() && driver.executor.is_idle() {
            state.driver = Some(driver);
            return (state, false);
        }
        state.busy.get_or_insert_with(Busy::regardless);
        let due = state.due.filter(|_| room > 0 && !exit::is_exiting());
        drop(state);

        ready.into_iter().for_each(|waiting| driver.start(waiting));
        notifications.extend(driver.mark_oldest_running());
        notifications.retain(Notification::has_callbacks);
        // Pending callbacks must not wait for the device. Otherwise we wait for a fraction of the time that the running
        // commands have taken so far, which bounds the delay for a command that is enqueued meanwhile.
        let patience = match due {
            _ if !notifications.is_empty() => Duration::ZERO,
            Some(due) => due.saturating_duration_since(Instant::now()),
            // A short timeout costs microseconds to set, and the waiter's own commands have all been started.
            None if role == Role::Waiter => MAX_PATIENCE,
            None => (driver.last_change.elapsed() / 8).clamp(BATCHING_DELAY, MAX_PATIENCE),
        };
        let finished = driver.advance(patience);

        let mut state = lock(&self.state);
        state.driver = Some(driver);
        state.undelivered.extend(
            notifications.into_iter().map(Undelivered::Progress).chain(finished.into_iter().map(Undelivered::End)),
        );
        (state, true)
    }
}
