//! The flags and the output that `test`, `conform` and `fuzz` share.

use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::Ordering;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use vulclan_testkit::files::{require_writable, write_files};
use vulclan_testkit::harness::report::{Entry, Report, Requirement, Verdict, tally};
use vulclan_testkit::harness::worker::{IS_INTERRUPTED, WorkerCommand};
use vulclan_testkit::harness::{Progress, Run, html, junit};

use crate::options::DeviceArgs;
use crate::output::say;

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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Jobs {
    /// The user's own. Each gets a line, and they run one at a time unless asked.
    Given,
    /// Only those that do not pass get a line.
    Generated,
}

/// This command again, with `--worker`.
pub fn worker_command(device: &DeviceArgs) -> Result<WorkerCommand> {
    let mut given = std::env::args_os().skip(1);
    let subcommand = given.next();
    let arguments = subcommand.into_iter().chain(["--worker".into()]).chain(given).collect();
    Ok(WorkerCommand { program: std::env::current_exe()?, arguments, launch_timeout: device.job_timeout() })
}

pub fn catch_interrupts() -> Result<()> {
    Ok(ctrlc::set_handler(|| IS_INTERRUPTED.store(true, Ordering::Relaxed))?)
}

impl Args {
    pub fn report_files(&self) -> Vec<&PathBuf> {
        [&self.json, &self.junit, &self.html].into_iter().flatten().collect()
    }

    pub fn run<Job: Serialize>(&self, jobs: Jobs, run: Run<Job>) -> Result<ExitCode> {
        let baseline = self.baseline.as_deref().map(Report::read).transpose()?;
        self.report_files().into_iter().try_for_each(|path| require_writable(path))?;
        catch_interrupts()?;
        let cores = std::thread::available_parallelism().ok().filter(|_| jobs == Jobs::Generated);
        let threads = self.jobs.map(NonZero::<usize>::from).or(cores).map_or(1, usize::from);
        let terminal = Terminal { bar: progress_bar(run.jobs.size_hint()), jobs };
        let (report, ran) = run.execute(threads, &terminal);
        terminal.bar.finish_and_clear();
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
            crate::INTERRUPTED
        } else {
            0
        }))
    }

    fn write(&self, report: &Report) -> Result<()> {
        let formats = [
            (&self.json, Report::to_json as fn(&Report) -> String),
            (&self.junit, junit::render),
            (&self.html, html::render),
        ];
        let files =
            formats.into_iter().filter_map(|(path, render)| Some((path.as_deref()?, render(report).into_bytes())));
        write_files(&files.collect::<Vec<_>>())
    }
}

struct Terminal {
    bar: ProgressBar,
    jobs: Jobs,
}

impl Progress for Terminal {
    fn advance(&self) {
        self.bar.inc(1);
    }

    fn show(&self, entry: &Entry) -> Result<()> {
        if self.jobs == Jobs::Generated && entry.outcome.verdict == Verdict::Pass {
            return Ok(());
        }
        self.bar.suspend(|| say(entry))
    }
}

fn progress_bar(size_hint: (usize, Option<usize>)) -> ProgressBar {
    match size_hint {
        (count, Some(most)) if count == most => ProgressBar::new(count as u64),
        _ => ProgressBar::no_length()
            .with_style(ProgressStyle::with_template("{pos} done").expect("the template is valid")),
    }
}
