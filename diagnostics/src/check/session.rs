//! The checks of one process. It chooses the launches, shows each distinct fault once, and keeps the counts.

use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};
use vulclan_interp::{Fault, WorkItem};
use vulclan_ir::launch::Launch;
use vulclan_runtime::{Check, Job, Program, Verdict, Watcher, is_mismatch, lock};

use super::case::{self, CaseFile};
use super::draw::Sources;
use super::progress::Progress;
use super::{Counts, FAILED_CALL, Finding, MISMATCH, Selection, Summary, Suppressions, UNORDERED};
use crate::journal;
use crate::source::UNNAMED;
use crate::text::{counted, kernel_name, printable};

#[derive(Default)]
pub struct Settings {
    pub selection: Selection,
    pub suppressions: Suppressions,
    pub cases: Option<Cases>,
    pub has_no_sanitizer: bool,
    /// An OpenCL call that fails is a finding. Many programs make such calls on purpose, to learn what a driver offers.
    pub reports_calls: bool,
    /// Where the counts and the findings go, for the process that has started this one.
    pub journal: Option<PathBuf>,
    /// Is called if a failed check cannot be put there.
    pub on_lost_verdict: Option<fn()>,
    /// This is another's program, whose launches must run whatever is found.
    pub is_guest: bool,
}

pub enum Cases {
    /// For each launch with a new finding.
    InFolder(PathBuf),
    /// For the only launch.
    As(CaseFile),
}

pub struct Session {
    settings: Settings,
    state: Mutex<State>,
}

struct State {
    /// A forked child starts afresh.
    process: u32,
    launches: u64,
    /// By their symbols.
    kernels: FxHashMap<String, Kernel>,
    summary: Summary,
    /// What the journal has not been given yet.
    unsent: Summary,
    next_sending: Instant,
    /// The process is exiting, so nothing may wait to be sent.
    is_closed: bool,
    spent: Duration,
    /// The kernels that the user knows to be inconclusive.
    explained: FxHashSet<String>,
    unsaved: Option<String>,
    progress: Progress,
}

struct Kernel {
    name: String,
    is_selected: bool,
    launches: u64,
}

impl State {
    fn new() -> State {
        State {
            process: std::process::id(),
            launches: 0,
            kernels: FxHashMap::default(),
            summary: Summary::default(),
            unsent: Summary::default(),
            next_sending: Instant::now(),
            is_closed: false,
            spent: Duration::ZERO,
            explained: FxHashSet::default(),
            unsaved: None,
            progress: Progress::new(),
        }
    }

    /// Tells whether it is new.
    fn add(&mut self, finding: &Finding) -> bool {
        self.unsent.add_finding(finding);
        self.summary.add_finding(finding)
    }

    fn add_suppressed(&mut self, count: u64) {
        self.summary.suppressed += count;
        self.unsent.suppressed += count;
    }
}

