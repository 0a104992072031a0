//! The flags for what a check finds, which `run` and `exec` share.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use vulclan_diagnostics::check::{Counts, Finding, Summary, Suppressions, sarif};
use vulclan_testkit::files::{require_writable, write_files};
use vulclan_testkit::harness::junit;
use vulclan_testkit::harness::report::{Entry, Outcome, Report, Verdict};

#[derive(clap::Args)]
#[group(skip)]
pub struct FindingArgs {
    /// Do not report the faults that this file lists
    #[arg(long, value_name = "FILE", requires = "check")]
    pub suppressions: Option<PathBuf>,
    /// Write the faults and the counts as JSON
    #[arg(long, value_name = "FILE", requires = "check")]
    json: Option<PathBuf>,
    /// Write them as JUnit XML, with a test for each kernel
    #[arg(long, value_name = "FILE", requires = "check")]
    junit: Option<PathBuf>,
    /// Write them as SARIF, by which CI marks their lines
    #[arg(long, value_name = "FILE", requires = "check")]
    sarif: Option<PathBuf>,
}

impl FindingArgs {
    pub fn report_files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.json, &self.junit, &self.sarif].into_iter().flatten()
    }

    /// Also makes sure that a long run does not end with a report that cannot be written.
    pub fn read_suppressions(&self) -> Result<Suppressions> {
        self.report_files().try_for_each(|path| require_writable(path))?;
        let read = self.suppressions.as_deref().map(Suppressions::read).transpose();
        read.map(Option::unwrap_or_default).map_err(|problem| anyhow!(problem))
    }

    pub fn write_reports(&self, command: &str, summary: &Summary) -> Result<()> {
        let mut files: Vec<(&Path, String)> = Vec::new();
        files.extend(self.json.as_deref().map(|path| (path, summary.to_json())));
        files.extend(self.junit.as_deref().map(|path| (path, junit::render(&Report::of(command, entries(summary))))));
        if let Some(path) = &self.sarif {
            files.push((
                path,
                sarif::render(summary, &std::env::current_dir().context("cannot find the working folder")?),
            ));
        }
        write_files(&files.into_iter().map(|(path, text)| (path, text.into_bytes())).collect::<Vec<_>>())
    }
}

fn entry(name: &str, verdict: Verdict, details: Vec<String>) -> Entry {
    Entry { name: name.to_owned(), outcome: Outcome { verdict, details, accuracy: None }, ..Entry::default() }
}

fn describe(finding: &Finding) -> String {
    let places: String = finding.trace.iter().map(|place| format!("\n  at {place}")).collect();
    format!("{}: {}{places}", finding.kind, finding.message)
}

fn entries(summary: &Summary) -> Vec<Entry> {
    let of_kernel = |(name, counts): (&String, &Counts)| {
        let findings: Vec<String> =
            summary.findings.iter().filter(|finding| finding.kernel == *name).map(describe).collect();
        match findings.is_empty() {
            false => entry(name, Verdict::Faulty, findings),
            true if counts.passed == 0 => entry(name, Verdict::Skip, vec![counts.to_string()]),
            true => entry(name, Verdict::Pass, Vec::new()),
        }
    };
    let others = summary.findings.iter().filter(|finding| !summary.kernels.contains_key(&finding.kernel));
    let others = others.map(|finding| entry(&finding.kernel, Verdict::Faulty, vec![describe(finding)]));
    let nothing = summary.kernels.is_empty().then(|| entry("any kernel", Verdict::Skip, vec![summary.to_string()]));
    summary.kernels.iter().map(of_kernel).chain(others).chain(nothing).collect()
}
