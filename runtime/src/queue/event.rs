//! Events: the state of a command, and who is to hear of its changes.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use vulclan_process::exit;
use vulclan_runner::lock;

use super::scheduler::Scheduler;
use crate::{Error, LaunchReport};

/// A waiter looks this often whether the device is lost, or the process has begun to exit.
const WAIT_SLICE: Duration = Duration::from_millis(100);

thread_local! {
    static IS_CALLING_BACK: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    Queued,
    Submitted,
    Running,
    Ended,
}

/// Why a command failed. Later commands of the same queue fail with it, until the program has seen the failure.
#[derive(Debug)]
pub struct Failure {
    pub cause: Cause,
    is_seen: AtomicBool,
}

#[derive(Clone, Debug)]
pub enum Cause {
    Error(Error),
    /// An event that the command waited for failed: with this error, or else by the program's wish.
    Dependency(Option<Error>),
    /// The program ended an event of its own with this code.
    Program(i32),
}

#[derive(Clone, Copy, Debug)]
pub struct Times {
    pub queued: Instant,
    pub submitted: Instant,
    pub started: Instant,
    pub ended: Instant,
}

/// It is given the event's failure, if there is one by then.
type Callback = Box<dyn FnOnce(Option<&Failure>) + Send>;

#[derive(Clone)]
pub struct Event(Arc<Inner>);

struct Inner {
    /// Absent for an event that the program ends itself.
    scheduler: Option<Weak<Scheduler>>,
    state: Mutex<State>,
    changed: Condvar,
    /// The program has learnt that it has ended.
    is_seen: AtomicBool,
}

struct State {
    progress: Progress,
    /// It has ended, and its callbacks have returned.
    is_settled: bool,
    times: Times,
    /// A failure may be known before the command ends.
    failure: Option<Arc<Failure>>,
    report: Option<Box<LaunchReport>>,
    callbacks: Vec<(Progress, Callback)>,
    dependents: Vec<Weak<Scheduler>>,
    waiters: usize,
}

/// A change in an event's progress whose callbacks have yet to run, and whose waiters have yet to be woken.
#[must_use]
pub(super) struct Notification {
    event: Event,
    callbacks: Vec<(Progress, Callback)>,
    failure: Option<Arc<Failure>>,
    has_ended: bool,
}

impl Failure {
    pub(super) fn new(cause: Cause) -> Arc<Failure> {
        Arc::new(Failure { cause, is_seen: AtomicBool::new(false) })
    }

    /// Absent if the program itself called the work off.
    pub fn error(&self) -> Option<&Error> {
        match &self.cause {
            Cause::Error(error) | Cause::Dependency(Some(error)) => Some(error),
            Cause::Dependency(None) | Cause::Program(_) => None,
        }
    }

    pub(super) fn is_seen(&self) -> bool {
        self.is_seen.load(Ordering::SeqCst)
    }
}

pub(super) fn is_calling_back() -> bool {
    IS_CALLING_BACK.get()
}

/// Runs a callback of the program. If the callback waits for an event, it does not wait for that event's callbacks,
/// since it may be one of them.
pub(super) fn call_back(work: impl FnOnce()) {
    let was_calling = IS_CALLING_BACK.replace(true);
    work();
    IS_CALLING_BACK.set(was_calling);
}

impl Event {
    fn new(scheduler: Option<Weak<Scheduler>>, progress: Progress) -> Event {
        let now = Instant::now();
        let state = State {
            progress,
            is_settled: false,
            times: Times { queued: now, submitted: now, started: now, ended: now },
            failure: None,
            report: None,
            callbacks: Vec::new(),
            dependents: Vec::new(),
            waiters: 0,
        };
        Event(Arc::new(Inner {
            scheduler,
            state: Mutex::new(state),
            changed: Condvar::new(),
            is_seen: AtomicBool::new(false),
        }))
    }

    pub(super) fn queued(scheduler: &Arc<Scheduler>) -> Event {
        Event::new(Some(Arc::downgrade(scheduler)), Progress::Queued)
    }

    /// An event that belongs to no queue, and is ended with [`Event::end_manually`].
    pub fn manual() -> Event {
        Event::new(None, Progress::Submitted)
    }