impl Session {
    pub fn new(settings: Settings) -> Session {
        Session { settings, state: Mutex::new(State::new()) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        if state.process != std::process::id() {
            *state = State::new();
        }
        state
    }

    fn say(&self, message: impl Display) {
        let prefix = if self.settings.is_guest { "vulclan: " } else { "" };
        _ = std::io::stderr().write_all(printable(&format!("{prefix}{message}\n")).as_bytes());
    }

    fn say_failure(&self, message: impl Display) {
        self.say(format_args!("{}: {message}", if self.settings.is_guest { "check failed" } else { "error" }));
    }

    /// Numbers a launch as it is enqueued, and leaves it unchecked unless it is selected.
    pub fn admit(&self, job: &mut Job) {
        let selection = &self.settings.selection;
        let state = &mut *self.state();
        if !state.kernels.contains_key(job.kernel_name()) {
            let name = kernel_name(job.kernel_name());
            let is_selected = selection.has_kernel(&name) || selection.has_kernel(job.kernel_name());
            state.kernels.insert(job.kernel_name().to_owned(), Kernel { name, is_selected, launches: 0 });
        }
        let kernel = state.kernels.get_mut(job.kernel_name()).expect("it has just been added");
        kernel.launches += 1;
        state.launches += 1;
        job.number = state.launches;
        let has_time = selection.budget.is_none_or(|budget| state.spent < budget);
        if !(kernel.is_selected && selection.has_launch(job.number, kernel.launches) && has_time) {
            job.skip_check();
            let counts = Counts { skipped: 1, ..Counts::default() };
            state.summary.add_counts(&kernel.name, &counts);
            state.unsent.add_counts(&kernel.name, &counts);
            self.send(state, false);
        }
    }

    /// `commands` are the names of the two: kernels, or kinds of transfer.
    pub fn report_unordered(&self, commands: [&str; 2], message: String) {
        let subject = format!("{} and {}", commands[0].min(commands[1]), commands[0].max(commands[1]));
        self.report_of_host(UNORDERED, &commands, subject, message);
    }

    pub fn report_failed_call(&self, call: &str, error: &str) {
        if self.settings.reports_calls {
            self.report_of_host(
                FAILED_CALL,
                &[call],
                format!("{call} with {error}"),
                format!("{call} failed with {error}"),
            );
        }
    }

    /// A fault outside any launch. A suppression may give any of `names`.
    fn report_of_host(&self, kind: &str, names: &[&str], subject: String, message: String) {
        let mut state = self.state();
        if names.iter().any(|name| self.settings.suppressions.cover(kind, name, &[])) {
            return state.add_suppressed(1);
        }
        let finding = Finding { kind: kind.into(), kernel: subject, message, occurrences: 1, ..Finding::default() };
        let is_new = state.add(&finding);
        if is_new {
            self.say_failure(&finding.message);
        }
        self.send(&mut state, is_new);
    }

    pub fn sanitizes(&self) -> bool {
        !self.settings.has_no_sanitizer
    }

    pub fn summary(&self) -> Summary {
        self.state().summary.clone()
    }

    /// Why the case that was asked for could not be written.
    pub fn unsaved_case(&self) -> Option<String> {
        self.state().unsaved.clone()
    }

    /// For the end of a program. The closing count goes to the journal, or with none to the user.
    pub fn close(&self) {
        // In a forked child, a thread that is gone may hold the lock.
        let Some(mut state) = (0..100)
            .find_map(|_| self.state.try_lock().inspect_err(|_| std::thread::sleep(journal::PATIENCE / 10)).ok())
        else {
            return;
        };
        if state.process == std::process::id() {
            state.is_closed = true;
            self.send(&mut state, true);
            if self.settings.journal.is_none() {
                self.say(&state.summary);
            }
        }
    }

    fn send(&self, state: &mut State, is_urgent: bool) {
        let Some(path) = &self.settings.journal else { return };
        if !is_urgent && !state.is_closed && Instant::now() < state.next_sending {
            return;
        }
        state.next_sending = Instant::now() + journal::PATIENCE;
        let unsent = std::mem::take(&mut state.unsent);
        let line = serde_json::to_string(&unsent).expect("a summary is plain data") + "\n";
        if let Err(error) = journal::append(path, line.as_bytes())
            && !unsent.findings.is_empty()
            && is_urgent
        {
            self.say(format_args!(
                "cannot record that the check failed ({error}), so this program will end with code 1"
            ));
            self.settings.on_lost_verdict.iter().for_each(|fail| fail());
        }
    }

    /// Tells whether any is new.
    fn add_faults(&self, state: &mut State, check: &Check, common: &Finding, faults: &[Fault]) -> bool {
        let mut sources = Sources::new(check.program, &check.launch.interface.name);
        let mut has_new = false;
        for fault in faults {
            let mut places = |item: &WorkItem| item.trace.0.iter().map(|line| sources.place(line)).collect::<Vec<_>>();
            let finding = Finding {
                kind: fault.kind.name().into(),
                message: fault.to_string(),
                trace: places(&fault.item),
                other_trace: fault.other.as_ref().map(places).unwrap_or_default(),
                occurrences: fault.count,
                ..common.clone()
            };
            if state.add(&finding) {
                has_new = true;
                let launch = finding.launch.map(|number| format!(" in launch {number}")).unwrap_or_default();
                let note = format!("{}, {}{launch}", finding.kind, counted(fault.count, "time"));
                self.say_failure(format_args!("kernel `{}`: {fault}\n{}\n", finding.kernel, sources.draw(fault, note)));
            }
        }
        has_new
    }

    fn save(&self, state: &mut State, check: &Check, has_new_finding: bool) {
        match &self.settings.cases {
            Some(Cases::InFolder(folder)) if has_new_finding => match case::save_in(check, folder) {
                Ok(path) => self.say(format_args!("the launch is saved as {}", path.display())),
                Err(error) => self.say(format_args!("cannot save the launch in {}: {error}", folder.display())),
            },
            Some(Cases::As(file)) => {
                state.unsaved = case::save_as(check, file)
                    .err()
                    .map(|error| format!("cannot save {}: {error}", file.path.display()));
            }
            _ => {}
        }
    }
}

impl Watcher for Session {
    fn time_left(&self) -> Duration {
        self.settings.selection.budget.map_or(Duration::MAX, |budget| budget.saturating_sub(self.state().spent))
    }

