//! What `test`, `conform` and `fuzz` share: running jobs apart from each other and side by side, and reporting.

mod html;
mod junit;
pub mod report;
pub mod worker;

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::output::{say, write_files};
use report::{Entry, Report, Requirement, Verdict, tally};
use worker::{IS_INTERRUPTED, Worker};

/// As a shell has it for Ctrl-C.
pub const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// How many to run at once [default: 1 for `test`, else the number of cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<u16>>,
    /// Write the results as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the results as a web page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Fail only where a verdict differs from that in this earlier JSON report
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    #[arg(long, hide = true)]
    pub worker: bool,
}

pub struct Run<'a, Job> {
    pub report: Report,
    /// Each with its entry, which has no outcome yet.
    pub jobs: &'a mut (dyn Iterator<Item = (Entry, Job)> + Send),
    pub timeout: Duration,
    /// Whether the jobs are the user's own. Then each gets a line, and they run one at a time unless asked.
    pub is_listed: bool,
    /// Adds what more there is to say of a job that went wrong.
    pub explain: &'a (dyn Fn(&Job, &mut Entry) + Sync),
}

pub fn catch_interrupts() -> Result<()> {
    Ok(ctrlc::set_handler(|| IS_INTERRUPTED.store(true, Ordering::Relaxed))?)
}

impl Args {
    pub fn report_files(&self) -> Vec<&PathBuf> {
        [&self.json, &self.junit, &self.html].into_iter().flatten().collect()
    }

    pub fn run<Job: Serialize>(&self, run: Run<Job>) -> Result<ExitCode> {
        let baseline = self.baseline.as_deref().map(Report::read).transpose()?;
        for path in self.report_files() {
            let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
            ensure!(folder.is_dir() && !path.is_dir(), "cannot write {}", path.display());
        }
        catch_interrupts()?;
        let cores = std::thread::available_parallelism().ok().filter(|_| !run.is_listed);
        let (report, ran) = collect(run, self.jobs.map(NonZero::<usize>::from).or(cores).map_or(1, usize::from));
        self.write(&report)?;
        ran?;

        for requirement in Requirement::ALL.into_iter().filter(|&one| report.under(one).next().is_some()) {
            say(format_args!("{}: {}", requirement.title(), tally(report.under(requirement))))?;
        }
        say(format_args!(
            "{}{}",
            tally(report.results.iter()),
            if report.interrupted { ", then interrupted" } else { "" }
        ))?;
        let has_failed = match baseline.map(|baseline| report.changes_from(&baseline)) {
            Some(changes) => {
                changes.iter().try_for_each(|change| say(format_args!("changed {change}")))?;
                say(format_args!("{} change(s) from the baseline", changes.len()))?;
                !changes.is_empty()
            }
            None => report.results.iter().any(|entry| entry.outcome.verdict.is_bad()),
        };
        Ok(ExitCode::from(if has_failed {
            crate::WRONG_RESULT
        } else if report.interrupted {
            INTERRUPTED
        } else {
            0
        }))
    }

    fn write(&self, report: &Report) -> Result<()> {
        let json = |report: &Report| serde_json::to_string_pretty(report).expect("a report is plain data") + "\n";
        let formats =
            [(&self.json, json as fn(&Report) -> String), (&self.junit, junit::render), (&self.html, html::render)];
        let files =
            formats.into_iter().filter_map(|(path, render)| Some((path.as_deref()?, render(report).into_bytes())));
        write_files(&files.collect::<Vec<_>>())
    }
}

/// The report has what was finished, even if there is an error too.
fn collect<Job: Serialize>(
    Run { mut report, jobs, timeout, is_listed, explain }: Run<Job>,
    threads: usize,
) -> (Report, Result<()>) {
    let bar = match jobs.size_hint() {
        (count, Some(most)) if count == most => ProgressBar::new(count as u64),
        _ => ProgressBar::no_length()
            .with_style(ProgressStyle::with_template("{pos} done").expect("the template is valid")),
    };
    let (jobs, (sender, finished)) = (Mutex::new(jobs.enumerate()), mpsc::channel());
    let work = |sender: mpsc::Sender<_>| -> Result<()> {
        let (mut worker, next) = (Worker::new(timeout), || jobs.lock().unwrap_or_else(PoisonError::into_inner).next());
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
        let (mut waiting, mut said) = (BTreeMap::new(), Ok(()));
        let mut show = |entry: Entry, results: &mut Vec<Entry>| {
            if said.is_ok() && (is_listed || entry.outcome.verdict != Verdict::Pass) {
                said = bar.suspend(|| say(line_of(&entry)));
                IS_INTERRUPTED.fetch_or(said.is_err(), Ordering::Relaxed);
            }
            results.push(entry);
        };
        for (index, entry) in finished {
            bar.inc(1);
            waiting.insert(index, entry);
            while let Some(entry) = waiting.remove(&report.results.len()) {
                show(entry, &mut report.results);
            }
        }
        waiting.into_values().for_each(|entry| show(entry, &mut report.results));
        workers.into_iter().try_for_each(|worker| worker.join().expect("running a job does not panic")).and(said)
    });
    bar.finish_and_clear();
    report.interrupted = IS_INTERRUPTED.load(Ordering::Relaxed) || ran.is_err();
    (report, ran)
}

fn line_of(Entry { name, outcome, culprit, .. }: &Entry) -> String {
    let word = if outcome.verdict.is_bad() { "FAIL" } else { outcome.verdict.name() };
    let reasons: Vec<String> =
        outcome.details.iter().cloned().chain(culprit.iter().map(|name| format!("culprit: {name}"))).collect();
    match &reasons[..] {
        [only] if !only.contains('\n') => format!("{word} {name}: {only}"),
        _ => reasons
            .iter()
            .flat_map(|reason| reason.lines())
            .fold(format!("{word} {name}"), |text, line| text + "\n    " + line),
    }
}

/// Text for XML or HTML, which cannot hold most control characters.
fn escaped(text: &str) -> String {
    let is_barred = |c: char| c.is_control() && !matches!(c, '\n' | '\t') || matches!(c, '\u{fffe}' | '\u{ffff}');
    quick_xml::escape::escape(text.replace(is_barred, "\u{fffd}")).into_owned()
}