    /// Ends the event. Returns false if it had ended already.
    pub fn end_manually(&self, failure: Option<i32>) -> bool {
        let notification = self
            .change(Progress::Ended, |state| state.failure = failure.map(|code| Failure::new(Cause::Program(code))));
        notification.map(Notification::deliver).is_some()
    }

    pub(super) fn is_of(&self, scheduler: &Arc<Scheduler>) -> bool {
        self.0.scheduler.as_ref().is_some_and(|own| std::ptr::eq(own.as_ptr(), &**scheduler))
    }

    pub(super) fn shares_queue_with(&self, other: &Event) -> bool {
        self.0.scheduler.as_ref().zip(other.0.scheduler.as_ref()).is_some_and(|(own, other)| own.ptr_eq(other))
    }

    pub(super) fn scheduler(&self) -> Option<Arc<Scheduler>> {
        self.0.scheduler.as_ref()?.upgrade()
    }

    pub(crate) fn progress(&self) -> Progress {
        lock(&self.0.state).progress
    }

    pub(super) fn failure(&self) -> Option<Arc<Failure>> {
        lock(&self.0.state).failure.clone()
    }

    pub(super) fn is_watched(&self) -> bool {
        let state = lock(&self.0.state);
        state.waiters + state.callbacks.len() + state.dependents.len() > 0
    }

    /// Makes the event's queue start its commands now, if this one is still queued.
    pub(super) fn flush_its_queue(&self) {
        self.scheduler().filter(|_| self.progress() == Progress::Queued).iter().for_each(Scheduler::flush);
    }

    /// Runs its queue's commands on this thread until it has ended, or another thread must go on with them.
    fn drive(&self) {
        self.scheduler().filter(|_| self.progress() < Progress::Ended).iter().for_each(|own| own.drive(Some(self)));
    }

    /// Whether the event has ended. Unlike [`Event::status`], this does not mark a failure as seen.
    pub fn has_ended(&self) -> bool {
        // While the process exits, the queue's thread starts nothing, so this thread must run the commands.
        if exit::is_exiting() {
            self.drive();
        }
        self.note_if_ended(self.progress() == Progress::Ended)
    }

    fn note_if_ended(&self, has_ended: bool) -> bool {
        if has_ended {
            self.0.is_seen.store(true, Ordering::Release);
        }
        has_ended
    }

    /// Whether the program has waited for it, or has learnt of its end in another way. What it enqueues from then on comes later.
    pub fn is_known_to_have_ended(&self) -> bool {
        self.0.is_seen.load(Ordering::Acquire)
    }

    /// Whether it is one that the program has yet to end.
    pub fn waits_for_the_program(&self) -> bool {
        self.0.scheduler.is_none() && self.progress() < Progress::Ended
    }

    pub fn is(&self, other: &Event) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The status to report to the program. This marks a failure as seen, which lets the queue's later commands run.
    pub fn status(&self) -> Result<Progress, Arc<Failure>> {
        if !self.has_ended() {
            return Ok(self.progress().min(Progress::Running));
        }
        let failure = self.failure().inspect(|failure| failure.is_seen.store(true, Ordering::SeqCst));
        failure.map_or(Ok(Progress::Ended), Err)
    }

    pub fn wait(&self) -> Result<(), Arc<Failure>> {
        self.wait_without_status();
        self.status().map(drop)
    }

