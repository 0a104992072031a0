//! What `test`, `conform` and `fuzz` share: running jobs apart from each other and side by side, and reporting.

pub mod html;
pub mod junit;
pub mod report;
pub mod worker;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Instant;

use anyhow::Result;
use serde::Serialize;
use vulclan_diagnostics::text::escaped;

use report::{Entry, Report};
use worker::{IS_INTERRUPTED, Worker, WorkerCommand};

pub struct Run<'a, Job> {
    pub report: Report,
    /// Each with its entry, which has no outcome yet.
    pub jobs: &'a mut (dyn Iterator<Item = (Entry, Job)> + Send),
    pub worker: WorkerCommand,
    /// Adds what more there is to say of a job that went wrong.
    pub explain: &'a (dyn Fn(&Job, &mut Entry) + Sync),
}

/// Follows a run as it goes.
pub trait Progress {
    /// Some job has ended.
    fn advance(&self);
    /// Gets the entries in the order of their jobs. An error interrupts the run.
    fn show(&self, entry: &Entry) -> Result<()>;
}

impl<Job: Serialize> Run<'_, Job> {
    /// Runs the jobs on `threads` workers. The report has what was finished, even if there is an error too.
    pub fn execute(self, threads: usize, progress: &dyn Progress) -> (Report, Result<()>) {
        let Run { mut report, jobs, worker, explain } = self;
        let jobs = Mutex::new(jobs.enumerate());
        let (sender, finished) = mpsc::channel();
        let work = |sender: mpsc::Sender<_>| -> Result<()> {
            let mut worker = Worker::new(worker.clone());
            let next = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
            while let Some((index, (entry, job))) = next() {
                let started = Instant::now();
                let Some(outcome) = worker.ask(&job)? else { break };
                let mut entry = Entry { outcome, seconds: started.elapsed().as_millis() as f64 / 1e3, ..entry };
                if entry.outcome.verdict.is_bad() {
                    explain(&job, &mut entry);
                }
                sender.send((index, entry))?;
            }
            Ok(())
        };
        let ran = std::thread::scope(|scope| {
            let senders = vec![sender; threads].into_iter();
            let workers: Vec<_> = senders.map(|sender| scope.spawn(|| work(sender))).collect();
            let mut waiting = BTreeMap::new();
            let mut shown = Ok(());
            let mut show = |entry: Entry, results: &mut Vec<Entry>| {
                if shown.is_ok() {
                    shown = progress.show(&entry);
                    IS_INTERRUPTED.fetch_or(shown.is_err(), Ordering::Relaxed);
                }
                results.push(entry);
            };
            for (index, entry) in finished {
                progress.advance();
                waiting.insert(index, entry);
                while let Some(entry) = waiting.remove(&report.results.len()) {
                    show(entry, &mut report.results);
                }
            }
            waiting.into_values().for_each(|entry| show(entry, &mut report.results));
            workers.into_iter().try_for_each(|worker| worker.join().expect("running a job does not panic")).and(shown)
        });
        report.interrupted = IS_INTERRUPTED.load(Ordering::Relaxed) || ran.is_err();
        (report, ran)
    }
}
