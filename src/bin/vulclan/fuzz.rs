//! `vulclan fuzz`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use vulclan_runtime::Tolerance;
use vulclan_testkit::check::check_exactly;
use vulclan_testkit::harness::report::{Entry, Report};
use vulclan_testkit::harness::{Run, worker};
use vulclan_testkit::{blame, generator};

use crate::harness::{self, Jobs, worker_command};
use crate::options::{DeviceArgs, seconds};

const DEFAULT_COUNT: usize = 1000;

#[derive(clap::Args)]
pub struct Args {
    /// How many kernels to run [default: 1000, unless there is a time]
    #[arg(long, value_name = "N")]
    count: Option<usize>,
    /// Start no more kernels after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time: Option<Duration>,
    /// The seed of the first kernel. Each later one has the next
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Save each kernel that goes wrong as a case in this folder
    #[arg(long, value_name = "FOLDER")]
    save_cases: Option<PathBuf>,
    /// Run nothing, and save every kernel as a case in this folder
    #[arg(long, value_name = "FOLDER", conflicts_with = "time")]
    generate: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    harness: harness::Args,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    if args.harness.worker {
        let device = args.device.open_for_jobs()?.checked(Tolerance::OpenCl);
        return worker::serve(|seed| check_exactly(&generator::kernel(seed, device.target()), &device));
    }
    let device = args.device.open()?;
    let started = Instant::now();
    let count = args.count.unwrap_or(if args.time.is_some() { usize::MAX } else { DEFAULT_COUNT });
    let job = |step: usize| args.seed.wrapping_add(step as u64);
    let mut all = (0..count).map(job).map(|seed| (Entry { name: format!("fuzz/{seed}"), ..Entry::default() }, seed));
    if let Some(folder) = &args.generate {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let save = |seed| {
            generator::kernel(seed, device.target()).save(&folder.join(format!("fuzz-{seed}.program_test")), &device)
        };
        return all.try_for_each(|(_, seed)| save(seed)).map(|()| ExitCode::SUCCESS);
    }
    let mut timed = all.clone().take_while(|_| args.time.is_some_and(|time| started.elapsed() < time));
    let run = Run {
        report: Report::new("fuzz", &device, args.device.has_quirks()),
        jobs: if args.time.is_some() { &mut timed } else { &mut all },
        worker: worker_command(&args.device)?,
        explain: &|&seed, entry| {
            blame::explain(&generator::kernel(seed, device.target()), &device, args.save_cases.as_deref(), entry)
        },
    };
    args.harness.run(Jobs::Generated, run)
}