    fn keeps_cases(&self) -> bool {
        self.settings.cases.is_some()
    }

    fn lets_launches_go_on(&self) -> bool {
        self.settings.is_guest
    }

    fn suppresses(&self, program: &Program, kernel: &str, fault: &Fault) -> bool {
        let main = program.main_file(kernel);
        let lines = fault.item.trace.0.iter().chain(fault.other.iter().flat_map(|other| &other.trace.0));
        let places: Vec<_> =
            lines.map(|line| (line.file.as_deref().or(main.as_deref()).unwrap_or(UNNAMED), line.number)).collect();
        self.settings.suppressions.cover(fault.kind.name(), &kernel_name(kernel), &places)
    }

    fn suppresses_mismatch(&self, kernel: &str) -> bool {
        self.settings.suppressions.cover(MISMATCH, &kernel_name(kernel), &[])
    }

    fn progress(&self, launch: &Launch, number: u64, done: f64) {
        lock(&self.state).progress.draw(|| kernel_name(&launch.interface.name), number, done);
    }

    fn report(&self, check: &Check) {
        let state = &mut *self.state();
        state.spent += check.elapsed;
        state.add_suppressed(check.suppressed_faults);
        state.progress.end_launch(|| state.summary.launches());
        let kernel = kernel_name(&check.launch.interface.name);
        let launch = Some(check.number).filter(|&number| number > 0);
        let common = Finding { kernel: kernel.clone(), launch, occurrences: 1, launches: 1, ..Finding::default() };
        let mut counts = Counts::default();
        let mut has_new_finding = false;
        let mut doubt = None;
        match check.verdict {
            Verdict::Skipped => counts.skipped = 1,
            Verdict::Faulty { faults, printed } => {
                counts.faulty = 1;
                // A guest's launch goes on, and prints for itself.
                if !self.settings.is_guest {
                    _ = std::io::stdout().write_all(printed.as_bytes());
                }
                has_new_finding = self.add_faults(state, check, &common, faults);
            }
            Verdict::Compared(comparison) if is_mismatch(comparison) => {
                counts.faulty = 1;
                has_new_finding =
                    state.add(&Finding { kind: MISMATCH.into(), message: comparison.to_string(), ..common });
                if has_new_finding {
                    self.say_failure(format_args!("kernel `{kernel}`: {comparison}"));
                }
            }
            Verdict::Compared(comparison) if comparison.is_conclusive() => counts.passed = 1,
            Verdict::Compared(comparison) => {
                doubt = Some(format!("is {}", comparison.to_string().lines().next().unwrap_or_default()))
            }
            Verdict::GaveUp(error) => doubt = Some(format!("was not checked: {error}")),
            Verdict::Suppressed => {
                doubt = Some("has a fault that is suppressed, and its results are not compared".into())
            }
        }
        if let Some(doubt) = doubt {
            counts.inconclusive = 1;
            if self.settings.is_guest && state.explained.insert(kernel.clone()) {
                self.say(format_args!("kernel `{kernel}` {doubt}"));
            }
        }
        state.summary.add_counts(&kernel, &counts);
        state.unsent.add_counts(&kernel, &counts);
        // The device may not survive a faulty launch.
        self.send(state, counts.faulty > 0 && has_new_finding || counts.inconclusive > 0);
        self.save(state, check, has_new_finding);
    }
}