    pub(crate) fn wait_without_status(&self) {
        let is_calling_back = is_calling_back();
        let is_over = |state: &State| state.is_settled || is_calling_back && state.progress == Progress::Ended;
        let mut state = lock(&self.0.state);
        state.waiters += 1;
        while !is_over(&state) {
            drop(state);
            self.drive();
            let waited = self.0.changed.wait_timeout_while(lock(&self.0.state), WAIT_SLICE, |state| !is_over(state));
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        state.waiters -= 1;
        self.note_if_ended(true);
    }

    /// Absent unless it has ended well.
    pub fn times(&self) -> Option<Times> {
        let state = lock(&self.0.state);
        (self.note_if_ended(state.progress == Progress::Ended) && state.failure.is_none()).then_some(state.times)
    }

    /// There is a report only if the command succeeded and had no [`super::OnEnd`] to receive it.
    pub fn take_report(&self) -> Option<LaunchReport> {
        lock(&self.0.state).report.take().map(|report| *report)
    }

    /// Calls back when the event has come this far, which may be at once.
    pub fn on(&self, progress: Progress, callback: impl FnOnce(Option<&Failure>) + Send + 'static) {
        let mut state = lock(&self.0.state);
        if state.progress < progress {
            return state.callbacks.push((progress, Box::new(callback)));
        }
        let has_ended = self.note_if_ended(state.progress == Progress::Ended);
        let failure = state.failure.clone().filter(|_| has_ended);
        drop(state);
        call_back(|| callback(failure.as_deref()));
    }

    /// Whether a command of `scheduler` that waits for this event may start. If not, the scheduler is woken when that
    /// changes.
    pub(super) fn is_ahead_or_subscribe(&self, scheduler: &Arc<Scheduler>) -> bool {
        let mut state = lock(&self.0.state);
        if self.is_of(scheduler) {
            return state.progress > Progress::Queued;
        }
        let is_known = state.dependents.iter().any(|known| std::ptr::eq(known.as_ptr(), &**scheduler));
        if state.progress < Progress::Ended && !is_known {
            state.dependents.push(Arc::downgrade(scheduler));
        }
        state.progress == Progress::Ended
    }

    pub(super) fn submit(&self) -> Option<Notification> {
        self.change(Progress::Submitted, |state| state.times.submitted = Instant::now())
    }

    /// Records a failure now. The event still ends in its turn.
    pub(super) fn set_failure(&self, failure: Arc<Failure>) {
        lock(&self.0.state).failure = Some(failure);
    }

    pub(super) fn start(&self) -> Option<Notification> {
        self.change(Progress::Running, |_| {})
    }

    /// Records when the command ran, and returns its end. The start is moved to be no earlier than `earliest` or the
    /// command's submission.
    pub(super) fn set_time(&self, report: &LaunchReport, earliest: Instant) -> Instant {
        let times = &mut lock(&self.0.state).times;
        times.started = report.started.max(times.submitted).max(earliest);
        times.ended = (report.started + report.elapsed).max(times.started);
        times.ended
    }

    pub(super) fn end(&self, report: Option<Box<LaunchReport>>) -> Option<Notification> {
        self.change(Progress::Ended, |state| state.report = report)
    }

    /// Gives nothing if the event had come this far already.
    fn change(&self, progress: Progress, update: impl FnOnce(&mut State)) -> Option<Notification> {
        let mut state = lock(&self.0.state);
        if state.progress >= progress {
            return None;
        }
        state.progress = progress;
        update(&mut state);
        let has_ended = progress == Progress::Ended;
        let callbacks: Vec<_> = state.callbacks.extract_if(.., |(awaited, _)| *awaited <= progress).collect();
        let failure = state.failure.clone().filter(|_| has_ended);
        let dependents = if has_ended { std::mem::take(&mut state.dependents) } else { Vec::new() };
        // A callback on another thread may wait for this event, while one on this thread waits for that.
        let has_waiters = has_ended && state.waiters > 0 && !callbacks.is_empty();
        drop(state);
        if has_waiters {
            self.0.changed.notify_all();
        }
        dependents.iter().filter_map(Weak::upgrade).for_each(|scheduler| scheduler.wake());
        Some(Notification { event: self.clone(), callbacks, failure, has_ended })
    }
}

impl Notification {
    pub fn has_callbacks(&self) -> bool {
        !self.callbacks.is_empty()
    }

    pub fn deliver(mut self) {
        self.event.note_if_ended(self.has_ended && self.has_callbacks());
        self.callbacks.sort_by_key(|(awaited, _)| *awaited);
        self.callbacks.into_iter().for_each(|(_, callback)| call_back(|| callback(self.failure.as_deref())));
        if self.has_ended {
            let mut state = lock(&self.event.0.state);
            state.is_settled = true;
            let has_waiters = state.waiters > 0;
            drop(state);
            if has_waiters {
                self.event.0.changed.notify_all();
            }
        }
    }
}
