//! `vulclan conform`. Its kernels are made as IR, so it needs no files and no clang.

mod accuracy;
mod control_flow;
mod groups;
mod images;
mod memory;
mod ops;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use fastrand::Rng;
use regex_lite::Regex;
use vulclan_ir::{Builder, Value};
use vulclan_runtime::{Device, Tolerance};

use crate::blame;
use crate::fuzz::check_exactly;
use crate::harness::report::{Entry, Outcome, Report, Requirement};
use crate::harness::{self, Run, worker};
use crate::options::DeviceArgs;
use crate::output::say;
use crate::trial::{Given, Trial};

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

/// What a test's kernel and inputs may depend on.
struct Setting<'d> {
    device: &'d Device,
    rng: Rng,
    is_thorough: bool,
}

type Judge = Box<dyn Fn(&Trial, &Device) -> Outcome + Sync>;

struct Test {
    entry: Entry,
    make: Box<dyn Fn(&mut Setting) -> Trial + Sync>,
    judge: Judge,
}

impl Test {
    /// A test whose result is pinned down.
    fn new(requirement: Requirement, name: String, make: impl Fn(&mut Setting) -> Trial + Sync + 'static) -> Test {
        let entry = Entry {
            name: format!("{}/{name}", requirement.name()),
            requirement: Some(requirement),
            ..Entry::default()
        };
        Test { entry, make: Box::new(make), judge: Box::new(check_exactly) }
    }
}

impl Setting<'_> {
    fn random_words(&mut self, count: u64) -> Given {
        Given::words(&(0..count).map(|_| self.rng.u64(..)).collect::<Vec<_>>())
    }
}

/// The address of an element.
fn at(b: &Builder, array: Value, index: Value, stride: u64) -> Value {
    b.ptr_add(array, b.imul(b.u2u(64, index), stride))
}

impl Args {
    fn trial(&self, test: &Test, device: &Device) -> Trial {
        (test.make)(&mut Setting { device, rng: Rng::with_seed(self.seed), is_thorough: self.thorough })
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let matches = |filters: &[Regex], test: &Test| filters.iter().any(|filter| filter.is_match(&test.entry.name));
    let families =
        [ops::tests(), memory::tests(), groups::tests(), images::tests(), control_flow::tests(args.thorough)];
    let mut tests: Vec<Test> = families.into_iter().flatten().collect();
    tests.retain(|test| (args.filters.is_empty() || matches(&args.filters, test)) && !matches(&args.skip, test));
    tests.sort_by_key(|test| test.entry.requirement != Some(Requirement::Vulkan));
    ensure!(!tests.is_empty(), "no test matches; --list names them");
    if args.list {
        return tests.iter().try_for_each(|test| say(&test.entry.name)).map(|()| ExitCode::SUCCESS);
    }
    if args.harness.worker {
        let device = args.device.open_for_jobs()?.checked(Tolerance::OpenCl);
        return worker::serve(|index: usize| (tests[index].judge)(&args.trial(&tests[index], &device), &device));
    }
    let device = args.device.open()?;
    let entries: Vec<Entry> = tests.iter().map(|test| test.entry.clone()).collect();
    args.harness.run(Run {
        report: Report::new("conform", &device, args.device.has_quirks()),
        jobs: &mut entries.into_iter().zip(0..tests.len()),
        timeout: args.device.job_timeout(),
        is_listed: false,
        explain: &|&index, entry| {
            blame::explain(&args.trial(&tests[index], &device), &device, args.save_cases.as_deref(), entry)
        },
    })
}
