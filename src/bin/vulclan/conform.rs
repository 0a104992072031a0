//! `vulclan conform`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use regex_lite::Regex;
use vulclan_runtime::{Device, Tolerance};
use vulclan_testkit::blame;
use vulclan_testkit::conform::{self, Test};
use vulclan_testkit::harness::report::{Entry, Report};
use vulclan_testkit::harness::{Run, worker};

use crate::harness::{self, Jobs, worker_command};
use crate::options::DeviceArgs;
use crate::output::say;

#[derive(clap::Args)]
pub struct Args {
    /// Run only the tests whose names match one of these regular expressions
    #[arg(value_name = "FILTER")]
    filters: Vec<Regex>,
    /// Leave out the tests whose names match this; may be repeated
    #[arg(long, value_name = "FILTER")]
    skip: Vec<Regex>,
    /// Print the tests' names, and run none
    #[arg(long)]
    list: bool,
    /// Give each op 32 times the inputs, and run more random kernels
    #[arg(long)]
    thorough: bool,
    /// The seed of the random inputs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Save each test that fails as a case in this folder
    #[arg(long, value_name = "FOLDER")]
    save_cases: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    harness: harness::Args,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let matches = |filters: &[Regex], test: &Test| filters.iter().any(|filter| filter.is_match(&test.entry.name));
    let mut tests = conform::tests(args.thorough);
    tests.retain(|test| (args.filters.is_empty() || matches(&args.filters, test)) && !matches(&args.skip, test));
    ensure!(!tests.is_empty(), "no test matches; --list names them");
    if args.list {
        return tests.iter().try_for_each(|test| say(&test.entry.name)).map(|()| ExitCode::SUCCESS);
    }
    let trial = |index: usize, device: &Device| tests[index].trial(device, args.seed, args.thorough);
    if args.harness.worker {
        let device = args.device.open_for_jobs()?.checked(Tolerance::OpenCl);
        return worker::serve(|index: usize| tests[index].judge(&trial(index, &device), &device));
    }
    let device = args.device.open()?;
    let entries: Vec<Entry> = tests.iter().map(|test| test.entry.clone()).collect();
    let run = Run {
        report: Report::new("conform", &device, args.device.has_quirks()),
        jobs: &mut entries.into_iter().zip(0..tests.len()),
        worker: worker_command(&args.device)?,
        explain: &|&index, entry| blame::explain(&trial(index, &device), &device, args.save_cases.as_deref(), entry),
    };
    args.harness.run(Jobs::Generated, run)
}
